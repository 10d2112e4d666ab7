"""The `metricx` metric."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal

from mtgauge.errors import InputError
from mtgauge.metrics.cacheable import ModelDescription
from mtgauge.metrics.published_metric import Prediction, PublishedMetric, Sample
from mtgauge.models.hub import ModelFiles, get_file_state, resolve_model_files

if TYPE_CHECKING:
    from mtgauge.metrics.metricx.checkpoint import MetricXCheckpoint

_VARIANT_IN_NAME = re.compile(r"metricx[-_]?(2[34])(?!\d)([-_]qe)?", re.IGNORECASE)
_MAX_INPUT_LENGTHS = {"24": 1536, "23": 1024, "23-qe": 1024}


@dataclass(frozen=True, kw_only=True)
class MetricX(PublishedMetric):
    """An mT5 model that predicts the MQM penalty of a translation, from 0 (no error) to 25.

    From "MetricX-24: The Google Submission to the WMT 2024 Metrics Shared Task". The score is the logit of one token
    at the first decoder step, clipped to [0, 25]. The defaults give the scores of MetricX's own scripts.

    Attributes:
        variant: The input format: `24` reads the source and any reference, `23` the reference, and `23-qe` the source.
            `auto` takes it from the model's name, since the checkpoints do not record it.
        reference_free: Ignore the references.
        tokenizer: A Hugging Face name or a directory. By default the model's own tokenizer, else google/mt5-xl's.
        max_input_length: The token count at which inputs are truncated. By default that of the variant's training.
    """

    model: str = "google/metricx-24-hybrid-large-v2p6"
    variant: Literal["auto", "24", "23", "23-qe"] = "auto"
    reference_free: bool = False
    tokenizer: str | None = None
    max_input_length: int | None = None

    title: ClassVar[str] = "MetricX"
    summary: ClassVar[str] = "MetricX-23 or MetricX-24, from their published checkpoints"
    scale: ClassVar[tuple[float, float]] = (0.0, 25.0)
    higher_is_better: ClassVar[bool] = False
    needs: ClassVar[Literal["references or sources"]] = "references or sources"

    def __post_init__(self) -> None:
        if self.max_input_length is not None and self.max_input_length < 2:
            raise InputError(f"{self.name}.max_input_length must be at least 2, got {self.max_input_length}.")

    @cached_property
    def file_state(self) -> Hashable:
        return get_file_state(self.model, self.tokenizer)

    @cached_property
    def input_format(self) -> str:
        """The variant, checked against the inputs that the corpus has."""
        variant: str = self.variant
        if variant == "auto":
            if not (match := _VARIANT_IN_NAME.search(self._resolve_files().base_name)):
                raise InputError(
                    f"The name of model={self.model!r} does not show which MetricX it is, and each has its own input "
                    f"format. Set {self.name}.variant to 24, 23 or 23-qe."
                )
            variant = "23-qe" if match[1] == "23" and match[2] else match[1]
        has_references = self.corpus_info.reference_count != 0 and not self.reference_free
        if variant == "23" and not has_references:
            raise InputError(f"{self.model} needs references; {self.name}.model={MetricX.model} does not.")
        if (variant == "23-qe" or not has_references) and not self.corpus_info.has_sources:
            raise InputError(f"{self.model} needs sources here. Give sources= (-s, or the column src).")
        return variant

    @property
    def checkpoint(self) -> MetricXCheckpoint:
        backend = self.select_backend()
        from mtgauge.metrics.metricx.checkpoint import load_checkpoint

        max_length = self.max_input_length or _MAX_INPUT_LENGTHS[self.input_format]
        return load_checkpoint(self.file_state, self._resolve_files(), self.tokenizer, max_length, backend)

    @property
    def uses_references(self) -> bool:
        return super().uses_references and not self.reference_free and self.model_description["variant"] != "23-qe"

    @property
    def digits(self) -> int:
        return 3  # Typical scores are below 10.

    def predict_samples(self, samples: list[Sample]) -> list[Prediction]:
        return self.checkpoint.predict_inputs([_format_input(sample, self.input_format) for sample in samples])

    def describe_model(self) -> ModelDescription:
        return super().describe_model() | {"variant": self.input_format, "tokenizer": self.checkpoint.tokenizer_label}

    def list_dependencies(self) -> list[str | None]:
        from mtgauge.metrics.metricx.checkpoint import DEFAULT_TOKENIZER

        default_tokenizer = DEFAULT_TOKENIZER if self.checkpoint.tokenizer_label else None
        return [*super().list_dependencies(), self.tokenizer or default_tokenizer]

    def settings(self) -> dict[str, object]:
        settings = super().settings() | {"variant": self.model_description["variant"]}
        if settings["variant"] == "24":
            settings["source"] = self.corpus_info.has_sources
        return settings | ({"tok": label} if (label := self.model_description["tokenizer"]) else {})

    def _resolve_files(self) -> ModelFiles:
        return resolve_model_files(self.model)


def _format_input(sample: Sample, variant: str) -> str:
    hypothesis, source, reference = sample
    ending = "" if reference is None else f" reference: {reference}"
    if variant == "24":
        return f"source: {source} candidate: {hypothesis}{ending}"
    return f"candidate: {hypothesis}{ending or f' source: {source}'}"
