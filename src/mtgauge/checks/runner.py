"""Running the checks on the chunks of a corpus, each language pair by itself."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

from mtgauge.checks.base import Check, Issue, Rows
from mtgauge.checks.language import detect_corpus_language
from mtgauge.checks.registry import get_check_class, select_check_names
from mtgauge.corpus.corpus import Corpus, SegmentId
from mtgauge.errors import InputError, emit_notice
from mtgauge.io.atomic import FilePath
from mtgauge.text.languages import parse_tag_pair
from mtgauge.text.spans import Severity

if TYPE_CHECKING:
    from mtgauge.checks.glossary import Glossary
    from mtgauge.checks.term import TermCheck

type GlossarySource = FilePath | Mapping[str, str | Iterable[str]] | Glossary

# A refusal also lacks the numbers, terms and length of the source.
_OVERRIDDEN_CHECKS = {"refusal": ("truncation", "number", "term", "commentary")}
# GNOME's and KDE's entries that translators fill with their own names.
_CREDIT_SOURCES = ("translator-credits", "translator_credits", "Your names", "Your emails")


class Finding(NamedTuple):
    """One error in one translation.

    Attributes:
        system: The system's name.
        seg_id: The segment's id; for lists and text files, its number from 1.
        check: The name of the check.
        severity: `minor`, `major` or `critical`.
        message: A sentence that describes the error.
        start: The error is `hypothesis[start:end]`, in code points. An omission has `start == end`.
        end: See `start`.
        source_offsets: The start and end of the source passage that the error concerns, or None.
        lang: The row's language pair, or None.
        hypothesis: The translation, with its inline tags; empty if texts were not kept.
        source: The source, with its inline tags; empty if there is none or texts were not kept.
    """

    system: str
    seg_id: SegmentId
    check: str
    severity: Severity
    message: str
    start: int
    end: int
    source_offsets: tuple[int, int] | None = None
    lang: str | None = None
    hypothesis: str = ""
    source: str = ""


class CheckRunner:
    """The checks of each language pair, and the running totals."""

    def __init__(
        self,
        requested: Sequence[str] = (),
        skipped: Sequence[str] = (),
        glossary: GlossarySource | None = None,
        keep_texts: bool = False,
    ) -> None:
        if "term" in requested and glossary is None:
            raise InputError("The check 'term' needs glossary (--glossary).")
        self.names = [name for name in select_check_names(requested, skipped) if name != "term" or glossary is not None]
        self._required = [name for name in self.names if name in requested or name == "term"]
        self._glossary: Glossary | None = None
        if "term" in self.names and glossary is not None:
            from mtgauge.checks.glossary import load_glossary

            self._glossary = load_glossary(glossary)
        self._keep_texts = keep_texts
        self._checks_by_lang: dict[str | None, list[Check]] = {}
        self.segment_counts: Counter[str] = Counter()
        self.hit_counts: Counter[str] = Counter()
        self.term_counts: Counter[str] = Counter()

    def check_chunk(self, chunk: Corpus) -> Iterator[Finding]:
        """Yield the findings of `chunk`, which should be the result of `Corpus.with_markup`."""
        if not self._checks_by_lang:
            self._select_checks(chunk)
        self.segment_counts.update(chunk.system_names)
        for lang, corpus in chunk.split_by_lang().items():
            if lang not in self._checks_by_lang:
                self._checks_by_lang[lang] = self._build_checks(corpus, len(chunk.rows_by_lang) > 1)
            issues = self._find_issues(corpus, self._checks_by_lang[lang])
            for row in sorted(issues):
                overridden = [name for issue in issues[row] for name in _OVERRIDDEN_CHECKS.get(issue.span.category, ())]
                texts = (corpus.hypotheses[row], corpus.sources[row] if corpus.sources else "")
                for span, message, source_offsets in issues[row]:
                    if span.category not in overridden and texts[1] not in _CREDIT_SOURCES:
                        yield Finding(
                            *(corpus.system_names[row], corpus.seg_ids[row], span.category, span.severity, message),
                            *(span.start, span.end, source_offsets, lang),
                            *(texts if self._keep_texts else ("", "")),
                        )

    def _select_checks(self, chunk: Corpus) -> None:
        if chunk.sources is None and (unusable := [name for name in self.names if get_check_class(name).needs_source]):
            if required := [name for name in unusable if name in self._required]:
                raise InputError(f"The check {required[0]!r} needs sources (-s, or the column `src`).")
            emit_notice(f"Without sources (-s, or the column `src`), these checks did not run: {', '.join(unusable)}.")
            self.names = [name for name in self.names if name not in unusable]
        if not self.names:
            raise InputError("checks (--checks) and skip (--skip) leave no check to run.")

    def _build_checks(self, corpus: Corpus, has_other_pairs: bool) -> list[Check]:
        classes = [get_check_class(name) for name in self.names]
        source_lang, target_lang = (str(tag) if tag else None for tag in parse_tag_pair(corpus.lang))
        if any(check_class.uses_languages for check_class in classes):
            source_lang = source_lang or detect_corpus_language(corpus.sources or [], is_source=True)
            if not target_lang:
                target_lang = detect_corpus_language(next(iter(corpus.references), corpus.hypotheses))
                target_lang = None if target_lang == source_lang else target_lang
                outcome = f"detected as {target_lang!r}" if target_lang else "not detected"
                emit_notice(f"The target language was {outcome}. Give lang (-l) to set it.")
        glossary = self._glossary
        if glossary and has_other_pairs:
            try:
                glossary.select_terms(source_lang, target_lang)
            except InputError:
                emit_notice(f"The glossary {glossary.name} has no terms for {corpus.lang}, so 'term' skips that pair.")
                glossary = None
        return [check_class(source_lang, target_lang, glossary) for check_class in classes]

    def _find_issues(self, corpus: Corpus, checks: list[Check]) -> dict[int, list[Issue]]:
        rows = Rows(corpus.hypotheses, corpus.sources or [""] * len(corpus), corpus.references, corpus.seg_ids)
        issues: dict[int, list[Issue]] = {}
        for rule in checks:
            row_issues = (
                self._count_terms(cast("TermCheck", rule), rows, corpus)
                if rule.name == "term"
                else rule.find_issues(rows)
            )
            for row, issue in row_issues:
                issues.setdefault(row, []).append(issue)
        return issues

    def _count_terms(self, rule: TermCheck, rows: Rows, corpus: Corpus) -> Iterator[tuple[int, Issue]]:
        for row, issues, hit_count, term_count in rule.evaluate_rows(rows):
            self.hit_counts[corpus.system_names[row]] += hit_count
            self.term_counts[corpus.system_names[row]] += term_count
            yield from ((row, issue) for issue in issues)
