"""From a corpus to batches that hold each distinct row once."""

from dataclasses import replace

import numpy as np

from mtgauge.arrays import IndexArray, Int32Array
from mtgauge.corpus.corpus import Corpus, SegmentId
from mtgauge.io.limits import MAX_SEGMENT_CHARACTERS, make_segment_length_error
from mtgauge.kernels import strings
from mtgauge.metrics.batch import Batch

CONTEXT_RADIUS = 5
"""The number of segments before and after a row that its document context holds."""


def build_batch(
    corpus: Corpus, *, sources: bool, nfc: bool = True, blanks_absent: bool = True
) -> tuple[Batch, Int32Array]:
    """Return all rows of `corpus` as one batch, and the length of each of its texts.

    Args:
        corpus: The rows.
        sources: Include the sources, if the corpus has any.
        nfc: Normalize the texts to NFC.
        blanks_absent: Treat a blank among several references as absent.
    """
    columns = [corpus.hypotheses, *corpus.references]
    target_count = len(columns)
    if sources and corpus.sources is not None:
        columns.append(corpus.sources)
    texts, lengths, indices = strings.intern_texts(columns)
    if lengths[lengths.argmax()] > MAX_SEGMENT_CHARACTERS:
        row_index = int(np.argmax((lengths[indices] > MAX_SEGMENT_CHARACTERS).any(axis=1)))
        raise make_segment_length_error(f"Segment {corpus.seg_ids[row_index]}", int(lengths[indices[row_index]].max()))
    if nfc and (normalized := strings.normalize_nfc(texts)) is not texts:
        texts, lengths, merged_indices = strings.intern_texts([normalized])
        indices = merged_indices[indices, 0]
    references = indices[:, 1:target_count]
    if target_count > 2 and blanks_absent and (blank_indices := strings.find_blank_indices(texts)):
        is_absent = np.isin(references, blank_indices)
        is_absent[is_absent.all(axis=1), 0] = False
        references[is_absent] = -1
    return Batch(texts, indices[:, 0], references, indices[:, -1] if len(columns) > target_count else None), lengths


def add_contexts(batch: Batch, lengths: Int32Array, corpus: Corpus) -> tuple[Batch, Int32Array]:
    """Return `batch` with the segments around each row in its document, one a line, and the new text lengths."""
    segments_by_document: dict[str, dict[SegmentId, str]] = {}
    for document, seg_id, text in zip(
        corpus.documents or (), corpus.seg_ids, corpus.sources or corpus.references[0], strict=True
    ):
        segments_by_document.setdefault(document, {}).setdefault(seg_id, text)
    texts, index_by_segment = list(batch.texts), {}
    for document, segments in segments_by_document.items():
        lines = list(segments.values())
        for position, seg_id in enumerate(segments if document and len(lines) > 1 else ()):
            index_by_segment[document, seg_id] = len(texts)
            texts.append("\n".join(lines[max(position - CONTEXT_RADIUS, 0) : position + CONTEXT_RADIUS + 1]))
    keys = zip(corpus.documents or (), corpus.seg_ids, strict=True)
    contexts = np.array([index_by_segment.get(key, -1) for key in keys], np.int32)
    return replace(batch, texts=texts, contexts=contexts), np.array(list(map(len, texts)), np.int32)


def plan_batches(batch: Batch, lengths: Int32Array, max_characters: int) -> tuple[list[IndexArray], IndexArray]:
    """Split the distinct rows of `batch` into parts of about `max_characters`.

    Rows with the same references and source stay together, so that those texts are prepared once, unless they alone
    would exceed the limit. Stored checkpoints depend on these boundaries.

    Returns:
        The row indices of each part, and for each row of `batch` its index in the concatenated parts.
    """
    indices = batch.stack_indices()
    group_keys = np.zeros(len(batch), dtype=np.int64)
    for position, column in enumerate(indices.T[1:]):
        group_keys = group_keys * (len(lengths) + 1) + column + 1
        if position:  # Renumbering keeps the combined key within 64 bits.
            group_keys = np.unique(group_keys, return_inverse=True)[1]
    keys = group_keys * len(lengths) + batch.hypotheses
    order = np.argsort(keys)
    is_first = np.diff(keys[order], prepend=-1) != 0
    rows = order[is_first]
    inverse_indices = np.empty(len(batch), dtype=np.intp)
    inverse_indices[order] = np.cumsum(is_first) - 1

    offsets = np.cumsum(lengths[indices[rows]].sum(axis=1) + 1)
    if offsets[-1] <= max_characters:
        return [rows], inverse_indices
    boundaries = np.searchsorted(offsets, np.arange(max_characters, offsets[-1], max_characters))
    group_starts = np.searchsorted(group_keys[rows], group_keys[rows[boundaries]])
    boundaries = np.where(offsets[boundaries] - offsets[group_starts] < max_characters, group_starts, boundaries)
    return [part for part in np.split(rows, boundaries) if part.size], inverse_indices
