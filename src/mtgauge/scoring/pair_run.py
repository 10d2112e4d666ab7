"""The part of a run that belongs to one language pair: its metrics, and the sums of what they have scored."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mtgauge.arrays import Float64Array, IndexArray, Int32Array
from mtgauge.corpus.corpus import Corpus
from mtgauge.metrics.base import Metric
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.registry import MetricNames, Options, build_metrics
from mtgauge.progress import track_progress
from mtgauge.scoring.batching import add_contexts, build_batch, plan_batches
from mtgauge.scoring.corpus_profile import CorpusProfile
from mtgauge.scoring.executors import Executor, compute_statistics
from mtgauge.scoring.misalignment import find_misalignments
from mtgauge.scoring.off_target import count_off_target
from mtgauge.scoring.results import sum_statistics
from mtgauge.text.spans import ErrorSpan, restore_offsets

type CorpusChunks = Callable[[], Iterable[Corpus]]
"""Iterates over a corpus in chunks of bounded size, from the start on each call."""


class ChunkSummary(NamedTuple):
    """The contribution of one or more chunks to a run.

    Attributes:
        totals: Summed statistics by system, then by metric.
        misalignments: A notice for each system whose lines are not aligned with the other files.
        off_target_counts: The number of hypotheses in another language, for the systems that have any.
    """

    totals: dict[str, dict[str, Float64Array]]
    misalignments: dict[str, str]
    off_target_counts: dict[str, int]


class PairRun:
    """The metrics for the rows of one language pair, with settings and fitted parameters from those rows alone."""

    def __init__(
        self, profile: CorpusProfile, chunks: CorpusChunks, names: MetricNames, options: Options | None
    ) -> None:
        self.profile, self.summary = profile, ChunkSummary({}, {}, {})
        self.metrics: dict[str, Metric] = {}
        metrics = build_metrics(names, options, profile.corpus_info)
        profile.check_script_mix(metrics)
        for metric in metrics:
            fitted = self.metrics[metric.name] = metric.fit(partial(_iter_distinct_segments, chunks, metric))
            if fitted.uses_model:
                _ = fitted.signature  # Cache it now, while the model on disk is the one that will score.

    def score_rows(
        self, corpus: Corpus, executor: Executor, known_statistics: Mapping[str, Float64Array]
    ) -> tuple[dict[str, Float64Array], ChunkSummary]:
        """Return each metric's statistics per row, and their summary, which is added to the run."""
        groups: dict[tuple[bool, str], list[Metric]] = {}
        for metric in self.metrics.values():
            groups.setdefault((metric.threaded, metric.unicode), []).append(metric)
        statistics = dict(known_statistics)
        for group in groups.values():
            batch, lengths = build_metric_batch(corpus, group)
            if pending := [metric for metric in group if metric.name not in statistics]:
                for metric, rows in zip(pending, compute_statistics(pending, batch, lengths, executor), strict=True):
                    statistics[metric.name] = rows
        return statistics, self._add_statistics(corpus, batch, statistics)

    def find_spans(self, corpus: Corpus, name: str) -> tuple[Float64Array, list[Sequence[ErrorSpan]]]:
        """Return the statistics and the error spans of each row, with offsets into the texts of `corpus`."""
        batch, lengths = build_metric_batch(corpus, [self.metrics[name]])
        row_indices, analyses, statistics = zip(*_iter_analyses(self.metrics[name], batch, lengths), strict=True)
        order = np.argsort(np.concatenate(row_indices))
        spans = [self.metrics[name].get_error_spans(analysis) for part in analyses for analysis in part]
        references = next(iter(corpus.references), None)
        columns = {"hypothesis": corpus.hypotheses, "source": corpus.sources, "reference": references}

        def restore_span(span: ErrorSpan, row_index: int) -> ErrorSpan:
            texts = columns[span.side] if self.metrics[name].unicode == "nfc" else None
            return restore_offsets(span, texts[row_index]) if texts else span

        restored = [[restore_span(span, row) for span in spans[index]] for row, index in enumerate(order.tolist())]
        return np.concatenate(statistics)[order], list(restored)

    def iter_analyses(self, corpus: Corpus) -> Iterator[tuple[IndexArray, list[Any], Float64Array]]:
        """Yield the row indices, analyses and statistics of each batch of the run's only metric."""
        (metric,) = self.metrics.values()
        batch, lengths = build_metric_batch(corpus, [metric])
        row_indices, statistics = [], []
        for indices, analyses, rows in _iter_analyses(metric, batch, lengths):
            row_indices.append(indices)
            statistics.append(rows)
            yield indices, analyses, rows
        order = np.argsort(np.concatenate(row_indices))
        self._add_statistics(corpus, batch, {metric.name: np.concatenate(statistics)[order]})

    def _add_statistics(self, corpus: Corpus, batch: Batch, statistics: Mapping[str, Float64Array]) -> ChunkSummary:
        totals = {
            system: {name: sum_statistics(values[rows]) for name, values in statistics.items()}
            for system, rows in corpus.systems.items()
        }
        summary = ChunkSummary(totals, {}, {})
        if self.profile.is_test_set and len(batch) > 1:
            target_tag = next(iter(self.metrics.values())).corpus_info.target_tag
            summary = ChunkSummary(
                totals, find_misalignments(corpus, batch), count_off_target(corpus, batch, target_tag)
            )
        self.add_summary(summary)
        return summary

    def add_summary(self, summary: ChunkSummary) -> None:
        """Add a chunk to the run, such as one that a checkpoint holds."""
        for system, totals in summary.totals.items():
            if previous := self.summary.totals.get(system):
                totals = {name: previous[name] + row for name, row in totals.items()}
            self.summary.totals[system] = totals
        for system, notice in summary.misalignments.items():
            self.summary.misalignments.setdefault(system, notice)
        for system, count in summary.off_target_counts.items():
            self.summary.off_target_counts[system] = self.summary.off_target_counts.get(system, 0) + count

    def list_notices(self) -> list[str]:
        """Return the notices of the finished run."""
        notices = [*self.profile.list_notices(), *self.summary.misalignments.values()]
        for system, count in self.summary.off_target_counts.items():
            notices.append(
                f"{system}: {count:,} of {self.profile.diagnostics.row_counts[system]:,} hypotheses are not in the "
                "target language. mtgauge check lists them."
            )
        first, *others = self.summary.totals.values()
        for name, metric in self.metrics.items():
            notices += metric.notices(sum([totals[name] for totals in others], first[name]))
            if others and self.profile.is_test_set and not metric.ranks_systems:
                notices.append(
                    f"Without references, {name} measures similarity to the source, which favors literal "
                    "translations. To rank systems, use the metric context."
                )
        return notices


