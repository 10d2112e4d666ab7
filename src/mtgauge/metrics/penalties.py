"""Penalties on a whole hypothesis, from the checks applied to a batch.

To a multilingual encoder, and after back-translation, a copy of the source or a third language looks perfect.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from mtgauge.arrays import Int32Array
from mtgauge.checks.untranslated import find_copies
from mtgauge.checks.wrong_language import find_wrong_language, identify_dominant_wrong_language
from mtgauge.errors import InputError, emit_notice
from mtgauge.metrics.base import CorpusInfo
from mtgauge.metrics.batch import Batch
from mtgauge.text.language_id import detect_language
from mtgauge.text.language_id_groups import are_close_languages, get_language_group
from mtgauge.text.languages import LanguageTag, TagPair, describe_language_pair

type PenaltyOption = Literal["penalise", "ignore"]

PENALTY_TYPES = ("empty", "untranslated", "language")
PENALTY_REASONS = {"empty": "empty", "untranslated": "untranslated", "language": "wrong_language"}
"""The name of the check behind each of `PENALTY_TYPES`."""

# Increment this whenever a rule changes, since signatures show it.
_RULE_VERSION = "v2"
_SAMPLE_ROW_COUNT = 200
# With fewer passages, texts in an unexpected language may be a quotation.
_MIN_PASSAGE_COUNT = 3


class SegmentPenalty(NamedTuple):
    """One of `PENALTY_TYPES`, and the factor that it applies to the segment's score."""

    name: str
    score_factor: float


