"""The explanation of one segment's score: error spans, and for BiVert the word pairs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mtgauge.corpus.corpus import Corpus, SegmentId
from mtgauge.metrics.bivert.analysis import ERROR_TYPES, SegmentAnalysis
from mtgauge.metrics.bivert.categories import sum_costs
from mtgauge.metrics.bivert.metric import BiVert
from mtgauge.text.spans import ErrorSpan, restore_offsets


class WordPair(NamedTuple):
    """Two aligned words, or an unaligned word and None.

    Attributes:
        left_index: The index of `left` in `Explanation.left_words`.
        right_index: The index of `right` in `Explanation.right_words`.
        cost: From 0 to 1, before weighting.
        points: The part of 1 - score that is due to this pair.
        path: For `sense`, the synsets from the left word to the right word; empty if there is no path.
    """

    left: str | None
    right: str | None
    left_index: int | None
    right_index: int | None
    category: str
    cost: float
    points: float
    path: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class SpanExplanation:
    """One segment of one system.

    Attributes:
        lang: The row's language pair, if the corpus has several.
        reference: The first reference.
        spans: The errors, with offsets into the text that each span's `side` names.
    """

    system: str
    seg_id: SegmentId
    score: float
    hypothesis: str
    lang: str | None = None
    source: str | None = None
    reference: str | None = None
    spans: Sequence[ErrorSpan] = ()


@dataclass(frozen=True, kw_only=True)
class Explanation(SpanExplanation):
    """A segment under BiVert. The points of `pairs` and `penalty_points` sum to 1 - `score`.

    Attributes:
        left: The reference or source that the hypothesis was compared with.
        right: The hypothesis, or its back-translation in the `back` mode.
        penalty: `empty`, `untranslated`, `language` or None. If it sets the score to 0, `pairs` is empty.
    """

    left: str
    right: str
    left_words: Sequence[str]
    right_words: Sequence[str]
    pairs: Sequence[WordPair]
    penalty: str | None
    penalty_points: float


def get_row_fields(corpus: Corpus, row: int) -> dict[str, Any]:
    """Return the fields of `SpanExplanation` that the corpus holds."""
    columns = {"lang": corpus.langs, "source": corpus.sources, "reference": next(iter(corpus.references), None)}
    fields = {"system": corpus.system_names[row], "seg_id": corpus.seg_ids[row], "hypothesis": corpus.hypotheses[row]}
    return fields | {name: texts[row] for name, texts in columns.items() if texts}


def build_bivert_explanation(
    corpus: Corpus, row: int, analysis: SegmentAnalysis, metric: BiVert, find_path: Callable[..., list[str]]
) -> Explanation:
    """Build the explanation of one row. `find_path` returns the synsets between two sets of senses."""
    hypothesis, comparison, penalty = corpus.hypotheses[row], analysis.comparison, analysis.penalty
    left_texts = corpus.references[0] if metric.uses_references else corpus.sources or []
    unaligned_right = "" if metric.resolved_mode == "back" else hypothesis
    spans = metric.get_error_spans(analysis)
    return Explanation(
        **get_row_fields(corpus, row),
        score=analysis.score,
        spans=[restore_offsets(span, hypothesis) for span in spans] if metric.unicode == "nfc" else spans,
        left=comparison.left.text if comparison else left_texts[row],
        right=comparison.right.text if comparison else unaligned_right,
        left_words=comparison.left.words if comparison else [],
        right_words=comparison.right.words if comparison else [],
        pairs=list(_iter_word_pairs(analysis, find_path)),
        penalty=penalty.name if penalty else None,
        penalty_points=float(analysis.points[ERROR_TYPES.index(penalty.name)]) if penalty else 0.0,
    )


def _iter_word_pairs(analysis: SegmentAnalysis, find_path: Callable[..., list[str]]) -> Iterator[WordPair]:
    """Yield the pairs in the left text's order, then the extra words. Points are split in proportion to cost."""
    if analysis.comparison is None:
        return
    left, right, pairs = analysis.comparison
    cost_sums, category_points = sum_costs(pairs), dict(zip(ERROR_TYPES, analysis.points.tolist(), strict=True))
    pairs = sorted(pairs, key=lambda pair: (pair.left_index is None, pair.left_index or 0, pair.right_index or 0))
    for i, j, category, cost in pairs:
        left_word, right_word = None if i is None else left.words[i], None if j is None else right.words[j]
        path: tuple[str, ...] = ()
        if category == "sense" and i is not None and j is not None:
            path = tuple(find_path(left.terms[i].senses, right.terms[j].senses))
        points = category_points[category] * cost / cost_sums[category] if cost else 0.0
        yield WordPair(left_word, right_word, i, j, category, cost, points, path)
