"""From `bleu.tokenize=intl` to a typed field of a metric."""

import dataclasses
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any, Literal, get_args, get_origin

from mtgauge.errors import InputError, format_suggestion
from mtgauge.metrics.base import Metric

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


@cache
def get_option_fields(cls: type[Metric]) -> dict[str, dataclasses.Field[Any]]:
    """Return the fields that a user may set."""
    return {
        field.name: field
        for field in dataclasses.fields(cls)
        if field.init and field.name not in ("name", "corpus_info") and not field.name.startswith("_")
    }


def assign_options(classes: Mapping[str, type[Metric]], options: Mapping[str, object]) -> dict[str, dict[str, Any]]:
    """Return each metric's typed options. A key without a metric's name goes to every metric with that option."""
    assigned: dict[str, dict[str, Any]] = {name: {} for name in classes}
    for key in sorted(options, key=lambda key: "." in key):  # A key with a metric's name overrides one without.
        metric_name, _, option = key.strip().lower().rpartition(".")
        option = option.replace("-", "_")
        if metric_name and metric_name not in classes:
            raise InputError(f"Option {key!r} is for {metric_name!r}, but this run's metrics are {', '.join(classes)}.")
        candidates = {name: get_option_fields(classes[name]) for name in ([metric_name] if metric_name else classes)}
        matching_fields = {name: fields[option] for name, fields in candidates.items() if option in fields}
        if not matching_fields:
            option_names = dict.fromkeys(name for fields in candidates.values() for name in fields)
            raise InputError(f"Unknown option {key!r}. {format_suggestion(option, option_names)}")
        for name, field in matching_fields.items():
            assigned[name][option] = _convert_value(f"{name}.{option}", options[key], field.type)
    return assigned


def _convert_value(key: str, value: object, annotation: Any) -> object:
    types = (annotation,) if get_origin(annotation) in (None, Literal) else get_args(annotation)
    if value is None and type(None) in types:
        return None
    text = os.fspath(value) if isinstance(value, os.PathLike) else str(value).strip()
    expected: list[str] = []
    for value_type in types:
        choices = _BOOLEANS if value_type is bool else {choice: choice for choice in get_args(value_type)}
        if choices:
            if text.lower() in choices:
                return choices[text.lower()]
            expected += ["true", "false"] if value_type is bool else choices
        elif value_type in (int, float):
            with suppress(ValueError, OverflowError):
                if math.isfinite(value_type(text)):
                    return value_type(text)
            expected.append("an integer" if value_type is int else "a number")
        elif value_type is str or isinstance(value, value_type):
            return text if value_type is str else value
    raise InputError(f"Option {key} cannot be {value!r}; it takes {' or '.join(expected)}.")


def check_range(metric: Metric, option: str, low: float, high: float) -> None:
    """Raise `InputError` if the numeric `option` of `metric` is outside [low, high]."""
    value = getattr(metric, option)
    if value is not None and not low <= value <= high:
        raise InputError(f"Option {metric.name}.{option} must be between {low} and {high}, got {value}.")
