"""Scores on subsets of one language pair's segments: by length, domain and document."""

import itertools
from dataclasses import dataclass

import numpy as np

from mtgauge.arrays import Float64Array, IndexArray
from mtgauge.stats.resampling import sum_by_group
from mtgauge.studies.paired import Grouping, PairedStatistics


@dataclass(frozen=True)
class Breakdown:
    """Scores on subsets of the test set. `scores` holds a [systems, subsets] array per metric."""

    title: str
    labels: list[str]
    segment_counts: list[int]
    scores: dict[str, Float64Array]


def format_label(label: object) -> str:
    """Format the label of a domain or a document, which may be blank."""
    return label if label and isinstance(label, str) else "(none)"


def compute_breakdowns(paired: PairedStatistics) -> dict[str, Breakdown]:
    """Compute the scores by length, in up to four bins of about equal size, by domain and by document."""
    breakdowns = {}
    if paired.length_side:
        lengths = paired.lengths
        upper_bounds = np.unique(np.quantile(lengths, [0.25, 0.5, 0.75, 1], method="inverted_cdf")).tolist()
        labels = [f"{low + 1}-{high}" for low, high in itertools.pairwise([int(lengths.min()) - 1, *upper_bounds])]
        title = f"{paired.length_side} length in characters"
        breakdowns["length"] = _score_subsets(paired, title, labels, np.searchsorted(upper_bounds, lengths))
    for key, grouping in {"domain": paired.domains, "document": paired.documents}.items():
        if grouping.index_by_label:
            merged = Grouping()  # The segments without a label form one subset.
            merged.add_segments(map(format_label, grouping.index_by_label))
            subset_indices = np.array(merged.group_indices, np.intp)[grouping.group_indices]
            breakdowns[key] = _score_subsets(paired, key, list(map(str, merged.index_by_label)), subset_indices)
    return breakdowns


def _score_subsets(paired: PairedStatistics, title: str, labels: list[str], subset_indices: IndexArray) -> Breakdown:
    scores = {}
    for name, metric in paired.metrics.items():
        arrays = paired.statistics[name]
        if (masks := paired.get_scored_masks(name)) is not None:
            arrays = [rows * mask[:, None] for rows, mask in zip(arrays, masks, strict=True)]
        with np.errstate(invalid="ignore"):
            scores[name] = np.stack([metric.score(sum_by_group(rows, subset_indices)) for rows in arrays])
    return Breakdown(title, labels, np.bincount(subset_indices).tolist(), scores)
