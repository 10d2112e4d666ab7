"""The training data of the shipped `context` weights. None of it is from WMT22 or WMT17."""

import zlib

import numpy as np
from timing import DATA

import mtgauge

MQM_PATHS = sorted(path for year in ("20", "21") for path in (DATA / "human").glob(f"wmt{year}*-mqm.*"))
DIRECT_ASSESSMENT_PATHS = sorted((DATA / "human").glob("mlqepe-da.*"))
ROWS_PER_DIRECT_ASSESSMENT_SET = 600
VALIDATION_FRACTION = 0.15
PARALLEL_PATHS = [
    # NTREX's Burmese is in the legacy Zawgyi encoding.
    [
        path
        for path in sorted((DATA / "multiway" / name).glob("???.txt.gz"))
        if (name, path.name[:3]) != ("ntrex128", "mya")
    ]
    for name in ("ntrex128", "flores200-dev")
]


def get_dataset_name(path):
    return path.name.removesuffix(".jsonl.gz")


def read_rated_dataset(path):
    """Read the machine translations of one set in data/human."""
    corpus = mtgauge.TableFile(path, lang=get_dataset_name(path).partition(".")[2], scores=True).read()
    return corpus.select_rows(np.flatnonzero(corpus.columns.get("is_human", np.zeros(len(corpus))) != 1))


def load_training_tables():
    """Load all of the MQM sets, and a sample of each MLQE-PE set."""
    tables = {get_dataset_name(path): read_rated_dataset(path) for path in MQM_PATHS}
    for path in DIRECT_ASSESSMENT_PATHS:
        corpus = read_rated_dataset(path)
        order = np.argsort([zlib.crc32(text.encode()) for text in corpus.sources], kind="stable")
        tables[get_dataset_name(path)] = corpus.select_rows(order[:ROWS_PER_DIRECT_ASSESSMENT_SET])
    return tables
