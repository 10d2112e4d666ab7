"""Timing utilities, and the location of the benchmark data.

Set MTGAUGE_BENCHMARK_DATA to the data directory. The default is `../shared/data`, relative to the repository.
Importing this module disables the score cache, for subprocesses too.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

os.environ["MTGAUGE_NO_CACHE"] = "1"
DATA = Path(os.environ.get("MTGAUGE_BENCHMARK_DATA") or Path(__file__).parents[2] / "shared" / "data").resolve()
# A child's peak memory starts at its parent's size, so a small intermediate process starts the command.
_MEASURE_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure_best_times(functions: Mapping[str, Callable[[], object]], seconds: float = 1.0) -> dict[str, float]:
    """Return each function's minimum wall time. The calls are interleaved until each function has run for `seconds`."""
    times: dict[str, list[float]] = {name: [] for name in functions}
    while pending := [name for name in functions if sum(times[name]) < seconds]:
        for name in pending:
            times[name].append(measure_time(functions[name]))
    return {name: min(runs) for name, runs in times.items()}


def measure_time(function: Callable[[], object]) -> float:
    """Return the wall time of one call to `function`."""
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def make_process_runner(program: str, *arguments: object) -> Callable[[], object]:
    """Return a function that runs `program`, from this virtual environment, as a subprocess."""
    command = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    return lambda: subprocess.run(command, check=True, capture_output=True)


def measure_command(arguments: Sequence[object]) -> tuple[float, float]:
    """Return the wall time in seconds and the peak memory in megabytes of one `mtgauge` command."""
    command = [sys.executable, "-S", "-c", _MEASURE_SCRIPT, sys.executable, "-m", "mtgauge", *map(str, arguments)]
    seconds, kilobytes = subprocess.run(command, check=True, capture_output=True).stdout.split()
    return float(seconds), int(kilobytes) / 1024


def print_row(cells: Sequence[object]) -> None:
    """Print one row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
