"""The table of systems by language pair, which `score` and `compare` share."""

import math
from collections.abc import Callable, Collection, Iterable

from mtgauge.report.output.tables import Cell, Number, Table, stack_tables
from mtgauge.studies.campaign import ScoresByLang

type GetMarker = Callable[[str, str | None, str], str]
"""Return the suffix of a cell, given the metric's name, the language pair (None for the average) and the system."""


def build_lang_table(
    by_metric: Collection[ScoresByLang], get_marker: GetMarker = lambda *_: "", use_titles: bool = True
) -> Table:
    """Build one table with a block of rows per metric, and a column per language pair."""
    first = next(iter(by_metric))
    systems, notes = (
        sort_systems(first),
        ["Average is the unweighted mean of the pairs, and Mean rank that of the ranks."],
    )
    has_gaps = any(first.count_langs(system) < len(first.scores) for system in systems)
    if has_gaps:
        notes.append("A dash marks a pair that the system lacks. Such a system has no average and no mean rank.")
    headings = (
        ["System", "Average", "Mean rank", "Pairs"] if use_titles else ["system", "average", "mean_rank", "pairs"]
    )
    header = [headings[0], *first.scores, *headings[1 : 3 + has_gaps]]
    blocks = {
        table.metric.title if use_titles else table.metric.name: Table(
            header, [row[: len(header)] for row in _build_rows(table, systems, get_marker)]
        )
        for table in by_metric
    }
    if len(blocks) == 1 and use_titles:
        return Table(header, blocks.popitem()[1].rows, f"{first.metric.title} by language pair", notes)
    return stack_tables(blocks, "Metric" if use_titles else "metric", "Scores by language pair", notes)


def sort_systems(table: ScoresByLang) -> list[str]:
    """Return the systems with an average, best first, and then the others by their number of language pairs."""

    def get_key(system: str) -> tuple[int, float]:
        average = table.averages[system]
        return -table.count_langs(system), math.inf if math.isnan(average) else -table.metric.sign * average

    return sorted(table.averages, key=get_key)


def find_best_score(scores: Iterable[float], sign: int) -> float | None:
    """Return the best of the defined `scores`, or None if fewer than two are defined."""
    defined = [sign * score for score in scores if not math.isnan(score)]
    return sign * max(defined) if len(defined) > 1 else None


def _build_rows(table: ScoresByLang, systems: list[str], get_marker: GetMarker) -> list[tuple[Cell, ...]]:
    metric, columns = table.metric, list[list[Cell]]()
    for lang, scores in (*table.scores.items(), (None, table.averages)):
        best = find_best_score(scores.values(), metric.sign)
        columns.append(
            [
                Number(scores[system], metric.digits, scores[system] == best, get_marker(metric.name, lang, system))
                if system in scores
                else Number(None, placeholder="-")
                for system in systems
            ]
        )
    best_rank = find_best_score(table.mean_ranks.values(), -1)
    columns.append([Number(rank, 2, rank == best_rank) for rank in map(table.mean_ranks.__getitem__, systems)])
    return list(zip(systems, *columns, map(table.count_langs, systems), strict=True))
