"""Detecting text that is not in the expected language. docs/penalties.md has the rule and its error rates."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import batched
from typing import NamedTuple

import numpy as np

from mtgauge.arrays import BoolArray, Float32Array, IndexArray
from mtgauge.checks.words import NAME_WEIGHT, mask_code, split_words
from mtgauge.text.language_id import MAX_SAMPLE_CHARACTERS, compute_language_scores, get_labels, is_identifiable
from mtgauge.text.language_id_groups import (
    COMMON_LANGUAGE_BY_VARIETY,
    FALLBACK_LANGUAGES,
    are_close_languages,
    get_language_group,
)
from mtgauge.text.languages import LanguageTag, parse_language_tag

# A margin is the log odds of the detected language against the expected one.
_MIN_MARGIN = 1.3
_MIN_STRICT_MARGIN = 0.7
_MIN_UNIDENTIFIABLE_MARGIN = 3.0
# A short text needs a larger margin: the product of margin and total word weight must reach this value.
_MIN_EVIDENCE = 10
_MIN_WEIGHT = 3
_MIN_WEIGHT_WITHOUT_NAMES = 2
# The identifier labels scientific names as Latin, and non-linguistic text as zxx.
_NEUTRAL_LABELS = ("la", "zxx")
_COMMON_SCRIPTS = ("Latn", "Cyrl", "Arab", "Deva")
_MAX_KANJI_COMPOUND_LENGTH = 20
_BATCH_SIZE = 4096
_MIN_PASSAGE_BYTES = 100
_MIN_DOMINANT_FRACTION = 0.8


class _Rule(NamedTuple):
    """How the identifier's scores are judged for one expected language.

    Attributes:
        is_wrong: [labels], whether a label can be reported.
        baselines: [labels, labels], for each detected label the labels that its margin is measured against.
        accepts_kanji: Whether a short text without kana is expected, although it looks Chinese.
    """

    is_wrong: BoolArray
    baselines: BoolArray
    min_margin: float
    accepts_kanji: bool = False

    def compute_margins(self, scores: Float32Array, labels: IndexArray) -> Float32Array:
        baseline_scores = scores.max(axis=1, where=self.baselines[labels], initial=-np.inf)
        margins: Float32Array = scores[np.arange(len(labels)), labels] - baseline_scores
        return margins


def identify_wrong_languages(
    texts: Sequence[str], lang: str, references: Sequence[Sequence[str]] | None = None, *, strict: bool = False
) -> list[str | None]:
    """Return the code of the language of each text that is confidently not in `lang`, and None for the others.

    Args:
        texts: Unmasked texts.
        lang: The expected language tag.
        references: The references of each text. A text is not flagged if a reference resembles the detected language
            too, since the segment is then a quotation, an address or a list of names.
        strict: Flag doubtful texts and confusable languages too. Use it to select training data, where a false
            positive costs little.
    """
    languages: list[str | None] = [None] * len(texts)
    # An ASCII text without two spaces has too few words.
    indices = (index for index, text in enumerate(texts) if strict or not text.isascii() or text.count(" ") > 1)
    for batch_indices in batched(indices, _BATCH_SIZE, strict=False):
        rule = _build_rule(lang, strict)
        scores = _score_texts(texts[index] for index in batch_indices)
        labels = scores.argmax(axis=1)
        rows = np.flatnonzero(rule.is_wrong[labels])
        margins = rule.compute_margins(scores[rows], labels[rows])
        candidates = {
            batch_indices[row]: (int(labels[row]), margin)
            for row, margin in zip(rows.tolist(), margins.tolist(), strict=True)
            if margin > rule.min_margin
        }
        detected = {index: label for index, (label, _) in candidates.items()}
        if not strict:
            detected = _confirm_without_names(texts, candidates, rule)
        for index, label in _confirm_with_references(detected, references, rule).items():
            language = get_labels()[label]
            languages[index] = language if strict else COMMON_LANGUAGE_BY_VARIETY.get(language, language)
    return languages


def find_wrong_language(
    texts: Sequence[str], lang: str, references: Sequence[Sequence[str]] | None = None, *, strict: bool = False
) -> list[bool]:
    """Return whether `identify_wrong_languages` flags each text."""
    return [language is not None for language in identify_wrong_languages(texts, lang, references, strict=strict)]


def identify_dominant_wrong_language(texts: Iterable[str], lang: str, min_passage_count: int = 1) -> str | None:
    """Return the code of the language of `texts` as a whole, if nearly all of it is not in `lang`.

    Short texts are joined into passages, so that a list of UI strings is evidence too. With fewer than
    `min_passage_count` passages, the result is None.
    """
    passages: list[str] = []
    for text in filter(None, map(_prepare_text, dict.fromkeys(texts))):
        if passages and len(passages[-1].encode(errors="replace")) < _MIN_PASSAGE_BYTES:
            passages[-1] += f" {text}"
        else:
            passages.append(text)
    if len(passages) < min_passage_count:
        return None
    counts = Counter(filter(None, identify_wrong_languages(passages, lang)))
    return counts.most_common(1)[0][0] if counts and counts.total() >= _MIN_DOMINANT_FRACTION * len(passages) else None


def _confirm_without_names(
    texts: Sequence[str], candidates: dict[int, tuple[int, float]], rule: _Rule
) -> dict[int, int]:
    """Keep the candidates that are long enough for their margin, and whose other words agree with their names."""
    labels, common_texts = {}, []
    for index, (label, margin) in candidates.items():
        text = texts[index]
        words = split_words(text.lower() if text.isupper() else text)
        weights = words.compute_weights()
        total_weight, name_count = sum(weights), weights.count(NAME_WEIGHT)
        is_long_enough = total_weight >= _MIN_WEIGHT and margin * total_weight >= _MIN_EVIDENCE
        if rule.accepts_kanji and _is_kanji_compound(words.forms):
            continue
        if is_long_enough and total_weight - name_count * NAME_WEIGHT >= _MIN_WEIGHT_WITHOUT_NAMES:
            labels[index] = label
            common_texts.append(words.remove_names(weights) if name_count else words.masked_text)
    margins = rule.compute_margins(_score_texts(common_texts), np.fromiter(labels.values(), np.intp))
    return {index: label for (index, label), margin in zip(labels.items(), margins.tolist(), strict=True) if margin > 0}


def _is_kanji_compound(words: list[str]) -> bool:
    """Return whether `words` could be a Japanese heading: a few characters, all of the Japanese character set."""
    text = "".join(words)
    is_short = len(text) == len(words) <= _MAX_KANJI_COMPOUND_LENGTH
    return is_short and "的" not in text and b"?" not in text.encode("shift_jis", "replace")


def _confirm_with_references(
    labels: dict[int, int], references: Sequence[Sequence[str]] | None, rule: _Rule
) -> dict[int, int]:
    """Keep the rows none of whose references is closer to the detected label than to the expected language."""
    if not references:
        return labels
    pairs = [(index, text) for index in labels for text in references[index]]
    scores = _score_texts(text for _, text in pairs)
    margins = rule.compute_margins(scores, np.array([labels[index] for index, _ in pairs], np.intp))
    excused = {index for (index, _), margin in zip(pairs, margins.tolist(), strict=True) if margin > 0}
    return {index: label for index, label in labels.items() if index not in excused}


def _prepare_text(text: str) -> str:
    return " ".join(mask_code(text[: 4 * MAX_SAMPLE_CHARACTERS]).split())


def _score_texts(texts: Iterable[str]) -> Float32Array:
    return compute_language_scores(list(map(_prepare_text, texts)))


@cache
def _build_rule(lang: str, strict: bool) -> _Rule:
    tag, labels = parse_language_tag(lang), np.array(get_labels())
    groups = np.array(list(map(get_language_group, get_labels())))
    is_expected, is_neutral = groups == get_language_group(tag.language), np.isin(labels, _NEUTRAL_LABELS)
    if not is_identifiable(lang):
        return _build_unidentifiable_rule(tag, groups[:, None] != groups, is_expected | is_neutral)
    if strict and tag.language in labels:
        is_expected = labels == tag.language
    is_wrong = ~is_expected if strict else ~is_expected & ~is_neutral
    min_margin = _MIN_STRICT_MARGIN if strict else _MIN_MARGIN
    return _Rule(is_wrong, np.tile(is_expected, (len(labels), 1)), min_margin, accepts_kanji=tag.language == "ja")


def _build_unidentifiable_rule(tag: LanguageTag, is_other_group: BoolArray, is_accepted: BoolArray) -> _Rule:
    """Build the rule for a language that the identifier lacks.

    Correct text gets the label of a neighbor in its script, but rarely that of an unrelated major language with a large
    margin over the next label. In a script that the identifier has never seen, its label is arbitrary.
    """
    languages = [COMMON_LANGUAGE_BY_VARIETY.get(label, label) for label in get_labels()]
    is_major = [code in FALLBACK_LANGUAGES and not are_close_languages(code, tag.language) for code in languages]
    label_scripts = [set(LanguageTag(code).scripts) for code in languages]
    is_same_script = np.array([bool(scripts) and scripts <= set(tag.scripts) for scripts in label_scripts])
    is_other_script = np.array([bool(scripts) and scripts.isdisjoint(tag.scripts) for scripts in label_scripts])
    is_other_script &= is_same_script.any() and tag.scripts[0] in _COMMON_SCRIPTS
    baselines = np.where(is_other_script[:, None], is_same_script, is_other_group)
    return _Rule((is_other_script | is_major) & ~is_accepted, baselines, _MIN_UNIDENTIFIABLE_MARGIN)
