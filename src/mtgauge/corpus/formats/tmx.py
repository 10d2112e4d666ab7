"""Reader and writer for TMX translation memories."""

import gzip
from collections.abc import Iterable, Iterator
from html import escape
from typing import IO

from lxml import etree

from mtgauge.corpus.formats.inline import read_inline_text
from mtgauge.corpus.formats.unit_languages import format_pair, matches_tag, parse_declared_tag
from mtgauge.corpus.formats.units import Exclusion, Text, Unit, is_blank
from mtgauge.corpus.formats.xml_stream import XML_LANG, Element, iter_elements
from mtgauge.errors import InputError
from mtgauge.io.atomic import FilePath, write_atomically
from mtgauge.io.input_file import InputFile
from mtgauge.text.languages import LanguageTag, parse_tag_pair

type _Variants = list[tuple[Element | None, Unit]]


def iter_tmx_units(file: InputFile, lang: str | None = None) -> Iterator[Unit]:
    """Yield one unit for each target variant of each `tu`. `lang` selects the languages and the direction."""
    for _, variants in _iter_entries(file, lang):
        for _, unit in variants or ():
            yield unit


def write_tmx(file: InputFile, path: FilePath, mask: Iterable[bool], lang: str | None = None) -> None:
    """Copy the header and the selected units of a TMX file with all their metadata, as UTF-8, in bounded memory.

    A `tu` is written if any of its rows is selected, without the `tuv` elements of its other rows.

    Args:
        file: The TMX file.
        path: The output, which is gzipped if it ends in `.gz`.
        mask: Whether to keep each row of the corpus that `file` gives with `lang`.
        lang: The language pair with which `file` was read.

    Raises:
        InputError: `mask` does not have one value per row.
    """
    with write_atomically(path) as temporary_path:
        open_output = gzip.open if temporary_path.suffix.lower() == ".gz" else open
        with open_output(temporary_path, "wb") as output:
            _copy_entries(file, output, iter(mask), lang)  # type: ignore[arg-type]


def _copy_entries(file: InputFile, output: IO[bytes], mask: Iterator[bool], lang: str | None) -> None:
    has_body, row_count = False, 0
    for element, variants in _iter_entries(file, lang):
        if not has_body:
            version = escape(element.getroottree().getroot().get("version", "1.4"))
            output.write(f'<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="{version}">\n'.encode())
            output.write((_serialize_element(element) if variants is None else b"") + b"<body>\n")
            has_body = True
        is_kept = False
        for variant, unit in variants or ():
            if variant is None or unit.exclusion or is_blank(unit.target):
                continue
            if (is_selected := next(mask, None)) is None:
                raise InputError(f"mask has {row_count} values, but {file.name} has more rows.")
            row_count += 1
            if is_selected:
                is_kept = True
            else:
                element.remove(variant)
        if is_kept:
            output.write(_serialize_element(element))
    if next(mask, None) is not None:
        raise InputError(f"mask has more values than the {row_count} rows of {file.name}.")
    output.write(b"</body>\n</tmx>\n")


def _serialize_element(element: Element) -> bytes:
    return etree.tostring(element, encoding="utf-8", with_tail=False) + b"\n"


def _iter_entries(file: InputFile, lang: str | None) -> Iterator[tuple[Element, _Variants | None]]:
    """Yield the header with None, and each `tu` with its target variants and their units."""
    selected_source, selected_target = parse_tag_pair(lang)
    default_source, number = None, 0
    for element in iter_elements(file, "tmx", ("header", "tu")):
        if str(element.tag).endswith("header"):
            default_source = parse_declared_tag(element.get("srclang"))
            yield element, None
            continue
        number += 1
        variants = list(element.iterchildren("{*}tuv"))
        tags = [parse_declared_tag(variant.get(XML_LANG) or variant.get("lang")) for variant in variants]
        if default_source is None:  # With srclang="*all*", the first language of the file is the source.
            default_source = next(
                (tag for tag in tags if not (selected_target and matches_tag(selected_target, tag))), None
            )
        source_tag = selected_source or parse_declared_tag(element.get("srclang")) or default_source
        unit_id = element.get("tuid") or f"#{number}"
        yield element, _pair_variants(unit_id, variants, tags, source_tag, selected_target)


def _pair_variants(
    unit_id: str,
    variants: list[Element],
    tags: list[LanguageTag | None],
    source_tag: LanguageTag | None,
    target_tag: LanguageTag | None,
) -> _Variants:
    """Return the target variants and their units or, if there is none, one excluded unit with any source text."""
    if source_tag in tags:
        source_index = tags.index(source_tag)
    else:
        source_index = next((index for index, tag in enumerate(tags) if matches_tag(source_tag, tag)), -1)
    if source_index < 0:
        return [(None, Unit(unit_id, None, None, exclusion=Exclusion.NO_PAIR))]
    source_tag, source = tags[source_index], _read_segment(variants[source_index])
    return [
        (variant, Unit(unit_id, format_pair(source_tag, tag), source, _read_segment(variant)))
        for variant, tag in zip(variants, tags, strict=True)
        if tag != source_tag and (target_tag is None or matches_tag(target_tag, tag))
    ] or [(None, Unit(unit_id, None, source, exclusion=Exclusion.NO_PAIR))]


def _read_segment(variant: Element) -> Text:
    for child in variant:
        if isinstance(tag := child.tag, str) and tag.endswith("seg"):
            return read_inline_text(child)
    return ""
