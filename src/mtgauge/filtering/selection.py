"""Selecting the best-scoring rows among those that passed the rules, and writing them."""

import gzip
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mtgauge.arrays import Float64Array, IndexArray
from mtgauge.filtering.outcomes import ChunkSource, Columns, Outcome, Outcomes, iter_kept_rows
from mtgauge.io.atomic import FilePath, write_atomically
from mtgauge.progress import track_progress

_BLOCK_ROWS = 1 << 16
_LINE_BREAK = re.compile(r"\r?\n")


class RowScores:
    """The scores of the rows that passed the rules, in a temporary file. `sign` is -1 where lower is better."""

    def __init__(
        self, chunks: ChunkSource, outcomes: Outcomes, scorer: Callable[[Columns], Float64Array], sign: int = 1
    ) -> None:
        self._directory = tempfile.TemporaryDirectory(prefix="mtgauge-")
        self._path, self._outcomes, self._sign = Path(self._directory.name, "scores"), outcomes, sign
        row_count = len(outcomes) - int(np.count_nonzero(outcomes))
        with self._path.open("wb") as file, track_progress("Scoring", row_count) as advance:
            for row_indices, columns in iter_kept_rows(chunks, outcomes):
                file.write(np.column_stack([row_indices, scorer(columns)]).tobytes())
                advance(len(row_indices))

    def iter_blocks(self) -> Iterator[tuple[IndexArray, Float64Array]]:
        """Yield row indices and their scores, in the order of the rows."""
        with self._path.open("rb") as file:
            while data := file.read(16 * _BLOCK_ROWS):
                row_indices, scores = np.frombuffer(data).reshape(-1, 2).T
                yield row_indices.astype(np.intp), scores

    def select_best(self, keep: int | None, threshold: float | None = None) -> float | None:
        """Mark the rows that miss `threshold` or the best `keep`, and return the worst score that is kept.

        Of rows with equal scores, the earlier one is kept.
        """
        minimum = -np.inf if threshold is None else self._sign * threshold
        cutoff, tie_count = (-np.inf, len(self._outcomes)) if keep is None else self._find_cutoff(keep)
        worst = np.inf
        for row_indices, scores in self._iter_oriented_blocks():
            is_tied = scores == cutoff
            is_outside = (scores < cutoff) | (is_tied & (np.cumsum(is_tied) > tie_count))
            tie_count -= int(is_tied.sum())
            self._outcomes[row_indices[is_outside]] = Outcome.OUTSIDE_TOP
            self._outcomes[row_indices[scores < minimum]] = Outcome.BELOW_THRESHOLD
            worst = scores[self._outcomes[row_indices] == Outcome.KEPT].min(initial=worst)
        return None if worst == np.inf else self._sign * float(worst)

    def _iter_oriented_blocks(self) -> Iterator[tuple[IndexArray, Float64Array]]:
        for row_indices, scores in self.iter_blocks():
            yield row_indices, np.where(np.isnan(scores), -np.inf, self._sign * scores)

    def _find_cutoff(self, keep: int) -> tuple[float, int]:
        """Return the lowest of the best `keep` oriented scores, and how many of those equal it."""
        if not keep:
            return np.inf, 0
        blocks = [np.empty(0)]
        for _, scores in self._iter_oriented_blocks():
            blocks.append(scores)
            # Trimming only at twice the size keeps the total work linear.
            if sum(map(len, blocks)) > 2 * keep:
                blocks = [np.partition(np.concatenate(blocks), -keep)[-keep:]]
        best = np.sort(np.concatenate(blocks))[-keep:]
        cutoff = best.min(initial=np.inf)
        return float(cutoff), int((best == cutoff).sum())


def write_kept_rows(chunks: ChunkSource, outcomes: Outcomes, paths: Sequence[FilePath]) -> None:
    """Write the leading columns of the kept rows, one to each path. No file appears before all are written."""
    with ExitStack() as stack:
        temporary_paths = [stack.enter_context(write_atomically(path)) for path in paths]
        files = [stack.enter_context(open_output(*pair)) for pair in zip(temporary_paths, paths, strict=True)]
        for _, columns in iter_kept_rows(chunks, outcomes):
            for file, lines in zip(files, columns, strict=False):
                text = "\n".join(lines)
                # A line break inside a segment would shift every later line.
                if text.count("\n") >= len(lines):
                    text = "\n".join(_LINE_BREAK.sub(" ", line) for line in lines)
                file.write(f"{text}\n".encode())


@contextmanager
def open_output(temporary_path: Path, path: FilePath) -> Iterator[Any]:
    """Open the temporary file of `path` for bytes, which are compressed if `path` ends in `.gz`."""
    name = os.fspath(path)
    with (
        temporary_path.open("wb") as file,
        gzip.GzipFile(name, "wb", 4, file, mtime=0) if name.lower().endswith(".gz") else file as output,
    ):
        yield output
