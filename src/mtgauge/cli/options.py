"""The options that commands share, and printing a result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from mtgauge.errors import InputError, get_recorded_notices
from mtgauge.io.atomic import FilePath
from mtgauge.io.output_guard import Output, guard_outputs

if TYPE_CHECKING:
    from mtgauge.report.output.tables import Table

type Command = Callable[..., Any]


def combine_decorators(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Combine several Click options into one decorator."""

    def apply_decorators(function: Command) -> Command:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply_decorators


def parse_assignments(_: click.Context, parameter: click.Parameter, values: Sequence[str]) -> list[tuple[str, str]]:
    """Split the values of a repeated option at their first `=`."""
    for value in values:
        if "=" not in value:
            raise InputError(f"{parameter.opts[0]} takes {parameter.metavar}, but {value!r} has no '='.")
    return [(key.strip(), rest) for key, _, rest in (value.partition("=") for value in values)]


def _parse_metric_options(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> dict[str, str]:
    options: dict[str, str] = {}
    for key, value in parse_assignments(context, parameter, values):
        if options.setdefault(key.lower(), value) != value:
            raise InputError(f"-o {key} is given twice, as {options[key.lower()]!r} and as {value!r}.")
    return options


lang_option = click.option("-l", "--lang", metavar="PAIR", help="Language pair (en-de) or target language (de).")


def _disable_score_cache(context: click.Context, _: click.Parameter, value: bool) -> None:
    if value and context.parent:
        from mtgauge.io.score_store import disable_cache

        # The root context is closed even if a later argument is rejected.
        context.find_root().with_resource(disable_cache())


no_cache_option = click.option(
    "--no-cache",
    is_flag=True,
    expose_value=False,
    callback=_disable_score_cache,
    help="Neither read nor write the score cache of model metrics.",
)
_assignments_option = click.option(
    "-o",
    "--option",
    "options",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_parse_metric_options,
    help="Metric option, as bleu.tokenize=intl; 'mtgauge metrics' lists them.",
)
options_option = combine_decorators(_assignments_option, no_cache_option)


def add_metric_options(default: str | None = "bleu,chrf,ter") -> Callable[[Command], Command]:
    """Add the options `metrics: tuple[str, ...]`, which the library splits at commas, and `options: dict[str, str]`."""
    return combine_decorators(
        click.option(
            "-m",
            "--metrics",
            multiple=True,
            default=[default] if default else [],
            show_default=bool(default),
            metavar="NAMES",
            help="Metrics or groups, separated by commas.",
        ),
        options_option,
    )


format_option = click.option(
    "-f",
    "--format",
    "output_format",
    type=click.Choice(["table", "json", "tsv", "markdown", "latex"], case_sensitive=False),
    default="table",
    help="What goes to standard output.",
)


segments_option = click.option(
    "--segments", metavar="FILE", help="Write segment scores: .tsv, .csv, .jsonl, .parquet or .xlsx."
)
with_text_option = click.option("--with-text", is_flag=True, help="Add the texts and reasons to --segments.")
work_list_options = combine_decorators(
    segments_option,
    with_text_option,
    click.option("--worst", metavar="N|N%", help="Write only each system's worst segments, by the first metric."),
)
title_option = click.option("--title", metavar="TEXT", help="The title of the report.")
report_option = click.option("--report", metavar="FILE.html", help="Write a self-contained HTML report.")


def check_outputs(
    input_paths: Iterable[FilePath | None], *others: Output, segments: FilePath | None = None, report: str | None = None
) -> None:
    """Validate the command's outputs before the work starts, and guard them until it ends."""
    from mtgauge.corpus.segment_scores import SEGMENT_SUFFIXES

    outputs = [Output("--segments", segments, SEGMENT_SUFFIXES), Output("--report", report, (".html", ".htm")), *others]
    click.get_current_context().with_resource(guard_outputs(outputs, input_paths))


def print_result(
    output_format: str, build_tables: Callable[[], Sequence[Table]], build_json: Callable[[], Mapping[str, object]]
) -> None:
    """Print the result in `output_format`. JSON has null for an undefined number, and every notice so far."""
    if output_format == "json":
        import msgspec

        document = {**build_json(), "notices": get_recorded_notices()}
        text = msgspec.json.encode(document, enc_hook=lambda array: array.tolist())
        click.echo(msgspec.json.format(text, indent=1))
    else:
        from mtgauge.report.output.tables import render_tables

        click.echo(render_tables(build_tables(), output_format))
