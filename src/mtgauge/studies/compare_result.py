"""The result of `compare`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from mtgauge.errors import InputError
from mtgauge.scoring.results import OutputCounts, Results
from mtgauge.studies.campaign import ScoresByLang
from mtgauge.studies.compare_strata import ComparisonConfig, Sampling
from mtgauge.studies.compare_subsets import Breakdown
from mtgauge.studies.metric_comparison import Difference, MetricComparison
from mtgauge.studies.verdicts.compare import build_campaign_verdict, build_verdict
from mtgauge.text.formatting import format_count

_FEW_DOCUMENTS = 20


class Regression(NamedTuple):
    """A significant loss against the baseline on `metric`, in the language pair `lang` or, if None, overall."""

    metric: str
    lang: str | None
    difference: Difference


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`. With several language pairs, its scores and tests are those of the macro average.

    Attributes:
        systems: The names of the systems. The first is the baseline.
        standings: The scores and tests, by metric name. A system that lacks a language pair is not in them.
        config: The parameters of the comparison.
        sampling: The numbers of resamples, segments and documents.
        breakdowns: Scores by `length`, `domain` and `document`, where the corpus has them. With several language
            pairs only `domain` is here, and the others are in `by_lang`.
        by_lang: With several language pairs, the comparison of each, as if it were the whole corpus; otherwise empty.
        by_domain: The comparison within each of the 50 largest domains.
        results: The texts and segment scores, or None if the corpus was streamed.
        notices: The notices that the run emitted.
        output_counts: The empty and off-target hypotheses of each system, over all language pairs.
    """

    systems: list[str]
    standings: dict[str, MetricComparison]
    config: ComparisonConfig
    sampling: Sampling
    breakdowns: dict[str, Breakdown] = field(default_factory=dict)
    by_lang: dict[str, Comparison] = field(default_factory=dict)
    by_domain: dict[str, Comparison] = field(default_factory=dict)
    results: Results | None = field(default=None, repr=False)
    notices: tuple[str, ...] = ()
    output_counts: Mapping[str, OutputCounts] = field(default_factory=dict)

    @property
    def tested_systems(self) -> list[str]:
        """The systems that have every language pair."""
        return list(next(iter(self.standings.values())).scores)

    @property
    def baseline(self) -> str:
        """The system that the others were tested against: the first of `tested_systems`."""
        return (self.tested_systems or self.systems)[0]

    @cached_property
    def scores_by_lang(self) -> dict[str, ScoresByLang]:
        """Per metric, the scores by language pair, macro averages and mean ranks. Empty for a single pair."""
        return {
            name: ScoresByLang(
                result.metric,
                {lang: part.standings[name].scores for lang, part in self.by_lang.items()},
                {system: result.scores.get(system, math.nan) for system in self.systems},
            )
            for name, result in self.standings.items()
            if self.by_lang
        }

    @property
    def has_too_few_units(self) -> bool:
        """Whether no difference could be significant, however large."""
        unit_count = self.sampling.document_count or self.sampling.segment_count
        return bool(self.sampling.pair_count * 2.0 ** (1 - unit_count) > self.config.alpha)

    def describe_sample_size(self) -> str | None:
        """Explain that the number of documents or segments limits the tests.

        Returns:
            The cause and the remedy, or None if there are enough.
        """
        _, _, pair_count, segment_count, document_count = self.sampling
        if not document_count:
            cause = f"With {format_count(segment_count, 'segment')}, no difference can be significant."
            return f"{cause} Use a larger test set." if self.has_too_few_units else None
        remedy = "Use more documents, or treat segments as independent with by_document=False (--by-segment)."
        if self.has_too_few_units:
            return f"With {document_count} documents, no difference can be significant. {remedy}"
        if pair_count and document_count < _FEW_DOCUMENTS:
            return f"With {document_count} documents, only large differences can be significant. {remedy}"
        return None

    @property
    def verdict(self) -> list[str]:
        """The statistically significant differences, as English sentences. The first is a summary."""
        results = self.standings.values()
        sentences = build_verdict(self.tested_systems, results, self.config.all_pairs) if self.tested_systems else []
        has_difference = any(test.is_significant for result in results for test in result.differences.values())
        if not has_difference and (cause := self.describe_sample_size()):
            sentences = [cause, *sentences[1:]] if self.has_too_few_units else [sentences[0], cause, *sentences[1:]]
        if not self.by_lang:
            return sentences
        summaries = {lang: part.verdict[0] for lang, part in self.by_lang.items()}
        return build_campaign_verdict(self.tested_systems, sentences, summaries)

    def find_regressions(self, tolerance: float = 0.0) -> list[Regression]:
        """Find where a system is significantly worse than the first, overall or in a language pair.

        Args:
            tolerance: The largest loss that is accepted, in the points of each metric.

        Returns:
            The regressions for which `mtgauge compare --fail-on worse` fails.

        Raises:
            InputError: If `tolerance` is negative, or if no system was tested against the first on a metric that ranks.
        """
        check_tolerance(tolerance)
        tests = [
            Regression(name, lang, difference)
            for lang, part in ((None, self), *self.by_lang.items())
            for name, result in part.standings.items()
            for difference in result.differences.values()
            if difference.against == self.systems[0]
            and result.metric.ranks_systems
            and not math.isnan(difference.delta)
        ]
        if not tests:
            raise InputError(
                f"No regression can be found (--fail-on): no system was tested against {self.systems[0]!r} on a metric "
                "that ranks systems."
            )
        return [test for test in tests if test.difference.outcome == "worse" and abs(test.difference.delta) > tolerance]


def check_tolerance(tolerance: float) -> None:
    """Raise `InputError` unless `tolerance` is a non-negative number."""
    if not tolerance >= 0:
        raise InputError(f"tolerance (--tolerance) must be non-negative, got {tolerance}.")
