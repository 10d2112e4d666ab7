"""A metric that marks digits as errors, for the commands that consume spans."""

import re
from dataclasses import dataclass

import numpy as np

from mtgauge.metrics import registry
from mtgauge.metrics.base import Metric, SpanAnalysis, mean_statistics
from mtgauge.text.spans import ErrorSpan


@dataclass(frozen=True, kw_only=True)
class DigitMetric(Metric):
    title, summary, family, marks_spans = "Digits", "Marks digits.", "other", True

    def analyze_batch(self, batch):
        texts = [batch.texts[index] for index in batch.hypotheses]
        spans = [[ErrorSpan(*match.span(), "major", "digits") for match in re.finditer(r"\d+", text)] for text in texts]
        return mean_statistics(np.array([-float(len(row)) for row in spans])), list(map(SpanAnalysis, spans))

    def statistics(self, batch):
        return self.analyze_batch(batch)[0]

    def settings(self):
        return {}


def install_digit_metric(monkeypatch):
    monkeypatch.setitem(registry.BUILT_IN, "digits", "base:DigitMetric")
    monkeypatch.setattr("mtgauge.metrics.base.DigitMetric", DigitMetric, raising=False)
