"""Training the emotion capsules on XED, by meta-learning with its languages as tasks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from mtgauge.arrays import BoolArray, Int64Array, batch_by_length
from mtgauge.errors import InputError, emit_notice
from mtgauge.io.input_file import read_lines
from mtgauge.metrics.context.capsules import EMOTIONS, EmotionCapsules
from mtgauge.metrics.context.encoded_texts import EncodedTexts
from mtgauge.progress import track_progress
from mtgauge.training.context.dataset import StateCache
from mtgauge.training.context.maml import Episode, run_meta_training
from mtgauge.training.data import get_validation_mask

EPOCHS, BATCH_SIZE, INNER_LR, OUTER_LR, PRIOR_PRECISION = 2, 32, 0.1, 2e-3, 0.1
_MAX_LINES_PER_LANGUAGE, _VALIDATION_FRACTION = 2500, 0.15
_LABELED_LINE = re.compile(r"([^\t]+)\t([1-8](?:, *[1-8])*)")


@dataclass(frozen=True)
class EmotionDataset:
    """Lines in several languages, with multi-hot `labels` of shape [lines, emotions]."""

    texts: EncodedTexts
    labels: torch.Tensor
    languages: NDArray[np.str_]
    validation_mask: BoolArray

    def compute_loss(self, capsules: EmotionCapsules, indices: Int64Array) -> torch.Tensor:
        """Compute the margin loss: a present emotion's capsule should have a norm above 0.9, others below 0.1."""
        norms, labels = capsules(self.texts, indices), self.labels[indices]
        return torch.where(labels, (0.9 - norms).relu() ** 2, 0.5 * (norms - 0.1).relu() ** 2).sum(1).mean()

    @torch.no_grad()
    def compute_f1(self, capsules: EmotionCapsules, indices: Int64Array) -> float:
        """Compute micro-averaged F1. The prediction for a line is its strongest emotion, and any other above 0.5."""
        batches = [indices[batch] for batch in batch_by_length(self.texts.lengths[indices], 2000)]
        norms = torch.cat([capsules.eval()(self.texts, batch) for batch in batches])
        predictions, labels = (norms > 0.5) | (norms == norms.amax(1, keepdim=True)), self.labels[np.concat(batches)]
        return float(2 * (predictions & labels).sum() / (predictions.sum() + labels.sum()))

    def fit_capsules(self, capsules: EmotionCapsules, indices: Int64Array, rng: np.random.Generator) -> None:
        """Train `capsules` by MAML on the lines at `indices`."""
        tasks = [indices[self.languages[indices] == language] for language in np.unique(self.languages[indices])]
        episode_count = EPOCHS * len(indices) // BATCH_SIZE + 1

        def iter_episodes() -> Iterator[Episode]:
            with track_progress("Training on emotions", episode_count) as advance:
                for task in rng.choice(len(tasks), episode_count, p=np.array(list(map(len, tasks))) / len(indices)):
                    support, query = rng.choice(tasks[task], (2, BATCH_SIZE))
                    yield [partial(self.compute_loss, capsules, support)], partial(self.compute_loss, capsules, query)
                    advance(1)

        run_meta_training(list(capsules.train().parameters()), iter_episodes(), INNER_LR, OUTER_LR, PRIOR_PRECISION)


def load_emotions(directory: Path, cache: StateCache, seed: int) -> EmotionDataset:
    """Load XED's files. Languages share lines, so the split goes by the English original that `pairs-*` gives.

    A line without an English original is skipped.
    """
    pairs = (line.split("\t") for path in sorted(directory.glob("pairs-*")) for line in read_lines(path))
    english_originals = {cells[-1].strip(): cells[-2] for cells in pairs if len(cells) > 1}
    rows = []
    for path in sorted(directory.glob("*-*.tsv*")):
        language, language_rows = path.name.partition("-")[0], []
        for text, codes in read_labeled_lines(path):
            if original := text if language == "en" else english_originals.get(text.strip()):
                flags = [str(code) in codes for code in range(1, len(EMOTIONS) + 1)]
                language_rows.append((text, flags, language, re.sub(r"\W", "", original.lower())))
        rows += language_rows[:: len(language_rows) // _MAX_LINES_PER_LANGUAGE + 1]
    validation_mask = get_validation_mask((row[3] for row in rows), _VALIDATION_FRACTION, seed)
    if validation_mask.all() or not validation_mask.any():
        raise InputError(f"emotions={directory} has too few labeled lines in XED files such as en-annotated.tsv.")
    strings, labels, languages, _ = zip(*rows, strict=True)
    label_tensor = torch.tensor(labels, device=cache.encoder.backend.device)
    return EmotionDataset(cache.encode_texts(strings), label_tensor, np.array(languages), validation_mask)


def read_labeled_lines(path: Path) -> list[tuple[str, str]]:
    """Read (text, emotion codes) pairs. XED's published files have malformed lines, from unterminated quoted fields."""
    lines = [line.strip() for line in read_lines(path) if line.strip()]
    rows = [(match[1], match[2]) for match in map(_LABELED_LINE.fullmatch, lines) if match]
    if 2 * len(rows) < len(lines):
        raise InputError(f"{path}: each line needs a text, a tab, and emotion codes from 1 to 8.")
    if len(rows) < len(lines):
        emit_notice(f"{path}: skipped {len(lines) - len(rows)} lines that are not a text, a tab and emotion codes.")
    return rows


def train_capsules(capsules: EmotionCapsules, directory: Path, cache: StateCache, seed: int) -> dict[str, float]:
    """Train `capsules` on the files in `directory`, and return their validation score."""
    dataset = load_emotions(directory, cache, seed)
    dataset.fit_capsules(capsules, np.flatnonzero(~dataset.validation_mask), np.random.default_rng(seed))
    return {"emotion F1": dataset.compute_f1(capsules, np.flatnonzero(dataset.validation_mask))}
