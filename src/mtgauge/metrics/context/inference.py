"""Batched inference of a context model."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from mtgauge.arrays import Float64Array, Int64Array, batch_by_length
from mtgauge.metrics.context.capsules import EMOTIONS
from mtgauge.metrics.context.inputs import AlignedRows, collate_inputs
from mtgauge.metrics.context.network import ContextModel, convert_to_scores
from mtgauge.models.device import Backend
from mtgauge.models.encoder.bert import BertLayer
from mtgauge.models.encoder.packing import batch_windows, pack_windows
from mtgauge.models.threads import parallel_map


def score_rows(model: ContextModel, layers: Sequence[BertLayer], rows: AlignedRows, backend: Backend) -> Float64Array:
    """Score each of `rows`. Each distinct text passes through the LoRA `layers` once."""
    texts, text_indices, device = rows.texts, rows.text_indices, backend.device
    offsets = texts.compute_offsets(text_indices)
    token_shifts = np.repeat(offsets - texts.tokens.text_starts[:-1], texts.lengths)
    vectors = torch.empty(int(texts.lengths[text_indices].sum()), model.config.projection_size, device=device)
    emotions, scores = predict_emotions(model, rows, backend), np.empty(len(rows.pairs))

    def project_batch(windows: Int64Array) -> None:
        batch = pack_windows(texts.tokens, windows, device)
        vectors[batch.token_indices + token_shifts[batch.token_indices]] = model.project_tokens(texts, batch, layers)

    def score_batch(indices: Int64Array) -> None:
        batch = replace(rows, pairs=rows.pairs[indices], domain_ids=rows.domain_ids[indices])
        inputs = collate_inputs(batch, offsets, device)
        scores[indices] = convert_to_scores(model(vectors, inputs, emotions).cpu().double()).numpy()

    window_batches = batch_windows(texts.tokens, texts.get_windows(text_indices), backend.max_batch_tokens)
    _run_batches(project_batch, window_batches, backend)
    max_lengths = np.where(rows.field_texts >= 0, texts.lengths[rows.field_texts], 0).max(axis=1)
    _run_batches(score_batch, batch_by_length(max_lengths, 2 * backend.max_batch_tokens), backend)
    return scores


def predict_emotions(model: ContextModel, rows: AlignedRows, backend: Backend) -> torch.Tensor | None:
    """Return [texts, emotions], filled for the texts of `rows`, or None if `model` has no capsules."""
    if (capsules := model.capsules) is None:
        return None
    texts, text_indices = rows.texts, rows.text_indices
    emotions = torch.zeros(len(texts.lengths), len(EMOTIONS), device=backend.device)

    def predict_batch(indices: Int64Array) -> None:
        emotions[text_indices[indices]] = capsules(texts, text_indices[indices])

    _run_batches(predict_batch, batch_by_length(texts.lengths[text_indices], 2 * backend.max_batch_tokens), backend)
    return emotions


def _run_batches(function: Callable[[Int64Array], None], batches: Sequence[Int64Array], backend: Backend) -> None:
    """Call `function` on each batch without gradients, on several threads if the device is the CPU."""
    list((parallel_map if backend.device.type == "cpu" else map)(torch.no_grad()(function), batches))
