"""The scoring loop that every command runs: profile the corpus, prepare the metrics, batch, sum and emit notices."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mtgauge.arrays import Float64Array, IndexArray
from mtgauge.corpus.corpus import Corpus
from mtgauge.errors import InputError, emit_notice
from mtgauge.metrics.base import combine_signatures
from mtgauge.metrics.registry import DEFAULT_METRICS, MetricNames, Options
from mtgauge.progress import track_progress
from mtgauge.scoring.corpus_profile import CorpusProfile
from mtgauge.scoring.diagnostics import describe_missing_langs
from mtgauge.scoring.executors import Executor, execute_locally
from mtgauge.scoring.pair_run import ChunkSummary, CorpusChunks, PairRun, build_metric_batch
from mtgauge.scoring.results import CorpusScores, OutputCounts, Results, build_corpus_scores
from mtgauge.text.spans import ErrorSpan


class AnalyzedRows(NamedTuple):
    """One batch of `Engine.iter_analyses`.

    Attributes:
        row_indices: The corpus rows of the batch.
        analyses: The object that `Metric.analyze_batch` returned for each of those rows.
        statistics: [corpus rows, k], shared by all batches. Rows of later batches are still NaN.
    """

    row_indices: IndexArray
    analyses: list[Any]
    statistics: Float64Array


class Engine:
    """One run of some metrics over one corpus.

    The constructor reads the corpus once, so that every chunk is scored with the same settings. The rows of each
    language pair are scored as if they were the whole corpus.

    Args:
        corpus: A corpus in memory, or its chunks.
        metrics: Names of metrics or groups.
        options: Metric options, such as `{"bleu.tokenize": "intl"}`.
        is_test_set: Whether the rows are the aligned lines of systems that are to be ranked. Only then does the run
            reject repeated ids, inspect each system's output, and report metrics that cannot rank systems.
        verifies_lang: As in `CorpusInfo`.

    Attributes:
        runs: The part of the run for each language pair.
        metrics: The prepared metrics by name; with several pairs, those of the first.
        notices: Empty until `emit_notices` has run.
    """

    def __init__(
        self,
        corpus: Corpus | CorpusChunks,
        metrics: MetricNames = DEFAULT_METRICS,
        options: Options | None = None,
        *,
        is_test_set: bool = True,
        verifies_lang: bool = True,
    ) -> None:
        self.chunk_count = self.row_count = 0
        self.notices: tuple[str, ...] = ()
        self._profile_flags = is_test_set, verifies_lang
        profiles: dict[str | None, CorpusProfile] = {}
        if isinstance(corpus, Corpus):
            self._profile_chunk(chunk := corpus, profiles)
        else:
            with track_progress("Reading", None) as advance:
                for chunk in corpus():
                    self._profile_chunk(chunk, profiles)
                    advance(len(chunk))
        self.iter_chunks: CorpusChunks = corpus if callable(corpus) and self.chunk_count > 1 else lambda: [chunk]
        if len(profiles) > 1 and not isinstance(metrics, str):
            metrics = list(metrics)
        self.runs: dict[str | None, PairRun] = {}
        for lang, profile in profiles.items():
            chunks = partial(_iter_pair_chunks, self.iter_chunks, lang)
            try:
                profile.check_unique_ids(chunks)
                self.runs[lang] = PairRun(profile, chunks, metrics, options)
            except InputError as error:
                if len(profiles) == 1:
                    raise
                raise type(error)(f"{lang}: {error}") from error
        self.metrics = next(iter(self.runs.values())).metrics

    @property
    def signatures(self) -> dict[str, str]:
        """The signature of each metric, which covers all language pairs."""
        return {
            name: combine_signatures({str(lang): run.metrics[name].signature for lang, run in self.runs.items()})
            for name in self.metrics
        }

    def count_outputs(self) -> dict[str, OutputCounts]:
        """Return the counts of each system in the rows that were scored, over all language pairs."""
        counts: dict[str, OutputCounts] = {}
        for run in self.runs.values():
            empty_counts, off_target_counts = run.profile.diagnostics.empty_counts, run.summary.off_target_counts
            for system in run.summary.totals:
                empty, off_target = counts.get(system, (0, 0))
                counts[system] = OutputCounts(
                    empty + empty_counts.get(system, 0), off_target + off_target_counts.get(system, 0)
                )
        return counts

    def _profile_chunk(self, chunk: Corpus, profiles: dict[str | None, CorpusProfile]) -> None:
        self.chunk_count += 1
        self.row_count += len(chunk)
        for lang, part in chunk.split_by_lang().items():
            if lang not in profiles:
                profiles[lang] = CorpusProfile(lang, *self._profile_flags)
            profiles[lang].add_chunk(part)

    def score_chunk(
        self, chunk: Corpus, executor: Executor = execute_locally
    ) -> tuple[Results, dict[str | None, ChunkSummary]]:
        """Score every row of `chunk`, and add it to the run. Also return what it added for each language pair."""
        statistics, summaries = self._score_pairs(chunk, executor)
        return self.build_results(chunk, statistics), summaries

    def _score_pairs(
        self, chunk: Corpus, executor: Executor, spans: dict[str, list[Sequence[ErrorSpan]]] | None = None
    ) -> tuple[dict[str, Float64Array], dict[str | None, ChunkSummary]]:
        """Score each language pair of `chunk`, and fill in the rows of each metric that is a key of `spans`."""
        statistics: dict[str, Float64Array] = {}
        summaries = {}
        for lang, part in chunk.split_by_lang().items():
            known_statistics = {}
            for name, rows in (spans or {}).items():
                known_statistics[name], part_spans = self.runs[lang].find_spans(part, name)
                for row_index, row_spans in zip(chunk.rows_by_lang[lang].tolist(), part_spans, strict=True):
                    rows[row_index] = row_spans
            part_statistics, summaries[lang] = self.runs[lang].score_rows(part, executor, known_statistics)
            if len(part) == len(chunk):
                return part_statistics, summaries
            for name, values in part_statistics.items():
                statistics[name] = _assign_rows(statistics.get(name), len(chunk), chunk.rows_by_lang[lang], values)
        return statistics, summaries

    def build_results(self, corpus: Corpus, statistics: dict[str, Float64Array]) -> Results:
        """Combine `statistics` of this run's metrics with the notices that have been emitted."""
        by_lang = {str(lang): run.metrics for lang, run in self.runs.items()} if len(self.runs) > 1 else None
        return Results(corpus, self.metrics, statistics, self.notices, by_lang, None, self.count_outputs())

    def iter_results(self, executor: Executor = execute_locally) -> Iterator[Results]:
        """Yield the results of each chunk, then emit the notices of the run."""
        for chunk in self.iter_chunks():
            yield self.score_chunk(chunk, executor)[0]
        self.emit_notices()

    def iter_analyses(self) -> Iterator[AnalyzedRows]:
        """Yield the analyses of the run's only metric on a corpus in memory, batch by batch."""
        (corpus,) = self.iter_chunks()
        statistics = None
        for lang, part in corpus.split_by_lang().items():
            for part_indices, analyses, rows in self.runs[lang].iter_analyses(part):
                row_indices = corpus.rows_by_lang[lang][part_indices]
                statistics = _assign_rows(statistics, len(corpus), row_indices, rows)
                yield AnalyzedRows(row_indices, analyses, statistics)

    def score_pairwise(self, chunk: Corpus) -> Float64Array:
        """Return the only metric's score of each hypothesis of one source (rows) against each other one (columns)."""
        (metric,) = self.runs[chunk.lang].metrics.values()
        batch, _ = build_metric_batch(chunk, [metric])
        texts = batch.target_texts
        matrix = metric.pairwise(texts, None if batch.sources is None else batch.texts[batch.sources[0]])
        return matrix if len(texts) == len(chunk) else matrix[batch.hypotheses][:, batch.hypotheses]

    def emit_notices(self) -> tuple[str, ...]:
        """Emit and return the notices of the finished run."""
        notices: list[str] = []
        for lang, run in self.runs.items():
            notices += run.list_notices() if len(self.runs) == 1 else (f"{lang}: {text}" for text in run.list_notices())
        if self._profile_flags[0]:
            notices += describe_missing_langs({str(lang): run.summary.totals for lang, run in self.runs.items()})
        for notice in notices:
            emit_notice(notice)
        self.notices = tuple(notices)
        return self.notices

    def build_corpus_scores(self) -> CorpusScores:
        """Return the corpus scores of the finished run."""
        totals = {str(lang): (run.metrics, run.summary.totals) for lang, run in self.runs.items()}
        scores = build_corpus_scores(totals, self.notices)
        scores.output_counts = self.count_outputs()
        for part, run in zip((scores.by_lang or {"": scores}).values(), self.runs.values(), strict=True):
            part.segment_count = max(run.profile.diagnostics.row_counts.values(), default=0)
        scores.segment_count += sum(part.segment_count for part in scores.by_lang.values())
        return scores


