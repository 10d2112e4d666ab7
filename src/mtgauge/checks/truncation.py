"""The check `truncation`."""

from collections.abc import Iterable, Iterator

import numpy as np

from mtgauge.checks.base import Check, Issue, Rows
from mtgauge.checks.masking import mask_markup, split_icu_message
from mtgauge.kernels.checks import measure_lengths

# In Latin letters. The length of a shorter source says little about that of its translation.
_MIN_SOURCE_LENGTH = 40
_MAX_RATIO = 0.4
_MAX_UNFINISHED_RATIO = 0.7
_SENTENCE_ENDS = tuple(".!?。！？؟।۔։።។။")
_CLOSERS = "\"'”’“»«)）」』 \n"
_UNPUNCTUATED_LANGUAGES = ("th", "lo", "dz", "bo")
# Software in these languages often has short messages without a final period.
_UNPUNCTUATED_LABEL_LANGUAGES = ("zh", "ja", "ko")


class TruncationCheck(Check):
    """Find a hypothesis that is far shorter than its source, or shorter and without the end of its sentence."""

    name = "truncation"
    description = "The translation stops early, or is far shorter than the source."
    uses_languages = True

    def select_candidates(self, rows: Rows) -> Iterable[int]:
        lengths, source_lengths = measure_lengths(rows.hypotheses), measure_lengths(rows.sources)
        is_short = (source_lengths >= _MIN_SOURCE_LENGTH) & (lengths < _MAX_UNFINISHED_RATIO * source_lengths)
        return map(int, np.flatnonzero(is_short))

    def check_row(self, hypothesis: str, source: str, may_omit_count: bool = False) -> Iterator[Issue]:
        length, source_length = measure_lengths([mask_markup(hypothesis), mask_markup(source)]).tolist()
        if source_length < _MIN_SOURCE_LENGTH or split_icu_message(source)[1]:
            return
        ratio, end = length / source_length, len(hypothesis.rstrip())
        last, is_long = hypothesis[end - 1], source_length >= 2 * _MIN_SOURCE_LENGTH
        is_unfinished = (
            source.rstrip(_CLOSERS).endswith(_SENTENCE_ENDS)
            and (last.isalnum() or last in ",，、-" or "\u0900" <= last <= "\u0963")
            and self.target_lang not in _UNPUNCTUATED_LANGUAGES
        )
        if is_unfinished and ratio < _MAX_UNFINISHED_RATIO:
            message = f"The translation stops in mid-sentence, at {ratio:.0%} of the source's length."
            may_be_label = self.target_lang in _UNPUNCTUATED_LABEL_LANGUAGES and not is_long and ratio >= _MAX_RATIO
            yield self.build_issue("minor" if may_be_label and last.isalnum() else "major", message, (end, end))
        elif ratio < _MAX_RATIO:
            message = f"The translation has {ratio:.0%} of the source's length."
            yield self.build_issue("major" if is_long else "minor", message, (end, end))
