"""Rebuild BiVert's shipped weights from WMT21, or compare settings on its validation sources.

python scripts/bivert_weights.py build BACK_TRANSLATIONS
python scripts/bivert_weights.py compare

BACK_TRANSLATIONS is the table that `benchmarks/agreement.py translate` writes for wmt21-mqm.en-de.
"""

import sys
import tempfile
import warnings
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "benchmarks"))

from context_data import MQM_PATHS, get_dataset_name, read_rated_dataset
from timing import DATA, print_row

import mtgauge
from mtgauge.metrics import bivert

OPTIONS = {"lexicon": DATA / "lexicons", "precision": "fast"}


def load_news_tables():
    return {get_dataset_name(path): read_rated_dataset(path) for path in MQM_PATHS if path.name.startswith("wmt21-")}


def build_weights(back_translations_path):
    all_tables = load_news_tables()
    for mode in ("reference", "direct", "back"):
        tables, options = all_tables, OPTIONS | {"mode": mode}
        if mode == "back":
            tables = {name: table for name, table in tables.items() if name.endswith("en-de")}
            options["translator"] = f"file:{back_translations_path}"
        output_path = Path(bivert.__file__).with_name(f"weights-{mode}.json")
        training = mtgauge.train("bivert", tables, output_path, options=options)
        agreements = [f"{result.table} {result.after:.3f}" for result in training.validation]
        print_row([mode, *agreements, training.importance])


def compare_settings():
    tables = load_news_tables()
    variants = [{}, {"depth": True}, {"alignment": "subwords"}, {"layer": 12}, {"method": "boosted"}]
    with tempfile.TemporaryDirectory() as directory:
        for variant in variants:
            options, output_path = OPTIONS | variant, Path(directory, "weights.json")
            method = options.pop("method", "linear")
            training = mtgauge.train("bivert", tables, output_path, validation=0.5, method=method, options=options)
            agreements = [result.after for result in training.validation]
            print_row([variant, *(f"{value:.4f}" for value in [*agreements, fmean(agreements)])])


if __name__ == "__main__":
    warnings.simplefilter("ignore", mtgauge.Notice)
    {"build": build_weights, "compare": compare_settings}[sys.argv[1]](*sys.argv[2:])