@dataclass(frozen=True)
class PenaltyRules:
    """The rules that are active for one metric and language pair."""

    source_tag: LanguageTag | None
    target_tag: LanguageTag | None
    checks_copies: bool
    checks_language: bool

    @classmethod
    def from_options(cls, info: CorpusInfo, copies: PenaltyOption, wrong_language: PenaltyOption) -> Self:
        """Activate each rule that is not ignored and whose input the corpus has."""
        source_tag = info.source_tag or (LanguageTag(info.source_lang) if info.source_lang else None)
        target_tag = info.target_tag or (LanguageTag(info.target_lang) if info.target_lang else None)
        # Within one language, as in post-editing, keeping the source's words is not an error.
        is_monolingual = info.source_lang is not None and info.source_lang == info.target_lang
        checks_copies = copies == "penalise" and info.has_sources and not is_monolingual
        return cls(source_tag, target_tag, checks_copies, wrong_language == "penalise" and target_tag is not None)

    def find_penalties(self, batch: Batch) -> list[SegmentPenalty | None]:
        """Return the first active rule's penalty for each row, or None. Metrics with equal rules share the work."""
        return list(batch.shared(self, lambda: self._compute_penalties(batch)))

    def build_settings(self) -> dict[str, object]:
        """Return the signature fields."""
        source_lang, target_lang = self._languages
        is_close_pair = source_lang and target_lang and are_close_languages(source_lang, target_lang)
        settings: dict[str, object] = {"copies": "penalise" if self.checks_copies else "ignore"}
        if self.checks_language and self.target_tag:
            settings |= {"lang": self.target_tag._replace(region=None), "wrong_language": "penalise"}
        if self.checks_copies or self.checks_language:
            settings["penalties"] = f"{_RULE_VERSION}-close" if self.checks_copies and is_close_pair else _RULE_VERSION
        return settings

    def migrate_settings(self, name: str, stored: dict[str, str]) -> dict[str, str]:
        """Add the fields that version 1 lacked to the signature of its unfinished job, so that the job resumes."""
        settings = self.build_settings()
        if "penalties" in stored or "penalties" not in settings:
            return stored
        emit_notice(
            f"{name}: the job's saved rows keep the copy and language penalties of the release that scored them. "
            "To apply the current rules to every row, set restart=True (--restart)."
        )
        return {key: str(value) for key, value in settings.items() if key != "copies"} | stored

    def format_notices(self, name: str, copy_count: float, language_count: float, row_count: float) -> list[str]:
        """Return a notice for each rule that changed a score of the metric `name`."""
        notices = []
        if copy_count:
            notices.append(
                f"{name} penalised {copy_count:,.0f} of {row_count:,.0f} hypotheses as untranslated copies of the "
                f"source. The option {name}.copies=ignore turns this off."
            )
        if language_count and self.target_tag:
            notices.append(
                f"{name} scored 0 for {language_count:,.0f} of {row_count:,.0f} hypotheses that are not in "
                f"{self.target_tag.name}. The option {name}.wrong_language=ignore turns this off."
            )
            if 2 * language_count > row_count:
                notices[-1] += f" {self._describe_pair()}"
        return notices

    def verify_languages(self, name: str, batches: Callable[[], Iterator[Batch]]) -> None:
        """Raise `InputError` if a sample of the sources or references contradicts the language pair.

        Hypotheses in another language are no error by themselves: the system may be bad.
        """
        if self.checks_language and (batch := next(batches(), None)) and (findings := self._find_contradiction(batch)):
            raise InputError(
                f"{self._describe_pair()} But {findings}. Correct lang, source first, or set the option "
                f"{name}.wrong_language=ignore if the language was misidentified."
            )

    @property
    def _languages(self) -> tuple[str | None, str | None]:
        source, target = self.source_tag, self.target_tag
        return source.language if source else None, target.language if target else None

    def _describe_pair(self) -> str:
        return describe_language_pair(str(TagPair(self.source_tag, self.target_tag)))

    def _compute_penalties(self, batch: Batch) -> list[SegmentPenalty | None]:
        factors = compute_copy_factors(batch, *self._languages) if self.checks_copies else [1.0] * len(batch)
        is_wrong_language = [False] * len(batch)
        if self.checks_language:
            hypotheses, references = _get_texts(batch, batch.hypotheses), _get_references(batch)
            is_wrong_language = find_wrong_language(hypotheses, str(self.target_tag), references)
        return [
            SegmentPenalty("untranslated", factor) if factor < 1 else SegmentPenalty("language", 0.0) if flag else None
            for factor, flag in zip(factors, is_wrong_language, strict=True)
        ]

    def _find_contradiction(self, batch: Batch) -> str | None:
        """Return a clause that names the actual languages of the columns, if they contradict the pair."""
        hypotheses, references, sources = (
            [] if column is None else _get_texts(batch, column[:_SAMPLE_ROW_COUNT])
            for column in (batch.hypotheses, batch.references, batch.sources)
        )
        target = str(self.target_tag)
        hypothesis_lang = identify_dominant_wrong_language(hypotheses, target)
        languages = {"sources": self._identify_wrong_source_language(sources, hypothesis_lang)}
        if hypothesis_lang:
            languages["references"] = identify_dominant_wrong_language(references, target, _MIN_PASSAGE_COUNT)
        if not any(languages.values()):
            return None
        languages["hypotheses"] = hypothesis_lang
        return " and ".join(f"the {key} are in {LanguageTag(code).name}" for key, code in languages.items() if code)

    def _identify_wrong_source_language(self, sources: Sequence[str], hypothesis_lang: str | None) -> str | None:
        """Return the language of `sources` if it is the target language, or if neither side has its language."""
        target_group = get_language_group(str(self._languages[1]))
        if self.source_tag is None:
            is_in_target = hypothesis_lang and sources and get_language_group(detect_language(sources)) == target_group
            return self._languages[1] if is_in_target else None
        language = identify_dominant_wrong_language(sources, str(self.source_tag))
        if language and hypothesis_lang not in (None, language):
            return language
        if language and (hypothesis_lang or get_language_group(language) == target_group):
            return identify_dominant_wrong_language(sources, str(self.source_tag), _MIN_PASSAGE_COUNT)
        return None


def compute_copy_factors(batch: Batch, source_lang: str | None = None, target_lang: str | None = None) -> list[float]:
    """Return the translated fraction of each hypothesis, computed once per batch; all 1 without sources."""
    if (source_indices := batch.sources) is None:
        return [1.0] * len(batch)

    def compute_factors() -> list[float]:
        columns = _get_texts(batch, batch.hypotheses), _get_texts(batch, source_indices), _get_references(batch)
        copies = find_copies(*columns, source_lang=source_lang, target_lang=target_lang)
        return [1 - copy.fraction if copy else 1.0 for copy in copies]

    return batch.shared(("copy_factors", source_lang, target_lang), compute_factors)


def _get_texts(batch: Batch, indices: Int32Array) -> list[str]:
    return [batch.texts[index] for index in indices.ravel().tolist() if index >= 0]


def _get_references(batch: Batch) -> list[list[str]]:
    return [[batch.texts[index] for index in row if index >= 0] for row in batch.references.tolist()]
