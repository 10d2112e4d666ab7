"""Explanations of segment scores, of each system's score, and of the difference between two systems."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.corpus.converters import Hypotheses, References, Texts, as_corpus
from mtgauge.corpus.corpus import Corpus, SegmentId
from mtgauge.errors import InputError
from mtgauge.metrics.base import Metric
from mtgauge.metrics.bivert.analysis import SegmentAnalysis
from mtgauge.metrics.bivert.metric import BiVert
from mtgauge.metrics.registry import Options, get_metric_class, list_metric_names, parse_metric_name
from mtgauge.scoring.engine import Engine, score_corpus
from mtgauge.scoring.results import Results
from mtgauge.studies.error_profiles import ErrorMatrix, SystemDifference, build_error_matrix, compute_difference
from mtgauge.studies.explanations import SpanExplanation, build_bivert_explanation, get_row_fields
from mtgauge.text.formatting import format_list


@dataclass(frozen=True)
class ExplanationResult:
    """The result of `explain`.

    Attributes:
        segments: The explained segments, system by system. Under BiVert they also have word pairs.
        results: The scores of all segments, including those that `worst` excludes.
        metric: The metric, with its options.
        worst: The parameter of `explain`.
    """

    segments: Sequence[SpanExplanation]
    results: Results
    metric: Metric
    worst: int | None = None

    @cached_property
    def _errors(self) -> ErrorMatrix:
        return build_error_matrix(self.results, self.metric)

    @cached_property
    def profiles(self) -> dict[str, dict[str, dict[str, float]]]:
        """For each system and error type, its `count` and the `points` that it costs the system."""
        return {system: self._errors.build_profile(rows) for system, rows in self.results.corpus.systems.items()}

    @cached_property
    def difference(self) -> SystemDifference | None:
        """With two systems, the error types and the segments that account for their difference; otherwise None."""
        return compute_difference(self.results, self.metric, self._errors) if len(self.results) == 2 else None


def explain(
    hypotheses: Hypotheses | Corpus,
    references: References | None = None,
    sources: Texts | None = None,
    lang: str | Iterable[str] | None = None,
    options: Options | None = None,
    *,
    metric: str = "bivert",
    worst: int | None = None,
    seg_ids: Collection[SegmentId] = (),
) -> ExplanationResult:
    """Score with a metric that marks errors, and attribute the points that each segment lost to them.

    Args:
        hypotheses: One system's translations, a mapping from system names to translations, or a `Corpus`.
        references: For each segment, a reference or a list of references.
        sources: The source of each segment.
        lang: The language pair, such as `en-de`, the target language, or a list with each segment's pair.
        options: Options of the metric, such as `{"lexicon": "none"}`.
        metric: `bivert`, `xcomet`, `judge`, or another metric that marks error spans.
        worst: Explain only this many worst segments of each system, worst first.
        seg_ids: Score and explain only these segments.

    Returns:
        The explained segments, each system's error profile, and for two systems their difference.

    Raises:
        InputError: The inputs or `options` are invalid, `metric` marks no spans, `worst` is negative, or one of
            `seg_ids` does not exist.
    """
    name = parse_metric_name(metric)
    if not get_metric_class(name).marks_spans:
        choices = format_list((other for other in list_metric_names() if get_metric_class(other).marks_spans), "or")
        raise InputError(f"metric={name!r} (-m) does not mark errors, so it cannot explain its score. Use {choices}.")
    corpus = _select_segments(as_corpus(hypotheses, references, sources, lang=lang), seg_ids)
    if worst is not None and worst < 0:
        raise InputError(f"worst must be at least 0, got {worst}.")
    if name == "bivert":
        return _explain_word_pairs(corpus, options, worst)
    results = score_corpus(corpus, name, options, spans=True)
    scores, spans = results.segment_scores[name], (results.spans or {})[name]
    segments = [
        SpanExplanation(**get_row_fields(corpus, row), score=float(scores[row]), spans=spans[row])
        for row in _select_rows(corpus, results.metrics[name].sign * scores, worst)
    ]
    return ExplanationResult(segments, results, results.metrics[name], worst)


def _explain_word_pairs(corpus: Corpus, options: Options | None, worst: int | None) -> ExplanationResult:
    engine = Engine(corpus, "bivert", options)
    analyses: dict[int, SegmentAnalysis] = {}
    for row_indices, batch_analyses, statistics in engine.iter_analyses():
        analyses.update(zip(row_indices.tolist(), batch_analyses, strict=True))
        if worst is not None:  # Word pairs need far more memory than their texts, so drop the others at once.
            worst_rows = _select_rows(corpus, engine.metrics["bivert"].compute_segment_scores(statistics), worst)
            analyses = {row: analyses[row] for row in worst_rows if row in analyses}
    engine.emit_notices()
    results = engine.build_results(corpus, {"bivert": statistics})
    metrics = {lang: metric for lang, run in engine.runs.items() if isinstance(metric := run.metrics["bivert"], BiVert)}
    path_finders = {lang: cache(metric.comparer.graph.find_path) for lang, metric in metrics.items()}
    segments = []
    for row in _select_rows(corpus, results.segment_scores["bivert"], worst):
        lang = corpus.langs[row] if corpus.langs else corpus.lang
        segments.append(build_bivert_explanation(corpus, row, analyses[row], metrics[lang], path_finders[lang]))
    return ExplanationResult(segments, results, engine.metrics["bivert"], worst)


def _select_segments(corpus: Corpus, seg_ids: Collection[SegmentId]) -> Corpus:
    if not seg_ids:
        return corpus
    requested_ids, row_ids = set(map(str, seg_ids)), list(map(str, corpus.seg_ids))
    if missing_ids := requested_ids.difference(row_ids):
        raise InputError(
            f"seg_ids (--segment): there is no segment {min(missing_ids)}; IDs run from {row_ids[0]} to {row_ids[-1]}."
        )
    return corpus.select_rows([row for row, seg_id in enumerate(row_ids) if seg_id in requested_ids])


def _select_rows(corpus: Corpus, scores: Float64Array, worst: int | None) -> list[int]:
    """Return the rows to explain, system by system. Higher `scores` are better, and NaN sorts last."""
    all_rows = np.arange(len(corpus))
    system_rows = [all_rows[rows] for rows in corpus.systems.values()]
    if worst is not None:
        system_rows = [rows[np.argsort(scores[rows], kind="stable")[:worst]] for rows in system_rows]
    return [row for rows in system_rows for row in rows.tolist()]
