"""`mtgauge score`."""

import click

from mtgauge.cli import options as shared
from mtgauge.cli.inputs import Inputs, add_input_options
from mtgauge.errors import InputError
from mtgauge.report.output.breakdowns import build_breakdown_tables
from mtgauge.report.output.score import build_score_json, build_score_table
from mtgauge.scoring.api import open_executor, score_files
from mtgauge.scoring.engine import score_corpus
from mtgauge.scoring.results import CorpusScores, Results
from mtgauge.scoring.work_list import SegmentOutput

glossary_option = click.option(
    "--glossary", metavar="FILE", help="Add violations of these terms to the reasons of --with-text."
)


@click.command()
@add_input_options
@shared.add_metric_options()
@shared.format_option
@shared.work_list_options
@glossary_option
@shared.report_option
@shared.title_option
@click.option("--ray", is_flag=False, flag_value="local", metavar="[ADDRESS]", help="Run on Ray, here or on a cluster.")
@click.option("--checkpoint", metavar="DIR", help="Save finished chunks here.  [default: the --segments file + .job]")
@click.option("--restart", is_flag=True, help="Discard an unfinished job instead of resuming it.")
def command(
    inputs: Inputs,
    metrics: tuple[str, ...],
    options: dict[str, str],
    output_format: str,
    segments: str | None,
    with_text: bool,
    worst: str | None,
    glossary: str | None,
    report: str | None,
    title: str | None,
    ray: str | None,
    checkpoint: str | None,
    restart: bool,
) -> None:
    """Score translations: one HYP file per system ('-' is standard input), or a --table.

    \b
    mtgauge score a.txt b.txt -r ref.txt -l en-de
    mtgauge score --table outputs.csv -m lexical --segments scores.tsv
    """
    shared.check_outputs([*inputs.paths, glossary], segments=segments, report=report)
    files, terms = inputs.open_files(), inputs.resolve_glossary(glossary)
    results: Results | CorpusScores
    if report is None:
        results = score_files(
            files,
            metrics,
            options,
            segments=segments,
            checkpoint=checkpoint,
            restart=restart,
            ray=ray,
            with_text=with_text,
            worst=worst,
            glossary=terms,
        )
    else:
        from mtgauge.report.html import write_score_report

        if checkpoint:
            raise InputError("--report needs all segments in memory and cannot resume; leave out --checkpoint.")
        output, corpus = SegmentOutput(segments, with_text, worst, terms), files.read()
        output.check_row_count(len(corpus))
        with open_executor(ray) as executor:
            results = score_corpus(corpus, metrics, options, executor=executor)
        output.write_results(results)
        write_score_report(results, report, title=title)
    shared.print_result(
        output_format,
        lambda: [build_score_table(results, use_titles=output_format != "tsv"), *build_breakdown_tables(results)],
        lambda: build_score_json(results, results.notices),
    )
