"""The check `repetition`."""

from collections.abc import Iterator

import numpy as np

from mtgauge.checks.base import Check, Issue, Rows, quote_span
from mtgauge.checks.masking import find_placeholders, mask_text
from mtgauge.kernels.checks import find_repetitions, measure_lengths

_MIN_REPEATED_CHARACTERS = 8
# In Latin letters. A shorter passage that occurs twice is often emphasis or reduplication.
_MIN_DOUBLED_LENGTH = 24
_MIN_LOOP_COUNT = 4
# Punctuation repeats in rules and tables, so only a very long run is a loop.
_MIN_SYMBOL_RUN = 100
# A repetition is accepted unless it makes the hypothesis longer than the source by this fraction of its length.
_MIN_EXCESS_FRACTION = 0.5
_LENGTH_TOLERANCE = 0.15


class RepetitionCheck(Check):
    """Find a passage that directly repeats itself, where the source does not."""

    name = "repetition"
    description = "The translation repeats a passage that the source does not repeat."
    needs_source = False

    def find_issues(self, rows: Rows) -> Iterator[tuple[int, Issue]]:
        repetitions = find_repetitions(rows.hypotheses, _MIN_REPEATED_CHARACTERS)
        for row in np.flatnonzero(repetitions[:, 2]).tolist():
            start, end, period = repetitions[row].tolist()
            hypothesis, count = rows.hypotheses[row], (end - start + min(2, period // 4)) // period
            unit = hypothesis[start : start + period]
            if unit.strip() and _is_loop(hypothesis, rows.sources[row], unit, count):
                message = f"{quote_span(unit)} occurs {count} times in a row."
                yield row, self.build_issue("major" if count < 3 else "critical", message, (start + period, end))


def _count_placeholders(text: str) -> int:
    return len(list(find_placeholders(text)))


def _is_loop(hypothesis: str, source: str, unit: str, count: int) -> bool:
    words = mask_text(unit)
    length, source_length, unit_length = measure_lengths([hypothesis, source, words]).tolist()
    if not any(map(str.isalpha, words)):
        return len(unit) * count >= _MIN_SYMBOL_RUN and length > 2 * source_length
    if _count_placeholders(unit) and _count_placeholders(hypothesis) <= _count_placeholders(source):
        return False  # Parallel clauses, one per placeholder of the source.
    is_whole_phrase = len(hypothesis) <= len(unit) * count and len(words.split()) > 1
    if count < _MIN_LOOP_COUNT and unit_length * (count - 1) < _MIN_DOUBLED_LENGTH and not is_whole_phrase:
        return False
    start, end, period = find_repetitions([source.lower()], 3)[0].tolist()
    if period and any(map(str.isalpha, source[start:end])) and 2 * (end - start + 2) // period >= count + 2:
        return False
    min_excess = max(_MIN_EXCESS_FRACTION * unit_length * (count - 1), _LENGTH_TOLERANCE * source_length)
    return count > _MIN_LOOP_COUNT or length - source_length > min_excess
