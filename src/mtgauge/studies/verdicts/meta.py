"""The conclusions of `meta`, as sentences."""

import math
from collections.abc import Iterator

from mtgauge.studies.meta import MetaEvaluation
from mtgauge.text.formatting import format_list

_MEASURE_NAMES = {
    "seg_acc_eq": "acc_eq",
    "sys_spa": "SPA",
    "sys_accuracy": "system-level accuracy",
    "sys_accuracy_pooled": "pooled system-level accuracy",
    "official_average": "official average",
}


def format_measure_name(measure: str) -> str:
    """Return the name of an agreement measure for use in a sentence."""
    level, method, *grouping = measure.split("_")
    words = ["segment-level" if level == "seg" else "system-level", method.title(), *grouping]
    return _MEASURE_NAMES.get(measure, " ".join(words))


def build_meta_verdict(result: MetaEvaluation) -> list[str]:
    """Return one summary sentence, followed by the details."""
    measure, ranks = result.ranking.measure, result.ranks
    titles = {name: metric.title for name, metric in result.results.metrics.items()}
    values = {name: row[measure] for name, row in result.metrics.items() if not math.isnan(row[measure])}
    control_value = values.pop(result.control, math.nan)
    if not values:
        return [f"This data leaves {format_measure_name(measure)} undefined for every metric."]
    best, *others = values
    best_value = f"{format_measure_name(measure)} {values[best]:.3f}"
    control_rank = ranks.get(result.control, 0)
    weak_names = [name for name in values if values[name] <= control_value or ranks.get(name) == control_rank]
    if best in weak_names:
        sentences = [f"No metric clearly beats the length control; the best is {titles[best]} ({best_value})."]
    elif others:
        sentences = [f"{titles[best]} agrees best with the human scores ({best_value})."]
    else:
        sentences = [f"Against the human scores, {titles[best]} reaches {best_value}."]
    if tied_titles := [titles[name] for name in others if ranks and ranks[name] == ranks[best]]:
        sentences.append(f"Its lead over {format_list(tied_titles)} is not statistically significant.")
    elif ranks and others:
        sentences.append(f"Its lead over the runner-up, {titles[others[0]]}, is statistically significant.")
    if not math.isnan(control_value):
        sentences.append(f"The {result.control} control, which ignores the translation, reaches {control_value:.3f}.")
        if weak_names and best not in weak_names:
            count = len(weak_names)
            subject = format_list(titles[name] for name in weak_names) if count < 7 else f"{count} of the metrics"
            sentences[-1] += f" {subject} {'does' if count == 1 else 'do'} not clearly beat it."
    if measure == "seg_acc_eq" and others:
        sentences += _describe_system_ranking(result)
    return [*sentences, *_describe_missing_pairs(result)]


def _describe_missing_pairs(result: MetaEvaluation) -> Iterator[str]:
    for name in result.metrics:
        if langs := [lang for lang, part in result.by_lang.items() if name not in part.metrics]:
            yield f"{result.results.metrics[name].title} has no scores for {format_list(langs)}, and so no average."


def _describe_system_ranking(result: MetaEvaluation) -> list[str]:
    values = {name: row["sys_spa"] for name, row in result.metrics.items() if not math.isnan(row["sys_spa"])}
    control_value = values.pop(result.control, math.nan)
    if not values:
        return []
    best = max(values, key=values.__getitem__)
    title = result.results.metrics[best].title
    if values[best] <= control_value:
        return [
            f"For ranking whole systems, no metric beats the control's SPA of {control_value:.3f}; the best is "
            f"{title} ({values[best]:.3f})."
        ]
    return [f"For ranking whole systems, {title} has the highest SPA ({values[best]:.3f})."]
