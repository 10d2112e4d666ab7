"""The encoder of every model metric: it maps texts to hidden states and sentence embeddings."""

from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from mtgauge.arrays import Float32Array, Int64Array
from mtgauge.errors import InputError
from mtgauge.models.device import Backend, is_out_of_memory, select_backend
from mtgauge.models.encoder import bert
from mtgauge.models.encoder.packing import PackedBatch, batch_windows, pack_windows
from mtgauge.models.encoder.pooling import SentenceHead, load_sentence_head
from mtgauge.models.encoder.sentence_config import load_configured_tokenizer
from mtgauge.models.encoder.tokenization import TokenizedTexts, Tokenizer
from mtgauge.models.hub import ModelFiles, get_file_state, resolve_model_files
from mtgauge.models.model_cache import cache_model
from mtgauge.models.threads import parallel_map
from mtgauge.models.weights import find_weight_files, load_tensors
from mtgauge.progress import track_progress

type BatchCallback = Callable[[PackedBatch, Iterator[Tensor]], None]


class Network(Protocol):
    """The forward pass of one architecture."""

    num_layers: int
    hidden_size: int
    max_length: int
    is_thread_safe: bool

    def iter_hidden_states(self, batch: PackedBatch) -> Iterator[Tensor]:
        """Yield the float32 hidden states of layer 0 (the embeddings), then of each layer in order."""


@dataclass(frozen=True)
class Encoding:
    """The outputs of one pass. `hidden_states[layer][tokens.get_text_slice(index)]` belongs to text `index`."""

    hidden_states: dict[int, Float32Array]  # layer -> [tokens, hidden_size]
    embeddings: Float32Array  # [texts, embedding_size] at unit length; empty unless requested


