"""The result of `train`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class ValidationResult(NamedTuple):
    """Agreement with human scores on the validation sources of one table, `after` and `before` training."""

    table: str
    source_count: int
    measure: str
    after: float
    before: float


@dataclass(frozen=True)
class TrainingResult:
    """The result of `train`.

    Attributes:
        metric: The name of the trained metric.
        path: The file of the saved weights.
        validation: The agreement with human scores in each table that has validation sources.
        importance: For `bivert`, each category's fraction of the total loss.
        heads: For `context`, the validation scores of the auxiliary heads that were trained.
        history: For `context`, the mean agreement before training and after each epoch. The best epoch is saved.
    """

    metric: str
    path: Path
    validation: list[ValidationResult]
    importance: dict[str, float] = field(default_factory=dict)
    heads: dict[str, float] = field(default_factory=dict)
    history: list[float] = field(default_factory=list)
