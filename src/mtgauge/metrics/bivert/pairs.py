"""Classification of aligned words into categories and costs."""

from bisect import bisect
from functools import cache
from typing import NamedTuple

from rapidfuzz.distance import Indel

from mtgauge.metrics.bivert.alignment import Alignment
from mtgauge.metrics.bivert.categories import ClassifiedPair
from mtgauge.metrics.bivert.language import Language, Term
from mtgauge.metrics.bivert.numbers import NumericValues, resolve_number_phrases
from mtgauge.metrics.bivert.senses import SenseGraph
from mtgauge.text.segmentation import find_word_spans

_MAX_MATCH_COST = 0.3  # below it, a word counts as matched
_MAX_SIBLING_COST = 2 / 3  # of a path through a shared hypernym
_SAME_LEMMA_CATEGORIES = ("same", "inflection")


class ParsedText(NamedTuple):
    """The words of a text, punctuation included. `numbers` is keyed by word index."""

    text: str
    spans: list[tuple[int, int]]
    words: list[str]
    terms: list[Term]
    numbers: dict[int, NumericValues]
    name_indices: set[int]


def parse_text(text: str, language: Language) -> ParsedText:
    """Split `text` into words and analyze them."""
    spans = find_word_spans(text)
    words = [text[start:end] for start, end in spans]
    terms = list(map(language.get_term, words))
    values = [term.values for term in terms]
    numbers = resolve_number_phrases([term.key for term in terms], values) if any(values) else {}
    content_indices = [i for i, term in enumerate(terms) if term.word_class == "content"]
    name_indices = {i for i in content_indices if terms[i].is_name}
    capitalized_indices = [i for i in content_indices if words[i][0].isupper() and not words[i].isupper()]
    # A capital inside a sentence marks a name, unless the text is in title case.
    if not language.capitalizes_nouns and 3 * len(capitalized_indices) < 2 * len(content_indices):
        name_indices.update(
            i for i in capitalized_indices if i and (terms[i - 1].word_class != "punctuation" or words[i - 1] == ",")
        )
    return ParsedText(text, spans, words, terms, numbers, name_indices)


class PairClassifier:
    """A classifier of word pairs. The left text is the source or the reference."""

    def __init__(self, left_language: Language, right_language: Language, graph: SenseGraph) -> None:
        self.left_language, self.right_language, self.graph = left_language, right_language, graph
        self._is_monolingual = left_language.code == right_language.code
        self._get_relation = cache(self._classify_terms)

    def classify_pairs(self, left: ParsedText, right: ParsedText, alignment: Alignment) -> list[ClassifiedPair]:
        """Put every word of both texts in exactly one pair."""
        pairs = []
        unaligned_left, unaligned_right = set(range(len(left.terms))), set(range(len(right.terms)))
        for i, j, cosine in alignment:
            if left.terms[i] is right.terms[j]:
                pairs.append(ClassifiedPair(i, j, "same", 0.0))
            elif pair := self._make_pair(left, right, i, j, cosine):
                pairs.append(pair)
            else:
                continue
            unaligned_left.remove(i)
            unaligned_right.remove(j)
        pairs += [ClassifiedPair(i, None, "missing", 1.0) for i in sorted(unaligned_left)]
        pairs += [ClassifiedPair(None, j, "extra", 1.0) for j in sorted(unaligned_right)]
        if self.left_language.supports_negation and self.right_language.supports_negation:
            _mark_negation(pairs, left, right)
        return pairs

    def _make_pair(self, left: ParsedText, right: ParsedText, i: int, j: int, cosine: float) -> ClassifiedPair | None:
        """Classify left word `i` and right word `j`, or return None to report them as `missing` and `extra`."""
        if i in left.numbers and j in right.numbers:
            if not left.numbers[i].isdisjoint(right.numbers[j]):
                return ClassifiedPair(i, j, "same", 0.0)
            if _is_number_absent(left.numbers[i], right) and _is_number_absent(right.numbers[j], left):
                return ClassifiedPair(i, j, "number", 1.0)
        category, cost = self._get_relation(left.terms[i], right.terms[j])
        if category is None:
            return None
        may_be_name_error = category == "sense" and cost != 0 and i in left.name_indices and j in right.name_indices
        if may_be_name_error and _is_different_name(left.terms[i], right.terms[j], cost):
            return ClassifiedPair(i, j, "name", 1.0)
        return ClassifiedPair(i, j, category, min(max(1 - cosine, 0.0), 1.0) if cost is None else cost)

    def _classify_terms(self, left: Term, right: Term) -> tuple[str | None, float | None]:
        """Return the context-free category (None if the words cannot pair) and cost (None for 1 - cosine)."""
        if left.key == right.key:
            return "same", 0.0
        word_classes = {left.word_class, right.word_class}
        if word_classes <= {"stop", "punctuation"} or word_classes == {"negation"}:
            return "stop", None
        if word_classes & {"negation", "punctuation"}:
            return None, None
        if self._is_monolingual and left.lemma == right.lemma:
            return "inflection", None
        is_synonym = not set(left.senses).isdisjoint(right.senses)
        if not is_synonym and self._is_antonym(left, right):
            return "antonym", 1.0
        if self._is_derivation(left, right, is_synonym):
            return "derivation", None
        distance = self.graph.compute_distance(left.senses, right.senses)
        return "sense", None if distance is None else distance / (distance + 2)

    def _is_antonym(self, left: Term, right: Term) -> bool:
        if self._is_monolingual and left.word_class == right.word_class == "content":
            for prefix in self.left_language.antonym_prefixes:
                if left.lemma == prefix + right.lemma or right.lemma == prefix + left.lemma:
                    return True
        return any(other in right.senses for sense in left.senses for other in self.graph.get_synset(sense).antonyms)

    def _is_derivation(self, left: Term, right: Term, is_synonym: bool) -> bool:
        if self._is_monolingual and left.stem == right.stem:
            return True
        # Relations join whole synsets, so in one language only spelling separates happy/happiness from glad/happiness.
        if Indel.normalized_similarity(left.lemma, right.lemma) < 0.5 if self._is_monolingual else is_synonym:
            return False
        return any(other in right.senses for sense in left.senses for other in self.graph.get_synset(sense).derivations)