class Encoder:
    """A loaded model. Create it with `load_encoder`, which caches it."""

    def __init__(self, files: ModelFiles, tokenizer: Tokenizer, network: Network, backend: Backend) -> None:
        self.files, self.tokenizer, self.network, self.backend = files, tokenizer, network, backend
        self.max_batch_tokens = backend.max_batch_tokens

    @cached_property
    def sentence_head(self) -> SentenceHead:
        return load_sentence_head(self.files)

    @cached_property
    def revision(self) -> str:
        return self.files.compute_revision()

    def migrate_settings(self, stored: dict[str, str]) -> dict[str, str]:
        """Replace the `revision` among a job's `stored` signature fields if it is version 1's for these files."""
        is_v1 = stored.get("revision") != self.revision and stored.get("revision") == self.files.compute_v1_revision()
        return stored | {"revision": self.revision} if is_v1 else stored

    def encode_tokens(self, tokens: TokenizedTexts, layers: Collection[int] = (), sentences: bool = False) -> Encoding:
        """Compute the hidden states of `layers` (0 is the embeddings) and, if `sentences`, the sentence embeddings."""
        num_layers = self.network.num_layers
        for layer in layers:
            if not 0 <= layer <= num_layers:
                raise InputError(f"layer must be in [0, {num_layers}] for model {self.files.name!r}, got {layer}.")
        last_layer = num_layers if sentences else max(layers, default=0)
        hidden_states = {layer: np.empty((len(tokens.ids), self.network.hidden_size), np.float32) for layer in layers}
        pooled = self.allocate_window_vectors(tokens, len(self.sentence_head.modes) if sentences else 0)
        first_tokens_only = (
            sentences
            and self.sentence_head.modes == ("cls",)
            and num_layers not in layers
            and isinstance(self.network, bert.BertNetwork)
        )

        def collect_states(batch: PackedBatch, layer_states: Iterator[Tensor]) -> None:
            for layer, states in enumerate(islice(layer_states, last_layer + 1)):
                if layer in hidden_states:
                    hidden_states[layer][batch.token_indices] = states[: len(batch.token_indices)].cpu().numpy()
            if first_tokens_only:
                pooled[batch.window_indices] = states[: len(batch.window_indices)].cpu()
            elif sentences:
                pooled[batch.window_indices] = batch.pool_windows(states, self.sentence_head.pool_tokens).cpu()

        self.run_batches(tokens, collect_states, first_tokens_only)
        embeddings = self.sentence_head.compute_embeddings(merge_windows(tokens, pooled)) if sentences else pooled[:0]
        return Encoding(hidden_states, embeddings.numpy())

    def allocate_window_vectors(self, tokens: TokenizedTexts, mode_count: int = 1) -> Tensor:
        """Allocate a zero tensor of shape [windows, mode_count * hidden_size]."""
        return torch.zeros(len(tokens.window_lengths), mode_count * self.network.hidden_size)

    def run_batches(self, tokens: TokenizedTexts, callback: BatchCallback, first_tokens_only: bool = False) -> None:
        """Call `callback`, possibly from several threads, with each batch and a lazy iterator of its hidden states.

        With `first_tokens_only`, the last layer of a `BertNetwork` has one row per window.
        """
        # Longest first, so that memory runs out early if at all. Without special tokens, a window can be empty.
        order = np.argsort(-tokens.window_lengths, kind="stable")[: np.count_nonzero(tokens.window_lengths)]
        run_windows = partial(self._run_windows, tokens, callback, first_tokens_only)
        map_batches = parallel_map if self.backend.device.type == "cpu" and self.network.is_thread_safe else map
        with track_progress(f"Encoding with {self.files.label}", len(tokens.ids)) as advance:
            for token_count in map_batches(run_windows, batch_windows(tokens, order, self.max_batch_tokens)):
                advance(token_count)

    def _run_windows(
        self, tokens: TokenizedTexts, callback: BatchCallback, first_tokens_only: bool, window_indices: Int64Array
    ) -> int:
        """Encode the windows and return their token count, halving `max_batch_tokens` whenever memory runs out."""
        batches = batch_windows(tokens, window_indices, self.max_batch_tokens)
        if len(batches) > 1:
            return sum(self._run_windows(tokens, callback, first_tokens_only, indices) for indices in batches)
        token_count = int(tokens.window_lengths[window_indices].sum())
        try:
            with torch.no_grad():
                batch = pack_windows(tokens, window_indices, self.backend.device)
                batch = batch.select_first_tokens() if first_tokens_only else batch
                callback(batch, self.network.iter_hidden_states(batch))
            return token_count
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if len(window_indices) == 1:
                message = f"Model {self.files.name!r} does not fit in the memory of device={self.backend.device}."
                raise InputError(message) from error
            self.max_batch_tokens = min(self.max_batch_tokens, token_count // 2)
        # Retry outside the handler, whose traceback retains the tensors of the failed batch.
        return self._run_windows(tokens, callback, first_tokens_only, window_indices)


def merge_windows(tokens: TokenizedTexts, vectors: Tensor) -> Tensor:
    """Return one vector per text: the mean of its window `vectors`, weighted by window length."""
    if len(tokens.window_starts) == len(tokens.text_starts):
        return vectors
    text_indices = np.searchsorted(tokens.text_starts[:-1], tokens.window_starts[:-1], "right") - 1
    weights = tokens.window_lengths / np.maximum(np.diff(tokens.text_starts), 1)[text_indices]
    merged = vectors.new_zeros(len(tokens.text_starts) - 1, vectors.shape[1])
    return merged.index_add_(0, torch.from_numpy(text_indices), vectors * torch.from_numpy(weights).float()[:, None])


def load_encoder(model: str, precision: str = "exact", device: str = "auto", file_state: Hashable = None) -> Encoder:
    """Load `model`, a Hugging Face name with an optional `@revision` or a directory, through the model cache.

    Pass an earlier `get_file_state(model)` as `file_state` to keep the same weights if the files change during a run.
    """
    file_state = get_file_state(model) if file_state is None else file_state
    return _load_encoder(file_state, model, select_backend(precision, device))


@cache_model()
def _load_encoder(model: str, backend: Backend) -> Encoder:
    files = resolve_model_files(model)
    config = files.read_json("config.json")
    if "auto_map" in config:
        raise InputError(f"Model {model!r} requires remote code (auto_map in config.json), which mtgauge never runs.")
    network: Network
    if bert.is_supported(config) and (paths := find_weight_files(files)):
        tensors = load_tensors(*paths)
        backend = backend.adapt_to_weights(tensors)
        network = bert.BertNetwork(config, tensors, backend, paths)
    else:
        from mtgauge.models.encoder.transformers_backend import TransformersNetwork

        network = TransformersNetwork(files, backend)
    return Encoder(files, load_configured_tokenizer(files, network.max_length), network, backend)
