"""`mtgauge train`."""

from typing import Any

import click

from mtgauge.cli import options as shared
from mtgauge.cli.inputs import column_option, encoding_option, sheet_option
from mtgauge.cli.statistics import seed_option
from mtgauge.training.context.config import DEFAULT_PARTS, PARTS

_TABLE_HELP = "A table with a column `human`; may be repeated."
_common_options = shared.combine_decorators(
    click.option("--table", "tables", multiple=True, required=True, metavar="FILE", help=_TABLE_HELP),
    column_option,
    sheet_option,
    encoding_option,
    shared.lang_option,
    click.option("--lower-is-better", is_flag=True, help="The human scores count errors."),
    click.option("--output", required=True, metavar="FILE", help="The file to write the weights to."),
    click.option("--validation", default=0.2, show_default=True, help="The fraction of sources to hold out."),
    seed_option,
    shared.format_option,
)


@click.group("train")
def command() -> None:
    """Fit a metric to human scores. Score with the result by -o METRIC.weights=FILE."""


@command.command("bivert")
@_common_options
@click.option("--method", type=click.Choice(["linear", "boosted"]), default="linear", show_default=True)
@shared.options_option
def train_bivert(**kwargs: Any) -> None:
    """Fit the weight of each category of word pairs.

    \b
    mtgauge train bivert --table rated.csv -l en-de --output weights.json
    """
    _run_training("bivert", **kwargs)


@command.command("context")
@_common_options
@click.option("--start", default="shipped", show_default=True, metavar="FROM", help="shipped, a trained file, or new.")
@click.option("--epochs", type=int, help="The maximum epoch count.  [default: 6; 4 for a new model]")
@click.option("--model", metavar="NAME", help="The encoder.  [default: that of the weights; for a new model, LaBSE]")
@click.option("--layer", type=int, help="For a new model, the encoder's last frozen layer.")
@click.option("--parts", metavar="NAMES", help=f"Of {', '.join(PARTS)}.  [default: {','.join(DEFAULT_PARTS)}]")
@click.option("--parallel", multiple=True, metavar="FILE,FILE...", help="Parallel text for the part synthetic.")
@click.option("--treebanks", metavar="DIR", help="CoNLL-U files for the parts syntax and roles.")
@click.option("--emotions", metavar="DIR", help="XED files for the part emotion.")
@click.option("--device", default="auto", metavar="NAME", help="cpu, cuda, cuda:N or mps.  [default: auto]")
def train_context(parts: str | None, parallel: tuple[str, ...], **kwargs: Any) -> None:
    """Fine-tune the context metric, or train a new one. Rerun the command to resume after an interruption.

    \b
    mtgauge train context --table rated.csv --output mine.safetensors
    mtgauge train context --table a.csv --table b.csv --start new --output new.safetensors
    """
    part_names = None if parts is None else parts.lower().replace(",", " ").split()
    _run_training("context", parts=part_names, parallel=[files.split(",") for files in parallel], **kwargs)


def _run_training(metric: str, output_format: str, **kwargs: Any) -> None:
    from mtgauge.report.output.train import build_training_json, build_training_tables
    from mtgauge.training.registry import train

    result = train(metric, **kwargs)
    shared.print_result(output_format, lambda: build_training_tables(result), lambda: build_training_json(result))
