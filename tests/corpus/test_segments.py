"""Files of segment scores, read back by Polars."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from mtgauge.corpus.corpus import stack_systems
from mtgauge.corpus.segment_scores import join_segments, write_segments

READERS = {
    "tsv": lambda path: pl.read_csv(path, separator="\t"),
    "csv": pl.read_csv,
    "jsonl": pl.read_ndjson,
    "parquet": lambda path: pl.read_parquet(path).fill_nan(None),
}


@pytest.mark.parametrize("suffix", READERS)
def test_write_segments_round_trips_special_characters_and_numbers(tmp_path, suffix):
    system, ids = 'a,"b"\t]null[', ["x\ny", "],[", "null 3"]
    corpus = replace(stack_systems({system: ["", "", ""]}), seg_ids=ids)
    scores = {"chrf++": np.array([1 / 3, np.nan, 1e-300]), "a, b": np.array([100.0, -0.5, 1e22])}
    write_segments(tmp_path / f"s.{suffix}", corpus, scores)
    expected = {"system": [system] * 3, "seg_id": ids, "chrf++": [1 / 3, None, 1e-300], "a, b": [100, -0.5, 1e22]}
    assert READERS[suffix](tmp_path / f"s.{suffix}").to_dict(as_series=False) == expected


def test_join_segments_casts_mixed_parquet_ids_to_strings(tmp_path):
    chunk_paths = [tmp_path / "1.parquet", tmp_path / "2.parquet"]
    for path, seg_id in zip(chunk_paths, (7, "7b"), strict=True):
        write_segments(path, replace(stack_systems({"a": [""]}), seg_ids=[seg_id]), {"bleu": np.ones(1)})
    join_segments(chunk_paths, tmp_path / "all.parquet")
    assert pl.read_parquet(tmp_path / "all.parquet").rows() == [("a", "7", 1), ("a", "7b", 1)]
