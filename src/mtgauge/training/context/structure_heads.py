"""Training the dependency parser and the role labeler on treebanks."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from mtgauge.arrays import batch_by_length
from mtgauge.errors import InputError
from mtgauge.metrics.context.network import ContextModel
from mtgauge.metrics.context.structure import Biaffine, DependencyParser
from mtgauge.models.training import compute_learning_rate_factor
from mtgauge.progress import track_progress
from mtgauge.training.context.dataset import StateCache
from mtgauge.training.context.treebanks import Sentence, read_treebanks

_EPOCHS, _LEARNING_RATE, _BATCH_WORDS = 6, 4e-3, 400
_IGNORE_INDEX = -100

type Evaluator[Head] = Callable[[Head, Tensor, Sequence[Sentence]], tuple[Tensor, list[int]]]
"""A function from a head and states [sentences, 1 + words, hidden_size] to the loss, and counts that are additive."""


def train_structure_heads(model: ContextModel, directory: Path, cache: StateCache, seed: int) -> dict[str, float]:
    """Train whichever of the two heads `model` has on the treebanks in `directory`, and return validation scores."""
    sentences, scores = read_treebanks(directory), dict[str, float]()

    if model.parser is not None:
        subset = [sentence for sentence in sentences if sentence.roles is None]
        word_count, attached, labeled = _fit_head(model.parser, _evaluate_parser, subset, cache, seed)
        scores |= {"attachment": attached / word_count, "labelled attachment": labeled / word_count}
    if model.role_labeler is not None:
        subset = [sentence for sentence in sentences if sentence.roles]
        correct, predicted, expected = _fit_head(model.role_labeler, _evaluate_role_labeler, subset, cache, seed)
        scores["role F1"] = 2 * correct / max(predicted + expected, 1)
    return scores


def _fit_head[Head: nn.Module](
    head: Head, evaluate: Evaluator[Head], sentences: list[Sentence], cache: StateCache, seed: int
) -> list[int]:
    """Train `head`, and return the counts of `evaluate` summed over the validation sentences."""
    if len({sentence.is_validation for sentence in sentences}) < 2:
        content = "dependencies" if isinstance(head, DependencyParser) else "semantic roles"
        raise InputError(f"treebanks (--treebanks) needs .conllu files with {content}, some but not all named *test*.")
    texts = cache.encode_texts([sentence.text for sentence in sentences])
    word_counts = np.array([len(sentence.heads) for sentence in sentences])
    word_tokens = np.split(texts.find_tokens([s.word_offsets for s in sentences]), np.cumsum(word_counts[:-1]))
    rooted_tokens = map(np.append, texts.tokens.text_starts[:-1], word_tokens, strict=True)
    states = [texts.get_states(token_indices, cache.encoder.backend.device) for token_indices in rooted_tokens]

    def iter_batches(is_validation: bool) -> Iterator[tuple[Tensor, list[Sentence]]]:
        indices = np.flatnonzero([sentence.is_validation == is_validation for sentence in sentences])
        for batch in batch_by_length(1 + word_counts[indices], _BATCH_WORDS):
            padded = pad_sequence([states[index] for index in indices[batch]], batch_first=True)
            yield padded, [sentences[index] for index in indices[batch]]

    batches, rng = list(iter_batches(is_validation=False)), np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(len(batches)) for _ in range(_EPOCHS)])
    optimizer = torch.optim.AdamW(head.train().parameters(), fused=True)
    with track_progress("Training on the treebanks", len(order)) as advance:
        for step, index in enumerate(order):
            optimizer.param_groups[0]["lr"] = _LEARNING_RATE * compute_learning_rate_factor(step, len(order))
            torch.autograd.backward(evaluate(head, *batches[index])[0])
            optimizer.step()
            optimizer.zero_grad()
            advance(1)
    with torch.no_grad():
        counts = [evaluate(head.eval(), *batch)[1] for batch in iter_batches(is_validation=True)]
    return list(map(sum, zip(*counts, strict=True)))


def _pad_targets(rows: list[list[int]], words: Tensor) -> Tensor:
    """Return `rows` as [rows, 1 + words], with `_IGNORE_INDEX` at the root and in the padding."""
    padded = [[_IGNORE_INDEX, *row] + [_IGNORE_INDEX] * (words.shape[1] - 1 - len(row)) for row in rows]
    return torch.tensor(padded, device=words.device)


def _evaluate_parser(parser: DependencyParser, words: Tensor, batch: Sequence[Sentence]) -> tuple[Tensor, list[int]]:
    """Count words, correct heads, and correct heads with correct relations. Heads need not form a tree."""
    heads = _pad_targets([sentence.heads for sentence in batch], words)
    relations = _pad_targets([sentence.relations for sentence in batch], words)
    is_padding = heads == _IGNORE_INDEX
    is_padding[:, 0] = False
    arcs = parser.arcs(words)[..., 0].masked_fill(is_padding[:, None, :], -1e9)
    labels = parser.relations(words).take_along_dim(heads.clamp(min=0)[:, :, None, None], dim=2)[:, :, 0]
    loss = functional.cross_entropy(arcs.mT, heads) + functional.cross_entropy(labels.mT, relations)
    is_attached = arcs.argmax(2) == heads
    return loss, [int(mask.sum()) for mask in (heads >= 0, is_attached, is_attached & (labels.argmax(2) == relations))]


def _evaluate_role_labeler(labeler: Biaffine, words: Tensor, batch: Sequence[Sentence]) -> tuple[Tensor, list[int]]:
    """Count correct, predicted and expected roles, given the gold predicates."""
    frames = [(index, *frame) for index, sentence in enumerate(batch) for frame in (sentence.roles or {}).items()]
    sentence_indices, predicates, roles = map(list, zip(*frames, strict=True))
    targets, logits = _pad_targets(roles, words), labeler(words)[sentence_indices, :, predicates]
    predictions = torch.where(targets >= 0, logits.argmax(2), 0)
    counts = [int(mask.sum()) for mask in ((predictions == targets) & (targets > 0), predictions > 0, targets > 0)]
    return functional.cross_entropy(logits.mT, targets), counts
