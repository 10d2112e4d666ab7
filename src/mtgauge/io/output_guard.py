"""The guard that validates a run's outputs before any work is done, and keeps them from replacing its inputs."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from mtgauge.errors import InputError
from mtgauge.io.atomic import FilePath, is_stream, lock_file


class Output(NamedTuple):
    """A file that a run will write.

    Attributes:
        parameter: Its name in messages, such as `segments (--segments)`.
        path: None if the output was not requested.
        suffixes: The allowed endings of the file name, in lower case; any if empty. A device such as /dev/stdout
            needs none.
    """

    parameter: str
    path: FilePath | None
    suffixes: Sequence[str] = ()


_active_outputs: ContextVar[dict[Path, Output] | None] = ContextVar("outputs", default=None)


@contextmanager
def guard_outputs(outputs: Iterable[Output], inputs: Iterable[FilePath | None] = ()) -> Iterator[None]:
    """Validate `outputs` and lock them for the block. Guards nest, and an inner one may repeat an outer one's output.

    Raises:
        InputError: An output cannot be written, has the wrong suffix, is locked by another process, or is the same
            file as another output, as one of `inputs`, or as a file that `register_input` sees inside the block.
    """
    outer_outputs, new_outputs = _active_outputs.get() or {}, dict[Path, Output]()
    for output in outputs:
        if output.path is not None and _check_output(output, Path(output.path)):
            target = Path(output.path).resolve()
            if other := new_outputs.get(target):
                raise InputError(f"{other.parameter} and {output.parameter} are both {output.path}. Name two files.")
            new_outputs[target] = output
    with _active_outputs.set(outer_outputs | new_outputs), ExitStack() as stack:
        for path in filter(None, inputs):
            register_input(path)
        for target in new_outputs.keys() - outer_outputs.keys():
            stack.enter_context(lock_file(target.with_name(f".{target.name}.lock"), target))
        yield


def register_input(path: FilePath) -> None:
    """Raise `InputError` if `path` (`-` for standard input) is an output of the active guard."""
    for target, output in (_active_outputs.get() or {}).items():
        try:
            input_status = os.fstat(sys.stdin.fileno()) if path == "-" else Path(path).stat()
            is_same_file = os.path.samestat(input_status, target.stat())
        except OSError, ValueError:  # A file that does not exist cannot be lost.
            continue
        if is_same_file:
            raise InputError(f"{output.parameter} is {output.path}, an input of this run, and would be overwritten.")


def _check_output(output: Output, path: Path) -> bool:
    """Raise `InputError` if `path` cannot be written. Return whether it is a file, rather than a stream."""
    if is_stream(path):
        return False
    prefix = f"Cannot write {output.parameter} to {output.path}"
    if path.is_dir():
        raise InputError(f"{prefix}: it is a directory. Give a file path.")
    if output.path == "-":
        raise InputError(f"{prefix}: give a file path, or /dev/stdout.")
    if output.suffixes and not path.name.lower().endswith(tuple(output.suffixes)):
        raise InputError(f"{prefix}: the file name must end in {' or '.join(output.suffixes)}.")
    if not path.parent.is_dir():
        raise InputError(f"{prefix}: the directory {path.parent} does not exist. Create it first.")
    if not os.access(path.resolve().parent, os.W_OK):
        raise InputError(f"{prefix}: the directory {path.parent} is read-only. Choose another.")
    return True
