"""Splitting a system's text at the boundaries of the reference's segments, by minimum edit distance.

A token is a word, a punctuation mark, or one character of a script without spaces. The plain edit distance has many
equally cheap boundaries, so its path only gives a band. Within the band, a second search also charges for each cut
by its context: a cut after a full stop is cheaper than one inside a clause.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mtgauge.corpus.corpus import group_rows
from mtgauge.errors import InputError, emit_notice
from mtgauge.io.input_file import InputFile
from mtgauge.io.limits import check_segment_lengths
from mtgauge.kernels.resegment import find_cuts, scan_tokens
from mtgauge.text.scripts import UNSPACED_CHARACTERS

MAX_TOKEN_COUNT = 1_000_000
"""The limit for one document. The plain edit distance takes quadratic time, at 64 cells per operation."""

_BAND_RADIUS = 40
# These costs, and those of the cuts, were chosen on the outputs of WMT19, FLORES-200 and one system of WMT22 cs-uk.
_EDIT_COSTS = (10, 18, 4, 60, 8)  # See `find_cuts`.

_CODE_POINT_MASK = (1 << 21) - 1
# The flags of a character. The first three are defined by `scan_tokens`.
_SPACE, _WORD, _CONTINUATION, _TERMINAL, _CLOSING, _OPENING, _QUOTE, _UNSPACED, _LOWER, _PAUSE, _UPPER = (
    1 << bit for bit in range(21, 32)
)
# The properties of a cut between two tokens.
(
    _AFTER_SENTENCE,
    _AFTER_PAUSE,
    _BEFORE_LOWER,
    _BEFORE_UPPER,
    _PUNCTUATION_FLAG,
    _INSIDE_WORD,
    _LINE_BREAK_FLAG,
    _SPACE_FLAG,
) = (1 << bit for bit in range(8))
_BOUNDARY_KIND_COUNT = 16  # A boundary of the reference has only the first four properties.


def read_unsegmented_lines(file: InputFile) -> list[str]:
    """Read the lines of a text that will be resegmented. They may exceed the length limit of a segment."""
    return [line for lines in file.iter_line_blocks() for line in lines]


def resegment_lines(
    lines: Sequence[str], references: Sequence[str], documents: Sequence[str] | None = None, name: str = "hypotheses"
) -> list[str]:
    """Split one system's text into one segment per reference.

    Args:
        lines: The text, in any number of lines. With one line per document, each is aligned to its document alone.
        references: The segments to match.
        documents: The document id of each reference.
        name: The file or system, for messages.

    Raises:
        InputError: A document has more than `MAX_TOKEN_COUNT` tokens, or a resulting segment is too long.
    """
    rows_by_document = group_rows(documents) if documents else {}
    document_count = len(rows_by_document)
    if 0 < document_count <= len(lines) and not any(map(str.strip, lines[document_count:])):
        segments = [""] * len(references)
        for line, rows in zip(lines, rows_by_document.values(), strict=False):
            for row, segment in zip(rows, resegment_text(line, [references[row] for row in rows], name), strict=True):
                segments[row] = segment
    else:
        segments = resegment_text("\n".join(lines), references, name)
    if segments != [line.strip() for line in lines]:
        emit_notice(f"{name}: {len(lines):,} lines were resegmented to match {len(references):,} reference segments.")
    return segments


def resegment_text(text: str, references: Sequence[str], name: str = "hypotheses") -> list[str]:
    """Split the text of one document into one segment per reference.

    Whitespace at a cut is dropped. A line break inside a segment becomes a space, or nothing between wide characters.
    """
    hypothesis = _scan_text(text, name)
    if len(references) == 1 or not hypothesis.size:
        segments = [text, *[""] * (len(references) - 1)]
    else:
        offsets = np.append(hypothesis[0], len(text))[_find_cuts(text, hypothesis, references, name)].tolist()
        segments = [text[start:end] for start, end in zip([0, *offsets], offsets, strict=False)]
    segments = [_join_lines(segment.strip()) for segment in segments]
    check_segment_lengths(segments, lambda index: f"{name}, segment {index + 1} after resegmentation")
    return segments


def _join_lines(text: str) -> str:
    if "\n" not in text:
        return text
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    separators = ["" if _is_wide(a[-1]) and _is_wide(b[0]) else " " for a, b in pairwise(lines)]
    return "".join(line + separator for line, separator in zip(lines, [*separators, ""], strict=True))


def _is_wide(character: str) -> bool:
    is_wide = unicodedata.east_asian_width(character) in ("W", "F") or character in "“”‘’…"
    return is_wide and bool(_classify_character(character) & _UNSPACED)


def _find_cuts(text: str, hypothesis: NDArray[np.int64], references: Sequence[str], name: str) -> NDArray[np.int64]:
    """Return the index of the hypothesis token at which each segment ends."""
    reference_text = "\n".join(references)
    reference = _scan_text(reference_text, name)
    segment_ends = np.searchsorted(reference[0], np.cumsum([len(segment) + 1 for segment in references]))
    cut_kinds = _classify_cuts(text, hypothesis)
    cut_kinds[1:-1][_find_known_bigrams(hypothesis, reference)] |= _BEFORE_LOWER
    boundary_kinds = _classify_cuts(reference_text, reference)[segment_ends] % _BOUNDARY_KIND_COUNT
    band = _compute_band(hypothesis[3], reference[3])

    def search_band(line_break_bonus: int, space_bonus: int) -> NDArray[np.int64]:
        costs = _build_cut_costs(line_break_bonus, space_bonus)[boundary_kinds]
        return find_cuts(hypothesis[2:4], reference[2:4], segment_ends, band, cut_kinds, costs, _EDIT_COSTS)

    # The first search shows whether this text's line breaks and spaces mark boundaries. Those of wrapped text and of
    # Chinese do not, while spaces are the only sign of a boundary in Thai.
    cuts = search_band(5, 10)
    line_breaks = np.flatnonzero(cut_kinds[1:-1] & _LINE_BREAK_FLAG) + 1
    has_line_boundaries = 2 * np.isin(line_breaks, cuts).sum() > len(line_breaks)
    spaced_fraction = np.mean(cut_kinds[cuts] & _SPACE_FLAG != 0)
    if spaced_fraction == 1 and not has_line_boundaries:
        return cuts
    return search_band(80 if has_line_boundaries else 5, 100 if spaced_fraction > 0.5 else 0)


def _find_known_bigrams(hypothesis: NDArray[np.int64], reference: NDArray[np.int64]) -> NDArray[np.intp]:
    """Return the indices of adjacent unspaced characters that are also adjacent in the reference, as in a word.

    Scripts without spaces have no case either, so this stands in for a lower-case letter after a cut.
    """
    indices, bigrams = [], []
    for starts, ends, hashes, _, flags in (hypothesis, reference):
        is_letter = flags & (_UNSPACED | _TERMINAL | _PAUSE | _QUOTE | _OPENING | _CLOSING) == _UNSPACED
        indices.append(np.flatnonzero(is_letter[:-1] & is_letter[1:] & (ends[:-1] == starts[1:])))
        bigrams.append(hashes[indices[-1]] >> 1 ^ hashes[indices[-1] + 1])
    return indices[0][np.isin(*bigrams)]


def _compute_band(hypothesis: NDArray[np.int64], reference: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return for each reference position the range of hypothesis positions near the plain edit distance's path."""
    from rapidfuzz.distance import Levenshtein

    n, m = len(hypothesis), len(reference)
    blocks = np.array(Levenshtein.opcodes(hypothesis.tolist(), reference.tolist()).as_list(), dtype=object)
    columns, rows = (np.append(0, blocks[:, index].astype(np.int64)) for index in (2, 4))
    positions = np.arange(m + 1)
    low = np.interp(positions - _BAND_RADIUS, rows, columns, left=0) - _BAND_RADIUS
    high = np.interp(positions + _BAND_RADIUS, rows, columns, right=n) + _BAND_RADIUS
    return np.stack([low, high]).astype(np.int64).clip(0, n)


