"""The result of `explain` as tables and as JSON."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mtgauge.metrics.bivert.metric import BiVert
from mtgauge.report.output.tables import Cell, Number, Table
from mtgauge.studies.error_profiles import SegmentDifference, SystemDifference
from mtgauge.studies.explain import ExplanationResult
from mtgauge.studies.explanations import Explanation, SpanExplanation, WordPair
from mtgauge.studies.verdicts.explain import describe_difference
from mtgauge.text.spans import ErrorSpan

_SIDE_NAMES = {
    "reference": ("reference", "hypothesis"),
    "back": ("source", "back-translation"),
    "direct": ("source", "hypothesis"),
}
PENALTY_MESSAGES = {
    "empty": "The hypothesis, or the text that it is compared with, is empty.",
    "untranslated": "The hypothesis copies the source.",
    "language": "The hypothesis is in another language.",
}
_PAIR_COLUMNS = ("category", "cost", "points", "path")
_SPAN_COLUMNS = ("text", "side", "start", "end", "severity", "category", "probability")
_PAIR_JSON_KEYS = ("left", "right", "left_index", "right_index", "category", "cost", "points", "path")
_DIFFERENCE_ROW_COUNT = 10


def get_side_names(result: ExplanationResult) -> tuple[str, ...]:
    """Return the names of BiVert's left and right text, or nothing for another metric."""
    return _SIDE_NAMES[result.metric.resolved_mode] if isinstance(result.metric, BiVert) else ()


def get_segment_texts(segment: SpanExplanation, side_names: Sequence[str]) -> dict[str, str]:
    """Return the texts of `segment` by name."""
    if isinstance(segment, Explanation):
        return {side_names[0]: segment.left, "hypothesis": segment.hypothesis} | {side_names[1]: segment.right}
    texts = {"source": segment.source, "reference": segment.reference, "hypothesis": segment.hypothesis}
    return {name: text for name, text in texts.items() if text is not None}


def format_segment_id(segment: SpanExplanation | SegmentDifference) -> str:
    """Format the id of a segment, with its language pair if the corpus has several."""
    return f"{segment.lang}:{segment.seg_id}" if segment.lang else str(segment.seg_id)


def build_profile_table(result: ExplanationResult) -> Table:
    """Tabulate each system's score, and its points lost to each error type that occurs."""
    profiles, metric = result.profiles, result.metric
    error_types = [
        name
        for name in next(iter(profiles.values()))
        if any(profile[name]["count"] or profile[name]["points"] for profile in profiles.values())
    ]
    rows: list[list[Cell]] = []
    for system, profile in profiles.items():
        values = [result.results[system][metric.name].score, *(profile[name]["points"] for name in error_types)]
        rows.append([system, *(Number(value, metric.digits) for value in values)])
    return Table(["system", metric.title, *error_types], rows, "Points lost to each type of error")


def build_difference_tables(result: ExplanationResult) -> list[Table]:
    """Tabulate the lead of the better of two systems by error type, and by its largest wins."""
    if not (difference := result.difference) or not difference.segments:
        return []
    digits, names = result.metric.digits, (difference.better, difference.worse)
    type_rows: list[list[Cell]] = [
        [name, *(int(result.profiles[system][name]["count"]) for system in names), Number(points, digits)]
        for name, points in difference.error_types.items()
    ]
    wins = [segment for segment in difference.segments[: result.worst or _DIFFERENCE_ROW_COUNT] if segment.points > 0]
    segment_rows: list[list[Cell]] = [
        [
            format_segment_id(win),
            *(Number(score, digits) for score in win.scores),
            Number(win.points, digits + 1),
            win.error_type,
        ]
        for win in wins
    ]
    return [
        Table(["category", *(f"errors of {name}" for name in names), "points"], type_rows, "The lead by type of error"),
        Table(["segment", *names, "points", "main category"], segment_rows, f"The largest wins of {names[0]}"),
    ]


def build_error_table(segment: SpanExplanation, side_names: Sequence[str]) -> Table:
    """Tabulate the spans of `segment` or, for BiVert, its penalty and pairs other than `same` by decreasing points."""
    if not isinstance(segment, Explanation):
        return Table(_SPAN_COLUMNS, _build_span_rows(segment))
    pairs = sorted((pair for pair in segment.pairs if pair.category != "same"), key=lambda pair: -pair.points)
    return Table([*side_names, *_PAIR_COLUMNS], _build_pair_rows(segment, pairs))


