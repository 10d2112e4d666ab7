"""The files of a model, in a local directory or on Hugging Face."""

import json
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from mtgauge.errors import InputError, import_optional
from mtgauge.models.fingerprint import compute_files_digest, compute_v1_digest

# Configurations, weights and vocabularies. Other files in a model's directory, such as logs, do not affect it.
_MODEL_FILE = re.compile(r".*\.(json|yaml|safetensors|bin|ckpt|model|spm)|(vocab|merges)\.txt")
_LEXICON_SUFFIXES = (".xml", ".gz", ".xz")
# NAME or OWNER/NAME, then a commit, tag, branch or pull request. A host name, port, path or key does not match.
_HUB_NAME = re.compile(r"[\w.-]+(/[\w.-]+)?(@(refs/pr/\d+|[\w.-]+))?", re.ASCII)
_HOST_NAME = re.compile(r"localhost|\d+(\.\d+){3}|([\w-]+\.)+[a-z]{2,}", re.IGNORECASE)
_API_KEY = re.compile(r"\b(hf_|gsk_|sk-|AIza)[\w-]*[A-Za-z0-9]{20}[\w-]*")
_UNKNOWN_MODEL_MESSAGE = "Model {!r} is neither a directory nor a name on Hugging Face."


class HubUnreachableError(InputError):
    """Hugging Face did not respond, or rejected the request."""


@dataclass(frozen=True)
class ModelFiles:
    """One revision of one model. Files are downloaded on first access, and a model that has loaded needs no network."""

    name: str
    directory: Path
    commit: str | None  # None for a local directory

    @property
    def label(self) -> str:
        """The name for a signature, which must not reveal a local path."""
        return self.name if self.commit else self.directory.resolve().name

    @property
    def base_name(self) -> str:
        """The name without its owner, also for a directory that is a snapshot in Hugging Face's cache."""
        directory = self.directory.resolve()
        is_snapshot = directory.parent.name == "snapshots"
        return directory.parents[1].name.rpartition("--")[2] if is_snapshot else directory.name

    def find_file(self, *names: str) -> Path | None:
        """Return the first of `names` that the model has, preferring one that is already on disk.

        Raises:
            HubUnreachableError: If it is unknown whether the model has a file.
        """
        paths = (self.directory / name for name in names if (self.directory / name).is_file())
        return next(filter(None, chain(paths, map(self._download_file, names if self.commit else ()))), None)

    def get_file(self, *names: str) -> Path:
        """Return the first of `names` as `find_file` does, and raise `InputError` if the model has none."""
        if path := self.find_file(*names):
            return path
        raise InputError(f"Model {self.name!r} has no {' or '.join(names)}.")

    def read_json(self, name: str, optional: bool = False) -> Any:
        """Parse the JSON file `name`. An `optional` file that is absent gives an empty dict."""
        path = self.find_file(name) if optional else self.get_file(name)
        try:
            return json.loads(path.read_bytes()) if path else {}
        except ValueError as error:
            raise InputError(f"{path} is not valid JSON: {error}") from error

    def compute_revision(self, extra_paths: Sequence[Path] = ()) -> str:
        """Return the short commit hash, or for a directory a hash of its model files and of `extra_paths`.

        Of the subdirectories, only the modules of modules.json count: others hold exports or training checkpoints.
        """
        if self.commit:
            return self.commit[:8]
        modules = self.read_json("modules.json", optional=True)
        directories = dict.fromkeys([self.directory, *(self.directory / module.get("path", "") for module in modules)])
        return compute_files_digest([*chain.from_iterable(map(list_model_files, directories)), *extra_paths])[:8]

    def compute_v1_revision(self) -> str:
        """Return the revision that version 1 of the stored formats has for these files. Use it only to migrate them."""
        return (self.commit or compute_v1_digest(self.directory))[:8]

    def _download_file(self, name: str) -> Path | None:
        import huggingface_hub as hub

        with suppress(hub.errors.CachedRepoTreeNotFoundError):  # `hf download` caches the list of a model's files.
            if all(file.path != name for file in hub.get_cached_repo_tree(self.name, revision=self.commit)):
                return None
        # huggingface_hub records an absent file only if the response has a header that mirrors may omit.
        absence_marker = self.directory.parents[1] / ".no_exist" / self.directory.name / f"{name}.mtgauge"
        try:
            path = _download_file(self.name, name, self.commit)
        except HubUnreachableError:
            if absence_marker.exists():
                return None
            raise
        if path is None:
            with suppress(OSError):
                absence_marker.parent.mkdir(parents=True, exist_ok=True)
                absence_marker.touch()
        return path


