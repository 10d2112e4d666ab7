"""Readers for WMT's files: XML (since 2021), SGML (until 2020) and JSON Lines (since 2024)."""

import re
from collections.abc import Iterator
from html import unescape
from typing import TYPE_CHECKING, Any

from mtgauge.corpus.formats.detect import is_canary
from mtgauge.corpus.formats.unit_languages import format_pair
from mtgauge.corpus.formats.units import Exclusion, Text, Unit, get_plain_text
from mtgauge.errors import InputError
from mtgauge.io.input_file import InputFile

if TYPE_CHECKING:
    from mtgauge.corpus.formats.xml_stream import Element

# The SGML is not well-formed: a segment may contain a bare & or <.
_SGML_ELEMENT = r"(?is)<(srcset|refset|tstset|doc)\b([^>]*)>|<seg\b([^>]*)>(?:(?<=/>)|((?:(?!<seg\b).)*?)</seg>)|<seg\b"
_SGML_ATTRIBUTE = r"""(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s/]+))"""
_HYPOTHESIS_KEYS = ("hypothesis", "hyp", "mt", "translation", "tgt_text", "target")
_REFERENCE_KEYS = ("refs", "reference", "ref", "ref_text")


def iter_wmt_xml_units(file: InputFile) -> Iterator[Unit]:
    """Yield one unit for each segment and target language, with all its references and system outputs."""
    from mtgauge.corpus.formats.xml_stream import iter_elements

    for document in iter_elements(file, "dataset", ("doc",)):
        source = document.find("{*}src")
        source_tag, sources = (None, {}) if source is None else (source.get("lang"), _read_segments(source))
        sides: dict[str | None, tuple[dict[str, dict[str, str]], dict[str, dict[str, str]]]] = {}
        for element in document.iterchildren("{*}ref", "{*}hyp"):
            outputs, references = sides.setdefault(format_pair(source_tag, element.get("lang")), ({}, {}))
            if str(element.tag).endswith("hyp"):
                outputs[element.get("system", "")] = _read_segments(element)
            else:
                references[element.get("translator") or str(len(references) + 1)] = _read_segments(element)
        for lang, (outputs, references) in (sides or {None: ({}, {})}).items():
            all_segments = (sources, *references.values(), *outputs.values())
            for segment_id in dict.fromkeys(key for segments in all_segments for key in segments):
                unit = Unit(f"{document.get('id')}/{segment_id}", lang, sources.get(segment_id))
                unit.document, unit.domain = document.get("id", ""), document.get("domain", "")
                unit.outputs, unit.references = (
                    {name: segments[segment_id] for name, segments in side.items() if segment_id in segments}
                    for side in (outputs, references)
                )
                yield _set_exclusion(unit, "testsuite" in document.attrib)


def _read_segments(element: Element) -> dict[str, str]:
    from mtgauge.corpus.formats.xml_stream import check_not_entity

    segments = {}
    for number, segment in enumerate(element.iter("{*}seg"), 1):
        for child in segment.iterdescendants():
            check_not_entity(child)
        segments[segment.get("id") or str(number)] = "".join(map(str, segment.itertext()))
    return segments


def _set_exclusion(unit: Unit, is_test_suite: bool) -> Unit:
    if is_test_suite:
        unit.exclusion = Exclusion.TEST_SUITE
    elif unit.domain == "canary" or is_canary(get_plain_text(unit.source or unit.target)):
        unit.exclusion = Exclusion.CANARY
    return unit


