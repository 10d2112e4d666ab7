"""Exceptions and warnings that mtgauge raises to its caller."""

import importlib
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType


class InputError(ValueError):
    """Input that cannot be used. The message names the location, the cause and the fix."""


class MissingExtraError(InputError, ImportError):
    """An optional dependency is not installed."""


class Notice(UserWarning):
    """A warning about the input of a run that still has a valid result."""


_recorders: ContextVar[tuple[list[str], ...]] = ContextVar("recorders", default=())


def emit_notice(message: str) -> None:
    """Emit a `Notice` through `warnings`; the command line prints it to standard error."""
    for notices in _recorders.get():
        if message not in notices:
            notices.append(message)
    warnings.warn(message, Notice, stacklevel=3)


@contextmanager
def record_notices() -> Iterator[list[str]]:
    """Yield a list that receives the distinct notices that are emitted inside the block. Blocks nest."""
    notices: list[str] = []
    with _recorders.set((*_recorders.get(), notices)):
        yield notices


def get_recorded_notices() -> list[str]:
    """Return the notices of the outermost `record_notices` block, which for a command is the whole command."""
    return list(next(iter(_recorders.get()), ()))


def import_optional(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or raise `MissingExtraError` with the command that installs `extra`."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        if extra == "ray" and sys.version_info >= (3, 15):
            fix = "Ray has no build for Python 3.15, so install mtgauge with that extra on Python 3.14."
        else:
            fix = f"Install it with: {format_install_command(extra)}"
        raise MissingExtraError(f"{purpose} needs the '{extra}' extra ({error}). {fix}") from error


def format_install_command(extra: str) -> str:
    """Return the command that adds `extra` from where this copy was installed. mtgauge is on no package index."""
    import shlex
    from importlib.metadata import distribution
    from pathlib import Path

    package = distribution("mtgauge")
    origin = package.origin
    if origin is None or (origin.url.startswith("file:") and not Path.from_uri(origin.url).exists()):
        requirement = [f"mtgauge[{extra}]=={package.version}"]  # The installed copy satisfies this.
    elif hasattr(origin, "vcs_info"):
        requirement = [f"mtgauge[{extra}] @ {origin.vcs_info.vcs}+{origin.url}@{origin.vcs_info.commit_id}"]
    elif getattr(getattr(origin, "dir_info", None), "editable", False):
        requirement = ["--editable", f"{Path.from_uri(origin.url)}[{extra}]"]
    else:
        requirement = [f"mtgauge[{extra}] @ {origin.url}"]
    if (package.read_text("INSTALLER") or "").strip() == "uv":
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, *requirement])
    return shlex.join([sys.executable, "-m", "pip", "install", *requirement])


def format_suggestion(value: str, choices: Iterable[str]) -> str:
    """Return a sentence that lists `choices`, preceded by the closest one to `value` if any is close."""
    from difflib import get_close_matches

    choices = list(choices)
    suggestion = "".join(f"Did you mean {match!r}? " for match in get_close_matches(value, choices, n=1))
    return f"{suggestion}Choose from: {', '.join(choices)}."
