"""Measure how far the scores of `precision=int8` differ from those of `exact`, on WMT21 in three languages.

python benchmarks/encoder_quantization.py [PAIRS [METRIC...]]
"""

import sys

import numpy as np
from neural_data import get_column, sample_distinct_sources
from timing import print_row

import mtgauge

if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 300
    metrics = sys.argv[2:] or ["semantic", "bertscore"]
    pairs = ["zh-en", "en-de", "en-ru"]
    rows = [row for pair in pairs for row in sample_distinct_sources(f"wmt21-mqm.{pair}", size // len(pairs))]
    hypotheses, references = get_column(rows, "mt"), get_column(rows, "ref")
    exact, quantized = (
        mtgauge.score(hypotheses, references, metrics, options={"precision": precision})
        for precision in ("exact", "int8")
    )
    print_row(["Metric", "Pairs", "Worst segment", "System", "Standard deviation", "Pearson's r"])
    for metric in metrics:
        actual, expected = quantized[metric].segments, exact[metric].segments
        errors = actual - expected
        cells = [f"{value:.1e}" for value in (np.abs(errors).max(), errors.mean(), errors.std())]
        print_row([metric, len(rows), *cells, f"{np.corrcoef(actual, expected)[0, 1]:.5f}"])
