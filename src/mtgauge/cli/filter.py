"""`mtgauge filter`."""

from typing import Any

import click

from mtgauge.cli.inputs import column_option, encoding_option
from mtgauge.cli.options import format_option, lang_option, options_option, print_result
from mtgauge.errors import InputError


class _FilterCommand(click.Command):
    """A command whose `--output` takes one value or two. Click has only fixed numbers of values."""

    def make_parser(self, ctx: click.Context) -> Any:
        parser: Any = super().make_parser(ctx)
        parse_args = parser.parse_args
        parser.parse_args = lambda args: parse_args(_pad_output(args))
        return parser


def _pad_output(arguments: list[str]) -> list[str]:
    """Add an empty second value to an `--output` that has one."""
    padded: list[str] = []
    for index, argument in enumerate(arguments):
        padded.append(argument)
        is_first_value = argument.startswith("--output=") or arguments[index - 1 : index] == ["--output"]
        following = arguments[index + 1] if index + 1 < len(arguments) else "--"
        if is_first_value and following.startswith("-") and following != "-":
            padded.append("")
    return padded


@click.command("filter", cls=_FilterCommand)
@click.argument("sources", metavar="SRC", required=False)
@click.argument("targets", metavar="[TGT]", required=False)
@click.option("--table", metavar="FILE", help="A table, or a TMX, XLIFF or PO file; the same as SRC without TGT.")
@column_option
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@encoding_option
@lang_option
@click.option(
    "--output", nargs=2, metavar="FILE [FILE]", help="Write the kept pairs: a table or TMX, or two text files."
)
@click.option("--dropped", metavar="FILE", help="Write the dropped pairs and their outcomes, as a table.")
@click.option("--scores", metavar="FILE.tsv", help="Write each pair's outcome and score.")
@click.option("--checks", multiple=True, metavar="NAMES", help="Run only these checks, separated by commas.")
@click.option("--skip", multiple=True, metavar="NAMES", help="Do not run these checks.")
@click.option("--glossary", metavar="FILE", help="Drop the pairs that violate these terms: CSV, xlsx or TBX.")
@click.option("--max-length-ratio", type=float, metavar="X", help="The limit of length_ratio.  [default: 2.5]")
@click.option("--exclude", multiple=True, metavar="FILE", help="Sentences to keep out, such as a test set.")
@click.option("-n", "--keep", type=int, metavar="N", help="Keep the best N pairs.")
@click.option("--threshold", type=float, metavar="SCORE", help="Keep the pairs that score this or better.")
@click.option("-m", "--metric", metavar="NAME", help="What to rank by.  [default: leven, for a round trip]")
@options_option
@click.option("-r", "--ref", "references", metavar="FILE", help="Compare each target with this translation.")
@click.option("--round-trips", metavar="FILE", help="TGT translated back, to compare with SRC.")
@click.option("--back-translator", metavar="NAME", help="Translate TGT back with this; see 'mtgauge translate'.")
@click.option("--only", metavar="COLUMN", help="Rank by this column of precomputed scores, in place of -m.")
@click.option("--lower-is-better", is_flag=False, flag_value="", metavar="[COLUMN]", help="Keep its lowest scores.")
@click.option("--score-table", metavar="FILE", help="Take that column from here, as from a saved --segments file.")
@format_option
def command(
    sources: str | None,
    table: str | None,
    output: tuple[str, str] | None,
    lower_is_better: str | None,
    output_format: str,
    **kwargs: Any,
) -> None:
    """Drop the broken and duplicated pairs of a parallel corpus, and keep the best of the rest.

    \b
    mtgauge filter all.en all.zh -l en-zh --output clean.en clean.zh
    mtgauge filter memory.tmx --output clean.tmx --dropped dropped.xlsx
    mtgauge filter mined.parquet -l en-zh --only laser --keep 100000 --output best.parquet
    mtgauge filter all.en all.zh -l en-zh -m semantic --threshold 0.85 --output good.en good.zh

    \b
    Checks: empty, untranslated (copy), encoding, refusal, swapped, wrong_script,
    wrong_language, commentary, repetition, truncation, length_ratio,
    placeholder, tag, url, number, term, duplicate.
    """
    from mtgauge.filtering.pipeline import filter
    from mtgauge.report.output.filter import build_filter_json, build_filter_tables

    if not (path := sources or table) or (sources and table):
        raise InputError("Give SRC and TGT, or one table or TMX file; see --help.")
    if lower_is_better not in (None, "", kwargs["only"]):
        raise InputError(f"--lower-is-better names {lower_is_better!r}, but --only names {kwargs['only']!r}.")
    result = filter(
        path,
        output=output and [name for name in output if name],
        lower_is_better=lower_is_better is not None,
        **{name: value for name, value in kwargs.items() if value is not None},
    )
    print_result(output_format, lambda: build_filter_tables(result, bool(output)), lambda: build_filter_json(result))