def resolve_model_files(model: str, marker: str = "config.json") -> ModelFiles:
    """Resolve `model`, a directory or a Hugging Face name with an optional `@revision`, that has the file `marker`."""
    directory = Path(model).expanduser()
    if directory.is_dir():
        files = ModelFiles(model, directory, None)
        files.get_file(marker)
        return files
    name, revision = _parse_hub_name(model)
    hub = import_optional("huggingface_hub", "neural", "A model metric")
    try:
        cached_path = hub.try_to_load_from_cache(name, marker, revision=revision)
    except ValueError as error:
        raise InputError(_UNKNOWN_MODEL_MESSAGE.format(model)) from error
    path = Path(cached_path) if isinstance(cached_path, str) else _download_file(name, marker, revision)
    if path is None:
        raise InputError(f"Model {model!r} is not a directory, and Hugging Face has no {marker} under that name.")
    # The cache names each snapshot's directory after its commit.
    return ModelFiles(name, path.parent, path.parent.name)


def list_model_files(directory: Path) -> list[Path]:
    """List the configurations, weights and vocabularies directly in `directory`."""
    return [path for path in sorted(directory.glob("*")) if _MODEL_FILE.fullmatch(path.name) and path.is_file()]


def get_file_state(*names: str | None) -> Hashable:
    """Return `(path, mtime_ns, size, ctime_ns)` per model file under `names`, as a cache key. A hub name has none."""
    paths = [Path(name).expanduser().absolute() for name in names if name]
    patterns = ("*", "checkpoints/*", "[0-9]_*/*")  # COMET's checkpoints, and sentence-transformers' modules
    children = [file for path in paths for pattern in patterns for file in sorted(path.glob(pattern))]
    files = [
        *paths,
        *(file for file in children if _MODEL_FILE.fullmatch(file.name) or file.suffix in _LEXICON_SUFFIXES),
    ]
    stats = [(file, file.stat()) for file in files if file.is_file()]
    return tuple((file, stat.st_mtime_ns, stat.st_size, stat.st_ctime_ns) for file, stat in stats)


def _parse_hub_name(model: str) -> tuple[str, str | None]:
    """Split `model` into name and revision. Anything else may hold a key, so it is neither sent nor quoted."""
    name, _, revision = model.partition("@")
    if _HUB_NAME.fullmatch(model) and not _HOST_NAME.fullmatch(revision) and not _API_KEY.search(model):
        return name, revision or None
    if not re.search(r"[@#?]|://", model):
        raise InputError(_UNKNOWN_MODEL_MESSAGE.format(_API_KEY.sub("...", model)))
    prefix = _API_KEY.sub("...", re.split(r"[@#?:]", model)[0])
    raise InputError(
        f"The model that starts with {prefix!r} is neither a directory nor a name on Hugging Face with an optional "
        "@revision (a commit, or a tag or branch without a slash). An endpoint, where one is accepted, needs a scheme: "
        "MODEL@http://HOST:PORT/v1."
    )


def _download_file(model: str, name: str, revision: str | None) -> Path | None:
    import huggingface_hub as hub
    from huggingface_hub import errors

    try:
        if hub.try_to_load_from_cache(model, name, revision=revision) is hub._CACHED_NO_EXIST:
            return None
        return Path(hub.hf_hub_download(model, name, revision=revision))
    except errors.RemoteEntryNotFoundError:
        return None
    except errors.GatedRepoError as error:
        raise InputError(
            f"Model {model!r} is gated: accept its Hugging Face license and run 'hf auth login'."
        ) from error
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError) as error:
        raise InputError(_UNKNOWN_MODEL_MESSAGE.format(model)) from error
    except Exception as error:  # huggingface_hub propagates the exceptions of its HTTP library.
        cause = error.__cause__ or error
        # A mirror may respond 404 without the header that marks a missing file.
        if isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code == 404:
            return None
        reason = str(cause).strip().partition("\n")[0].removesuffix(": None.")
        raise HubUnreachableError(
            f"Cannot download {name} of model {model!r} ({reason}). "
            "Check the name and the network, or pass a directory that contains the model."
        ) from error
