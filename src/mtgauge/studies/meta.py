"""Agreement of metrics with human scores, on one language pair or several."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.corpus.converters import Hypotheses, References, Texts
from mtgauge.corpus.corpus import Corpus
from mtgauge.corpus.mtme import MtmeCorpus, SystemScores
from mtgauge.corpus.mtme_tasks import OfficialAverage
from mtgauge.corpus.validation import check_pairing, select_rated_rows
from mtgauge.errors import InputError, emit_notice
from mtgauge.metrics.precomputed import PrecomputedMetric, build_precomputed_metric
from mtgauge.metrics.registry import DEFAULT_METRICS, MetricNames, Options
from mtgauge.scoring.diagnostics import emit_output_notices
from mtgauge.scoring.results import Results, Score, sum_statistics
from mtgauge.scoring.score_columns import ScoreValues, add_column, build_scored_corpus, collect_scores, parse_names
from mtgauge.stats import agreement
from mtgauge.stats.span_agreement import SPAN_MEASURES, compute_span_agreement
from mtgauge.studies.metric_ranking import (
    CAMPAIGN_MEASURES,
    MetricPairTest,
    RankingConfig,
    RatedGrids,
    Test,
    list_summands,
    rank_metrics,
)
from mtgauge.text.normalization import normalize_text
from mtgauge.text.spans import ErrorSpan

MIN_COVERAGE = 0.98
"""The number of scores below which a column is dropped, as a fraction of the number in the most complete column."""


@dataclass(frozen=True)
class MetaEvaluation:
    """The result of `meta`.

    Attributes:
        metrics: The measures of each metric, the best metric first. The control is among them. With several language
            pairs they are macro averages, and NaN for a metric that lacks a pair.
        ranks: The rank cluster of each metric for which the ranking measure is defined; empty with `test="none"`.
        pair_tests: The significance tests behind `ranks`.
        ranking: The measure and the test behind `ranks`.
        control: The name of the length control.
        results: The segment scores of the metrics and of the control, on the rated translations.
        human: The human score of each row of `results.corpus`; NaN where the score of any metric is missing.
        by_lang: With several language pairs, the result of each; otherwise empty.
        system_level: The scores behind `sys_pearson` and `sys_accuracy`, if a test set stores them for this pair.
    """

    metrics: dict[str, dict[str, float]]
    ranks: dict[str, int]
    pair_tests: list[MetricPairTest]
    ranking: RankingConfig
    control: str
    results: Results
    human: Score
    by_lang: dict[str, MetaEvaluation] = field(default_factory=dict)
    system_level: RatedGrids | None = None

    @property
    def sizes(self) -> dict[str, int]:
        """The numbers of systems, segments and translations on which the measures were computed."""
        is_used = ~np.isnan(self.results.corpus.to_grid(self.human.segments))
        masks = {"systems": is_used.any(axis=1), "segments": is_used.any(axis=0), "translations": is_used}
        return {unit: int(mask.sum()) for unit, mask in masks.items()}


def meta(
    hypotheses: Hypotheses | Corpus | None = None,
    references: References | None = None,
    metrics: MetricNames | None = None,
    sources: Texts | None = None,
    lang: str | Iterable[str] | None = None,
    options: Options | None = None,
    *,
    human: ScoreValues | None = None,
    scores: Mapping[str, ScoreValues] | None = None,
    only: Iterable[str] | None = None,
    lower_is_better: Iterable[str] = (),
    rank_by: str | None = None,
    test: Test | None = None,
    trials: int = 1000,
    alpha: float = 0.05,
    seed: int = 0,
) -> MetaEvaluation:
    """Evaluate metrics against human scores.

    Args:
        hypotheses: As for `score`. A `Corpus` may contain the human scores and columns of precomputed scores.
            Not needed if all scores are precomputed.
        references: As for `score`.
        metrics: The metrics to compute. By default BLEU, chrF and TER, unless `only` is set.
        sources: As for `score`.
        lang: As for `score`.
        options: As for `score`.
        human: The human scores, in the shape of `hypotheses`, with None for a missing one.
        scores: Precomputed scores by name, each in the shape of `human`.
        only: The precomputed scores to evaluate. By default all of them.
        lower_is_better: The precomputed scores in which lower is better; include `human` for error counts.
        rank_by: The measure that orders the metrics. By default `seg_acc_eq`, or `seg_pearson` if most rated
            translations are the only one of their source, or `official_average` where a test set has one.
        test: The two-sided test behind the rank clusters. By default `perm-input` for a segment-level measure, since
            the translations of one source are not independent, and otherwise `perm-both`.
        trials: The maximum number of permutations for one pair of metrics.
        alpha: The significance level.
        seed: The seed of the permutations.

    Returns:
        Every agreement measure of every metric and of a length control, and the rank clusters.

    Raises:
        InputError: If there are no human scores or no metrics, or if a parameter is invalid.
    """
    corpus = select_rated_rows(build_scored_corpus(hypotheses, references, sources, lang, scores, human))
    check_pairing(corpus)
    stored = hypotheses.system_scores if isinstance(hypotheses, MtmeCorpus) else {}
    pair_count = len(corpus.rows_by_lang)
    average = hypotheses.official_average if isinstance(hypotheses, MtmeCorpus) and pair_count > 1 else None
    default_measure = agreement.get_default_measure(corpus.to_grid(np.asarray(corpus.human)))
    measure = rank_by or ("sys_pearson" if test == "williams" else "official_average" if average else default_measure)
    ranking = RankingConfig(measure, test or ("perm-both" if "sys_" in measure else "perm-input"), trials, alpha, seed)
    _check_pair_count(ranking, pair_count, average)
    inverted_names = parse_names(lower_is_better)
    inverted_columns = [name for name in inverted_names if name != "human"]
    results = collect_scores(
        corpus, metrics, options, DEFAULT_METRICS, only=only, lower_is_better=inverted_columns, spans=bool(corpus.spans)
    )
    results = replace(results, notices=(*emit_output_notices(corpus), *results.notices))
    if not results.metrics:
        raise InputError("There is no metric to evaluate. Pass hypotheses and references, or precomputed scores.")
    human_metric = build_precomputed_metric(
        "Human", np.asarray(corpus.human), lower_is_better="human" in inverted_names
    )
    control, lengths = _build_length_control(corpus)
    results = add_column(results, control, lengths)
    pair_measure = {"official_average": default_measure, "sys_accuracy_pooled": "sys_accuracy"}.get(measure, measure)
    evaluations, grids = {}, []
    for pair, part in (results.by_lang or {str(corpus.lang): results}).items():
        evaluator = _PairEvaluator(control.name, stored.get(pair, {}), f"{pair}: " if results.by_lang else "")
        part = evaluator.drop_sparse_metrics(part, MIN_COVERAGE if only is None else 0.0)
        human_score = evaluator.build_human_score(part, human_metric)
        grids.append(evaluator.build_grids(part, human_score))
        values = evaluator.compute_measures(part, human_score, grids[-1], seed)
        pair_ranking = replace(ranking, measure=pair_measure)
        names, ranks, pair_tests = rank_metrics(values, grids[-1:], pair_ranking)
        values = {name: values[name] for name in names}
        evaluations[pair] = MetaEvaluation(
            values, ranks, pair_tests, pair_ranking, control.name, part, human_score, {}, grids[-1].system_level
        )
    if not results.by_lang:
        return next(iter(evaluations.values()))
    return _combine_pairs(evaluations, grids, results, ranking, average)


def _check_pair_count(ranking: RankingConfig, pair_count: int, average: OfficialAverage | None) -> None:
    if ranking.test == "williams" and pair_count > 1:
        raise InputError(f"test='williams' needs one language pair, got {pair_count}. Select one with lang= (-l).")
    if ranking.measure in CAMPAIGN_MEASURES and pair_count == 1:
        raise InputError(f"rank_by={ranking.measure!r} needs several language pairs.")
    if ranking.measure == "official_average" and not average:
        raise InputError("rank_by='official_average' needs a test set of mt-metrics-eval from wmt23 or later.")


@dataclass(frozen=True)
class _PairEvaluator:
    """The steps of `meta` on one language pair. `prefix` starts each of its notices."""

    control: str
    stored: SystemScores
    prefix: str

    def drop_sparse_metrics(self, results: Results, min_coverage: float) -> Results:
        """Drop the metrics with many missing scores, since all are evaluated on the translations that all scored."""
        columns = self._select_segment_columns(results)
        coverages = {name: 1 - np.isnan(column).mean() for name, column in columns.items()}
        metrics, statistics = dict(results.metrics), dict(results.statistics)
        for name, coverage in coverages.items():
            if coverage < min_coverage * max(coverages.values()) or (self.prefix and not coverage):
                del metrics[name], statistics[name]
                emit_notice(
                    f"{self.prefix}{name} covers only {coverage:.0%} of the rated rows and is dropped; "
                    "see only= (--only)."
                )
        return replace(results, metrics=metrics, statistics=statistics)

    def _select_segment_columns(self, results: Results) -> dict[str, Float64Array]:
        """Return the segment scores, except of the control and of metrics that have system-level scores alone."""
        return {
            name: column
            for name, column in results.segment_scores.items()
            if name != self.control and not (name in self.stored and np.isnan(column).all())
        }

    def build_human_score(self, results: Results, metric: PrecomputedMetric) -> Score:
        """Return the human scores, with NaN where any metric lacks a score: all are evaluated on the same rows."""
        masks = {name: np.isnan(column) for name, column in self._select_segment_columns(results).items()}
        is_missing = np.any(list(masks.values()), axis=0)
        if is_missing.any():
            sparsest_name = max(masks, key=lambda name: masks[name].sum())
            message = (
                f"{self.prefix}{is_missing.sum():,} of {len(is_missing):,} rated translations lack a score, most often "
                f"in {sparsest_name!r}, and are excluded for every metric. Select columns with only= (--only)."
            )
            if is_missing.all():
                raise InputError(message)
            emit_notice(message)
        return _build_score(metric, np.where(is_missing, np.nan, np.asarray(results.corpus.human)))

    def build_grids(self, results: Results, human: Score) -> RatedGrids:
        """Arrange the scores by system and segment, so that higher is better."""
        corpus, signs = results.corpus, {name: metric.sign for name, metric in results.metrics.items()}
        human_grid = corpus.to_grid(human.metric.sign * human.segments)
        grids = {
            name: np.where(np.isnan(human_grid), np.nan, corpus.to_grid(signs[name] * column))
            for name, column in results.segment_scores.items()
        }
        if not self.stored:
            return RatedGrids(human_grid, grids)

        def get_system_scores(name: str, sign: int, grid: Float64Array) -> Float64Array:
            if name not in self.stored:
                return agreement.system_means(human_grid, grid)[1][:, None]
            return np.array([[sign * self.stored[name].get(system, np.nan)] for system in corpus.systems])

        system_grids = {name: get_system_scores(name, signs[name], grid) for name, grid in grids.items()}
        system_level = RatedGrids(get_system_scores("human", human.metric.sign, human_grid), system_grids)
        return RatedGrids(human_grid, grids, system_level)

    def compute_measures(
        self, results: Results, human: Score, grids: RatedGrids, seed: int
    ) -> dict[str, dict[str, float]]:
        """Compute every measure of every metric, with those of spans if raters and a metric marked any."""
        values = {name: grids.compute_measures(name, seed) for name in results.metrics}
        for name in values:
            if name != self.control and values[name]["seg_spearman"] < -0.05:
                emit_notice(
                    f"{self.prefix}{name} correlates negatively with human scores; check lower_is_better "
                    "(--lower-is-better)."
                )
        if results.corpus.spans and results.spans:
            lengths = list(map(len, results.corpus.hypotheses))
            rows = zip(results.corpus.spans, np.isnan(human.segments), strict=True)
            gold = [None if is_excluded else spans for spans, is_excluded in rows]
            predictions = {**results.spans, self.control: [[ErrorSpan(0, length, "minor")] for length in lengths]}
            for name in values:
                values[name] |= dict.fromkeys(SPAN_MEASURES, math.nan)
                if name in predictions:
                    values[name] |= compute_span_agreement(gold, predictions[name], lengths)
        return values


def _combine_pairs(
    by_lang: dict[str, MetaEvaluation],
    grids: Sequence[RatedGrids],
    results: Results,
    ranking: RankingConfig,
    average: OfficialAverage | None,
) -> MetaEvaluation:
    """Average the measures over the language pairs, and rank the metrics by one of those averages."""
    parts = list(by_lang.values())
    keys = [key for key in parts[0].metrics[parts[0].control] if key != "tie_threshold"]
    summands = {key: list_summands(key, grids, average) for key in [*CAMPAIGN_MEASURES[0 if average else 1 :], *keys]}
    values = {}
    for name in filter(lambda name: any(name in part.metrics for part in parts), results.metrics):
        rows = [part.metrics.get(name, {}) for part in parts]
        values[name] = {
            key: sum(weight * rows[index].get(measure, math.nan) + offset for index, measure, weight, offset in items)
            for key, items in summands.items()
        }
        values[name]["mean_rank"] = sum(_get_rank(part, name) for part in parts) / len(parts)
    names, ranks, pair_tests = rank_metrics(values, grids, ranking, average)
    human_values = np.empty(len(results.corpus))
    for lang, part in by_lang.items():
        human_values[results.corpus.rows_by_lang[lang]] = part.human.segments
    human_metric = parts[0].human.metric
    assert isinstance(human_metric, PrecomputedMetric)
    values, human = {name: values[name] for name in names}, _build_score(human_metric, human_values)
    return MetaEvaluation(values, ranks, pair_tests, ranking, parts[0].control, results, human, by_lang)


def _get_rank(result: MetaEvaluation, name: str) -> float:
    """Return a metric's rank cluster or, if no test was run, 1 plus the number of better metrics."""
    values = {other: row[result.ranking.measure] for other, row in result.metrics.items()}
    if math.isnan(values.get(name, math.nan)):
        return math.nan
    return result.ranks.get(name) or 1 + sum(value > values[name] for value in values.values())


def _build_score(metric: PrecomputedMetric, values: Float64Array) -> Score:
    statistics = metric.build_statistics(values)
    return Score(metric, sum_statistics(statistics), statistics)


def _build_length_control(corpus: Corpus) -> tuple[PrecomputedMetric, Float64Array]:
    """Build a score that ignores the hypothesis, yet correlates with human scores: long segments have more errors."""
    side = "reference" if corpus.references and not corpus.sources else "source"
    texts = corpus.sources or next(iter(corpus.references), None)
    lengths = np.array([len(normalize_text(text)) for text in texts], float) if texts else np.full(len(corpus), np.nan)
    title = f"{side} length (control)"
    return PrecomputedMetric(name=f"{side}-length", title=title, higher_is_better=False, digits=0), lengths
