"""Corpus scores that are accumulated batch by batch."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace

from mtgauge.corpus.converters import References, Texts, as_corpus
from mtgauge.corpus.corpus import DEFAULT_SYSTEM
from mtgauge.errors import InputError
from mtgauge.metrics.base import parse_signature
from mtgauge.metrics.registry import DEFAULT_METRICS, MetricNames, Options, parse_metric_names
from mtgauge.scoring.engine import Engine
from mtgauge.scoring.results import CorpusScore, build_corpus_scores


class ScoreAccumulator:
    """Sums the statistics of batches, so that `compute` equals `score` on all of them, without keeping any text.

    Accumulators can be pickled and added, so `sum` of those that `torch.distributed.all_gather_object` collects gives
    the score of all processes.

    Args:
        metrics: Names of metrics or groups.
        lang: The language pair or target language. Give it if a batch alone might not show the script.
        options: As for `score`.
    """

    def __init__(
        self, metrics: MetricNames = DEFAULT_METRICS, lang: str | None = None, options: Options | None = None
    ) -> None:
        self._metric_names, self._lang, self._options = parse_metric_names(metrics), lang, options
        self._scores: dict[tuple[str, str], CorpusScore] = {}

    def update(
        self,
        hypotheses: Texts,
        references: References | None = None,
        sources: Texts | None = None,
        lang: str | Iterable[str] | None = None,
    ) -> None:
        """Add one batch. The arguments are those of `score`, and `lang` defaults to the constructor's.

        Raises:
            InputError: The batch needs other settings than an earlier one, or a metric needs the whole corpus.
        """
        corpus = as_corpus(hypotheses, references, sources, lang=self._lang if lang is None else lang)
        engine = Engine(corpus, self._metric_names, self._options, is_test_set=False, verifies_lang=False)
        engine.score_chunk(corpus)
        scores = {
            (str(pair), name): CorpusScore(metric, run.summary.totals[DEFAULT_SYSTEM][name])
            for pair, run in engine.runs.items()
            for name, metric in run.metrics.items()
        }
        self._add_scores(scores)

    def compute(self) -> dict[str, CorpusScore]:
        """Return the scores of all batches by metric; over several language pairs, their macro average.

        Raises:
            InputError: No batch has been added.
        """
        if not self._scores:
            raise InputError("The accumulator is empty; call update first.")
        runs = {}
        for lang in sorted({lang for lang, _ in self._scores}):
            scores = {name: self._scores[lang, name] for name in self._metric_names}
            totals = {name: score.totals for name, score in scores.items()}
            runs[lang] = {name: score.metric for name, score in scores.items()}, {DEFAULT_SYSTEM: totals}
        return build_corpus_scores(runs, ())[DEFAULT_SYSTEM]

    def reset(self) -> None:
        """Discard all batches."""
        self._scores = {}

    def __add__(self, other: ScoreAccumulator) -> ScoreAccumulator:
        if other._metric_names != self._metric_names:
            raise InputError(f"Cannot add accumulators of the metrics {self._metric_names} and {other._metric_names}.")
        total = copy(self)
        total._add_scores(other._scores)
        return total

    def __radd__(self, start: int) -> ScoreAccumulator:
        return copy(self)  # `sum` starts with 0.

    def _add_scores(self, scores: dict[tuple[str, str], CorpusScore]) -> None:
        added = {
            key: _add_score(self._scores[key], score) if key in self._scores else score for key, score in scores.items()
        }
        self._scores = self._scores | added


def _add_score(first: CorpusScore, second: CorpusScore) -> CorpusScore:
    metric, settings = first.metric, [parse_signature(score.signature) | {"nrefs": ""} for score in (first, second)]
    if metric.is_fitted_to_corpus:
        raise InputError(f"With these options, {metric.name} is fitted to the whole corpus. Call score on all texts.")
    if settings[0] != settings[1]:
        raise InputError(
            f"Two batches need different settings for {metric.name}: {first.signature} and {second.signature}. "
            "Give lang=, and the same inputs in every batch."
        )
    if first.signature != second.signature:
        metric = replace(metric, corpus_info=metric.corpus_info._replace(reference_count=-1))
    return CorpusScore(metric, first.totals + second.totals)
