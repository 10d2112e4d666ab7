"""The check `term`."""

from collections.abc import Iterator
from functools import cached_property

from mtgauge.checks.base import Check, Issue, Offsets, Rows, quote_span
from mtgauge.checks.glossary import Term
from mtgauge.checks.masking import mask_markup
from mtgauge.checks.term_matching import TermIndex, compile_term, compile_verbatim, fold_text
from mtgauge.text.formatting import format_list


class TermCheck(Check):
    """Check the required, forbidden and do-not-translate terms of a glossary, in any inflection."""

    name = "term"
    description = "A glossary term is not translated as required, or a forbidden term is used."
    uses_languages = True

    @cached_property
    def _matcher(self) -> _Matcher:
        terms = self.glossary.select_terms(self.source_tag, self.target_tag) if self.glossary else []
        return _Matcher(terms, self.source_lang, self.target_lang)

    def find_issues(self, rows: Rows) -> Iterator[tuple[int, Issue]]:
        return ((row, issue) for row, issues, _, _ in self.evaluate_rows(rows) for issue in issues)

    def evaluate_rows(self, rows: Rows) -> Iterator[tuple[int, list[Issue], int, int]]:
        """Yield per row its index, its issues, and the numbers of its source terms that are hits and in total."""
        for row, (hypothesis, source) in enumerate(zip(rows.hypotheses, rows.sources, strict=True)):
            issues, hit_count, term_count = self._evaluate_row(hypothesis, source)
            yield row, issues if hypothesis.strip() else [], hit_count, term_count

    def _evaluate_row(self, hypothesis: str, source: str) -> tuple[list[Issue], int, int]:
        occurrences = self._matcher.find_source_terms(mask_markup(source))
        if not occurrences and not self._matcher.always_forbidden:
            return [], 0, 0
        text = mask_markup(hypothesis)
        accepted = {term: self._matcher.find_translations(term, text) for term in occurrences}
        allowed = [offsets for matches in accepted.values() for offsets in matches]
        issues = [
            self.build_issue("major", f"The term {quote_span(hypothesis, offsets)} is forbidden.", offsets)
            for offsets in self._matcher.find_forbidden(self._matcher.always_forbidden, text, allowed)
        ]
        hit_count = term_count = 0
        for term, source_offsets in occurrences.items():
            forbidden = self._matcher.find_forbidden(term.forbidden, text, allowed)
            name, choices = quote_span(source, source_offsets), [quote_span(choice) for choice in term.required]
            advice = f"; use {format_list(choices, 'or')}" if choices else ""
            for offsets in forbidden:
                message = f"{quote_span(hypothesis, offsets)} is a forbidden translation of {name}{advice}."
                issues.append(self.build_issue("major", message, offsets, source_offsets))
            if term.required and not accepted[term] and not forbidden:
                rule = (
                    "must not be translated" if term.is_kept else f"must be translated as {format_list(choices, 'or')}"
                )
                issues.append(self.build_issue("major", f"{name} {rule}.", source_offsets=source_offsets))
            term_count += bool(term.required)
            hit_count += bool(accepted[term] and not forbidden)
        return issues, hit_count, term_count


class _Matcher:
    """The terms of one language pair."""

    def __init__(self, terms: list[Term], source_lang: str | None, target_lang: str | None) -> None:
        self._terms, self._target_lang = terms, target_lang
        self._index = TermIndex([term.source for term in terms], source_lang)
        self.always_forbidden = tuple(word for term in terms if not term.source for word in term.forbidden)

    def find_source_terms(self, source: str) -> dict[Term, Offsets]:
        """Return the first occurrence of each term. Acronyms and capitalized do-not-translate terms match by case."""
        occurrences: dict[Term, Offsets] = {}
        for index, (start, end) in self._index.find_terms(fold_text(source)):
            term = self._terms[index]
            is_cased = term.source.isupper() or (term.is_kept and not term.source.islower())
            if not is_cased or not source[start:end].islower():
                occurrences.setdefault(term, (start, end))
        return occurrences

    def find_translations(self, term: Term, text: str) -> list[Offsets]:
        """Return the occurrences in `text` of the accepted translations of `term`."""
        folded = fold_text(text)
        patterns = (
            compile_verbatim(fold_text(choice))
            if term.is_kept and choice == term.source
            else compile_term(choice, self._target_lang, is_lenient=True)
            for choice in term.required
        )
        return [match.span() for pattern in patterns for match in pattern.finditer(folded)]

    def find_forbidden(self, words: tuple[str, ...], text: str, allowed: list[Offsets]) -> list[Offsets]:
        """Return the occurrences of `words` in `text`, except those inside a longer `allowed` passage."""
        folded = fold_text(text) if words else ""
        patterns = (compile_term(word, self._target_lang) for word in words)
        matches = {match.span() for pattern in patterns for match in pattern.finditer(folded)}
        return [
            (start, end)
            for start, end in sorted(matches)
            if not any(first <= start and end <= last and last - first > end - start for first, last in allowed)
        ]
