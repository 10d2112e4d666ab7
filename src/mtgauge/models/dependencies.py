"""The state of all that a model's outputs depend on: files, Hugging Face revisions, installed code and the host.

Nothing here imports PyTorch or huggingface_hub, since either takes longer than a run whose rows are all cached.
"""

import hashlib
import os
import platform
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from mtgauge.models.hub import ModelFiles, get_file_state

_START_TIME_NS = time.time_ns()
# A file can change twice within its timestamp resolution: 2 s on FAT, and a clock tick where there are fractions.
_COARSE_RESOLUTION_NS, _FINE_RESOLUTION_NS = 2_000_000_000, 20_000_000
_PACKAGES = ("checks", "corpus", "io", "kernels", "metrics", "models", "scoring", "text", "translation")
_SOURCE_SUFFIXES = (".py", ".json", ".toml", ".txt", ".safetensors")
_LIBRARIES = frozenset(
    {"ctranslate2", "fonttools", "icu4py", "langcodes", "language_data", "numpy", "py3langid", "pystemmer"}
    | {"rapidfuzz", "regex", "scipy", "sentencepiece", "simplemma", "tokenizers", "torch", "transformers", "wn"}
)
_BACKEND_VARIABLE_PREFIXES = ("ATEN_", "CT2_", "CUDA_VISIBLE_", "DNNL_", "HIP_VISIBLE_", "NVIDIA_", "ONEDNN_")

_first_digests: dict[str, str] = {}


def list_model_dependencies(name: str, files: ModelFiles) -> list[str | None]:
    """List `name`, which resolved to `files`, and for a directory each of its modules and its model card."""
    if files.commit:
        return [name]
    modules = files.read_json("modules.json", optional=True)
    paths = ["", "README.md", *(module.get("path", "") for module in modules)]
    return [name, *(str(files.directory / path) for path in dict.fromkeys(paths))]


def compute_dependency_digest(names: Sequence[str]) -> str:
    """Hash the file metadata or the commit of each path or Hugging Face name in `names`."""
    paths = [os.path.realpath(path) for name in names if (path := Path(name).expanduser()).exists()]
    state = paths, get_file_state(*names), list(map(read_hub_commit, names))
    return hashlib.sha256(repr(state).encode()).hexdigest()


def is_unchanged_since_start(names: Sequence[str]) -> bool:
    """Return whether `names` are as they were before this process loaded them. Call it after every load."""
    digests = {name: compute_dependency_digest([name]) for name in names}
    first_digests = {name: _first_digests.setdefault(name, digest) for name, digest in digests.items()}
    change_times = [ctime_ns for *_, ctime_ns in cast(Any, get_file_state(*names))]
    return digests == first_digests and all(
        ctime_ns + (_FINE_RESOLUTION_NS if ctime_ns % 10**9 else _COARSE_RESOLUTION_NS) < _START_TIME_NS
        for ctime_ns in change_times
    )


def read_hub_commit(name: str) -> str | None:
    """Return the commit that Hugging Face's cache has for the branch or tag of `name`, or None."""
    repository, _, revision = name.partition("@")
    path = _get_hub_cache_directory() / f"models--{repository.replace('/', '--')}" / "refs" / (revision or "main")
    with suppress(OSError, ValueError):
        return path.read_text()
    return None


def describe_host() -> list[object]:
    """Return what determines the device and the instruction set that PyTorch selects."""
    variables = sorted(item for item in os.environ.items() if item[0].startswith(_BACKEND_VARIABLE_PREFIXES))
    return [platform.node(), platform.machine(), Path("/dev/nvidiactl").exists(), variables]


@cache
def compute_code_digest() -> str:
    """Hash mtgauge's code and shipped weights, which change between releases too, and the libraries' versions."""
    digest, root = hashlib.sha256(sys.version.encode()), Path(__file__).parents[1]
    for package in _PACKAGES:
        for directory, subdirectories, file_names in (root / package).walk():
            subdirectories[:] = sorted(set(subdirectories) - {"__pycache__"})
            for file_name in sorted(name for name in file_names if name.endswith(_SOURCE_SUFFIXES)):
                digest.update((directory / file_name).read_bytes())
    # The directory NAME-VERSION.dist-info gives a version without the import of importlib.metadata.
    distributions: set[str] = set()
    for entry in sys.path:
        with suppress(OSError):
            distributions.update(name for name in os.listdir(entry) if name.endswith(".dist-info"))  # noqa: PTH208
    digest.update(repr(sorted(name for name in distributions if name.partition("-")[0].lower() in _LIBRARIES)).encode())
    return digest.hexdigest()


def _get_hub_cache_directory() -> Path:
    if constants := sys.modules.get("huggingface_hub.constants"):
        return Path(constants.HF_HUB_CACHE)
    home = os.getenv("HF_HOME", f"{os.getenv('XDG_CACHE_HOME', '~/.cache')}/huggingface")
    directory = os.getenv("HF_HUB_CACHE", os.getenv("HUGGINGFACE_HUB_CACHE", f"{home}/hub"))
    return Path(os.path.expandvars(directory)).expanduser()
