"""The `mtgauge` command: finding sub-commands, and showing notices, progress and errors."""

import atexit
import gc
import importlib
import io
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from mtgauge.errors import InputError, Notice, record_notices
from mtgauge.version import __version__

# The summaries are here so that `--help` imports no command.
COMMANDS = {
    "score": "Score translations.",
    "compare": "Test which differences between systems are statistically significant.",
    "check": "Find broken placeholders, tags, numbers and terms, and model failures.",
    "correlate": "Correlate metrics with each other.",
    "meta": "Evaluate metrics against human scores.",
    "explain": "Show where segments lose points, word by word.",
    "train": "Fit a metric to human scores.",
    "robustness": "Test metrics on noise and critical errors.",
    "translate": "Translate a file.",
    "filter": "Keep the best pairs of a parallel corpus.",
    "mib": "Grow a corpus by multiloop incremental bootstrapping.",
    "rerank": "Choose the best of several candidates per source.",
    "metrics": "List the metrics and their options.",
    "sacrebleu": "Take sacreBLEU's flags and print its formats.",
}
_INTERRUPTED, _TERMINATED = 128 + signal.SIGINT, 128 + signal.SIGTERM


class _InputException(click.ClickException):
    exit_code = 2


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"mtgauge.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _reject_repeated_options(command, ctx, arguments)
        return name, command, arguments

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        with ExitStack() as stack:
            stack.enter_context(_print_notices())
            stack.enter_context(record_notices())
            if sys.stderr.isatty():
                from mtgauge.cli.progress_bars import show_progress_bars

                stack.enter_context(show_progress_bars())
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise
            except (InputError, OSError) as error:
                raise _InputException(_escape_controls(str(error))) from error
            except KeyboardInterrupt:
                ctx.exit(_INTERRUPTED)


def _reject_repeated_options(command: click.Command, parent: click.Context, arguments: list[str]) -> None:
    """Raise `InputError` if an option with one value is given twice. Click would keep the last value silently."""
    context = click.Context(command, parent, **command.context_settings)
    try:
        _, rest, parameters = command.make_parser(context).parse_args(list(arguments))
    except click.UsageError:
        return  # Click reports it with the command's usage.
    for option in parameters:
        if (
            isinstance(option, click.Option)
            and not (option.multiple or option.is_flag)
            and parameters.count(option) > 1
        ):
            raise InputError(f"{'/'.join(option.opts)} is given {parameters.count(option)} times, but takes one value.")
    if isinstance(command, click.Group) and rest and (subcommand := command.get_command(context, rest[0])):
        _reject_repeated_options(subcommand, context, rest[1:])


def _escape_controls(message: str) -> str:
    """Escape the control characters of users' text, which a terminal would execute."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: ascii(match[0])[1:-1], message)


@contextmanager
def _print_notices() -> Iterator[None]:
    with warnings.catch_warnings():
        show_default = warnings.showwarning
        printed_messages = set()

        def show_warning(message: Any, category: type[Warning], *args: Any, **kwargs: Any) -> None:
            if not issubclass(category, Notice):
                show_default(message, category, *args, **kwargs)
            elif str(message) not in printed_messages:
                printed_messages.add(str(message))
                print(f"Notice: {_escape_controls(str(message))}", file=sys.stderr)

        warnings.showwarning = show_warning
        warnings.simplefilter("always", Notice)
        yield


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="mtgauge")
def cli() -> None:
    """Tell how good a machine translation is, why, and whether a difference is real."""


def _handle_unraisable(unraisable: "sys.UnraisableHookArgs", default_hook: Any = sys.__unraisablehook__) -> None:
    """Raise SIGINT again if Python discarded its `KeyboardInterrupt` inside a `__del__` method.

    `default_hook` is a parameter because the module's globals are gone when standard output is finalized.
    """
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
    elif unraisable.exc_type is not BrokenPipeError:  # The reader, such as `head`, has exited.
        default_hook(unraisable)


def main() -> None:
    """Run the command line as a process of its own."""
    # Idle BLAS threads spin for a while after NumPy loads, on the cores that a short job needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # An unbuffered stream (PYTHONUNBUFFERED) would drop the rest of a short write on a full disk, without an error.
        sys.stdout = open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    # Rows and imports make millions of objects and hardly any cycles, so frequent collections would find nothing.
    gc.set_threshold(100_000)
    # Unwinding deletes temporary files, as it does after Ctrl-C.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    sys.unraisablehook = _handle_unraisable
    try:
        cli(prog_name="mtgauge")
    except SystemExit as exit_request:
        if exit_request.code in (_INTERRUPTED, _TERMINATED):
            # An ordinary exit would wait for the threads that are still in a batch or a request.
            atexit._run_exitfuncs()
            os._exit(exit_request.code)
        gc.freeze()
        raise
