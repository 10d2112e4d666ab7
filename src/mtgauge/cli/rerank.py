"""`mtgauge rerank`."""

import re
from dataclasses import replace
from itertools import chain
from typing import Any

import click
import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.cli import options as shared
from mtgauge.cli.inputs import Inputs, add_input_options
from mtgauge.corpus.corpus import Corpus, group_rows
from mtgauge.corpus.formats.detect import is_canary, open_plain_text
from mtgauge.corpus.segment_scores import Column, write_segments
from mtgauge.corpus.validation import check_pairing
from mtgauge.errors import InputError, emit_notice, format_suggestion
from mtgauge.io.delimited import escape_formula
from mtgauge.report.output.tables import Cell, Number, Table
from mtgauge.scoring.diagnostics import emit_output_notices
from mtgauge.scoring.score_columns import join_score_table
from mtgauge.studies.rerank import rerank

_LINE_BREAK = re.compile(r"\r?\n")


@click.command()
@add_input_options
@click.option(
    "-n", "--candidates", "count", type=click.IntRange(1), help="One HYP file has this many lines per source."
)
@click.option("-m", "--metric", "--metrics", default="chrf", show_default=True, metavar="NAME")
@shared.options_option
@click.option("--reference-free", is_flag=True, help="Score candidates against the source, not against each other.")
@click.option("--only", metavar="COLUMN", help="Select by this column of precomputed scores, in place of -m.")
@click.option("--lower-is-better", is_flag=False, flag_value="", metavar="[COLUMN]", help="Select its lowest score.")
@click.option("--score-table", metavar="FILE", help="Take that column from here, as from a saved --segments file.")
@shared.format_option
@shared.segments_option
def command(
    inputs: Inputs,
    count: int | None,
    metric: str,
    options: dict[str, str],
    reference_free: bool,
    only: str | None,
    lower_is_better: str | None,
    score_table: str | None,
    output_format: str,
    segments: str | None,
) -> None:
    """Print the best candidate for each source, one a line; any other --format adds its origin and score.

    Candidates come from several HYP files, from one with -n, or from a --table's rows with the same seg_id.

    \b
    mtgauge rerank samples.txt -n 64 -m chrf > best.txt
    mtgauge rerank a.txt b.txt c.txt -s src.txt -m semantic --reference-free
    """
    if inputs.references:
        raise InputError("rerank chooses without references; leave out -r.")
    shared.check_outputs(inputs.paths, segments=segments)
    if count:
        corpus = _read_candidate_blocks(inputs, count)
    else:
        # The output has a line for every source, WMT's canary line included.
        corpus = inputs.open_files(scores=bool(only), keep_canary=True).read()
    groups = _group_candidates(corpus)
    check_pairing(corpus)
    emit_output_notices(corpus)
    scores = _read_precomputed(inputs, corpus, only, lower_is_better, score_table)
    result = rerank(
        [[corpus.hypotheses[row] for row in rows] for rows in groups],
        corpus.sources and [corpus.sources[rows[0]] for rows in groups],
        metric,
        [corpus.langs[rows[0]] for rows in groups] if corpus.langs else corpus.lang,
        options,
        reference_free=reference_free,
        scores=None if scores is None else {str(only): [scores[rows] for rows in groups]},
        lower_is_better=lower_is_better is not None,
    )
    scores = np.empty(len(corpus))
    scores[np.concatenate(groups)] = np.concatenate(result.scores)
    if segments:
        columns: dict[str, Column] = {**({"lang": corpus.langs} if corpus.langs else {}), result.metric.name: scores}
        if result.penalties is not None:
            reasons = dict(zip(chain(*groups), chain(*result.penalties), strict=True))
            columns[f"{result.metric.name}_penalty"] = [reasons[row] for row in range(len(corpus))]
        write_segments(segments, corpus, columns)
    best_rows = [rows[index] for rows, index in zip(groups, result.indices, strict=True)]
    marked_texts = corpus.with_markup().hypotheses
    texts = [marked_texts[row] for row in best_rows]
    _report_altered_texts(texts, output_format)
    if output_format == "table":
        if not corpus.has_hypotheses:
            raise InputError("The table has no column mt to print. Give the HYP files and --score-table, or -f tsv.")
        click.echo("\n".join(_LINE_BREAK.sub(" ", text) for text in texts), color=True)
        return
    labels = {
        **({"lang": corpus.langs} if corpus.langs else {}),
        "seg_id": corpus.seg_ids,
        "system": corpus.system_names,
    }
    header = [*labels, "score", "mt"]
    selected: list[list[Any]] = [
        [*(column[row] for column in labels.values()), float(scores[row]), marked_texts[row]] for row in best_rows
    ]
    cells: list[list[Cell]] = [[*ids, Number(score, result.metric.digits), text] for *ids, score, text in selected]
    summary = {"metric": result.metric.name, "method": result.method, "signature": result.signature}
    shared.print_result(
        output_format,
        lambda: [Table(header, cells, notes=[f"{key}: {value}" for key, value in summary.items()])],
        lambda: {**summary, "segments": [dict(zip(header, row, strict=True)) for row in selected]},
    )


