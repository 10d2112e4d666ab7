"""`mtgauge metrics`."""

from typing import Any

import click

from mtgauge.cli import options as shared
from mtgauge.metrics.options import get_option_fields
from mtgauge.metrics.registry import GROUPS, get_metric_class, list_metric_names, parse_metric_names
from mtgauge.report.output.tables import Table


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@shared.format_option
def command(names: tuple[str, ...], output_format: str) -> None:
    """List the metrics or, for those named, their options and defaults."""
    entries = {name: _describe_metric(name) for name in parse_metric_names(names) or list_metric_names()}
    tables = (
        [_build_options_table(name, entry) for name, entry in entries.items()]
        if names
        else [_build_overview_table(entries)]
    )
    shared.print_result(output_format, lambda: tables, lambda: {"metrics": entries, "groups": GROUPS})


def _describe_metric(name: str) -> dict[str, Any]:
    metric = get_metric_class(name)
    return {
        "title": metric.title,
        "summary": metric.summary,
        "family": metric.family,
        "range": metric.scale,
        "higher_is_better": metric.higher_is_better,
        "needs": metric.needs,
        "options": {option: field.default for option, field in get_option_fields(metric).items()},
    }


def _build_overview_table(entries: dict[str, dict[str, Any]]) -> Table:
    rows = [
        [
            name,
            "{:g} to {:g}".format(*entry["range"]),
            "higher" if entry["higher_is_better"] else "lower",
            entry["needs"],
            entry["summary"],
        ]
        for name, entry in entries.items()
    ]
    notes = [f"Group {group}: {', '.join(members)}" for group, members in GROUPS.items()]
    header = ["Metric", "Range", "Better", "Needs", "What it measures"]
    return Table(header, rows, notes=[*notes, "'mtgauge metrics NAME' lists a metric's options."])


def _build_options_table(name: str, entry: dict[str, Any]) -> Table:
    rows = [
        [
            f"{name}.{option}",
            "(automatic)" if value is None else str(value).lower() if type(value) is bool else str(value),
        ]
        for option, value in entry["options"].items()
    ]
    return Table(["Option", "Default"], rows, f"{entry['title']}: {entry['summary']}")
