"""The tables and the JSON of `check`."""

from collections import Counter
from typing import Any

from mtgauge.report.output.tables import Cell, Number, Table
from mtgauge.studies.check import CheckResult, Finding
from mtgauge.text.formatting import format_count
from mtgauge.text.spans import SEVERITIES

_MAX_LISTED_FINDINGS = 100
_MAX_ID_LENGTH = 40


def sort_by_severity(findings: list[Finding]) -> list[Finding]:
    """Return `findings` with the most severe first, and otherwise in their order."""
    return sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity))


def describe_findings(result: CheckResult) -> str:
    """Return one sentence with the number of findings of each severity."""
    segments = format_count(sum(result.segment_counts.values()), "translation")
    counts = Counter(finding.severity for finding in result.findings)
    details = ", ".join(f"{counts[severity]:,} {severity}" for severity in reversed(SEVERITIES) if counts[severity])
    return (
        f"{format_count(counts.total(), 'finding')} in {segments}: {details}."
        if counts
        else f"No findings in {segments}."
    )


def build_summary_table(result: CheckResult) -> Table:
    """Build the table of each system's findings by severity and by check. Checks without findings are left out."""
    severities = Counter((finding.system, finding.severity) for finding in result.findings)
    names = [name for name in result.checks if any(counts[name] for counts in result.counts.values())]
    rows: list[list[Cell]] = []
    for system, counts in result.counts.items():
        rows.append([system, result.segment_counts[system], *(severities[system, name] for name in SEVERITIES[::-1])])
        rows[-1] += [counts[name] for name in names]
        if hits := result.term_hits.get(system):
            rate = None if hits.rate is None else 100 * hits.rate
            rows[-1].append(Number(rate, 1, suffix=f"% of {hits.term_count:,}"))
    header = ["system", "segments", *SEVERITIES[::-1], *names, *(["term hit rate"] if result.term_hits else [])]
    passed = [name for name in result.checks if name not in names]
    return Table(header, rows, notes=[f"No findings from: {', '.join(passed)}."] if passed else [])


def build_check_tables(result: CheckResult, output_format: str) -> list[Table]:
    """Build the most severe findings and the summary or, for TSV, one table of all findings."""
    has_langs = len({finding.lang for finding in result.findings}) > 1
    header = ["system", *(["lang"] if has_langs else []), "seg_id", "check", "severity", "message"]

    def build_row(finding: Finding, seg_id: str) -> list[Cell]:
        langs = [finding.lang or ""] if has_langs else []
        return [finding.system, *langs, seg_id, finding.check, finding.severity, finding.message]

    if output_format == "tsv":
        rows = [[*build_row(item, str(item.seg_id)), item.start, item.end] for item in result.findings]
        return [Table([*header, "start", "end"], rows)]
    summary = build_summary_table(result)
    summary = Table(summary.header, summary.rows, describe_findings(result), summary.notes)
    listed = sort_by_severity(result.findings)[:_MAX_LISTED_FINDINGS]
    if not listed:
        return [summary]
    unlisted_count = len(result.findings) - len(listed)
    notes = [f"{unlisted_count:,} more are not listed. -f tsv and -f json list all."] if unlisted_count else []
    rows = [build_row(finding, _shorten_id(str(finding.seg_id))) for finding in listed]
    return [Table(header, rows, notes=notes), summary]


def _shorten_id(seg_id: str) -> str:
    return seg_id if len(seg_id) <= _MAX_ID_LENGTH else seg_id[: _MAX_ID_LENGTH - 1] + "…"


def build_check_json(result: CheckResult) -> dict[str, Any]:
    """Build the JSON document of `mtgauge check`."""
    return {
        "findings": [
            {
                "system": finding.system,
                "seg_id": finding.seg_id,
                "check": finding.check,
                "severity": finding.severity,
                "message": finding.message,
                "start": finding.start,
                "end": finding.end,
                "source_span": finding.source_offsets,
                "lang": finding.lang,
            }
            for finding in result.findings
        ],
        "counts": result.counts,
        "segments": result.segment_counts,
        "terms": {
            system: {"hits": hits.hit_count, "total": hits.term_count, "hit_rate": hits.rate}
            for system, hits in result.term_hits.items()
        },
        "failed": result.failed,
    }
