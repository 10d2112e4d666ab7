"""`mtgauge check`."""

import click

from mtgauge.cli import options as shared
from mtgauge.cli.inputs import Inputs, add_input_options
from mtgauge.text.spans import SEVERITIES, Severity


@click.command("check")
@add_input_options
@click.option("--glossary", metavar="FILE", help="Required, forbidden and do-not-translate terms: CSV, xlsx or TBX.")
@click.option("--checks", multiple=True, metavar="NAMES", help="Run only these checks, separated by commas.")
@click.option("--skip", multiple=True, metavar="NAMES", help="Do not run these checks.")
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES, case_sensitive=False),
    help="Exit with code 1 if a finding has this severity or a higher one.",
)
@click.option("--segments", metavar="FILE", help="Write a work list of the segments with findings, such as FILE.xlsx.")
@shared.format_option
@shared.report_option
@shared.title_option
def command(
    inputs: Inputs,
    glossary: str | None,
    checks: tuple[str, ...],
    skip: tuple[str, ...],
    fail_on: Severity | None,
    segments: str | None,
    output_format: str,
    report: str | None,
    title: str | None,
) -> None:
    """Find broken placeholders, tags, URLs, numbers and terms, and failures of language models.

    \b
    mtgauge check app.xlf --glossary terms.csv --report checks.html
    mtgauge check hyp.de -s src.en -l en-de --fail-on major

    \b
    Checks: placeholder, tag, url, number, term, untranslated, wrong_language,
    empty, encoding, refusal, commentary, repetition, truncation.
    """
    from mtgauge.checks.registry import parse_check_names, select_check_names
    from mtgauge.report.output.check import build_check_json, build_check_tables
    from mtgauge.studies.check import check_chunks

    shared.check_outputs([*inputs.paths, glossary], segments=segments, report=report)
    reports_empty = "empty" in select_check_names(parse_check_names(checks, "checks"), parse_check_names(skip, "skip"))
    chunks = inputs.open_files(proposals=False, keep_untranslated=reports_empty).iter_chunks()
    keep_texts = bool(report or segments)
    result = check_chunks(
        chunks,
        glossary=inputs.resolve_glossary(glossary),
        checks=checks,
        skip=skip,
        fail_on=fail_on,
        keep_texts=keep_texts,
    )
    if segments:
        from mtgauge.scoring.work_list import write_findings

        write_findings(result.findings, segments)
    if report:
        from mtgauge.report.check_page import write_check_report

        write_check_report(result, report, title=title)
    shared.print_result(
        output_format, lambda: build_check_tables(result, output_format), lambda: build_check_json(result)
    )
    if result.failed:
        click.get_current_context().exit(1)
