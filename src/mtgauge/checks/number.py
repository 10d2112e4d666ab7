"""The check `number`."""

import re
from collections.abc import Iterable, Iterator

from mtgauge.checks.base import Check, Issue, Offsets, Rows, compare_spans, subtract_items
from mtgauge.checks.masking import NUMBER_PATTERN, mask_markup
from mtgauge.checks.number_values import Number, parse_numbers, split_number
from mtgauge.checks.number_words import has_number_words, is_spelled_out
from mtgauge.kernels.checks import hash_numbers
from mtgauge.text.spans import Severity

_SCALE_HINT = re.compile(r"\d\s?([万萬亿億만억]|m(?=illion)|[bt]r?ill)", re.IGNORECASE)
_DATE_OR_TIME = re.compile(r"\d\d?\.\d\d?\.(?:\d\d){1,2}|\d{4}\.\d\d?\.\d\d?")
# A translation may say a week, a year, a day or an hour instead.
_WHOLE_PERIOD = re.compile("7 days|12 months|24 hours|60 minutes")
_SEPARATOR_EXCHANGE = str.maketrans(".,", ",.")
_CONVERSION_TOLERANCE = 0.07
# Matching is quadratic, so beyond this count only the digits are compared.
_MAX_PARSED_NUMBERS = 200
# Up to this value, a language can express a number by grammar alone: an article, a dual, a negation.
_MAX_IMPLICIT_VALUE = 2


def _list_scales(text: str) -> object:
    """Return a value that is equal for two texts only if they agree in their scale words, such as `million`."""
    if not (scales := ("illi" in text or not text.isascii()) and _SCALE_HINT.findall(text)):
        return ""
    # `billion` and `trillion` have other values in other languages.
    return text if any(len(scale) > 1 for scale in scales) else "".join(scales).lower()


def _have_same_digits(hypothesis: str, source: str) -> bool:
    """Return whether the numbers are the same but for their order and an exchange of periods and commas."""
    expected, actual = sorted(NUMBER_PATTERN.findall(source)), NUMBER_PATTERN.findall(hypothesis)
    is_same = expected == sorted(actual) or expected == sorted(text.translate(_SEPARATOR_EXCHANGE) for text in actual)
    return is_same and _list_scales(source) == _list_scales(hypothesis)


def _has_all_numbers(hypothesis: str, source: str) -> bool:
    """Return whether the hypothesis has each number of the source in the same spelling and with the same scale."""
    expected, actual = (NUMBER_PATTERN.findall(mask_markup(text)) for text in (source, hypothesis))
    return not subtract_items(expected, actual, str) and _list_scales(source) == _list_scales(hypothesis)


def _are_equal(first: Number, second: Number) -> bool:
    if first.scaled and second.scaled:
        return bool((first.scaled | first.alternatives) & (second.scaled | second.alternatives))
    return first.digits == second.digits or bool(first.readings & second.readings)


def _remove_matches(expected: list[Number], actual: list[Number]) -> tuple[list[Number], list[Number]]:
    """Pair equal numbers one to one, identical spellings first, and return the unpaired ones of each side."""

    def get_key(number: Number) -> object:
        return number.digits, max(number.scaled, default=0)

    missing, extra = subtract_items(expected, actual, get_key), subtract_items(actual, expected, get_key)
    if max(len(missing), len(extra)) <= _MAX_PARSED_NUMBERS:
        for number in list(missing):
            if match := next((other for other in extra if _are_equal(number, other)), None):
                missing.remove(number)
                extra.remove(match)
    return missing, extra


def _is_conversion(number: Number, others: list[Number]) -> bool:
    """Return whether `number` is, in other units, approximately one of `others`."""
    return any(
        abs(value - converted) <= max(_CONVERSION_TOLERANCE * converted, 0.5)
        for other in others[:_MAX_PARSED_NUMBERS]
        for customary, metric in ((number, other), (other, number))
        for converted in customary.conversions
        for value in metric.values
    )


