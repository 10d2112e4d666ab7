"""Compare `metricx` and `xcomet` with lightyear and unbabel-comet, on random checkpoints that those peers save.

python benchmarks/neural_published.py PEERS_PYTHON DIRECTORY parity|speed [metricx|xcomet]

parity: narrow models, on WMT24 paragraphs and WMT21 sentences with empty, copied and over-long segments.
speed: MetricX Large, and two layers of XCOMET-XL, on WMT21 sentences with the models loaded. It saves 9 GB.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from neural_data import get_column, sample_distinct_sources
from neural_peers import PeerProcess, measure_call
from timing import print_row

import mtgauge
from mtgauge.metrics.batch import Batch
from mtgauge.models import device

SIZES = {
    ("parity", "metricx"): {"d_model": 64, "d_ff": 160, "d_kv": 16, "num_heads": 6, "num_layers": 4},
    ("speed", "metricx"): {"d_model": 1024, "d_ff": 2816, "d_kv": 64, "num_heads": 16, "num_layers": 24},
    ("parity", "xcomet"): {
        "hidden_size": 64,
        "intermediate_size": 256,
        "num_attention_heads": 4,
        "num_hidden_layers": 4,
    },
    ("speed", "xcomet"): {
        "hidden_size": 2560,
        "intermediate_size": 10240,
        "num_attention_heads": 32,
        "num_hidden_layers": 2,
    },
}
# The variant, and whether it is given references.
CASES = {"metricx": [("24", True), ("24", False), ("23", True), ("23-qe", False)], "xcomet": [("", True), ("", False)]}


def build_parity_rows():
    names = ["wmt21-mqm.en-de", "wmt21-mqm.zh-en", "wmt21-mqm.en-ru", "wmt24-esa.en-hi", "wmt24-esa.en-ja"]
    rows = []
    for first, second, *others in (sample_distinct_sources(name, 70) for name in names):
        joined = {key: " ".join(get_column(others, key)) for key in first}
        rows += [first | {"mt": ""}, second | {"mt": second["src"]}, first | {"src": ""}, *others[:34]]
        rows += [joined, second | {"src": joined["src"]}, first | {"mt": first["mt"] + " </s> <unk> <pad>"}]
    return rows


def build_speed_rows():
    """Return the median of the batches of 16 that unbabel-comet forms from 1,024 segments."""
    rows = sorted(sample_distinct_sources("wmt21-mqm.en-de", 1024), key=lambda row: len(row["src"]))
    return rows[len(rows) // 2 - 8 : len(rows) // 2 + 8]


def compare_case(peer, name, directory, variant, rows):
    options = {"model": directory, "device": "cpu"} | ({"variant": variant} if variant else {})
    references = get_column(rows, "ref") if "ref" in rows[0] else None

    def score_rows(count=None):
        hypotheses, sources = get_column(rows[:count], "mt"), get_column(rows[:count], "src")
        return mtgauge.score(hypotheses, references and references[:count], name, sources, options=options)[name]

    score_rows(1)
    result, seconds = measure_call(score_rows)
    if name == "metricx":
        max_length = 1536 if variant == "24" else 1024
        expected, peer_seconds = peer.call_function("compute_metricx", directory, variant, rows, max_length)
        span_cell = ""
    else:
        expected, spans, peer_seconds = peer.call_function("compute_comet", directory, rows)
        span_cell = compare_spans(result.metric, rows, spans) if MODE == "parity" else ""
    times = [f"{peer:.1f} s / {own:.1f} s = {peer / own:.2f}x" for peer, own in zip(peer_seconds, seconds, strict=True)]
    difference = f"{np.abs(result.segments - expected).max():.1e}"
    return [len(rows), result.details["truncated"], f"{np.std(expected):.2f}", difference, span_cell, *times]


def compare_spans(metric, rows, expected):
    texts = [row.get(key, "") for key in ("mt", "ref", "src") for row in rows]
    hypotheses, references, sources = np.arange(len(texts), dtype=np.int32).reshape(3, -1)
    _, analyses = metric.analyze_batch(Batch(texts, hypotheses, references[:, None], sources))
    pairs = zip(analyses, expected, strict=True)
    count = sum([list(span[:3]) for span in actual.spans] != [span[:3] for span in spans] for actual, spans in pairs)
    return f"{count} ({sum(map(len, expected))} spans)"


if __name__ == "__main__":
    warnings.simplefilter("ignore", mtgauge.Notice)
    peer, MODE = PeerProcess(sys.argv[1]), sys.argv[3]
    device.MAX_PACKED_PARAMETERS = 0  # Every published checkpoint is above this limit.
    all_rows = build_parity_rows() if MODE == "parity" else build_speed_rows()
    columns = ["Segments", "Truncated", "SD of scores", "Largest difference", "Rows with other spans", "Wall", "CPU"]
    print_row(["Metric", "Reference", *columns])
    for name in sys.argv[4:] or CASES:
        directory = str(Path(sys.argv[2], f"{MODE}-{name}").absolute())
        if not Path(directory).exists():
            peer.call_function(f"save_{name}", directory, SIZES[MODE, name])
        for variant, has_references in CASES[name][: None if MODE == "parity" else 1]:
            rows = [{key: row[key] for key in ("src", "mt", "ref")[: 2 + has_references]} for row in all_rows]
            print_row([f"{name} {variant}", has_references, *compare_case(peer, name, directory, variant, rows)])