def _is_number_absent(values: NumericValues, text: ParsedText) -> bool:
    return all(map(values.isdisjoint, text.numbers.values()))


def _is_different_name(left: Term, right: Term, path_cost: float | None) -> bool:
    """Check whether two names are siblings in the lexicon (June, July), or too dissimilar to be spelling variants."""
    if left.is_name and right.is_name and path_cost is not None and path_cost < _MAX_SIBLING_COST:
        return True
    is_same_script = not set(left.key).isdisjoint(right.key) or left.key.isascii() == right.key.isascii()
    return is_same_script and Indel.normalized_similarity(left.key, right.key) < 0.6


def _mark_negation(pairs: list[ClassifiedPair], left: ParsedText, right: ParsedText) -> None:
    """Reclassify an unaligned negation word as `negation`, unless the other text negates with other words."""
    left_count, right_count = (sum(term.word_class == "negation" for term in text.terms) for text in (left, right))
    if left_count == right_count:
        return
    if antonym_indices := [index for index, pair in enumerate(pairs) if pair.category == "antonym"]:
        for index in antonym_indices:  # "not possible" equals "impossible"
            pairs[index] = pairs[index]._replace(category="sense")
        return
    # From here on, `i` indexes the text with more negations and `j` the other one.
    negated, other = (left, right) if left_count > right_count else (right, left)
    oriented = pairs if left_count > right_count else [(j, i, category, cost) for i, j, category, cost in pairs]
    changed_indices = [j for _, j, category, _ in oriented if j is not None and category not in _SAME_LEMMA_CATEGORIES]
    if any(other.terms[j].implies_negation for j in changed_indices):
        return
    matched = {i for i, _, category, cost in oriented if category in _SAME_LEMMA_CATEGORIES or cost < _MAX_MATCH_COST}
    content_indices = [i for i, term in enumerate(negated.terms) if term.word_class == "content"]
    for index, (i, j, _, _) in enumerate(oriented):
        if i is not None and j is None and negated.terms[i].word_class == "negation":
            position = bisect(content_indices, i)  # the content words on both sides must be matched
            if matched.issuperset(content_indices[max(position - 1, 0) : position + 1]):
                pairs[index] = pairs[index]._replace(category="negation", cost=1.0)
                return