class _Side:
    """The numbers of one text."""

    def __init__(self, text: str, lang: str | None) -> None:
        self.text, self.lang = mask_markup(text), lang
        self.numbers = parse_numbers(self.text, lang)
        self.unpaired: list[Number] = []

    def split_composites(self, numbers: list[Number], others: list[Number]) -> list[Number]:
        """Split the numbers that may be dates or times, unless `others` has a rearranged copy, as in 3.5 and 5.3."""
        shapes = {len(re.split(r"\D", other.digits)) for other in others}
        parts = []
        for number in numbers:
            pieces = split_number(number, self.text, self.lang)
            is_time = len(pieces) == 2 and (bool(pieces[0].alternatives) or number.digits.isdigit())
            is_composite = len(pieces) > 1 and (len(pieces) not in shapes or _DATE_OR_TIME.fullmatch(number.digits))
            parts += pieces if is_time or is_composite else [number]
        return parts

    def expresses_number(self, number: Number) -> bool:
        """Return whether this text has `number` in words, or in other units among its `unpaired` numbers."""
        if number.digits == "00" or _is_conversion(number, self.unpaired):
            return True
        return any(is_spelled_out(value, self.text, self.lang) for value in number.readings)

    def has_equal(self, number: Number) -> bool:
        """Return whether this text has `number` in digits."""
        return any(_are_equal(number, other) for other in self.numbers[:_MAX_PARSED_NUMBERS])

    def restore_whole(self, numbers: list[Number]) -> list[Number]:
        """Return the numbers of this text that contain one of `numbers`."""
        starts = {number.offsets[0] for number in numbers}
        return [number for number in self.numbers if not starts.isdisjoint(range(*number.offsets))]


class NumberCheck(Check):
    """Compare the values of numbers, whatever their separators, digits, order, scale words, clock or units."""

    name = "number"
    description = "A number is missing, added or has a different value."
    uses_languages = True

    def select_candidates(self, rows: Rows) -> Iterable[int]:
        hashes, source_hashes = hash_numbers(rows.hypotheses), hash_numbers(rows.sources)
        is_candidate = hashes != source_hashes
        for row in (hashes * ~is_candidate).nonzero()[0].tolist():  # Equal digits may have different scale words.
            is_candidate[row] = _list_scales(rows.sources[row]) != _list_scales(rows.hypotheses[row])
        if rows.is_screening:  # Only a number of the source that the hypothesis lacks is major.
            candidates = (is_candidate & (source_hashes != 0)).nonzero()[0].tolist()
            return [row for row in candidates if not _has_all_numbers(rows.hypotheses[row], rows.sources[row])]
        return map(int, is_candidate.nonzero()[0])

    def check_row(self, hypothesis: str, source: str, may_omit_count: bool = False) -> Iterable[Issue]:
        if _have_same_digits(hypothesis, source):
            return ()
        expected, actual = _Side(source, self.source_lang), _Side(hypothesis, self.target_lang)
        missing, extra = _remove_matches(expected.numbers, actual.numbers)
        if not missing and not extra:
            return ()
        expected.unpaired, actual.unpaired = missing or expected.numbers, extra
        missing_parts, extra_parts = _remove_matches(
            expected.split_composites(missing, extra), actual.split_composites(extra, missing)
        )
        unexplained = [part for part in extra_parts if not expected.expresses_number(part)]
        added = [
            number
            for number in actual.restore_whole(unexplained)
            if not expected.has_equal(number) and not expected.expresses_number(number)
        ]
        # Nearly every text has a word for a small number, which therefore explains nothing if another was added.
        omitted = [
            part
            for part in missing_parts
            if (added and _is_implicit(part) and part.digits != "00") or not actual.expresses_number(part)
        ]
        dropped = [
            number
            for number in expected.restore_whole(omitted)
            if (added and _is_implicit(number)) or not actual.expresses_number(number)
        ]
        if dropped and not added:  # The replacement may equal another number of the source.
            added = [number for number in actual.restore_whole(unexplained) if number in extra]
            if not added:
                dropped = [number for number in dropped if not (may_omit_count and _is_implicit(number))]
        graded = list(self._grade_missing(dropped, len(added), expected, actual))
        return compare_spans(self, "number", hypothesis, source, graded, [(item.offsets, "minor") for item in added])

    def _grade_missing(
        self, numbers: list[Number], added_count: int, expected: _Side, actual: _Side
    ) -> Iterator[tuple[Offsets, Severity]]:
        """Grade a changed number as major, and a missing one too unless the hypothesis may express it otherwise."""
        for index, number in enumerate(numbers):
            start, end = number.offsets
            is_in_name = bool(re.search(r"[A-Za-z]-?$", expected.text[max(0, start - 2) : start]))
            is_ordinal = expected.text.startswith(("st", "nd", "rd", "th"), end)
            may_be_word = not has_number_words(self.target_lang) and min(number.values, default=0) <= 100
            is_doubtful = is_in_name or is_ordinal or may_be_word or _is_implicit(number) or actual.has_equal(number)
            is_doubtful = is_doubtful or _is_conversion(number, actual.numbers)
            is_doubtful = is_doubtful or bool(_WHOLE_PERIOD.match(expected.text, start))
            yield number.offsets, "minor" if is_doubtful and index >= added_count else "major"


def _is_implicit(number: Number) -> bool:
    return number.digits.isdigit() and len(number.digits) < 3 and int(number.digits) <= _MAX_IMPLICIT_VALUE
