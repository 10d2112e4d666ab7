"""The base class of the metrics that compare encoder outputs directly."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Literal

from mtgauge.metrics.batch import Batch
from mtgauge.metrics.model_metric import EncoderOutput, EncoderRequest, ModelMetric, SharedEncoderMixin


@dataclass(frozen=True, kw_only=True)
class SimilarityMetric(ModelMetric, SharedEncoderMixin):
    """A metric without trained weights. A subclass declares its `encoder_output` and gets it from `encode_texts`."""

    family: ClassVar[Literal["semantic"]] = "semantic"
    needs: ClassVar[Literal["references", "references or sources"]] = "references or sources"

    @property
    def ranks_systems(self) -> bool:
        return not self.is_cross_lingual

    @property
    @abstractmethod
    def encoder_output(self) -> EncoderOutput:
        """The layer whose hidden states are compared, or `sentence` for the sentence embeddings."""

    @property
    @abstractmethod
    def input_prefix(self) -> str:
        """The string that the model expects before each non-empty text."""

    def prepare_inputs(self, texts: Iterable[str]) -> list[str]:
        """Strip `texts`, and prepend `input_prefix` to those that are not empty."""
        prefix = self.input_prefix
        return [prefix + text if text else "" for text in map(str.strip, texts)]

    def build_encoder_request(self, batch: Batch) -> EncoderRequest:
        inputs = self.prepare_inputs(batch.texts if self.is_cross_lingual else batch.target_texts)
        return EncoderRequest(self.encoder, self.encoder_output, inputs, self.truncate)
