"""The unit of work that a metric receives."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mtgauge.arrays import IndexArray, Int32Array


@dataclass(eq=False, slots=True)
class Batch:
    """Segments as indices into a list of distinct texts, so that a metric prepares each text once.

    Equal texts have equal indices: `hypotheses == sources` marks the copied sources.

    Attributes:
        texts: Hypotheses and references first, then the texts that are only sources or contexts.
        hypotheses: [rows]
        references: [rows, references], -1 where one is absent. Every row has at least one, unless the corpus has none.
        sources: [rows], or None when there are none or no metric of the run uses them.
        metrics: All the metrics that will see this batch, so that shared work can cover all of them at once.
        contexts: [rows], the text that surrounds each row in its document, -1 where there is none; or None when no
            metric of the run uses documents. It consists of sources or, without sources, of first references.
    """

    texts: list[str]
    hypotheses: Int32Array
    references: Int32Array
    sources: Int32Array | None = None
    metrics: Sequence[object] = ()
    contexts: Int32Array | None = None
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.hypotheses)

    @property
    def target_texts(self) -> list[str]:
        """The leading part of `texts` that `hypotheses` and `references` point into."""
        if self.sources is None and self.contexts is None:
            return self.texts
        return self.texts[: max(self.hypotheses.max(), self.references.max(initial=0)) + 1]

    def shared[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the result of `compute`, which runs once for all the metrics that pass the same `key`."""
        if key not in self._shared:
            self._shared[key] = compute()
        result: T = self._shared[key]
        return result

    def stack_indices(self) -> Int32Array:
        """Return all indices as [rows, columns]: the hypothesis, the references, then any source and context."""
        others = [column for column in (self.sources, self.contexts) if column is not None]
        return np.column_stack([self.hypotheses, self.references, *others])

    def select_rows(self, rows: IndexArray) -> Batch:
        """Return the batch of `rows`, with only the texts that they use."""
        part = self._map_columns(self.texts, lambda column: column[rows])
        used_indices = np.sort(part.stack_indices(), axis=None)
        used_indices = used_indices[np.diff(used_indices, prepend=-1) > 0]
        new_indices = np.empty(len(self.texts) + 1, dtype=np.int32)
        new_indices[used_indices] = np.arange(len(used_indices))
        new_indices[-1] = -1
        return part._map_columns(list(map(self.texts.__getitem__, used_indices.tolist())), new_indices.__getitem__)

    def _map_columns(self, texts: list[str], function: Callable[[Int32Array], Int32Array]) -> Batch:
        sources, contexts = (None if column is None else function(column) for column in (self.sources, self.contexts))
        return Batch(texts, function(self.hypotheses), function(self.references), sources, self.metrics, contexts)
