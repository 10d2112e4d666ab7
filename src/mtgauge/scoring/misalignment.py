"""Detecting hypotheses that are shifted against their references by one or two lines, or are in another order."""

import numpy as np

from mtgauge.arrays import Float64Array, Int32Array
from mtgauge.corpus.corpus import Corpus
from mtgauge.kernels.strings import compute_trigram_similarity
from mtgauge.metrics.batch import Batch
from mtgauge.text.formatting import format_count

MIN_BLOCK_LENGTH = 4
SHIFTS = (1, -1, 2, -2)
PROBE_COUNT = 400
"""Up to this many segments, every one is probed. Beyond, every second to fifth is, so short blocks may be missed."""

MIN_GAIN = 0.12
"""How much more similar a hypothesis must be to a neighboring reference than to its own."""


_ORDER_SAMPLE_SIZE = 16
_MIN_LENGTH_SAMPLE_SIZE = 30
_ORDER_ADVICE = "Check whether they were sorted, as by length for batching, or belong to another test set."


def find_misalignments(corpus: Corpus, batch: Batch) -> dict[str, str]:
    """Return, for each system whose lines do not match the other files, a notice that names an example."""
    notices: dict[str, str] = {}
    if len(batch) <= MIN_BLOCK_LENGTH:
        return notices
    if not corpus.references:
        return _find_uncorrelated_lengths(corpus)
    references = batch.references[:, 0] if len(corpus.references) == 1 else batch.references.max(axis=1)
    for system, rows in corpus.systems.items():
        if block := _find_shifted_block(batch.texts, batch.hypotheses[rows], references[rows]):
            first, last, shift = block
            start, end = np.arange(len(batch))[rows][[first, last]]
            notices[system] = (
                f"{system}: the files seem misaligned from line {corpus.seg_ids[start]} to line {corpus.seg_ids[end]}, "
                f"where the hypotheses match the references {format_count(abs(shift), 'line')} "
                f"{'later' if shift > 0 else 'earlier'}. Look for a missing or extra line."
            )
        elif example := _find_reordered_line(batch.texts, batch.hypotheses[rows], references[rows]):
            line, matching_line = (corpus.seg_ids[row] for row in np.arange(len(batch))[rows][list(example)])
            notices[system] = (
                f"{system}: the files seem misaligned. The hypotheses match other references than their own: line "
                f"{line} matches line {matching_line}. {_ORDER_ADVICE}"
            )
    return notices


def _find_shifted_block(
    texts: list[str], hypotheses: Int32Array, references: Int32Array
) -> tuple[int, int, int] | None:
    """Return the first index, the last index and the shift of a shifted block, if there is one."""
    row_count = len(hypotheses)
    stride = min(1 + row_count // PROBE_COUNT, 5)

    def compute_similarity(rows: Int32Array, shift: int) -> Float64Array:
        return compute_trigram_similarity(texts, hypotheses[rows], references.take(rows + shift, mode="clip"))

    # Every segment is compared only after two consecutive probes match poorly, and match a neighbor better.
    probes = np.arange(0, row_count, stride, dtype=np.int32)
    unshifted = compute_similarity(probes, 0)
    is_poor = unshifted < (1 - MIN_GAIN if stride == 1 else 0.4)
    candidates = np.flatnonzero(is_poor[:-1] & is_poor[1:])
    for shift in SHIFTS:
        hits = candidates[compute_similarity(probes[candidates], shift) - unshifted[candidates] > MIN_GAIN] + 1
        if not (compute_similarity(probes[hits], shift) - unshifted[hits] > MIN_GAIN).any():
            continue
        rows = np.arange(row_count, dtype=np.int32)
        gains = compute_similarity(rows, shift) - compute_similarity(rows, 0)
        # The block is the run with the greatest summed gain. The cap keeps one repeated line from forming a block.
        cumulative = np.concatenate([[0], np.cumsum(np.minimum(gains, 2 * MIN_GAIN) - MIN_GAIN / 2)])
        end = int(np.argmax(cumulative - np.minimum.accumulate(cumulative)))
        start = int(np.argmin(cumulative[: end + 1]))
        if (gains[start:end] > MIN_GAIN).sum() >= MIN_BLOCK_LENGTH:
            return start, end - 1, shift
    return None


def _find_reordered_line(texts: list[str], hypotheses: Int32Array, references: Int32Array) -> tuple[int, int] | None:
    """If most of a sample of hypotheses match another line's reference far better, return one such pair of indices."""
    sample = np.arange(0, len(hypotheses), len(hypotheses) // _ORDER_SAMPLE_SIZE + 1)
    aligned_similarities = compute_trigram_similarity(texts, hypotheses[sample], references[sample])
    if np.count_nonzero(aligned_similarities < 0.3) * 2 < len(sample):
        return None
    references, examples = np.ascontiguousarray(references), []
    for index, aligned_similarity in zip(sample.tolist(), aligned_similarities, strict=True):
        similarities = compute_trigram_similarity(texts, np.full_like(references, hypotheses[index]), references)
        # Among many unrelated references, the best one is ahead of the own one too, but not of the runners-up.
        baseline = max(aligned_similarity, np.sort(similarities)[-min(4, len(similarities))])
        if similarities.max() > baseline + MIN_GAIN:
            examples.append((index, int(similarities.argmax())))
    return examples[0] if len(examples) * 3 > len(sample) else None


def _find_uncorrelated_lengths(corpus: Corpus) -> dict[str, str]:
    """Without references, compare lengths: in any two languages, long sources have long translations."""
    notices, sources = {}, corpus.sources or []
    for system, rows in corpus.systems.items() if sources else ():
        indices = np.arange(len(corpus))[rows]
        pairs = [(sources[row], corpus.hypotheses[row]) for row in indices[:: len(indices) // PROBE_COUNT + 1]]
        lengths = np.log([(len(source), len(text)) for source, text in pairs if source and text])
        if (
            len(lengths) >= _MIN_LENGTH_SAMPLE_SIZE
            and lengths.std(0).min() > 0.3
            and np.asarray(np.corrcoef(lengths.T))[0, 1] < 0.3
        ):
            notices[system] = (
                f"{system}: the files seem misaligned. The lengths of the hypotheses do not follow those of their "
                f"sources. {_ORDER_ADVICE}"
            )
    return notices
