"""Translation of texts, and resumable translation of files."""

import gzip
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

from mtgauge.corpus.formats.detect import check_plain_text_name, detect_unit_format
from mtgauge.errors import InputError, emit_notice
from mtgauge.io.atomic import FilePath, is_stream, write_atomically
from mtgauge.io.input_file import InputFile
from mtgauge.io.output_guard import Output, guard_outputs
from mtgauge.progress import track_progress
from mtgauge.text.languages import parse_tag_pair
from mtgauge.translation.base import TranslationError
from mtgauge.translation.journal import Journal, open_journal
from mtgauge.translation.registry import Translator, build_translator

_LINES_PER_BLOCK = 20_000
_MAX_LISTED_NUMBERS = 20


def translate(
    texts: Sequence[str],
    lang: str | None = None,
    translator: str | Translator | None = None,
    *,
    beam: int | None = None,
    precision: str = "fast",
    device: str = "auto",
    skip_failed: bool = False,
) -> list[str]:
    """Translate each text.

    Args:
        texts: The texts to translate. Equal texts are translated once.
        lang: The language pair, such as `de-en`. A `file:` translator does not need it.
        translator: A Hugging Face model name or directory, `MODEL@URL` for a chat endpoint, `file:TEXTS,TRANSLATIONS`,
            or a `Translator`. The default is the pair's Helsinki-NLP/opus-mt model.
        beam: A model's beam size, from 1 to 64. The default is the one in the model's configuration.
        precision: A model's precision: `fast` (int8) or `exact` (float32).
        device: The device that runs a model: `auto`, `cpu`, `cuda` or `cuda:N`.
        skip_failed: If a chat endpoint blocks a text or gives no usable reply for it, return "" for it and count it
            in a notice, instead of raising.

    Returns:
        One translation per text, in order. The translation of a blank text is "".

    Raises:
        InputError: If an argument is invalid, the translator cannot be loaded, or a text cannot be translated.
    """
    if isinstance(texts, str):
        raise InputError("texts must be a list of strings, got a single string. Wrap it in a list.")
    if not isinstance(translator, Translator):
        translator = build_pair_translator(translator, lang, beam=beam, precision=precision, device=device)
    with _locate_failure(texts, "texts[{}]".format):
        translations = (translator.skip_failures() if skip_failed else translator).translate(texts)
    if skip_failed:
        indices = [index for index, text in enumerate(texts) if text.strip() and not translations[index]]
        _report_rows(indices, len(texts), "texts failed and were left empty, at the indices")
    return translations


def build_pair_translator(spec: str | None, lang: str | None, **options: Any) -> Translator:
    """Build the translator that `spec` names, for the language pair `lang`. See `build_translator`."""
    return build_translator(spec, *parse_tag_pair(lang), **options)


def iter_translated_lines(
    file: InputFile, translator: Translator, journal: Journal | None = None, *, skip_failed: bool = False
) -> Iterator[list[str]]:
    """Yield one output line per line of `file`, in blocks. Each translation is saved to `journal` immediately."""
    _check_plain_text(file)
    # Counting also finds an invalid line before any request is billed.
    line_count = sum(1 for _ in file.iter_segments())
    translator = translator.skip_failures() if skip_failed else translator
    empty_numbers, joined_numbers = [], []
    with track_progress("Translating", line_count) as advance:
        for block_index, block in enumerate(batched(file.iter_segments(), _LINES_PER_BLOCK, strict=False)):
            first_number = block_index * _LINES_PER_BLOCK + 1
            distinct_texts = [text for text in dict.fromkeys(block) if text.strip()]
            translations = {text: journal.get_translation(text) if journal else None for text in distinct_texts}
            pending_texts = [text for text in distinct_texts if translations[text] is None]
            advance(len(block) - len(pending_texts))
            with _locate_failure(block, partial(_format_line, file, first_number)):
                for text, translation in translator.iter_translations(pending_texts) if pending_texts else ():
                    translations[text] = translation
                    if journal and translation:
                        journal.save_translation(text, translation)
                    advance(1)
            lines = []
            for number, text in enumerate(block, first_number):
                parts = (translations.get(text) or "").splitlines()
                if len(parts) > 1:
                    joined_numbers.append(number)
                    parts = list(filter(None, map(str.strip, parts)))
                if skip_failed and text.strip() and not parts:
                    empty_numbers.append(number)
                lines.append(" ".join(parts) + "\n")
            yield lines
    _report_rows(empty_numbers, line_count, "lines failed and were left empty: line")
    _report_rows(joined_numbers, line_count, "translations had line breaks, which were replaced with spaces: line")


def translate_file(
    input_path: FilePath,
    output_path: FilePath,
    translator: Translator,
    *,
    encoding: str | None = None,
    skip_failed: bool = False,
) -> None:
    """Translate a file in `encoding` line by line, and write `output_path` atomically, in UTF-8.

    Until then, translations are journaled in `OUTPUT.resume`, keyed by their text and the translator's signature. A
    later call translates only the missing lines, so it is also correct after the input or the settings have changed.
    """
    journal_path = None if is_stream(Path(output_path)) else Path(f"{output_path}.resume")
    outputs = [Output("output (--output)", output_path), Output("the journal of output (--output)", journal_path)]
    with guard_outputs(outputs, [input_path, *translator.input_paths]):
        check_plain_text_name(output_path, "output (--output)")
        file = InputFile(input_path, encoding)
        _check_plain_text(file)  # Fail on invalid input before the journal is created.
        with (
            open_journal(journal_path, translator) if journal_path else nullcontext() as journal,
            write_atomically(output_path) as temporary_path,
        ):
            open_file = gzip.open if temporary_path.suffix == ".gz" else open
            with open_file(temporary_path, "wt", encoding="utf-8", newline="") as output:
                for block in iter_translated_lines(file, translator, journal, skip_failed=skip_failed):
                    output.writelines(block)


def _check_plain_text(file: InputFile) -> None:
    if unit_format := detect_unit_format(file):
        raise InputError(
            f"{file.name} is in {unit_format.value} format, but translate reads text with one segment per line. "
            "Export its source texts first."
        )
    next(file.iter_segments(), None)


@contextmanager
def _locate_failure(texts: Sequence[str], format_location: Callable[[int], str]) -> Iterator[None]:
    """Prefix the message of a `TranslationError` in the block with the location of its text's index in `texts`."""
    try:
        yield
    except TranslationError as error:
        hint = " To leave such texts empty and continue, set skip_failed=True (--skip-failed)."
        location = format_location(list(texts).index(error.text))
        raise TranslationError(f"{location}: {error}{hint if error.is_skippable else ''}", error.text) from None


def _format_line(file: InputFile, first_number: int, index: int) -> str:
    return f"{file.name}, line {first_number + index}"


def _report_rows(numbers: list[int], row_count: int, description: str) -> None:
    if numbers:
        listed = ", ".join(map(str, numbers[:_MAX_LISTED_NUMBERS]))
        remainder = f" and {len(numbers) - _MAX_LISTED_NUMBERS:,} more" if len(numbers) > _MAX_LISTED_NUMBERS else ""
        emit_notice(f"{len(numbers):,} of {row_count:,} {description} {listed}{remainder}.")
