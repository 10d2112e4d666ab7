"""The hyperparameters of a new model and of a training run, with the keys and ranges of `mib`'s TOML file."""

from typing import Annotated

from msgspec import Meta, Struct, field

type PositiveInt = Annotated[int, Meta(ge=1)]

# The positions of a new model. Longer pairs are skipped in training: truncating them would teach it to stop early.
MAX_TOKENS = 256
DEFAULT_LEARNING_RATE = 0.005


class ArchitectureConfig(Struct, frozen=True):
    """A Transformer with `num_layers` layers each in the encoder and the decoder, and one joint vocabulary."""

    vocab_size: Annotated[int, Meta(ge=300)] = field(default=5000, name="vocabulary")
    hidden_size: PositiveInt = field(default=128, name="width")
    num_layers: PositiveInt = field(default=2, name="layers")
    num_heads: PositiveInt = field(default=4, name="heads")


class TrainerConfig(Struct, frozen=True):
    """One training run. `batch_tokens` counts the padded tokens of a batch's longer side.

    `learning_rate` is the peak of the schedule. None selects `DEFAULT_LEARNING_RATE`, for training from scratch.
    """

    epochs: PositiveInt = 8
    learning_rate: Annotated[float, Meta(gt=0, lt=1)] | None = None
    batch_tokens: PositiveInt = 1200
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.15
    label_smoothing: Annotated[float, Meta(ge=0, lt=1)] = 0.1
