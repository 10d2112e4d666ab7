"""`mtgauge meta`."""

from typing import Any

import click

from mtgauge.cli import options as shared
from mtgauge.cli.inputs import Inputs, add_table_options
from mtgauge.cli.statistics import alpha_option, precomputed_score_options, seed_option
from mtgauge.corpus.exclusions import Exclusions
from mtgauge.corpus.mtme import read_mtme
from mtgauge.corpus.segment_scores import write_segments
from mtgauge.errors import InputError
from mtgauge.report.output.meta import build_meta_json, build_meta_tables
from mtgauge.stats.agreement import measures
from mtgauge.studies.meta import meta
from mtgauge.studies.metric_ranking import CAMPAIGN_MEASURES, TESTS

_MEASURES = [*measures(), *CAMPAIGN_MEASURES]


@click.command()
@add_table_options
@click.option("--mtme", metavar="DIR", help="A test set in the layout of mt-metrics-eval, instead of --table.")
@click.option("--mtme-human", metavar="NAME", help="Its human scores.  [default: the official ones]")
@click.option("--mtme-ref", metavar="NAME", help="Its reference.  [default: the official one]")
@shared.add_metric_options(None)
@precomputed_score_options
@click.option("--rank-by", type=click.Choice(_MEASURES), metavar="MEASURE", help="[default: seg_acc_eq]")
@click.option("--test", type=click.Choice(TESTS), help="For ranks.  [default: perm-input; for sys_*, perm-both]")
@click.option("--trials", default=1000, show_default=True, help="Maximum number of permutations per pair of metrics.")
@alpha_option
@seed_option
@shared.format_option
@shared.segments_option
@shared.report_option
@shared.title_option
def command(
    inputs: Inputs,
    mtme: str | None,
    mtme_human: str | None,
    mtme_ref: str | None,
    only: tuple[str, ...],
    output_format: str,
    segments: str | None,
    report: str | None,
    title: str | None,
    **kwargs: Any,
) -> None:
    """Evaluate metrics against human scores: the input's columns of scores, and those of -m (bleu,chrf,ter).

    \b
    mtgauge meta --table rated.csv -l en-de -m chrf,semantic --report meta.html
    mtgauge meta --table scores.tsv --column human=mqm --lower-is-better human,metricx
    mtgauge meta --mtme mt-metrics-eval-v2/wmt22 -l zh-en --rank-by sys_spa
    mtgauge meta --mtme mt-metrics-eval-v2/wmt24 -l en-de,en-es,ja-zh
    """
    if bool(inputs.tables) == bool(mtme) or (inputs.columns if mtme else mtme_human or mtme_ref):
        raise InputError("Pass either --table FILE, with any --column, or --mtme DIR, with any --mtme-*.")
    shared.check_outputs([*inputs.paths, mtme], segments=segments, report=report)
    if mtme:
        exclusions = Exclusions(inputs.exclude_systems, inputs.exclude_domains, inputs.exclude_segments)
        (corpus,) = exclusions.filter_chunks([read_mtme(mtme, inputs.lang, human=mtme_human, reference=mtme_ref)])
    else:
        corpus = inputs.open_files(scores=True).read()
    result = meta(corpus, only=only or None, **kwargs)
    if segments:
        columns = {name: values for name, values in result.results.segment_columns.items() if name != result.control}
        write_segments(segments, result.results.corpus, {"human": result.human.segments, **columns})
    if report:
        from mtgauge.report.agreement_page import write_meta_report

        write_meta_report(result, report, title=title)
    shared.print_result(
        output_format, lambda: build_meta_tables(result, output_format), lambda: build_meta_json(result)
    )
