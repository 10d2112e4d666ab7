"""The output of `compare`, as tables."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from mtgauge.errors import InputError
from mtgauge.report.output.campaign import GetMarker, build_lang_table, find_best_score
from mtgauge.report.output.compare_json import build_scores_json
from mtgauge.report.output.tables import Cell, Number, Table, stack_tables
from mtgauge.studies.compare_result import Comparison
from mtgauge.studies.compare_subsets import Breakdown
from mtgauge.studies.metric_comparison import Difference, MetricComparison

SUBSET_KEYS = ("domain", "length", "document")
TABLE_KEYS = ("summary", "pairs", "lang", *SUBSET_KEYS)
RANK_LEGEND = (
    "Systems of one rank do not differ significantly, but neighbors of different ranks need not differ either. "
    "A range gives the best and the worst position that the significant differences allow."
)
_P_LEGEND = "< marks an upper bound of p: no resample was as extreme."
_TEST_TITLES = {"bootstrap": "paired bootstrap", "randomisation": "approximate randomisation"}
_REQUIREMENTS = {
    "domain": "domains: give --domains FILE, or a table with a column `domain`",
    "document": "documents: give --docs FILE, or a table with a column `doc`",
    "length": "sources or references",
    "lang": "several language pairs: give a table with a column `lang`, or several inputs",
}


def check_table_keys(comparison: Comparison, option: str, keys: Sequence[str]) -> None:
    """Raise `InputError` if the input lacks what one of the tables `keys` needs. `option` is for the message."""
    available = {key for part in (comparison, *comparison.by_lang.values()) for key in part.breakdowns}
    for key in keys:
        if key in _REQUIREMENTS and not (comparison.by_lang if key == "lang" else key in available):
            raise InputError(f"{option} {key} needs {_REQUIREMENTS[key]}.")


def build_comparison_tables(
    comparison: Comparison, output_format: str, by: Sequence[str] = (), show: str | None = None
) -> list[Table]:
    """Build the tables that `mtgauge compare` prints: `show` alone, or else the main table and those of `by`.

    The method and the verdict are the notes of the last table.
    """
    keys = [*by, "lang" if comparison.by_lang and output_format != "tsv" else "summary"]
    if output_format == "table" and comparison.by_lang and comparison.tested_systems:
        keys.append("summary")
    if output_format in ("table", "tsv") and comparison.config.all_pairs and comparison.sampling.pair_count:
        keys.insert(0, "pairs")
    keys = list(dict.fromkeys([show] if show else keys))
    if output_format == "tsv":
        others = [build_table(comparison, key) for key in keys if key != "summary"]
        return [_stack_langs(comparison, _build_long_table, "lang"), *others] if "summary" in keys else others
    *tables, last = (build_table(comparison, key) for key in keys)
    notes = [*last.notes, describe_method(comparison)]
    notes += [f"{title}: {signature}" for title, signature in list_signatures(comparison)]
    if output_format == "table":
        notes.append("")
    return [*tables, replace(last, notes=[*notes, *comparison.verdict])]


def build_table(comparison: Comparison, key: str) -> Table:
    """Build the table `key`, one of `TABLE_KEYS`."""
    if key == "summary":
        return (
            build_summary_table(comparison)
            if comparison.tested_systems
            else _stack_langs(comparison, build_summary_table)
        )
    if key == "pairs":
        return _stack_langs(comparison, build_pairs_table)
    if key == "lang":
        return _build_lang_table(comparison)
    if key == "domain" or (key == "length" and not comparison.by_lang):
        return _build_subset_table(comparison, key)
    return _stack_langs(comparison, lambda part: _build_subset_rows(part, key, comparison.systems))


def list_signatures(comparison: Comparison) -> list[tuple[str, str]]:
    """Return the title and the signature of each metric."""
    return [
        (result.metric.title, result.signature or f"mean of precomputed scores, {_format_direction(result)} is better")
        for result in comparison.standings.values()
    ]


def _format_direction(result: MetricComparison) -> str:
    return "higher" if result.metric.higher_is_better else "lower"


def describe_method(comparison: Comparison) -> str:
    """Describe the test and its parameters."""
    config, sampling, parts = comparison.config, comparison.sampling, [comparison, *comparison.by_lang.values()]
    units = f"{sampling.segment_count:,} segments"
    if sampling.document_count:
        units = f"{sampling.document_count:,} documents ({units})"
    if comparison.by_lang:
        units += " within each language pair"
    counts = sorted({part.sampling.resamples for part in parts if part.sampling.pair_count})
    if not counts:
        return f"Intervals by the bootstrap over {units}, seed {config.seed}."
    resamples = f"{counts[0]:,} to {counts[-1]:,}" if counts[1:] else f"{counts[0]:,}"
    family = "metric and language pair" if comparison.by_lang else "metric"
    tail = " Beyond the resamples, p is bounded from their variance."
    return (
        f"Two-sided {_TEST_TITLES[config.test]}, {resamples} resamples of {units}, seed {config.seed}; "
        f"p is Holm-corrected for each {family}, and significant means p <= {config.alpha:g}."
        f"{tail if any(part.sampling.bounds_tail for part in parts) else ''}"
    )


def format_confidence_level(comparison: Comparison) -> str:
    """Format the level of the confidence intervals, such as `95%`."""
    return f"{100 - 100 * comparison.config.alpha:g}%"


def format_rank_range(result: MetricComparison, system: str) -> str:
    """Format the positions that `system` can have, such as `2-4`, or return "" if it has no score."""
    return "-".join(map(str, dict.fromkeys(result.rank_ranges.get(system, ()))))


def get_marker(comparison: Comparison | None, metric_name: str, system: str) -> str:
    """Return the suffix of a score that gives the result of its test: its rank, `*`, `†` or padding."""
    if comparison is None or system not in comparison.tested_systems or not comparison.sampling.pair_count:
        return " "
    result = comparison.standings[metric_name]
    if comparison.config.all_pairs:
        return f" ({result.ranks.get(system)})"
    return "†" if system == comparison.baseline else "*" if result.is_significant(system, comparison.baseline) else " "


def bind_lang_markers(comparison: Comparison) -> GetMarker:
    """Return `get_marker` for the table of systems by language pair."""
    return lambda name, lang, system: get_marker(comparison.by_lang[lang] if lang else comparison, name, system)


def describe_markers(comparison: Comparison) -> str:
    """Explain the results of `get_marker`."""
    if comparison.config.all_pairs:
        return "The rank is in parentheses. Systems of one rank in a column do not differ significantly."
    return "† marks the baseline of a column, and * a statistically significant difference from it."


def _stack_langs(comparison: Comparison, build: Callable[[Comparison], Table], heading: str = "Language pair") -> Table:
    """Build one table from the rows of the macro average and those of each language pair."""
    if not comparison.by_lang:
        return build(comparison)
    parts = ({"average": comparison} if comparison.tested_systems else {}) | comparison.by_lang
    blocks = {label: table for label, part in parts.items() if (table := build(part)).rows}
    widest = max(blocks.values(), key=lambda table: len(table.header), default=build(comparison))
    notes = list(dict.fromkeys(note for table in blocks.values() for note in table.notes))
    return stack_tables(blocks, heading, widest.title, notes) if blocks else widest


def _build_lang_table(comparison: Comparison) -> Table:
    table = build_lang_table(comparison.scores_by_lang.values(), bind_lang_markers(comparison))
    return replace(table, notes=[*table.notes, describe_markers(comparison)])


def _build_p_value_cell(difference: Difference | None) -> Cell:
    if difference is None:
        return ""
    suffix = "*" if difference.is_significant else " "
    is_bound = (difference.p_is_bound or difference.p_holm < 1e-4) and difference.p_holm < 1
    return Number(difference.p_holm, 4, suffix=suffix, is_upper_bound=is_bound)


def build_summary_table(comparison: Comparison) -> Table:
    """Build a table with a row per system: each score with its interval's half-width, and its p-value or rank."""
    all_pairs, results = comparison.config.all_pairs, list(comparison.standings.values())
    baseline, systems, has_tests = comparison.baseline, comparison.tested_systems, len(comparison.systems) > 1
    if all_pairs:
        systems = list(dict.fromkeys([*results[0].ranked_systems, *systems]))
    header = ["System"]
    columns: list[Sequence[Cell]] = [systems]
    for result in results:
        header.append(result.metric.title)
        best = find_best_score(result.scores.values(), result.metric.sign)
        columns.append([_build_score_cell(result, system, best) for system in systems])
        if has_tests and all_pairs:
            header += ["rank", "range"]
            columns.append([result.ranks.get(system, "") for system in systems])
            columns.append([format_rank_range(result, system) for system in systems])
        elif has_tests:
            header.append("p")
            columns.append([_build_p_value_cell(result.differences.get((system, baseline))) for system in systems])
    notes = [f"± is half the {format_confidence_level(comparison)} confidence interval."]
    if has_tests and all_pairs:
        notes.append(RANK_LEGEND)
    elif has_tests:
        notes += [f"* marks a statistically significant difference from {baseline}.", *_list_p_legend(comparison)]
    title = f"Average of {len(comparison.by_lang)} language pairs" if comparison.by_lang else ""
    return Table(header, list(zip(*columns, strict=True)), title, notes)


