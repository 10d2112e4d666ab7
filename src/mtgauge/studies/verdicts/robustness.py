"""The conclusions of `robustness`, as sentences."""

from mtgauge.studies.robustness import RobustnessResult
from mtgauge.text.formatting import format_count


def build_robustness_verdict(result: RobustnessResult) -> list[str]:
    """Return one summary sentence, followed by each metric's weakest challenge."""
    means, details, case_count = {}, [], sum(challenge.cases for challenge in result.challenges.values())
    for name, metric in result.metrics.items():
        rates = {error: challenge.caught[name] for error, challenge in result.challenges.items() if challenge.cases}
        means[name] = sum(rate * result.challenges[error].cases for error, rate in rates.items()) / max(case_count, 1)
        if min(rates.values(), default=1) < 1:
            error = min(rates, key=rates.__getitem__)
            details.append(f"{metric.title} is weakest on {error}: it catches {rates[error]:.0%}.")
    best = max(means, key=means.__getitem__)
    suffix = ", the most" if len(means) > 1 else ""
    errors = format_count(case_count, "inserted error")
    return [f"{result.metrics[best].title} catches {means[best]:.0%} of the {errors}{suffix}.", *details]
