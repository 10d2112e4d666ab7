"""Time `mtgauge filter` against OpusFilter on the same rules, and measure its memory as the corpus grows.

python benchmarks/filter_speed.py speed PATH/TO/opusfilter
python benchmarks/filter_speed.py basic PATH/TO/opusfilter
python benchmarks/filter_speed.py memory
python benchmarks/filter_speed.py tmx
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from timing import DATA, make_process_runner, measure_best_times, print_row

import mtgauge
from mtgauge.io.input_file import read_lines

CHECKS = [
    {"LengthFilter": {"unit": "char", "min_length": 1, "max_length": 250_000}},
    {"CharacterScoreFilter": {"scripts": ["Latin", "Han"], "thresholds": [0.2, 0.2]}},
    {"SimilarityFilter": {"threshold": 0.9}},
]
FURTHER_CHECKS = [
    {"LengthRatioFilter": {"unit": "char", "threshold": 9}},
    {"LanguageIDFilter": {"languages": ["en", "zh"], "id_method": "langid", "thresholds": [0, 0]}},
    {"NonZeroNumeralsFilter": {"threshold": 0.5}},
    {"HtmlTagFilter": {}},
    {"RepetitionFilter": {}},
]
BASIC_NAMES = "empty,copy,wrong_script,duplicate"


def write_corpus(directory: Path, size: int) -> list[Path]:
    """Write news pairs made distinct by a suffix, 8% of them corrupted, and truncated round trips."""
    pairs = list(zip(*(read_lines(DATA / f"train/wmt-news-zh-en/all.{s}.txt.gz") for s in ("en", "zh")), strict=True))
    rng, paths = random.Random(0), [directory / name for name in ("all.en", "all.zh", "back.en")]
    with paths[0].open("w") as sources, paths[1].open("w") as targets, paths[2].open("w") as round_trips:
        for number in range(size):
            source, target = rng.choice(pairs)
            source = f"{source} {''.join(chr(ord('A') + int(digit)) for digit in str(number))}"
            corrupted_pairs = [(source, ""), (source, source), (target, source), pairs[0]]
            source, target = rng.choice(corrupted_pairs) if rng.random() < 0.08 else (source, target)
            sources.write(f"{source}\n")
            targets.write(f"{target}\n")
            round_trips.write(f"{source[rng.randrange(40) :]}\n")
    return paths


def measure_speed(directory: Path, opusfilter: str, names: str = "") -> None:
    """Time the checks `names`, which are `BASIC_NAMES` or by default all, and their counterparts in OpusFilter."""
    filters = CHECKS if names else CHECKS + FURTHER_CHECKS
    steps = [
        {"type": "remove_duplicates", "parameters": {"inputs": ["all.en", "all.zh"], "outputs": ["u.en", "u.zh"]}},
        {"type": "filter", "parameters": {"inputs": ["u.en", "u.zh"], "outputs": ["o.en", "o.zh"], "filters": filters}},
    ]
    (directory / "steps.yaml").write_text(json.dumps({"common": {"output_directory": str(directory)}, "steps": steps}))
    outputs = [directory / "m.en", directory / "m.zh"]
    print_row(["pairs", "OpusFilter", "mtgauge filter", "ratio", "mtgauge.filter()", "kept by each"])
    for size in (1000, 100_000):
        files = write_corpus(directory, size)[:2]
        peer = [opusfilter, "--overwrite", directory / "steps.yaml"]
        times = measure_best_times(
            {
                "peer": lambda peer=peer: subprocess.run(peer, check=True, capture_output=True),
                "command": make_process_runner(
                    "mtgauge", "filter", *files, "-l", "en-zh", f"--checks={names}", "--output", *outputs
                ),
                "python": lambda files=files: mtgauge.filter(*files, outputs, lang="en-zh", checks=names),
            },
            seconds=2,
        )
        kept_counts = " and ".join(f"{len(read_lines(directory / name)):,}" for name in ("o.en", "m.en"))
        peer_time, command, python = (f"{seconds:.3g} s" for seconds in times.values())
        print_row([f"{size:,}", peer_time, command, f"{times['peer'] / times['command']:.1f}x", python, kept_counts])


def measure_memory(directory: Path) -> None:
    print_row(["pairs", "CPU time", "peak memory"])
    for size in (200_000, 2_000_000):
        source, target, back = write_corpus(directory, size)
        ranking = ["--round-trips", back, "--keep", str(size // 10), "--output", directory / "m.en", directory / "m.zh"]
        command = [sys.executable, "-m", "mtgauge", "filter", source, target, "-l", "en-zh", *ranking]
        print_usage(size, command)


def measure_tmx(directory: Path) -> None:
    from check_speed import build_pairs, write_tmx

    path, size = directory / "all.tmx", 1_000_000
    write_tmx(path, islice(cycle(build_pairs(100_000, None)), size))
    # The units repeat, so `duplicate` leaves a tenth of them to write.
    print_usage(size, [sys.executable, "-m", "mtgauge", "filter", path, "--output", directory / "clean.tmx"])


def print_usage(size: int, command: list[object]) -> None:
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    print_row([f"{size:,}", f"{usage.ru_utime + usage.ru_stime:.1f} s", f"{usage.ru_maxrss / 1024:.0f} MB"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        modes = {"speed": measure_speed, "basic": partial(measure_speed, names=BASIC_NAMES)}
        (modes | {"memory": measure_memory, "tmx": measure_tmx})[sys.argv[1]](Path(temporary_directory), *sys.argv[2:])