def _list_p_legend(comparison: Comparison) -> list[str]:
    has_bound = any(test.p_is_bound for result in comparison.standings.values() for test in result.differences.values())
    return [_P_LEGEND] if has_bound else []


def _build_score_cell(result: MetricComparison, system: str, best: float | None) -> Number:
    (low, high), score, digits = result.intervals[system], result.scores[system], result.metric.digits
    return Number(score, digits, score == best, f" ± {(high - low) / 2:.{digits}f}")


def build_pairs_table(comparison: Comparison) -> Table:
    """Build a table with a row per tested pair of systems."""
    header = ["System", "Against"]
    rows: dict[tuple[str, str], list[Cell]] = {}
    for result in comparison.standings.values():
        header += [f"{result.metric.title} gap", "p"]
        for pair, difference in result.differences.items():
            row = rows.setdefault(pair, [*pair])
            row += [Number(difference.delta, result.metric.digits), _build_p_value_cell(difference)]
    return Table(header, list(rows.values()), "Pairs tested", _list_p_legend(comparison))


def _build_long_table(comparison: Comparison) -> Table:
    """Build the machine-readable table, with a row per system and metric and one value per cell."""
    header = ["system", "metric", "score", "ci_low", "ci_high", "delta", "p_value", "p_holm", "rank"]
    rows: list[list[Cell]] = []
    for system in comparison.tested_systems:
        for name, entry in build_scores_json(comparison, system).items():
            values = [entry["score"], *entry["ci"], entry["delta"], entry["p_value"], entry["p_holm"], entry["rank"]]
            rows.append([system, name, *map(Number, values)])
    return Table(header, rows)


