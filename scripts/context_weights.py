"""Rebuild the shipped weights of `context`. An interrupted run resumes.

python scripts/context_weights.py
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))

from context_data import PARALLEL_PATHS, VALIDATION_FRACTION, load_training_tables

import mtgauge
from mtgauge.metrics.context.serialization import SHIPPED_WEIGHTS_PATH
from mtgauge.report.output.tables import render_tables
from mtgauge.report.output.train import build_training_tables

if __name__ == "__main__":
    settings = {"validation": VALIDATION_FRACTION, "start": "new", "parallel": PARALLEL_PATHS}
    result = mtgauge.train("context", load_training_tables(), SHIPPED_WEIGHTS_PATH, **settings)
    print(render_tables(build_training_tables(result), "table"), result.history, sep="\n")
