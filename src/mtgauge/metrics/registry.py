"""Metric names, and building the metrics that a run asks for."""

import importlib
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any, cast

from mtgauge.errors import InputError, format_suggestion
from mtgauge.metrics.base import CorpusInfo, Metric
from mtgauge.metrics.options import assign_options

BUILT_IN = {
    "bleu": "lexical.bleu:Bleu",
    "chrf": "lexical.chrf:ChrF",
    "chrf++": "lexical.chrf:ChrFPlusPlus",
    "ter": "lexical.ter:Ter",
    "postedit": "post_editing:PostEditing",
    "leven": "lexical.overlap:Leven",
    "jaccard": "lexical.overlap:Jaccard",
    "dice": "lexical.overlap:Dice",
    "cosine": "lexical.overlap:Cosine",
    "semantic": "semantic.sentence:Semantic",
    "distil": "semantic.sentence:Distil",
    "minilm": "semantic.sentence:MiniLM",
    "mpnet": "semantic.sentence:MPNet",
    "roberta": "semantic.sentence:Roberta",
    "bertscore": "semantic.bertscore:BertScore",
    "bivert": "bivert.metric:BiVert",
    "context": "context.metric:Context",
    "comet": "comet.metric:Comet",
    "judge": "judge.metric:Judge",
    "xcomet": "comet.metric:XComet",
    "metricx": "metricx.metric:MetricX",
}
_LEXICAL = ("bleu", "chrf", "ter", "leven", "jaccard", "dice", "cosine")
GROUPS = {"lexical": _LEXICAL, "eleven": (*_LEXICAL, "distil", "minilm", "mpnet", "roberta")}
DEFAULT_METRICS = ("bleu", "chrf", "ter")

type MetricNames = str | Iterable[str]
type Options = Mapping[str, object]


def parse_metric_names(metrics: MetricNames) -> list[str]:
    """Return distinct lower-case names, with commas split and groups expanded."""
    names: dict[str, None] = {}
    for name in (metrics if isinstance(metrics, str) else ",".join(metrics)).lower().replace(",", " ").split():
        for member in GROUPS.get(name, (name,)):
            names[member] = None
    return list(names)


def parse_metric_name(metric: str) -> str:
    """Return the lower-case name in `metric`, which must name exactly one metric."""
    if len(names := parse_metric_names(metric)) != 1:
        raise InputError(f"metric={metric!r} (--metric) must name one metric, but names {len(names)}.")
    return names[0]


def list_metric_names() -> list[str]:
    """List the built-in metrics, then those that other packages add through the `mtgauge.metrics` entry point."""
    from importlib.metadata import entry_points

    return list(dict.fromkeys([*BUILT_IN, *sorted(entry_points(group="mtgauge.metrics").names)]))


@cache
def get_metric_class(name: str) -> type[Metric]:
    """Return the class registered under `name`. Only its own module is imported."""
    if name in BUILT_IN:
        module, _, attribute = BUILT_IN[name].partition(":")
        return cast(type[Metric], getattr(importlib.import_module(f"mtgauge.metrics.{module}"), attribute))
    from importlib.metadata import entry_points

    for entry in entry_points(group="mtgauge.metrics", name=name):
        return cast(type[Metric], entry.load())
    raise InputError(f"Unknown metric {name!r}. {format_suggestion(name, [*list_metric_names(), *GROUPS])}")


def build_metrics(metrics: MetricNames, options: Options | None, corpus_info: CorpusInfo) -> list[Metric]:
    """Build the named metrics for `corpus_info`, with options such as `{"bleu.tokenize": "intl"}` applied."""
    classes = {name: get_metric_class(name) for name in parse_metric_names(metrics)}
    if not classes:
        raise InputError("metrics (-m) is empty. Name at least one metric, such as bleu or chrf.")
    assigned = assign_options(classes, options) if options else {}
    return [
        _build_default_metric(cls, name, corpus_info)
        if cls.threaded and name not in assigned
        else _build_metric(cls, name, corpus_info, **assigned.get(name, {}))
        for name, cls in classes.items()
    ]


def _build_metric(cls: type[Metric], name: str, corpus_info: CorpusInfo, /, **options: Any) -> Metric:
    _check_inputs(name, cls.needs, corpus_info)
    return cls(name=name, corpus_info=corpus_info, **options)


_build_default_metric = lru_cache(maxsize=64)(_build_metric)
"""A threaded metric is immutable and reads no file by default, so calls on single sentences can share it."""


def _check_inputs(name: str, needs: str, corpus_info: CorpusInfo) -> None:
    is_satisfied = {
        "references": corpus_info.reference_count != 0,
        "sources": corpus_info.has_sources,
        "references or sources": corpus_info.reference_count != 0 or corpus_info.has_sources,
        "references and sources": corpus_info.reference_count != 0 and corpus_info.has_sources,
    }
    if not is_satisfied[needs]:
        raise InputError(
            f"{name} needs {needs}. Give references= (-r, or the column ref) and sources= (-s, or the column src)."
        )
