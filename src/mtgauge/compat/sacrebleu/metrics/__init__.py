"""sacreBLEU's metric classes, with its defaults and reference layout, and without mtgauge's Unicode normalization."""

from collections.abc import Callable
from typing import Any

from mtgauge.compat.sacrebleu.metrics.base import Metric
from mtgauge.compat.sacrebleu.metrics.bleu import BLEU, BLEUScore
from mtgauge.compat.sacrebleu.metrics.chrf import CHRF, CHRFScore
from mtgauge.compat.sacrebleu.metrics.ter import TER, TERScore

__all__ = ["BLEU", "CHRF", "METRICS", "TER", "BLEUScore", "CHRFScore", "TERScore"]

METRICS: dict[str, Callable[..., Metric[Any]]] = {"BLEU": BLEU, "CHRF": CHRF, "TER": TER}
