"""Scoring the chunks of a long job so that it can resume after an interruption.

The job directory, in format version 1:

    job.json              {"format": 1, "inputs": [SHA-256 of each file], "settings": [layout, lang, signatures]}
    chunk-N.json          {"totals": {system: {metric: [numbers]}}, "drifts": {system: notice}}, and
                          optionally "off_target": {system: count};
                          with several language pairs, one such object for each under "by_lang"
    chunk-N.tsv           the chunk's segment scores, in the format of the output
    batch-N-NAME-M.npz    statistics of batch M of unfinished chunk N, for the model metrics whose first is NAME
"""

import hashlib
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mtgauge.arrays import Float64Array, IndexArray
from mtgauge.corpus.corpus import Corpus
from mtgauge.corpus.segment_scores import get_segment_format, join_segments
from mtgauge.errors import InputError
from mtgauge.io.atomic import FilePath, write_atomically, write_text
from mtgauge.io.input_file import InputFile
from mtgauge.io.resume_directory import ResumeDirectory
from mtgauge.metrics.base import Metric, parse_signature
from mtgauge.metrics.batch import Batch
from mtgauge.progress import track_progress
from mtgauge.scoring.engine import Engine
from mtgauge.scoring.executors import Executor
from mtgauge.scoring.pair_run import ChunkSummary
from mtgauge.scoring.work_list import SegmentOutput

_OWNED_FILES = r"(chunk-\d+|joined)\.(json|tsv|csv|jsonl|parquet)|batch-\d+-.+-\d+\.npz"
_RESTART = "restart=True (--restart)"


class _Manifest(msgspec.Struct):
    input_digests: list[str] = msgspec.field(name="inputs")
    settings: list[Any]


class _StoredChunk(msgspec.Struct):
    totals: dict[str, dict[str, list[float | None]]] = {}
    misalignments: dict[str, str] = msgspec.field(name="drifts", default={})
    off_target: dict[str, int] = {}
    by_lang: dict[str, _StoredChunk] = {}


