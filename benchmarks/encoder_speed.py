"""Time the sentence metrics against sentence-transformers and BERTScore against bert-score, with models loaded.

python benchmarks/encoder_speed.py sentences BERT RoBERTa XLM-R MPNet
python benchmarks/encoder_speed.py sentences LaBSE --every 8 --rounds 1
python benchmarks/encoder_speed.py bertscore BERT RoBERTa XLM-R MPNet --peers peers/bin/python
python benchmarks/encoder_speed.py systems BERT
python benchmarks/encoder_speed.py shapes LaBSE --peers peers/bin/python

`--every K` times both sides on every Kth batch that the peer would form, which preserves the peer's padding. The
columns are the peer, then `exact`, `fast` and `int8`.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from job_inputs import write_texts
from neural_data import get_column, load_rated_rows, sample_distinct_sources
from neural_peers import PeerProcess
from timing import measure_time, print_row

import mtgauge
from mtgauge.io.input_file import read_lines

ROUND_COUNT = 2
PRECISIONS = ("exact", "fast", "int8")
WARMUP_TEXTS = ["Load the model."], ["It takes a moment."]
MODELS = {
    "BERT": ("sentence-transformers/all-MiniLM-L6-v2", 5),
    "RoBERTa": ("sentence-transformers/all-distilroberta-v1", 5),
    "XLM-R": ("FacebookAI/xlm-roberta-base", 9),
    "MPNet": ("sentence-transformers/all-mpnet-base-v2", 9),
    "LaBSE": ("sentence-transformers/LaBSE", 6),
}
SHAPES = {  # (dataset in data/outputs, pair count, whether segments are paragraphs, round count)
    "one pair": ("wmt22.de-fr", 1, False, 30),
    "Ukrainian": ("wmt22.cs-uk", 200, False, ROUND_COUNT),
    "Khmer": ("flores200-devtest.eng-khm", 100, False, ROUND_COUNT),
    "paragraphs": ("wmt22.uk-en", 32, True, ROUND_COUNT),
}


def sample_sentences(get_length, batch_size, stride):
    rows = sample_distinct_sources("wmt22-mqm.zh-en", 1050)
    texts = sorted(list(dict.fromkeys(row[key] for row in rows for key in ("mt", "ref")))[:2000], key=get_length)[::-1]
    return [text for index, text in enumerate(texts) if index // batch_size % stride == stride // 2]


def print_times(label, texts, measure_peer, metric, round_count=ROUND_COUNT, **options):
    """Print the best times of `measure_peer`, which returns seconds, and of each precision, run alternately."""
    timers = [measure_peer]
    for precision in PRECISIONS:
        score = partial(mtgauge.score, metrics=metric, options=options | {"precision": precision})
        score(*WARMUP_TEXTS)
        timers.append(partial(measure_time, partial(score, texts[::2], texts[1::2])))
    rounds = [[timer() for timer in timers] for _ in range(round_count)]
    peer_seconds, *times = map(min, zip(*rounds, strict=True))
    cells = [f"{seconds:.3g} s, {peer_seconds / seconds:.1f}x" for seconds in times]
    print_row([label, len(texts), f"{peer_seconds:.3g} s", *cells])


def load_peer_model(model):
    from sentence_transformers import SentenceTransformer

    peer_model = SentenceTransformer(model)
    peer_model.encode(WARMUP_TEXTS[0])
    return peer_model


def measure_peer_bertscore(peer, model, layer, texts):
    return peer.call_function("compute_bertscore", model, layer, texts[::2], texts[1::2])[1]


def measure_sentences(architecture, arguments):
    model, texts = MODELS[architecture][0], sample_sentences(len, 32, arguments.every)
    measure_peer = partial(measure_time, partial(load_peer_model(model).encode, texts))
    print_times(architecture, texts, measure_peer, "semantic", arguments.rounds, model=model)


def measure_bertscore(architecture, arguments):
    (model, layer), texts = MODELS[architecture], sample_sentences(lambda text: text.count(" "), 64, arguments.every)
    arguments.peers.call_function("compute_bertscore", model, layer, *WARMUP_TEXTS)
    measure_peer = partial(measure_peer_bertscore, arguments.peers, model, layer, texts)
    print_times(architecture, texts, measure_peer, "bertscore", arguments.rounds, model=model, layer=layer)


def measure_shapes(architecture, arguments):
    """Time both metrics on other languages and lengths, with `truncate=True` to match the peers."""
    model, layer = MODELS[architecture]
    encode = load_peer_model(model).encode
    for shape, (name, pair_count, paragraphs, round_count) in SHAPES.items():
        with tempfile.TemporaryDirectory() as directory:
            write_texts(Path(directory), name, pair_count, paragraphs=paragraphs)
            columns = [read_lines(Path(directory, file_name)) for file_name in ("sys0", "ref")]
        texts = [text for pair in zip(*columns, strict=True) if all(pair) for text in pair]
        options = {"round_count": round_count, "model": model, "truncate": True}
        print_times(f"{shape}, semantic", texts, partial(measure_time, partial(encode, texts)), "semantic", **options)
        measure_peer = partial(measure_peer_bertscore, arguments.peers, model, layer, texts)
        print_times(f"{shape}, bertscore", texts, measure_peer, "bertscore", layer=layer, **options)


def measure_systems(architecture, arguments):
    """Compare with a loop that encodes each system's hypotheses and references, timed on every Kth system."""
    model, systems = MODELS[architecture][0], {}
    for row in sorted(load_rated_rows("wmt22-mqm.en-de"), key=lambda row: row["seg_id"]):
        systems.setdefault(row["system"], []).append(row)
    encode, sample = load_peer_model(model).encode, list(systems.values())[arguments.every // 2 :: arguments.every]
    peer_seconds = measure_time(lambda: [encode(get_column(rows, key)) for rows in sample for key in ("mt", "ref")])
    peer_seconds *= len(systems) / len(sample)
    score = partial(mtgauge.score, metrics="semantic", options={"model": model, "precision": "fast"})
    score(*WARMUP_TEXTS)
    hypotheses = {name: get_column(rows, "mt") for name, rows in systems.items()}
    seconds = measure_time(partial(score, hypotheses, get_column(sample[0], "ref")))
    cells = [f"{peer_seconds:.0f} s", f"{seconds:.1f} s, {peer_seconds / seconds:.1f}x"]
    print_row([architecture, f"{len(systems)} systems", *cells])


BENCHMARKS = {
    "sentences": measure_sentences,
    "bertscore": measure_bertscore,
    "shapes": measure_shapes,
    "systems": measure_systems,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("benchmark", choices=BENCHMARKS)
    parser.add_argument("architectures", nargs="+", choices=MODELS)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=ROUND_COUNT, help="for sentences and bertscore")
    parser.add_argument("--peers", type=PeerProcess, help="the Python executable that has bert-score")
    arguments = parser.parse_args()
    for architecture in arguments.architectures:
        BENCHMARKS[arguments.benchmark](architecture, arguments)
