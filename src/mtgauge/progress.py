"""Progress of long tasks. Library code reports it here, and nothing is shown unless a display is installed."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

type Advance = Callable[[int], None]
type Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def track_progress(description: str, total: int | None) -> AbstractContextManager[Advance]:
    """Open a task of `total` units. Call the yielded function with the number of units just finished."""
    display = _display.get()
    return display(description, total) if display else nullcontext(lambda _: None)


def show_progress(display: Display) -> AbstractContextManager[object]:
    """Send the tasks that are opened inside the block to `display`."""
    return _display.set(display)
