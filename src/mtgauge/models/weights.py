"""Loading tensors, memory-mapped and without executing code from the file."""

import zipfile
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from mtgauge.errors import InputError
from mtgauge.models.hub import ModelFiles

WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_SINGLE_OR_SHARDED_FILES = tuple(name + suffix for name in WEIGHT_FILES for suffix in ("", ".index.json"))


def find_weight_files(files: ModelFiles) -> list[Path]:
    """Return the model's weights file, or its shards; an empty list if it has neither."""
    path = files.find_file(*_SINGLE_OR_SHARDED_FILES)
    if path is None or path.suffix != ".json":
        return [path] if path else []
    return [files.get_file(name) for name in sorted(set(files.read_json(path.name).get("weight_map", {}).values()))]


def load_tensors(*paths: Path) -> dict[str, Tensor]:
    """Map the named tensors of safetensors or PyTorch files into memory."""
    tensors: dict[str, Tensor] = {}
    for path in paths:
        try:
            if path.suffix == ".safetensors":
                tensors |= load_file(path)
            else:  # The format of PyTorch before 1.6 is not a ZIP archive, and cannot be mapped.
                tensors |= torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
        except Exception as error:  # Each reader raises its own exception types for a corrupt file.
            raise InputError(f"{path} is corrupt, or contains more than tensors ({type(error).__name__}).") from error
    return tensors
