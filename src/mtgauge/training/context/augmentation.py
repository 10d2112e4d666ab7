"""Synthetic errors of graded severity, for training only. `robustness` evaluates with separate generators.

A checkpoint's file name hashes the generated groups, so the sequence of random draws is part of its format.
"""

import random
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from mtgauge.metrics.context.token_types import NEGATION_WORD
from mtgauge.text.segmentation import find_word_spans
from mtgauge.training.data import MAX_PENALTY, TrainingGroup

type Span = tuple[int, int]
type Perturbation = tuple[str, float]
"""A perturbed text, and the penalty that its error adds."""

# MQM's weights.
_PUNCTUATION, _MINOR, _MAJOR = 0.3, 1.0, 5.0
_PERTURBATIONS_PER_TEXT = 2
# Above this fraction of capitalized words, as in German, capitalization alone does not indicate a name.
_MAX_CAPITALIZED_FRACTION = 0.2


class AugmentationContext(NamedTuple):
    """A good translation with its word spans and source, and other texts and negations in its language."""

    text: str
    words: list[Span]
    source: str
    other_texts: Sequence[str]
    negations: Sequence[str]
    rng: random.Random

    def sample_span(self, predicate: Callable[[str], object], first_word: int = 0) -> Span | None:
        """Sample a word of `text`, from the index `first_word` on, that satisfies `predicate`."""
        spans = [(start, end) for start, end in self.words[first_word:] if predicate(self.text[start:end])]
        return self.rng.choice(spans) if spans else None

    def replace_word(self, predicate: Callable[[str], object], first_word: int = 0) -> str:
        """Replace a word that satisfies `predicate` by such a word from one of `other_texts`."""
        span, other = self.sample_span(predicate, first_word), self.rng.choice(self.other_texts)
        candidates = [other[start:end] for start, end in _find_words(other)[1:] if predicate(other[start:end])]
        return self.replace_span(span, self.rng.choice(candidates or [""]))

    def replace_span(self, span: Span | None, replacement: str) -> str:
        """Return `text` with `span` replaced, or unchanged if `span` is None."""
        if span is None:
            return self.text
        return re.sub("  +", " ", self.text[: span[0]] + replacement + self.text[span[1] :]).strip()

    @property
    def separator(self) -> str:
        """A space, or the empty string if `text` does not separate its words."""
        return " " if 3 * self.text.count(" ") > len(self.words) else ""


def _find_words(text: str) -> list[Span]:
    return [(start, end) for start, end in find_word_spans(text) if text[start].isalnum()] or [(0, len(text))]


