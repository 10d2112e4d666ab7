"""The training loop of a context model, with early stopping and checkpoints."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from mtgauge.arrays import Float64Array, Int64Array, concatenate_ranges
from mtgauge.errors import InputError
from mtgauge.metrics.context.inference import score_rows
from mtgauge.models.training import compute_learning_rate_factor, load_checkpoint, save_checkpoint
from mtgauge.progress import track_progress
from mtgauge.stats.agreement import compute_default_agreement
from mtgauge.training.context.loss import RankingObjective
from mtgauge.training.context.maml import Episode, add_prior_gradient, run_meta_training

_MAX_EPOCHS_WITHOUT_GAIN = 2
_CHECKPOINT_INTERVAL = 200


@dataclass(frozen=True)
class TrainerConfig:
    """Hyperparameters of the training loop. `prior_precision` is that of a Gaussian around the initial weights."""

    epochs: int
    seed: int = 0
    learning_rate: float = 7e-4
    batch_tokens: int = 2000
    prior_precision: float = 0.0


def score_groups(objective: RankingObjective, groups: Int64Array) -> dict[int, Float64Array]:
    """Return, by task, the human scores and the model's scores of the indices `groups`: [2, translations, sources]."""
    dataset = objective.dataset
    row_indices, sizes, tasks = dataset.get_row_indices(groups), dataset.group_sizes[groups], dataset.tasks[groups]
    rows = replace(dataset.rows, pairs=dataset.rows.pairs[row_indices], domain_ids=np.zeros_like(row_indices))
    scores = score_rows(objective.model.eval(), objective.lora_layers, rows, objective.backend)
    grids = np.full((2, sizes.max(), len(groups)), np.nan)
    translations, sources = concatenate_ranges(np.zeros_like(sizes), sizes), np.repeat(np.arange(len(groups)), sizes)
    grids[:, translations, sources] = -dataset.penalties[row_indices], scores
    return {task: grids[:, :, tasks == task] for task in np.unique(tasks).tolist()}


def fit_model(
    objective: RankingObjective, training: Int64Array, validation: Int64Array, config: TrainerConfig, checkpoint: Path
) -> list[float]:
    """Train on the group indices `training`, and leave the weights of the best epoch on `validation` in the model.

    The extra state of `checkpoint` is `done` (the steps completed in this epoch), `history`, and the best weights
    under their indices.

    Returns:
        The mean agreement over tasks before training and after each epoch.
    """
    parameters = objective.model.get_trainable_parameters()
    groups = [{"params": parameters, "scale": 1}, {"params": [objective.logit_params], "scale": 10, "weight_decay": 0}]
    optimizer = torch.optim.AdamW(groups, weight_decay=0 if config.prior_precision else 0.05, fused=True)
    initial_weights = [parameter.detach().clone() for parameter in parameters]
    state = load_checkpoint([optimizer], checkpoint)
    best_weights = {str(index): state.get(str(index), weights) for index, weights in enumerate(initial_weights)}
    history: list[float] = state["history"].tolist() if state else [_compute_agreement(objective, validation)]
    if state and _has_single_translation_task(objective, validation):
        history = _rebase_history(objective, validation, history, best_weights.values())
    first_step = int(state.get("done", 0))

    def save_progress(step_count: int) -> None:
        progress = {"done": torch.tensor(step_count), "history": torch.tensor(history, dtype=torch.float64)}
        save_checkpoint([optimizer], progress | best_weights, checkpoint)

    while (epoch := len(history) - 1) < config.epochs and epoch - np.argmax(history) < _MAX_EPOCHS_WITHOUT_GAIN:
        batches = objective.sample_batches(training, config.batch_tokens, np.random.default_rng([config.seed, epoch]))
        objective.model.train()
        with track_progress(f"Training, epoch {epoch + 1} of {config.epochs}", len(batches) - first_step) as advance:
            for step in range(first_step, len(batches)):
                # Each step is seeded separately, so that a resumed run draws what an uninterrupted one would.
                rng = np.random.default_rng([config.seed, epoch, step])
                torch.manual_seed(int(rng.integers(2**63)))
                torch.autograd.backward(objective.compute_loss(batches[step], rng))
                if config.prior_precision:
                    add_prior_gradient(parameters, initial_weights, config.prior_precision)
                factor = compute_learning_rate_factor(epoch * len(batches) + step, config.epochs * len(batches))
                _update_parameters(optimizer, config.learning_rate * factor)
                advance(1)
                if (step + 1) % _CHECKPOINT_INTERVAL == 0:
                    save_progress(step + 1)
        history.append(_compute_agreement(objective, validation))
        if np.argmax(history) == epoch + 1:
            best_weights = {str(index): parameter.detach().clone() for index, parameter in enumerate(parameters)}
        save_progress(first_step := 0)
    _copy_weights(parameters, best_weights.values())
    return history


def fit_meta_model(objective: RankingObjective, groups: Int64Array, config: TrainerConfig, episode_count: int) -> None:
    """Make the weights a good initialization for fine-tuning, by MAML over the tasks of the indices `groups`."""
    rng, tasks = np.random.default_rng(config.seed), objective.dataset.tasks[groups]
    torch.manual_seed(config.seed)

    def iter_episodes() -> Iterator[Episode]:
        for task in rng.choice(np.unique(tasks), episode_count):
            batches = objective.sample_batches(groups[tasks == task], config.batch_tokens, rng)
            query, *support = (partial(objective.compute_loss, batch, rng) for batch in batches[:3])
            yield support, query

    parameters = objective.model.train().get_trainable_parameters()
    run_meta_training(parameters, iter_episodes(), 0.02, config.learning_rate / 20, 0.1)


def _compute_agreement(objective: RankingObjective, groups: Int64Array) -> float:
    """Compute the mean agreement over tasks, counting an undefined one as 0."""
    agreements = [compute_default_agreement(*grids)[1] for grids in score_groups(objective, groups).values()]
    return float(np.nan_to_num(agreements).mean())


def _has_single_translation_task(objective: RankingObjective, groups: Int64Array) -> bool:
    tasks, sizes = objective.dataset.tasks[groups], objective.dataset.group_sizes[groups]
    return bool(set(tasks.tolist()) - set(tasks[sizes > 1].tolist()))


def _rebase_history(
    objective: RankingObjective, groups: Int64Array, history: list[float], best_weights: Iterable[torch.Tensor]
) -> list[float]:
    """Shift `history` so that its maximum is the agreement of `best_weights`.

    For a task with one translation per source, version 1 stored Spearman's correlation instead of Pearson's.
    """
    parameters = objective.model.get_trainable_parameters()
    current_weights = [parameter.detach().clone() for parameter in parameters]
    _copy_weights(parameters, best_weights)
    offset = _compute_agreement(objective, groups) - max(history)
    _copy_weights(parameters, current_weights)
    return [agreement + offset for agreement in history]


def _copy_weights(parameters: Iterable[torch.Tensor], values: Iterable[torch.Tensor]) -> None:
    for parameter, weights in zip(parameters, values, strict=True):
        parameter.data.copy_(weights)


def _update_parameters(optimizer: torch.optim.Optimizer, learning_rate: float) -> None:
    if not torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1.0).isfinite():
        raise InputError("Training diverged: the gradient is not finite. Check the human scores, or try another seed.")
    for group in optimizer.param_groups:
        group["lr"] = learning_rate * group["scale"]
    optimizer.step()
    optimizer.zero_grad()
