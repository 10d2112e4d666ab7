"""The conclusions of `correlate`, as sentences."""

import itertools
import math

from mtgauge.stats.correlation import Method, get_grade
from mtgauge.studies.correlate import CorrelationResult
from mtgauge.text.formatting import format_count, format_list

_GROUP_PHRASES = {
    "lexical": "among the lexical metrics",
    "semantic": "among the semantic ones",
    "between": "between lexical and semantic metrics",
}
_MAX_LISTED_PAIRS = 6


def build_correlation_verdict(result: CorrelationResult, method: Method, scale: int) -> list[str]:
    """Return one summary sentence, followed by the details."""
    titles, matrix = result.titles, result.mean(method)
    pairs = [pair for pair in itertools.combinations(range(len(titles)), 2) if not math.isnan(matrix[pair])]
    if not pairs:
        return ["No correlation is defined: it requires two metrics whose scores vary."]

    def format_strength(r: float) -> str:
        return f"{get_grade(r, scale)} ({r:.2f})"

    weakest, strongest = (select(pairs, key=lambda pair: abs(matrix[pair])) for select in (min, max))
    low, high = (f"{format_strength(matrix[a, b])} for {titles[a]} and {titles[b]}" for a, b in (weakest, strongest))
    extent = f"is {low}" if weakest == strongest else f"runs from {low} to {high}"
    sentences = [f"{method.title()} correlation {extent}."]
    if means := {group: r for group, r in result.group_means(method).items() if not math.isnan(r)}:
        phrases = format_list(f"{format_strength(r)} {_GROUP_PHRASES[group]}" for group, r in means.items())
        sentences.insert(0 if "between" in means else 1, f"Mean {method.title()} correlation is {phrases}.")
    script_means = [(result.group_means(method, among)["between"], name) for name, among in result.by("script").items()]
    scripts = [f"in {name} script ({r:.2f})" for r, name in sorted(x for x in script_means if not math.isnan(x[0]))]
    if len(scripts) > 1:
        sentences.append(f"Lexical and semantic metrics agree most {scripts[-1]}, and least {scripts[0]}.")
    return [*sentences, _describe_redundancy(result)]


def _describe_redundancy(result: CorrelationResult) -> str:
    metrics, threshold = result.metrics, f"Spearman {result.redundant_from:g} or more"
    pairs = [f"{metrics[a].title} with {metrics[b].title} ({mean:.3f})" for a, b, mean, _ in result.redundant]
    if len(pairs) > _MAX_LISTED_PAIRS:
        pairs[_MAX_LISTED_PAIRS:] = [format_count(len(pairs) - _MAX_LISTED_PAIRS, "more pair")]
    return f"Redundant, at {threshold}: {format_list(pairs)}." if pairs else f"No pair is redundant ({threshold})."
