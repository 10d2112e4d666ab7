"""The output of `compare` as JSON."""

from collections.abc import Collection
from typing import Any

from mtgauge.report.output.score import build_counts_json
from mtgauge.studies.compare_result import Comparison
from mtgauge.studies.compare_subsets import Breakdown
from mtgauge.studies.metric_comparison import Difference


def build_comparison_json(comparison: Comparison, by: Collection[str] = ()) -> dict[str, Any]:
    """Build the JSON document. Scores by document are included only if `by` has `document`."""
    document = _build_tests_json(comparison)
    for entry in document["systems"]:
        entry |= build_counts_json(comparison.output_counts.get(entry["name"]))
    for key, breakdown in comparison.breakdowns.items():
        if key != "document" or key in by:
            document[f"by_{key}"] = _build_breakdown_json(breakdown, comparison.systems)
    for entry in document.get("by_domain", ()):
        if part := comparison.by_domain.get(entry["label"]):
            entry |= _build_tests_json(part)
    if comparison.by_lang:
        document["by_lang"] = [_build_lang_json(comparison, lang, by) for lang in comparison.by_lang]
    return {**document, "verdict": comparison.verdict}


def build_scores_json(comparison: Comparison, system: str) -> dict[str, dict[str, Any]]:
    """Build a system's entry for each metric. Its `delta`, p-values and `outcome` are against the baseline."""
    entries = {
        name: {
            "score": result.scores.get(system),
            "signature": result.signature,
            "ci": result.intervals.get(system),
            **_build_test_json(result.differences.get((system, comparison.baseline))),
            "rank": result.ranks.get(system),
            "rank_range": result.rank_ranges.get(system),
        }
        for name, result in comparison.standings.items()
    }
    for name, table in comparison.scores_by_lang.items():
        entries[name]["mean_rank"] = table.mean_ranks[system]
    return entries


def _build_tests_json(comparison: Comparison) -> dict[str, Any]:
    config, sampling, results = comparison.config, comparison.sampling, comparison.standings.items()
    return {
        "systems": [{"name": system, "scores": build_scores_json(comparison, system)} for system in comparison.systems],
        "baseline": comparison.baseline,
        "pairs": [_build_pair_json(name, test) for name, result in results for test in result.differences.values()],
        "method": {
            "test": config.test,
            "all_pairs": config.all_pairs,
            "resamples": sampling.resamples,
            "tail_bound": sampling.bounds_tail,
            "alpha": config.alpha,
            "seed": config.seed,
            "by_document": config.by_document,
            "segments": sampling.segment_count,
            "documents": sampling.document_count,
        },
    }


def _build_lang_json(comparison: Comparison, lang: str, by: Collection[str]) -> dict[str, Any]:
    part = comparison.by_lang[lang]
    return {
        "label": lang,
        "segments": part.sampling.segment_count,
        "scores": {
            system: {name: result.scores[system] for name, result in part.standings.items()} for system in part.systems
        },
        "missing_systems": [system for system in comparison.systems if system not in part.systems],
        **build_comparison_json(part, by),
    }


def _build_pair_json(metric_name: str, difference: Difference) -> dict[str, Any]:
    pair = {"metric": metric_name, "system": difference.system, "against": difference.against}
    return {**pair, **_build_test_json(difference), "ci": difference.ci}


def _build_test_json(test: Difference | None) -> dict[str, Any]:
    keys = "delta", "p_value", "p_holm", "p_is_bound", "outcome"
    values = (test.delta, test.p_value, test.p_holm, test.p_is_bound, test.outcome) if test else [None] * len(keys)
    return dict(zip(keys, values, strict=True))


def _build_breakdown_json(breakdown: Breakdown, systems: list[str]) -> list[dict[str, Any]]:
    return [
        {
            "label": label,
            "segments": breakdown.segment_counts[column],
            "scores": {
                system: {name: scores[row, column] for name, scores in breakdown.scores.items()}
                for row, system in enumerate(systems)
            },
        }
        for column, label in enumerate(breakdown.labels)
    ]
