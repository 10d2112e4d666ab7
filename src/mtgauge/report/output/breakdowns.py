"""Tables for the metrics that divide the segments into classes, such as bands of edit distance."""

from mtgauge.report.output.tables import Cell, Number, Table
from mtgauge.scoring.results import CorpusScores, Results


def build_breakdown_tables(results: Results | CorpusScores) -> list[Table]:
    """Build one table for each metric that has a breakdown. Language pairs stay apart, since their words differ."""
    rows_by_title: dict[str, list[list[Cell]]] = {}
    for lang, part in (results.by_lang or {"": results}).items():
        for system, scores in part.items():
            labels = [lang, system] if lang else [system]
            for score in scores.values():
                breakdown = score.metric.build_breakdown(score.totals)
                segment_total = sum(row.segment_count for row in breakdown)
                word_total = sum(row.word_count for row in breakdown) or 1
                for band, segment_count, word_count in breakdown:
                    segments = segment_count, Number(100 * segment_count / segment_total, 1)
                    words = word_count, Number(100 * word_count / word_total, 1)
                    rows_by_title.setdefault(score.metric.title, []).append([*labels, band, *segments, *words])
    header = ["System", "Band", "Segments", "% of segments", "Words", "% of words"]
    return [
        Table(["Pair", *header] if results.by_lang else header, rows, title) for title, rows in rows_by_title.items()
    ]
