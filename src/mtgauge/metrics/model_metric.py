"""Base classes of the metrics that use an encoder: the shared pass, common options, penalties and notices."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from mtgauge.arrays import Float32Array, Float64Array, Int32Array
from mtgauge.errors import import_optional
from mtgauge.metrics.base import mean_statistics
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.cacheable import CacheableMetric, ModelDescription, describe_encoder
from mtgauge.metrics.penalties import PENALTY_REASONS, PenaltyRules
from mtgauge.models.dependencies import list_model_dependencies
from mtgauge.models.hub import get_file_state

if TYPE_CHECKING:
    from mtgauge.models.encoder.encoder import Encoder
    from mtgauge.models.encoder.tokenization import TokenizedTexts

MULTILINGUAL_MODEL = "sentence-transformers/LaBSE"
# A model that supports a language lacks only the occasional symbol.
MAX_UNKNOWN_TOKEN_FRACTION = 0.05
# Stored jobs fix the width of the statistics, so one column holds both counts, as digits in base 2**26.
_PENALTY_COLUMN = 4
_PENALTY_CODES = {"untranslated": 1, "language": 2**26}

type EncoderOutput = int | Literal["sentence"]
"""A layer index, for hidden states [tokens, hidden_size], or `sentence`, for embeddings [texts, embedding_size]."""


class EncoderRequest(NamedTuple):
    """What one metric needs from an encoder for one batch. `texts` are the exact input strings."""

    encoder: Encoder
    output: EncoderOutput
    texts: Sequence[str]
    truncate: bool = False


class SharedEncoderMixin(ABC):
    """A metric that shares its encoder pass with the other metrics of the run that use the same model.

    The first metric to need a text also computes the outputs that the others have requested for that text, and no
    higher layer. The results are cached in the batch, so memory is bounded by the batch size.
    """

    @abstractmethod
    def build_encoder_request(self, batch: Batch) -> EncoderRequest:
        """Declare the expected inputs for `batch`. Other metrics call this too, so it must be cheap."""

    def encode_texts(
        self, batch: Batch, texts: Sequence[str] | None = None, offsets: bool = False
    ) -> tuple[TokenizedTexts, Float32Array]:
        """Return the tokens and the requested output of `texts`, by default those of `build_encoder_request`."""
        encoder, output, requested_texts, truncate = self.build_encoder_request(batch)
        texts = requested_texts if texts is None else texts
        tokens = encoder.tokenizer(texts, truncate, offsets)
        requests = [peer.build_encoder_request(batch) for peer in batch.metrics if isinstance(peer, SharedEncoderMixin)]
        requests = [request for request in requests if (request.encoder, request.truncate) == (encoder, truncate)]
        if len(requests) < 2 or not texts:
            return tokens, _compute_outputs(encoder, tokens, frozenset([output]))[output]
        cache: dict[tuple[str, EncoderOutput], Float32Array] = batch.shared((encoder, truncate), dict)
        missing_texts = [text for text in dict.fromkeys(texts) if (text, output) not in cache]
        for outputs, group in _group_by_outputs(missing_texts, output, requests).items():
            group_tokens = tokens if group == texts else encoder.tokenizer(group, truncate)
            for key, vectors in _compute_outputs(encoder, group_tokens, outputs).items():
                boundaries = len(group) if key == "sentence" else group_tokens.text_starts[1:-1]
                cache.update(zip([(text, key) for text in group], np.split(vectors, boundaries), strict=True))
        return tokens, np.concatenate([cache[text, output] for text in texts])


def _group_by_outputs(
    texts: list[str], output: EncoderOutput, requests: list[EncoderRequest]
) -> dict[frozenset[EncoderOutput], list[str]]:
    """Group `texts` by the outputs to compute for them: `output`, and that of each request that lists the text."""
    text_sets = [(request.output, set(request.texts)) for request in requests]
    groups = defaultdict(list)
    for text in texts:
        groups[frozenset([output, *(key for key, text_set in text_sets if text in text_set)])].append(text)
    return groups


def _compute_outputs(
    encoder: Encoder, tokens: TokenizedTexts, outputs: frozenset[EncoderOutput]
) -> dict[EncoderOutput, Float32Array]:
    encoding = encoder.encode_tokens(tokens, [key for key in outputs if key != "sentence"], "sentence" in outputs)
    return {key: encoding.embeddings if key == "sentence" else encoding.hidden_states[key] for key in outputs}


@dataclass(frozen=True, kw_only=True)
class ModelMetric(CacheableMetric):
    """A metric that compares a hypothesis with its references, or with its source, through a pretrained encoder.

    Attributes:
        model: A Hugging Face name, with an optional `@revision`, or a directory.
        precision: `fast` computes matrix products in 16 bits where the hardware supports it, and `int8` in 8 bits.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        truncate: Drop text beyond the model's maximum length, as other tools do, instead of encoding it in windows.
        copies: With sources, `penalise` multiplies the score of a copy of the source by its translated fraction.
        wrong_language: With a target language, `penalise` gives 0 to a hypothesis in another language.
    """

    model: str
    precision: Literal["exact", "fast", "int8"] = "exact"
    device: str = "auto"
    truncate: bool = False
    copies: Literal["penalise", "ignore"] = "penalise"
    wrong_language: Literal["penalise", "ignore"] = "penalise"

    batch_characters: ClassVar[int] = 250_000

    @property
    def encoder(self) -> Encoder:
        """The encoder, from the per-process model cache."""
        self.import_libraries()
        from mtgauge.models.encoder.encoder import load_encoder

        return load_encoder(self.model, self.precision, self.device, self.file_state)

    @cached_property
    def file_state(self) -> Hashable:
        """The state of the model's files at first access, so that a run uses one set of weights throughout."""
        return get_file_state(self.model)

    @property
    def is_cross_lingual(self) -> bool:
        """Whether the hypothesis is compared with the source instead of references."""
        return not self.uses_references

    @property
    def penalty_rules(self) -> PenaltyRules:
        """The copy and language rules that apply to this corpus."""
        copies = self.copies if self.uses_sources else "ignore"
        return PenaltyRules.from_options(self.corpus_info, copies, self.wrong_language)

    def fit(self, batches: Callable[[], Iterator[Batch]]) -> Self:
        """Verify the language pair on a sample, before any model is loaded."""
        if self.corpus_info.verifies_lang:
            self.penalty_rules.verify_languages(self.name, batches)
        return self

    def import_libraries(self) -> None:
        """Import the libraries of the `neural` extra, or raise `MissingExtraError`."""
        for module in ("torch", "tokenizers", "safetensors"):
            import_optional(module, "neural", f"The metric {self.name}")

    def get_comparison_indices(self, batch: Batch) -> Int32Array:
        """Return the indices, [rows, n], of the texts that each hypothesis is compared with; -1 where absent."""
        return batch.sources[:, None] if self.is_cross_lingual and batch.sources is not None else batch.references

    def get_nonempty_comparison_indices(self, batch: Batch, tokens: TokenizedTexts) -> Int32Array:
        """Return `get_comparison_indices`, with -1 also wherever either text has no tokens."""
        indices, has_tokens = self.get_comparison_indices(batch), tokens.count_per_text(~tokens.special_mask) > 0
        is_valid = (indices >= 0) & has_tokens[indices] & has_tokens[batch.hypotheses, None]
        return np.where(is_valid, indices, np.int32(-1))

    def compute_penalty_factors(self, batch: Batch) -> Float64Array:
        """Return the factor that scales each row's score, for copying the source or for a wrong language."""
        return np.array([item.score_factor if item else 1.0 for item in self.penalty_rules.find_penalties(batch)])

    def build_statistics(
        self, batch: Batch, tokens: TokenizedTexts, scores: Float64Array, *extra_columns: Float64Array
    ) -> Float64Array:
        """Build rows of: score, 1, unknown token count, token count, the penalty's code, `extra_columns`."""
        codes = np.array(
            [_PENALTY_CODES[item.name] if item else 0 for item in self.penalty_rules.find_penalties(batch)]
        )
        indices = np.column_stack([batch.hypotheses, self.get_comparison_indices(batch)])
        masks = self.encoder.tokenizer.get_unknown_mask(tokens.ids), ~tokens.special_mask
        token_counts = (tokens.count_per_text(mask)[indices].sum(1, where=indices >= 0) for mask in masks)
        return mean_statistics(scores, *token_counts, codes, *extra_columns)

    def get_segment_penalties(self, statistics: Float64Array) -> list[str] | None:
        if not (self.penalty_rules.checks_copies or self.penalty_rules.checks_language):
            return None
        reasons = {code: PENALTY_REASONS[name] for name, code in _PENALTY_CODES.items()}
        return [reasons.get(code, "") for code in statistics[:, _PENALTY_COLUMN].tolist()]

    def describe_model(self) -> ModelDescription:
        encoder = self.encoder
        return describe_encoder(encoder) | {"revision": encoder.revision}

    def list_dependencies(self) -> list[str | None]:
        return list_model_dependencies(self.model, self.encoder.files)

    def settings(self) -> dict[str, object]:
        description = self.model_description
        return {
            "against": "source" if self.is_cross_lingual else "reference",
            "model": description["model"],
            "revision": description["revision"],
            "precision": self.precision,
            "truncate" if self.truncate else "window": description["max_length"],
            **self.penalty_rules.build_settings(),
        }

    def migrate_settings(self, stored: dict[str, str]) -> dict[str, str]:
        return self.penalty_rules.migrate_settings(self.name, self.encoder.migrate_settings(stored))

    def details(self, totals: Float64Array) -> dict[str, Any]:
        language_count, copy_count = divmod(int(totals[_PENALTY_COLUMN]), _PENALTY_CODES["language"])
        details = {"unknown_share": float(totals[2] / max(totals[3], 1)), "copies": copy_count}
        if self.penalty_rules.checks_language:
            details["wrong_language"] = language_count
        return details

    def notices(self, totals: Float64Array) -> list[str]:
        details = self.details(totals)
        counts = details["copies"], details.get("wrong_language", 0), totals[1]
        notices = self.penalty_rules.format_notices(self.name, *counts)
        if reason := self.find_unreadable_reason(details["unknown_share"]):
            notices.append(self.format_unreadable_notice(reason))
        return notices

    def find_unreadable_reason(self, unknown_fraction: float) -> str | None:
        """Return why the model does not support the text, or None if it does."""
        if unknown_fraction <= MAX_UNKNOWN_TOKEN_FRACTION:
            return None
        return f"cannot read this text ({unknown_fraction:.0%} of its tokens are unknown)"

    def format_unreadable_notice(self, reason: str) -> str:
        """Format the notice for a model that does not support the text, with an alternative."""
        remedy = f"{MULTILINGUAL_MODEL}, the default of semantic and bertscore, supports 109 languages"
        if self.model == MULTILINGUAL_MODEL:
            remedy = "chrf supports every script"
        return f"{self.name}: {self.model} {reason}, so its scores are unreliable. Instead, {remedy}."
