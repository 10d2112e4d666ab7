"""The check `encoding`."""

import re
from collections.abc import Iterable, Iterator

from mtgauge.checks.base import Check, Issue, Rows, quote_span
from mtgauge.text.spans import Severity


def _build_class(encodings: Iterable[str], first_byte: int, last_byte: int) -> str:
    data = bytes(range(first_byte, last_byte + 1))
    return "[" + "".join(sorted({char for name in encodings for char in data.decode(name, "ignore")})) + "]"


def _build_sequence(*encodings: str) -> str:
    """Return a pattern for one UTF-8 sequence that was decoded with one of the single-byte `encodings`."""
    continuation = _build_class(encodings, 0x80, 0xBF)
    two, three, four = (_build_class(encodings, *bounds) for bounds in ((0xC2, 0xDF), (0xE0, 0xEF), (0xF0, 0xF0)))
    return f"(?:{two}{continuation}|{three}{continuation}{{2}}|{four}{continuation}{{3}})"


_WESTERN = ("cp1252", "latin-1")
_CONTINUATION = _build_class(_WESTERN, 0x80, 0xBF)
# One sequence can be real text, as in `É»` and `ß“`, unless it has the lead byte of a Latin letter or of punctuation.
_MOJIBAKE = (
    rf"{_build_sequence(*_WESTERN)}{{2,}}|(?:â[€\x80‚„]|ï»|á[º»]){_CONTINUATION}?"
    rf"|[ÂÃÄÅÈ](?![»«”“’‘…–—\xa0\xad®™]){_CONTINUATION}|(?<=[a-z])[ÂÃÄÅ]{_CONTINUATION}|[ÃÄÅ]{_CONTINUATION}(?=[a-z])"
    rf"|Â[\xa0«»®]|(?<= )Ã\xa0|(?:[РС]{_build_class(['cp1251'], 0x80, 0xBF)}){{3,}}"
    r"|(?<=[a-z])(?:√[^\x00-\x7f]|Ă[¤¶Ľ©ˇ])|锟斤拷"
)
_FAULT = re.compile(
    rf"(?P<mojibake>{_MOJIBAKE})|(?P<replacement>[\ufffd\ud800-\udfff]+|(?<!\S)\?{{3,}}(?: \?{{2,}})+)"
    r"|(?P<control>[\x00-\x08\x0e-\x1a\x7f-\x9f]+)"
    r"|(?P<escape>\\u[\da-fA-F]{4}|&(?:amp;\w+|#x?[\da-fA-F]+|quot|apos|[A-Za-z](?:uml|acute|grave));)"
)
_TRIGGER = re.compile(
    r"[\x00-\x08\x0e-\x1a\x7f-\x9fÂ-ðĂРС√锟\ud800-\udfff\ufffd&\\?](?:(?<![Â-ðРС?])|(?<=\?)\?|(?<!\?)[^\x00-\x7fа-я])"
)
_MESSAGES = {
    "mojibake": "{} is UTF-8 that was decoded with another encoding.",
    "replacement": "{} replaces characters that were lost in a conversion.",
    "control": "The text contains the control characters {}.",
    "escape": "The escape sequence {} was not decoded.",
}


class EncodingCheck(Check):
    """Find mojibake, replacement and control characters, and undecoded escapes, unless the source has the same."""

    name = "encoding"
    description = "Characters are garbled, as in “Ã¼” for “ü”."
    needs_source = False

    def select_candidates(self, rows: Rows) -> Iterable[int]:
        return [row for row, hypothesis in enumerate(rows.hypotheses) if _TRIGGER.search(hypothesis)]

    def check_row(self, hypothesis: str, source: str, may_omit_count: bool = False) -> Iterator[Issue]:
        for match in _FAULT.finditer(hypothesis):
            kind = match.lastgroup or ""
            if match[0] not in source and not (kind == "escape" and re.search(r"&#?\w+;|\\u|</", source)):
                passage = quote_span(match[0]) if match[0].isprintable() else ascii(match[0][:20])
                severity: Severity = "minor" if kind == "escape" else "major"
                yield self.build_issue(severity, _MESSAGES[kind].format(passage), match.span())
                return
