"""Cleaning a parallel corpus and keeping its best pairs."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from mtgauge.arrays import IndexArray
from mtgauge.checks.registry import CheckNames
from mtgauge.corpus.formats.detect import check_plain_text, is_unit_file
from mtgauge.errors import InputError, emit_notice, record_notices
from mtgauge.filtering import outputs
from mtgauge.filtering.inputs import TextColumn, open_pairs
from mtgauge.filtering.outcomes import OUTCOME_NAMES, Outcome, Outcomes, count_outcomes
from mtgauge.filtering.pair_rules import DEFAULT_LENGTH_RATIO, GlossarySource, PairClassifier, select_rules
from mtgauge.filtering.pair_source import ColumnNames, PairSource
from mtgauge.filtering.rules import Exclusions, Fingerprints, collect_outcomes
from mtgauge.io.atomic import FilePath
from mtgauge.io.input_file import InputFile
from mtgauge.io.output_guard import guard_outputs
from mtgauge.metrics.base import Metric
from mtgauge.metrics.registry import Options, get_metric_class, parse_metric_name
from mtgauge.text.languages import parse_tag_pair
from mtgauge.translation.base import Translator

if TYPE_CHECKING:
    from mtgauge.checks.glossary import Glossary

_LANGUAGE_OUTCOMES = (Outcome.SWAPPED, Outcome.WRONG_SCRIPT, Outcome.WRONG_LANGUAGE)


@dataclass(frozen=True, eq=False)
class FilterResult:
    """The result of `filter`.

    Attributes:
        outcomes: Per pair, the value of an `Outcome`.
        scripts: The expected scripts of the sources and of the targets.
        metric: The metric that ranked the pairs, if any.
        cutoff: The worst score that was kept.
        signature: The signature of `metric`.
        checks: The outcomes of the checks that ran.
        languages: The given or detected languages of the sources and of the targets; empty where unknown.
        counts_by_lang: The `counts` of each language pair, if there are several.
        notices: The notices of the run.
    """

    outcomes: Outcomes
    scripts: list[tuple[str, ...]]
    metric: Metric | None = None
    cutoff: float | None = None
    signature: str = ""
    checks: list[str] = field(default_factory=list)
    languages: list[tuple[str, ...]] = field(default_factory=list)
    counts_by_lang: dict[str, dict[str, int]] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    @property
    def rows(self) -> IndexArray:
        """The indices of the kept pairs, from 0."""
        return np.flatnonzero(self.outcomes == Outcome.KEPT)

    @property
    def counts(self) -> dict[str, int]:
        """The number of pairs that were `kept`, and that were dropped for each reason."""
        return count_outcomes(self.outcomes)

    @property
    def outcome_names(self) -> list[str]:
        """Per pair, `kept` or the reason for which it was dropped."""
        return [OUTCOME_NAMES[value] for value in self.outcomes.data]


def filter(
    sources: TextColumn,
    targets: TextColumn | None = None,
    output: FilePath | Sequence[FilePath] | None = None,
    *,
    lang: str | Iterable[str] | None = None,
    keep: int | None = None,
    threshold: float | None = None,
    metric: str | None = None,
    options: Options | None = None,
    references: TextColumn | None = None,
    round_trips: TextColumn | None = None,
    back_translator: str | Translator | None = None,
    exclude: Sequence[FilePath] = (),
    scores: FilePath | Mapping[str, Iterable[float | None]] | None = None,
    dropped: FilePath | None = None,
    checks: CheckNames = (),
    skip: CheckNames = (),
    glossary: GlossarySource | None = None,
    max_length_ratio: float = DEFAULT_LENGTH_RATIO,
    only: str | None = None,
    lower_is_better: bool = False,
    score_table: FilePath | None = None,
    columns: ColumnNames = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> FilterResult:
    """Drop the broken and duplicated pairs of a parallel corpus, and keep the best of the rest.

    Args:
        sources: A path, or a list of segments; `targets`, `references` and `round_trips` are of the same kind. Without
            `targets`, the path of a table or of a TMX, XLIFF or PO file.
        targets: The translations of `sources`.
        output: For the kept pairs, which stay in their order: two paths for text, or one for a table or a TMX file.
        lang: The language pair; for lists, also a list with the pair of each segment.
        keep: Keep this many pairs with the best scores.
        threshold: Keep the pairs with this score or a better one.
        metric: Scores each target against its source, or against `references`. For a round trip it compares the
            source with the back-translated target, and is `leven` by default.
        options: As for `score`.
        references: Another translation of each source; for a table, by default its column `ref`.
        round_trips: The back-translated targets.
        back_translator: Computes the round trips; named as for `translate`.
        exclude: Files of sentences, such as test sets, that must be on neither side of a kept pair.
        scores: A path: a TSV file to write, with each pair's number, outcome and score. A mapping, as in `compare`:
            precomputed scores to rank by, as `{"comet": [0.8, 0.3]}`.
        dropped: A table to write, with the dropped pairs and their outcomes.
        checks: The names of the checks to run; all by default.
        skip: The names of the checks not to run.
        glossary: As for `check`.
        max_length_ratio: The limit of the check `length_ratio`.
        only: Rank by this column of precomputed scores, in place of `metric`.
        lower_is_better: Whether that holds for the precomputed scores.
        score_table: The table that has the column `only`, such as a saved file of segment scores.
        columns: The table's column for a role, as `{"src": "english", "mt": "german"}`.
        sheet: The sheet of a workbook.
        encoding: The encoding of the text inputs; by default UTF-8. Outputs are UTF-8.

    Returns:
        The outcome of each pair.

    Raises:
        InputError: The columns differ in length, an output cannot be written, or the arguments conflict.
    """
    exclude = [exclude] if isinstance(exclude, str | os.PathLike) else exclude
    given_scores, scores_path = (scores, None) if isinstance(scores, Mapping) else (None, scores)
    only = _select_score_column(only, given_scores, score_table, lower_is_better)
    is_round_trip = round_trips is not None or back_translator is not None
    metric = metric or ("leven" if is_round_trip else None)
    if sum(value is not None for value in (references, round_trips, back_translator, only)) + bool(only and metric) > 1:
        raise InputError(
            "Give only one of references (-r), round_trips (--round-trips), back_translator and precomputed scores "
            "(--only), which replace metric (-m) too."
        )
    if options and not metric:
        raise InputError(f"options (-o) sets {', '.join(options)} for a metric, but metric (-m) names none.")
    has_references = references is not None or is_round_trip
    reads_references = bool(metric) and targets is None and not has_references
    if only is None:
        check_ranking(metric, keep, threshold, has_references or reads_references)
    else:
        _check_limits(keep, threshold)
    output_paths = outputs.parse_output_paths(output)
    with record_notices() as notices, guard_outputs(outputs.list_outputs(output_paths, scores_path, dropped)):
        source = open_pairs(
            *(sources, targets, round_trips if references is None else references),
            lang=lang,
            encoding=encoding,
            columns=columns,
            sheet=sheet,
            score_column=only if given_scores is None and score_table is None else None,
            reads_ids=score_table is not None,
            reads_references=reads_references,
        )
        outputs.check_output_format(output_paths, source)
        if reads_references:
            check_ranking(metric, keep, threshold, bool(next(source.iter_chunks()).references))
        exclusions = Exclusions(texts for path in exclude for texts in _iter_excluded_texts(path, encoding))
        rules = select_rules(checks, skip, glossary is not None)
        classifier = PairClassifier(rules, _read_glossary(glossary, encoding), max_length_ratio, exclusions)
        translator = None if back_translator is None else _build_back_translator(back_translator, source)
        if only is not None:
            from mtgauge.filtering.scorers import build_precomputed_ranking, read_precomputed

            values = read_precomputed(source, only, score_table, given_scores)
        outcomes, lang_indices = _classify_pairs(source, classifier)
        ranking = None
        if only is not None:
            ranking = build_precomputed_ranking(only, values, outcomes, lower_is_better)
        elif metric and not outcomes.all():
            from mtgauge.filtering.scorers import compute_ranking

            ranking = compute_ranking(source, outcomes, metric, options, is_round_trip, translator)
        row_scores, scorer, signature = ranking or (None, None, "")
        cutoff = row_scores.select_best(keep, threshold) if row_scores else None
        outputs.write_outputs(source, outcomes, row_scores, output_paths, scores_path, dropped)
    rules_by_lang = classifier.rules_by_lang
    return FilterResult(
        outcomes,
        [_merge_names(rules.matchers[side].scripts for rules in rules_by_lang.values()) for side in (0, 1)],
        *(scorer, cutoff, signature),
        checks=[OUTCOME_NAMES[outcome] for outcome in classifier.rules],
        languages=[_merge_names([rules.languages[side]] for rules in rules_by_lang.values()) for side in (0, 1)],
        counts_by_lang={
            str(pair): count_outcomes(outcomes[lang_indices == index])
            for index, pair in enumerate(rules_by_lang if len(rules_by_lang) > 1 else ())
        },
        notices=notices,
    )


def check_ranking(metric: str | None, keep: int | None, threshold: float | None, has_references: bool) -> None:
    """Raise `InputError` for a ranking that cannot work. Round trips count as references."""
    if metric is None:
        if keep is not None or threshold is not None or has_references:
            raise InputError(
                "Ranking needs a metric. Name a metric (-m), such as semantic, or give round trips or a column of "
                "scores (--only)."
            )
        return
    metric_class = get_metric_class(parse_metric_name(metric))
    if metric_class.needs in ("references", "references and sources") and not has_references:
        raise InputError(
            f"{metric} compares texts in one language. Give references or round trips, "
            "or name a metric that scores a translation against its source, such as semantic."
        )
    _check_limits(keep, threshold)
    low, high = metric_class.scale
    is_bounded = metric_class.higher_is_better
    if threshold is not None and is_bounded and not low <= threshold <= high:
        raise InputError(f"threshold is {threshold:g}, but {metric} runs from {low:g} to {high:g}.")


def _check_limits(keep: int | None, threshold: float | None) -> None:
    if keep is not None and keep < 1:
        raise InputError(f"keep must be above 0, got {keep}.")
    if threshold is not None and math.isnan(threshold):
        raise InputError("threshold must be a number, got nan.")


def _select_score_column(
    only: str | None,
    scores: Mapping[str, Iterable[float | None]] | None,
    score_table: FilePath | None,
    lower_is_better: bool,
) -> str | None:
    """Return the name of the precomputed scores to rank by, or None."""
    if scores is not None and (score_table is not None or (only is None and len(scores) != 1)):
        raise InputError("A mapping as scores replaces score_table, and needs only= unless it has exactly one name.")
    name = next(iter(scores or ()), None) if only is None else only
    if name is None and (lower_is_better or score_table is not None):
        raise InputError("lower_is_better (--lower-is-better) and score_table (--score-table) need only (--only).")
    return name


def _read_glossary(glossary: GlossarySource | None, encoding: str | None) -> Glossary | None:
    if glossary is None:
        return None
    from mtgauge.checks.glossary import load_glossary

    return load_glossary(glossary, encoding)


def _iter_excluded_texts(path: FilePath, encoding: str | None) -> Iterator[list[str]]:
    """Yield the lines of a text file, or both sides of a localisation file or a table."""
    file = InputFile(path, encoding)
    try:
        check_plain_text(file)
    except InputError:
        from mtgauge.corpus.formats.table import TableFile

        is_unit_file(file)  # It raises the error for a format without a reader.
        for chunk in TableFile(path, encoding=encoding, scores=True).iter_chunks():
            yield from (chunk.sources or [], chunk.hypotheses, *chunk.references)
    else:
        yield from file.iter_line_blocks()


def _build_back_translator(translator: str | Translator, source: PairSource) -> Translator:
    langs = {lang for chunk in source.iter_chunks() for lang in chunk.rows_by_lang}
    if len(langs) > 1:
        raise InputError(
            f"back_translator serves one language pair, but {source.name} has {len(langs)}. Give lang (-l)."
        )
    if isinstance(translator, str | os.PathLike):
        from mtgauge.translation.registry import build_translator

        translator = build_translator(
            os.fspath(translator), *(tag and str(tag) for tag in parse_tag_pair(*langs)[::-1])
        )
        translator.get_signature()  # Report a missing model before the checks run.
    return translator


def _classify_pairs(source: PairSource, classifier: PairClassifier) -> tuple[Outcomes, NDArray[np.uint16]]:
    """Return each pair's outcome, and the index of its language pair in `classifier.rules_by_lang`."""
    buffer = bytearray()

    def iter_classified_chunks() -> Iterator[tuple[Outcomes, Fingerprints]]:
        for chunk in source.iter_chunks():
            yield classifier.classify_chunk(chunk)
            indices, langs = np.empty(len(chunk), np.uint16), list(classifier.rules_by_lang)
            for lang, rows in chunk.rows_by_lang.items():
                indices[rows] = langs.index(lang)
            buffer.extend(indices.tobytes())

    outcomes = collect_outcomes(iter_classified_chunks(), Outcome.DUPLICATE in classifier.rules)
    if 2 * sum(np.count_nonzero(outcomes == outcome.value) for outcome in _LANGUAGE_OUTCOMES) > len(outcomes):
        emit_notice("Most pairs are in the wrong script or language. Put the sides and lang (-l) in the same order.")
    return outcomes, np.frombuffer(buffer, np.uint16)


def _merge_names(groups: Iterable[Iterable[str | None]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for group in groups for name in group if name))
