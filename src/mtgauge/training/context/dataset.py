"""Training examples, encoded and aligned once."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np

from mtgauge.arrays import Float64Array, Int64Array, concatenate_ranges
from mtgauge.io.atomic import write_atomically
from mtgauge.metrics.context.config import ContextModelConfig
from mtgauge.metrics.context.encoded_texts import EncodedTexts
from mtgauge.metrics.context.inputs import AlignedRows, align_rows
from mtgauge.metrics.context.network import ContextModel
from mtgauge.metrics.context.serialization import get_bert_network
from mtgauge.models.encoder.encoder import Encoder
from mtgauge.training.data import TrainingGroup

_TEXTS_PER_CHUNK = 2000


@dataclass(frozen=True)
class TrainingDataset:
    """Groups of consecutive rows, each row a hypothesis with its reference and source.

    Attributes:
        penalties: [rows] the target of each row.
        group_starts, group_sizes, tasks: [groups]
    """

    rows: AlignedRows
    penalties: Float64Array
    group_starts: Int64Array
    group_sizes: Int64Array
    tasks: Int64Array

    def get_row_indices(self, group_indices: Int64Array) -> Int64Array:
        """Return the indices of the rows of the groups at `group_indices`."""
        return concatenate_ranges(self.group_starts[group_indices], self.group_sizes[group_indices])


@dataclass(frozen=True)
class StateCache:
    """The output of the frozen layers, in files under `directory`: it can exceed memory, and resuming reuses it."""

    encoder: Encoder
    config: ContextModelConfig
    directory: Path

    def encode_texts(self, strings: Sequence[str]) -> EncodedTexts:
        """Encode `strings` unless their file exists, and memory-map that file."""
        tokenizer, layer = self.encoder.tokenizer, self.config.frozen_layer_count
        tokens = tokenizer(strings, offsets=self.config.uses_word_boundaries)
        path = self.find_path(lambda fingerprint: f"states-{compute_digest(strings, fingerprint, layer)}.bin")
        if not path.exists():
            with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
                for chunk in batched(strings, _TEXTS_PER_CHUNK, strict=False):
                    encoding = self.encoder.encode_tokens(tokenizer(list(chunk)), [layer])
                    encoding.hidden_states[layer].astype(np.float16).tofile(file)
        hidden_states = np.memmap(path, np.float16, "r", shape=(len(tokens.ids), self.config.hidden_size))
        return EncodedTexts(strings, tokens, hidden_states.view(np.ndarray), tokenizer)

    def find_path(self, build_name: Callable[[str], str]) -> Path:
        """Return the path of a work file named after the encoder's fingerprint, or after its version-1 fingerprint."""
        v1_path = self.directory / build_name(get_bert_network(self.encoder).compute_v1_fingerprint())
        return v1_path if v1_path.exists() else self.directory / build_name(self.config.encoder_fingerprint)

    def encode_groups(self, groups: Sequence[TrainingGroup]) -> EncodedTexts:
        """Encode the distinct non-empty texts of `groups`."""
        texts = (text for group in groups for text in (group.source, group.reference, *group.hypotheses))
        return self.encode_texts(list(dict.fromkeys(filter(None, texts))))


def build_dataset(groups: Sequence[TrainingGroup], texts: EncodedTexts, model: ContextModel) -> TrainingDataset:
    """Align the rows of `groups`, with the idf and the domains of `model`. `texts` comes from `encode_groups`."""
    indices = {text: index for index, text in enumerate(texts.strings)} | {"": -1}
    fields = [(indices[text], indices[g.reference], indices[g.source]) for g in groups for text in g.hypotheses]
    sizes, domains = np.array([len(group.hypotheses) for group in groups]), model.config.domains
    domain_ids = [1 + domains.index(group.domain) if group.domain in domains else 0 for group in groups]
    rows = align_rows(texts, np.array(fields), np.repeat(domain_ids, sizes), model.idf.cpu().numpy())
    penalties, tasks = np.concatenate([group.penalties for group in groups]), np.array([group.task for group in groups])
    return TrainingDataset(rows, penalties, np.cumsum(sizes) - sizes, sizes, tasks)


def compute_digest(*values: object) -> str:
    """Hash JSON-serializable `values` for use in a file name."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
