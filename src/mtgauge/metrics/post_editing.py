"""The post-editing summary, as a metric."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.metrics.base import BreakdownRow
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.lexical.ter import Ter

BANDS = ("unedited", "up to 10%", "10% to 25%", "25% to 50%", "over 50%")
_UPPER_BOUNDS = (10, 25, 50)


@dataclass(frozen=True, kw_only=True)
class PostEditing(Ter):
    """Case-sensitive TER against the post-edited text, with the segments and words in each band of edit distance.

    The references are the post-edited translations, and the words are theirs. A segment is unedited only if its text
    is the same, apart from surrounding white space. A band includes its upper bound.
    """

    case_sensitive: bool = True

    title = "Post-editing"
    summary = "Word edits per post-edited word, with the share of unedited segments and bands of edit distance"

    def statistics(self, batch: Batch) -> Float64Array:
        """Return TER's two columns, then the segment count of each band, then its word count."""
        ter_statistics = super().statistics(batch)
        texts = np.array([text.strip() for text in batch.texts], dtype=object)
        is_equal = (texts[batch.hypotheses, None] == texts[batch.references]) & (batch.references >= 0)
        edited_bands = 1 + np.searchsorted(_UPPER_BOUNDS, self.score(ter_statistics).round(9))
        in_band = np.eye(len(BANDS))[np.where(is_equal.any(axis=1), 0, edited_bands)]
        return np.hstack([ter_statistics, in_band, in_band * ter_statistics[:, 1:]])

    def details(self, totals: Float64Array) -> dict[str, Any]:
        rows = self.build_breakdown(totals)
        bands = [{"band": row.label, "segments": row.segment_count, "words": row.word_count} for row in rows]
        unedited_share = rows[0].segment_count / sum(row.segment_count for row in rows)
        return super().details(totals) | {"unedited_share": unedited_share, "bands": bands}

    def build_breakdown(self, totals: Float64Array) -> list[BreakdownRow]:
        segment_counts, word_counts = totals[2:].reshape(2, -1).round().astype(int).tolist()
        return list(map(BreakdownRow, BANDS, segment_counts, word_counts, strict=True))
