"""First-order MAML ("Model-Agnostic Meta-Learning for Fast Adaptation of Deep Networks"), with a Gaussian prior."""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

type Loss = Callable[[], Tensor]
type Episode = tuple[Sequence[Loss], Loss]
"""One task: the losses of its support batches, and the loss of the query batch that evaluates the adapted weights."""


def add_prior_gradient(params: Sequence[Tensor], means: Sequence[Tensor], precision: float) -> None:
    """Add the gradient of a Gaussian prior with `means` and `precision` to the gradients of `params`."""
    for parameter, mean in zip(params, means, strict=True):
        if parameter.grad is not None:
            parameter.grad.add_(parameter.detach() - mean, alpha=precision)


def adapt_parameters(params: Sequence[Tensor], losses: Iterable[Loss], lr: float, precision: float) -> list[Tensor]:
    """Take one SGD step for each of `losses` under a prior of `precision`; return the initial weights."""
    initial_weights = [parameter.detach().clone() for parameter in params]
    optimizer = torch.optim.SGD(params, lr)
    for compute_loss in losses:
        optimizer.zero_grad()
        torch.autograd.backward(compute_loss())
        add_prior_gradient(params, initial_weights, precision)
        torch.nn.utils.clip_grad_norm_(params, 1.0)
        optimizer.step()
    optimizer.zero_grad()
    return initial_weights


def run_meta_training(
    params: Sequence[Tensor], episodes: Iterable[Episode], inner_lr: float, outer_lr: float, precision: float
) -> None:
    """Update `params` by each episode's query gradient, taken after adapting to its support batches."""
    optimizer = torch.optim.Adam(params, outer_lr)
    for support_losses, compute_query_loss in episodes:
        initial_weights = adapt_parameters(params, support_losses, inner_lr, precision)
        torch.autograd.backward(compute_query_loss())
        for parameter, weights in zip(params, initial_weights, strict=True):
            parameter.data.copy_(weights)
        optimizer.step()
