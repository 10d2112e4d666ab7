"""Benchmark input files of any size, as sentences or paragraphs."""

import json
from itertools import islice, product
from pathlib import Path

from neural_data import load_rated_rows
from timing import DATA

from mtgauge.io.input_file import read_lines

SENTENCES_PER_PARAGRAPH = 8


def write_texts(
    directory: Path, name: str, segment_count: int, system_count: int = 1, paragraphs: bool = False
) -> None:
    """Write `src`, `ref`, `sys0`... from the set `name` in `DATA/outputs`. Repeated lines get a numeric suffix."""
    source = DATA / "outputs" / name
    paths = {"src": source / "src.txt.gz", "ref": source / "ref.txt.gz"}
    paths |= {f"sys{index}": path for index, path in enumerate(sorted(source.glob("sys/*"))[:system_count])}
    size = SENTENCES_PER_PARAGRAPH if paragraphs else 1
    for column, path in paths.items():
        copies = islice(product(range(segment_count), read_lines(path)), segment_count * size)
        lines = [f"{line} {copy}" if copy else line for copy, line in copies]
        joined = (" ".join(lines[start : start + size]) + "\n" for start in range(0, len(lines), size))
        (directory / column).write_text("".join(joined), encoding="utf-8")


def write_rated_table(directory: Path, name: str, segment_count: int) -> None:
    """Write `rated.jsonl` with every system's translations of `segment_count` sources from a set in `DATA/human`."""
    by_segment = {}
    for row in load_rated_rows(name):
        by_segment.setdefault(row["seg_id"], []).append(row)
    with (directory / "rated.jsonl").open("w", encoding="utf-8") as table:
        for seg_id, (copy, rows) in enumerate(
            islice(product(range(segment_count), by_segment.values()), segment_count)
        ):
            for row in rows:
                texts = {key: f"{row[key]} {copy}" if copy else row[key] for key in ("src", "mt", "ref")}
                record = {"system": row["system"], "seg_id": seg_id, "human": row["human"], **texts}
                table.write(json.dumps(record, ensure_ascii=False) + "\n")
