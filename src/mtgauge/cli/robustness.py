"""`mtgauge robustness`."""

from typing import Any

import click

from mtgauge.cli import options as shared
from mtgauge.cli.inputs import Inputs, add_input_options
from mtgauge.cli.statistics import seed_option
from mtgauge.corpus.formats.text import TextFiles
from mtgauge.errors import InputError
from mtgauge.report.output.robustness import build_robustness_json, build_robustness_tables
from mtgauge.studies.robustness import DEFAULT_LEVELS, robustness
from mtgauge.studies.robustness.noise import NOISE_TYPES


@click.command("robustness")
@add_input_options
@shared.add_metric_options()
@click.option("--levels", default=",".join(map(str, DEFAULT_LEVELS)), show_default=True, help="Noise rates per word.")
@click.option("--noise", default=",".join(NOISE_TYPES), show_default=True, help="Types of noise.")
@click.option("--measure", metavar="NAME", help="Agreement measure, as for meta's --rank-by.")
@click.option("--lower-is-better", is_flag=True, help="The human scores count errors.")
@click.option("--wrong-language", metavar="FILE", help="Each segment in a third language, for that challenge.")
@seed_option
@shared.format_option
@shared.report_option
@shared.title_option
def command(
    inputs: Inputs,
    levels: str,
    wrong_language: str | None,
    output_format: str,
    report: str | None,
    title: str | None,
    **kwargs: Any,
) -> None:
    """Test metrics on critical errors and, given a table with human scores, their agreement under word noise.

    \b
    mtgauge robustness --table rated.csv -l en-de -m chrf,context --report noise.html
    mtgauge robustness hyp.de -r ref.de -s src.en -l en-de --wrong-language ref.fr
    """
    shared.check_outputs([*inputs.paths, wrong_language], report=report)
    try:
        rates = [float(level) for level in levels.split(",")]
    except ValueError:
        raise InputError(f"--levels must be numbers separated by commas, such as 0,0.1,0.2; got {levels!r}.") from None
    texts = TextFiles(wrong_language, encoding=inputs.encoding).read().hypotheses if wrong_language else None
    result = robustness(inputs.open_files(scores=True).read(), levels=rates, wrong_language=texts, **kwargs)
    if report:
        from mtgauge.report.robustness_page import write_robustness_report

        write_robustness_report(result, report, title=title)
    shared.print_result(output_format, lambda: build_robustness_tables(result), lambda: build_robustness_json(result))
