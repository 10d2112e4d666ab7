"""The syntax of placeholders, tags, URLs, e-mail addresses and numbers: the parts of a text that are not language."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

_PRINTF_SYNTAX = (
    r"%(?!L\d|1[A-Za-z])(?:(?P<position>\d+)\$|\((?P<name>[\w.:-]++(?: \w++){0,3})\)"
    r"|<(?P<ruby_name>[a-z_]+)>(?=[-+\d.]*+[sdf]\b))?"
    r"[-+#0'_^]*+(?:I(?=\d*l*[diu]))?(?P<width>(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d*+(?!\*)|\*(?:\d+\$)?))?)"
    r"(?P<conversion>(?:hh?|ll?|[Ljqtz]|I64)?[diouxXn]|[lL]?[eEfFgG]|[lq]?[sc]|<PRI\w+>|[A-Za-z@])"
)
"""The space flag is left out, because `50% off` is far more common than `% o`. `%L1` and `%1s` are Qt's."""

_PLACEHOLDER_SYNTAXES = {
    "escape": r"%%",
    "template": r"\{\{\{?[^{}\n]{1,80}\}\}\}?|\{%[^{}\n]{1,200}%\}|<%[^<>\n]{1,200}%>",
    "variable": r"%(?:[A-Z][A-Z_\d]{2,}|[a-z][A-Za-z_\d]{3,})%(?!\w)|%#@\w+@|[%#]\{[\w.]+\}",
    "printf": _PRINTF_SYNTAX,
    "qt": r"%L?[1-9]\d?(?![\d$])(?:![\w.]+!)?",
    "shell": r"\$\{[^{}\s]{1,80}\}|\$t?\([\w.:]+\)|\$[A-Za-z_][A-Za-z_\d]*(?:\$(?!\w))?",
    "brace": (
        r"\{ ?(?P<argument>(?:[$-]?\w[\w.\[\]]*+(?:-[A-Za-z]\w*+)?)?) ?"
        r"(?:![rsa])?(?::[^{}\n]{0,30}|, ?(?:-?\d|number|date|time|spellout|ordinal|duration)[^{}\n]{0,40})?\}"
    ),
}
_PLACEHOLDER_OPENER = re.compile("[%{$#<]")
PLACEHOLDER_PATTERN = re.compile(
    f"(?={_PLACEHOLDER_OPENER.pattern})(?:"
    + "|".join(f"(?P<{name}>{syntax})" for name, syntax in _PLACEHOLDER_SYNTAXES.items())
    + ")"
)
"""`lastgroup` of a match is the name of its syntax. Apply it to the result of `split_icu_message`."""

TAG_PATTERN = re.compile(
    r"<(?P<closing>/?)(?P<tag>[A-Za-z\d][A-Za-z\d:_.-]*+)"
    r"""(?P<attributes>(?:\s++[\w:.@-]++\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]+?)|\s++[a-z-]++|\s*%\(\w+\)s){0,30}?)"""
    r"\s*(?P<empty>/?)>"
    r"|\[(?P<bb_closing>/?)(?P<bb_tag>b|i|u|url|color|img|code|quote|size|link)(?:=[^\]\s]+)?\]"
)
REASONING_TAGS = ("think", "thinking", "thought", "reasoning", "analysis", "answer", "translation")
"""The tags in which language models wrap their reasoning or their answer."""
ATTRIBUTE_PATTERN = re.compile(r"""([\w:.@-]+)\s*=\s*("[^"]*"|'[^']*'|[^\s"'<>]+)""")
ENTITY_PATTERN = re.compile(r"&(?:[A-Za-z]{2,8}|#\d{1,7}|#[xX][\dA-Fa-f]{1,6});")

# Latin letters with diacritics continue a URL. Other scripts do only after a slash, since several use no spaces.
_URL_CHARACTER = r"(?:[!#-&*-;=?-Z_a-z~{}À-ɏ]|(?<=/)[^\W\x00-\x7f]+|\([\w%,.-]*\)(?<!\(\)))"
URL_PATTERN = re.compile(
    rf"(?<![A-Za-z])(?:(?i:https?|s?ftps?|wss?|file|ssh|git)://|www\.(?=\w)){_URL_CHARACTER}+(?<![.,;:!?*])"
    r"|(?<![A-Za-z\d._+-])[A-Za-z\d][A-Za-z\d._+-]{0,63}+@(?:[A-Za-z\d-]++\.)+[A-Za-z]{2,}"
)
"""A URL or an e-mail address, without the punctuation that follows it."""

