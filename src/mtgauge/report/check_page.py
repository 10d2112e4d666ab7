"""The HTML page of `check`: a summary, and each segment with its findings highlighted."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

from mtgauge.checks.registry import get_check_class
from mtgauge.io.atomic import FilePath
from mtgauge.report.html import write_page
from mtgauge.report.output.check import build_summary_table, describe_findings, sort_by_severity
from mtgauge.studies.check import CheckResult, Finding
from mtgauge.text.formatting import format_count
from mtgauge.text.spans import split_by_spans

_MAX_SEGMENTS = 2000
_SEVERITY_MEANINGS = [
    ("critical", "The text cannot be shipped: it can break the software, or is no translation."),
    ("major", "The meaning, the terminology or the formatting is wrong."),
    ("minor", "The text may be correct, and needs review."),
]


class _Segment(NamedTuple):
    """A row's findings, most severe first, and its texts as pieces, each with the severity that marks it or ""."""

    findings: list[Finding]
    source: list[tuple[str, str]]
    hypothesis: list[tuple[str, str]]


def _build_segment(findings: list[Finding]) -> _Segment:
    source_marks = ((*item.source_offsets, item.severity) for item in findings if item.source_offsets)
    marks = ((item.start, item.end, item.severity) for item in findings)
    return _Segment(
        findings, split_by_spans(findings[0].source, source_marks), split_by_spans(findings[0].hypothesis, marks)
    )


def write_check_report(result: CheckResult, path: FilePath, *, title: str | None = None) -> None:
    """Write the HTML report of `mtgauge check`.

    Args:
        result: The result of `mtgauge.check`.
        path: The output file, which is written atomically.
        title: The report's title.
    """
    findings_by_row: dict[object, list[Finding]] = {}
    for finding in sort_by_severity(result.findings):
        findings_by_row.setdefault((finding.system, finding.lang, finding.seg_id), []).append(finding)
    flagged_counts = Counter(findings[0].system for findings in findings_by_row.values())
    sentences = []
    for system, count in result.segment_counts.items():
        sentence = f"{count - flagged_counts[system]:,} of {format_count(count, 'segment')} pass every check"
        if (hits := result.term_hits.get(system)) and hits.term_count:
            sentence += f", and {hits.hit_count:,} of {format_count(hits.term_count, 'term')} follow the glossary"
        sentences.append(f"{system}: {sentence}." if len(result.counts) > 1 else f"{sentence}.")
    write_page(
        path,
        "check.html",
        kind="Checks",
        title=title,
        headline=describe_findings(result),
        findings=sentences,
        facts=[format_count(len(result.counts), "system"), format_count(len(result.checks), "check")],
        notices=result.notices,
        method=["The checks are rules. They find the errors listed above, and do not judge meaning or style."],
        glossary=[*((name, get_check_class(name).description) for name in result.checks), *_SEVERITY_MEANINGS],
        summary=build_summary_table(result),
        segments=[_build_segment(findings) for findings in islice(findings_by_row.values(), _MAX_SEGMENTS)],
        flagged_count=len(findings_by_row),
    )