class JobCheckpoint:
    """The directory of one job, which writes its segment scores to `output`."""

    def __init__(self, path: FilePath, output: SegmentOutput) -> None:
        self._directory = ResumeDirectory(Path(path), "job.json", "a scoring job", _OWNED_FILES)
        self._output, self._segments = output, output.path

    @contextmanager
    def open_job(self, files: Sequence[InputFile], layout: list[Any], engine: Engine, restart: bool) -> Iterator[None]:
        """Lock the directory. If the block succeeds, write the segment scores and delete the directory.

        Raises:
            InputError: The directory holds a job with other `files`, `layout` or metrics, and `restart` is off.
        """
        if self._output.with_text:
            layout = [*layout, "with_text"]
        settings = msgspec.json.decode(msgspec.json.encode([*layout, list(engine.signatures.items())]))
        manifest = _Manifest(list(map(_compute_digest, files)), settings)
        with self._directory.lock_directory() as directory:
            saved = directory.read_manifest(_Manifest)
            if restart:
                directory.delete_files()
            elif saved and (difference := _describe_difference(saved, manifest, engine.metrics)):
                raise InputError(
                    f"{directory.path} holds an unfinished job {difference}. "
                    f"Run that job again to finish it, or set {_RESTART} to discard it."
                )
            directory.write_manifest(manifest)
            yield
            if self._segments:
                # Joined inside the directory, so that a kill leaves no temporary file beside the output.
                joined_path = self._get_segments_path("joined")
                part_paths = [self._get_segments_path(f"chunk-{index}") for index in range(engine.chunk_count)]
                join_segments(part_paths, joined_path)
                with write_atomically(self._segments) as temporary_path:
                    shutil.move(joined_path, temporary_path)
            directory.delete_directory()

    def score_chunks(self, engine: Engine, executor: Executor) -> None:
        """Add every chunk to `engine`: from the directory if it is finished, else by scoring and saving it."""
        with track_progress("Scoring", engine.row_count) as advance:
            for chunk_index, chunk in enumerate(engine.iter_chunks()):
                path = self._directory.path / f"chunk-{chunk_index}.json"
                if path.exists() and (not self._segments or self._get_segments_path(path.stem).exists()):
                    _add_stored_chunk(engine, path)
                else:
                    self._score_chunk(engine, chunk, partial(self._execute_with_saving, executor, chunk_index), path)
                    self._directory.delete_files(rf"batch-{chunk_index}-.+-\d+\.npz")
                advance(len(chunk))

    def _score_chunk(self, engine: Engine, chunk: Corpus, executor: Executor, summary_path: Path) -> None:
        results, summaries = engine.score_chunk(chunk, executor)
        if self._segments:
            self._output.write_results(results, self._get_segments_path(summary_path.stem))
        by_lang = {str(lang): _convert_to_stored(summary) for lang, summary in summaries.items()}
        stored = _StoredChunk(by_lang=by_lang) if len(engine.runs) > 1 else by_lang.popitem()[1]
        write_text(summary_path, msgspec.json.encode(stored).decode())

    def _execute_with_saving(
        self, executor: Executor, chunk_index: int, metrics: Sequence[Metric], batch: Batch, parts: Sequence[IndexArray]
    ) -> Iterator[list[Float64Array]]:
        """Run `executor`, and save each batch of the metrics that are not threaded: their chunk can take an hour."""
        if metrics[0].threaded:
            yield from executor(metrics, batch, parts)
            return
        prefix = f"batch-{chunk_index}-{metrics[0].name}"
        paths = [self._directory.path / f"{prefix}-{index}.npz" for index in range(len(parts))]
        saved_count = next((index for index, path in enumerate(paths) if not path.exists()), len(paths))
        for path in paths[:saved_count]:
            with np.load(path) as saved:
                yield [metric.migrate_statistics(rows) for metric, rows in zip(metrics, saved.values(), strict=True)]
        for path, statistics in zip(paths[saved_count:], executor(metrics, batch, parts[saved_count:]), strict=True):
            with write_atomically(path) as temporary_path:
                np.savez(temporary_path, *statistics)
            yield statistics

    def _get_segments_path(self, stem: str) -> Path:
        return self._directory.path / f"{stem}{get_segment_format(str(self._segments))}"


def _describe_difference(saved: _Manifest, current: _Manifest, metrics: Mapping[str, Metric]) -> str | None:
    """Return how the saved job differs from the current one, or None if it can resume. The release may differ."""
    if saved.input_digests != current.input_digests:
        return "whose input files have changed"
    saved_signatures, signatures = dict(saved.settings[-1]), dict(current.settings[-1])
    if saved.settings[:-1] != current.settings[:-1] or list(saved_signatures) != list(signatures):
        return "with other settings: its metrics, language or input options differ"
    for name, metric in metrics.items():
        old, new = metric.migrate_settings(parse_signature(saved_signatures[name])), parse_signature(signatures[name])
        if keys := [key for key in old | new if key != "version" and old.get(key) != new.get(key)]:
            changes = ", ".join(f"{key} was {old.get(key, 'unset')} and is {new.get(key, 'unset')}" for key in keys)
            return f"with other settings, which change the statistics of {name}: {changes}"
    return None


def _convert_to_stored(summary: ChunkSummary) -> _StoredChunk:
    totals = {system: {name: row.tolist() for name, row in rows.items()} for system, rows in summary.totals.items()}
    return _StoredChunk(totals, summary.misalignments, summary.off_target_counts)


def _add_stored_chunk(engine: Engine, path: Path) -> None:
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_StoredChunk)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged: {error}. Set {_RESTART} to discard the unfinished job.") from error
    for lang, run in engine.runs.items():
        part = stored.by_lang.get(str(lang), stored)
        totals = {
            system: {
                name: run.metrics[name].migrate_statistics(np.array(row, np.float64)) for name, row in rows.items()
            }
            for system, rows in part.totals.items()
        }
        run.add_summary(ChunkSummary(totals, part.misalignments, part.off_target))


def _compute_digest(file: InputFile) -> str:
    with file.path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
