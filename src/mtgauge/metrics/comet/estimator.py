"""The heads of COMET's checkpoints, run on mtgauge's encoder."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mtgauge.arrays import Float32Array
from mtgauge.errors import InputError
from mtgauge.metrics.comet.checkpoint import JOINT_CLASSES, POOLING_MODES, CometCheckpoint, StateDict, load_checkpoint
from mtgauge.models.device import ROW_MULTIPLE, Backend, Linear
from mtgauge.models.encoder.encoder import merge_windows
from mtgauge.models.encoder.packing import PackedBatch
from mtgauge.models.encoder.pooling import SentenceHead, TensorTransform, get_activation
from mtgauge.models.encoder.tokenization import TokenizedTexts
from mtgauge.models.model_cache import cache_model

# COMET masks a literal <pad> of the text before pooling, although the mean still counts it.
_PADDING_FILL_VALUES = {"mean": 0.0, "max": -torch.inf}


class Tagger(NamedTuple):
    """A linear classifier of each token's hidden state in `layer`. Label 0 is no error; `severities` follow."""

    layer: int
    linear: Linear
    severities: list[str]


@dataclass(frozen=True)
class Estimator:
    """A weighted sum of the encoder's layers, pooled into one vector per input, then a feed-forward network."""

    checkpoint: CometCheckpoint
    model_class: str
    layer_weights: list[float]  # up to the last layer in use
    uses_layer_norm: bool
    pooling: SentenceHead
    feed_forward: list[TensorTransform]
    tagger: Tagger | None

    def encode_inputs(self, tokens: TokenizedTexts) -> tuple[Tensor, Float32Array]:
        """Return one embedding per input, and the label probabilities of each token (no columns without a tagger)."""
        encoder, tagger = self.checkpoint.encoder, self.tagger
        pooled = encoder.allocate_window_vectors(tokens)
        probabilities = np.empty((len(tokens.ids), len(tagger.severities) + 1 if tagger else 0), np.float32)

        def collect_states(batch: PackedBatch, layer_states: Iterator[Tensor]) -> None:
            weighted_sum = torch.zeros(len(batch.ids), pooled.shape[1], device=batch.ids.device)
            for layer, (weight, states) in enumerate(zip(self.layer_weights, layer_states, strict=False)):
                for output, block in zip(batch.iter_blocks(weighted_sum), batch.iter_blocks(states), strict=True):
                    # COMET normalizes over a whole input, not over each token.
                    term = functional.layer_norm(block, block.shape[1:], eps=1e-12) if self.uses_layer_norm else block
                    output.add_(term, alpha=weight)
                if tagger and layer == tagger.layer:
                    logits = tagger.linear(states)[: len(batch.token_indices)]
                    probabilities[batch.token_indices] = logits.softmax(1).cpu().numpy()
            if (fill_value := _PADDING_FILL_VALUES.get(self.pooling.modes[0])) is not None:
                weighted_sum[batch.ids == self.checkpoint.padding_id] = fill_value
            pooled[batch.window_indices] = batch.pool_windows(weighted_sum, self.pooling.pool_tokens).cpu()

        encoder.run_batches(tokens, collect_states)
        return merge_windows(tokens, pooled), probabilities

    def compute_scores(self, hypothesis: Tensor, *others: Tensor) -> list[float]:
        """Score the embeddings of joint inputs, or those of hypotheses, of references if any, and of sources."""
        interactions = [feature for other in others for feature in (hypothesis * other, (hypothesis - other).abs())]
        features = torch.cat([hypothesis, *others[:1], *interactions], dim=1).to(self.checkpoint.encoder.backend.device)
        # A product rounds the rows of an incomplete block differently, which would make a score depend on its batch.
        features = functional.pad(features, (0, 0, 0, -len(features) % ROW_MULTIPLE))
        for transform in self.feed_forward:
            features = transform(features)
        return features[: len(hypothesis), 0].tolist()


@cache_model()
def load_estimator(model: str, backend: Backend, model_classes: tuple[str, ...]) -> Estimator:
    """Load a checkpoint of one of `model_classes` by Hugging Face name, directory or `.ckpt` path."""
    try:
        return _build_estimator(load_checkpoint(model, backend, model_classes))
    except KeyError as error:
        raise InputError(f"{model} is not a supported COMET checkpoint: {error} is unknown or missing.") from error


def _build_estimator(checkpoint: CometCheckpoint) -> Estimator:
    config, tensors, num_layers = checkpoint.config, checkpoint.tensors, checkpoint.encoder.network.num_layers
    model_class, backend = config["class_identifier"], Backend(checkpoint.encoder.backend.device, torch.float32)
    is_xcomet = model_class == "xcomet_metric"
    layer, pooling = (
        (config["sent_layer"], "cls") if model_class in JOINT_CLASSES else (config["layer"], config["pool"])
    )
    layer = num_layers if pooling == "default" else layer
    if layer == "mix":
        weights = _compute_layer_weights(tensors, num_layers, config.get("layer_transformation") == "sparsemax")
    else:
        weights = [0.0] * layer + [1.0]
    tagger = None
    if is_xcomet or config.get("word_level_training"):
        linear = Linear(tensors["hidden2tag.weight"], tensors["hidden2tag.bias"], backend)
        tagger = Tagger(
            config["word_layer"], linear, ["minor", "major", "critical"][: len(tensors["hidden2tag.bias"]) - 1]
        )
        weights += [0.0] * (tagger.layer + 1 - len(weights))
    if len(weights) > num_layers + 1:
        name = checkpoint.encoder.files.name
        raise InputError(f"{name} uses layer {len(weights) - 1} of an encoder with num_hidden_layers={num_layers}.")
    layer_norm = layer == "mix" and config.get("layer_norm", not is_xcomet)
    head, feed_forward = SentenceHead((POOLING_MODES[pooling],)), _build_feed_forward(checkpoint, backend)
    return Estimator(checkpoint, model_class, weights, layer_norm, head, feed_forward, tagger)


def _compute_layer_weights(tensors: StateDict, num_layers: int, uses_sparsemax: bool) -> list[float]:
    logits = torch.cat([tensors[f"layerwise_attention.scalar_parameters.{i}"] for i in range(num_layers + 1)]).double()
    if uses_sparsemax:
        # Sparsemax subtracts from all logits the threshold at which their positive parts sum to 1.
        thresholds = (logits.sort(descending=True).values.cumsum(0) - 1) / torch.arange(1, num_layers + 2)
        weights = (logits - thresholds.max()).clamp(min=0)
    else:
        weights = logits.softmax(0)
    return (weights[: int(weights.nonzero().max()) + 1] * tensors["layerwise_attention.gamma"]).tolist()


def _build_feed_forward(checkpoint: CometCheckpoint, backend: Backend) -> list[TensorTransform]:
    config, tensors = checkpoint.config, checkpoint.tensors
    activations = [config["activations"]] * len(config["hidden_sizes"]) + [config.get("final_activation") or "Identity"]
    transforms: list[TensorTransform] = []
    for index, activation in enumerate(activations):
        name = f"estimator.ff.{3 * index}"  # An activation and a dropout follow each linear layer.
        transforms += [Linear(tensors[f"{name}.weight"], tensors[f"{name}.bias"], backend), get_activation(activation)]
    return transforms
