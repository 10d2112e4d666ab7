"""The verdict of `compare`: a comparison of systems as English sentences."""

import math
from collections.abc import Collection, Mapping, Sequence

from mtgauge.studies.metric_comparison import MetricComparison
from mtgauge.text.formatting import format_list

type _SystemsByOutcomes = dict[tuple[str, ...], list[str]]
"""Systems grouped by their outcome against the baseline on each metric."""


def build_verdict(systems: Sequence[str], comparisons: Collection[MetricComparison], all_pairs: bool) -> list[str]:
    """Return one summary sentence, followed by the details. `systems[0]` is the baseline."""
    if len(systems) == 1:
        return [f"{systems[0]} is the only system, so there is no difference to test."]
    comparisons = [comparison for comparison in comparisons if len(comparison.ranked_systems) > 1]
    if not comparisons:
        return ["Fewer than two systems have scores, so there is no difference to test."]
    ranking = [comparison for comparison in comparisons if comparison.metric.ranks_systems]
    non_ranking = [comparison for comparison in comparisons if not comparison.metric.ranks_systems]
    sentences = []
    if ranking and all_pairs and len(systems) > 2:
        sentences = [_summarize_rankings(ranking), *map(_describe_ranking, ranking)]
    elif ranking:
        sentences = _describe_baseline_tests(systems, ranking)
    if non_ranking:
        titles = format_list(comparison.metric.title for comparison in non_ranking)
        sentences.append(f"Without references, {titles} cannot tell which system is better.")
    return [*sentences, *map(_describe_source_similarity, non_ranking)]


def build_campaign_verdict(systems: Sequence[str], overall: Sequence[str], by_lang: Mapping[str, str]) -> list[str]:
    """Combine the verdict on the macro average of `systems` with the summary of each language pair."""
    details = [f"{lang}: {summary}" for lang, summary in by_lang.items()]
    if len(systems) > 1:
        return [f"Average of {len(by_lang)} language pairs. {overall[0]}", *overall[1:], *details]
    subject = f"Only {systems[0]}" if systems else "No system"
    return [f"{subject} has all {len(by_lang)} language pairs, so each pair is compared separately.", *details]


def _describe_source_similarity(comparison: MetricComparison) -> str:
    closest, *others = comparison.ranked_systems
    prefix = f"On {comparison.metric.title}, {closest}"
    if less_similar := [system for system in others if comparison.is_better(closest, system)]:
        return f"{prefix} stays closer to the source than {format_list(less_similar)}."
    return f"{prefix} leads, but the difference is not statistically significant."


def _describe_baseline_tests(systems: Sequence[str], comparisons: list[MetricComparison]) -> list[str]:
    baseline, *others = systems
    groups: _SystemsByOutcomes = {}
    for system in others:
        outcomes = tuple(comparison.differences[system, baseline].outcome for comparison in comparisons)
        groups.setdefault(outcomes, []).append(system)
    best_first = sorted(groups, key=lambda outcomes: outcomes.count("worse") - outcomes.count("better"))
    details = [_describe_group(groups[outcomes], baseline, comparisons) for outcomes in best_first]
    return [_summarize_outcomes(groups, baseline), *details]


def _summarize_outcomes(groups: _SystemsByOutcomes, baseline: str) -> str:
    def find_systems(*significant: str) -> list[str]:
        return [name for key, names in groups.items() if set(key) - {"unclear"} == set(significant) for name in names]

    better, worse = find_systems("better"), find_systems("worse")
    mixed, unclear = find_systems("better", "worse"), find_systems()
    system_count = sum(map(len, groups.values()))
    if len(unclear) == system_count:
        subject = f"{unclear[0]} does not differ" if system_count == 1 else "No system differs"
        return f"{subject} significantly from {baseline}."
    if system_count == 1 and mixed:
        return f"The metrics disagree on whether {mixed[0]} is better than {baseline}."
    if system_count == 1:
        caveat = ", but not on every metric" if "unclear" in next(iter(groups)) else ""
        return f"{(better or worse)[0]} is {'better' if better else 'worse'} than {baseline}{caveat}."
    is_partly_better = any(set(outcomes) == {"unclear", "better"} for outcomes in groups)
    categories = {
        "better on one metric or more" if is_partly_better else "better": better,
        "worse": worse,
        "mixed": mixed,
        "not significantly different": unclear,
    }
    counts = [f"{len(names)} {_select_verb(len(names))} {label}" for label, names in categories.items() if names]
    return f"Of {system_count} systems tested against {baseline}, {format_list(counts)}."


def _describe_group(systems: list[str], baseline: str, comparisons: list[MetricComparison]) -> str:
    """Describe systems that have the same outcome against `baseline` on every metric."""
    titles: dict[str, list[str]] = {"better": [], "worse": [], "unclear": []}
    for comparison in comparisons:
        difference = comparison.differences[systems[0], baseline]
        delta = f" ({difference.delta:+.{comparison.metric.digits}f})" if len(systems) == 1 else ""
        delta = " (no scores in common)" if math.isnan(difference.delta) else delta
        titles[difference.outcome].append(comparison.metric.title + delta)
    unclear = titles.pop("unclear")
    clauses = [f"{outcome} than {baseline} on {format_list(names)}" for outcome, names in titles.items() if names]
    if not clauses:
        subject = f"The difference between {baseline} and {format_list(systems, 'or')}"
        return f"{subject} is not statistically significant on {format_list(unclear)}."
    caveat = f"; the difference on {format_list(unclear)} is not statistically significant" if unclear else ""
    return f"{format_list(systems)} {_select_verb(len(systems))} {', but '.join(clauses)}{caveat}."


def _find_tied_systems(comparison: MetricComparison) -> list[str]:
    """Return the systems that are not significantly worse than the best one."""
    best, *others = comparison.ranked_systems
    return [system for system in others if not comparison.is_better(best, system)]


def _summarize_rankings(comparisons: list[MetricComparison]) -> str:
    best_systems = list(dict.fromkeys(comparison.ranked_systems[0] for comparison in comparisons))
    if all(max(comparison.ranks.values()) == 1 for comparison in comparisons):
        return "No system differs significantly from another."
    if len(best_systems) > 1:
        return f"The metrics disagree on the best system: {format_list(best_systems, 'or')}."
    if any(map(_find_tied_systems, comparisons)):
        return f"{best_systems[0]} scores best, but part of its lead is not statistically significant."
    return f"{best_systems[0]} is better than every other system."


def _describe_ranking(comparison: MetricComparison) -> str:
    lead = "is better than every other system"
    if tied_systems := _find_tied_systems(comparison):
        lead = f"scores best, but not significantly better than {format_list(tied_systems)}"
    count = sum(difference.is_significant for difference in comparison.differences.values())
    summary = f"{count} of the {len(comparison.differences)} differences {_select_verb(count)}"
    return f"On {comparison.metric.title}, {comparison.ranked_systems[0]} {lead}; {summary} statistically significant."


def _select_verb(count: int) -> str:
    return "is" if count == 1 else "are"
