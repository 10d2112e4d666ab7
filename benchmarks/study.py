"""Score the sample behind docs/study.md, one file per data set. A second run skips the files that exist.

python benchmarks/study.py DIRECTORY
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from timing import DATA

import mtgauge
from mtgauge.corpus.corpus import Corpus
from mtgauge.corpus.datasets import find_datasets
from mtgauge.corpus.segment_scores import write_segments
from mtgauge.io.input_file import read_lines

SEGMENT_COUNT = 300
# The paper's four models truncate long texts, as sentence-transformers does.
OPTIONS = {"precision": "fast"} | {f"{name}.truncate": True for name in ("distil", "minilm", "mpnet", "roberta")}
OUTPUTS = DATA / "outputs"


def select_segments(corpus: Corpus) -> Corpus:
    """Select the segments with the shortest English text, among those that no system left empty.

    RoBERTa tokenizes Khmer, Lao and Burmese into bytes, so the cost of the study depends on the sentence lengths.
    """
    english = read_lines(OUTPUTS / "flores200-devtest.eng-zho" / "src.txt.gz")
    indices = [index for index, rows in enumerate(corpus.grid.T) if all(corpus.hypotheses[row].strip() for row in rows)]
    indices = sorted(sorted(indices, key=lambda index: len(english[index]))[:SEGMENT_COUNT])
    # Without sources, every metric reads only the hypothesis and the reference, as in the paper.
    return replace(corpus.select_rows(corpus.grid[:, indices].ravel()), sources=None)


def score_datasets(directory: Path) -> None:
    directory.mkdir(exist_ok=True)
    for dataset in find_datasets([OUTPUTS / "flores200-devtest.ara-zho", *sorted(OUTPUTS.glob("flores*.eng-*"))]):
        path = directory / f"{dataset.name}.jsonl"
        if not path.exists():
            corpus = select_segments(dataset.read())
            results = mtgauge.score(corpus, metrics="eleven,semantic", options=OPTIONS)
            texts = {"mt": np.array(corpus.hypotheses), "ref": np.array(corpus.references[0])}
            write_segments(path, corpus, texts | results.segment_scores)
            print(path, flush=True)


if __name__ == "__main__":
    score_datasets(Path(sys.argv[1]))
