"""Callables for training frameworks. They import none of those frameworks."""

from mtgauge.integrations.accumulator import ScoreAccumulator
from mtgauge.integrations.reward import RewardFunction
from mtgauge.integrations.trainer import ComputeMetrics

__all__ = ["ComputeMetrics", "RewardFunction", "ScoreAccumulator"]
