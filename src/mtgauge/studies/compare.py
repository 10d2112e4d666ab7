"""Comparison of systems: confidence intervals, paired significance tests, rank clusters and scores by subset."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mtgauge.corpus.converters import Hypotheses, References, Texts, as_corpus
from mtgauge.corpus.corpus import Corpus
from mtgauge.errors import InputError, emit_notice, record_notices
from mtgauge.metrics.registry import DEFAULT_METRICS, MetricNames, Options
from mtgauge.scoring.diagnostics import describe_missing_langs
from mtgauge.scoring.results import Results
from mtgauge.scoring.score_columns import ScoreValues, build_scored_corpus, collect_scores
from mtgauge.studies.compare_result import Comparison as Comparison
from mtgauge.studies.compare_strata import ComparisonConfig, SignificanceTest, compare_strata
from mtgauge.studies.compare_subsets import Breakdown, compute_breakdowns, format_label
from mtgauge.studies.paired import PairedStatistics, collect_paired_statistics
from mtgauge.text.formatting import format_list

_MAX_TESTED_DOMAINS = 50


def compare(
    hypotheses: Hypotheses | Corpus | None = None,
    references: References | None = None,
    metrics: MetricNames = DEFAULT_METRICS,
    sources: Texts | None = None,
    lang: str | Iterable[str] | None = None,
    options: Options | None = None,
    *,
    documents: Iterable[Any] | None = None,
    domains: Iterable[Any] | None = None,
    test: SignificanceTest = "bootstrap",
    all_pairs: bool = False,
    resamples: int | None = None,
    alpha: float = 0.05,
    seed: int = 0,
    by_document: bool = True,
    scores: Mapping[str, ScoreValues] | None = None,
    only: Iterable[str] | None = None,
    lower_is_better: Iterable[str] = (),
    resegment: bool = False,
) -> Comparison:
    """Score several systems, and test which of their differences are statistically significant.

    Args:
        hypotheses: A mapping from system names to translations, or a `Corpus`. The first system is the baseline.
            None to compare `scores` alone.
        references: The reference, or the list of references, of each segment.
        metrics: Names of metrics or groups.
        sources: The source of each segment, for the metrics that use it and for the scores by length.
        lang: A language pair such as `en-de`, or the target language; or a list with the pair of each segment.
        options: Metric options, such as `{"bleu.tokenize": "intl"}`.
        documents: The document label of each segment.
        domains: The domain label of each segment, for the scores by domain.
        test: `bootstrap` for the paired bootstrap, or `randomisation` for approximate randomization.
        all_pairs: Test every pair and form rank clusters, instead of testing each system against the baseline.
        resamples: By default 1,000 for `bootstrap` and 10,000 for `randomisation`, or more if many pairs need it.
        alpha: The family-wise significance level per metric. Confidence intervals have the level 1 - alpha.
        seed: The random seed.
        by_document: Resample whole documents if `documents` is given.
        scores: Precomputed segment scores by name and then by system, with None or NaN where one is missing.
        only: Compare on these columns of `scores` or of a `Corpus`, such as `human`, and compute no default metric.
        lower_is_better: The columns in which lower is better.
        resegment: Split each system's text anew, to match the segments of the references.

    Returns:
        The scores, confidence intervals, tests and verdict.

    Raises:
        InputError: If the input or a parameter is invalid, if no segment has a translation from every system, or if
            `resamples` is too small for any difference to be significant.
    """
    config = ComparisonConfig(test, all_pairs, resamples, alpha, seed, by_document)
    has_hypotheses = hypotheses is not None
    if hypotheses is None:
        layout = build_scored_corpus(None, None, None, None, scores)
        hypotheses = {system: [""] * len(np.arange(len(layout))[rows]) for system, rows in layout.systems.items()}
    corpus = as_corpus(
        hypotheses, references, sources, lang=lang, documents=documents, domains=domains, resegment=resegment
    )
    if scores is not None:
        corpus = build_scored_corpus(corpus, None, None, None, scores)
        corpus = replace(corpus, has_hypotheses=has_hypotheses and corpus.has_hypotheses)
    requested_metrics = None if metrics is DEFAULT_METRICS else metrics
    results = score_systems(corpus, requested_metrics, options, only, lower_is_better, uses_columns=scores is not None)
    return compare_chunks([results], config, results)


def score_systems(
    corpus: Corpus,
    metrics: MetricNames | None,
    options: Options | None,
    only: Iterable[str] | None,
    lower_is_better: Iterable[str],
    *,
    uses_columns: bool,
) -> Results:
    """Collect the scores to compare on: `metrics` and the columns `only`.

    Without `only`, all columns are added if `uses_columns` is set or the corpus has no hypotheses.
    """
    if only is None and corpus.has_hypotheses and not uses_columns:
        metrics, only = metrics or DEFAULT_METRICS, ()
    if corpus.human is not None:
        corpus = replace(corpus, columns=corpus.score_columns)
    results = collect_scores(
        corpus, metrics, options, DEFAULT_METRICS, only=only, lower_is_better=lower_is_better, is_test_set=True
    )
    if not results.metrics:
        raise InputError("There is nothing to compare on: the input has no hypotheses and no column of scores.")
    return results


def compare_chunks(chunks: Iterable[Results], config: ComparisonConfig, results: Results | None = None) -> Comparison:
    """Compare the systems of a corpus that is scored in `chunks`. `results` becomes `Comparison.results`."""
    with record_notices() as notices:
        strata = collect_paired_statistics(chunks)
        seen_systems = [*(results or ()), *(system for paired in strata.values() for system in paired.systems)]
        systems = list(dict.fromkeys(seen_systems))
        by_lang = {lang: _compare_lang(lang, paired, systems[0], config) for lang, paired in strata.items()}
        comparison = _compare_average(strata, systems, by_lang, config) if len(strata) > 1 else by_lang.popitem()[1]
    if results is None:
        return replace(comparison, notices=tuple(notices))
    notices = [*results.notices, *notices]
    return replace(comparison, results=results, notices=tuple(notices), output_counts=results.output_counts)


def _compare_lang(lang: str, paired: PairedStatistics, baseline: str, config: ComparisonConfig) -> Comparison:
    if baseline in paired.systems[1:]:
        paired = paired.move_to_front(baseline)
    comparison, prefix = _compare_systems({lang: paired}, paired.systems, config), lang and f"{lang}: "
    if config.by_document and len(paired.documents.index_by_label) == 1:
        emit_notice(
            f"{prefix}All segments are in one document, so segments were resampled. The result holds for that document."
        )
    if comparison.has_too_few_units:
        emit_notice(f"{prefix}{comparison.describe_sample_size()}")
    by_domain = _compare_domains({lang: paired}, paired.systems, config)
    return replace(comparison, breakdowns=compute_breakdowns(paired), by_domain=by_domain)


def _compare_average(
    strata: dict[str, PairedStatistics], systems: list[str], by_lang: dict[str, Comparison], config: ComparisonConfig
) -> Comparison:
    comparison = _compare_systems(strata, systems, config)
    for notice in describe_missing_langs({lang: paired.systems for lang, paired in strata.items()}):
        emit_notice(notice)
    parts = by_lang | ({"the average": comparison} if len(comparison.tested_systems) > 1 else {})
    substitutes = [f"{part.baseline} in {label}" for label, part in parts.items() if part.baseline != systems[0]]
    if substitutes and not config.all_pairs:
        emit_notice(
            f"Where {systems[0]} is absent, the baseline is the first system present: {format_list(substitutes)}."
        )
    by_domain = _compare_domains(strata, systems, config)
    breakdowns = {"domain": _average_domain_scores(systems, by_lang.values())} if by_domain else {}
    return replace(comparison, breakdowns=breakdowns, by_lang=by_lang, by_domain=by_domain)


def _compare_systems(strata: dict[str, PairedStatistics], systems: list[str], config: ComparisonConfig) -> Comparison:
    tested_systems = [system for system in systems if all(system in paired.systems for paired in strata.values())]
    standings, sampling = compare_strata(strata, tested_systems, config)
    return Comparison(systems, standings, config, sampling)


def _compare_domains(
    strata: dict[str, PairedStatistics], systems: list[str], config: ComparisonConfig
) -> dict[str, Comparison]:
    """Compare the systems within each domain, on the average over the language pairs that have it."""
    counts: Counter[Hashable] = Counter()
    for paired in strata.values():
        counts.update(
            dict(zip(paired.domains.index_by_label, Counter(paired.domains.group_indices).values(), strict=True))
        )
    largest = dict(counts.most_common(_MAX_TESTED_DOMAINS))
    comparisons = {}
    for label in filter(largest.__contains__, counts):
        parts = {
            lang: part.select_domain(label) for lang, part in strata.items() if label in part.domains.index_by_label
        }
        comparisons[format_label(label)] = _compare_systems(parts, systems, config)
    return comparisons


def _average_domain_scores(systems: list[str], parts: Iterable[Comparison]) -> Breakdown:
    """Average each domain's scores over the language pairs that have it, with NaN for a system that lacks one."""
    counts: Counter[str] = Counter()
    columns: dict[str, dict[str, list[Any]]] = {}
    for part in parts:
        if breakdown := part.breakdowns.get("domain"):
            counts.update(dict(zip(breakdown.labels, breakdown.segment_counts, strict=True)))
            rows = [part.systems.index(system) if system in part.systems else -1 for system in systems]
            for name, scores in breakdown.scores.items():
                for label, column in zip(breakdown.labels, scores.T, strict=True):
                    columns.setdefault(name, {}).setdefault(label, []).append(np.append(column, math.nan)[rows])
    averages = {
        name: np.column_stack([np.mean(by_label[label], 0) for label in counts]) for name, by_label in columns.items()
    }
    return Breakdown("domain", list(counts), list(counts.values()), averages)
