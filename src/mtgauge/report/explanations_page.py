"""The HTML page of `explain`: error profiles, and each segment with its errors marked or its words aligned."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from rich.cells import cell_len

from mtgauge.io.atomic import FilePath
from mtgauge.report.html import format_corpus_facts, write_page
from mtgauge.report.output import explain as output
from mtgauge.report.output.tables import Number
from mtgauge.studies.explain import ExplanationResult
from mtgauge.studies.explanations import Explanation, SpanExplanation
from mtgauge.studies.verdicts.explain import describe_difference, describe_systems
from mtgauge.text.formatting import format_count
from mtgauge.text.spans import split_by_spans

# In pixels: one character of the monospaced font, the padding of a word's box, and the spacing between boxes.
_CHARACTER_WIDTH, _BOX_PADDING, _BOX_SPACING = 8, 10, 5


class WordBox(NamedTuple):
    """The box around a word in the alignment diagram."""

    center_x: float
    width: float
    word: str


def _build_word_boxes(words: Sequence[str]) -> list[WordBox]:
    widths = [_CHARACTER_WIDTH * cell_len(word) + _BOX_PADDING for word in words]
    ends = accumulate(width + _BOX_SPACING for width in widths)
    return [WordBox(end - width / 2, width, word) for end, width, word in zip(ends, widths, words, strict=True)]


def _build_segment_view(segment: SpanExplanation, side_names: Sequence[str], digits: int) -> dict[str, Any]:
    view = {
        "id": output.format_segment_id(segment),
        "score": Number(segment.score, digits),
        "texts": {
            name: split_by_spans(text, [span[:3] for span in segment.spans if span.side == name and not side_names])
            for name, text in output.get_segment_texts(segment, side_names).items()
        },
        "table": output.build_error_table(segment, side_names),
    }
    if not isinstance(segment, Explanation):
        return {**view, "pairs": (), "penalty": None}
    top_boxes, bottom_boxes = _build_word_boxes(segment.left_words), _build_word_boxes(segment.right_words)
    width = max((box.center_x + box.width / 2 for box in top_boxes + bottom_boxes), default=0) + _BOX_SPACING
    diagram = {"pairs": segment.pairs, "top_boxes": top_boxes, "bottom_boxes": bottom_boxes, "width": width}
    return {**view, **diagram, "penalty": segment.penalty and output.PENALTY_MESSAGES[segment.penalty]}


def write_explanation_report(result: ExplanationResult, path: FilePath, *, title: str | None = None) -> None:
    """Write the HTML page of `mtgauge explain`.

    Args:
        result: The result of `explain`.
        path: The file to write.
        title: The title of the report.
    """
    side_names, metric = output.get_side_names(result), result.metric
    views: dict[str, list[dict[str, Any]]] = {}
    for segment in result.segments:
        views.setdefault(segment.system, []).append(_build_segment_view(segment, side_names, metric.digits))
    sentences = [*describe_difference(result), *describe_systems(result)]
    if len(result.results) > 1 and not result.difference:
        sentences.insert(0, f"Error profiles of {format_count(len(result.results), 'system')}.")
    method = "A segment's distance from the best score is divided among its errors: minor 1, major 5, critical 10."
    if side_names:
        method = "A segment starts with a score of 1. The points of its word pairs sum to what it lost."
    difference_tables = output.build_difference_tables(result)
    write_page(
        path,
        "explain.html",
        kind="Explanation",
        title=title,
        metrics=[metric],
        headline=sentences[0],
        findings=sentences[1:],
        facts=[*format_corpus_facts(result.results.corpus), *filter(None, [" against ".join(side_names)])],
        notices=result.results.notices,
        method=[method],
        signatures=[(metric.title, result.results.signatures[metric.name])],
        profile=output.build_profile_table(result),
        difference=result.difference,
        difference_tables=difference_tables,
        format_segment_id=output.format_segment_id,
        views=views,
        is_sorted=result.worst is not None,
        side_names=side_names,
    )
