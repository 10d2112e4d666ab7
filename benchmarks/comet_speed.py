"""Time COMET against unbabel-comet, on checkpoints that unbabel-comet saves: xlm-roberta-base with random heads.

python benchmarks/comet_speed.py PEERS_PYTHON DIRECTORY [STRIDE]

Both score one in STRIDE of the batches that unbabel-comet would form from 1,024 segments, with models loaded.
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from neural_data import get_column, sample_distinct_sources
from neural_peers import PeerProcess
from timing import print_row

import mtgauge

HPARAMS = {"pretrained_model": "FacebookAI/xlm-roberta-base", "layer_norm": False, "layer_transformation": "sparsemax"}
MODEL_CLASSES = {"regression_metric": HPARAMS, "unified_metric": HPARAMS | {"input_segments": ["mt", "src"]}}


def measure_checkpoint(peer, directory, rows):
    expected, _, (peer_seconds, _) = peer.call_function("compute_comet", directory, rows)
    hypotheses, references, sources = (get_column(rows, key) for key in ("mt", "ref", "src"))
    cells = [len(rows), f"{peer_seconds:.1f} s"]
    for precision in ("exact", "fast"):
        score = partial(mtgauge.score, metrics="comet", options={"model": directory, "precision": precision})
        score("Load the model.", "It takes a moment.", sources="Einen Moment.")
        start = time.perf_counter()
        actual = score(hypotheses, references, sources=sources)["comet"].segments
        seconds = time.perf_counter() - start
        cells += [f"{seconds:.1f} s, {peer_seconds / seconds:.1f}x", f"{np.abs(actual - expected).max():.0e}"]
    return cells


if __name__ == "__main__":
    peer, stride = PeerProcess(sys.argv[1]), int(sys.argv[3]) if sys.argv[3:] else 1
    rows = sorted(sample_distinct_sources("wmt22-mqm.en-de", 1024), key=lambda row: len(row["src"]))
    rows = [row for index, row in enumerate(rows) if index // 16 % stride == stride // 2]
    print_row(["Checkpoint", "Segments", "unbabel-comet", "exact", "max difference", "fast", "max difference"])
    for model_class, hparams in MODEL_CLASSES.items():
        directory = str(Path(sys.argv[2], model_class))
        if not Path(directory).exists():
            peer.call_function("save_comet", directory, model_class, hparams)
        print_row([model_class, *measure_checkpoint(peer, directory, rows)])