def _classify_cuts(text: str, tokens: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Return the properties of the cut before each token, and of the end of the text."""
    starts, ends, _, _, flags = tokens
    kinds = np.full(len(flags) + 1, _AFTER_SENTENCE | _LINE_BREAK_FLAG | _SPACE_FLAG, dtype=np.uint8)
    kinds[0] = _LINE_BREAK_FLAG | _SPACE_FLAG  # An empty first segment must not be cheaper than any other.
    if len(flags) < 2:
        return kinds
    has_space = starts[1:] > ends[:-1]
    # Languages disagree on which quotation marks open, so a space on only one side overrides the character's category.
    space_before, space_after = np.append(True, has_space), np.append(has_space, True)
    is_directed = (flags & _QUOTE != 0) & (space_before != space_after)
    flags = np.where(is_directed, flags & ~(_OPENING | _CLOSING) | np.where(space_before, _OPENING, _CLOSING), flags)
    left, right = flags[:-1], flags[1:]
    # The last token that is no closing bracket or quote decides whether a sentence has ended.
    is_trailing = (flags & (_CLOSING | _QUOTE)) != 0
    last = flags[np.maximum.accumulate(np.where(is_trailing, 0, np.arange(len(flags))))][:-1]
    # The full stop after a short number, as in "3. Oktober" or in a numbered list, does not count.
    is_number = np.isin(flags & _CODE_POINT_MASK, range(ord("0"), ord("9") + 1)) & (ends - starts <= 2)
    is_ordinal = np.append(False, is_number[:-2]) & (left & (_CODE_POINT_MASK | _UNSPACED) == ord("."))
    is_unspaced = ((left | right) & _UNSPACED) != 0
    properties = {
        _AFTER_SENTENCE: (last & _TERMINAL != 0) & ~is_ordinal,
        _BEFORE_LOWER: right & _LOWER,
        _BEFORE_UPPER: right & _UPPER,
        _PUNCTUATION_FLAG: (left & _OPENING) | (right & (_TERMINAL | _CLOSING | _PAUSE)),
        _INSIDE_WORD: ~has_space & ~is_unspaced,
        _AFTER_PAUSE: left & _PAUSE,
        _SPACE_FLAG: has_space,
    }
    kinds[1:-1] = sum(bit * (mask != 0) for bit, mask in properties.items())
    kinds[np.searchsorted(starts, [match.start() for match in re.finditer("\n", text)])] |= _LINE_BREAK_FLAG
    return kinds


@cache
def _build_cut_costs(line_break_bonus: int, space_bonus: int) -> NDArray[np.intc]:
    """Return the cost of a cut, indexed by the properties of the reference's boundary and by those of the cut."""
    boundary, cut = np.arange(_BOUNDARY_KIND_COUNT)[:, None], np.arange(256)
    missing, surplus = boundary & ~cut, cut & ~boundary
    is_unmarked = cut & (_AFTER_SENTENCE | _AFTER_PAUSE | _BEFORE_UPPER) == 0
    costs = (
        30 * (missing & _AFTER_SENTENCE != 0)
        + 10 * is_unmarked
        + 20 * (surplus & _BEFORE_LOWER != 0)
        + 30 * (cut & _PUNCTUATION_FLAG != 0)
        + 100 * (cut & _INSIDE_WORD != 0)
        + 30 * (surplus & _AFTER_PAUSE != 0)
        + 10 * (missing & _BEFORE_UPPER != 0)
        + 5 * (cut & _AFTER_SENTENCE == 0)
        + space_bonus * (cut & _SPACE_FLAG == 0)
        + line_break_bonus * (cut & _LINE_BREAK_FLAG == 0)
    )
    return np.asarray(costs, dtype=np.intc)


def _scan_text(text: str, name: str) -> NDArray[np.int64]:
    is_too_long = len(text) > 20 * MAX_TOKEN_COUNT
    tokens = scan_tokens("" if is_too_long else text, _get_character_table(), _classify_character)
    if is_too_long or tokens.shape[1] > MAX_TOKEN_COUNT:
        raise InputError(
            f"{name}: resegment=True (--resegment) aligns at most {MAX_TOKEN_COUNT:,} words or Chinese characters in "
            "one piece. Give documents (--docs), and one line per document in each file of hypotheses."
        )
    return tokens


@cache
def _get_character_table() -> NDArray[np.uintc]:
    return np.zeros(0x110000, dtype=np.uintc)


def _classify_character(character: str) -> int:
    """Return the entry of `scan_tokens` for a character."""
    import regex

    if character.isspace():
        return _SPACE
    category = unicodedata.category(character)
    folded = unicodedata.normalize("NFKD", character.casefold())[0] if category != "Lo" else character
    is_unspaced = regex.match(rf"[{UNSPACED_CHARACTERS}\p{{ea=F}}\u3000-\u303f\u30fc“”‘’…]", character)
    flags = _UNSPACED if is_unspaced else 0
    if category[0] == "M" or category == "Cf":
        return flags | _CONTINUATION | ord(character)
    if category[0] in "LN":
        case = _LOWER if character.islower() else _UPPER if character.isupper() else 0
        return flags | (0 if is_unspaced else _WORD) | case | ord(folded)
    if regex.match(r"[\p{Sentence_Terminal}…།។]", character):
        return flags | _TERMINAL | ord(folded if folded in "!?" else ".")
    direction = {"Ps": _OPENING, "Pi": _OPENING, "Pe": _CLOSING, "Pf": _CLOSING}.get(category, 0)
    if regex.match(r"\p{Quotation_Mark}", character):
        return flags | _QUOTE | direction | ord('"')
    if regex.match(r"\p{Terminal_Punctuation}", character):
        return flags | _PAUSE | ord("," if character in "、،" else folded)
    return flags | direction | ord("-" if category == "Pd" else folded)
