"""The directory of a run: its manifest, and steps that are either complete or absent."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec

from mtgauge.bootstrapping.config import BootstrappingConfig
from mtgauge.bootstrapping.urls import resolve_link
from mtgauge.errors import InputError, emit_notice
from mtgauge.io.atomic import write_text
from mtgauge.io.input_file import InputFile
from mtgauge.io.resume_directory import ResumeDirectory
from mtgauge.models.hub import resolve_model_files


class _Manifest(msgspec.Struct):
    """`run.json`: every setting that a completed step depends on, by dotted TOML key."""

    settings: dict[str, Any]


@contextmanager
def lock_run_directory(config: BootstrappingConfig) -> Iterator[None]:
    """Lock the run directory, which must be new or have been created with the same inputs and settings."""
    settings = _flatten_config(config)
    with ResumeDirectory(config.run_directory, "run.json", "a bootstrapping run").lock_directory() as directory:
        if (manifest := directory.read_manifest(_Manifest)) is None:
            directory.write_manifest(_Manifest(settings))
            yield
            return
        keys = _find_changed_keys(settings, manifest.settings)
        if "model.checkpoints" in keys and manifest.settings.get("model.checkpoints") == _compute_v1_revisions(config):
            keys.remove("model.checkpoints")
        if keys == ["model.vocabulary"] and not (directory.path / "loop-0" / "untrained").exists():
            directory.write_manifest(_Manifest(settings))  # No completed step depends on it.
        elif keys:
            raise InputError(
                f"Cannot resume the run in {directory.path}: it was started with different {', '.join(keys)}. "
                "Restore the values in run.json, or set folder to a new directory."
            )
        else:
            emit_notice(f"Resuming the run in {directory.path}.")
        yield


def _flatten_config(config: BootstrappingConfig) -> dict[str, Any]:
    """Return the settings of the manifest. Input files are identified by content, so they may be moved."""
    values = json.loads(msgspec.json.encode(config, enc_hook=os.fspath))
    values["data"] = {key: [_hash_file(Path(path)) for path in paths or ()] for key, paths in values["data"].items()}
    checkpoints = config.model.checkpoints or ()
    values["model"]["checkpoints"] = [resolve_model_files(name).compute_revision() for name in checkpoints]
    settings: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            settings |= {f"{key}.{nested_key}": nested_value for nested_key, nested_value in value.items()}
        elif key not in ("folder", "loops", "controls"):  # More loops or controls only add steps.
            settings[key] = value
    return settings


def _find_changed_keys(new_settings: dict[str, Any], old_settings: dict[str, Any]) -> list[str]:
    # A manifest may hold another spelling of the same URL, such as one with a trailing slash.
    new, old = (
        settings | {"crawl.urls": [unquote(str(resolve_link(url))) for url in settings.get("crawl.urls", ())]}
        for settings in (new_settings, old_settings)
    )
    return [key for key in new | old if new.get(key) != old.get(key)]


def _compute_v1_revisions(config: BootstrappingConfig) -> list[str]:
    return [resolve_model_files(name).compute_v1_revision() for name in config.model.checkpoints or ()]


def _hash_file(path: Path) -> str:
    """Hash the lines of a file. Reading them also finds an invalid line before any training."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} must be a regular file.")
    digest = hashlib.sha256()
    for lines in InputFile(path).iter_line_blocks():
        digest.update(("\n".join(lines) + "\n").encode())
    return digest.hexdigest()


def run_step_once(directory: Path, write_outputs: Callable[[Path], object]) -> Path:
    """Return `directory`. If it is absent, `write_outputs` fills `NAME.partial`, which is kept if interrupted."""
    if not directory.is_dir():
        partial_directory = directory.with_name(f"{directory.name}.partial")
        partial_directory.mkdir(parents=True, exist_ok=True)
        for temporary_path in partial_directory.glob(".*.partial*"):  # Left by a process that was killed.
            temporary_path.unlink()
        write_outputs(partial_directory)
        for path in partial_directory.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        partial_directory.rename(directory)
    return directory


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(msgspec.to_builtins(value), indent=1, ensure_ascii=False) + "\n")


def read_json[T](path: Path, schema: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=schema)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged: {error}. Restore it, or set folder to a new directory.") from error
