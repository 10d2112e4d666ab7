"""Measure how far segment and system scores differ from the peers', on real models and WMT21 in three languages.

python benchmarks/encoder_parity.py PEERS_PYTHON [PAIRS]
"""

import sys

import numpy as np
from neural_data import get_column, sample_distinct_sources
from neural_peers import PeerProcess
from sentence_transformers import SentenceTransformer
from timing import print_row

import mtgauge

SENTENCE_MODELS = [
    "all-MiniLM-L6-v2",
    "paraphrase-multilingual-MiniLM-L12-v2",
    "all-distilroberta-v1",
    "all-mpnet-base-v2",
    "LaBSE",
    "all-roberta-large-v1",
]
BERTSCORE_MODELS = {
    "FacebookAI/roberta-base": 10,
    "google-bert/bert-base-multilingual-cased": 9,
    "FacebookAI/xlm-roberta-base": 9,
}


def print_differences(label, expected, hypotheses, references, metric, **options):
    exact, fast = (
        mtgauge.score(hypotheses, references, metric, options=options | {"precision": precision})[metric].segments
        for precision in ("exact", "fast")
    )
    differences = np.abs(exact - expected).max(), np.abs(fast - expected).max(), abs(np.mean(fast - expected))
    print_row([label, len(hypotheses), *(f"{difference:.1e}" for difference in differences)])


def sample_texts(model, size):
    """Sample hypotheses and references: English for English-only models, and also German and Russian for the rest."""
    pairs = ["zh-en", "en-de", "en-ru"] if any(word in model for word in ("multi", "xlm", "LaBSE")) else ["zh-en"]
    rows = [row for pair in pairs for row in sample_distinct_sources(f"wmt21-mqm.{pair}", size // len(pairs))]
    return get_column(rows, "mt"), get_column(rows, "ref")


if __name__ == "__main__":
    peer, size = PeerProcess(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 30
    print_row(["Model", "Pairs", "exact, worst segment", "fast, worst segment", "fast, system"])
    for model, layer in BERTSCORE_MODELS.items():
        columns = sample_texts(model, size)
        for idf in (False, True):
            (_, _, expected), _ = peer.call_function("compute_bertscore", model, layer, *columns, idf)
            print_differences(f"{model}, idf={idf}", expected, *columns, "bertscore", model=model, idf=idf)
    for name in SENTENCE_MODELS:
        model = f"sentence-transformers/{name}"
        columns, peer_model = sample_texts(model, size), SentenceTransformer(model)
        embeddings = [peer_model.encode(texts, batch_size=4, normalize_embeddings=True) for texts in columns]
        print_differences(name, (np.vecdot(*embeddings) + 1) / 2, *columns, "semantic", model=model)
