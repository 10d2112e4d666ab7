"""The `comet` and `xcomet` metrics."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.errors import emit_notice
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.cacheable import ModelDescription
from mtgauge.metrics.penalties import PenaltyRules
from mtgauge.metrics.published_metric import COPIED, TRUNCATED, Prediction, PublishedMetric, Sample

if TYPE_CHECKING:
    from mtgauge.metrics.comet.checkpoint import CometCheckpoint
    from mtgauge.metrics.comet.estimator import Estimator


@dataclass(frozen=True, kw_only=True)
class _CometFamily(PublishedMetric):
    """A metric whose checkpoints have COMET's layout."""

    needs: ClassVar[Literal["sources"]] = "sources"
    model_classes: ClassVar[tuple[str, ...]]

    @property
    def estimator(self) -> Estimator:
        """The model, from the per-process model cache."""
        backend = self.select_backend()
        from mtgauge.metrics.comet.estimator import load_estimator

        model_classes = self.model_classes
        if self.corpus_info.reference_count == 0:
            model_classes = tuple(name for name in model_classes if name != "regression_metric")
        return load_estimator(self.file_state, self.model, backend, model_classes)

    @property
    def checkpoint(self) -> CometCheckpoint:
        return self.estimator.checkpoint

    def describe_model(self) -> ModelDescription:
        values = {"model_class": self.estimator.model_class, "is_outdated": self.checkpoint.has_outdated_hparams}
        return super().describe_model() | values

    def list_dependencies(self) -> list[str | None]:
        return [*super().list_dependencies(), self.checkpoint.config["pretrained_model"]]

    def settings(self) -> dict[str, object]:
        return super().settings() | ({"layer_mix": "softmax"} if self.model_description["is_outdated"] else {})


