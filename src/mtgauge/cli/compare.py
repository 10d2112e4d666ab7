"""`mtgauge compare`."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import click

from mtgauge.cli import options as shared
from mtgauge.cli.inputs import Inputs, add_input_options
from mtgauge.cli.score import glossary_option
from mtgauge.cli.statistics import alpha_option, precomputed_score_options, seed_option
from mtgauge.corpus.corpus import Corpus
from mtgauge.corpus.formats.text import TextFiles
from mtgauge.errors import InputError
from mtgauge.metrics.registry import DEFAULT_METRICS
from mtgauge.report.output.compare import SUBSET_KEYS, TABLE_KEYS, build_comparison_tables, check_table_keys
from mtgauge.report.output.compare_json import build_comparison_json
from mtgauge.scoring.engine import Engine
from mtgauge.scoring.score_columns import join_score_table
from mtgauge.scoring.work_list import SegmentOutput
from mtgauge.studies.compare import compare_chunks, score_systems
from mtgauge.studies.compare_result import Comparison, check_tolerance
from mtgauge.studies.compare_strata import DEFAULT_RESAMPLES, ComparisonConfig


@click.command()
@add_input_options
@shared.add_metric_options(None)
@precomputed_score_options
@click.option("--score-table", metavar="FILE", help="Take columns of scores from here, as from a --segments file.")
@click.option("--test", type=click.Choice(DEFAULT_RESAMPLES), default="bootstrap", show_default=True, help="Test type.")
@click.option("--all-pairs", is_flag=True, help="Test every pair of systems, and form rank clusters.")
@click.option("--resamples", type=int, help="[default: 1,000 for bootstrap, 10,000 for randomisation, or as needed]")
@alpha_option
@seed_option
@click.option("--by-document/--by-segment", default=True, help="The resampling unit if documents are given.")
@click.option("--by", multiple=True, type=click.Choice(SUBSET_KEYS), help="Also print scores by subset.")
@click.option("--show", type=click.Choice(TABLE_KEYS), help="Print only this table.")
@click.option("--fail-on", type=click.Choice(["worse"]), help="Exit with 1 if a system is significantly worse.")
@click.option("--tolerance", type=float, metavar="X", help="With --fail-on, accept losses of up to X points.")
@shared.format_option
@shared.work_list_options
@glossary_option
@shared.report_option
@shared.title_option
def command(
    inputs: Inputs,
    metrics: tuple[str, ...],
    options: dict[str, str],
    only: tuple[str, ...],
    lower_is_better: tuple[str, ...],
    score_table: str | None,
    by: tuple[str, ...],
    show: str | None,
    fail_on: str | None,
    tolerance: float | None,
    output_format: str,
    segments: str | None,
    with_text: bool,
    worst: str | None,
    glossary: str | None,
    report: str | None,
    title: str | None,
    **kwargs: Any,
) -> None:
    """Test which differences between systems are statistically significant. The first system is the baseline.

    The default metrics are bleu, chrf and ter, unless --only selects columns of precomputed scores.

    \b
    mtgauge compare baseline.txt new.txt -r ref.txt -l en-de --fail-on worse
    mtgauge compare sys/*.txt -r ref.txt --docs docs.txt --all-pairs --report systems.html
    mtgauge compare --table rated.csv --only comet,human -f latex
    """
    config = ComparisonConfig(**kwargs)
    if tolerance is not None and not fail_on:
        raise InputError("--tolerance needs --fail-on worse.")
    check_tolerance(tolerance or 0)
    shared.check_outputs([*inputs.paths, score_table, glossary], segments=segments, report=report)
    output = SegmentOutput(segments, with_text, worst, inputs.resolve_glossary(glossary))
    reads_scores = bool(only or lower_is_better or score_table)
    files = inputs.open_files(scores=reads_scores)
    if isinstance(files, TextFiles) and not (segments or report or reads_scores):
        engine = Engine(files.iter_chunks, metrics or DEFAULT_METRICS, options)
        comparison = replace(compare_chunks(engine.iter_results(), config), output_counts=engine.count_outputs())
    else:
        corpus = files.read() if reads_scores or metrics else _read_texts_or_scores(files, inputs)
        if score_table:
            corpus = join_score_table(corpus, inputs.read_score_table(score_table), score_table)
        output.check_row_count(len(corpus))
        results = score_systems(corpus, metrics, options, only or None, lower_is_better, uses_columns=reads_scores)
        comparison = compare_chunks([results], config, results)
    check_table_keys(comparison, "--by", by)
    check_table_keys(comparison, "--show", [show] if show else [])
    failures = _describe_regressions(comparison, tolerance or 0) if fail_on else []
    if comparison.results:
        output.write_results(comparison.results)
    if report:
        from mtgauge.report.comparison_page import write_compare_report

        write_compare_report(comparison, report, title=title)
    shared.print_result(
        output_format,
        lambda: build_comparison_tables(comparison, output_format, by, show),
        lambda: {
            **build_comparison_json(comparison, [*by, show or ""]),
            **({"regressions": failures} if fail_on else {}),
        },
    )
    if failures:
        raise click.ClickException("\n".join(["--fail-on worse found a significant regression.", *failures]))


def _read_texts_or_scores(files: Any, inputs: Inputs) -> Corpus:
    """Read the translations or, from a table that has none such as a saved file of segment scores, the scores."""
    try:
        corpus: Corpus = files.read()
    except InputError:
        with suppress(InputError):
            corpus = inputs.open_files(scores=True).read()
            if corpus.columns and not corpus.has_hypotheses:
                return corpus
        raise
    return corpus


def _describe_regressions(comparison: Comparison, tolerance: float) -> list[str]:
    descriptions = []
    for name, lang, test in comparison.find_regressions(tolerance):
        metric, scope = comparison.standings[name].metric, f" in {lang}" if lang else ""
        loss = f"{metric.title} ({test.delta:+.{metric.digits}f})"
        descriptions.append(f"{test.system!r} is worse than {test.against!r} on {loss}{scope}.")
    return descriptions