def _build_subset_table(comparison: Comparison, key: str) -> Table:
    """Build a table with a block of rows per metric, and a column per subset."""
    breakdown, blocks, systems = comparison.breakdowns[key], {}, comparison.systems
    parts = [comparison.by_domain.get(label) if key == "domain" else None for label in breakdown.labels]
    for name, scores in breakdown.scores.items():
        metric, columns = comparison.standings[name].metric, []
        for part, column in zip(parts, scores.T.tolist(), strict=True):
            best = find_best_score(column, metric.sign)
            markers = [get_marker(part, name, system) if part else "" for system in systems]
            columns.append(
                [
                    Number(score, metric.digits, score == best, marker)
                    for score, marker in zip(column, markers, strict=True)
                ]
            )
        rows = [*zip(systems, *columns, strict=True), ("(segments)", *breakdown.segment_counts)]
        blocks[metric.title] = Table(["System", *breakdown.labels], rows)
    notes = [describe_markers(comparison)] if any(part and part.sampling.pair_count for part in parts) else []
    return stack_tables(blocks, "Metric", f"Scores by {breakdown.title}", notes)


def _build_subset_rows(comparison: Comparison, key: str, systems: list[str]) -> Table:
    """Build a table with a row per metric and subset, and a column for each of `systems`."""
    rows: list[list[Cell]] = []
    breakdown = comparison.breakdowns.get(key, Breakdown(key, [], [], {}))
    for name, scores in breakdown.scores.items():
        metric = comparison.standings[name].metric
        for label, count, column in zip(breakdown.labels, breakdown.segment_counts, scores.T.tolist(), strict=True):
            best, by_system = find_best_score(column, metric.sign), dict(zip(comparison.systems, column, strict=True))
            values = (by_system.get(system, math.nan) for system in systems)
            rows.append(
                [metric.title, label, count, *(Number(value, metric.digits, value == best) for value in values)]
            )
    return Table(["Metric", key.title(), "Segments", *systems], rows, f"Scores by {breakdown.title}")
