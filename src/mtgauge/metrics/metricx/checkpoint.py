"""Loading a MetricX checkpoint, and scoring its inputs."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from mtgauge.arrays import batch_by_length
from mtgauge.errors import InputError
from mtgauge.metrics.metricx.network import SCORE_TOKEN_ID, Mt5Network
from mtgauge.metrics.published_metric import Prediction, read_license
from mtgauge.models.device import Backend
from mtgauge.models.encoder.encoder import Encoder
from mtgauge.models.encoder.tokenization import load_tokenizer
from mtgauge.models.hub import ModelFiles, resolve_model_files
from mtgauge.models.model_cache import cache_model
from mtgauge.models.weights import find_weight_files, load_tensors

# The published checkpoints have no tokenizer. All sizes of mT5 share this one.
DEFAULT_TOKENIZER = "google/mt5-xl"
# A decoder step is bound by reading its weights, so it takes many inputs at once: this many padded tokens.
_DECODER_BATCH_TOKENS = 32768
_MAX_SCORE = 25


@dataclass(frozen=True)
class MetricXCheckpoint:
    """A loaded model. `tokenizer_label` identifies a tokenizer from outside the model's own files."""

    encoder: Encoder
    network: Mt5Network
    revision: str
    license: str | None
    tokenizer_label: str | None

    def predict_inputs(self, inputs: list[str]) -> list[Prediction]:
        """Score the formatted `inputs`."""
        tokenizer, last_layer = self.encoder.tokenizer, self.network.num_layers
        # MetricX truncates with the end-of-sequence token in place, and then removes that token.
        max_length, token_ids = tokenizer.max_length - 1, tokenizer.encode_texts(inputs, truncate=True)
        lengths, scores = np.array(list(map(len, token_ids))), np.empty(len(inputs))
        for indices in batch_by_length(lengths.clip(max=max_length), _DECODER_BATCH_TOKENS):
            tokens = tokenizer.join_windows([[token_ids[index][:max_length]] for index in indices])
            states = torch.from_numpy(self.encoder.encode_tokens(tokens, [last_layer]).hidden_states[last_layer])
            logits = self.network.compute_logits(list(torch.split(states, tokens.window_lengths.tolist())))
            scores[indices] = logits.clamp(0, _MAX_SCORE).cpu().numpy()
        return list(map(Prediction, scores.tolist(), (lengths > max_length).tolist(), strict=True))


@cache_model(max_size=2)
def load_checkpoint(
    files: ModelFiles, tokenizer_name: str | None, max_length: int, backend: Backend
) -> MetricXCheckpoint:
    """Load the model in `files`. Its configuration and tokenizer are checked before the weights are downloaded."""
    config = files.read_json("config.json")
    form = config.get("model_type"), config.get("feed_forward_proj", "gated-gelu")
    if form != ("mt5", "gated-gelu") or config.get("vocab_size", SCORE_TOKEN_ID + 1) <= SCORE_TOKEN_ID:
        raise InputError(
            f"{files.name} has model_type={form[0]}, feed_forward_proj={form[1]} and "
            f"vocab_size={config.get('vocab_size')}; MetricX is an mt5 with gated-gelu and mT5's vocabulary."
        )
    tokenizer_files = _resolve_tokenizer(files, tokenizer_name)
    tokenizer = load_tokenizer(tokenizer_files, max_length)
    if not (paths := find_weight_files(files)):
        raise InputError(f"Model {files.name!r} has no model.safetensors or pytorch_model.bin.")
    tensors = load_tensors(*paths)
    backend = backend.adapt_to_weights(tensors)
    if backend.dtype == torch.float16:  # mT5's activations overflow float16.
        backend = replace(backend, dtype=torch.bfloat16)
    try:
        network = Mt5Network(config, tensors, backend, max_length)
    except KeyError as error:
        raise InputError(f"{files.name} is not a complete MetricX checkpoint: {error} is missing.") from error
    label = None if tokenizer_files == files else f"{tokenizer_files.label}@{tokenizer_files.compute_revision()}"
    encoder = Encoder(files, tokenizer, network, backend)
    return MetricXCheckpoint(encoder, network, encoder.revision, read_license(files), label)


def _resolve_tokenizer(files: ModelFiles, name: str | None) -> ModelFiles:
    if name is None and files.find_file("tokenizer.json", "spiece.model"):
        return files
    return resolve_model_files(name or DEFAULT_TOKENIZER, "tokenizer_config.json")
