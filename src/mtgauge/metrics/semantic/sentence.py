"""The cosine similarity of sentence embeddings."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.cacheable import ModelDescription
from mtgauge.metrics.model_metric import MULTILINGUAL_MODEL
from mtgauge.metrics.semantic.similarity import SimilarityMetric

_MAX_BLOCK_ROWS = 1024


@dataclass(frozen=True, kw_only=True)
class Semantic(SimilarityMetric):
    """(cosine + 1) / 2 of the two sentence embeddings, from 0 to 1; with several references, the maximum.

    From "Correlation Analysis of Evaluation Metrics for Machine Translation", with a multilingual model by default.
    An empty hypothesis or reference scores 0.
    """

    model: str = MULTILINGUAL_MODEL

    title: ClassVar[str] = "Semantic"
    summary: ClassVar[str] = "Similarity of sentence embeddings from any sentence-transformers model"
    encoder_output: ClassVar[Literal["sentence"]] = "sentence"

    @property
    def input_prefix(self) -> str:
        return self.encoder.sentence_head.prompt

    def statistics(self, batch: Batch) -> Float64Array:
        tokens, embeddings = self.encode_texts(batch)
        indices = self.get_nonempty_comparison_indices(batch, tokens)
        cosines = np.empty(indices.shape)
        for start in range(0, len(batch), _MAX_BLOCK_ROWS):
            block = slice(start, start + _MAX_BLOCK_ROWS)
            differences = embeddings[indices[block]] - embeddings[batch.hypotheses[block], None]
            # For unit vectors this equals the cosine, and it is exactly 1 for equal vectors.
            cosines[block] = 1 - np.square(differences).sum(-1, dtype=np.float64) / 2
        max_cosines = cosines.max(1, where=indices >= 0, initial=-1)
        return self.build_statistics(batch, tokens, (max_cosines + 1) / 2 * self.compute_penalty_factors(batch))

    def describe_model(self) -> ModelDescription:
        description, head = super().describe_model(), self.encoder.sentence_head
        pooling = {"pooling": "+".join(head.modes), "is_pooling_configured": head.is_configured}
        return description | pooling | {"dimensions": head.truncate_dim}

    def settings(self) -> dict[str, object]:
        description = self.model_description
        head_settings = {key: description[key] for key in ("pooling", "dimensions") if description[key] is not None}
        return super().settings() | head_settings

    def notices(self, totals: Float64Array) -> list[str]:
        notice = f"{self.name}: {self.model} has no modules.json to configure pooling, so mean pooling was used."
        return super().notices(totals) + ([] if self.model_description["is_pooling_configured"] else [notice])


@dataclass(frozen=True, kw_only=True)
class _EnglishSemantic(Semantic):
    """One of the paper's four models, which were trained on English only."""

    needs: ClassVar[Literal["references"]] = "references"

    def find_unreadable_reason(self, unknown_fraction: float) -> str | None:
        reason, target_lang = super().find_unreadable_reason(unknown_fraction), self.corpus_info.target_lang
        # Latin and Cyrillic text has no unknown tokens for these models, but is split into single characters.
        if reason or target_lang in (None, "en") or self.model != type(self).model:
            return reason
        return f"reads only English, not {target_lang!r}"


@dataclass(frozen=True, kw_only=True)
class Distil(_EnglishSemantic):
    """`Semantic`, (cosine + 1) / 2, with all-distilroberta-v1."""

    model: str = "sentence-transformers/all-distilroberta-v1"

    title: ClassVar[str] = "Distil"
    summary: ClassVar[str] = "Similarity of all-distilroberta-v1 sentence embeddings (English only)"


@dataclass(frozen=True, kw_only=True)
class MiniLM(_EnglishSemantic):
    """`Semantic`, (cosine + 1) / 2, with all-MiniLM-L6-v2."""

    model: str = "sentence-transformers/all-MiniLM-L6-v2"

    title: ClassVar[str] = "MiniLM"
    summary: ClassVar[str] = "Similarity of all-MiniLM-L6-v2 sentence embeddings (English only)"


@dataclass(frozen=True, kw_only=True)
class MPNet(_EnglishSemantic):
    """`Semantic`, (cosine + 1) / 2, with all-mpnet-base-v2."""

    model: str = "sentence-transformers/all-mpnet-base-v2"

    title: ClassVar[str] = "MPNet"
    summary: ClassVar[str] = "Similarity of all-mpnet-base-v2 sentence embeddings (English only)"


@dataclass(frozen=True, kw_only=True)
class Roberta(_EnglishSemantic):
    """`Semantic`, (cosine + 1) / 2, with all-roberta-large-v1."""

    model: str = "sentence-transformers/all-roberta-large-v1"

    title: ClassVar[str] = "RoBERTa"
    summary: ClassVar[str] = "Similarity of all-roberta-large-v1 sentence embeddings (English only)"
