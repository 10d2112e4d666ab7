"""The check `tag`."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mtgauge.checks import masking
from mtgauge.checks.base import Check, Issue, Offsets, Rows, compare_spans, quote_span, subtract_items
from mtgauge.text.spans import Severity

# Any other bare name without a closing tag is text, such as the metavariable in `--output <file>`.
_UNPAIRED_NAMES = re.compile("[bipu]|[bh]r|div|em|h[1-6]|img|li|[ou]l|qt|span|strong|t[drt]|wbr")
# The start of each tag that counts: a closing one, one with attributes or a final slash, or one of `_UNPAIRED_NAMES`.
_COUNTED_TAG = re.compile(rf"<(?:/|(?i:{_UNPAIRED_NAMES.pattern})[\s%>]|[\w:.-]++(?:/|[\s%][^<>=/]*+[=/]))")
_VOID_NAMES = frozenset(["br", "hr", "img", "wbr"])
_TRANSLATABLE_ATTRIBUTES = frozenset(["alt", "title", "placeholder", "label", "aria-label", "summary", "lang", "dir"])


class _Tag(NamedTuple):
    name: str
    kind: str
    """`open`, `close` or `empty`."""
    attributes: frozenset[tuple[str, str]]
    offsets: Offsets


def _parse_tags(text: str) -> list[_Tag]:
    tags = []
    for match in masking.TAG_PATTERN.finditer(text):
        name = (match["tag"] or match["bb_tag"]).lower()
        kind = "close" if match["closing"] or match["bb_closing"] else "open"
        if kind == "open" and (match["empty"] or name in _VOID_NAMES):
            kind = "empty"
        attributes = frozenset(
            # The checks `url` and `placeholder` compare their parts of a value.
            (key.lower(), "".join(masking.mask_markup(value.strip("\"'")).split()))
            for key, value in masking.ATTRIBUTE_PATTERN.findall(match["attributes"] or "")
            if key.lower() not in _TRANSLATABLE_ATTRIBUTES
        )
        tags.append(_Tag(name if match["tag"] else f"[{name}]", kind, attributes, match.span()))
    return tags


def _find_misnested(tags: list[_Tag]) -> _Tag | None:
    """Return the first closing tag that does not close the innermost open tag."""
    paired_names = {tag.name for tag in tags if tag.kind == "close"}
    stack: list[str] = []
    for tag in tags:
        if tag.kind == "open" and tag.name in paired_names:
            stack.append(tag.name)
        elif tag.kind == "close" and (not stack or stack.pop() != tag.name):
            return tag
    return None


class TagCheck(Check):
    """Compare HTML, XML and BBCode tags and their attributes, in any order that keeps them nested."""

    name = "tag"
    description = "A formatting tag such as <b> is missing, added, changed or out of order."

    def select_candidates(self, rows: Rows) -> Iterable[int]:
        texts = ((row, rows.sources[row] + rows.hypotheses[row]) for row in rows.select_differing("<[", ">]"))
        return [row for row, text in texts if "[/" in text or _COUNTED_TAG.search(text)]

    def check_row(self, hypothesis: str, source: str, may_omit_count: bool = False) -> Iterator[Issue]:
        expected, actual = _parse_tags(source), _parse_tags(hypothesis)
        names = {tag.name for tag in (*expected, *actual) if tag.kind != "open" or tag.attributes}
        names |= {tag.name for tag in expected if _UNPAIRED_NAMES.fullmatch(tag.name)}
        names -= set(masking.REASONING_TAGS) - {tag.name for tag in expected}  # The check `commentary` reports those.
        expected, actual = ([tag for tag in side if tag.name in names] for side in (expected, actual))
        if masking.split_icu_message(source)[1]:  # The number of branches, and so of tags, depends on the language.
            expected, actual = (list({tag[:3]: tag for tag in side}.values()) for side in (expected, actual))
        missing = subtract_items(expected, actual, lambda tag: tag[:3])
        extra = subtract_items(actual, expected, lambda tag: tag[:3])
        if missing or extra:
            is_broken = _count_unclosed(actual) != _count_unclosed(expected)
            severity: Severity = "critical" if is_broken else "major"
            missing_spans, extra_spans = ([(tag.offsets, severity) for tag in side] for side in (missing, extra))
            yield from compare_spans(self, "tag", hypothesis, source, missing_spans, extra_spans)
        elif (tag := _find_misnested(actual)) and not _find_misnested(expected):
            message = f"The tag {quote_span(hypothesis, tag.offsets)} closes no open tag, or the wrong one."
            yield self.build_issue("critical", message, tag.offsets)


def _count_unclosed(tags: list[_Tag]) -> int:
    return sum((tag.kind == "open") - (tag.kind == "close") for tag in tags)
