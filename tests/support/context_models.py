"""A rated table that a tiny `context` model can learn."""

import csv
import random

from tiny_models import WORDS

import mtgauge

ENGLISH, GERMAN = WORDS[:8], WORDS[8:]


def write_rated_table(path, sources=60, seed=0, error_word="xx"):
    """Write translations that lose a point for each `error_word`. All differ from the reference in two words."""
    rng, harmless_word = random.Random(seed), {"xx": "yy", "yy": "xx"}[error_word]
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["system", "seg_id", "src", "mt", "ref", "human", "domain"])
        for segment_id in range(sources):
            source, reference = (rng.choices(words, k=7) for words in (ENGLISH, GERMAN))
            for error_count in range(3):
                words = list(reference)
                for count, index in enumerate(rng.sample(range(7), 2)):
                    words[index] = error_word if count < error_count else harmless_word
                texts = map(" ".join, (source, words, reference))
                writer.writerow([error_count, segment_id, *texts, -error_count, "News"])
    return path


def train_tiny_model(directory, model, name="tiny.safetensors", sources=60, **settings):
    """Train a new model on the encoder `model` and a table of `sources` source texts."""
    table = write_rated_table(directory / "rated.csv", sources)
    return mtgauge.train("context", table, directory / name, **{"start": "new", "model": model, "layer": 1} | settings)
