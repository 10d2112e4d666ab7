"""The interface of a check."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from mtgauge.kernels.checks import hash_passages
from mtgauge.text.languages import get_language_code
from mtgauge.text.spans import ErrorSpan, Severity

if TYPE_CHECKING:
    from mtgauge.checks.glossary import Glossary

type Offsets = tuple[int, int]

_MAX_QUOTED_LENGTH = 60
# How many of a language's first plural forms may stand for 0, 1 or 2 alone. The default is 1.
_SINGLE_NUMBER_FORM_COUNTS = dict.fromkeys(["ja", "zh", "ko", "vi", "th", "id"], 0) | {"ar": 3, "cy": 3, "lv": 3}
_SINGLE_NUMBER_FORM_COUNTS |= dict.fromkeys(["he", "sl", "ga", "gd", "mt", "br", "dsb", "hsb"], 2)
# The ids of such forms in Xcode's string catalogues and in its stringsdict files.
_SINGLE_NUMBER_SUFFIXES = tuple(
    suffix for category in ("zero", "one", "two") for suffix in (f"plural.{category}", f"/{category}:dict/:string")
)


class Issue(NamedTuple):
    """An error in a hypothesis.

    Attributes:
        span: The error's offsets in the hypothesis, with the check's name as category. An omission has an empty span.
        source_offsets: The start and end of the source passage that the error concerns, or None.
    """

    span: ErrorSpan
    message: str
    source_offsets: Offsets | None = None


@dataclass(frozen=True)
class Rows:
    """The columns that a check reads, for one language pair.

    Attributes:
        sources: The source texts; empty strings if there are none.
        references: One column per reference. No check requires one.
        seg_ids: The segment ids, or empty. An id that ends in `[N]` marks the plural form N.
        is_screening: Whether the caller only drops rows. For speed, a check may then omit minor issues, and accept a
            row on the evidence of a part of it.
    """

    hypotheses: list[str]
    sources: list[str]
    references: Sequence[list[str]] = ()
    seg_ids: Sequence[object] = ()
    is_screening: bool = False

    @property
    def references_by_row(self) -> list[tuple[str, ...]] | None:
        """The references of each row, or None if there are none."""
        return list(zip(*self.references, strict=True)) or None

    def select_differing(self, openers: str, closers: str) -> list[int]:
        """Return the rows whose hypothesis and source differ in the passages that `hash_passages` selects."""
        differs = hash_passages(self.hypotheses, openers, closers) != hash_passages(self.sources, openers, closers)
        return list(map(int, differs.nonzero()[0]))


class Check:
    """A rule for the rows of one language pair.

    A subclass overrides `check_row` and, for speed, `select_candidates`. One that needs whole columns overrides
    `find_issues` instead.

    Args:
        source_lang: The source language tag, such as `en` or `pt-BR`, or None.
        target_lang: The target language tag, or None.
        glossary: The terms, for the check that uses them.
    """

    name: ClassVar[str]
    description: ClassVar[str]
    """One sentence for the reader of a report."""
    needs_source: ClassVar[bool] = True
    uses_languages: ClassVar[bool] = False

    def __init__(
        self, source_lang: str | None = None, target_lang: str | None = None, glossary: Glossary | None = None
    ) -> None:
        self.source_tag, self.target_tag, self.glossary = source_lang, target_lang, glossary
        self.source_lang = get_language_code(source_lang) if source_lang else None
        self.target_lang = get_language_code(target_lang) if target_lang else None

    def find_issues(self, rows: Rows) -> Iterator[tuple[int, Issue]]:
        """Yield each issue with its row index. A blank hypothesis has no issues, except under the check `empty`."""
        form_count = _SINGLE_NUMBER_FORM_COUNTS.get(self.target_lang or "", 1)
        suffixes = tuple(f"[{index}]" for index in range(form_count)) + _SINGLE_NUMBER_SUFFIXES
        for row in self.select_candidates(rows):
            if rows.hypotheses[row].strip():
                may_omit_count = bool(rows.seg_ids) and str(rows.seg_ids[row]).endswith(suffixes)
                for issue in self.check_row(rows.hypotheses[row], rows.sources[row], may_omit_count):
                    yield row, issue

    def select_candidates(self, rows: Rows) -> Iterable[int]:
        """Return, cheaply, a superset of the rows that have an issue."""
        return range(len(rows.hypotheses))

    def check_row(self, hypothesis: str, source: str, may_omit_count: bool = False) -> Iterable[Issue]:
        """Return the issues of one hypothesis. `may_omit_count` marks a plural form for one number, as `Eine Datei`."""
        raise NotImplementedError

    def build_issue(
        self, severity: Severity, message: str, offsets: Offsets = (0, 0), source_offsets: Offsets | None = None
    ) -> Issue:
        """Build an issue of this check."""
        return Issue(ErrorSpan(*offsets, severity, self.name), message, source_offsets)


def quote_span(text: str, offsets: Offsets | None = None) -> str:
    """Return `text`, or its part at `offsets`, shortened and quoted for a message."""
    passage = " ".join((text[slice(*offsets)] if offsets else text).split())
    return f"“{passage if len(passage) <= _MAX_QUOTED_LENGTH else passage[: _MAX_QUOTED_LENGTH - 1] + '…'}”"


def subtract_items[T](items: Iterable[T], others: Iterable[T], key: Callable[[T], object]) -> list[T]:
    """Return the multiset difference of `items` and `others` by `key`, in order."""
    counts: dict[object, int] = {}
    for other in map(key, others):
        counts[other] = counts.get(other, 0) + 1
    remainder = []
    for item in items:
        if count := counts.get(item_key := key(item)):
            counts[item_key] = count - 1
        else:
            remainder.append(item)
    return remainder


def compare_spans(
    check: Check,
    noun: str,
    hypothesis: str,
    source: str,
    missing: Sequence[tuple[Offsets, Severity]],
    extra: Sequence[tuple[Offsets, Severity]],
) -> Iterator[Issue]:
    """Report items of the source that are `missing` and items of the hypothesis that are `extra`.

    A missing item and an extra one are paired in order, as one changed item with the severity of the missing one.
    """
    for (source_offsets, severity), (offsets, _) in zip(missing, extra, strict=False):
        message = f"The {noun} {quote_span(source, source_offsets)} was changed to {quote_span(hypothesis, offsets)}."
        yield check.build_issue(severity, message, offsets, source_offsets)
    for source_offsets, severity in missing[len(extra) :]:
        message = f"The {noun} {quote_span(source, source_offsets)} is missing."
        yield check.build_issue(severity, message, source_offsets=source_offsets)
    for offsets, severity in extra[len(missing) :]:
        yield check.build_issue(severity, f"The {noun} {quote_span(hypothesis, offsets)} was added.", offsets)
