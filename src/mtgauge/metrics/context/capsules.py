"""Emotion vectors from a capsule network ("Dynamic Routing Between Capsules")."""

import numpy as np
import torch
from torch import Tensor, nn

from mtgauge.arrays import Int64Array
from mtgauge.metrics.context.encoded_texts import EncodedTexts

EMOTIONS = ("anger", "anticipation", "disgust", "fear", "joy", "sadness", "surprise", "trust")
_CHANNELS, _PRIMARY_SIZE, _OUTPUT_SIZE, _ROUTING_ITERATIONS = 8, 8, 8, 3


def apply_squash(vectors: Tensor) -> Tensor:
    """Rescale each vector of norm s to the norm s² / (1 + s²)."""
    squared_norms = vectors.square().sum(-1, keepdim=True)
    return vectors * (squared_norms + 1e-9).sqrt() / (1 + squared_norms)


class EmotionCapsules(nn.Module):
    """A convolution that yields primary capsules at each token, and routing by agreement to one capsule per emotion."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.projection = nn.Sequential(nn.Dropout(0.1), nn.Linear(hidden_size, _CHANNELS * _PRIMARY_SIZE), nn.GELU())
        self.convolution = nn.Conv1d(_CHANNELS * _PRIMARY_SIZE, _CHANNELS * _PRIMARY_SIZE, 3, padding=1)
        self.vote_weights = nn.Parameter(torch.randn(_CHANNELS, _PRIMARY_SIZE, len(EMOTIONS) * _OUTPUT_SIZE))

    def forward(self, texts: EncodedTexts, text_indices: Int64Array) -> Tensor:
        """Predict the strength of each emotion in the texts at `text_indices`: [texts, emotions] in [0, 1)."""
        lengths, device = texts.lengths[text_indices, None], self.vote_weights.device
        positions = np.arange(lengths.max())
        token_indices = texts.tokens.text_starts[text_indices, None] + np.minimum(positions, lengths - 1)
        is_token = torch.from_numpy(positions < lengths).to(device)[:, :, None]
        x = self.projection(texts.get_states(token_indices, device)).where(is_token, 0)
        primary = torch.unflatten(torch.where(is_token, self.convolution(x.mT).mT, 0), 2, (_CHANNELS, _PRIMARY_SIZE))
        votes = torch.einsum("tnci,cio->tnco", apply_squash(primary), self.vote_weights)
        votes = votes.reshape(len(x), -1, len(EMOTIONS), _OUTPUT_SIZE)  # [texts, primary capsules, emotions, size]
        token_counts, logits = is_token.sum(1, keepdim=True), votes.new_zeros(votes.shape[:3])
        for _ in range(_ROUTING_ITERATIONS):
            outputs = apply_squash((logits.softmax(2)[..., None] * votes).sum(1) * _CHANNELS / token_counts)
            logits = logits + (votes.detach() * outputs.detach()[:, None]).sum(3)
        return (outputs.square().sum(2) + 1e-9).sqrt()
