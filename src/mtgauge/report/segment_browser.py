"""The data of a page's segment browser, which templates/browser.js displays.

Each data set's lists run over the segments that the page includes. A system has None for a segment that it lacks.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtgauge.arrays import Float64Array, IndexArray, Int64Array
from mtgauge.corpus.corpus import Corpus
from mtgauge.kernels.strings import normalize_unicode
from mtgauge.scoring.results import Results, Score
from mtgauge.stats.correlation import compute_nanmean
from mtgauge.text.casing import select_lowercase_rule
from mtgauge.text.features import TextFeatures, find_text_features
from mtgauge.text.languages import parse_language_pair, parse_tag_pair
from mtgauge.text.scripts import detect_script
from mtgauge.text.tokenizers import add_word_separation, get_word_tokenizer

MAX_PAGE_CHARACTERS = 8_000_000
"""The approximate amount of text in a page, with each score counted as four characters."""
_MAX_WORD_COUNT_HYPOTHESES = 100_000
_MAX_WORDS = 1500


def build_browser_data(
    datasets: Mapping[str, Results], human: Score | None = None, **initial_controls: object
) -> dict[str, Any] | None:
    """Build the `browser` argument of `write_page`, or return None if no data set has hypotheses.

    Args:
        datasets: The results by data set name. NaN is a missing segment score.
        human: Human scores, with one segment score per corpus row.
        **initial_controls: Initial values of the controls in templates/browser.html, by name. `system` and `other`
            name systems of the first data set. Each language pair of a data set is a data set by itself.
    """
    parts = [
        (f"{name} {lang}".strip(), part, human and _select_lang_scores(human, results.corpus, lang))
        for name, results in datasets.items()
        for lang, part in (results.by_lang or {"": results}).items()
        if results.corpus.has_hypotheses
    ]
    if not parts:
        return None
    entries = [_build_dataset_data(*part, len(parts)) for part in parts]
    included_count = sum(len(entry["ids"]) for entry in entries)
    segment_count = sum(results.corpus.grid.shape[1] for _, results, _ in parts)
    selection = f"All {segment_count:,} segments."
    if included_count < segment_count:
        selection = (
            f"This page includes {included_count:,} of the {segment_count:,} segments: up to half of them with the "
            f"most extreme {entries[0]['scores'][0]['name']} scores or differences between systems, and the rest "
            "sampled evenly. The results above use all segments."
        )
    return {"datasets": entries, "selection": selection, "initial_controls": initial_controls}


def _select_lang_scores(scores: Score, corpus: Corpus, lang: str) -> Score:
    return replace(scores, statistics=scores.statistics[corpus.rows_by_lang[lang]]) if lang else scores


def _build_dataset_data(name: str, results: Results, human: Score | None, dataset_count: int) -> dict[str, Any]:
    corpus = results.corpus
    columns = [(metric, results.segment_scores[key]) for key, metric in results.metrics.items()]
    if human is not None:
        columns.append((human.metric, human.segments))
    grid = corpus.grid[:, _select_segments(corpus, columns[0][1], len(columns), MAX_PAGE_CHARACTERS // dataset_count)]
    row_indices = grid.max(axis=0).tolist()
    words, match_counts = _count_words(corpus, dataset_count)
    label_columns = [column for column in (corpus.domains, corpus.documents) if column]
    source_lang, lang = parse_language_pair(corpus.lang)
    return {
        "name": name if dataset_count > 1 else "",
        "lang": lang,
        "source_lang": source_lang,
        "ids": [str(corpus.seg_ids[row]) for row in row_indices],
        "labels": ["".join(f" · {column[row]}" for column in label_columns if column[row]) for row in row_indices],
        "sources": corpus.sources and [corpus.sources[row] for row in row_indices],
        "references": [[column[row] for row in row_indices] for column in corpus.references],
        "scores": [
            {"name": metric.title, "sign": metric.sign, "digits": metric.digits, "human": index == len(results.metrics)}
            for index, (metric, _) in enumerate(columns)
        ],
        "systems": [
            {
                "name": system,
                "texts": [corpus.hypotheses[row] if row >= 0 else None for row in rows.tolist()],
                "scores": [_round_scores(values, rows, metric.digits) for metric, values in columns],
                "match_counts": counts,
                "penalties": _list_penalties(results, rows),
            }
            for system, rows, counts in zip(corpus.systems, grid, match_counts, strict=True)
        ],
        "words": words,
    }


def _list_penalties(results: Results, rows: IndexArray) -> dict[int, list[str]]:
    """Return a sentence for each penalty of `rows`, by the row's index in `rows`."""
    penalties: dict[int, list[str]] = {}
    for name, reasons in results.segment_penalties.items():
        for index, row in enumerate(rows.tolist()):
            if row >= 0 and reasons[row]:
                penalties.setdefault(index, []).append(f"Penalty in {results.metrics[name].title}: {reasons[row]}.")
    return penalties


def _round_scores(values: Float64Array, rows: IndexArray, digits: int) -> list[float | None]:
    rounded = np.where(rows >= 0, values[rows], np.nan).round(digits)
    return [None if math.isnan(value) else value for value in rounded.tolist()]


