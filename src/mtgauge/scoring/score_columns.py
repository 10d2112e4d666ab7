"""Selection of the columns of precomputed scores, and of the metrics to compute beside them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.corpus.converters import Hypotheses, References, Texts, as_corpus
from mtgauge.corpus.corpus import DEFAULT_SYSTEM, Corpus
from mtgauge.errors import InputError, format_suggestion
from mtgauge.metrics.precomputed import PrecomputedMetric, build_precomputed_metric
from mtgauge.metrics.registry import GROUPS, MetricNames, Options, parse_metric_names
from mtgauge.scoring.engine import score_corpus
from mtgauge.scoring.results import Results
from mtgauge.text.languages import matches_language_pair

type ScoreValues = Iterable[float | None] | Mapping[str, Iterable[float | None]]
"""One number per segment, None or NaN where missing; for several systems, a mapping from their names to such lists."""


def collect_scores(
    corpus: Corpus,
    metrics: MetricNames | None,
    options: Options | None,
    default_metrics: MetricNames,
    *,
    only: Iterable[str] | None = None,
    lower_is_better: Iterable[str] = (),
    is_test_set: bool = False,
    spans: bool = False,
) -> Results:
    """Compute `metrics`, and add the precomputed columns of `corpus` as further metrics.

    Args:
        default_metrics: Computed if there are hypotheses and neither `metrics` nor `only` is set, except for those
            that a column is named after.
        only: The columns, or groups of metrics, to add. By default all but `is_human` and `human_*`.
        lower_is_better: The columns in which lower is better.
        is_test_set: As for `score_corpus`.
        spans: Likewise.
    """
    inverted_names = parse_names(lower_is_better)
    column_names = _select_columns(corpus, only)
    for name in (*column_names, *inverted_names):
        if name not in corpus.columns:
            hint = format_suggestion(name, corpus.columns) if corpus.columns else "The input has none."
            raise InputError(f"There is no column of scores named {name!r}. {hint}")
    if metrics and not corpus.has_hypotheses:
        names = ", ".join(parse_metric_names(metrics))
        raise InputError(f"Computing {names} requires hypotheses (--column mt=NAME), but the input has only scores.")
    if not metrics and only is None and corpus.has_hypotheses and (corpus.references or not column_names):
        metrics = [name for name in parse_metric_names(default_metrics) if name not in map(str.lower, column_names)]
    if options and not metrics and (only is not None or not corpus.has_hypotheses):
        raise InputError(
            f"options (-o) has {next(iter(options))!r}, but no metric is computed. Name one in metrics (-m)."
        )
    results = Results(corpus, {}, {})
    if metrics:
        results = score_corpus(corpus, metrics, options, is_test_set=is_test_set, spans=spans)
    for name in column_names:
        metric = build_precomputed_metric(name, corpus.columns[name], lower_is_better=name in inverted_names)
        if metric.title.lower() in (other.title.lower() for other in results.metrics.values()):
            title = f"{name} (given)"
            metric = replace(metric, title=title, name=title if name in results.metrics else name)
        results = add_column(results, metric, corpus.columns[name])
    return results


def add_column(results: Results, metric: PrecomputedMetric, values: Float64Array) -> Results:
    """Return a copy of `results` that also has `metric`, whose score for each row of the corpus is in `values`."""
    statistics = results.statistics | {metric.name: metric.build_statistics(values)}
    return replace(results, metrics=results.metrics | {metric.name: metric}, statistics=statistics)


def join_score_table(corpus: Corpus, table: Corpus, name: str) -> Corpus:
    """Return `corpus` with the numeric columns of `table`, such as a saved file of segment scores.

    Rows are matched by system and `seg_id`, and by language pair if both have one. `name` is for messages.
    """
    langs = _list_join_langs(corpus, table, name)
    has_one_system = len(corpus.systems) == len(table.systems) == 1
    keys, table_keys = (
        list(
            zip(
                part_langs,
                [""] * len(part) if has_one_system else part.system_names,
                map(str, part.seg_ids),
                strict=True,
            )
        )
        for part, part_langs in zip((corpus, table), langs, strict=True)
    )
    index_by_key = {key: index for index, key in enumerate(table_keys)}
    if len(index_by_key) < len(table):
        raise InputError(f"{name} has several rows for one system and seg_id.")
    for _, system, seg_id in (key for key in keys if key not in index_by_key):
        raise InputError(f"{name} has no row with seg_id {seg_id!r}{system and f' for the system {system!r}'}.")
    indices = [index_by_key[key] for key in keys]
    columns = {**corpus.columns, **{key: values[indices] for key, values in table.columns.items()}}
    return replace(corpus, columns=columns, human=corpus.human if table.human is None else table.human[indices])


def _list_join_langs(corpus: Corpus, table: Corpus, name: str) -> tuple[list[str], list[str]]:
    """Return the language pair of each row of `corpus` and of `table`, both in the spelling of `corpus`."""
    pairs, table_pairs = ([pair for pair in part.rows_by_lang if pair] for part in (corpus, table))
    if len(pairs) > 1 and not table_pairs:
        raise InputError(f"The input has the language pairs {', '.join(pairs)}, so {name} needs a column `lang`.")
    if not (pairs and table_pairs):
        return [""] * len(corpus), [""] * len(table)
    matches = {
        other: other if other in pairs else next((pair for pair in pairs if matches_language_pair(pair, other)), other)
        for other in table_pairs
    }
    if missing := [pair for pair in pairs if pair not in matches.values()]:
        raise InputError(f"{name} has no scores for the language pair {missing[0]}, only for {', '.join(table_pairs)}.")
    table_langs = table.langs or table_pairs * len(table)
    return corpus.langs or pairs * len(corpus), [matches.get(lang, lang) for lang in table_langs]


def parse_names(names: Iterable[str]) -> list[str]:
    """Split one string or several at commas, into distinct names."""
    joined = names if isinstance(names, str) else ",".join(names)
    return list(dict.fromkeys(filter(None, map(str.strip, joined.split(",")))))


def _select_columns(corpus: Corpus, only: Iterable[str] | None) -> list[str]:
    if only is None:
        return [name for name in corpus.columns if not name.lower().startswith(("human_", "is_human"))]
    groups = {name: members for name, members in GROUPS.items() if name not in corpus.columns}
    return list(dict.fromkeys(member for name in parse_names(only) for member in groups.get(name, [name])))


def build_scored_corpus(
    hypotheses: Hypotheses | Corpus | None,
    references: References | None,
    sources: Texts | None,
    lang: str | Iterable[str] | None,
    scores: Mapping[str, ScoreValues] | None,
    human: ScoreValues | None = None,
) -> Corpus:
    """Build a corpus with `scores` as its columns. Without `hypotheses`, the scores determine its rows."""
    columns = {name: _parse_scores(values, name) for name, values in dict({} if scores is None else scores).items()}
    human_scores = None if human is None else _parse_scores(human, "human")
    if hypotheses is not None:
        corpus = as_corpus(hypotheses, references, sources, lang=lang)
    elif first_column := human_scores or next(iter(columns.values()), None):
        blank_texts = {system: [""] * len(values) for system, values in first_column.items()}
        corpus = replace(as_corpus(blank_texts, references, sources, lang=lang), has_hypotheses=False)
    else:
        raise InputError("The input is empty: pass hypotheses or scores.")
    aligned_columns = {name: _align_scores(corpus, column, name) for name, column in columns.items()}
    aligned_human = corpus.human if human_scores is None else _align_scores(corpus, human_scores, "human")
    return replace(corpus, columns={**corpus.columns, **aligned_columns}, human=aligned_human)


def _parse_scores(scores: Any, name: str) -> dict[str, Float64Array]:
    """Convert `ScoreValues` to one array per system."""
    try:
        return {
            str(system): np.array(values if hasattr(values, "__array__") else list(values), np.float64, ndmin=1)
            for system, values in (scores if isinstance(scores, Mapping) else {DEFAULT_SYSTEM: scores}).items()
        }
    except (TypeError, ValueError) as error:
        raise InputError(f"The scores of {name!r} must be numbers, with None for a missing one ({error}).") from error


def _align_scores(corpus: Corpus, system_scores: dict[str, Float64Array], name: str) -> Float64Array:
    """Return one score per row of `corpus`, with NaN for the systems that `system_scores` lacks."""
    column = np.full(len(corpus), np.nan)
    for system, values in system_scores.items():
        if system not in corpus.systems:
            raise InputError(f"Key the scores of {name!r} by system. {format_suggestion(system, corpus.systems)}")
        rows = corpus.systems[system]
        if values.shape != column[rows].shape:
            raise InputError(f"The scores of {name!r} have shape {values.shape}; expected {column[rows].shape}.")
        column[rows] = values
    return column
