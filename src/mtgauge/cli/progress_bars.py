"""Progress bars on a terminal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mtgauge.progress import Advance, show_progress

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

DELAY_SECONDS = 0.5
"""A task that ends sooner gets no bar, and does not import Rich."""


@contextmanager
def show_progress_bars() -> Iterator[None]:
    """Show one bar per task that is open inside this block, on standard error."""
    bars: Progress | None = None

    @contextmanager
    def display_task(description: str, total: int | None) -> Iterator[Advance]:
        start_time, completed_count = time.monotonic(), 0
        task: TaskID | None = None

        def advance_task(units: int) -> None:
            nonlocal bars, completed_count, task
            completed_count += units
            if task is None and time.monotonic() - start_time > DELAY_SECONDS:
                from rich.console import Console
                from rich.markup import escape
                from rich.progress import Progress

                bars = bars or Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                bars.start()
                task = bars.add_task(escape(description), total=total)
            if bars and task is not None:
                bars.update(task, completed=completed_count)

        try:
            yield advance_task
        finally:
            if bars and task is not None:
                bars.remove_task(task)
                if not bars.tasks:
                    bars.stop()

    try:
        with show_progress(display_task):
            yield
    finally:
        if bars:  # After Ctrl-C, a task may be left open in a generator, with the cursor hidden.
            bars.stop()
