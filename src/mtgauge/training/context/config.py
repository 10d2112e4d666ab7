"""The settings of `train("context", ...)`. The command line imports this module, so it loads no heavy library."""

from collections.abc import Sequence
from dataclasses import dataclass

from mtgauge.errors import InputError, format_suggestion
from mtgauge.io.atomic import FilePath

# docs/context.md describes each part.
PARTS = ("adapter", "syntax", "roles", "fields", "emotion", "ensemble", "meta", "synthetic")
DEFAULT_PARTS = ("fields", "ensemble", "synthetic")
_PARTS_BY_DATA_SETTING = {"treebanks": ("syntax", "roles"), "emotions": ("emotion",), "parallel": ("synthetic",)}


@dataclass(frozen=True, kw_only=True)
class ContextTrainingConfig:
    """The settings for training `context`. The field names are keyword arguments of `train`.

    Attributes:
        start: `shipped` or a trained file to fine-tune, or `new` to train from scratch on the encoder.
        model: The encoder. The default for a new model is LaBSE.
        layer: For a new model, the number of frozen encoder layers; by default BERTScore's layer.
        parts: For a new model, names from `PARTS`.
        parallel: Sets of line-aligned files in two or more languages, for the part `synthetic`.
        treebanks: A directory of CoNLL-U files, for the parts `syntax` and `roles`.
        emotions: A directory in the layout of XED, for the part `emotion`.
        epochs: The maximum number of epochs; by default 6, or 4 for a new model.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
    """

    start: FilePath = "shipped"
    model: str | None = None
    layer: int | None = None
    parts: Sequence[str] | None = None
    parallel: Sequence[Sequence[FilePath]] = ()
    treebanks: FilePath | None = None
    emotions: FilePath | None = None
    epochs: int | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.epochs is not None and not 1 <= self.epochs <= 1000:
            raise InputError(f"epochs must be in [1, 1000], got {self.epochs}.")
        for name in ("layer", "parts", *_PARTS_BY_DATA_SETTING):
            is_set = bool(self.parallel) if name == "parallel" else getattr(self, name) is not None
            if is_set and self.start != "new":
                raise InputError(f"{name} (--{name}) needs start='new' (--start new), got start={str(self.start)!r}.")
        for part in self.new_parts:
            if part not in PARTS:
                raise InputError(f"Unknown part {part!r} in parts (--parts). {format_suggestion(part, PARTS)}")
        for name, parts in _PARTS_BY_DATA_SETTING.items():
            selected = [part for part in parts if part in self.new_parts]
            if selected and name != "parallel" and not getattr(self, name):
                raise InputError(f"The part {selected[0]!r} needs its training data: set {name} (--{name}).")
            if getattr(self, name) and not selected:
                raise InputError(f"{name} (--{name}) is unused unless parts (--parts) includes {parts[0]!r}.")

    @property
    def new_parts(self) -> tuple[str, ...]:
        """The parts of a new model; empty when fine-tuning."""
        return tuple(DEFAULT_PARTS if self.parts is None else self.parts) if self.start == "new" else ()
