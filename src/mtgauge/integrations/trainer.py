"""`compute_metrics` for the Trainer of Hugging Face transformers."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mtgauge.corpus.converters import as_list
from mtgauge.errors import InputError
from mtgauge.integrations.accumulator import ScoreAccumulator
from mtgauge.metrics.registry import DEFAULT_METRICS, MetricNames, Options


class ComputeMetrics:
    """The `compute_metrics` of a `Seq2SeqTrainer` with `predict_with_generate=True`. It returns a score per metric.

    Args:
        tokenizer: Decodes the token ids with `batch_decode`.
        metrics: Names of metrics or groups.
        lang: The language pair, or a list with the pair of each example.
        options: As for `score`.
        references: The references of the evaluation set, in its order. By default the labels are decoded, which loses
            whatever the tokenizer truncates or does not know.
        sources: Its sources, for the metrics that use them.
    """

    def __init__(
        self,
        tokenizer: Any,
        metrics: MetricNames = DEFAULT_METRICS,
        lang: str | Iterable[str] | None = None,
        options: Options | None = None,
        *,
        references: Iterable[str | Iterable[str]] | None = None,
        sources: Iterable[str] | None = None,
    ) -> None:
        self._tokenizer = tokenizer
        self._accumulator = ScoreAccumulator(metrics, lang if isinstance(lang, str) else None, options)
        columns = {"references": references, "sources": sources, "lang": None if isinstance(lang, str) else lang}
        self._columns = {name: as_list(column, name) for name, column in columns.items() if column is not None}
        self._hypotheses: list[str] = []
        self._labels: list[str] = []

    def __call__(self, prediction: Any, compute_result: bool = True) -> dict[str, float]:
        """Score an `EvalPrediction`. With `batch_eval_metrics`, `compute_result` is true for the last batch only."""
        self._hypotheses += self._decode_ids(prediction.predictions)
        if "references" not in self._columns:
            self._labels += self._decode_ids(prediction.label_ids)
        if not compute_result:
            return {}
        hypotheses, labels, self._hypotheses, self._labels = self._hypotheses, self._labels, [], []
        self._accumulator.reset()
        self._accumulator.update(hypotheses, **{"references": labels} | self._columns)
        return {name: score.score for name, score in self._accumulator.compute().items()}

    def _decode_ids(self, ids: Any) -> list[str]:
        ids = ids[0] if isinstance(ids, tuple) else ids
        ids = np.asarray(ids.cpu() if hasattr(ids, "cpu") else ids)
        if ids.ndim != 2:
            raise InputError(
                f"Expected token ids [examples, tokens], got the shape {ids.shape}. Set predict_with_generate=True."
            )
        # The Trainer pads with -100.
        texts = self._tokenizer.batch_decode([row[row >= 0].tolist() for row in ids], skip_special_tokens=True)
        return [text.strip() for text in texts]