def build_explanation_tables(result: ExplanationResult, output_format: str) -> list[Table]:
    """Build one table of all pairs or spans for TSV; otherwise a table for each segment, then those of the systems."""
    side_names, metric = get_side_names(result), result.metric
    if output_format == "tsv":
        rows = [
            [segment.system, format_segment_id(segment), Number(segment.score), *row]
            for segment in result.segments
            for row in (
                _build_pair_rows(segment, segment.pairs)
                if isinstance(segment, Explanation)
                else _build_span_rows(segment)
            )
        ]
        columns = [*side_names, *_PAIR_COLUMNS] if side_names else _SPAN_COLUMNS
        return [Table(["system", "seg_id", metric.name, *columns], rows)]
    tables = []
    for segment in result.segments:
        score = Number(segment.score, metric.digits)
        title = f"{segment.system}, segment {format_segment_id(segment)}: {metric.title} {score}"
        notes = [f"{name}: {text}" for name, text in get_segment_texts(segment, side_names).items()]
        notes += [PENALTY_MESSAGES[segment.penalty]] if isinstance(segment, Explanation) and segment.penalty else []
        tables.append(replace(build_error_table(segment, side_names), title=title, notes=notes))
    tables += [build_profile_table(result), *build_difference_tables(result)]
    notes = [*describe_difference(result), f"{metric.title}|{result.results.signatures[metric.name]}"]
    return [*tables[:-1], replace(tables[-1], notes=notes)]


def _build_pair_rows(segment: Explanation, pairs: Sequence[WordPair]) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    if segment.penalty:
        rows.append(["", "", segment.penalty, Number(None), Number(segment.penalty_points, 4), ""])
    for left, right, _, _, category, cost, points, path in pairs:
        rows.append([left or "", right or "", category, Number(cost), Number(points, 4), " > ".join(path)])
    return rows


def _build_span_rows(segment: SpanExplanation) -> list[list[Cell]]:
    texts = get_segment_texts(segment, ())
    return [
        [texts.get(side, "")[start:end], side, start, end, severity, category, Number(probability)]
        for start, end, severity, category, probability, side in segment.spans
    ]


def build_explanation_json(result: ExplanationResult) -> dict[str, Any]:
    """Build the JSON output, with every number at full precision."""
    metric = result.metric
    systems = [
        {"name": system, "score": result.results[system][metric.name].score, "profile": profile}
        for system, profile in result.profiles.items()
    ]
    return {
        "metric": metric.name,
        "signature": result.results.signatures[metric.name],
        **({"mode": metric.resolved_mode} if isinstance(metric, BiVert) else {}),
        "systems": systems,
        **({"difference": _build_difference_json(result.difference)} if result.difference else {}),
        "segments": list(map(_build_segment_json, result.segments)),
    }


def _build_difference_json(difference: SystemDifference) -> dict[str, Any]:
    segments = [
        {
            "seg_id": seg_id,
            **({"lang": lang} if lang else {}),
            "points": points,
            "category": error_type,
            "scores": scores,
        }
        for seg_id, lang, points, error_type, scores, _ in difference.segments
    ]
    summary = {"better": difference.better, "worse": difference.worse, "points": difference.points}
    return {**summary, "categories": difference.error_types, "segments": segments}


def _build_span_json(span: ErrorSpan) -> dict[str, Any]:
    offsets = {"start": span.start, "end": span.end}
    return {**offsets, "severity": span.severity, "category": span.category, "probability": span.probability}


def _build_segment_json(segment: SpanExplanation) -> dict[str, Any]:
    document = {
        "system": segment.system,
        "seg_id": segment.seg_id,
        **({"lang": segment.lang} if segment.lang else {}),
        "score": segment.score,
        "hypothesis": segment.hypothesis,
        "spans": [_build_span_json(span) for span in segment.spans if span.side == "hypothesis"],
    }
    if not isinstance(segment, Explanation):
        omissions = [
            {**_build_span_json(span), "side": span.side} for span in segment.spans if span.side != "hypothesis"
        ]
        return {**document, "source": segment.source, "reference": segment.reference, "omissions": omissions}
    return {
        **document,
        "left": segment.left,
        "right": segment.right,
        "left_words": segment.left_words,
        "right_words": segment.right_words,
        "pairs": [dict(zip(_PAIR_JSON_KEYS, pair, strict=True)) for pair in segment.pairs],
        "fault": segment.penalty,
        "fault_points": segment.penalty_points,
    }
