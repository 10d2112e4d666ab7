"""Select BERTScore's default model and layer: agreement with MQM on WMT21, for every layer of each candidate.

python benchmarks/bertscore_layers.py [SEGMENTS_PER_PAIR]
"""

import random
import sys
from itertools import batched, chain

import numpy as np
from neural_data import load_rated_rows
from timing import print_row

from mtgauge.metrics.base import CorpusInfo
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.semantic.bertscore import BertScore
from mtgauge.stats.agreement import acc_eq

MODELS = [
    "sentence-transformers/LaBSE",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "FacebookAI/xlm-roberta-base",
]
LANGUAGE_PAIRS = ["en-de", "en-ru", "zh-en"]
LAYERS = range(1, 13)


def sample_segments(language_pair, size):
    """Sample `size` segments that are rated for every system, as one list of rows per segment."""
    segments = {}
    for row in load_rated_rows(f"wmt21-mqm.{language_pair}"):
        if row["human"] is not None:
            segments.setdefault(row["seg_id"], []).append(row)
    system_count = max(map(len, segments.values()))
    return random.Random(0).sample([rows for rows in segments.values() if len(rows) == system_count], size)


def compute_accuracies(model, segments):
    """Compute acc_eq for each layer, from one encoder pass."""
    options = {"name": "bertscore", "corpus_info": CorpusInfo(), "model": model, "precision": "fast"}
    metrics, scores = [BertScore(layer=layer, **options) for layer in LAYERS], []
    for chunk in batched(segments, 20, strict=False):
        texts, indices = np.unique([[row["mt"], row["ref"]] for row in chain(*chunk)], return_inverse=True)
        batch = Batch(texts.tolist(), indices[:, 0], indices[:, 1:], metrics=metrics)
        scores.append([metric.statistics(batch)[:, 0] for metric in metrics])
    human_scores = np.array([[row["human"] for row in segment] for segment in segments])
    return [acc_eq(human_scores.T, row.reshape(human_scores.shape).T)[0] for row in np.concatenate(scores, axis=1)]


if __name__ == "__main__":
    samples = [sample_segments(pair, int(sys.argv[1]) if sys.argv[1:] else 100) for pair in LANGUAGE_PAIRS]
    print_row(["Mean acc_eq at layer", *LAYERS])
    for model in MODELS:
        accuracies = np.mean([compute_accuracies(model, segments) for segments in samples], axis=0)
        print_row([model, *(f"{accuracy:.4f}" for accuracy in accuracies)])
