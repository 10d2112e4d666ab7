"""The score cache: a first run on ten systems, a rerun after one of them is replaced, and a fully cached run.

Each run is a whole process. The replacement is an eleventh system of WMT21 English-German, so nearly all of its
rows are new; in the second rerun, a tenth of another system's rows change.

    python benchmarks/score_cache.py [--metric NAME] [--model NAME] [--segments N]
"""

import argparse
import csv
import os
import resource
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

from neural_data import load_rated_rows
from timing import measure_time, print_row


def load_columns(segment_count):
    """Return the sources, the references and the hypotheses of 11 systems, for segments that all of them have."""
    rows_by_system = defaultdict(dict)
    for row in load_rated_rows("wmt21-mqm.en-de"):
        rows_by_system[row["system"]][row["src"], row["ref"]] = row["mt"]
    systems = [rows for _, rows in sorted(rows_by_system.items())[:11]]
    keys = [key for key in systems[0] if all(key in rows for rows in systems)][:segment_count]
    return *zip(*keys, strict=True), [[rows[key] for key in keys] for rows in systems]


def run_command(label, command, first_time=None):
    """Print the times of `command`, and return its wall time and its segment scores by system."""
    start = resource.getrusage(resource.RUSAGE_CHILDREN)
    wall_time = measure_time(partial(subprocess.run, command, check=True, capture_output=True))
    end = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_time = end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime
    print_row([label, f"{wall_time:.2f}", f"{cpu_time:.2f}", f"{wall_time / (first_time or wall_time):.1%}"])
    scores = defaultdict(list)
    with Path("scores.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            scores[row["system"]].append(float(row[command[command.index("--metrics") + 1]]))
    return wall_time, scores


def write_lines(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--metric", default="semantic")
    parser.add_argument("--model", help="The default is the metric's own.")
    parser.add_argument("--segments", type=int)
    arguments = parser.parse_args()
    sources, references, systems = load_columns(arguments.segments)
    names = [f"system{index}.txt" for index in range(10)]
    command = [sys.executable, "-m", "mtgauge", "score", *names, "-r", "ref.txt", "-s", "src.txt", "-l", "en-de"]
    command += ["--segments", "scores.tsv", *(["-o", f"model={arguments.model}"] if arguments.model else [])]
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ.update(MTGAUGE_CACHE=directory, MTGAUGE_NO_CACHE="0")
        for name, lines in zip(["src.txt", "ref.txt", *names], [sources, references, *systems[:10]], strict=True):
            write_lines(name, lines)
        print(f"{arguments.metric}, 10 systems of {len(sources):,} segments\n")
        print_row(["Run", "Wall time, s", "CPU time, s", "Of the first run's wall time"])
        print_row(["---"] * 4)
        command += ["--metrics", arguments.metric]
        first_time, first = run_command("First", command)
        cached = [run_command("Fully cached", command, first_time)[1] for _ in range(3)]
        write_lines(names[0], systems[10])
        _, replaced = run_command("One system replaced", command, first_time)
        write_lines(names[1], [f"{line} Ja." if index % 10 == 0 else line for index, line in enumerate(systems[1])])
        _, edited = run_command("A tenth of one system changed", command, first_time)
        _, expected = run_command("The same with --no-cache", [*command, "--no-cache"], first_time)
    assert all(scores == first for scores in cached)
    assert list(replaced.values())[1:] == list(first.values())[1:]
    differences = [abs(a - b) for name in expected for a, b in zip(edited[name], expected[name], strict=True)]
    print(
        f"\nUnchanged systems have identical scores. The largest difference from --no-cache is {max(differences):.1e}."
    )


if __name__ == "__main__":
    main()
