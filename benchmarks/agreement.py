"""Agreement with human scores on WMT22, with 95% intervals from resampling the sources. Only for finished models.

python benchmarks/agreement.py translate wmt22-mqm.en-de DIRECTORY/back.jsonl
python benchmarks/agreement.py table DIRECTORY [ROW...]

Scores are cached in DIRECTORY, so a second run computes only those that are missing.
"""

import json
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from context_data import read_rated_dataset
from timing import DATA, print_row

import mtgauge
from mtgauge.stats.agreement import measures

PAIRS = ("en-de", "en-ru", "zh-en")
MEASURES = ("seg_acc_eq", "sys_spa", "sys_pearson")
RESAMPLE_COUNT = 200
FAST, BIVERT = {"precision": "fast"}, {"precision": "fast", "lexicon": DATA / "lexicons"}
ROWS = {  # metric, whether it gets the references, options
    "context": ("context", True, FAST),
    "bertscore": ("bertscore", True, FAST),
    "bivert-reference": ("bivert", True, BIVERT),
    "chrf": ("chrf", True, {}),
    "context-source": ("context", False, FAST),
    "bertscore-source": ("bertscore", False, FAST),
    "semantic-source": ("semantic", False, FAST),
    "bivert-direct": ("bivert", False, BIVERT | {"mode": "direct"}),
    "bivert-back": ("bivert", False, BIVERT | {"mode": "back"}),
    "source-length": (None, False, {}),
}


def write_back_translations(name, output_path):
    texts = list(dict.fromkeys(read_rated_dataset(DATA / "human" / f"{name}.jsonl.gz").hypotheses))
    pairs = zip(texts, mtgauge.translate(texts, "de-en", "google/flan-t5-base"), strict=True)
    Path(output_path).write_text("".join(json.dumps({"src": source, "mt": text}) + "\n" for source, text in pairs))


def get_scores(directory, row, pair, corpus):
    """Return the segment scores of one of ROWS, from the cache in `directory` if it has them."""
    metric, uses_references, options = ROWS[row]
    if metric is None:
        return -np.array([len(text) for text in corpus.sources], float)
    path = Path(directory, f"{row}.{pair}.npy")
    if not path.exists():
        options = options | ({"translator": f"file:{directory}/back.jsonl"} if row == "bivert-back" else {})
        corpus = corpus if uses_references else replace(corpus, references=())
        np.save(path, mtgauge.score(corpus, metrics=metric, options=options).segment_scores[metric])
    return np.load(path)


def resample_measures(human, metric):
    """Return [1 + resamples, measures]: the observed data, then the resamples, which are the same for every metric."""
    count = human.shape[1]
    draws = [np.arange(count), *np.random.default_rng(0).integers(count, size=(RESAMPLE_COUNT, count))]
    return np.array([[measures()[name](human[:, draw], metric[:, draw]) for name in MEASURES] for draw in draws])


def format_interval(values):
    return f"{values[0]:.3f} ±{np.ptp(np.quantile(values[1:], [0.025, 0.975])) / 2:.3f}"


def print_tables(directory, *rows):
    corpora = {pair: read_rated_dataset(DATA / "human" / f"wmt22-mqm.{pair}.jsonl.gz") for pair in PAIRS}
    resamples = {}
    for row in rows or ROWS:
        for pair, corpus in list(corpora.items())[: 1 if row == "bivert-back" else None]:
            grids = map(corpus.to_grid, (corpus.human, get_scores(directory, row, pair, corpus)))
            resamples.setdefault(row, []).append(resample_measures(*grids))
    for column, measure in enumerate(MEASURES):
        print_row([measure, *PAIRS, "mean"])
        for row, pair_resamples in resamples.items():
            values = [array[:, column] for array in pair_resamples]
            if len(values) > 1:
                values.append(np.mean(values, axis=0))
            print_row([row, *map(format_interval, values)])


if __name__ == "__main__":
    warnings.simplefilter("ignore", mtgauge.Notice)
    {"translate": write_back_translations, "table": print_tables}[sys.argv[1]](*sys.argv[2:])
