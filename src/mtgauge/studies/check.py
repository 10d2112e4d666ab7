"""`check`: rule-based checks of translations, which need no reference and no model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from mtgauge.checks.registry import CheckNames, parse_check_names
from mtgauge.checks.runner import CheckRunner, Finding as Finding, GlossarySource
from mtgauge.corpus.converters import Hypotheses, References, Texts, as_corpus
from mtgauge.corpus.corpus import Corpus
from mtgauge.errors import InputError, record_notices
from mtgauge.text.formatting import format_list
from mtgauge.text.spans import SEVERITIES, Severity


class TermHits(NamedTuple):
    """How many occurrences of glossary terms, counted once per segment, were translated as required."""

    hit_count: int
    term_count: int

    @property
    def rate(self) -> float | None:
        """The hit rate from 0 to 1, or None if no term occurs."""
        return self.hit_count / self.term_count if self.term_count else None


@dataclass(frozen=True)
class CheckResult:
    """The result of `check`.

    Attributes:
        findings: The errors, in the order of the rows.
        counts: `counts[system][check]` is the number of findings, for each check that ran.
        segment_counts: The number of segments of each system.
        term_hits: The glossary hits of each system; empty without a glossary.
        checks: The names of the checks that ran.
        notices: The notices of the run.
        fail_on: The lowest severity that makes `failed` true, or None.
    """

    findings: list[Finding]
    counts: dict[str, dict[str, int]]
    segment_counts: dict[str, int]
    term_hits: dict[str, TermHits]
    checks: list[str]
    notices: list[str]
    fail_on: Severity | None = None

    @property
    def failed(self) -> bool:
        """Whether a finding has the severity `fail_on` or a higher one."""
        severities = SEVERITIES[SEVERITIES.index(self.fail_on) :] if self.fail_on else ()
        return any(finding.severity in severities for finding in self.findings)


def check(
    hypotheses: Hypotheses | Corpus,
    sources: Texts | None = None,
    references: References | None = None,
    *,
    lang: str | Iterable[str] | None = None,
    glossary: GlossarySource | None = None,
    checks: CheckNames = (),
    skip: CheckNames = (),
    fail_on: Severity | None = None,
) -> CheckResult:
    """Find broken placeholders, tags, URLs and numbers, glossary violations and failures of language models.

    Args:
        hypotheses: One system's translations, a mapping from system names to translations, or a `Corpus`.
        sources: The texts that were translated. Without them, only the checks of the translation alone run.
        references: Optional. Text that a reference also has is neither `untranslated` nor in the `wrong_language`.
        lang: A pair such as `en-de`, the target language, or a list with the pair of each segment. A language that
            is not given is detected.
        glossary: A CSV, TSV, xlsx or TBX file, or a mapping from source terms to their accepted translations.
        checks: The names of the checks to run; all by default.
        skip: The names of the checks not to run.
        fail_on: The lowest severity that makes the result's `failed` true.

    Returns:
        The findings, and their counts per system and check.

    Raises:
        InputError: The columns differ in length, a name is unknown, a requested check lacks its sources or its
            glossary, or the glossary cannot be read.
    """
    corpus = as_corpus(hypotheses, references, sources, lang=lang)
    return check_chunks([corpus], glossary=glossary, checks=checks, skip=skip, fail_on=fail_on)


def check_chunks(
    chunks: Iterable[Corpus],
    *,
    glossary: GlossarySource | None = None,
    checks: CheckNames = (),
    skip: CheckNames = (),
    fail_on: Severity | None = None,
    keep_texts: bool = True,
) -> CheckResult:
    """Run `check` on a stream of chunks. Only the findings stay in memory, with their texts if `keep_texts`."""
    if fail_on not in (None, *SEVERITIES):
        raise InputError(f"fail_on (--fail-on) must be {format_list(SEVERITIES, 'or')}, got {fail_on!r}.")
    with record_notices() as notices:
        run = CheckRunner(parse_check_names(checks, "checks"), parse_check_names(skip, "skip"), glossary, keep_texts)
        findings = [finding for chunk in chunks for finding in run.check_chunk(chunk.with_markup())]
    tally = Counter((finding.system, finding.check) for finding in findings)
    counts = {system: {name: tally[system, name] for name in run.names} for system in run.segment_counts}
    term_hits = {system: TermHits(run.hit_counts[system], run.term_counts[system]) for system in counts}
    term_hits = term_hits if "term" in run.names else {}
    return CheckResult(findings, counts, dict(run.segment_counts), term_hits, run.names, notices, fail_on)
