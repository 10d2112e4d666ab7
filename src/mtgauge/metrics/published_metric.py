"""The base class of COMET, XCOMET and MetricX, whose default scores are those of their authors' tools."""

import re
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np

from mtgauge.arrays import Float64Array, Int64Array
from mtgauge.errors import import_optional
from mtgauge.metrics.base import SpanAnalysis, mean_statistics
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.cacheable import CacheableMetric, ModelDescription, describe_encoder
from mtgauge.metrics.model_metric import MAX_UNKNOWN_TOKEN_FRACTION
from mtgauge.metrics.penalties import compute_copy_factors
from mtgauge.models.dependencies import list_model_dependencies
from mtgauge.models.hub import ModelFiles, get_file_state
from mtgauge.text.spans import ErrorSpan

if TYPE_CHECKING:
    from mtgauge.models.device import Backend
    from mtgauge.models.encoder.encoder import Encoder

# The columns of the statistics after the score and the row count.
UNKNOWN_TOKENS, TOKENS, COPIED, TRUNCATED = range(2, 6)


class Sample(NamedTuple):
    """One input of a model. `reference` is None for reference-free scoring, and `source` is empty without sources."""

    hypothesis: str
    source: str
    reference: str | None


class Prediction(NamedTuple):
    """A model's output for one `Sample`."""

    score: float
    is_truncated: bool
    spans: Sequence[ErrorSpan] = ()


class Checkpoint(Protocol):
    """A loaded model."""

    @property
    def encoder(self) -> Encoder: ...

    @property
    def revision(self) -> str: ...

    @property
    def license(self) -> str | None: ...


