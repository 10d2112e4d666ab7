"""The conclusions of `explain`, as sentences."""

from itertools import accumulate

from mtgauge.studies.explain import ExplanationResult
from mtgauge.text.formatting import format_count


def describe_systems(result: ExplanationResult) -> list[str]:
    """Return each system's score and its most costly error type."""
    digits, sentences = result.metric.digits, []
    for system, profile in result.profiles.items():
        name, error = max(profile.items(), key=lambda item: item[1]["points"])
        detail = f", and loses most to the category “{name}”: {error['points']:.{digits}f}" if error["points"] else ""
        sentences.append(f"{system} scores {result.results[system][result.metric.name].score:.{digits}f}{detail}.")
    return sentences


def describe_difference(result: ExplanationResult) -> list[str]:
    """Return the lead of the better of two systems, and what accounts for it; nothing for other system counts."""
    if not (difference := result.difference):
        return []
    better, worse, points, error_types, segments = difference
    if points < 1e-12:
        return [f"{better} and {worse} have the same {result.metric.title} score."]
    digits, (main_type, main_points) = result.metric.digits, next(iter(error_types.items()))
    sums = accumulate(segment.points for segment in segments)
    half_count = next(count for count, total in enumerate(sums, 1) if total >= points / 2)
    win_count = sum(segment.points > 0 for segment in segments)
    return [
        f"{better} leads {worse} by {points:.{digits}f} {result.metric.title}, of which {main_points:.{digits}f} is "
        f"due to the category “{main_type}”.",
        f"It wins {format_count(win_count, 'segment')} and loses {len(segments) - win_count:,}; half of "
        f"the lead comes from {format_count(half_count, 'segment')}.",
        "mtgauge compare tests whether the lead is statistically significant.",
    ]
