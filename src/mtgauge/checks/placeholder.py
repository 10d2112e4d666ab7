"""The check `placeholder`."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mtgauge.checks import masking
from mtgauge.checks.base import Check, Issue, Offsets, Rows, compare_spans, quote_span, subtract_items
from mtgauge.text.spans import Severity

# Conversions that only strftime has. The order and the choice of date fields depend on the locale.
_DATE_FIELD = re.compile(r"%[-_0^]?[EO]?[ABDHIMRTYZabkmy](?![a-z]{2})|^\W*%[-_]?[lerxXp]\W*$")
_DATE_FORMAT = re.compile(r"%[-_0^]?[a-zA-Z]")
_MAX_LETTERS_PER_DATE_FIELD = 6
_COUNT_NAME = re.compile(r"count|num|^n$|total|amount|quantity|^\d*$", re.IGNORECASE)
_PLURAL_CATEGORY = re.compile(r"zero|one|two|few|many|other|=\d+")
_MEDIAWIKI_SELECTOR = re.compile(r"\{\{(?:PLURAL|GENDER):[^|]*", re.IGNORECASE)  # Its branches are translated.
_EQUIVALENT_CONVERSIONS = str.maketrans("iXFEG", "dxfeg")


class _Placeholder(NamedTuple):
    """Two placeholders have equal keys if they consume the same argument as the same type."""

    key: tuple[str, str]
    syntax: str
    offsets: Offsets


def _parse_placeholders(text: str) -> list[_Placeholder]:
    placeholders = []
    next_position = next_index = 0
    for match in masking.find_placeholders(text):
        syntax = match.lastgroup or ""
        key = (syntax, "".join(match[0].split()))
        if syntax == "printf":
            conversion = match["conversion"].translate(_EQUIVALENT_CONVERSIONS)
            argument = match["name"] or match["ruby_name"] or match["position"]
            if not argument and conversion not in ("m", "n", "Ln"):
                next_position += 1 + match["width"].count("*")
                argument = str(next_position)
            key = (argument or "", "s" if conversion == "r" else conversion)
        elif syntax == "brace":
            key = (match["argument"] or str(next_index), "{}")
            next_index += not match["argument"]
        elif syntax == "template" and (selector := _MEDIAWIKI_SELECTOR.match(key[1])):
            key = (syntax, selector[0].upper())
        elif syntax == "shell":
            key = (syntax, match[0].strip("${}"))
        elif syntax == "qt":
            key = (syntax, match[0].replace("L", ""))
        placeholders.append(_Placeholder(key, syntax, match.span()))
    return placeholders


def _is_date_format(source: str) -> bool:
    fields = _DATE_FORMAT.findall(source)
    if not _DATE_FIELD.search(source) or "%s" in fields or set(fields) == {"%m"}:
        return False
    return sum(map(str.isalpha, _DATE_FORMAT.sub("", source))) <= _MAX_LETTERS_PER_DATE_FIELD * len(fields)


def _is_unambiguous(placeholder: _Placeholder, hypothesis: str) -> bool:
    """Return whether this is a placeholder even if the source has none of its syntax, unlike `%50` or `$US`."""
    start, end = placeholder.offsets
    if placeholder.syntax == "printf":
        return hypothesis[end - 1] in "sd@" and not hypothesis[end : end + 1].isalpha()
    if placeholder.syntax == "qt":
        return False
    return hypothesis[start:end].isascii() and (placeholder.syntax != "shell" or end - start > 4)


def _find_padded(placeholders: list[_Placeholder], text: str) -> Offsets | None:
    """Return the offsets of the first placeholder such as `{ name }`. Fluent's, which has a `$`, may be padded."""
    spans = (item.offsets for item in placeholders if item.syntax == "brace" and "$" not in item.key[0])
    return next(((start, end) for start, end in spans if text[start + 1] == " "), None)


def _may_be_count(placeholder: _Placeholder) -> bool:
    argument, conversion = placeholder.key
    return conversion[-1] in "dun" or "PRI" in conversion or bool(_COUNT_NAME.search(argument))


