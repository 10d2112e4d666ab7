"""Critical errors, inserted by rule into a clean translation. Training uses none of these generators."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mtgauge.studies.robustness.noise import find_alphanumeric_spans
from mtgauge.text.segmentation import find_word_spans

# (pattern, replacement) by language: first the rules that remove a negation, then those that insert one.
_NEGATION_RULES = {
    "en": [
        (r"\b(?:can['’]t|cannot)\b", "can"),
        (r"\bwon['’]t\b", "will"),
        (r" not\b(?! only)|n['’]t\b| never\b", ""),
        (r"\b(is|are|was|were|will|would|should|could|must)\b", r"\1 not"),
    ],
    "de": [
        (r" nicht\b(?! nur)", ""),
        (r"\bk(eine?[mnrs]?)\b", r"\1"),
        (r"\b(ist|sind|war|waren|wird|wurden?|kann)(?= )", r"\1 nicht"),
    ],
    "fr": [
        (r"\bn(?:e |['’])(\w+) pas\b", r"\1"),
        (r"(?<= )(est|a|ont|était)(?= )", r"n'\1 pas"),
        (r"\bsont\b", "ne sont pas"),
    ],
    "es": [(r"(?<= )no ", ""), (r"(?<= )(?<!se )(es|son|está|fue|puede|tiene|había|han?)(?= )", r"no \1")],
    "it": [(r"(?<= )non ", ""), (r"(?<= )(?<!si )(è|sono|era|può|ha|hanno)(?= )", r"non \1")],
    "cs": [
        (r"\bnení\b", "je"),
        (r"\bne(jsou|byl[aoiy]?|bude|může|má)\b", r"\1"),
        (r"\b(jsou|byl[aoiy]?|bude|může|má)\b", r"ne\1"),
    ],
    "pl": [(r"(?<= )nie ", ""), (r"(?<= )(jest|są|był[aoy]?|będzie|może|ma)(?= )", r"nie \1")],
    "ru": [
        (r"(?<= )не (?!только)", ""),
        (r"(?<= )(был[аио]?|буд[еу]т|может|[а-я]{3,}(?:ает|яет|ают|ется|ются|ил|ал|или|али))\b", r"не \1"),
    ],
    "uk": [(r"(?<= )не (?!лише|тільки)", ""), (r"(?<= )(бу[вл][аио]?|буде|може|є|\w{3,}(?:ає|ають|ться))\b", r"не \1")],
    "zh": [
        ("不(?=[是会會能可要应應需])|没(?=有)", ""),
        ("(?<![但可于还总或就而])是(?!否)", "不是"),
        ("可以|能够|需要|应该", r"不\g<0>"),
        ("已经", "没有"),
    ],
    "th": [("ไม่", ""), ("สามารถ|ได้รับ|มี", r"ไม่\g<0>")],
    "vi": [(r"\bkhông (?=thể|có|phải|được)", ""), (r"\bcó thể\b", "không thể"), (r"\b(đã|sẽ)\b", r"\1 không")],
    "id": [(r"\btidak ", ""), (r"\b(dapat|bisa|akan|memiliki)\b", r"tidak \1")],
}
_NAMES = ("Okonkwo", "Lindqvist", "Valparaiso", "Takahashi", "Kowalczyk", "Marrakesh")
_CYRILLIC_NAMES = ("Оконкво", "Линдквист", "Вальпараисо", "Такахаси", "Ковальчик", "Марракеш")
_NUMBER = re.compile(r"(?<![\w.,])[0-9]{1,9}(?![0-9])", re.ASCII)
_CLAUSE_BOUNDARY = re.compile(r"[,;] |[，；]")


class ChallengeInput(NamedTuple):
    """A clean translation `text`, and the inputs of the error generators. `other_text` translates another source."""

    text: str
    source: str
    wrong_language: str
    other_text: str
    lang: str | None


def infer_negation_language(texts: Sequence[str]) -> str | None:
    """Return the language whose rules match most of the first 200 `texts`, if they match at least a third."""
    texts = texts[:200]
    match_counts = {lang: sum(_negate_text(text, lang) is not None for text in texts) for lang in _NEGATION_RULES}
    best = max(match_counts, key=match_counts.__getitem__)
    return best if 3 * match_counts[best] >= len(texts) else None


def _negate_text(text: str, lang: str | None) -> str | None:
    attempts = (re.subn(*rule, text, count=1) for rule in _NEGATION_RULES.get(lang or "", ()))
    return next((negated for negated, match_count in attempts if match_count), None)


def _replace_number(case: ChallengeInput) -> str:
    return _NUMBER.sub(lambda match: str(int(match[0]) + 3 + int(match[0]) // 2), case.text, count=1)


def _replace_name(case: ChallengeInput) -> str | None:
    """Replace a capitalized word within a sentence. German capitalizes all nouns, so there the source must have it."""
    for start, end in find_word_spans(case.text):
        word, previous = case.text[start:end], case.text[:start].rstrip()[-1:]
        is_within_sentence = previous.isalnum() or previous == ","
        if len(word) > 2 and word.istitle() and is_within_sentence and (case.lang != "de" or word in case.source):
            names = _CYRILLIC_NAMES if "Ѐ" <= word[0] <= "ӿ" else _NAMES
            return case.text[:start] + names[len(case.text) % len(names)] + case.text[end:]
    return None


def _remove_clause(case: ChallengeInput) -> str | None:
    """Remove the last clause, or without one the last third of the words. Keep the final punctuation."""
    if len(spans := find_alphanumeric_spans(case.text)) < 6:
        return None
    boundaries = [match.start() for match in _CLAUSE_BOUNDARY.finditer(case.text, spans[2][1], spans[-3][0])]
    return case.text[: boundaries[-1] if boundaries else spans[2 * len(spans) // 3 - 1][1]] + case.text[spans[-1][1] :]


def _append_clause(case: ChallengeInput) -> str | None:
    """Append the first clause of another segment as a separate sentence."""
    clause = _CLAUSE_BOUNDARY.split(case.other_text)[0].rstrip(".。")
    return f"{case.text} {clause}{case.text[-1] if case.text[-1] in '.。' else ''}" if clause else None


CHALLENGES: dict[str, Callable[[ChallengeInput], str | None]] = {
    "negation": lambda case: _negate_text(case.text, case.lang),
    "number": _replace_number,
    "name": _replace_name,
    "omission": _remove_clause,
    "addition": _append_clause,
    "copied source": lambda case: case.source or None,
    "wrong language": lambda case: case.wrong_language or None,
    "empty output": lambda _: "",
}
"""The error generators. Each returns the perturbed text; None or the clean text if the error does not apply."""
