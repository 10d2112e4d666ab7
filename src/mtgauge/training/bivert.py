"""Fitting BiVert's weights to human scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import nnls

from mtgauge.arrays import BoolArray, Float64Array, Int64Array
from mtgauge.corpus.corpus import Corpus
from mtgauge.corpus.validation import check_pairing
from mtgauge.errors import InputError, import_optional
from mtgauge.metrics.bivert.categories import CATEGORIES, CRITICAL_CATEGORIES
from mtgauge.metrics.bivert.weights import Curves, Weights
from mtgauge.metrics.registry import Options
from mtgauge.scoring.engine import Engine
from mtgauge.training.data import build_validation_result, convert_to_penalties, get_validation_mask
from mtgauge.training.results import TrainingResult, ValidationResult

# Human scores are noisy, so fitted losses are small. They are rescaled to this mean.
_TARGET_MEAN_LOSS = 0.3
# Rated data has too few severe errors to estimate their weights. With these lower bounds, a critical error or an
# unrelated sentence about halves the score, an added or omitted sentence subtracts a third, and no slope is 0.
_LOWER_BOUNDS = dict.fromkeys(CRITICAL_CATEGORIES, 0.7) | {"extra": 0.4, "missing": 0.4, "sense": 1.5, "name": 1.5}
_MIN_SLOPES = np.array([_LOWER_BOUNDS.get(category, 0.1) for category in CATEGORIES])
# The slope of a rare category is mostly noise; without an upper bound, one word could determine a score.
_MAX_SLOPE = 4.0
_KNOT_COUNT = 12


@dataclass(frozen=True, kw_only=True)
class BiVertTrainingConfig:
    """The keywords of `train("bivert", ...)`.

    Attributes:
        method: `linear` fits a slope for each category, and `boosted` a non-decreasing curve.
        options: Options of the metric, such as `{"lexicon": "none"}`.
    """

    method: Literal["linear", "boosted"] = "linear"
    options: Options | None = None

    def __post_init__(self) -> None:
        if self.method not in ("linear", "boosted"):
            raise InputError(f"method must be 'linear' or 'boosted', got {self.method!r}.")


class _Dataset(NamedTuple):
    """The per-row features of one rated table. `score_factors` are those of the segment penalties."""

    name: str
    corpus: Corpus
    settings: dict[str, object]
    features: Float64Array
    score_factors: Float64Array
    initial_scores: Float64Array
    validation_mask: BoolArray


def train_bivert(
    tables: Mapping[str, Corpus], output: Path, validation: float, seed: int, config: BiVertTrainingConfig
) -> TrainingResult:
    """Fit weights on the training sources, evaluate them on the validation sources, and save them to `output`."""
    datasets = [_extract_features(name, corpus, config.options, validation, seed) for name, corpus in tables.items()]
    settings = datasets[0].settings
    if any(dataset.settings != settings for dataset in datasets):
        raise InputError("Only some tables have references, so their default modes differ. Set the option bivert.mode.")
    features, targets, source_indices = _build_training_rows(datasets)
    weights = replace(fit_weights(features, targets, source_indices, config.method, seed), fitted_with=settings)
    results = [_validate_weights(weights, dataset) for dataset in datasets if dataset.validation_mask.any()]
    weights.save_json(output)
    losses = weights.compute_losses(features).sum(axis=0)
    importance = dict(zip(CATEGORIES, (losses / losses.sum()).tolist(), strict=True))
    return TrainingResult("bivert", output, results, importance)


def _extract_features(name: str, corpus: Corpus, options: Options | None, validation: float, seed: int) -> _Dataset:
    check_pairing(corpus)
    engine = Engine(corpus, "bivert", options, is_test_set=False)
    features, (score_factors, scores) = np.empty((len(corpus), len(CATEGORIES))), np.empty((2, len(corpus)))
    for row_indices, analyses, _ in engine.iter_analyses():
        features[row_indices] = [analysis.features for analysis in analyses]
        score_factors[row_indices] = [analysis.penalty.score_factor if analysis.penalty else 1 for analysis in analyses]
        scores[row_indices] = [analysis.score for analysis in analyses]
    settings = engine.metrics["bivert"].settings()
    stored_settings = {key: settings[key] for key in ("mode", "model", "layer", "alignment", "depth")}
    validation_mask = get_validation_mask(corpus.sources or corpus.references[0], validation, seed)
    return _Dataset(name, corpus, stored_settings, features, score_factors, scores, validation_mask)


def _build_training_rows(datasets: list[_Dataset]) -> tuple[Float64Array, Float64Array, Int64Array]:
    """Return the features, target and source index of each training row. A single-system table is one source."""
    parts, index_offset = [], 0
    for dataset in datasets:
        corpus, mask = dataset.corpus, ~dataset.validation_mask & (dataset.score_factors == 1)
        assert corpus.human is not None
        source_ids = list(map(str, corpus.seg_ids)) if len(corpus.systems) > 1 else [""] * len(corpus)
        source_indices = index_offset + np.unique(source_ids, return_inverse=True)[1]
        parts.append((dataset.features[mask], np.log1p(convert_to_penalties(corpus.human))[mask], source_indices[mask]))
        index_offset += len(corpus)
    features, targets, source_indices = map(np.concatenate, zip(*parts, strict=True))
    if len(targets) < len(CATEGORIES):
        raise InputError(f"Training needs at least {len(CATEGORIES)} rated translations, and {len(targets)} remain.")
    return features, targets, np.unique(source_indices, return_inverse=True)[1]


def fit_weights(
    features: Float64Array, targets: Float64Array, source_indices: Int64Array, method: str, seed: int
) -> Weights:
    """Fit the differences among the translations of each source, so that the weights cannot learn its length."""

    def compute_source_means(values: Float64Array) -> Float64Array:
        return np.asarray((np.bincount(source_indices, values) / np.bincount(source_indices))[source_indices])

    centered_features = features - np.apply_along_axis(compute_source_means, 0, features)
    slopes = nnls(centered_features, targets - compute_source_means(targets))[0]
    predictions = features @ slopes
    if not predictions.any():
        raise InputError("All fitted slopes are 0. For error counts, set lower_is_better=True (--lower-is-better).")
    if method == "linear":
        return _build_weights(np.clip(slopes * _TARGET_MEAN_LOSS / predictions.mean(), _MIN_SLOPES, _MAX_SLOPE), {})
    curves = _fit_curves(features, targets - compute_source_means(targets - predictions), seed)
    mean_loss = _build_weights(np.zeros_like(slopes), curves).compute_losses(features).sum(axis=1).mean()
    scale = _TARGET_MEAN_LOSS / max(mean_loss, 1e-9)
    return _build_weights(_MIN_SLOPES, {name: [[x, y * scale] for x, y in knots] for name, knots in curves.items()})


def _fit_curves(features: Float64Array, targets: Float64Array, seed: int) -> Curves:
    """Boost decision stumps under monotonic constraints, and sample the model as one curve per category."""
    regressor = import_optional("sklearn.ensemble", "bivert", "Boosting").HistGradientBoostingRegressor
    model = regressor(max_depth=1, max_iter=300, monotonic_cst=[1] * len(CATEGORIES), random_state=seed)
    model.fit(features, targets)
    curves = {}
    for column, category in enumerate(CATEGORIES):
        if len(positive_values := features[features[:, column] > 0, column]):
            probes = np.zeros((_KNOT_COUNT + 1, len(CATEGORIES)))
            probes[1:, column] = np.quantile(positive_values, (np.arange(_KNOT_COUNT) + 0.9) / _KNOT_COUNT)
            probes = np.unique(probes, axis=0)
            losses = np.maximum.accumulate(model.predict(probes))
            curves[category] = np.column_stack([probes[:, column], losses - losses[0]]).tolist()
    return curves


def _build_weights(slopes: Float64Array, curves: Curves) -> Weights:
    return Weights(dict(zip(CATEGORIES, slopes.round(6).tolist(), strict=True)), curves)


def _validate_weights(weights: Weights, dataset: _Dataset) -> ValidationResult:
    corpus = dataset.corpus
    assert corpus.human is not None
    is_validation_segment = (dataset.validation_mask[corpus.grid] & (corpus.grid >= 0)).any(axis=0)
    scores = np.exp(-weights.compute_losses(dataset.features).sum(axis=1)) * dataset.score_factors
    grids = map(corpus.to_grid, (corpus.human, dataset.initial_scores, scores))
    return build_validation_result(dataset.name, *(grid[:, is_validation_segment] for grid in grids))
