"""Choosing the best of several candidate translations per source."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.corpus.converters import Texts, as_corpus, as_list, as_text_column
from mtgauge.corpus.corpus import Corpus
from mtgauge.errors import InputError, emit_notice, record_notices
from mtgauge.metrics.base import Metric
from mtgauge.metrics.model_metric import ModelMetric
from mtgauge.metrics.penalties import PENALTY_REASONS
from mtgauge.metrics.registry import Options, parse_metric_name
from mtgauge.progress import track_progress
from mtgauge.scoring.engine import Engine, score_corpus
from mtgauge.scoring.pair_run import build_metric_batch
from mtgauge.scoring.results import Results
from mtgauge.scoring.score_columns import build_scored_corpus, collect_scores
from mtgauge.text.normalization import normalize_text
from mtgauge.threads import map_in_order

MAX_CANDIDATES = 4096
"""Per source. Minimum Bayes risk scores every pair of candidates."""


@dataclass(frozen=True, eq=False)
class RerankResult:
    """The result of `rerank`. Each list has one entry per source.

    Attributes:
        best: The selected candidate.
        indices: Its index among the candidates.
        scores: The score of every candidate.
        metric: The metric that scored them.
        method: `minimum Bayes risk`, `reference-free` or `precomputed`.
        signature: The signature of the metric.
        penalties: The reason for each candidate's penalty, or "" for none; None if the metric has no penalty rule.
        notices: The notices of the run.
    """

    best: list[str]
    indices: list[int]
    scores: list[Float64Array]
    metric: Metric
    method: str
    signature: str
    penalties: list[list[str]] | None = None
    notices: tuple[str, ...] = ()


def pairwise(
    hypotheses: Texts,
    references: Texts | None = None,
    metric: str = "chrf",
    source: str | None = None,
    lang: str | None = None,
    options: Options | None = None,
) -> Float64Array:
    """Score each hypothesis of one source against each reference.

    Args:
        hypotheses: The texts of the rows.
        references: The texts of the columns; by default the hypotheses.
        metric: The name of one metric.
        source: The source text, for a metric that uses it.
        lang: As for `score`.
        options: As for `score`.

    Returns:
        The segment scores, [hypotheses, references].

    Raises:
        InputError: There are no texts, or more than `MAX_CANDIDATES`.
    """
    rows = as_text_column(hypotheses, "hypotheses")
    columns = [] if references is None else as_text_column(references, "references")
    corpus = _build_corpus([rows + columns], None if source is None else [source], lang)
    matrix = _score_pairs(_build_pairwise_engine(corpus, metric, options), corpus)
    return matrix if references is None else matrix[: len(rows), len(rows) :]


def rerank(
    candidates: Iterable[Texts],
    sources: Texts | None = None,
    metric: str = "chrf",
    lang: str | Iterable[str] | None = None,
    options: Options | None = None,
    *,
    reference_free: bool = False,
    scores: Mapping[str, Iterable[Iterable[float | None]]] | None = None,
    lower_is_better: bool = False,
) -> RerankResult:
    """Select the best candidate for each source. Of candidates with equal scores, the first is selected.

    By minimum Bayes risk, a candidate's score is its mean against all candidates as references, itself and repeats
    included.

    Args:
        candidates: `candidates[i]` lists the translations of source i.
        sources: The source texts, for a metric that uses them.
        metric: The name of one metric.
        lang: As for `score`; a list has the pair of each source.
        options: As for `score`.
        reference_free: Score each candidate against its source, in place of minimum Bayes risk.
        scores: Select by one precomputed score in place of `metric`: its name, and its values in the shape of
            `candidates`. A candidate with None or NaN is never selected.
        lower_is_better: Whether that holds for `scores`.

    Returns:
        The selected candidates and all scores.

    Raises:
        InputError: A source has no candidate or more than `MAX_CANDIDATES`, or `sources` has another length.
    """
    entries = as_list(candidates, "candidates")
    if any(isinstance(entry, str) for entry in entries):
        raise InputError("candidates[i] must be the list of candidates of source i; for one source, pass [candidates].")
    groups = [as_text_column(entry, f"candidates[{index}]") for index, entry in enumerate(entries)]
    source_texts = None if sources is None else as_text_column(sources, "sources")
    corpus = _build_corpus(groups, source_texts, lang)
    name = parse_metric_name(metric)
    with record_notices() as notices:
        result = _rerank_groups(corpus, groups, name, options, reference_free, scores, lower_is_better)
    return replace(result, notices=tuple(notices))


def _rerank_groups(
    corpus: Corpus,
    groups: list[list[str]],
    name: str,
    options: Options | None,
    reference_free: bool,
    scores: Mapping[str, Iterable[Iterable[float | None]]] | None,
    lower_is_better: bool,
) -> RerankResult:
    engine = None if reference_free or scores is not None else _build_pairwise_engine(corpus, name, options)
    if scores is not None:
        if options:
            raise InputError(f"options (-o) has {next(iter(options))!r}, but scores (--only) needs no metric.")
        results, method = _collect_precomputed(corpus, groups, scores, lower_is_better), "precomputed"
    elif engine and engine.metrics[name].uses_references:
        reasons = _find_candidate_penalties(engine, corpus)
        return _select_best(
            groups, *_compute_expected_scores(engine, corpus, groups, reasons), "minimum Bayes risk", reasons
        )
    else:
        results, method = score_corpus(corpus, name, options, is_test_set=False), "reference-free"
    ((name, scorer),) = results.metrics.items()
    group_scores = np.split(results.segment_scores[name], np.cumsum([len(group) for group in groups[:-1]], dtype=int))
    return _select_best(
        groups, group_scores, scorer, results.signatures[name], method, results.segment_penalties.get(name)
    )


def _find_candidate_penalties(engine: Engine, corpus: Corpus) -> list[str] | None:
    """Return the reason for each row's penalty against the other candidates, and count the reasons in a notice."""
    reasons, has_rules = [""] * len(corpus), False
    for lang, part in corpus.split_by_lang().items():
        (metric,) = engine.runs[lang].metrics.values()
        if not isinstance(metric, ModelMetric):
            return None
        rules = metric.penalty_rules
        has_rules |= rules.checks_copies or rules.checks_language
        penalties = rules.find_penalties(build_metric_batch(part, [metric])[0])
        for row, penalty in zip(corpus.rows_by_lang[lang].tolist(), penalties, strict=True):
            reasons[row] = PENALTY_REASONS[penalty.name] if penalty else ""
    if counts := Counter(filter(None, reasons)):
        details = ", ".join(f"{reason}: {count:,}" for reason, count in counts.items())
        emit_notice(f"{metric.name} penalised {counts.total():,} of {len(corpus):,} candidates ({details}).")
    return reasons if has_rules else None