class PlaceholderCheck(Check):
    """Compare the arguments that the placeholders consume, in any order that their syntax allows."""

    name = "placeholder"
    description = "A variable such as %s or {name} is missing, added or changed, which can crash the software."

    def select_candidates(self, rows: Rows) -> Iterable[int]:
        return rows.select_differing("%${", "  }")

    def check_row(self, hypothesis: str, source: str, may_omit_count: bool = False) -> Iterator[Issue]:
        if "%" in hypothesis and _is_date_format(source):
            return
        source_text, source_arguments = masking.split_icu_message(source)
        text, arguments = masking.split_icu_message(hypothesis)
        expected, actual = _parse_placeholders(source_text), _parse_placeholders(text)
        if source_arguments or arguments:
            if issues := list(self._check_icu_arguments(hypothesis, source, arguments, source_arguments, actual)):
                yield from issues
                return
            # Languages differ in their number of branches, which show the count as `#`, by name or not at all.
            names = {argument.name for argument in (*source_arguments, *arguments)}
            expected, actual = (
                list({item.key: item for item in side if item.key[0] not in names}.values())
                for side in (expected, actual)
            )
        syntaxes = {item.syntax for item in expected}
        missing = subtract_items(expected, actual, lambda item: item.key)
        extra = subtract_items(actual, expected, lambda item: item.key)
        extra = [item for item in extra if item.syntax in syntaxes or _is_unambiguous(item, hypothesis)]
        has_remnant = "％" in hypothesis or any(
            source[start + 1 : end] in hypothesis for _, _, (start, end) in missing if end - start > 3
        )
        if may_omit_count and not has_remnant and _differs_by_count(expected, actual, missing, extra):
            return
        yield from compare_spans(
            self, "placeholder", hypothesis, source, _grade_items(missing, actual), _grade_items(extra, expected)
        )
        if not missing and not extra:
            yield from self._check_delimiters(text, source_text, syntaxes)
            if not source_arguments and not _find_padded(expected, source) and (offsets := _find_padded(actual, text)):
                message = f"The placeholder {quote_span(text, offsets)} has spaces, which Python and .NET reject."
                yield self.build_issue("major", message, offsets)

    def _check_delimiters(self, hypothesis: str, source: str, syntaxes: set[str]) -> Iterator[Issue]:
        if syntaxes & {"brace", "template"} and source.count("{") == source.count("}"):
            if hypothesis.count("{") != hypothesis.count("}"):
                offset = max(hypothesis.rfind("{"), hypothesis.rfind("}"))
                yield self.build_issue("critical", "The braces are unbalanced.", (offset, offset + 1))
        elif "printf" in syntaxes and ("%%" in source or "%(" in source):  # Either shows that `%` needs escaping.
            offset = masking.PLACEHOLDER_PATTERN.sub(masking.blank_match, hypothesis).find("%")
            if offset >= 0 and "%" not in masking.PLACEHOLDER_PATTERN.sub("", source):
                yield self.build_issue("critical", "The “%” must be escaped as “%%”.", (offset, offset + 1))

    def _check_icu_arguments(
        self,
        hypothesis: str,
        source: str,
        arguments: list[masking.IcuArgument],
        source_arguments: list[masking.IcuArgument],
        placeholders: list[_Placeholder],
    ) -> Iterator[Issue]:
        if not all(argument.is_closed for argument in source_arguments):
            return
        names = {argument.name for argument in arguments} | {item.key[0] for item in placeholders}
        for expected in source_arguments:
            if expected.name not in names:
                offsets = (expected.start, expected.end)
                message = f"The {expected.kind} argument {quote_span(expected.name)} is missing or malformed."
                yield self.build_issue("critical", message, source_offsets=offsets)
        for argument in arguments:
            if problem := _find_icu_problem(argument, hypothesis, source, source_arguments):
                message = f"The {argument.kind} argument {quote_span(argument.name)} {problem}."
                yield self.build_issue("critical", message, (argument.start, argument.end))


def _find_icu_problem(
    argument: masking.IcuArgument, hypothesis: str, source: str, source_arguments: list[masking.IcuArgument]
) -> str:
    counterparts = [other for other in source_arguments if other.name == argument.name]
    if not argument.is_closed:
        return "has invalid syntax"
    if "other" not in argument.branches:
        return "has no branch “other”"
    if argument.kind == "select":
        selectors = {selector for other in counterparts for selector in other.branches}
        unknown = argument.branches.keys() - selectors if selectors - argument.branches.keys() else set()
    else:
        unknown = {selector for selector in argument.branches if not _PLURAL_CATEGORY.fullmatch(selector)}
    if unknown:
        return f"has the unknown branch {quote_span(min(unknown))}"
    branch = hypothesis[slice(*argument.branches["other"])]
    shows_count = all("#" in source[slice(*other.branches.get("other", (0, 0)))] for other in counterparts)
    if counterparts and argument.kind != "select" and shows_count and "#" not in branch and argument.name not in branch:
        return "lacks the count “#” in its branch “other”"
    return ""


def _differs_by_count(
    expected: list[_Placeholder], actual: list[_Placeholder], missing: list[_Placeholder], extra: list[_Placeholder]
) -> bool:
    """Return whether a plural form only omits or adds one placeholder that can be its count."""
    if len(missing) + len(extra) != 1:
        return False
    return _may_be_count([*missing, *extra][0]) or not any(map(_may_be_count, [*expected, *actual]))


def _grade_items(items: list[_Placeholder], others: list[_Placeholder]) -> list[tuple[Offsets, Severity]]:
    """Grade as minor a placeholder that the other side has too, but a different number of times."""
    keys = {other.key for other in others}
    return [(item.offsets, "minor" if item.key in keys else "critical") for item in items]
