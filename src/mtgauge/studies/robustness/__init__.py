"""Robustness of metrics to word noise, and their sensitivity to critical errors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.corpus.converters import Hypotheses, References, Texts, as_text_column
from mtgauge.corpus.corpus import Corpus, SegmentId, group_rows
from mtgauge.corpus.validation import check_pairing, select_rated_rows
from mtgauge.errors import InputError, format_suggestion
from mtgauge.metrics.base import Metric
from mtgauge.metrics.registry import DEFAULT_METRICS, MetricNames, Options
from mtgauge.scoring.diagnostics import emit_output_notices
from mtgauge.scoring.engine import score_corpus
from mtgauge.scoring.score_columns import ScoreValues, build_scored_corpus, parse_names
from mtgauge.stats.agreement import get_default_measure, measures
from mtgauge.studies.robustness.challenges import CHALLENGES, ChallengeInput, infer_negation_language
from mtgauge.studies.robustness.noise import NOISE_TYPES, add_noise, build_vocabulary
from mtgauge.text.languages import parse_language_pair

DEFAULT_LEVELS = (0.0, 0.05, 0.1, 0.2, 0.4)

type Variants = dict[str, dict[int, str]]
"""For each perturbation, the perturbed hypotheses by row of the corpus. Rows to which it does not apply are absent."""


class ChallengeResult(NamedTuple):
    """The outcome of one type of critical error.

    Attributes:
        cases: The number of hypotheses to which the error applied.
        caught: For each metric, the fraction of them that it scored strictly worse than before; NaN without cases.
    """

    cases: int
    caught: dict[str, float]


@dataclass(frozen=True)
class RobustnessResult:
    """The result of `robustness`.

    Attributes:
        curves: Each metric's agreement with the human scores, by `measure`, at each of the `levels`. Empty without
            human scores.
        challenges: The outcome of each type of critical error.
    """

    corpus: Corpus
    metrics: dict[str, Metric]
    levels: tuple[float, ...]
    noise: tuple[str, ...]
    measure: str | None
    curves: dict[str, list[float]]
    challenges: dict[str, ChallengeResult]
    notices: tuple[str, ...]
    seed: int


def robustness(
    hypotheses: Hypotheses | Corpus,
    references: References | None = None,
    metrics: MetricNames = DEFAULT_METRICS,
    sources: Texts | None = None,
    lang: str | None = None,
    options: Options | None = None,
    *,
    human: ScoreValues | None = None,
    lower_is_better: bool = False,
    levels: Sequence[float] = DEFAULT_LEVELS,
    noise: Sequence[str] = NOISE_TYPES,
    measure: str | None = None,
    challenges: Sequence[str] = tuple(CHALLENGES),
    wrong_language: Texts | None = None,
    seed: int = 0,
) -> RobustnessResult:
    """Evaluate `metrics` on hypotheses perturbed with word noise and critical errors.

    Args:
        hypotheses: As for `score`.
        references: As for `score`.
        metrics: As for `score`.
        sources: As for `score`.
        lang: As for `score`.
        options: As for `score`.
        human: As for `meta`. Without human scores there are no noise curves.
        lower_is_better: Whether the human scores count errors.
        levels: The probabilities with which each word of a hypothesis is perturbed.
        noise: The types of word noise: `typo`, `drop`, `swap`, `repeat` and `replace`.
        measure: An agreement measure of `meta`. By default the one that it ranks by.
        challenges: The errors to insert into each segment's best-rated translation, or without human scores into the
            first system's.
        wrong_language: Each segment in a third language, for the challenge `wrong language`.
        seed: The seed of the noise.

    Returns:
        The noise curves, and the rate at which each metric catches each error.

    Raises:
        InputError: If all hypotheses are empty, or if a parameter is invalid.
    """
    corpus = build_scored_corpus(hypotheses, references, sources, lang, None, human)
    if len(corpus.rows_by_lang) > 1:
        pairs = ", ".join(map(str, corpus.rows_by_lang))
        raise InputError(f"robustness takes one language pair, got {pairs}. Select one with lang= (-l).")
    noise, levels = tuple(parse_names(noise)), tuple(sorted(set(levels)))
    _check_choices("noise", noise, NOISE_TYPES)
    _check_choices("challenges", challenges, CHALLENGES)
    _check_choices("measure", [measure] if measure else [], measures())
    if not noise or not levels or not all(0 <= level <= 1 for level in levels):
        raise InputError(f"noise must not be empty and levels must be in [0, 1], got {noise=} and {levels=}.")
    seg_ids = dict.fromkeys(corpus.seg_ids)
    texts = [""] * len(seg_ids) if wrong_language is None else as_text_column(wrong_language, "wrong_language")
    if len(texts) != len(seg_ids):
        raise InputError(f"wrong_language (--wrong-language) has {len(texts)} segments; expected {len(seg_ids)}.")
    notices, noise_variants = emit_output_notices(corpus), {}
    if corpus.human is not None:
        corpus = select_rated_rows(replace(corpus, human=-corpus.human if lower_is_better else corpus.human))
        check_pairing(corpus)
        noise_variants = _build_noise_variants(corpus.hypotheses, levels, noise, seed)
    variants = _build_error_variants(corpus, challenges, dict(zip(seg_ids, texts, strict=True))) | noise_variants
    # One run scores every variant, so that references and sources are prepared once.
    results = score_corpus(_concatenate_variants(corpus, variants), metrics, options, is_test_set=False)

    def compute_oriented_scores(metric: str, variant: str) -> Float64Array:
        """Return one score per row of `corpus`, higher being better, with NaN for the rows that `variant` lacks."""
        scores = np.full(len(corpus), np.nan)
        scores[list(variants[variant])] = results.metrics[metric].sign * results[variant][metric].segments
        return scores

    def compute_catch_rate(metric: str, error: str) -> float:
        if not (rows := list(variants[error])):
            return np.nan
        return float((compute_oriented_scores(metric, error) < compute_oriented_scores(metric, "clean"))[rows].mean())

    curves = {}
    if corpus.human is not None:
        human_grid = corpus.to_grid(corpus.human)
        measure = measure or get_default_measure(human_grid)
        for metric in results.metrics:
            grids = (corpus.to_grid(compute_oriented_scores(metric, str(level))) for level in levels)
            curves[metric] = [measures(seed)[measure](human_grid, grid) for grid in grids]
    rates = {error: {metric: compute_catch_rate(metric, error) for metric in results.metrics} for error in challenges}
    outcomes = {error: ChallengeResult(len(variants[error]), rates[error]) for error in challenges}
    notices += results.notices
    return RobustnessResult(corpus, results.metrics, levels, noise, measure, curves, outcomes, notices, seed)


def _check_choices(parameter: str, values: Iterable[str], choices: Iterable[str]) -> None:
    for value in values:
        if value not in choices:
            raise InputError(f"Unknown value {value!r} of {parameter}. {format_suggestion(value, choices)}")


def _build_noise_variants(texts: list[str], levels: Sequence[float], noise: Sequence[str], seed: int) -> Variants:
    """Return all of `texts` as the variant `clean`, and with noise as one variant per level."""
    vocabulary = build_vocabulary(texts)
    copies = {text: add_noise(text, levels, noise, vocabulary, seed) for text in set(texts)}
    columns = {str(level): [copies[text][index] for text in texts] for index, level in enumerate(levels)}
    return {name: dict(enumerate(column)) for name, column in {"clean": texts, **columns}.items()}


def _build_error_variants(corpus: Corpus, errors: Sequence[str], wrong_language: dict[SegmentId, str]) -> Variants:
    """Return each segment's best non-empty hypothesis as the variant `clean`, and with each error as another."""
    texts = corpus.hypotheses
    human = np.zeros(len(corpus)) if corpus.human is None else corpus.human
    ratings = corpus.to_grid(np.where([bool(text.strip()) for text in texts], human, np.nan))
    segments = np.flatnonzero(~np.isnan(ratings).all(axis=0))
    if not len(segments):
        raise InputError(f"All {len(texts)} hypotheses are empty; perturbation needs at least one that is not.")
    rows = corpus.grid[np.nanargmax(ratings[:, segments], axis=0), segments].tolist()
    lang = parse_language_pair(corpus.lang).target or infer_negation_language([texts[row] for row in rows])
    variants: Variants = {"clean": {row: texts[row] for row in rows}} | {error: {} for error in errors}
    for row, other_row in zip(rows, np.roll(rows, len(rows) // 2).tolist(), strict=True):
        source = corpus.sources[row] if corpus.sources else ""
        case = ChallengeInput(texts[row].strip(), source, wrong_language[corpus.seg_ids[row]], texts[other_row], lang)
        for error in errors:
            if (text := CHALLENGES[error](case)) is not None and text.strip() != case.text:
                variants[error][row] = text
    return variants


def _concatenate_variants(corpus: Corpus, variants: Variants) -> Corpus:
    """Build a corpus in which each variant is a system."""
    return replace(
        corpus.select_rows([row for variant in variants.values() for row in variant]),
        systems=group_rows([name for name, variant in variants.items() for _ in variant]),
        hypotheses=[text for variant in variants.values() for text in variant.values()],
    )
