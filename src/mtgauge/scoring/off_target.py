"""Counting each system's hypotheses that are not in the target language.

Loading the language identifier takes longer than most lexical runs. So with references, it runs only on a system of
which at least 1% of the hypotheses resemble neither their own reference nor the vocabulary of the others, and on all of
that system's rows only if it confirms one of those.
"""

import numpy as np

from mtgauge.arrays import IndexArray
from mtgauge.corpus.corpus import Corpus
from mtgauge.kernels.strings import compute_trigram_similarity, compute_word_novelty
from mtgauge.metrics.batch import Batch
from mtgauge.text.languages import LanguageTag

_PROBE_COUNT = 500
_VOCABULARY_ROW_COUNT = 1000
_LANGUAGE_SAMPLE_SIZE = 20
_MAX_SIMILARITY = 0.3
_MIN_NOVELTY = 0.65
_MIN_SUSPECT_FRACTION = 0.01


def count_off_target(corpus: Corpus, batch: Batch, target_tag: LanguageTag | None) -> dict[str, int]:
    """Return the number of hypotheses in another language, for the systems that have any."""
    if not (corpus.references or target_tag):
        return {}
    all_rows = np.arange(len(corpus))
    suspects = _find_suspects(corpus, batch) if corpus.references else dict.fromkeys(corpus.systems)
    if not suspects:
        return {}
    from mtgauge.checks.wrong_language import find_wrong_language
    from mtgauge.text.language_id import detect_language

    lang = str(target_tag or detect_language(corpus.references[0][:: len(corpus) // _LANGUAGE_SAMPLE_SIZE + 1]))

    def count_rows(row_indices: IndexArray) -> int:
        rows = row_indices.tolist()
        references = [[column[row] for column in corpus.references] for row in rows]
        return sum(find_wrong_language([corpus.hypotheses[row] for row in rows], lang, references))

    systems = [system for system, rows in suspects.items() if rows is None or count_rows(rows)]
    return {system: count for system in systems if (count := count_rows(all_rows[corpus.systems[system]]))}


def _find_suspects(corpus: Corpus, batch: Batch) -> dict[str, IndexArray | None]:
    """Return the sampled rows that resemble no reference, for the systems that have enough of them."""
    references = batch.references[:, 0] if len(corpus.references) == 1 else batch.references.max(axis=1)
    all_rows, candidates = np.arange(len(corpus)), {}
    for system, rows in corpus.systems.items():
        probes = _sample_rows(all_rows[rows], _PROBE_COUNT)
        similarities = compute_trigram_similarity(batch.texts, batch.hypotheses[probes], references[probes])
        if len(dissimilar := probes[similarities < _MAX_SIMILARITY]) >= _MIN_SUSPECT_FRACTION * len(probes):
            candidates[system] = dissimilar, _MIN_SUSPECT_FRACTION * len(probes)
    if not candidates:
        return {}
    known = references[_sample_rows(all_rows[next(iter(corpus.systems.values()))], _VOCABULARY_ROW_COUNT)]
    queries = np.concatenate([dissimilar for dissimilar, _ in candidates.values()])
    is_suspect = np.zeros(len(corpus), bool)
    is_suspect[queries] = compute_word_novelty(batch.texts, known, batch.hypotheses[queries]) >= _MIN_NOVELTY
    return {
        system: dissimilar[is_suspect[dissimilar]]
        for system, (dissimilar, min_count) in candidates.items()
        if np.count_nonzero(is_suspect[dissimilar]) >= min_count
    }


def _sample_rows(row_indices: IndexArray, max_count: int) -> IndexArray:
    return row_indices[:: -(-len(row_indices) // max_count)]
