"""The result classes of scoring."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from mtgauge.arrays import Float64Array, IndexArray
from mtgauge.corpus.corpus import Corpus
from mtgauge.metrics.base import Metric, combine_signatures
from mtgauge.text.spans import ErrorSpan


@dataclass(frozen=True, eq=False)
class MacroAverage:
    """One system's scores under one metric by language pair, with None for a pair that the system lacks."""

    scores: dict[str, float | None]
    signature: str

    @property
    def score(self) -> float:
        """The unweighted mean, or NaN if a pair is missing: a mean over fewer pairs would not be comparable."""
        return math.fsum(math.nan if score is None else score for score in self.scores.values()) / len(self.scores)


@dataclass(frozen=True, eq=False, repr=False)
class CorpusScore:
    """One system's score under one metric.

    Attributes:
        metric: The metric, with its options.
        totals: The statistics summed over the segments.
        average: With several language pairs, the scores of which this one is the macro average.
    """

    metric: Metric
    totals: Float64Array
    average: MacroAverage | None = field(default=None, kw_only=True)

    @cached_property
    def score(self) -> float:
        """The corpus score. With several language pairs it is their mean, or NaN if the system lacks one."""
        return self.average.score if self.average else float(self.metric.score(self.totals))

    @property
    def signature(self) -> str:
        """Every setting that changes the score."""
        return self.average.signature if self.average else self.metric.signature

    @property
    def details(self) -> dict[str, Any]:
        """The components of the score, such as BLEU's precisions and brevity penalty; none for an average."""
        return {} if self.average else self.metric.details(self.totals)

    def __float__(self) -> float:
        return self.score

    def __repr__(self) -> str:
        return f"{self.metric.title} = {self.score:.{self.metric.digits}f} ({self.signature})"


@dataclass(frozen=True, eq=False, repr=False)
class Score(CorpusScore):
    """A `CorpusScore` with its segments.

    Attributes:
        statistics: One row of additive statistics per segment, [segments, k].
    """

    statistics: Float64Array

    @cached_property
    def segments(self) -> Float64Array:
        """The score of each segment, in the order of the hypotheses."""
        return self.metric.compute_segment_scores(self.statistics)


class OutputCounts(NamedTuple):
    """The numbers of one system's hypotheses that are empty, and that are not in the target language."""

    empty: int
    off_target: int


class CorpusScores(dict[str, dict[str, CorpusScore]]):
    """Corpus scores by system and then by metric: `scores["a"]["bleu"].score`.

    Attributes:
        notices: The notices that the run emitted.
        by_lang: With several language pairs, the scores of each; otherwise empty.
        segment_count: The number of rows of the system that has the most.
        output_counts: The empty and off-target hypotheses of each system.
    """

    notices: tuple[str, ...] = ()
    segment_count: int = 0
    output_counts: Mapping[str, OutputCounts] = MappingProxyType({})
    by_lang: Mapping[str, CorpusScores] = MappingProxyType({})

    @property
    def signatures(self) -> dict[str, str]:
        """The signature of each metric."""
        return {name: score.signature for name, score in next(iter(self.values())).items()}


