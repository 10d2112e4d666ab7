"""Input texts for the benchmarks of the model metrics."""

import gzip
import json
import random

from timing import DATA


def load_rated_rows(name):
    """Load the machine translations of the dataset `name` in data/human."""
    with gzip.open(DATA / "human" / f"{name}.jsonl.gz") as lines:
        return [row for row in map(json.loads, lines) if not row.get("is_human")]


def sample_distinct_sources(name, size):
    """Sample `size` rows with distinct sources, so that no tool gains from deduplication."""
    rows = load_rated_rows(name)
    random.Random(0).shuffle(rows)
    rows = list({row["src"]: row for row in rows if row["mt"].strip() and row["mt"] != row["ref"]}.values())
    return [{key: row[key].strip() for key in ("src", "mt", "ref")} for row in rows[:size]]


def get_column(rows, key):
    return [row[key] for row in rows]