def build_metric_batch(corpus: Corpus, metrics: Sequence[Metric]) -> tuple[Batch, Int32Array]:
    """Build the batch of `corpus` for metrics that share their `unicode` option."""
    uses_sources = corpus.sources is not None and any(metric.uses_sources for metric in metrics)
    batch, lengths = build_batch(corpus, sources=uses_sources, nfc=metrics[0].unicode == "nfc")
    if corpus.documents and any(metric.uses_documents for metric in metrics):
        return add_contexts(batch, lengths, corpus)
    return batch, lengths


def _iter_analyses(
    metric: Metric, batch: Batch, lengths: Int32Array
) -> Iterator[tuple[IndexArray, list[Any], Float64Array]]:
    """Analyze each distinct row once, and yield row indices of `batch` with their analyses and statistics."""
    parts, inverse_indices = plan_batches(batch, lengths, metric.batch_characters)
    start = 0
    with track_progress(metric.name, sum(map(len, parts))) as advance:
        for part in parts:
            statistics, analyses = metric.analyze_batch(batch.select_rows(part))
            row_indices = np.flatnonzero((start <= inverse_indices) & (inverse_indices < start + len(part)))
            positions = inverse_indices[row_indices] - start
            yield row_indices, [analyses[position] for position in positions], statistics[positions]
            start += len(part)
            advance(len(part))


def _iter_distinct_segments(chunks: CorpusChunks, metric: Metric) -> Iterator[Batch]:
    """Yield the first row of each segment, so that `Metric.fit` does not depend on the number of systems."""
    if metric.fits_all_rows:
        yield from (build_metric_batch(chunk, [metric])[0] for chunk in chunks())
        return
    seen_hashes: set[int] = set()
    for chunk in chunks():
        row_indices = []
        for row_index, segment_hash in enumerate(map(hash, zip(chunk.seg_ids, *chunk.references, strict=True))):
            if segment_hash not in seen_hashes:
                seen_hashes.add(segment_hash)
                row_indices.append(row_index)
        if row_indices:
            yield build_metric_batch(chunk.select_rows(row_indices), [metric])[0]
