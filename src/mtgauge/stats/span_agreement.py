"""Agreement between predicted error spans and those of human raters."""

import math
from collections.abc import Iterable, Sequence

from mtgauge.text.spans import ErrorSpan

SPAN_MEASURES = ("span_precision", "span_recall", "span_f1")


def compute_span_agreement(
    gold: Iterable[Sequence[ErrorSpan] | None], predicted: Iterable[Sequence[ErrorSpan]], lengths: Iterable[int]
) -> dict[str, float]:
    """Compute precision, recall and F1 over the characters of all annotated hypotheses. Severity is ignored.

    Args:
        gold: The raters' spans of each row, or None for a row that was not annotated.
        predicted: A metric's spans of each row.
        lengths: The length of each hypothesis.
    """
    shared_count = predicted_count = gold_count = 0
    for gold_spans, predicted_spans, length in zip(gold, predicted, lengths, strict=True):
        if gold_spans is not None:
            gold_mask, predicted_mask = _build_mask(gold_spans, length), _build_mask(predicted_spans, length)
            shared_count += (gold_mask & predicted_mask).bit_count()
            predicted_count += predicted_mask.bit_count()
            gold_count += gold_mask.bit_count()
    totals = (predicted_count, gold_count, (predicted_count + gold_count) / 2)
    return {
        name: shared_count / total if total else math.nan for name, total in zip(SPAN_MEASURES, totals, strict=True)
    }


def _build_mask(spans: Iterable[ErrorSpan], length: int) -> int:
    """Return an integer whose bit `i` is set if a span covers character `i` of the hypothesis."""
    mask = 0
    for span in spans:
        if span.side == "hypothesis":
            mask |= (1 << min(span.end, length)) - (1 << min(span.start, length))
    return mask
