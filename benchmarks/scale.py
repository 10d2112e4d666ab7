"""Measure time and peak memory of `mtgauge score -m lexical --segments` on 200,000 and 2,000,000 distinct pairs."""

import json
import subprocess
import sys
import tempfile
from contextlib import chdir
from itertools import islice, product
from pathlib import Path

from timing import DATA, measure_command, print_row

from mtgauge.io.input_file import read_lines


def write_pairs(directory: Path, count: int) -> None:
    """Write `count` real pairs, each made distinct by a numeric suffix on both sides."""
    source = DATA / "outputs/wmt22.uk-en"
    pairs = list(zip(read_lines(min((source / "sys").iterdir())), read_lines(source / "ref.txt.gz"), strict=True))
    with (
        (directory / "hyp").open("w") as hyp,
        (directory / "ref").open("w") as ref,
        (directory / "t.jsonl").open("w") as table,
    ):
        for number, (_, pair) in enumerate(islice(product(range(count), pairs), count)):
            hypothesis, reference = (f"{text} {number}" for text in pair)
            hyp.write(f"{hypothesis}\n")
            ref.write(f"{reference}\n")
            table.write(json.dumps({"mt": hypothesis, "ref": reference}) + "\n")
    code = "import polars; polars.scan_ndjson('t.jsonl').sink_parquet('t.parquet')"
    subprocess.run([sys.executable, "-c", code], cwd=directory, check=True)


INPUTS = {
    "text": "hyp -r ref --segments out.tsv",
    "jsonl": "--table t.jsonl --segments out.jsonl",
    "parquet": "--table t.parquet --segments out.parquet",
}
for count in (200_000, 2_000_000):
    with tempfile.TemporaryDirectory() as temporary_directory, chdir(temporary_directory):
        write_pairs(Path(temporary_directory), count)
        for input_format in sys.argv[1:] or INPUTS:
            seconds, megabytes = measure_command(["score", "-m", "lexical", *INPUTS[input_format].split()])
            print_row([input_format, f"{count:,}", f"{seconds:.1f} s", f"{megabytes:.0f} MB"])
