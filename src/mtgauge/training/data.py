"""Human scores as penalties on one scale, grouped by source, and the validation split."""

import zlib
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

import numpy as np

from mtgauge.arrays import BoolArray, Float64Array
from mtgauge.corpus.corpus import Corpus
from mtgauge.errors import InputError
from mtgauge.stats.agreement import compute_default_agreement
from mtgauge.text.normalization import normalize_text
from mtgauge.training.results import ValidationResult

# The approximate mean and the cap of MQM penalties at WMT.
_MEAN_PENALTY, MAX_PENALTY = 3.0, 25.0


class TrainingGroup(NamedTuple):
    """Distinct translations of one source. An absent source, reference or domain is the empty string.

    Attributes:
        task: The index of its table. The raters of different tables differ in how often they tie two translations.
    """

    task: int
    source: str
    reference: str
    hypotheses: tuple[str, ...]
    penalties: tuple[float, ...]
    domain: str = ""


def convert_to_penalties(human_scores: Float64Array) -> Float64Array:
    """Rescale the distances from the best score, so that MQM, direct assessment and 1-to-5 ratings can be pooled."""
    distances = human_scores.max() - human_scores
    if not distances.any():
        raise InputError(f"All {len(distances)} human scores of a table are equal; training needs two distinct values.")
    return np.asarray(np.minimum(distances * (_MEAN_PENALTY / distances.mean()), MAX_PENALTY))


def build_rated_groups(corpus: Corpus, task: int) -> list[TrainingGroup]:
    """Group a table's rows by source, first non-empty reference and domain. Equal hypotheses get their mean penalty."""
    assert corpus.human is not None
    groups: dict[tuple[str, str, str], dict[str, list[float]]] = {}
    for row, penalty in enumerate(convert_to_penalties(corpus.human).tolist()):
        source = normalize_text(corpus.sources[row]) if corpus.sources else ""
        reference = next(filter(None, (normalize_text(column[row]) for column in corpus.references)), "")
        domain = corpus.domains[row].lower() if corpus.domains else ""
        if (hypothesis := normalize_text(corpus.hypotheses[row])) and (source or reference):
            groups.setdefault((source, reference, domain), {}).setdefault(hypothesis, []).append(penalty)
    if not groups:
        raise InputError("Training needs translations in a column mt, with their sources in src or references in ref.")
    return [
        TrainingGroup(task, source, reference, tuple(penalties), tuple(map(fmean, penalties.values())), domain)
        for (source, reference, domain), penalties in groups.items()
    ]


def get_validation_mask(texts: Iterable[str], fraction: float, seed: int) -> BoolArray:
    """Select about `fraction` of `texts` by hash, so that a source is in the same split in every table."""
    return np.array([zlib.crc32(normalize_text(text).encode(), seed) % 1000 for text in texts]) < 1000 * fraction


def build_validation_result(
    table: str, human: Float64Array, before: Float64Array, after: Float64Array
) -> ValidationResult:
    """Measure agreement of the scores `before` and `after` training. Arrays are [translations, sources] with NaN."""
    measure, agreement = compute_default_agreement(human, after)
    return ValidationResult(table, human.shape[1], measure, agreement, compute_default_agreement(human, before)[1])
