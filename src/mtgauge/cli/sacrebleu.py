"""`mtgauge sacrebleu`."""

import sys

import click

from mtgauge.compat.sacrebleu.arguments import parse_arguments
from mtgauge.compat.sacrebleu.command import run_command
from mtgauge.corpus.test_sets import import_sacrebleu


@click.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Take sacreBLEU's flags and print its formats."""
    options = parse_arguments(arguments)
    if options.list or options.citation or options.download or options.echo:
        # These flags only query sacreBLEU's test set catalog, so delegate them to its program.
        import subprocess

        import_sacrebleu()
        sys.exit(subprocess.run([sys.executable, "-P", "-m", "sacrebleu", *arguments], check=False).returncode)
    click.echo(run_command(options), color=False)