def _select_segments(corpus: Corpus, row_scores: Float64Array, score_count: int, max_characters: int) -> IndexArray:
    """Select segments up to `max_characters`, alternating between the most extreme one left and an even sample."""
    grid = corpus.grid

    def get_lengths(texts: list[str]) -> IndexArray:
        return np.fromiter(map(len, texts), np.intp, len(texts))

    sizes = np.where(grid >= 0, get_lengths(corpus.hypotheses)[grid] + 4 * score_count, 0).sum(axis=0)
    for texts in filter(None, (corpus.sources, *corpus.references)):
        sizes += get_lengths(texts)[grid.max(axis=0)]
    scores = np.where(grid >= 0, row_scores[grid], np.nan)
    if len(grid) > 1:
        deviations = np.fmax.reduce(scores) - np.fmin.reduce(scores)
    else:
        deviations = abs(scores[0] - compute_nanmean(scores))
    interleaved = np.column_stack([np.argsort(-deviations, kind="stable"), _permute_evenly(len(sizes))]).ravel()
    order = interleaved[np.sort(np.unique(interleaved, return_index=True)[1])]
    return np.sort(order[: max(1, np.count_nonzero(np.cumsum(sizes[order]) <= max_characters))])


def _permute_evenly(count: int) -> IndexArray:
    """Return a permutation of `range(count)` of which every prefix is evenly distributed."""
    return np.argsort(np.arange(count) * (5**0.5 - 1) / 2 % 1)


def _count_words(corpus: Corpus, dataset_count: int) -> tuple[dict[str, Any] | None, Sequence[list[int] | None]]:
    """Return words of the first reference with their counts, and each system's number of matches of those words."""
    grid = corpus.grid[:, (corpus.grid >= 0).all(axis=0)]
    if not corpus.references or not grid.size:
        return None, [None] * len(grid)
    grid = grid[:, _permute_evenly(grid.shape[1])[: _MAX_WORD_COUNT_HYPOTHESES // dataset_count // len(grid) + 1]]
    references = [corpus.references[0][row] for row in grid[0].tolist()]
    tag, features = parse_tag_pair(corpus.lang).target, find_text_features(references)
    script, to_lowercase = detect_script(references, tag), select_lowercase_rule(tag, features).lower or str.lower
    # The tokenizer for "chinese" yields single characters, and the lists need words.
    tokenizer = get_word_tokenizer("unspaced" if script == "chinese" else script)
    if TextFeatures.UNSEPARATED_WORDS in features:
        tokenizer = add_word_separation(tokenizer)
    hypotheses = (corpus.hypotheses[row] for row in grid.flat)
    texts = [to_lowercase(normalize_unicode("NFC", text)) for text in (*references, *hypotheses)]
    first_indices, counts = _count_matches(*tokenizer.encode_texts(texts), len(references))
    reference_tokens = [token for text in texts[: len(references)] for token in tokenizer.split_text(text)]
    words = [reference_tokens[index] for index in first_indices.tolist()]
    counts[:, [not any(map(str.isalnum, word)) for word in words]] = 0
    most_different = np.argsort(-np.ptp(counts[1:], axis=0), kind="stable")[: _MAX_WORDS // dataset_count + 100]
    most_missed = np.argsort(counts[1:].min(axis=0) - counts[0], kind="stable")[:200]
    word_indices = np.union1d(most_different, most_missed)
    word_indices = word_indices[np.argsort(first_indices[word_indices])]
    scope = "" if grid.shape == corpus.grid.shape else f"in {grid.shape[1]:,} segments"
    reference_counts, *match_counts = counts[:, word_indices].tolist()
    return {"texts": [words[index] for index in word_indices], "counts": reference_counts, "scope": scope}, match_counts


def _count_matches(ids: NDArray[np.uint64], offsets: Int64Array, segment_count: int) -> tuple[IndexArray, IndexArray]:
    """Return the first token index of each reference word, and its clipped matches as [1 + systems, words].

    `ids` holds the tokens of the references and then those of each system. Row 0 counts the reference words themselves.
    """
    vocabulary, first_indices = np.unique(ids[: offsets[segment_count]], return_index=True)
    word_count = len(vocabulary)
    matches = np.zeros(((len(offsets) - 1) // segment_count, word_count), np.intp)
    for row_index, row in enumerate(matches if word_count else ()):
        bounds = offsets[row_index * segment_count : (row_index + 1) * segment_count + 1]
        tokens = ids[bounds[0] : bounds[-1]]
        word_indices = np.searchsorted(vocabulary, tokens) % word_count
        token_keys = np.repeat(np.arange(segment_count), np.diff(bounds)) * word_count + word_indices
        keys, counts = np.unique(token_keys[vocabulary[word_indices] == tokens], return_counts=True)
        if row_index == 0:
            reference_keys, reference_counts = keys, counts
        common, indices, reference_indices = np.intersect1d(keys, reference_keys, True, return_indices=True)
        clipped_counts = np.minimum(counts[indices], reference_counts[reference_indices])
        row[:] = np.bincount(common % word_count, clipped_counts, word_count)
    return first_indices, matches