def _sample_phrase(words: list[Span], rng: random.Random) -> tuple[Span, float]:
    """Sample consecutive words, up to half of `words`, and return their span and their fraction of `words`."""
    size = rng.randint(1, max(len(words) // 2, 1))
    first = rng.choice([0, len(words) - size, *[rng.randint(0, len(words) - size)] * 3])
    return (words[first][0], words[first + size - 1][1]), size / len(words)


def _is_content_word(word: str) -> bool:
    return len(word.encode()) > 4


def _drop_span(context: AugmentationContext) -> Perturbation:
    span, fraction = _sample_phrase(context.words, context.rng)
    return context.replace_span(span, ""), _MINOR + 25 * fraction


def _insert_span(context: AugmentationContext) -> Perturbation:
    other, separator = context.rng.choice(context.other_texts), context.separator
    (start, end), fraction = _sample_phrase(_find_words(other), context.rng)
    position = context.rng.choice([len(context.text), context.rng.choice(context.words)[0]])
    return context.replace_span((position, position), separator + other[start:end] + separator), _MINOR + 20 * fraction


def _copy_source_span(context: AugmentationContext) -> Perturbation:
    (start, end), _ = _sample_phrase(_find_words(context.source), context.rng)
    span, fraction = _sample_phrase(context.words, context.rng)
    return context.replace_span(span, context.source[start:end]), _MAJOR + 15 * fraction


def _replace_digit(context: AugmentationContext) -> Perturbation:
    spans = [match.span() for match in re.finditer(r"[0-9]", context.text)]
    return context.replace_span(context.rng.choice(spans) if spans else None, context.rng.choice("0123456789")), _MAJOR


def _invert_negation(context: AugmentationContext) -> Perturbation:
    if span := context.sample_span(lambda word: NEGATION_WORD.fullmatch(word.lower())):
        return context.replace_span(span, ""), 2 * _MAJOR
    position = context.rng.choice(context.words[1 : len(context.words) // 2 + 2] or context.words)[0]
    negation = context.rng.choice(context.negations or [""]) + context.separator
    return context.replace_span((position, position) if context.negations else None, negation), 2 * _MAJOR


def _move_word(context: AugmentationContext) -> Perturbation:
    (start, end), (_, position) = sorted(context.rng.choices(context.words, k=2))
    reordered = context.text[end:position] + context.separator + context.text[start:end]
    return context.replace_span((start, position), reordered), 2 * _MINOR


def _repeat_span(context: AugmentationContext) -> Perturbation:
    (start, end), fraction = _sample_phrase(context.words, context.rng)
    return context.replace_span((end, end), context.separator + context.text[start:end]), _MINOR + 10 * fraction


def _truncate_word(context: AugmentationContext) -> Perturbation:
    span = context.sample_span(_is_content_word)
    return context.replace_span(span and (span[1] - 1, span[1]), ""), _MINOR


def _drop_punctuation(context: AugmentationContext) -> Perturbation:
    spans = [span for span in find_word_spans(context.text) if not context.text[span[0]].isalnum()]
    return context.replace_span(context.rng.choice(spans) if spans else None, ""), _PUNCTUATION


_GENERATOR_WEIGHTS: dict[Callable[[AugmentationContext], Perturbation], float] = {
    _drop_span: 3,
    _insert_span: 3,
    _copy_source_span: 1,
    lambda context: (context.replace_word(_is_content_word), _MAJOR): 3,
    lambda context: (context.replace_word(str.istitle, first_word=1), _MAJOR): 3,  # a wrong name
    _replace_digit: 6,
    _invert_negation: 3,
    lambda context: (context.replace_word(lambda word: not _is_content_word(word)), _MINOR): 1,
    _move_word: 1,
    _repeat_span: 1,
    _truncate_word: 1,
    _drop_punctuation: 0.5,
    lambda context: (context.rng.choice(context.other_texts), MAX_PENALTY): 0.5,  # a hallucination
}


def _get_best_translation(group: TrainingGroup) -> tuple[float, str]:
    return min(zip(group.penalties, group.hypotheses, strict=True))


def _build_group(original: TrainingGroup, task: int, penalties: dict[str, float]) -> TrainingGroup:
    return original._replace(task=task, hypotheses=tuple(penalties), penalties=tuple(penalties.values()))


def generate_perturbations(groups: Sequence[TrainingGroup], task: int, rng: random.Random) -> list[TrainingGroup]:
    """Group the best translation of each of `groups`, which share a target language, with perturbed copies of it."""
    best_translations = list(map(_get_best_translation, groups))
    texts = [text for _, text in best_translations]
    negations = [text[a:b] for text in texts for a, b in _find_words(text) if NEGATION_WORD.fullmatch(text[a:b])]
    generators, weights, results = list(_GENERATOR_WEIGHTS), list(_GENERATOR_WEIGHTS.values()), []
    for group, (penalty, text) in zip(groups, best_translations, strict=True):
        context = AugmentationContext(text, _find_words(text), group.source, texts, negations, rng)
        penalties = {text: penalty}
        # A generator that does not apply, such as `_replace_digit` to a text without digits, returns the text itself.
        for generate in rng.choices(generators, weights, k=4 * _PERTURBATIONS_PER_TEXT):
            perturbed, severity = generate(context)
            if perturbed and len(penalties) <= _PERTURBATIONS_PER_TEXT:
                penalties.setdefault(perturbed, min(penalty + severity, MAX_PENALTY))
        results.append(_build_group(group, task, penalties))
    return results


def swap_names(groups: Sequence[TrainingGroup], task: int, rng: random.Random) -> list[TrainingGroup]:
    """Group the best translation of each of `groups`, which share a target language, with copies with a wrong name.

    The results have no reference, so that only the source reveals the error. `generate_perturbations` yields too few
    such cases for the model to learn them.
    """
    groups = [group for group in groups if group.source]
    texts = [_get_best_translation(group)[1] for group in groups]
    words = list(map(_find_words, texts))
    name_spans = [
        [(a, b) for (_, previous), (a, b) in pairwise(spans) if text[a:b].istitle() and text[previous:a] in (" ", ", ")]
        for text, spans in zip(texts, words, strict=True)
    ]
    if sum(map(len, name_spans)) > _MAX_CAPITALIZED_FRACTION * sum(map(len, words)):
        for group, text, spans in zip(groups, texts, name_spans, strict=True):
            spans[:] = [(a, b) for a, b in spans if text[a:b] in group.source]
    names = sorted({text[a:b] for text, spans in zip(texts, name_spans, strict=True) for a, b in spans})
    results = []
    for group, text, spans in zip(groups, texts, name_spans, strict=True):
        penalties = {text: min(group.penalties)}
        for start, end in rng.choices(spans, k=_PERTURBATIONS_PER_TEXT) if spans else ():
            perturbed = text[:start] + rng.choice(names) + text[end:]
            penalties.setdefault(perturbed, min(penalties[text] + _MAJOR, MAX_PENALTY))
        if len(penalties) > 1:
            results.append(_build_group(group._replace(reference=""), task, penalties))
    return results


def build_parallel_groups(columns: Sequence[Sequence[str]], task: int, rng: random.Random) -> list[TrainingGroup]:
    """Build synthetic groups from line-aligned `columns`, one per language. A third one gives off-target errors."""
    samples_by_target: list[list[tuple[TrainingGroup, str]]] = [[] for _ in columns]
    for line in zip(*columns, strict=True):
        target, source, *others = rng.sample(range(len(columns)), len(columns))
        if line[target] and line[source]:
            group = TrainingGroup(task, line[source], line[target], (line[target],), (0.0,))
            samples_by_target[target].append((group, line[others[0]] if others and rng.random() < 0.15 else ""))
    results = []
    for samples in samples_by_target:
        groups = [group for group, _ in samples]
        results += swap_names(groups, task, rng)
        for group, (_, off_target) in zip(generate_perturbations(groups, task, rng), samples, strict=True):
            results.append(group)
            if off_target:  # Only the reference identifies the target language, so the source is omitted.
                hypotheses, penalties = (group.hypotheses[-1], off_target), (group.penalties[-1], MAX_PENALTY)
                results.append(group._replace(source="", hypotheses=hypotheses, penalties=penalties))
    return results
