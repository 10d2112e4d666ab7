"""The check `url`."""

import re
from collections.abc import Iterable

from mtgauge.checks.base import Check, Issue, Offsets, Rows, compare_spans
from mtgauge.checks.masking import URL_PATTERN
from mtgauge.kernels.checks import find_substrings
from mtgauge.text.spans import Severity

_MARKERS = ["@", "://", "www."]
_EXAMPLE_INTRODUCTION = re.compile(r"\b(?:e\.?g|example)\W{1,4}$", re.IGNORECASE)
_REGION = r"(?:[-_](?:[a-z]{2}|hans|hant|latn|419))?"
_HYPHENATING_LANGUAGES = ("hu", "kk", "ky", "az", "eu", "et", "ka", "hy", "mn")


def _strip_scheme(address: str) -> str:
    return re.sub(r"^(?:https?://)?(?:www\.)?", "", address)


def _find_addresses(text: str) -> list[re.Match[str]]:
    """Return the matches of `URL_PATTERN`, which is slow, searching only from the first word that has a marker."""
    offsets = [offset for marker in _MARKERS if (offset := text.find(marker)) >= 0]
    return list(URL_PATTERN.finditer(text, text.rfind(" ", 0, min(offsets)) + 1)) if offsets else []


def _is_example(source: str, offsets: Offsets) -> bool:
    """Return whether the address at `offsets` is a pattern for the reader to adapt, whose words may be translated."""
    start, end = offsets
    return bool(_EXAMPLE_INTRODUCTION.search(source, max(0, start - 16), start) or "/path/to/" in source[start:end])


class UrlCheck(Check):
    """Compare URLs and e-mail addresses. A URL may gain the target language's code, or have it for the source's."""

    name = "url"
    description = "A link or an e-mail address is missing, added or changed."
    uses_languages = True

    def select_candidates(self, rows: Rows) -> Iterable[int]:
        has_address = find_substrings(rows.sources, _MARKERS) | find_substrings(rows.hypotheses, _MARKERS)
        return map(int, has_address.nonzero()[0])

    def check_row(self, hypothesis: str, source: str, may_omit_count: bool = False) -> Iterable[Issue]:
        matches, source_matches = (_find_addresses(text) for text in (hypothesis, source))
        if [match[0] for match in matches] == [match[0] for match in source_matches]:
            return ()
        expected, actual = (
            {self._normalize_address(match[0]): match.span() for match in side} for side in (source_matches, matches)
        )
        for address in [address for address in expected if address not in actual]:
            # A case suffix may follow a hyphen, as in Hungarian and Turkic languages.
            suffixed = re.compile(re.escape(address) + r"/?-[^\W\d]{1,5}")
            if (match := next(filter(suffixed.fullmatch, actual), None)) and self.target_lang in _HYPHENATING_LANGUAGES:
                actual[address] = actual.pop(match)
        missing: list[tuple[Offsets, Severity]] = [
            (
                offsets,
                "minor"
                if _strip_scheme(key) in map(_strip_scheme, actual) or (actual and _is_example(source, offsets))
                else "major",
            )
            for key, offsets in expected.items()
            if key not in actual
        ]
        # Translators add their team's address to a bug report notice.
        extra: list[tuple[Offsets, Severity]] = [(actual[key], "minor") for key in actual if key not in expected]
        return compare_spans(self, "address", hypothesis, source, missing, extra)

    def _normalize_address(self, address: str) -> str:
        if "://" not in address and not address.startswith("www."):
            return address.lower()
        code = f"(?:{self.source_lang or 'en'}|{self.target_lang or '[a-z]{2}'}){_REGION}"
        locale = rf"(?<=//){code}\.|/{code}(?=[/?#]|$)|\.{code}(?=\.html?\b)|/{code}\.html?\b"
        locale += rf"|[?&](?:hl|lang|language|locale)={code}\b"
        address = re.sub(locale, "", address.replace("&amp;", "&"), flags=re.IGNORECASE)
        return re.sub(r"^(?:\w+://)?[^/]*", lambda host: host[0].lower(), address).removesuffix("/")
