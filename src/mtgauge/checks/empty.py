"""The check `empty`."""

from collections.abc import Iterator

from mtgauge.checks.base import Check, Issue, Rows

_INVISIBLE_CHARACTERS = "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"


def _is_blank(text: str) -> bool:
    return not text.strip().strip(_INVISIBLE_CHARACTERS).strip()


class EmptyCheck(Check):
    """Find hypotheses with no visible character, unless the source has none either."""

    name = "empty"
    description = "The translation is empty."
    needs_source = False

    def find_issues(self, rows: Rows) -> Iterator[tuple[int, Issue]]:
        has_sources = any(rows.sources)
        for row in [row for row, text in enumerate(rows.hypotheses) if not "!" <= text < "\x7f"]:
            if _is_blank(rows.hypotheses[row]) and not (has_sources and _is_blank(rows.sources[row])):
                yield row, self.build_issue("critical", self.description)
