"""The checks `untranslated` and `wrong_language`, which apply the rules of the metrics' penalties."""

import operator
import re
from collections import Counter
from collections.abc import Iterator
from itertools import batched

import numpy as np

from mtgauge.checks.base import Check, Issue, Rows, quote_span
from mtgauge.checks.masking import mask_text
from mtgauge.kernels.checks import count_shared_words
from mtgauge.text.languages import parse_language_tag

_LANGUAGE_SAMPLE_SIZE = 25
_MIN_COPIED_WORDS = 2
# Commands, file names and terms are often left as they are, so only a nearly complete copy of a sentence is major.
_MIN_MAJOR_FRACTION = 0.8
_MIN_MAJOR_WORD_COUNT = 4
_MIN_MAJOR_LETTER_COUNT = 30
_SCREENING_BYTES = 48
_SCREENING_BATCH_SIZE = 4096
_MIN_SCREENING_MARGIN = 0.7
_WORD_HINT = re.compile(r"[A-Za-z]{2}|[^\x00-\x7f]")
_COMMAND_SYNOPSIS = re.compile(r"\[--?\w|\[<|(?:^|\s)\$ ")


def detect_corpus_language(texts: list[str], *, is_source: bool = False, min_share: float = 0.5) -> str | None:
    """Return the most frequent language of a sample of `texts`, or None if it has less than `min_share` of it."""
    sample = [mask_text(text) for text in texts[:: max(1, len(texts) // (8 * _LANGUAGE_SAMPLE_SIZE))]]
    words = " ".join(sample).lower().split()
    # Localisation files seldom name their source language. This spares loading the identifier for the usual one.
    if is_source and words and sum(map(words.count, ("the", "of", "to", "and", "not", "with"))) > 0.04 * len(words):
        return "en"
    from mtgauge.text.language_id import detect_language

    sentences = [text for text in sample if sum(map(str.isalpha, text)) >= 15]
    sentences = sentences[:: max(1, len(sentences) // _LANGUAGE_SAMPLE_SIZE)]
    votes = Counter(detect_language([text]) for text in sentences).most_common(1)
    return votes[0][0] if votes and votes[0][1] >= min_share * len(sentences) else None


def _count_plain_words(text: str) -> int:
    """Count the words that are neither names nor code. In a script without spaces, two characters count as one."""
    from mtgauge.checks.words import mask_code

    words = [word.strip('.,;:!?"“”。，') for word in mask_code(text).split()]
    if _COMMAND_SYNOPSIS.search(text):
        return 0
    count = sum(word.isalpha() and word.islower() for word in words)
    return count + sum(character >= "\u0590" and character.isalpha() for character in text) // 2


class UntranslatedCheck(Check):
    """Find passages that are copied from the source."""

    name = "untranslated"
    description = "The source text was copied instead of translated."
    uses_languages = True

    def find_issues(self, rows: Rows) -> Iterator[tuple[int, Issue]]:
        from mtgauge.checks.untranslated import MIN_FULL_COPY_WEIGHT, NGRAM_ORDER, find_copies

        if self.source_lang and self.source_lang == self.target_lang:
            return
        # A copy is a run of NGRAM_ORDER shared words, or the whole of the shorter text.
        word_counts, shared_counts, runs, plain_counts = count_shared_words(rows.hypotheses, rows.sources).T
        is_candidate = (runs >= NGRAM_ORDER) | ((shared_counts == word_counts) & (runs >= _MIN_COPIED_WORDS))
        has_evidence = plain_counts >= MIN_FULL_COPY_WEIGHT  # A word weighs up to 1.
        undecided = (has_evidence & ~is_candidate & (runs >= _MIN_COPIED_WORDS)).nonzero()[0]
        counts = count_shared_words(
            [rows.sources[row] for row in undecided], [rows.hypotheses[row] for row in undecided]
        )
        is_candidate[undecided] = counts[:, 0] == counts[:, 1]
        candidates = (is_candidate & has_evidence).nonzero()[0].tolist()
        copies = find_copies(
            [rows.hypotheses[row] for row in candidates],
            [rows.sources[row] for row in candidates],
            [[column[row] for column in rows.references] for row in candidates],
            source_lang=self.source_lang,
            target_lang=self.target_lang,
        )
        for row, copy in zip(candidates, copies, strict=True):
            if copy:
                text, offsets = rows.hypotheses[row], max(copy.spans, key=lambda span: span[1] - span[0])
                is_major = copy.fraction >= _MIN_MAJOR_FRACTION and _count_plain_words(text) >= _MIN_MAJOR_WORD_COUNT
                message = f"{quote_span(text, offsets)} is copied from the source."
                yield row, self.build_issue("major" if is_major else "minor", message, offsets)


def _blank_expected_texts(texts: list[str], lang: str) -> list[str]:
    """Replace with "" each text whose middle is clearly in `lang`, which costs a third of the complete rule."""
    from mtgauge.text.language_id import compute_language_scores, get_labels, is_identifiable
    from mtgauge.text.language_id_groups import get_language_group

    # Single Latin letters, as in a date format or a list of keys, are in no language.
    texts = [text if _WORD_HINT.search(text) else "" for text in texts]
    if not is_identifiable(lang):
        return texts
    group = get_language_group(parse_language_tag(lang).language)
    is_expected = np.array([get_language_group(label) == group for label in get_labels()])
    remainder: list[str] = []
    for batch in batched(texts, _SCREENING_BATCH_SIZE, strict=False):
        scores = compute_language_scores(list(map(_get_middle, batch)))
        margins = scores.max(axis=1, where=is_expected, initial=-np.inf) - scores[:, ~is_expected].max(axis=1)
        remainder += map(operator.mul, batch, (margins <= _MIN_SCREENING_MARGIN).tolist(), strict=True)
    return remainder


def _get_middle(text: str) -> str:
    """Return about `_SCREENING_BYTES` bytes from the middle of `text`."""
    length = _SCREENING_BYTES * len(text) // (len(text.encode(errors="replace")) or 1)
    start = max(0, (len(text) - length) // 2)
    return text[start : start + length]


class WrongLanguageCheck(Check):
    """Find hypotheses in a language other than the target language. A copy of the source is left to `untranslated`."""

    name = "wrong_language"
    description = "The translation is in another language than the one requested."
    needs_source = False
    uses_languages = True

    def find_issues(self, rows: Rows) -> Iterator[tuple[int, Issue]]:
        from mtgauge.checks.wrong_language import identify_wrong_languages

        if not self.target_tag:
            return
        texts = _blank_expected_texts(rows.hypotheses, self.target_tag) if rows.is_screening else rows.hypotheses
        for row, code in enumerate(identify_wrong_languages(texts, self.target_tag, rows.references_by_row)):
            text = rows.hypotheses[row]
            if code and text != rows.sources[row]:
                actual, expected = (parse_language_tag(tag).name for tag in (code, self.target_tag))
                is_long = sum(map(str.isalpha, mask_text(text))) >= _MIN_MAJOR_LETTER_COUNT
                is_major = _count_plain_words(text) >= _MIN_MAJOR_WORD_COUNT * (1 if is_long else 2)
                message = f"The text appears to be in {actual}, not in {expected}."
                yield row, self.build_issue("major" if is_major else "minor", message, (0, len(text)))
