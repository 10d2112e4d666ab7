"""What becomes of each row of a corpus."""

from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtgauge.arrays import IndexArray

type Columns = list[list[Any]]
type ChunkSource = Callable[[], Iterable[Columns]]
"""Iterates over a corpus in chunks of aligned columns, from the start on each call."""
type Outcomes = NDArray[np.uint8]


class Outcome(IntEnum):
    """Whether a row is kept or why it is dropped, in the order of precedence. The names are stored keys."""

    KEPT = 0
    EMPTY = 1
    COPY = 2
    ENCODING = 3
    REFUSAL = 4
    SWAPPED = 5
    WRONG_SCRIPT = 6
    WRONG_LANGUAGE = 7
    COMMENTARY = 8
    REPETITION = 9
    TRUNCATION = 10
    LENGTH_RATIO = 11
    PLACEHOLDER = 12
    TAG = 13
    URL = 14
    NUMBER = 15
    TERM = 16
    EXCLUDED = 17
    DUPLICATE = 18
    NO_SCORE = 19
    BELOW_THRESHOLD = 20
    OUTSIDE_TOP = 21


OUTCOME_NAMES = [outcome.name.lower() for outcome in Outcome]
"""The name of each outcome in results, indexed by its value."""


def count_outcomes(outcomes: Outcomes) -> dict[str, int]:
    """Return the number of rows with each outcome, by its name."""
    return {name: int(np.count_nonzero(outcomes == value)) for value, name in enumerate(OUTCOME_NAMES)}


def iter_kept_rows(chunks: ChunkSource, outcomes: Outcomes) -> Iterator[tuple[IndexArray, Columns]]:
    """Yield the indices and the columns of the rows that are still kept, chunk by chunk."""
    start = 0
    for columns in chunks():
        row_indices = np.flatnonzero(outcomes[start : start + len(columns[0])] == Outcome.KEPT)
        if rows := row_indices.tolist():
            yield row_indices + start, [[column[row] for row in rows] for column in columns]
        start += len(columns[0])
