"""`mtgauge correlate`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from mtgauge.cli import options as shared
from mtgauge.cli.inputs import Inputs, add_input_options
from mtgauge.cli.statistics import precomputed_score_options, seed_option
from mtgauge.corpus.corpus import concatenate_corpora
from mtgauge.corpus.datasets import Dataset, find_datasets, is_dataset
from mtgauge.corpus.segment_scores import SEGMENT_SUFFIXES, write_segments
from mtgauge.errors import InputError
from mtgauge.io.atomic import FilePath
from mtgauge.io.output_guard import Output, guard_outputs
from mtgauge.report.output.correlate import build_correlation_json, build_correlation_tables
from mtgauge.stats.correlation import GRADES, METHODS, Method
from mtgauge.studies.correlate import CorrelationResult, correlate
from mtgauge.studies.datasets import both_directions
from mtgauge.text.languages import parse_language_pair


@click.command()
@add_input_options
@click.option("--parallel", nargs=2, metavar="FILE FILE", help="A parallel corpus, to translate both ways; needs -l.")
@click.option("--forward", metavar="NAME", help="Translator of its first file, as for 'mtgauge translate'.")
@click.option("--backward", metavar="NAME", help="Translator of its second file.")
@shared.add_metric_options(None)
@precomputed_score_options
@click.option("--sample", type=int, metavar="N", help="Use N random segments of each data set.")
@seed_option
@click.option("--method", "methods", multiple=True, type=click.Choice(METHODS), help="[default: pearson]")
@click.option("--grades", type=click.Choice(list(GRADES)), default=5, show_default=True, help="Scale of strength.")
@click.option("--redundant-from", default=0.95, show_default=True, help="Minimum Spearman of a redundant pair.")
@click.option("--plots", type=click.Path(file_okay=False), metavar="DIR", help="Write heatmaps to this directory.")
@click.option("--plot-format", multiple=True, type=click.Choice(["png", "svg", "pdf"]), help="[default: png]")
@shared.format_option
@click.option("--segments", metavar="FILE|DIR", help="Write segment scores; in a directory, NAME.tsv per data set.")
@shared.report_option
@shared.title_option
def command(
    inputs: Inputs,
    parallel: tuple[str, str] | None,
    forward: str | None,
    backward: str | None,
    only: tuple[str, ...],
    methods: tuple[Method, ...],
    grades: int,
    plots: str | None,
    plot_format: tuple[str, ...],
    output_format: str,
    segments: str | None,
    report: str | None,
    title: str | None,
    **kwargs: Any,
) -> None:
    """Correlate metrics with each other: the input's columns of scores, and those of -m (lexical).

    Instead of HYP files and -r, pass any number of data sets: directories, tables or TOML manifests.

    \b
    mtgauge correlate hyp.txt -r ref.txt -l en-de
    mtgauge correlate outputs/ -m eleven --sample 300 --plots figures --report study.html
    mtgauge correlate --parallel text.en text.zh -l en-zh --forward my-en-zh --backward my-zh-en
    """
    if not (parallel or forward or backward):
        datasets = _find_input_datasets(inputs)
    elif not parallel or any(inputs.paths):
        raise InputError("--forward and --backward translate a --parallel corpus, which must be the only input.")
    else:
        corpus = replace(inputs, hypotheses=parallel[:1], references=parallel[1:]).open_files().read()
        sides, sample, seed = (corpus.hypotheses, corpus.references[0]), kwargs["sample"], kwargs["seed"]
        datasets = both_directions(
            *sides, inputs.lang, forward, backward, sample=sample, seed=seed, encoding=inputs.encoding
        )
    segment_paths = _get_segment_paths(segments, [dataset.name for dataset in datasets]) if segments else []
    input_paths = [*inputs.paths, *(parallel or ()), *(path for dataset in datasets for path in dataset.paths)]
    segment_outputs = [Output("--segments", path, SEGMENT_SUFFIXES) for path in segment_paths]
    shared.check_outputs(input_paths, *segment_outputs, report=report)
    if plots and not Path(plots).parent.is_dir():
        raise InputError(f"Cannot write to {plots}: the directory {Path(plots).parent} does not exist.")
    result = correlate(data=datasets, only=only or None, keep_segments=bool(segments or report), **kwargs)
    methods = tuple(dict.fromkeys(methods)) or ("pearson",)
    if segments:
        _write_dataset_segments(segments, result, input_paths)
    if plots:
        from mtgauge.report.figures import write_heatmaps

        for method in methods:
            write_heatmaps(result, plots, method, plot_format or ["png"])
    if report:
        from mtgauge.report.correlations_page import write_correlate_report

        write_correlate_report(result, report, methods[0], grades, title=title)
    build_tables = partial(build_correlation_tables, result, methods, grades, output_format)
    shared.print_result(output_format, build_tables, partial(build_correlation_json, result, grades))


def _find_input_datasets(inputs: Inputs) -> list[Dataset]:
    paths = [*inputs.hypotheses, *inputs.tables]
    if paths and not (inputs.references or inputs.sources or inputs.test_set):
        if inputs.resegment or inputs.documents or inputs.domains:
            raise InputError("--resegment, --docs and --domains apply to HYP files with -r, and not to data sets.")
        for path in inputs.hypotheses:
            if not is_dataset(path):
                raise InputError(f"{path} is not a directory, a table or a .toml manifest. For hypotheses, add -r REF.")
        return find_datasets(paths, inputs.lang, inputs.columns, **inputs.table_options)
    return [Dataset("-".join(filter(None, parse_language_pair(inputs.lang))) or "data", inputs.open_files().read)]


def _write_dataset_segments(segments: str, result: CorrelationResult, input_paths: Sequence[FilePath | None]) -> None:
    """Write a file per data set, or the language pairs of one table into one file."""
    parts = {dataset.name: dataset.results for dataset in result.datasets if dataset.results}
    if Path(segments).is_dir() or len(parts) == 1:
        for path, part in zip(_get_segment_paths(segments, list(parts)), parts.values(), strict=True):
            with guard_outputs([Output("--segments", path)], input_paths):  # A pair's file name is known only now.
                write_segments(path, part.corpus, part.segment_columns)
        return
    corpus = concatenate_corpora([replace(part.corpus, columns=part.segment_scores) for part in parts.values()])
    penalties = {
        f"{name}_penalty": [
            reason for part in parts.values() for reason in part.segment_penalties.get(name, [""] * len(part.corpus))
        ]
        for name in result.metrics
        if any(name in part.segment_penalties for part in parts.values())
    }
    write_segments(segments, corpus, {"lang": corpus.langs or [], **corpus.columns, **penalties})


def _get_segment_paths(segments: str, names: list[str]) -> list[Path]:
    if Path(segments).is_dir():
        return [Path(segments, f"{name}.tsv") for name in names]
    if len(names) > 1:
        raise InputError(f"For {len(names)} data sets, --segments must be an existing directory, got {segments}.")
    return [Path(segments)]