@dataclass(frozen=True, kw_only=True)
class PublishedMetric(CacheableMetric):
    """A trained metric that runs a published checkpoint. With several references, the score is their mean.

    Attributes:
        model: A Hugging Face name, with an optional `@revision`, or a directory.
        precision: `fast` computes matrix products in 16 bits where the hardware supports it, and `int8` in 8 bits.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
    """

    model: str
    precision: Literal["exact", "fast", "int8"] = "exact"
    device: str = "auto"

    family: ClassVar[Literal["learned"]] = "learned"
    batch_characters: ClassVar[int] = 50_000

    @property
    @abstractmethod
    def checkpoint(self) -> Checkpoint:
        """The model, from the per-process model cache."""

    @abstractmethod
    def predict_samples(self, samples: list[Sample]) -> list[Prediction]:
        """Score the distinct `samples`."""

    @cached_property
    def file_state(self) -> Hashable:
        """The state of the model's files at first access, so that a run uses one set of weights throughout."""
        return get_file_state(self.model)

    @property
    def detects_copies(self) -> bool:
        """Whether a hypothesis that repeats its source is an error. Within one language, it is not."""
        info = self.corpus_info
        return info.has_sources and (info.source_lang is None or info.source_lang != info.target_lang)

    def select_backend(self) -> Backend:
        """Select the device and dtype, or raise `MissingExtraError` without the `neural` extra."""
        for module in ("torch", "tokenizers", "safetensors", "yaml"):
            import_optional(module, "neural", f"The metric {self.name}")
        from mtgauge.models.device import select_backend

        return select_backend(self.precision, self.device)

    def compute_copy_factors(self, batch: Batch) -> Float64Array:
        """Return the translated fraction of each hypothesis."""
        languages = self.corpus_info.source_lang, self.corpus_info.target_lang
        return np.array(compute_copy_factors(batch, *languages)) if self.detects_copies else np.ones(len(batch))

    def statistics(self, batch: Batch) -> Float64Array:
        return self.analyze_batch(batch)[0]

    def analyze_batch(self, batch: Batch) -> tuple[Float64Array, list[Any]]:
        """Return the statistics, and each row's spans against its first reference."""
        row_samples = self._build_samples(batch)
        samples = list(dict.fromkeys(sample for row in row_samples for sample in row))
        predictions = dict(zip(samples, self.predict_samples(samples), strict=True))
        rows = [[predictions[sample] for sample in row] for row in row_samples]
        statistics = mean_statistics(
            np.array([sum(prediction.score for prediction in row) / len(row) for row in rows]),
            *self._count_tokens(batch),
            self.compute_copy_factors(batch) < 1,
            np.array([any(prediction.is_truncated for prediction in row) for row in rows]),
        )
        return statistics, [SpanAnalysis(row[0].spans) if self.marks_spans else None for row in rows]

    def describe_model(self) -> ModelDescription:
        checkpoint = self.checkpoint
        return describe_encoder(checkpoint.encoder) | {"revision": checkpoint.revision, "license": checkpoint.license}

    def list_dependencies(self) -> list[str | None]:
        return list_model_dependencies(self.model, self.checkpoint.encoder.files)

    def settings(self) -> dict[str, object]:
        return {
            "against": "reference" if self.uses_references else "source",
            "model": self.model_description["model"],
            "revision": self.model_description["revision"],
            "precision": self.precision,
            "truncate": self.model_description["max_length"],
        }

    def details(self, totals: Float64Array) -> dict[str, Any]:
        return {
            "unknown_share": float(totals[UNKNOWN_TOKENS] / max(totals[TOKENS], 1)),
            "copies": int(totals[COPIED]),
            "truncated": int(totals[TRUNCATED]),
        }

    def notices(self, totals: Float64Array) -> list[str]:
        details, label, notices = self.details(totals), self.model_description["model"], []
        if re.search(r"\bnc\b", (license_name := self.model_description["license"]) or "", re.IGNORECASE):
            notices.append(f"{label} has the licence {license_name}, which allows only non-commercial use.")
        if details["copies"]:
            notices.append(f"{details['copies']:,} of {totals[1]:,.0f} hypotheses {self.describe_copies()}")
        if details["truncated"]:
            notices.append(f"{details['truncated']:,} of {totals[1]:,.0f} segments {self.describe_truncation()}")
        if (fraction := details["unknown_share"]) > MAX_UNKNOWN_TOKEN_FRACTION:
            notices.append(
                f"{label} cannot read this text ({fraction:.0%} of its tokens are unknown), so its scores are "
                "unreliable. Instead, chrf supports every script."
            )
        return [f"{self.name}: {notice}" for notice in notices]

    def describe_copies(self) -> str:
        """Return the end of the notice that counts copied hypotheses."""
        return "copy the source. They have the model's own score, which can be high."

    def describe_truncation(self) -> str:
        """Return the end of the notice that counts truncated segments."""
        max_length = self.model_description["max_length"]
        return f"exceed {max_length:,} tokens and were truncated, as in {self.title}'s own tool."

    def _build_samples(self, batch: Batch) -> list[list[Sample]]:
        texts = batch.texts
        sources = [""] * len(batch) if batch.sources is None else [texts[index] for index in batch.sources.tolist()]
        references = batch.references.tolist() if self.uses_references else [[]] * len(batch)
        return [
            [Sample(texts[hypothesis], source, texts[index]) for index in indices if index >= 0]
            or [Sample(texts[hypothesis], source, None)]
            for hypothesis, source, indices in zip(batch.hypotheses.tolist(), sources, references, strict=True)
        ]

    def _count_tokens(self, batch: Batch) -> list[Int64Array]:
        """Count the unknown tokens and all tokens of each hypothesis and of the texts that it is compared with."""
        tokenizer = self.checkpoint.encoder.tokenizer
        tokens = tokenizer(batch.texts)
        others = batch.references if self.uses_references or batch.sources is None else batch.sources
        indices = np.column_stack([batch.hypotheses, others])
        masks = tokenizer.get_unknown_mask(tokens.ids), ~tokens.special_mask
        return [tokens.count_per_text(mask)[indices].sum(1, where=indices >= 0) for mask in masks]


def read_license(files: ModelFiles) -> str | None:
    """Return the licence in the header of the model card, if that is on disk."""
    path = files.directory / "README.md"
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    match = re.search(r"^license:[\s\"'-]*([\w.-]+)", text, re.MULTILINE)
    return match[1].upper() if match else None