def score_corpus(
    corpus: Corpus,
    metrics: MetricNames = DEFAULT_METRICS,
    options: Options | None = None,
    *,
    executor: Executor = execute_locally,
    is_test_set: bool = True,
    spans: bool = False,
) -> Results:
    """Run an `Engine` over a corpus in memory. With `spans`, keep the error spans of the metrics that mark any."""
    engine = Engine(corpus, metrics, options, is_test_set=is_test_set)
    names = [name for name, metric in engine.metrics.items() if metric.marks_spans] if spans else ()
    spans_by_metric: dict[str, list[Sequence[ErrorSpan]]] = {name: [()] * len(corpus) for name in names}
    statistics, _ = engine._score_pairs(corpus, executor, spans_by_metric)
    engine.emit_notices()
    results = engine.build_results(corpus, statistics)
    return replace(results, spans=spans_by_metric) if names else results


def _iter_pair_chunks(chunks: CorpusChunks, lang: str | None) -> Iterator[Corpus]:
    return filter(None, (chunk.split_by_lang().get(lang) for chunk in chunks()))


def _assign_rows(
    statistics: Float64Array | None, row_count: int, row_indices: IndexArray, rows: Float64Array
) -> Float64Array:
    """Put `rows` into `statistics`, which starts as NaN, and return it."""
    if statistics is None:
        statistics = np.full((row_count, rows.shape[1]), np.nan)
    statistics[row_indices] = rows
    return statistics
