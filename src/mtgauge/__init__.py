"""How good a machine translation is, why, and whether a difference is real.

Every command but `sacrebleu` is a function here. Names are imported on first use, so importing the package is fast.
"""

import importlib
from typing import TYPE_CHECKING, Any

from mtgauge.errors import InputError, Notice
from mtgauge.version import __version__

if TYPE_CHECKING:
    from mtgauge import metrics as metrics
    from mtgauge.bootstrapping import mib as mib
    from mtgauge.bootstrapping.results import BootstrappingResult as BootstrappingResult
    from mtgauge.corpus.corpus import Corpus as Corpus
    from mtgauge.corpus.formats.table import TableFile as TableFile
    from mtgauge.corpus.formats.text import TextFiles as TextFiles
    from mtgauge.filtering.pipeline import FilterResult as FilterResult, filter as filter
    from mtgauge.io.score_store import disable_cache as disable_cache
    from mtgauge.metrics.base import Metric as Metric
    from mtgauge.scoring.api import score as score, score_files as score_files
    from mtgauge.scoring.results import (
        CorpusScore as CorpusScore,
        CorpusScores as CorpusScores,
        Results as Results,
        Score as Score,
    )
    from mtgauge.studies.check import CheckResult as CheckResult, Finding as Finding, check as check
    from mtgauge.studies.compare import Comparison as Comparison, compare as compare
    from mtgauge.studies.correlate import CorrelationResult as CorrelationResult, correlate as correlate
    from mtgauge.studies.explain import ExplanationResult as ExplanationResult, explain as explain
    from mtgauge.studies.meta import MetaEvaluation as MetaEvaluation, meta as meta
    from mtgauge.studies.rerank import RerankResult as RerankResult, pairwise as pairwise, rerank as rerank
    from mtgauge.studies.robustness import RobustnessResult as RobustnessResult, robustness as robustness
    from mtgauge.training.registry import train as train
    from mtgauge.training.results import TrainingResult as TrainingResult
    from mtgauge.translation.api import translate as translate

_NAMES_BY_MODULE = {
    "scoring.api": ["score", "score_files"],
    "scoring.results": ["Score", "CorpusScore", "Results", "CorpusScores"],
    "corpus.corpus": ["Corpus"],
    "corpus.formats.text": ["TextFiles"],
    "corpus.formats.table": ["TableFile"],
    "studies.compare": ["compare", "Comparison"],
    "studies.check": ["check", "CheckResult", "Finding"],
    "studies.explain": ["explain", "ExplanationResult"],
    "studies.rerank": ["rerank", "pairwise", "RerankResult"],
    "studies.meta": ["meta", "MetaEvaluation"],
    "studies.correlate": ["correlate", "CorrelationResult"],
    "studies.robustness": ["robustness", "RobustnessResult"],
    "filtering.pipeline": ["filter", "FilterResult"],
    "translation.api": ["translate"],
    "training.registry": ["train"],
    "training.results": ["TrainingResult"],
    "bootstrapping": ["mib"],
    "bootstrapping.results": ["BootstrappingResult"],
    "metrics.base": ["Metric"],
    "io.score_store": ["disable_cache"],
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = ["InputError", "Notice", "__version__", "metrics"]
__all__ += list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return importlib.import_module("mtgauge.metrics")
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'mtgauge' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"mtgauge.{_MODULE_BY_NAME[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
