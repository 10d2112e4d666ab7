"""The statistics of several systems on the same segments, collected from `Results` without their texts."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from mtgauge.arrays import Float64Array, IndexArray
from mtgauge.corpus.corpus import Corpus, RowSelector
from mtgauge.corpus.validation import check_pairing
from mtgauge.errors import InputError, emit_notice
from mtgauge.metrics.base import Metric
from mtgauge.scoring.results import Results
from mtgauge.text.normalization import normalize_text


@dataclass
class Grouping:
    """An assignment of segments to labeled groups, numbered in order of first appearance."""

    index_by_label: dict[Hashable, int] = field(default_factory=dict)
    group_indices: list[int] = field(default_factory=list)

    def add_segments(self, labels: Iterable[Hashable]) -> None:
        """Append one segment for each of `labels`."""
        self.group_indices += (self.index_by_label.setdefault(label, len(self.index_by_label)) for label in labels)

    def select_segments(self, indices: IndexArray) -> Grouping:
        """Return the grouping of the segments `indices`."""
        subset, labels = Grouping(), list(self.index_by_label)
        if labels:
            subset.add_segments(labels[self.group_indices[index]] for index in indices.tolist())
        return subset


@dataclass(frozen=True)
class PairedStatistics:
    """The input of the paired tests for one language pair. It holds no text, so a corpus can be streamed into it.

    Attributes:
        statistics: Per metric, one [segments, k] array per system, all with the segments in the same order.
        has_score: For each metric with missing scores, a [systems, segments] mask. Their statistics are zero.
        lengths: The length in characters of each segment's `length_side`.
        length_side: `source`, `reference`, or None if the corpus has neither.
        documents: Empty if the corpus has no documents. A segment with a blank label is a document by itself.
        domains: Empty if the corpus has no domains.
    """

    systems: list[str]
    metrics: dict[str, Metric]
    statistics: dict[str, list[Float64Array]]
    has_score: dict[str, NDArray[np.bool_]]
    lengths: IndexArray
    length_side: str | None
    documents: Grouping
    domains: Grouping

    def move_to_front(self, system: str) -> PairedStatistics:
        """Return the statistics with `system` as the first system."""
        order = sorted(range(len(self.systems)), key=lambda index: self.systems[index] != system)
        return replace(
            self,
            systems=[self.systems[index] for index in order],
            statistics={name: [arrays[index] for index in order] for name, arrays in self.statistics.items()},
            has_score={name: masks[order] for name, masks in self.has_score.items()},
        )

    def select_domain(self, label: Hashable) -> PairedStatistics:
        """Return the statistics of the segments of one domain."""
        indices = np.flatnonzero(np.array(self.domains.group_indices) == self.domains.index_by_label[label])
        return replace(
            self,
            statistics={name: [rows[indices] for rows in arrays] for name, arrays in self.statistics.items()},
            has_score={name: mask[:, indices] for name, mask in self.has_score.items()},
            lengths=self.lengths[indices],
            documents=self.documents.select_segments(indices),
            domains=Grouping(),
        )

    def get_scored_masks(self, name: str) -> NDArray[np.bool_] | None:
        """Return the segments [systems, segments] that the scores on a metric cover, or None for all of them.

        Scores are comparable only on the same segments, so these are the ones that all systems have a score for,
        unless that discards more than half of the scores of every system.
        """
        if (masks := self.has_score.get(name)) is None or not masks.any():
            return masks
        scored = masks[masks.any(axis=1)]
        is_common = scored.all(axis=0)
        return masks & is_common if 2 * is_common.sum() >= scored.sum(axis=1).min() else masks


class _Collector:
    """The chunks of one language pair."""

    def __init__(self, notice_prefix: str) -> None:
        self._notice_prefix = notice_prefix
        self._arrays: dict[tuple[str, str], list[Float64Array]] = {}
        self._lengths: list[IndexArray] = []
        self._documents, self._domains = Grouping(), Grouping()

    def add_chunk(self, results: Results) -> None:
        corpus = results.corpus
        rows_by_system = _select_paired_rows(corpus, self._notice_prefix)
        for name, statistics in results.statistics.items():
            for system, rows in rows_by_system.items():
                self._arrays.setdefault((name, system), []).append(_convert_to_float32(statistics[rows]))
        row_indices = np.arange(len(corpus))[next(iter(rows_by_system.values()))].tolist()
        texts = corpus.sources or next(iter(corpus.references), corpus.hypotheses)
        self._lengths.append(np.array([len(normalize_text(texts[row])) for row in row_indices], np.intp))
        if corpus.documents:
            # A tuple cannot collide with a document label.
            self._documents.add_segments(corpus.documents[row] or (corpus.seg_ids[row],) for row in row_indices)
        if corpus.domains:
            self._domains.add_segments(corpus.domains[row] for row in row_indices)
        self._systems, self._metrics = list(corpus.systems), results.metrics
        self._length_side = "source" if any(corpus.sources or ()) else "reference" if corpus.references else None

    def build_statistics(self) -> PairedStatistics:
        systems, statistics, has_score = self._systems, {}, {}
        for name, metric in self._metrics.items():
            arrays = statistics[name] = [np.concatenate(self._arrays.pop((name, system))) for system in systems]
            with np.errstate(invalid="ignore"):
                masks = np.stack([~np.isnan(metric.compute_segment_scores(rows.astype(np.float64))) for rows in arrays])
            if not masks.all():
                has_score[name] = masks
                for rows, mask in zip(arrays, masks, strict=True):
                    rows[~mask] = 0
        columns = np.concatenate(self._lengths), self._length_side, self._documents, self._domains
        paired = PairedStatistics(systems, self._metrics, statistics, has_score, *columns)
        for name in has_score:
            emit_notice(self._notice_prefix + _describe_missing_scores(paired, name))
        return paired


def collect_paired_statistics(chunks: Iterable[Results]) -> dict[str, PairedStatistics]:
    """Collect the chunks of one corpus by language pair ("" if it has one), without a reference to their texts."""
    collectors: dict[str, _Collector] = {}
    for chunk in chunks:
        for lang, results in (chunk.by_lang or {"": chunk}).items():
            collectors.setdefault(lang, _Collector(lang and f"{lang}: ")).add_chunk(results)
    return {lang: collector.build_statistics() for lang, collector in collectors.items()}


def _describe_missing_scores(paired: PairedStatistics, name: str) -> str:
    masks = paired.has_score[name]
    missing_counts = np.count_nonzero(~masks, axis=1)
    notice = f"{paired.metrics[name].title} has no score for {missing_counts.sum():,} of {masks.size:,} translations"
    notice += f" ({missing_counts.max():,} of {paired.systems[missing_counts.argmax()]!r})."
    if len(masks) == 1 or not masks.any():
        return notice
    scored_masks = np.asarray(paired.get_scored_masks(name))
    if (common_count := scored_masks.any(axis=0).sum()) == scored_masks[masks.any(axis=1)].all(axis=0).sum():
        notice += f" Scores cover the {common_count:,} segments that are scored for all systems"
    else:
        notice += " Each score covers its system's own segments, so scores are not directly comparable"
    return f"{notice}; each difference and test covers the segments that are scored for both of its systems."


def _select_paired_rows(corpus: Corpus, notice_prefix: str) -> dict[str, RowSelector]:
    """Select each system's rows for the segments that all systems have, in the same order."""
    id_lists = [corpus.seg_ids[rows] for rows in corpus.systems.values() if isinstance(rows, slice)]
    if len(id_lists) == len(corpus.systems) and all(seg_ids == id_lists[0] for seg_ids in id_lists):
        return dict(corpus.systems)
    check_pairing(corpus)
    is_complete = (corpus.grid >= 0).all(axis=0)
    if not is_complete.all():
        segment_count, system = min(zip((corpus.grid >= 0).sum(axis=1).tolist(), corpus.systems, strict=True))
        detail = f"{is_complete.sum():,} of {is_complete.size:,} segments have a translation from every system"
        detail = f"{notice_prefix}{detail} ({system!r} has {segment_count:,})"
        if not is_complete.any():
            raise InputError(f"{detail}. Paired tests need the same segments: give them the same seg_id.")
        emit_notice(f"{detail}. Only those are compared.")
    return dict(zip(corpus.systems, corpus.grid[:, is_complete], strict=True))


def _convert_to_float32(statistics: Float64Array) -> Float64Array:
    """Convert to float32 if that is lossless, as it is for counts, to halve the memory."""
    downcast = statistics.astype(np.float32)
    return downcast if np.array_equal(downcast, statistics) else statistics  # type: ignore[return-value]
