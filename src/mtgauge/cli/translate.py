"""`mtgauge translate`."""

from typing import Any

import click

from mtgauge.cli.inputs import encoding_option
from mtgauge.cli.options import lang_option


@click.command("translate")
@click.argument("input_path", metavar="[FILE]", default="-")
@lang_option
@click.option(
    "--translator",
    "spec",
    metavar="NAME",
    help="A Hugging Face model or directory, MODEL@URL[#KEY_VARIABLE] for a chat endpoint, or "
    "file:TEXTS,TRANSLATIONS.  [default: the pair's Helsinki-NLP/opus-mt model]",
)
@click.option("-o", "--output", metavar="FILE", help="The output file. An interrupted run resumes.")
@click.option("--beam", type=int, help="Beam size.  [default: the model's]")
@click.option("--precision", type=click.Choice(["fast", "exact"]), default="fast", help="int8 (default) or float32.")
@click.option("--device", default="auto", metavar="NAME", help="cpu, cuda or cuda:N.  [default: auto]")
@encoding_option
@click.option("--skip-failed", is_flag=True, help="Leave a line empty if the endpoint blocks or refuses it.")
def command(
    input_path: str, lang: str | None, spec: str | None, output: str | None, skip_failed: bool, **options: Any
) -> None:
    """Translate FILE, or standard input, line by line.

    \b
    mtgauge translate hyp.de -l de-en -o back.en
    mtgauge translate src.en -l en-km --translator facebook/nllb-200-distilled-600M
    mtgauge translate src.en -l en-de --translator llama3.1@http://localhost:11434/v1
    """
    from mtgauge.io.input_file import InputFile
    from mtgauge.translation.api import build_pair_translator, iter_translated_lines, translate_file

    translator, encoding = build_pair_translator(spec, lang, **options), options["encoding"]
    if output not in (None, "-", "/dev/stdout"):
        translate_file(input_path, str(output), translator, encoding=encoding, skip_failed=skip_failed)
        return
    for block in iter_translated_lines(InputFile(input_path, encoding), translator, skip_failed=skip_failed):
        click.echo("".join(block).encode(), nl=False)
