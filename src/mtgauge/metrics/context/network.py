"""The context model: from hidden states and token alignments to a penalty on the MQM scale."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mtgauge.metrics.context.adapter import LoraAdapter
from mtgauge.metrics.context.alignment import PAIR_FEATURE_COUNT, TOKEN_FEATURE_COUNT
from mtgauge.metrics.context.capsules import EMOTIONS, EmotionCapsules
from mtgauge.metrics.context.config import ContextModelConfig
from mtgauge.metrics.context.encoded_texts import EncodedTexts
from mtgauge.metrics.context.inputs import FIELDS, ModelInputs
from mtgauge.metrics.context.structure import BIAFFINE_SIZE, ROLES, Biaffine, DependencyParser
from mtgauge.models.encoder.bert import BertLayer, BertNetwork
from mtgauge.models.encoder.packing import PackedBatch

# The penalty of a longer segment is normalized to this many tokens, so that paragraphs stay on the scale.
_SENTENCE_TOKENS = 80
_POSITION_COUNT = 12
_AUXILIARY_HEADS = ("parser", "role_labeler", "capsules")


class SegmentEmbeddingLSTM(nn.Module):
    """A bidirectional LSTM over token vectors plus embeddings of field, position from either end, and domain."""

    def __init__(self, size: int, domain_count: int) -> None:
        super().__init__()
        row_counts = len(FIELDS), _POSITION_COUNT, _POSITION_COUNT, domain_count + 1
        self.embeddings = nn.ModuleList(nn.Embedding(row_count, size) for row_count in row_counts)
        for weight in self.embeddings.parameters():
            nn.init.zeros_(weight)
        self.norm = nn.LayerNorm(size)
        self.lstms = nn.ModuleList(nn.LSTM(size, size // 2) for _ in range(2))

    def forward(self, x: Tensor, inputs: ModelInputs) -> Tensor:
        """Map [slots, size] to [slots, size]."""
        time_steps = inputs.positions, inputs.reverse_positions
        rows, fields = inputs.field_indices // len(FIELDS), inputs.field_indices % len(FIELDS)
        keys = [fields, *(steps.clamp(max=_POSITION_COUNT - 1) for steps in time_steps), inputs.domain_ids[rows]]
        x = x + sum(embedding(key) for embedding, key in zip(self.embeddings, keys, strict=True))
        batch_size, max_length = int(inputs.sequence_indices[-1]) + 1, int(inputs.positions.max()) + 1
        normalized, outputs = self.norm(x), []
        # Each direction reads sequences that are padded at their end, so padding affects no token.
        for lstm, steps in zip(self.lstms, time_steps, strict=True):
            indices = steps * batch_size + inputs.sequence_indices
            padded = normalized.new_zeros(max_length * batch_size, x.shape[1]).index_copy_(0, indices, normalized)
            with torch.autocast(x.device.type, enabled=False):
                outputs.append(lstm(padded.view(max_length, batch_size, -1))[0].flatten(0, 1).index_select(0, indices))
        return x + torch.cat(outputs, dim=1)


class ContextModel(nn.Module):
    """A penalty for every token of the hypothesis, reference and source, and an ensemble that adjusts their sum.

    Checkpoints address parameters by index, and a seed must give the same initial weights, so the order in which
    submodules are created is part of the checkpoint format. `serialization` maps their names to the stored ones.
    """

    idf: Tensor

    def __init__(self, config: ContextModelConfig, network: BertNetwork) -> None:
        super().__init__()
        self.config, self._network = config, network
        parts, hidden_size, size = config.parts, config.hidden_size, config.projection_size
        self.register_buffer("idf", torch.ones(config.vocab_size))
        self.adapter = LoraAdapter(config, network) if "adapter" in parts else None
        self.parser = DependencyParser(hidden_size) if "syntax" in parts else None
        self.role_labeler = Biaffine(hidden_size, len(ROLES)) if "roles" in parts else None
        self.capsules = EmotionCapsules(hidden_size) if "emotion" in parts else None
        self.segment_lstm = SegmentEmbeddingLSTM(size, len(config.domains)) if "fields" in parts else None
        input_size = hidden_size + BIAFFINE_SIZE * ((4 if self.parser else 0) + (2 if self.role_labeler else 0))
        self.token_projection = nn.Sequential(nn.Linear(input_size, 2 * size), nn.GELU(), nn.Linear(2 * size, size))
        self.dropout = nn.Dropout(0.4)
        self.pair_projection = nn.Linear(3 * size, size)
        self.feature_projection = nn.Linear(4 * (TOKEN_FEATURE_COUNT + 1), size, bias=False)
        nn.init.normal_(self.feature_projection.weight, std=0.3)
        self.penalty_head = nn.Sequential(nn.Linear(size, size), nn.GELU(), nn.Linear(size, 1))
        feature_count = (PAIR_FEATURE_COUNT if "ensemble" in parts else 0) + (len(EMOTIONS) if self.capsules else 0)
        self.ensemble = nn.Sequential(nn.Linear(2 * (len(FIELDS) + feature_count), 64), nn.GELU(), nn.Linear(64, 2))

    def train(self, mode: bool = True) -> Self:
        """Set the training mode. The auxiliary heads are trained on other data, and stay in evaluation mode."""
        for name, child in self.named_children():
            child.train(mode and name not in _AUXILIARY_HEADS)
        self.training = mode
        return self

    def get_trainable_parameters(self) -> list[nn.Parameter]:
        """Return the parameters that are trained on human scores: all but those of the auxiliary heads."""
        return [parameter for name, parameter in self.named_parameters() if not name.startswith(_AUXILIARY_HEADS)]

    def project_tokens(self, texts: EncodedTexts, batch: PackedBatch, lora_layers: Sequence[BertLayer]) -> Tensor:
        """Compute the vectors of the tokens of `batch`: [tokens, projection_size]."""
        device, token_indices = batch.ids.device, batch.token_indices
        states = texts.get_states(np.pad(token_indices, (0, len(batch.ids) - len(token_indices))), device)
        for layer in lora_layers:
            states = self._network.apply_layer(layer, states, batch)
        states = states[: len(token_indices)]
        if heads := [head for head in (self.parser, self.role_labeler) if head is not None]:
            with torch.no_grad():
                words = texts.get_states(texts.word_starts[token_indices], device)
                is_special = torch.from_numpy(texts.tokens.special_mask[token_indices, None]).to(device)
                head_states = [head.encode_words(words).masked_fill(is_special, 0) for head in heads]
            states = torch.cat([states, *head_states], dim=1)
        return functional.layer_norm(self.token_projection(states).float(), [self.config.projection_size])

    def forward(self, vectors: Tensor, inputs: ModelInputs, emotions: Tensor | None) -> Tensor:
        """Predict the penalty of each row from the table of token `vectors`. `emotions` has a row per text."""
        vectors = self.dropout(vectors)
        x = vectors.index_select(0, inputs.vector_indices)
        token, nearest = x.index_select(0, inputs.aligned_slots), vectors.index_select(0, inputs.aligned_vector_indices)
        # The outer product gives each direction its own feature weights and bias.
        directions = functional.one_hot(inputs.directions, 4)[:, :, None]
        features = (directions * functional.pad(inputs.token_features, (0, 1), value=1)[:, None, :]).flatten(1)
        pairs = self.pair_projection(torch.cat([token, nearest, token * nearest], dim=1))
        messages = functional.gelu(pairs + self.feature_projection(features)).float()
        x = (0.3 * x).index_add_(0, inputs.aligned_slots, messages)
        if self.segment_lstm is not None:
            x = self.segment_lstm(x, inputs)
        penalties = functional.softplus(2 * self.penalty_head(x)[:, 0].float() - 4)
        sums = penalties.new_zeros(inputs.field_texts.numel()).index_add_(0, inputs.field_indices, penalties)
        # The hypothesis is excluded from the length, or padding it would dilute its errors.
        lengths = torch.bincount(inputs.field_indices, minlength=len(sums)).view(-1, len(FIELDS))[:, 1:]
        sentence_counts = (lengths.sum(1) / (lengths > 0).sum(1) / _SENTENCE_TOKENS).clamp(min=1)
        return self._apply_ensemble(sums.view(-1, len(FIELDS)) / sentence_counts[:, None], inputs, emotions)

    def _apply_ensemble(self, field_penalties: Tensor, inputs: ModelInputs, emotions: Tensor | None) -> Tensor:
        is_present = inputs.field_texts >= 0
        features = [field_penalties.log1p(), is_present.float()]
        if "ensemble" in self.config.parts:
            features.append(inputs.pair_features.flatten(1))
        if emotions is not None:
            shifts = (emotions[inputs.field_texts[:, :1]] - emotions[inputs.field_texts[:, 1:]]).abs()
            features.append(torch.where(is_present[:, 1:, None], 4 * shifts, 0).flatten(1))
        with torch.autocast(field_penalties.device.type, enabled=False):
            gain, offset = self.ensemble(torch.cat(features, dim=1)).unbind(1)
        return torch.addcmul(functional.softplus(3 * offset - 3), field_penalties.sum(1), gain.sigmoid(), value=2)


def convert_to_scores(penalties: Tensor) -> Tensor:
    """Map penalties to (0, 1], and one major error (a penalty of 5) to 0.5.

    The cube keeps good translations close together, as human raters tie those most often.
    """
    return (1 + (penalties / 5).pow(3)).reciprocal()
