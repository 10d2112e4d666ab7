"""The `context` metric."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.errors import InputError, format_suggestion
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.cacheable import ModelDescription
from mtgauge.metrics.model_metric import EncoderRequest, ModelMetric, SharedEncoderMixin
from mtgauge.models.dependencies import list_model_dependencies
from mtgauge.models.hub import get_file_state

if TYPE_CHECKING:
    from mtgauge.metrics.context.serialization import LoadedContextModel
    from mtgauge.models.encoder.encoder import Encoder


@dataclass(frozen=True, kw_only=True)
class Context(ModelMetric, SharedEncoderMixin):
    """1 / (1 + (p / 5)³), where p is the MQM penalty predicted by a network trained on human scores; from 0 to 1.

    After "A Semantic Context-Aware Automatic Quality Scoring Method for Machine Translation Based on Pretraining
    Language Model". It reads the hypothesis with the reference, the source or both. With several references, the
    highest score counts. An empty hypothesis scores 0, and so does one in the wrong language.

    Attributes:
        model: A copy of the encoder that the weights were trained on, instead of its name on Hugging Face.
        weights: A file from `mtgauge train context`, instead of the shipped weights.
        references: If false, score against the source alone, even if references are given.
        domain: A domain label that the weights were trained with, such as `news`.
    """

    model: str = ""
    weights: str | None = None
    references: bool = True
    domain: str | None = None

    title: ClassVar[str] = "Context"
    summary: ClassVar[str] = "Learned from human scores; works with a reference, a source or both"
    family: ClassVar[Literal["learned"]] = "learned"
    needs: ClassVar[Literal["references or sources"]] = "references or sources"

    def __post_init__(self) -> None:
        if self.is_cross_lingual and not self.corpus_info.has_sources:
            raise InputError(f"{self.name}.references=false needs sources (-s).")

    @cached_property
    def file_state(self) -> Hashable:
        """The state of the encoder's and the weights' files when this run first read them."""
        return get_file_state(self.model, self.weights)

    @property
    def loaded_model(self) -> LoadedContextModel:
        """The network and its encoder, which are loaded once per process."""
        self.import_libraries()
        from mtgauge.metrics.context.serialization import load_context_model

        return load_context_model(self.weights, self.model, self.precision, self.device, self.file_state)

    @property
    def encoder(self) -> Encoder:
        return self.loaded_model.encoder

    @property
    def uses_references(self) -> bool:
        return self.references and self.corpus_info.reference_count != 0

    def build_encoder_request(self, batch: Batch) -> EncoderRequest:
        """Request the last frozen layer. With `references=false`, references are blanked so that none is encoded."""
        texts = [text.strip() for text in batch.texts]
        if self.is_cross_lingual and batch.sources is not None:
            used_indices = {*batch.hypotheses.tolist(), *batch.sources.tolist()}
            texts = [text if index in used_indices else "" for index, text in enumerate(texts)]
        return EncoderRequest(self.encoder, self.loaded_model.model.config.frozen_layer_count, texts, self.truncate)

    def statistics(self, batch: Batch) -> Float64Array:
        loaded, domain_id = self.loaded_model, self._get_domain_id()
        from mtgauge.metrics.context.encoded_texts import EncodedTexts
        from mtgauge.metrics.context.inference import score_rows
        from mtgauge.metrics.context.inputs import align_rows

        tokens, hidden_states = self.encode_texts(batch, offsets=loaded.model.config.uses_word_boundaries)
        comparison_indices = self.get_nonempty_comparison_indices(batch, tokens)
        row, column = np.nonzero(comparison_indices >= 0)
        scores = np.zeros(comparison_indices.shape)
        if len(row):
            field_texts = np.full((len(row), 3), -1)
            field_texts[:, 0] = batch.hypotheses[row]
            if not self.is_cross_lingual:
                field_texts[:, 1] = comparison_indices[row, column]
            if (sources := batch.sources) is not None:
                field_texts[:, 2] = np.where(tokens.count_per_text(~tokens.special_mask)[sources], sources, -1)[row]
            texts = EncodedTexts(self.build_encoder_request(batch).texts, tokens, hidden_states, self.encoder.tokenizer)
            rows = align_rows(texts, field_texts, np.full(len(row), domain_id), loaded.model.idf.cpu().numpy())
            scores[row, column] = score_rows(loaded.model, loaded.lora_layers, rows, loaded.encoder.backend)
        return self.build_statistics(batch, tokens, scores.max(axis=1) * self.compute_penalty_factors(batch))

    def describe_model(self) -> ModelDescription:
        return super().describe_model() | {"weights": self.loaded_model.digest}

    def list_dependencies(self) -> list[str | None]:
        encoder_name = self.model or self.loaded_model.model.config.encoder_name
        return [*list_model_dependencies(encoder_name, self.encoder.files), self.weights]

    def settings(self) -> dict[str, object]:
        inputs = {"reference": self.uses_references, "source": self.corpus_info.has_sources}
        against = "+".join(name for name, is_used in inputs.items() if is_used)
        settings = {"against": against, "weights": self.model_description["weights"], "domain": self.domain or "none"}
        return super().settings() | settings

    def _get_domain_id(self) -> int:
        domains = self.loaded_model.model.config.domains
        if self.domain is not None and self.domain.lower() not in domains:
            hint = format_suggestion(self.domain, domains) if domains else "They were trained without domains."
            raise InputError(f"{self.name}.domain={self.domain!r} is not a domain of the weights. {hint}")
        return 0 if self.domain is None else 1 + domains.index(self.domain.lower())
