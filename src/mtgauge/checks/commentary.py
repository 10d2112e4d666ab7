"""The check `commentary`."""

import re
from collections.abc import Iterable, Iterator

from mtgauge.checks import phrases
from mtgauge.checks.base import Check, Issue, Offsets, Rows, quote_span
from mtgauge.checks.masking import REASONING_TAGS
from mtgauge.checks.refusal import is_refusal
from mtgauge.kernels.checks import measure_lengths

_TAG_NAMES = "|".join(REASONING_TAGS)
_MODEL_MARKUP = re.compile(
    rf"<(think\w*|thought|reasoning|analysis)>.*?(?:</\1>|$)|</?(?:{_TAG_NAMES})>|<\|\w+\|>|\[/?INST\]|<(?:end|start)_of_turn>|```",
    re.DOTALL,
)
_PREAMBLE = re.compile(r"[^:：\n]{2,160}(?:[:：]|\n)(?=\s*\S)")
_APPENDIX = re.compile(r"(?:\n\s*|[(（\[]|(?<=[.!?。！？])\s*)[*_(（]*(?=\w)")
_LABEL_END = re.compile(r"[*_ ]*[:：]")
# Without its supposed note, a hypothesis must keep this fraction of the source's length.
_MIN_REMAINING_RATIO = 0.7
_SEARCHED_LENGTH = 120
_MAX_SHORT_LABEL_LENGTH = 60


class CommentaryCheck(Check):
    """Find a language model's preamble, notes, reasoning or control tokens, unless the source has their like."""

    name = "commentary"
    description = "The system added its own words, such as “Here is the translation:”, a note or its reasoning."
    needs_source = False

    def select_candidates(self, rows: Rows) -> Iterable[int]:
        stems = (*phrases.TRANSLATION_STEMS, *phrases.REASONING_STEMS, "<", "```", "inst]")
        labelled = (
            row
            for row, (text, source) in enumerate(zip(rows.hypotheses, rows.sources, strict=True))
            if (":" in text or "：" in text) and _count_colons(text) > _count_colons(source)
        )
        return sorted({*phrases.find_rows_containing(rows.hypotheses, stems), *labelled})

    def check_row(self, hypothesis: str, source: str, may_omit_count: bool = False) -> Iterator[Issue]:
        for match in _MODEL_MARKUP.finditer(hypothesis):
            # A bare <translation> may be a metavariable, so a tag counts only if the source has no such brackets.
            if match[0][0] not in source or (match[0][0] == "<" and "</think" in match[0] and "think" not in source):
                yield self.build_issue("major", f"The output has model markup: {quote_span(match[0])}", match.span())
                return
        # Lower-casing keeps the offsets, except for the dotted capital I.
        text, lower_source = hypothesis.replace("İ", "I").lower(), source.lower()
        offsets = _find_preamble(text, lower_source) or _find_appendix(text, lower_source)
        if offsets and not is_refusal(hypothesis, source):
            yield self.build_issue("major", f"The output has commentary: {quote_span(hypothesis, offsets)}", offsets)


def _count_colons(text: str) -> int:
    return text.count(":") + text.count("：")


def _is_surplus(text: str, source: str, offsets: Offsets, min_ratio: float = _MIN_REMAINING_RATIO) -> bool:
    """Return whether `text` is long enough to translate `source` without the passage at `offsets`."""
    remaining_length, source_length = measure_lengths([text[: offsets[0]] + text[offsets[1] :], source]).tolist()
    return bool(remaining_length >= min_ratio * source_length)


def _adds_concept(pattern: re.Pattern[str], passage: str, source: str) -> bool:
    return bool(pattern.search(passage)) and not pattern.search(source)


def _find_preamble(text: str, source: str) -> Offsets | None:
    if not (match := _PREAMBLE.match(text)):
        return None
    delimiter_count, source_count = (_count_colons(side) + side.count("\n") for side in (text, source))
    if delimiter_count <= source_count:
        return None
    label = match[0].strip("*#:：\n ")
    if _adds_concept(phrases.TRANSLATION, label, source):
        # A long label may be a clause of the translation, which happens to mention translating.
        min_ratio = _MIN_REMAINING_RATIO / (2 if len(label) <= _MAX_SHORT_LABEL_LENGTH else 1)
        return match.span() if _is_surplus(text, source, match.span(), min_ratio) else None
    has_added_mention = len(phrases.TRANSLATION.findall(text)) > len(phrases.TRANSLATION.findall(source))
    is_label = (phrases.LANGUAGE_LABEL.fullmatch(label) and not phrases.LANGUAGE_LABEL.search(source)) or (
        phrases.ASSENT.match(label)
        or (
            phrases.TRANSLATION.search(label)
            and has_added_mention
            and not _count_colons(source)
            and "\n" not in match[0]
        )
    )
    return match.span() if is_label and _is_surplus(text, source, match.span()) else None


def _find_appendix(text: str, source: str) -> Offsets | None:
    if (match := phrases.REASONING.search(text)) and len(text) > len(source):
        length, source_length = measure_lengths([text, source]).tolist()
        is_about_task = _adds_concept(phrases.TRANSLATION, text, source)
        if is_about_task or (source and length > source_length * 1.5 + 15 and not phrases.REASONING.search(source)):
            return match.start(), len(text)
    for match in _APPENDIX.finditer(text, 1):
        passage = text[match.end() : match.end() + _SEARCHED_LENGTH]
        note = phrases.NOTE.match(passage)
        has_label = note and _LABEL_END.match(passage, note.end()) and not phrases.NOTE.search(source)
        is_note = bool(has_label) and _count_colons(text) > _count_colons(source)
        is_set_apart = match[0].strip(" ")[:1] in tuple("\n(（[") and match[0].strip(" ")[0] not in source
        is_about_task = (is_set_apart or bool(note)) and _adds_concept(
            phrases.TRANSLATION, passage.partition(")")[0], source
        )
        if (is_note or is_about_task) and _is_surplus(text, source, (match.start(), len(text))):
            return match.start() + len(match[0]) - len(match[0].lstrip()), len(text)
    return None