@dataclass(frozen=True, kw_only=True)
class Comet(_CometFamily):
    """A regression on the embeddings of source, hypothesis and reference, trained on human scores.

    From "COMET: A Neural Framework for MT Evaluation". With the pooled embeddings s, h and r, the score is
    FFN([h; r; h * r; |h - r|; h * s; |h - s|]). CometKiwi encodes hypothesis and source jointly, and its score is
    FFN(first token). The 2022 models score from about 0 to 1. The defaults give unbabel-comet's scores.

    Attributes:
        truncate: `false` encodes text beyond the model's maximum length in windows, instead of dropping it.
        copies: `penalise` multiplies the score of a copy of the source by its translated fraction.
        empty: `zero` scores 0 for an empty hypothesis, or one with only empty texts to compare it with.
    """

    model: str = "Unbabel/wmt22-comet-da"
    truncate: bool = True
    copies: Literal["penalise", "ignore"] = "ignore"
    empty: Literal["score", "zero"] = "score"

    title: ClassVar[str] = "COMET"
    summary: ClassVar[str] = "COMET or CometKiwi, from their published checkpoints"
    batch_characters: ClassVar[int] = 250_000
    model_classes: ClassVar[tuple[str, ...]] = (
        "regression_metric",
        "referenceless_regression_metric",
        "unified_metric",
    )

    @property
    def uses_references(self) -> bool:
        return bool(self.model_description["model_class"] == "regression_metric")

    @property
    def penalizes_copies(self) -> bool:
        return self.copies == "penalise" and self.detects_copies

    def predict_samples(self, samples: list[Sample]) -> list[Prediction]:
        estimator = self.estimator
        from mtgauge.metrics.comet import inference

        if estimator.model_class != "unified_metric":
            return inference.predict_separate(estimator, samples, self.truncate)
        return (inference.predict_joint if self.truncate else inference.predict_windowed_joint)(estimator, samples)

    def analyze_batch(self, batch: Batch) -> tuple[Float64Array, list[Any]]:
        """Return the statistics, after the penalties that the options ask for."""
        statistics, analyses = super().analyze_batch(batch)
        scores = statistics[:, 0]
        if self.penalizes_copies:
            # Older models score around 0, and the factor would raise a negative score.
            np.minimum(scores, scores * self.compute_copy_factors(batch), out=scores)
        if self.empty == "zero":
            assert batch.sources is not None
            has_text = np.array([*(bool(text.strip()) for text in batch.texts), False])  # Index -1 is an absent text.
            others = batch.references if self.uses_references else batch.sources[:, None]
            scores[~(has_text[batch.hypotheses] & has_text[others].any(1))] = 0
        return statistics, analyses

    def get_segment_penalties(self, statistics: Float64Array) -> list[str] | None:
        if not self.penalizes_copies:
            return None
        return ["untranslated" if is_copied else "" for is_copied in statistics[:, COPIED].tolist()]

    def settings(self) -> dict[str, object]:
        settings = super().settings()
        if not self.truncate:
            settings = {"window" if key == "truncate" else key: value for key, value in settings.items()}
        rules = PenaltyRules.from_options(self.corpus_info, self.copies, "ignore")
        return settings | rules.build_settings() | {"empty": self.empty}

    def migrate_settings(self, stored: dict[str, str]) -> dict[str, str]:
        if "empty" in stored:
            return stored
        # Version 1 scored empty hypotheses 0, and by default encoded long text in windows and penalised copies.
        options = {"truncate": "true" if "truncate" in stored else "false", "copies": stored["copies"], "empty": "zero"}
        copies = "penalise" if self.penalizes_copies else "ignore"
        if [str(self.truncate).lower(), copies, self.empty] != list(options.values()):
            assignments = " ".join(f"-o {self.name}.{key}={value}" for key, value in options.items())
            emit_notice(f"The defaults of {self.name} have changed. To resume the unfinished job, add {assignments}.")
        if stored["revision"] == self.checkpoint.encoder.files.compute_v1_revision():
            stored = stored | {"revision": self.checkpoint.revision}
        rules = PenaltyRules.from_options(self.corpus_info, self.copies, "ignore")
        return rules.migrate_settings(self.name, stored | {"empty": "zero"})

    def migrate_statistics(self, stored: Float64Array) -> Float64Array:
        """Add the count of truncated segments, which version 1 lacked, as 0."""
        return np.pad(stored, [*[(0, 0)] * (stored.ndim - 1), (0, TRUNCATED + 1 - stored.shape[-1])])

    def describe_copies(self) -> str:
        if self.penalizes_copies:
            return "were penalised as untranslated copies of the source."
        return f"{super().describe_copies()} The option {self.name}.copies=penalise lowers it."

    def describe_truncation(self) -> str:
        return f"{super().describe_truncation()} The option {self.name}.truncate=false scores all of their text."


@dataclass(frozen=True, kw_only=True)
class XComet(_CometFamily):
    """A model that marks error spans and predicts a score, with a reference or without.

    From "xCOMET: Transparent Machine Translation Evaluation through Fine-grained Error Detection". The score is
    0.12 s(h, src) + 0.33 s(h, ref) + 0.33 s(h, src, ref) + 0.22 (1 - min(penalty, 25) / 25), where each s is at most
    1 and a minor, major and critical span adds 1, 5 and 10 to the penalty. Without a reference, s(h, src) has the
    weight 0.78. A CometKiwi model gives its own score. The defaults give unbabel-comet's scores and spans.

    Attributes:
        reference_free: Ignore the references.
    """

    model: str = "Unbabel/XCOMET-XL"
    reference_free: bool = False

    title: ClassVar[str] = "XCOMET"
    summary: ClassVar[str] = "XCOMET with its error spans, or CometKiwi XL, from their published checkpoints"
    marks_spans: ClassVar[bool] = True
    model_classes: ClassVar[tuple[str, ...]] = ("xcomet_metric", "unified_metric")

    @property
    def uses_references(self) -> bool:
        uses_references = super().uses_references and not self.reference_free
        return uses_references and self.model_description["model_class"] == "xcomet_metric"

    def predict_samples(self, samples: list[Sample]) -> list[Prediction]:
        estimator = self.estimator
        from mtgauge.metrics.comet.inference import predict_joint

        return predict_joint(estimator, samples)