def _group_candidates(corpus: Corpus) -> list[list[int]]:
    rows_by_source: dict[object, list[int]] = {}
    for row, key in enumerate(zip(corpus.langs, corpus.seg_ids, strict=True) if corpus.langs else corpus.seg_ids):
        rows_by_source.setdefault(key, []).append(row)
    if len(rows_by_source) == len(corpus):
        raise InputError("Each source has only one candidate. Give several HYP files, -n, or rows that share a seg_id.")
    return list(rows_by_source.values())


def _read_precomputed(
    inputs: Inputs, corpus: Corpus, column: str | None, lower_is_better: str | None, score_table: str | None
) -> Float64Array | None:
    if column is None:
        if lower_is_better is not None or score_table:
            raise InputError("--lower-is-better and --score-table need a column of scores in --only.")
        return None
    # The canary line has no scores, and any of its candidates serves.
    texts = corpus.sources or corpus.hypotheses
    canary_ids = {seg_id for seg_id, text in zip(corpus.seg_ids, texts, strict=True) if is_canary(text)}
    rows = [row for row, seg_id in enumerate(corpus.seg_ids) if seg_id not in canary_ids]
    scores, corpus = np.zeros(len(corpus)), corpus.select_rows(rows) if canary_ids else corpus
    if score_table:
        corpus = join_score_table(corpus, inputs.read_score_table(score_table), score_table)
    columns = corpus.score_columns
    if column not in columns:
        hint = format_suggestion(column, columns) if columns else "The input has none; see --score-table."
        raise InputError(f"There is no column of scores named {column!r}. {hint}")
    if lower_is_better not in (None, "", column):
        raise InputError(f"--lower-is-better names {lower_is_better!r}, but --only names {column!r}.")
    scores[rows] = columns[column]
    return scores


def _report_altered_texts(texts: list[str], output_format: str) -> None:
    if output_format == "table":
        count, change = sum(1 for text in texts if _LINE_BREAK.search(text)), "have line breaks, printed as spaces"
    elif output_format == "tsv":
        count = sum(escape_formula(text) != text for text in texts)
        change = "start like a spreadsheet formula, and are printed after an apostrophe"
    else:
        return
    if count:
        emit_notice(f"{count:,} of the {len(texts):,} selected translations {change}. -f json prints them unchanged.")


def _read_candidate_blocks(inputs: Inputs, count: int) -> Corpus:
    """Read one file with `count` consecutive candidates per source. Each is named by its position among them."""
    if inputs.exclude_segments or inputs.exclude_domains:
        raise InputError(
            "-n groups consecutive lines, and cannot be combined with --exclude-segment or --exclude-domain."
        )
    corpus = replace(inputs, sources=None).open_files(keep_canary=True).read()
    if len(corpus.systems) > 1 or len(corpus) % count:
        raise InputError(f"-n {count} needs one file with a multiple of {count} lines; there are {len(corpus)}.")
    sources = list(open_plain_text(inputs.sources, inputs.encoding).iter_segments()) if inputs.sources else None
    if sources and len(sources) * count != len(corpus):
        raise InputError(
            f"{inputs.sources} has {len(sources)} lines, but the candidates are for {len(corpus) // count}."
        )
    return replace(
        corpus,
        systems=group_rows([str(row % count + 1) for row in range(len(corpus))]),
        seg_ids=[row // count + 1 for row in range(len(corpus))],
        sources=[source for source in sources for _ in range(count)] if sources else corpus.sources,
    )
