"""The scores that rank the pairs: those of a metric, or precomputed ones."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.corpus.corpus import DEFAULT_SYSTEM, Corpus, concatenate_corpora, stack_systems
from mtgauge.corpus.formats.table import TableFile
from mtgauge.corpus.langs import collapse_langs
from mtgauge.errors import InputError, format_suggestion
from mtgauge.filtering.outcomes import Columns, Outcome, Outcomes, iter_kept_rows
from mtgauge.filtering.pair_source import PairSource
from mtgauge.filtering.selection import RowScores
from mtgauge.io.atomic import FilePath
from mtgauge.metrics.base import Metric
from mtgauge.metrics.precomputed import build_precomputed_metric
from mtgauge.metrics.registry import Options
from mtgauge.scoring.engine import Engine
from mtgauge.scoring.score_columns import ScoreValues, build_scored_corpus, join_score_table
from mtgauge.text.languages import parse_tag_pair
from mtgauge.translation.base import Translator

_BLOCK_ROWS = 1 << 16


class Ranking(NamedTuple):
    """The scores of the kept rows, with their metric and its signature."""

    row_scores: RowScores
    metric: Metric
    signature: str


def compute_ranking(
    source: PairSource,
    outcomes: Outcomes,
    metric: str,
    options: Options | None,
    is_round_trip: bool,
    back_translator: Translator | None,
) -> Ranking:
    """Score the kept rows. For a round trip, the references of `source` are the back-translated targets."""

    def iter_columns() -> Iterator[Columns]:
        for chunk in source.iter_chunks():
            yield [list(chunk.row_langs), chunk.sources or [], chunk.hypotheses, *chunk.references]

    def build_corpus(langs: list[str | None], sources: list[str], targets: list[str], *third: list[str]) -> Corpus:
        if is_round_trip:
            corpus = stack_systems({DEFAULT_SYSTEM: third[0]}, [sources], targets)
            langs = list(map({lang: _reverse_pair(lang) for lang in set(langs)}.get, langs))
        else:
            corpus = stack_systems({DEFAULT_SYSTEM: targets}, third, sources)
        if len(set(langs)) == 1:
            return replace(corpus, lang=langs[0])
        return replace(corpus, langs=[lang or "" for lang in langs])

    def iter_corpora() -> Iterator[Corpus]:
        # Metrics take their settings and weights from the references, so nothing is translated for this pass.
        for _, columns in iter_kept_rows(iter_columns, outcomes):
            yield build_corpus(*columns, *([columns[1]] if back_translator else []))

    def score_columns(columns: Columns) -> Float64Array:
        corpus = build_corpus(*columns, *([back_translator.translate(columns[2])] if back_translator else []))
        return engine.score_chunk(corpus)[0].segment_scores[scorer.name]

    engine = Engine(iter_corpora, metric, options, is_test_set=False)
    (scorer,) = engine.metrics.values()
    row_scores = RowScores(iter_columns, outcomes, score_columns, scorer.sign)
    engine.emit_notices()
    return Ranking(row_scores, scorer, engine.signatures[scorer.name])


def _reverse_pair(lang: str | None) -> str | None:
    source, target = tags = parse_tag_pair(lang)
    return str(tags._replace(source=target, target=source)) if source else None


def read_precomputed(
    source: PairSource, name: str, score_table: FilePath | None, scores: Mapping[str, ScoreValues] | None
) -> Float64Array:
    """Return each pair's value of the column `name`: from `scores`, else from `score_table`, else from `source`."""
    if scores is None and score_table is None:
        chunks = (_get_column(chunk, name, source.name) for chunk in source.iter_chunks())
        return np.concatenate(list(chunks))
    keys = collapse_langs(concatenate_corpora(list(map(_drop_texts, source.iter_chunks()))))
    if score_table is None:
        keys = replace(keys, systems={DEFAULT_SYSTEM: slice(0, len(keys))})
        return _get_column(build_scored_corpus(keys, None, None, None, scores), name, "scores")
    table = TableFile(score_table, scores=True).read()
    table = replace(table, columns={name: _get_column(table, name, str(score_table))})
    _ = (keys if table.langs else replace(keys, langs=None)).grid  # Two pairs with one key would get the same score.
    if keys.lang and table.langs:
        keys = replace(keys, langs=[keys.lang] * len(keys))
    return join_score_table(keys, table, str(score_table)).columns[name]


def _drop_texts(chunk: Corpus) -> Corpus:
    return Corpus(chunk.systems, chunk.seg_ids, [""] * len(chunk), lang=chunk.lang, langs=chunk.langs)


def _get_column(corpus: Corpus, name: str, location: str) -> Float64Array:
    columns = corpus.score_columns
    if name not in columns:
        hint = format_suggestion(name, columns) if columns else "Give a table of scores as score_table (--score-table)."
        raise InputError(f"{location} has no column of scores only={name!r} (--only). {hint}")
    return columns[name]


def build_precomputed_ranking(name: str, values: Float64Array, outcomes: Outcomes, lower_is_better: bool) -> Ranking:
    """Rank the kept rows by `values`, and drop those whose value is missing."""
    metric = build_precomputed_metric(name, values, lower_is_better=lower_is_better)
    outcomes[(outcomes == Outcome.KEPT) & ~np.isfinite(values)] = Outcome.NO_SCORE

    def iter_columns() -> Iterator[Columns]:
        return ([values[start : start + _BLOCK_ROWS].tolist()] for start in range(0, len(values), _BLOCK_ROWS))

    return Ranking(RowScores(iter_columns, outcomes, lambda columns: np.array(columns[0]), metric.sign), metric, "")
