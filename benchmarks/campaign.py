"""Time `compare` on several language pairs against one run per pair, and on all pairs of 200 systems.

Usage: python benchmarks/campaign.py DATASET_DIRECTORY...
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def run_compare(*arguments: object) -> tuple[dict, float, float, float]:
    """Return the JSON document, the wall-clock and CPU time in seconds, and the peak memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "mtgauge", "compare", *map(str, arguments), "-f", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return json.loads(output), time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def get_scores(document: dict) -> dict:
    return {
        system["name"]: {name: entry["score"] for name, entry in system["scores"].items()}
        for system in document["systems"]
    }


def measure_campaign(directories: list[str]) -> None:
    document, wall_time, cpu_time, memory = run_compare(*directories)
    documents, wall_times, cpu_times, _ = zip(*map(run_compare, directories), strict=True)
    equal_count = sum(
        part["scores"] == get_scores(alone) for part, alone in zip(document["by_lang"], documents, strict=True)
    )
    print(f"One run: {wall_time:.1f} s, {cpu_time:.1f} s of CPU, {memory:.0f} MB")
    print(f"Separate runs: {sum(wall_times):.1f} s, {sum(cpu_times):.1f} s of CPU")
    print(f"Language pairs with equal scores: {equal_count} of {len(documents)}")


def measure_all_pairs() -> None:
    rng, words = random.Random(0), [f"word{index}" for index in range(2000)]
    references = [rng.choices(words, k=15) for _ in range(500)]
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, f"{index}.txt") for index in range(201)]
        for index, path in enumerate(paths):
            lines = ([rng.choice(words) if rng.random() < index / 400 else word for word in row] for row in references)
            path.write_text("".join(" ".join(line) + "\n" for line in lines))
        _, wall_time, cpu_time, memory = run_compare(*paths[1:], "-r", paths[0], "--all-pairs")
    print(f"All pairs of 200 systems of 500 segments: {wall_time:.1f} s, {cpu_time:.1f} s of CPU, {memory:.0f} MB")


if __name__ == "__main__":
    measure_all_pairs()
    if sys.argv[2:]:
        measure_campaign(sys.argv[1:])
