"""`mtgauge explain`."""

import click

from mtgauge.cli import options as shared
from mtgauge.cli.inputs import Inputs, add_input_options

_DEFAULT_WORST = 10


@click.command("explain")
@add_input_options
@click.option("-m", "--metric", default="bivert", show_default=True, help="bivert, xcomet or judge.")
@shared.options_option
@click.option(
    "--worst",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"Explain each system's N worst segments.  [default: {_DEFAULT_WORST}; all for json and tsv]",
)
@click.option("--segment", "seg_ids", multiple=True, metavar="ID", help="Only this segment or line; may be repeated.")
@shared.format_option
@shared.segments_option
@shared.with_text_option
@shared.report_option
@shared.title_option
def command(
    inputs: Inputs,
    metric: str,
    options: dict[str, str],
    worst: int | None,
    seg_ids: tuple[str, ...],
    output_format: str,
    segments: str | None,
    with_text: bool,
    report: str | None,
    title: str | None,
) -> None:
    """Show where segments lost points, each system's types of error, and what separates two systems.

    \b
    mtgauge explain hyp.de -r ref.de -l en-de --report why.html
    mtgauge explain hyp.de -s src.en -l en-de --segment 17
    mtgauge explain a.de b.de -s src.en -r ref.de -l en-de -m xcomet
    """
    from mtgauge.report.output.explain import build_explanation_json, build_explanation_tables
    from mtgauge.scoring.work_list import SegmentOutput
    from mtgauge.studies.explain import explain

    shared.check_outputs(inputs.paths, segments=segments, report=report)
    output = SegmentOutput(segments, with_text, None)
    if worst is None and not seg_ids and output_format not in ("json", "tsv"):
        worst = _DEFAULT_WORST
    result = explain(inputs.open_files().read(), options=options, metric=metric, worst=worst, seg_ids=seg_ids)
    output.write_results(result.results)
    if report:
        from mtgauge.report.explanations_page import write_explanation_report

        write_explanation_report(result, report, title=title)
    shared.print_result(
        output_format, lambda: build_explanation_tables(result, output_format), lambda: build_explanation_json(result)
    )
