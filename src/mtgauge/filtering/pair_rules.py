"""The checks of `mtgauge check`, and those of a parallel corpus, applied to pairs."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mtgauge.arrays import BoolArray, IndexArray
from mtgauge.checks.base import Check, Rows
from mtgauge.checks.language import detect_corpus_language
from mtgauge.checks.registry import CHECK_NAMES, CheckNames, get_check_class, parse_check_names
from mtgauge.checks.words import NAME_WEIGHT, split_words
from mtgauge.corpus.corpus import Corpus
from mtgauge.errors import InputError, emit_notice
from mtgauge.filtering.outcomes import OUTCOME_NAMES, Outcome, Outcomes
from mtgauge.filtering.rules import Exclusions, Fingerprints
from mtgauge.io.atomic import FilePath
from mtgauge.kernels.checks import measure_lengths
from mtgauge.text.languages import parse_tag_pair
from mtgauge.text.script_matcher import ScriptMatcher, select_script_matcher

if TYPE_CHECKING:
    from mtgauge.checks.glossary import Glossary

type GlossarySource = FilePath | Mapping[str, str | Iterable[str]]

RULE_NAMES = (*CHECK_NAMES, "copy", "swapped", "wrong_script", "length_ratio", "duplicate")
"""The names that `checks` and `skip` accept. `copy` is the outcome of the check `untranslated`, and selects it too."""
DEFAULT_LENGTH_RATIO = 2.5

# In Latin letters, added to the length of each side, since the ratio of two short texts says little.
_LENGTH_SMOOTHING = 15
# Without `lang`, a side has a language only if this share of a sample is identified as it.
_MIN_LANGUAGE_SHARE = 0.75
_FINGERPRINT_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
# These checks apply the rule of the metrics' penalties, whose minor findings are reliable too.
_ANY_SEVERITY_CHECKS = ("untranslated", "wrong_language")
_TWO_SIDED_OUTCOMES = (Outcome.ENCODING, Outcome.WRONG_SCRIPT, Outcome.WRONG_LANGUAGE)


def select_rules(checks: CheckNames, skip: CheckNames, has_glossary: bool) -> list[Outcome]:
    """Return the outcomes of the selected checks, in the order of precedence."""
    requested, skipped = (
        {"copy" if name == "untranslated" else name for name in parse_check_names(names, parameter, RULE_NAMES)}
        for names, parameter in ((checks, "checks"), (skip, "skip"))
    )
    if "term" in requested and not has_glossary:
        raise InputError("The check 'term' needs glossary (--glossary).")
    names = (requested or set(RULE_NAMES) - {"term"}) | ({"term"} if has_glossary else set())
    return [Outcome(value) for value, name in enumerate(OUTCOME_NAMES) if name in names - skipped]


class PairClassifier:
    """Gives each pair the first outcome that holds, apart from `duplicate`, with the rules of its language pair.

    Attributes:
        rules: The result of `select_rules`.
        rules_by_lang: The rules of each language pair that has occurred.
    """

    def __init__(
        self, rules: list[Outcome], glossary: Glossary | None, max_length_ratio: float, exclusions: Exclusions
    ) -> None:
        if not max_length_ratio > 1:
            raise InputError(f"max_length_ratio (--max-length-ratio) must be above 1, got {max_length_ratio}.")
        self.rules, self._max_length_ratio, self._exclusions = rules, max_length_ratio, exclusions
        self.rules_by_lang: dict[str | None, LanguagePairRules] = {}
        self._glossary = glossary if Outcome.TERM in rules else None

    def classify_chunk(self, chunk: Corpus) -> tuple[Outcomes, Fingerprints]:
        """Return the outcome of each row, and a fingerprint of its texts and language pair."""
        outcomes, fingerprints = np.empty(len(chunk), np.uint8), np.empty(len(chunk), np.uint64)
        for lang, part in chunk.split_by_lang().items():
            if lang not in self.rules_by_lang:
                self.rules_by_lang[lang] = self._build_rules(part, len(chunk.rows_by_lang) > 1)
            rows = chunk.rows_by_lang[lang]
            outcomes[rows], fingerprints[rows] = self.rules_by_lang[lang].classify_pairs(part)
        for texts in (chunk.sources or [], chunk.hypotheses):
            outcomes[(outcomes == Outcome.KEPT) & self._exclusions.match_texts(texts)] = Outcome.EXCLUDED
        return outcomes, fingerprints

    def _build_rules(self, sample: Corpus, has_other_pairs: bool) -> LanguagePairRules:
        rules = LanguagePairRules(sample, self.rules, self._max_length_ratio, self._glossary)
        if self._glossary and (has_other_pairs or self.rules_by_lang):
            try:
                self._glossary.select_terms(*rules.languages)
            except InputError:
                emit_notice(f"The glossary {self._glossary.name} has no terms for {sample.lang}, so 'term' skips it.")
                return LanguagePairRules(sample, self.rules, self._max_length_ratio, None)
        return rules


@dataclass(frozen=True)
class _Side:
    """The texts of one side of a chunk, the texts of the other side, and the index of their expected language."""

    texts: list[str]
    others: list[str]
    language_index: int
    is_script_candidate: BoolArray
    seg_ids: Sequence[object] = ()


class LanguagePairRules:
    """The rules for one language pair. What the pair's tags leave open is detected from `sample`.

    Attributes:
        languages: The tag of the sources and of the targets, or None for an unknown one.
        matchers: The expected scripts of each.
    """

    def __init__(
        self, sample: Corpus, rules: list[Outcome], max_length_ratio: float, glossary: Glossary | None
    ) -> None:
        self._rules, self._max_length_ratio, self._glossary = rules, max_length_ratio, glossary
        tags, sides = parse_tag_pair(sample.lang), (sample.sources or [], sample.hypotheses)
        self.matchers = list(map(select_script_matcher, tags, sides, strict=True))
        self.languages = [str(tag) if tag else None for tag in tags]
        if None in self.languages and {Outcome.WRONG_LANGUAGE, Outcome.TERM}.intersection(rules):
            detected = [
                language or detect_corpus_language(texts, min_share=_MIN_LANGUAGE_SHARE)
                for language, texts in zip(self.languages, sides, strict=True)
            ]
            # Equal languages would turn the check for copies off, in a corpus that may consist of them.
            self.languages = detected if detected[0] != detected[1] else self.languages
        self._checks: dict[tuple[str, int], Check] = {}

    def classify_pairs(self, corpus: Corpus) -> tuple[Outcomes, Fingerprints]:
        """Apply the rules in turn, each to the rows that are still kept. Also return each row's fingerprint."""
        marked = corpus.with_markup()
        columns = [marked.sources or [], marked.hypotheses]
        scans = list(map(ScriptMatcher.scan_texts, self.matchers, columns, strict=True))
        sides = [_Side(columns[i], columns[1 - i], i, scans[i].is_wrong_script, corpus.seg_ids) for i in (0, 1)]
        plain_scans = scans
        if marked is not corpus:
            plain_scans = list(
                map(ScriptMatcher.scan_texts, self.matchers, (corpus.sources or [], corpus.hypotheses), strict=True)
            )
        source_letters, target_letters = (scan.loose_fingerprints for scan in plain_scans)
        outcomes = np.zeros(len(corpus), np.uint8)
        if Outcome.EMPTY in self._rules:
            outcomes[(source_letters == 0) | (target_letters == 0)] = Outcome.EMPTY
        for outcome in self._rules:
            for find_rows in self._list_finders(outcome, sides):
                outcomes[find_rows(np.flatnonzero(outcomes == Outcome.KEPT))] = outcome
            if outcome is Outcome.WRONG_SCRIPT and Outcome.COPY in self._rules:
                outcomes[(outcomes == outcome) & (source_letters == target_letters)] = Outcome.COPY
        if Outcome.SWAPPED in self._rules:
            outcomes[self._find_swapped(sides, outcomes)] = Outcome.SWAPPED
        fingerprints = scans[0].strict_fingerprints * _FINGERPRINT_MULTIPLIER + scans[1].strict_fingerprints
        return outcomes, fingerprints + np.uint64(zlib.crc32(str(corpus.lang).encode()))

    def _list_finders(self, outcome: Outcome, sides: list[_Side]) -> list[Callable[[IndexArray], IndexArray]]:
        """Return the functions that select the rows with `outcome` from given rows."""
        sides = sides if outcome in _TWO_SIDED_OUTCOMES else sides[1:]
        match outcome:
            case Outcome.EMPTY | Outcome.SWAPPED | Outcome.DUPLICATE:
                return []
            case Outcome.WRONG_SCRIPT:
                return [partial(self._find_wrong_script, side) for side in sides]
            case Outcome.LENGTH_RATIO:
                return [partial(self._find_length_outliers, side) for side in sides]
            case _:
                name = "untranslated" if outcome is Outcome.COPY else OUTCOME_NAMES[outcome]
                return [partial(self._run_check, name, side) for side in sides]

    def _get_check(self, name: str, language_index: int) -> Check:
        if (key := (name, language_index)) not in self._checks:
            other, expected = self.languages[1 - language_index], self.languages[language_index]
            self._checks[key] = get_check_class(name)(other, expected, self._glossary)
        return self._checks[key]

    def _run_check(self, name: str, side: _Side, rows: IndexArray) -> IndexArray:
        if not (indices := rows.tolist()):
            return rows
        columns: list[Sequence[Any]] = [side.texts, side.others, side.seg_ids]
        texts, others, seg_ids = ([column[row] for row in indices] if column else [] for column in columns)
        issues = self._get_check(name, side.language_index).find_issues(
            Rows(texts, others, (), seg_ids, is_screening=True)
        )
        counts_minor = name in _ANY_SEVERITY_CHECKS
        return rows[sorted({index for index, issue in issues if counts_minor or issue.span.severity != "minor"})]

    def _find_wrong_script(self, side: _Side, rows: IndexArray) -> IndexArray:
        rows = rows[side.is_script_candidate[rows]]
        texts = [_remove_kept_text(side.texts[row], side.others[row]) for row in rows.tolist()]
        wrong_rows: IndexArray = rows[self.matchers[side.language_index].scan_texts(texts).is_wrong_script]
        return wrong_rows

    def _find_length_outliers(self, side: _Side, rows: IndexArray) -> IndexArray:
        lengths = np.array([measure_lengths(texts)[rows] for texts in (side.texts, side.others)]) + _LENGTH_SMOOTHING
        outliers: IndexArray = rows[lengths.max(axis=0) > self._max_length_ratio * lengths.min(axis=0)]
        return outliers

    def _find_swapped(self, sides: list[_Side], outcomes: Outcomes) -> IndexArray:
        """Return the rows whose sides are both in the wrong script or language, and neither once they are exchanged."""
        shares_script = not set(self.matchers[0].scripts).isdisjoint(self.matchers[1].scripts)

        def find_unexpected(side: _Side, rows: IndexArray) -> IndexArray:
            wrong_rows = self._find_wrong_script(side, rows)
            if not shares_script:
                return wrong_rows
            return np.union1d(wrong_rows, self._run_check("wrong_language", side, np.setdiff1d(rows, wrong_rows)))

        # The usual candidates are the few rows that an earlier rule has found in the wrong script or language.
        is_candidate = np.isin(outcomes, [Outcome.WRONG_SCRIPT, Outcome.WRONG_LANGUAGE])
        if not {Outcome.WRONG_SCRIPT, Outcome.WRONG_LANGUAGE}.issubset(self._rules):
            is_candidate |= (outcomes == Outcome.KEPT) | (outcomes > Outcome.SWAPPED)
        rows = np.flatnonzero(is_candidate)
        for side in sides:
            rows = find_unexpected(side, rows)
        for side in sides:
            texts, others = ([column[row] for row in rows.tolist()] for column in (side.others, side.texts))
            scan = self.matchers[side.language_index].scan_texts(texts)
            exchanged = _Side(texts, others, side.language_index, scan.is_wrong_script)
            rows = np.delete(rows, find_unexpected(exchanged, np.arange(len(rows))))
        return rows


def _remove_kept_text(text: str, other: str) -> str:
    """Return the words of `text` without what a translation may keep: markup, code, letters and names of `other`."""
    words, other_words = split_words(text), split_words(other)
    names = {
        form
        for form, weight in zip(other_words.forms, other_words.compute_weights(), strict=True)
        if weight == NAME_WEIGHT
    }
    return " ".join(form for form in words.forms if form not in names and not (len(form) == 1 and form.isascii()))
