"""Scores of systems on several language pairs: their macro averages and mean ranks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from mtgauge.metrics.base import Metric
from mtgauge.scoring.results import CorpusScore

type ScoresBySystem = Mapping[str, Mapping[str, CorpusScore]]


@dataclass(frozen=True)
class ScoresByLang:
    """One metric's scores of `systems`.

    Attributes:
        scores: The scores by language pair and then by system, without the systems that lack the pair.
        averages: The macro average of each system, or NaN if it lacks a pair.
    """

    metric: Metric
    scores: Mapping[str, Mapping[str, float]]
    averages: Mapping[str, float]

    @cached_property
    def mean_ranks(self) -> dict[str, float]:
        """Each system's mean rank by score among all systems of a pair, or NaN if it lacks one. Ties share ranks."""

        def compute_rank(system: str, scores: Mapping[str, float]) -> float:
            margins = [self.metric.sign * (score - scores[system]) for score in scores.values()]
            return sum(margin > 0 for margin in margins) + (margins.count(0) + 1) / 2

        return {
            system: math.nan
            if math.isnan(average)
            else sum(compute_rank(system, scores) for scores in self.scores.values()) / len(self.scores)
            for system, average in self.averages.items()
        }

    def count_langs(self, system: str) -> int:
        """Count the language pairs that `system` has."""
        return sum(system in scores for scores in self.scores.values())


def collect_scores_by_lang(scores_by_system: ScoresBySystem) -> dict[str, ScoresByLang]:
    """Rearrange the result of `score` by metric. The result is empty for a single language pair."""
    scores_by_system, tables = dict(scores_by_system), {}
    for name, first_score in next(iter(scores_by_system.values())).items():
        scores: dict[str, dict[str, float]] = {}
        for system, row in scores_by_system.items():
            for lang, score in (average.scores if (average := row[name].average) else {}).items():
                scores.setdefault(lang, {}).update({} if score is None else {system: score})
        if scores:
            averages = {system: row[name].score for system, row in scores_by_system.items()}
            tables[name] = ScoresByLang(first_score.metric, scores, averages)
    return tables
