"""The training loss: rank and tie the translations of one source as the human raters did."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from mtgauge.arrays import Int64Array
from mtgauge.metrics.context.inference import predict_emotions
from mtgauge.metrics.context.inputs import AlignedRows, collate_inputs
from mtgauge.metrics.context.network import ContextModel
from mtgauge.models.device import Backend
from mtgauge.models.encoder.packing import pack_windows
from mtgauge.training.context.dataset import TrainingDataset

# The probabilities that a group is presented without its reference, its source and its domain.
_REFERENCE_DROPOUT, _SOURCE_DROPOUT, _DOMAIN_DROPOUT = 0.35, 0.15, 0.5
_REGRESSION_WEIGHT = 0.5
# Synthetic errors are easier than natural ones, and at full weight they would dominate the loss.
_SYNTHETIC_WEIGHT = 0.15
# Penalties are ranked by their ratio, after adding this offset.
_PENALTY_OFFSET = 0.5
_MAX_GROUP_SIZE = 16


class RankingObjective:
    """The loss of `model` on batches of groups of `dataset`. `synthetic_task` is the task of the synthetic groups."""

    def __init__(self, model: ContextModel, dataset: TrainingDataset, backend: Backend, synthetic_task: int) -> None:
        self.model, self.dataset, self.backend, self._synthetic_task = model, dataset, backend, synthetic_task
        self.lora_layers = model.adapter.build_trainable_layers(backend) if model.adapter else []
        self._emotions = predict_emotions(model, dataset.rows, backend)
        # Per-task ordered-logit parameters, [task_count, 2]: log scale and log tie margin.
        initial_values = torch.tensor([0.6, -0.5], device=backend.device)
        self.logit_params = nn.Parameter(initial_values.repeat(int(dataset.tasks.max()) + 1, 1))

    def sample_batches(self, groups: Int64Array, batch_tokens: int, rng: np.random.Generator) -> list[Int64Array]:
        """Split the indices `groups` into shuffled batches of similar length and about `batch_tokens` tokens.

        A checkpoint records a position in this sequence of batches, so the rule is part of its format.
        """
        dataset = self.dataset
        lengths = dataset.rows.texts.lengths[dataset.rows.field_texts[dataset.group_starts[groups], 0]]
        order = np.argsort(lengths * rng.uniform(0.6, 1.4, len(groups)))
        token_totals = np.cumsum((lengths * (np.minimum(dataset.group_sizes[groups], _MAX_GROUP_SIZE) + 2))[order])
        batches = np.split(groups[order], np.flatnonzero(np.diff(token_totals // batch_tokens)) + 1)
        return [batches[index] for index in rng.permutation(len(batches))]

    def compute_loss(self, groups: Int64Array, rng: np.random.Generator) -> Tensor:
        """Compute the pairwise ranking loss plus a regression loss, per row of the groups at the indices `groups`."""
        dataset, device = self.dataset, self.backend.device
        samples = [rng.permutation(dataset.get_row_indices(group))[:_MAX_GROUP_SIZE] for group in groups[:, None]]
        row_indices, row_groups = np.concatenate(samples), np.repeat(np.arange(len(groups)), list(map(len, samples)))
        pairs, draws = dataset.rows.pairs[row_indices], rng.random(len(groups))[row_groups]
        is_dropped = np.column_stack([draws < _REFERENCE_DROPOUT, draws > 1 - _SOURCE_DROPOUT])
        pairs[is_dropped & (pairs >= 0).all(axis=1, keepdims=True)] = -1
        has_domain = rng.random(len(groups))[row_groups] < 1 - _DOMAIN_DROPOUT
        domain_ids = np.where(has_domain, dataset.rows.domain_ids[row_indices], 0)
        predictions = self._predict_penalties(replace(dataset.rows, pairs=pairs, domain_ids=domain_ids))
        targets = torch.from_numpy(dataset.penalties[row_indices]).to(device, torch.float32)
        tasks = dataset.tasks[groups][row_groups]
        first, second = np.nonzero(np.triu(row_groups[:, None] == row_groups, 1))
        scale, margin = self.logit_params[tasks[first].tolist()].exp().unbind(1)
        a, b = torch.from_numpy(first), torch.from_numpy(second)
        qualities = -(predictions + _PENALTY_OFFSET).log()
        ranking = compute_ordinal_loss(scale * (qualities[a] - qualities[b]), margin, (targets[b] - targets[a]).sign())
        regression = functional.smooth_l1_loss(predictions.log1p(), targets.log1p(), reduction="none")
        row_weights = np.where(tasks == self._synthetic_task, _SYNTHETIC_WEIGHT, 1)
        # A row has the same total weight in groups of any size.
        pair_weights = 2 * row_weights[first] / (np.bincount(row_groups)[row_groups[first]] - 1)
        weights = torch.from_numpy(np.concatenate([pair_weights, _REGRESSION_WEIGHT * row_weights]))
        return torch.cat([ranking, regression]) @ weights.to(device, torch.float32) / len(row_indices)

    def _predict_penalties(self, rows: AlignedRows) -> Tensor:
        texts, device, dtype = rows.texts, self.backend.device, self.backend.dtype
        batch = pack_windows(texts.tokens, texts.get_windows(rows.text_indices), device)
        inputs = collate_inputs(rows, texts.compute_offsets(rows.text_indices), device)
        # On a CPU, the fused attention kernel has the slower backward pass at sentence lengths.
        with torch.autocast(device.type, dtype, dtype != torch.float32), sdpa_kernel(SDPBackend.MATH):
            vectors = self.model.project_tokens(texts, batch, self.lora_layers)
            order = torch.from_numpy(np.argsort(batch.token_indices)).to(device)
            penalties: Tensor = self.model(vectors.index_select(0, order), inputs, self._emotions)
        return penalties


def compute_ordinal_loss(logit: Tensor, margin: Tensor, outcome: Tensor) -> Tensor:
    """Compute the negative log-likelihood of a win (1), a tie (0) or a loss (-1) under an ordered logit."""
    tie = functional.logsigmoid(margin - logit) + functional.logsigmoid(margin + logit) + (-(-2 * margin).expm1()).log()
    return -torch.where(outcome == 0, tie, functional.logsigmoid(outcome * logit - margin))
