"""Measure the speed of `compare`, acc_eq and the correlation matrices against peers, and the memory of `compare`.

python benchmarks/statistics_speed.py [bootstrap] [randomisation] [arrays] [memory]
"""

import gzip
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from timing import DATA, make_process_runner, measure_best_times, measure_command, print_row

from mtgauge import TableFile
from mtgauge.io.input_file import read_lines
from mtgauge.stats.agreement import acc_eq
from mtgauge.stats.correlation import METHODS, correlation_matrices

TEST_SET = DATA / "outputs" / "wmt22.en-zh"


def print_speedup(task: str, run_mtgauge: Callable[[], object], peer: str, run_peer: Callable[[], object]) -> None:
    times = measure_best_times({"mtgauge": run_mtgauge, peer: run_peer}, 2.0)
    print_row(
        [task, f"{times['mtgauge']:.4f} s", peer, f"{times[peer]:.4f} s", f"{times[peer] / times['mtgauge']:.1f}x"]
    )


def measure_paired_test(test: str, flag: str) -> None:
    with tempfile.TemporaryDirectory() as directory:
        reference, *systems = paths = [Path(directory, path.stem) for path in list_compressed_files()]
        for path, compressed_path in zip(paths, list_compressed_files(), strict=True):
            path.write_bytes(gzip.decompress(compressed_path.read_bytes()))
        print_speedup(
            f"compare --test {test}, 13 systems, BLEU and chrF",
            make_process_runner(
                "mtgauge", "compare", *systems, "-r", reference, "-l", "en-zh", "-m", "bleu,chrf", "--test", test
            ),
            f"sacrebleu {flag}",
            make_process_runner(
                "sacrebleu", reference, "-i", *systems, "-l", "en-zh", "-m", "bleu", "chrf", flag, "-f", "text"
            ),
        )


def list_compressed_files() -> list[Path]:
    return [TEST_SET / "ref.txt.gz", *sorted(TEST_SET.glob("sys/*"))]


def measure_array_statistics() -> None:
    import pandas as pd
    from scipy.stats import kendalltau

    corpus = TableFile(DATA / "human" / "wmt22-mqm.zh-en.jsonl.gz", scores=True).read()
    corpus = corpus.select_rows(np.flatnonzero(corpus.columns["is_human"] != 1))
    human, comet = corpus.human[corpus.grid], corpus.columns["COMET-22"][corpus.grid]
    a, b = np.triu_indices(len(human), 1)
    differences = (human[a] - human[b]).ravel(), (comet[a] - comet[b]).ravel()
    print_speedup(
        "acc_eq",
        lambda: acc_eq(human, comet),
        f"kendalltau, {len(differences[0]):,} values",
        lambda: kendalltau(*differences),
    )
    rng = np.random.default_rng(0)
    for row_count in (1000, 200_000):
        columns = rng.normal(size=(11, row_count)) + rng.normal(size=row_count)
        columns[:5] = columns[:5].round(2)  # lexical metrics tie often
        frame = pd.DataFrame(columns.T)
        print_speedup(
            f"three 11 x 11 matrices, {row_count:,} rows",
            lambda columns=columns: correlation_matrices(columns),
            "pandas corr",
            lambda frame=frame: [frame.corr(method) for method in METHODS],
        )


def measure_memory() -> None:
    """Measure the whole command on two systems of 1,000,000 distinct segments."""
    with tempfile.TemporaryDirectory() as directory:
        reference, *systems = paths = [Path(directory, name) for name in ("ref", "a", "b")]
        for path, compressed_path in zip(paths, list_compressed_files(), strict=False):
            lines = read_lines(compressed_path)
            with path.open("w", encoding="utf-8") as file:
                file.writelines(f"{lines[index % len(lines)]} {index}\n" for index in range(1_000_000))
        seconds, megabytes = measure_command(["compare", *systems, "-r", reference, "-l", "en-zh", "-m", "bleu,chrf"])
    print_row(["compare, 2 systems of 1,000,000 segments", f"{seconds:.1f} s", f"peak {megabytes:.0f} MB"])


BENCHMARKS = {
    "memory": measure_memory,
    "bootstrap": lambda: measure_paired_test("bootstrap", "--paired-bs"),
    "randomisation": lambda: measure_paired_test("randomisation", "--paired-ar"),
    "arrays": measure_array_statistics,
}

if __name__ == "__main__":
    print(f"{os.process_cpu_count()} CPUs")
    for name, run_benchmark in BENCHMARKS.items():
        if name in (sys.argv[1:] or BENCHMARKS):
            run_benchmark()
