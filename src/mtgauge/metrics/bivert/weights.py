"""BiVert's loss function, and the file format of its weights."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources
from itertools import pairwise
from typing import Annotated, Any

import msgspec
import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.io.atomic import FilePath, write_text
from mtgauge.io.input_file import InputFile
from mtgauge.io.versioned import decode_versioned_json
from mtgauge.metrics.bivert.categories import CATEGORIES

FORMAT_NAME, FORMAT_VERSION = "mtgauge-bivert-weights", 1

type Curves = Mapping[str, Sequence[Sequence[float]]]


@dataclass(frozen=True)
class Weights:
    """The parameters of the loss. A category with feature x loses `slope * x + curve(x)`; the score is exp(-loss).

    Categories never interact, even when boosted, so that every lost point is attributable to one word pair.

    Attributes:
        curves: Non-decreasing (x, loss) knots from (0, 0), interpolated linearly and constant after the last.
        fitted_with: The metric's settings during training.
    """

    slopes: Mapping[str, float]
    curves: Curves = field(default_factory=dict)
    fitted_with: Mapping[str, Any] = field(default_factory=dict)

    def compute_losses(self, features: Float64Array) -> Float64Array:
        """Compute `[row_count, category_count]` losses from `features` of the same shape."""
        losses: Float64Array = features * np.array([self.slopes[category] for category in CATEGORIES])
        for category, knots in self.curves.items():
            column = CATEGORIES.index(category)
            losses[:, column] += np.interp(features[:, column], *np.transpose(knots))
        return losses

    @property
    def digest(self) -> str:
        """A hash of the slopes and curves, for the signature."""
        return hashlib.sha256(json.dumps([self.slopes, self.curves], sort_keys=True).encode()).hexdigest()[:8]

    def save_json(self, path: FilePath) -> None:
        """Write the weights to `path` atomically."""
        header = {"format": FORMAT_NAME, "version": FORMAT_VERSION, "fitted_with": self.fitted_with}
        write_text(path, json.dumps(header | {"slopes": self.slopes, "curves": self.curves}, indent=1) + "\n")


class _WeightsSchema(msgspec.Struct):
    """The stored keys. msgspec reports a `ValueError` from `__post_init__` as a validation error."""

    format: str
    slopes: dict[str, Annotated[float, msgspec.Meta(ge=0)]]
    curves: dict[str, list[tuple[float, float]]]
    fitted_with: dict[str, Any]

    def __post_init__(self) -> None:
        if self.format != FORMAT_NAME:
            raise ValueError(f"`format` must be {FORMAT_NAME!r}, got {self.format!r}")
        if missing_categories := [category for category in CATEGORIES if category not in self.slopes]:
            raise ValueError(f"`slopes` lacks {', '.join(missing_categories)}")
        for category, knots in self.curves.items():
            is_monotonic = all(x < next_x and y <= next_y for (x, y), (next_x, next_y) in pairwise(knots))
            if category not in CATEGORIES or knots[:1] != [(0, 0)] or not is_monotonic:
                raise ValueError(f"`curves.{category}` must belong to a category, start at [0, 0] and never decrease")


def load_shipped_weights(mode: str) -> Weights:
    """Load the weights for `mode` that were fitted on WMT21."""
    name = f"weights-{mode}.json"
    return _parse_weights(resources.files(__package__).joinpath(name).read_text("utf-8"), name)


def load_weights(path: FilePath) -> Weights:
    """Load a file written by `Weights.save_json`."""
    file = InputFile(path)
    return _parse_weights("".join(file.iter_text_blocks()), file.name)


def _parse_weights(text: str, name: str) -> Weights:
    description = "a weights file from 'mtgauge train bivert'"
    stored = decode_versioned_json(text, name, _WeightsSchema, description=description, version=FORMAT_VERSION)
    return Weights({category: stored.slopes[category] for category in CATEGORIES}, stored.curves, stored.fitted_with)