NUMBER_PATTERN = re.compile(r"\d+(?:(?:[.,٫٬．]|(?<!\d{4})['’ \u00a0\u202f\u2009](?=\d{3}(?!\d)))\d+)*")
"""Digits of any script, with the decimal and grouping separators of any locale."""

_ICU_HEADER = re.compile(r"\{\s*(\w+)\s*,\s*(plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?")
_ICU_SELECTOR = re.compile(r"\s*(=?[\w.-]+)\s*\{")
_ICU_END = re.compile(r"\s*\}")
_BRACE = re.compile(r"[{}]")
_MAX_ICU_ARGUMENTS = 200
_MASK_TRIGGER = re.compile(r"[%{$<\[&@\d]|://|www\.")


class IcuArgument(NamedTuple):
    """A `plural`, `select` or `selectordinal` argument of an ICU message.

    Attributes:
        branches: The start and end offsets of each branch's text, by selector.
        is_closed: False if the argument's syntax is invalid from `end` on.
    """

    name: str
    kind: str
    start: int
    end: int
    branches: dict[str, tuple[int, int]]
    is_closed: bool


def split_icu_message(text: str) -> tuple[str, list[IcuArgument]]:
    """Return `text` with the syntax of its ICU arguments blanked and their branches kept, and those arguments."""
    if "{" not in text or not _ICU_HEADER.search(text):
        return text, []
    closing_offsets, stack = {}, []
    for brace in _BRACE.finditer(text):
        if brace[0] == "{":
            stack.append(brace.end())
        elif stack:
            closing_offsets[stack.pop()] = brace.start()
    headers = islice(_ICU_HEADER.finditer(text), _MAX_ICU_ARGUMENTS)
    arguments = [_parse_icu_argument(text, header, closing_offsets) for header in headers]
    characters = list(text)
    for argument in arguments:
        bounds = [argument.start, *(offset for branch in argument.branches.values() for offset in branch), argument.end]
        for start, end in zip(bounds[::2], bounds[1::2], strict=True):
            characters[start:end] = " " * (end - start)
    return "".join(characters), arguments


def _parse_icu_argument(text: str, header: re.Match[str], closing_offsets: dict[int, int]) -> IcuArgument:
    branches: dict[str, tuple[int, int]] = {}
    offset = header.end()
    while (selector := _ICU_SELECTOR.match(text, offset)) and selector.end() in closing_offsets:
        if selector[1] in branches:
            break
        branches[selector[1]] = (selector.end(), closing_offsets[selector.end()])
        offset = closing_offsets[selector.end()] + 1
    end = _ICU_END.match(text, offset)
    return IcuArgument(header[1], header[2], header.start(), end.end() if end else offset, branches, bool(end))


def find_placeholders(text: str) -> Iterator[re.Match[str]]:
    """Yield the matches of `PLACEHOLDER_PATTERN`, except `%%` and percentages such as `10%iger` and `5%-kal`."""
    previous_end = end = 0
    # A search for the first character is much faster than one with the whole pattern.
    for opener in _PLACEHOLDER_OPENER.finditer(text):
        if opener.start() < end or not (match := PLACEHOLDER_PATTERN.match(text, opener.start())):
            continue
        start, end = match.span()
        follows_number = start > previous_end and text[start - 1].isdigit()
        if match.lastgroup == "printf" and follows_number and not match["name"] and not match["position"]:
            following = text[end : end + 1]
            if match[0][1] in "-.'" or match[0][-1] not in "sdu@" or (following.isascii() and following.isalpha()):
                continue
        previous_end = end
        if match.lastgroup != "escape":
            yield match


def blank_match(match: re.Match[str]) -> str:
    """Return spaces in place of `match`."""
    return " " * len(match[0])


def mask_markup(text: str) -> str:
    """Replace each character of a tag, an entity, a URL, an e-mail address or a placeholder with a space."""
    if "<" in text or "[" in text:
        text = TAG_PATTERN.sub(blank_match, text)
    if "&" in text:
        text = ENTITY_PATTERN.sub(blank_match, text)
    if "://" in text or "@" in text or "www." in text:
        text = URL_PATTERN.sub(blank_match, text)
    if "%" in text or "{" in text or "$" in text:
        text = split_icu_message(text)[0]
        pieces, offset = [], 0
        for match in find_placeholders(text):
            pieces += [text[offset : match.start()], blank_match(match)]
            offset = match.end()
        text = "".join(pieces) + text[offset:]
    return text


def mask_text(text: str) -> str:
    """Replace each character of markup (see `mask_markup`) or of a number with a space, so that offsets are kept."""
    return NUMBER_PATTERN.sub(blank_match, mask_markup(text)) if _MASK_TRIGGER.search(text) else text