def _compute_expected_scores(
    engine: Engine, corpus: Corpus, groups: list[list[str]], reasons: list[str] | None
) -> tuple[list[Float64Array], Metric, str]:
    """Return each candidate's mean score against its group, the metric, and its signature."""
    (metric,) = engine.metrics.values()
    starts = np.cumsum([0, *map(len, groups)]).tolist()

    def score_group(index: int) -> Float64Array:
        row = starts[index]
        lang = corpus.langs[row] if corpus.langs else corpus.lang
        group = _build_corpus([groups[index]], corpus.sources and [corpus.sources[row]], lang)
        matrix = _score_pairs(engine, group)
        if reasons is not None and group.sources:
            # As the reference, a name kept from the source agrees with every literal translation, and would lose to
            # one even in the majority. So its agreement with each candidate is the lower of the two directions.
            source = normalize_text(group.sources[0])
            for column, text in enumerate(groups[index]):
                if not reasons[row + column] and normalize_text(text) == source:
                    matrix[:, column] = np.minimum(matrix[:, column], matrix[column])
        means: Float64Array = matrix.mean(axis=1)
        return means

    scores = []
    with track_progress("Reranking", len(groups)) as advance:
        for means in map_in_order(score_group, range(len(groups)), metric.threaded):
            scores.append(means)
            advance(1)
    return scores, metric, engine.signatures[metric.name]


def _collect_precomputed(
    corpus: Corpus,
    groups: list[list[str]],
    scores: Mapping[str, Iterable[Iterable[float | None]]],
    lower_is_better: bool,
) -> Results:
    if len(scores) != 1:
        raise InputError(f"scores (--only) must name one column to select by, but names {len(scores)}.")
    ((name, values),) = scores.items()
    rows = [as_list(row, f"scores[{name!r}][{index}]") for index, row in enumerate(values)]
    if list(map(len, rows)) != list(map(len, groups)):
        raise InputError(f"scores[{name!r}] must have one list per source, with one score per candidate.")
    corpus = build_scored_corpus(corpus, None, None, None, {name: [value for row in rows for value in row]})
    return collect_scores(corpus, None, None, (), only=[name], lower_is_better=[name] if lower_is_better else ())


def _select_best(
    groups: list[list[str]],
    scores: list[Float64Array],
    metric: Metric,
    signature: str,
    method: str,
    reasons: list[str] | None,
) -> RerankResult:
    indices = []
    for number, group_scores in enumerate(scores, 1):
        if np.isnan(group_scores).all():
            raise InputError(f"No candidate of source {number} has a score in {metric.name!r}.")
        indices.append(int(np.argmax(np.nan_to_num(metric.sign * group_scores, nan=-np.inf))))
    best = [group[index] for group, index in zip(groups, indices, strict=True)]
    remaining = iter(reasons or ())
    penalties = None if reasons is None else [list(islice(remaining, len(group))) for group in groups]
    return RerankResult(best, indices, scores, metric, method, signature, penalties)


def _build_corpus(groups: Sequence[list[str]], sources: list[str] | None, lang: str | Iterable[str] | None) -> Corpus:
    if not groups or not all(groups):
        raise InputError("Every source needs at least one candidate.")

    def repeat_per_candidate(column: list[str], name: str) -> list[str]:
        if len(column) != len(groups):
            raise InputError(f"There are {len(groups)} lists of candidates but {len(column)} {name}.")
        return [value for value, group in zip(column, groups, strict=True) for _ in group]

    row_sources = None if sources is None else repeat_per_candidate(sources, "sources")
    if lang is not None and not isinstance(lang, str):
        lang = repeat_per_candidate(as_text_column(lang, "lang"), "language pairs")
    return as_corpus([text for group in groups for text in group], None, row_sources, lang=lang)


def _build_pairwise_engine(corpus: Corpus, metric: str, options: Options | None) -> Engine:
    """Prepare `metric` for candidates that serve as each other's references."""
    return Engine(
        replace(corpus, references=(corpus.hypotheses,)), parse_metric_name(metric), options, is_test_set=False
    )


def _score_pairs(engine: Engine, group: Corpus) -> Float64Array:
    if len(group) > MAX_CANDIDATES:
        raise InputError(f"A source has {len(group):,} candidates, and the limit is {MAX_CANDIDATES:,}.")
    return engine.score_pairwise(group)