@dataclass(frozen=True, eq=False, repr=False)
class Results(Mapping[str, dict[str, Score]]):
    """Scores with their segments, by system and then by metric: `results["a"]["bleu"].score`.

    Attributes:
        corpus: The rows that were scored.
        metrics: The metrics by name.
        statistics: Per metric, [rows of the corpus, k].
        notices: The notices that the run emitted.
        metrics_by_lang: With several language pairs, the metrics that scored each. Those of `metrics` serve any
            pair for titles and for turning statistics into scores, but their signatures are the first pair's.
        spans: The error spans of each row, for the metrics whose spans were requested.
        output_counts: The empty and off-target hypotheses of each system in the whole run.
    """

    corpus: Corpus
    metrics: dict[str, Metric]
    statistics: dict[str, Float64Array]
    notices: tuple[str, ...] = ()
    metrics_by_lang: Mapping[str, dict[str, Metric]] | None = None
    spans: Mapping[str, Sequence[Sequence[ErrorSpan]]] | None = None
    output_counts: Mapping[str, OutputCounts] = field(default_factory=dict)

    def __getitem__(self, system: str) -> dict[str, Score]:
        rows = self.corpus.systems[system]
        scores = {}
        for name, metric in self.metrics.items():
            statistics = self.statistics[name][rows]
            average = _average_scores(self.by_lang, system, name, self.signatures[name]) if self.corpus.langs else None
            scores[name] = Score(metric, sum_statistics(statistics), statistics, average=average)
        return scores

    def __iter__(self) -> Iterator[str]:
        return iter(self.corpus.systems)

    def __contains__(self, system: object) -> bool:
        return system in self.corpus.systems

    def __len__(self) -> int:
        return len(self.corpus.systems)

    def __repr__(self) -> str:
        return repr(dict(self))

    def select_rows(self, rows: IndexArray) -> Results:
        """Return the results of the corpus rows `rows`, in that order."""
        statistics = {name: values[rows] for name, values in self.statistics.items()}
        return replace(
            self, corpus=self.corpus.select_rows(rows), statistics=statistics, spans=self._select_spans(rows)
        )

    def _select_spans(self, rows: IndexArray) -> Mapping[str, Sequence[Sequence[ErrorSpan]]] | None:
        return self.spans and {name: [spans[row] for row in rows.tolist()] for name, spans in self.spans.items()}

    @property
    def segment_count(self) -> int:
        """The number of rows of the system that has the most."""
        row_indices = np.arange(len(self.corpus))
        return max(len(row_indices[rows]) for rows in self.corpus.systems.values())

    @cached_property
    def segment_scores(self) -> dict[str, Float64Array]:
        """Per metric, the score of each row of the corpus. Index it with `corpus.grid` for [systems, segments]."""
        return {name: metric.compute_segment_scores(self.statistics[name]) for name, metric in self.metrics.items()}

    @cached_property
    def segment_penalties(self) -> dict[str, list[str]]:
        """Per metric with a penalty rule, the reason for each row's penalty, or "" for a row without one."""
        penalties: dict[str, list[str]] = {}
        for lang, results in (self.by_lang or {"": self}).items():
            row_indices = self.corpus.rows_by_lang[lang].tolist() if self.by_lang else range(len(self.corpus))
            for name, metric in results.metrics.items():
                for row_index, reason in zip(
                    row_indices, metric.get_segment_penalties(results.statistics[name]) or (), strict=False
                ):
                    if name not in penalties:
                        penalties[name] = [""] * len(self.corpus)
                    penalties[name][row_index] = reason
        return penalties

    @property
    def segment_columns(self) -> dict[str, Float64Array | list[str]]:
        """The columns of a file of segment scores: `lang` with several pairs, the scores, and `METRIC_penalty`."""
        langs = {"lang": self.corpus.langs} if self.corpus.langs and self.by_lang else {}
        penalties = {f"{name}_penalty": reasons for name, reasons in self.segment_penalties.items()}
        return {**langs, **self.segment_scores, **penalties}

    @cached_property
    def by_lang(self) -> dict[str, Results]:
        """With several language pairs, the results of each; otherwise empty."""
        parts = self.corpus.split_by_lang()
        if len(parts) == 1 and not self.metrics_by_lang:
            return {}
        return {
            str(lang): Results(
                part,
                self.metrics | (self.metrics_by_lang or {}).get(str(lang), {}),
                {name: rows[self.corpus.rows_by_lang[lang]] for name, rows in self.statistics.items()},
                spans=self._select_spans(self.corpus.rows_by_lang[lang]),
            )
            for lang, part in parts.items()
        }

    @cached_property
    def signatures(self) -> dict[str, str]:
        """The signature of each metric, which covers all language pairs."""
        parts = self.by_lang or {"": self}
        return {
            name: combine_signatures({lang: results.metrics[name].signature for lang, results in parts.items()})
            for name in self.metrics
        }


def build_corpus_scores(
    runs: Mapping[str, tuple[dict[str, Metric], dict[str, dict[str, Float64Array]]]], notices: tuple[str, ...]
) -> CorpusScores:
    """Build the scores of a run from each language pair's metrics, and its totals by system and metric."""
    by_lang = {
        lang: CorpusScores(
            (system, {name: CorpusScore(metric, rows[name]) for name, metric in metrics.items()})
            for system, rows in totals.items()
        )
        for lang, (metrics, totals) in runs.items()
    }
    scores = next(iter(by_lang.values()))
    if len(by_lang) > 1:
        first_metrics, scores = next(iter(runs.values()))[0], CorpusScores()
        scores.by_lang = by_lang
        for name, metric in first_metrics.items():
            signature = combine_signatures({lang: part.signatures[name] for lang, part in by_lang.items()})
            for system in dict.fromkeys(system for part in by_lang.values() for system in part):
                rows = np.array([part[system][name].totals for part in by_lang.values() if system in part])
                average = _average_scores(by_lang, system, name, signature)
                scores.setdefault(system, {})[name] = CorpusScore(metric, sum_statistics(rows), average=average)
    scores.notices = notices
    return scores


def _average_scores(
    by_lang: Mapping[str, Mapping[str, Mapping[str, CorpusScore]]], system: str, name: str, signature: str
) -> MacroAverage | None:
    scores = {lang: part[system][name].score if system in part else None for lang, part in by_lang.items()}
    return MacroAverage(scores, signature) if scores else None


def sum_statistics(statistics: Float64Array) -> Float64Array:
    """Sum rows of statistics."""
    totals: Float64Array = statistics[0].copy() if len(statistics) == 1 else np.add.reduce(statistics, axis=0)
    return totals
