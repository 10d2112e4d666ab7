"""Accuracy, speed and memory of `--resegment`.

    python benchmarks/resegment.py accuracy [SYSTEM_COUNT]
    python benchmarks/resegment.py speed [MWERALIGN]

`accuracy` joins the lines of each WMT22 output into one text (by spaces; Chinese by nothing), and aligns it to the
whole reference without document ids. A boundary counts as restored if it is at exactly the original character.
`speed` times whole processes beside mweralign, whose command is MWERALIGN, by default the one on PATH.
"""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from itertools import accumulate
from pathlib import Path

from timing import DATA, measure_command, measure_time, print_row

import mtgauge
from mtgauge.corpus.resegmentation import resegment_text
from mtgauge.io.input_file import read_lines

OUTPUTS = DATA / "outputs"


def join_lines(lines: list[str], directory: Path) -> str:
    """Remove the line breaks of an output."""
    return ("" if directory.name.endswith("-zh") else " ").join(map(str.strip, lines))


def compute_recovery(lines: list[str], segments: list[str]) -> float:
    """Return the percentage of the boundaries between `lines` that `segments` has at the same index and character."""
    expected, actual = (list(accumulate(len("".join(t.split())) for t in texts))[:-1] for texts in (lines, segments))
    return 100 * sum(left == right for left, right in zip(expected, actual, strict=True)) / len(expected)


def measure_accuracy(system_count: int | None) -> None:
    """Print the restored boundaries and the change of corpus chrF for each pair."""
    print_row(["Test set", "Systems", "Boundaries restored, mean", "minimum", "chrF change, mean", "largest"])
    for directory in sorted(OUTPUTS.glob("wmt22.*")):
        references, recoveries, changes = read_lines(directory / "ref.txt.gz"), [], []
        for path in sorted((directory / "sys").iterdir())[:system_count]:
            lines = read_lines(path)
            segments = resegment_text(join_lines(lines, directory), references)
            results = mtgauge.score({"original": lines, "resegmented": segments}, references, "chrf")
            recoveries.append(compute_recovery(lines, segments))
            changes.append(results["resegmented"]["chrf"].score - results["original"]["chrf"].score)
        count = len(changes)
        figures = [sum(recoveries) / count, min(recoveries), sum(changes) / count, max(changes, key=abs)]
        print_row([directory.name, count, *(f"{figure:.2f}" for figure in figures)])


def write_inputs(directory: Path, scratch: Path, system_count: int) -> list[str]:
    """Write the outputs of `system_count` systems as one line, and as many copies of the reference."""
    lines = [line for path in sorted((directory / "sys").iterdir())[:system_count] for line in read_lines(path)]
    (scratch / "hyp.txt").write_text(join_lines(lines, directory) + "\n", encoding="utf-8")
    references = read_lines(directory / "ref.txt.gz") * system_count
    (scratch / "ref.txt").write_text("\n".join(references) + "\n", encoding="utf-8")
    return lines


def measure_speed(mweralign: str, scratch: Path) -> None:
    """Print the time of `score --resegment -m chrf` beside that of mweralign, which only aligns."""
    hypothesis, reference, output = scratch / "hyp.txt", scratch / "ref.txt", scratch / "mweralign.txt"
    arguments = ["score", hypothesis, "-r", reference, "--resegment", "-m", "chrf"]
    print_row(["Test set", "mtgauge s", "MB", "mweralign s", "Ratio", "mweralign's boundaries restored"])
    for name, options in {"wmt22.ru-en": ["-m", "none"], "wmt22.en-zh": ["-m", "cj", "-l", "zh"]}.items():
        lines = write_inputs(OUTPUTS / name, scratch, 1)
        seconds, megabytes = min(measure_command(arguments) for _ in range(3))
        command = [mweralign, "-r", str(reference), "-t", str(hypothesis), "-o", str(output), *options]
        peer_seconds = measure_time(partial(subprocess.run, command, check=True, capture_output=True))
        recovery = compute_recovery(lines, read_lines(output))
        print_row([name, *(f"{x:.2f}" for x in (seconds, megabytes, peer_seconds, peer_seconds / seconds, recovery))])
    word_count = len(" ".join(write_inputs(OUTPUTS / "wmt22.ru-en", scratch, 3)).split())
    print_row([f"{word_count:,} words in one piece", *(f"{x:.2f}" for x in measure_command(arguments))])


if __name__ == "__main__":
    warnings.simplefilter("ignore", mtgauge.Notice)
    match sys.argv[1:]:
        case ["accuracy", *counts]:
            measure_accuracy(int(counts[0]) if counts else None)
        case ["speed", *commands]:
            with tempfile.TemporaryDirectory() as scratch_directory:
                measure_speed(commands[0] if commands else "mweralign", Path(scratch_directory))
        case _:
            sys.exit(__doc__)