def iter_sgml_units(file: InputFile) -> Iterator[Unit]:
    """Yield one unit per segment. As in sacreBLEU, whitespace is collapsed, and entities are kept unless it is XML."""
    text = file.read_text()
    is_xml = text.startswith("<?xml")
    units: dict[str, Unit] = {}
    set_name, set_attributes, document, number = "tstset", dict[str, str](), dict[str, str](), 0
    for match in re.finditer(_SGML_ELEMENT, text):
        name, attributes = (match[1] or "").lower(), _parse_attributes(match[2] or match[3] or "")
        if name == "doc":
            document, number = set_attributes | attributes, 0
        elif name:
            set_name, set_attributes = name, attributes
        elif match[3] is None:
            raise InputError(f"{file.name}, line {text.count('\n', 0, match.start()) + 1}: <seg> has no </seg>.")
        else:
            number += 1
            unit_id = f"{document.get('docid', '')}/{attributes.get('id', number)}"
            segment = " ".join((unescape(match[4] or "") if is_xml else match[4] or "").split())
            if not _add_sgml_segment(units, unit_id, set_name, document, segment):
                raise InputError(f"{file.name} has the segment {unit_id!r} more than once for one system.")
    yield from units.values()


def _parse_attributes(text: str) -> dict[str, str]:
    return {name.lower(): "".join(values) for name, *values in re.findall(_SGML_ATTRIBUTE, text)}


def _add_sgml_segment(units: dict[str, Unit], unit_id: str, set_name: str, document: dict[str, str], text: str) -> bool:
    """Add `text` to its unit, and return False if the unit already has it."""
    if (unit := units.get(unit_id)) is None:
        unit = units[unit_id] = Unit(unit_id, None, None, document=document.get("docid", ""))
        unit.domain = document.get("genre", "")
        _set_exclusion(unit, "testsuite" in document)
    if set_name == "srcset":
        is_new, unit.source = unit.source is None, text
        return is_new
    unit.lang = format_pair(document.get("srclang"), document.get("trglang"))
    name = document.get("refid") or document.get("sysid", "")
    texts = (unit.references if set_name == "refset" else unit.outputs) or {}
    setattr(unit, "references" if set_name == "refset" else "outputs", {**texts, name: text})
    return name not in texts


def iter_jsonl_units(file: InputFile) -> Iterator[Unit]:
    """Yield one unit per line: a document of the test set, or one system's translation of it."""
    import json

    lines = (line for block in file.iter_line_blocks() for line in block)
    for line_number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield _build_json_unit(json.loads(line))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file.name}, line {line_number}: this is not WMT JSON Lines ({error}).") from error


def _build_json_unit(record: Any) -> Unit:
    if not isinstance(record, dict) or (document := record.get("doc_id", record.get("document_id"))) is None:
        raise ValueError("expected an object with the key doc_id")
    segment_id = record.get("segment_id", record.get("seg_id"))
    # WMT25's ids have the form PAIR_#_DOMAIN_#_NAME.
    pair, domain = fields[:2] if len(fields := str(document).split("_#_")) > 2 else ("", "")
    source_tag, _, target_tag = str(record.get("lp") or pair).partition("-")
    lang = format_pair(str(record.get("src_lang") or source_tag), str(record.get("tgt_lang") or target_tag))
    unit = Unit(str(document) if segment_id is None else f"{document}/{segment_id}", lang, None, document=str(document))
    unit.source = _read_json_texts(record, ("src_text", "source", "src")).get("")
    unit.domain = str(record.get("domain") or domain)
    unit.outputs = _read_json_texts(record, _HYPOTHESIS_KEYS)
    unit.references = _read_json_texts(record, _REFERENCE_KEYS)
    if "system" in record and "" in unit.outputs:
        unit.outputs = {str(record["system"]): unit.outputs[""]}
    return _set_exclusion(unit, record.get("collection_id") == "testsuites")


def _read_json_texts(record: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Text]:
    """Return the texts under the first of `keys` that `record` has, by name. A single text has the empty name."""
    if (key := next((key for key in keys if key in record), None)) is None:
        return {}
    texts: dict[str, Text] = {}
    for name, value in record[key].items() if isinstance(record[key], dict) else [("", record[key])]:
        text = value.get("ref", value) if isinstance(value, dict) else value
        if not isinstance(text, str | None):
            raise ValueError(f"{key} must be a string, got {type(text).__name__}")
        texts[name] = text or ""
    return texts
