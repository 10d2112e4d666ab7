"""The units of one structured file, and the conversion of units to a corpus."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import cast

from mtgauge.corpus.corpus import Corpus, RowSelector
from mtgauge.corpus.formats.detect import UnitFormat
from mtgauge.corpus.formats.unit_languages import complete_pair
from mtgauge.corpus.formats.units import Exclusion, MarkedText, Text, Unit, UnresolvedEntityError
from mtgauge.corpus.langs import make_missing_lang_error
from mtgauge.errors import InputError, emit_notice
from mtgauge.io.input_file import InputFile
from mtgauge.io.limits import check_segment_lengths
from mtgauge.text.languages import matches_language_pair, normalize_language_pair

_MAX_LISTED_IDS = 10


def iter_units(file: InputFile, unit_format: UnitFormat, lang: str | None) -> Iterator[Unit]:
    """Yield the units of `file` that match `lang`. If the file declares one other pair, `lang` overrides it.

    Raises:
        InputError: The file is malformed, or has no unit of `lang`.
    """
    if lang is None:
        yield from _parse_units(file, unit_format, None)
        return
    is_match: dict[str | None, bool] = {}
    has_units = False
    for unit in _parse_units(file, unit_format, lang):
        if unit.lang not in is_match:
            is_match[unit.lang] = matches_language_pair(lang, unit.lang)
        if is_match[unit.lang]:
            has_units |= unit.exclusion is not Exclusion.NO_PAIR
            unit.lang = complete_pair(unit.lang, lang)
            yield unit
    if has_units or not is_match:
        return
    if unit_format is UnitFormat.TMX or len(is_match) > 1:
        pairs = dict.fromkeys(unit.lang for unit in islice(_parse_units(file, unit_format, None), 10_000))
        raise InputError(f"{file.name}: {make_missing_lang_error(lang, [*filter(None, pairs)])}")
    emit_notice(f"{file.name} declares the languages {next(iter(is_match))}, which lang={lang!r} (-l) overrides.")
    for unit in _parse_units(file, unit_format, None):
        unit.lang = normalize_language_pair(lang)
        yield unit


def _parse_units(file: InputFile, unit_format: UnitFormat, lang: str | None) -> Iterator[Unit]:
    try:
        match unit_format:
            case UnitFormat.PO:
                from mtgauge.corpus.formats.po import iter_po_units

                yield from iter_po_units(file)
            case UnitFormat.TMX:
                from mtgauge.corpus.formats.tmx import iter_tmx_units

                yield from iter_tmx_units(file, lang)
            case UnitFormat.XLIFF:
                from mtgauge.corpus.formats.xliff import iter_xliff_units

                yield from iter_xliff_units(file)
            case _:
                from mtgauge.corpus.formats import wmt

                readers = {UnitFormat.WMT_XML: wmt.iter_wmt_xml_units, UnitFormat.WMT_SGML: wmt.iter_sgml_units}
                yield from readers.get(unit_format, wmt.iter_jsonl_units)(file)
    except UnresolvedEntityError as error:
        raise InputError(f"{file.name}, {error}") from error


@dataclass
class UnitTally:
    """The count and the first ids of the units that share a file, a property and a treatment."""

    _groups: dict[tuple[str, str, str], tuple[int, list[str]]] = field(default_factory=dict)

    def add_unit(self, file_name: str, unit: Unit, condition: str, treatment: str = "left out") -> None:
        """Count `unit`. `condition` completes "segments that ..."."""
        count, ids = self._groups.get(key := (file_name, condition, treatment)) or (0, [])
        if count < _MAX_LISTED_IDS:
            ids.append(unit.id)
        self._groups[key] = count + 1, ids

    def list_notices(self) -> list[str]:
        """Return one sentence per group."""
        return [
            f"{file_name}: segments that {condition} are {treatment}, {count} in all: {', '.join(map(repr, ids))}"
            + (f" and {count - len(ids)} more." if count > len(ids) else ".")
            for (file_name, condition, treatment), (count, ids) in self._groups.items()
        ]

    def emit_notices(self, file_name: str, row_count: int) -> None:
        """Emit the notices, or raise them as an `InputError` if no row remains."""
        if not row_count:
            raise InputError(" ".join([f"{file_name} gives no segment to evaluate.", *self.list_notices()]))
        for notice in self.list_notices():
            emit_notice(notice)


class SegmentIds:
    """Distinct `seg_id`s for units. Only hashes are kept, so that memory does not grow with the length of ids."""

    def __init__(self) -> None:
        self._hashes: set[int] = set()
        self._repeat_counts: dict[int, int] = {}

    def assign_id(self, unit: Unit) -> str:
        """Return the unit's id, qualified by its document or by a number if its pair has that id already."""
        seg_id = unit.id
        while (key := hash((unit.lang, seg_id))) in self._hashes:
            if seg_id == unit.id and unit.document:
                seg_id = f"{unit.document}/{unit.id}"
            else:
                self._repeat_counts[key] = self._repeat_counts.get(key, 1) + 1
                seg_id = f"{seg_id} ({self._repeat_counts[key]})"
        self._hashes.add(key)
        return seg_id

    def assign_ids(self, units: list[Unit]) -> list[str]:
        """Apply `assign_id` to each unit, in bulk if no id is repeated."""
        keys = {hash((unit.lang, unit.id)) for unit in units}
        if len(keys) < len(units) or not self._hashes.isdisjoint(keys):
            return list(map(self.assign_id, units))
        self._hashes |= keys
        return [unit.id for unit in units]


def build_corpus(
    systems: Mapping[str, RowSelector],
    seg_ids: list[str],
    langs: list[str | None],
    hypotheses: list[Text],
    references: Sequence[list[Text]],
    sources: list[Text] | None,
) -> Corpus:
    """Build a corpus from columns with one entry per row, whose ids are unique within each system and pair."""
    hypothesis_texts, marked_hypotheses = _split_markup(hypotheses, seg_ids)
    source_texts, marked_sources = _split_markup(sources, seg_ids) if sources else (None, None)
    reference_columns = [_split_markup(column, seg_ids) for column in references]
    has_marked_references = any(marked for _, marked in reference_columns)
    pairs = set(langs)
    if None in pairs and len(pairs) > 1:
        seg_id = seg_ids[langs.index(None)]
        raise InputError(f"Segment {seg_id!r} declares no target language, but others do. Give lang (-l).")
    return Corpus(
        systems,
        seg_ids,
        hypothesis_texts,
        tuple(plain for plain, _ in reference_columns),
        source_texts,
        langs[0] if len(pairs) == 1 else None,
        langs=[*filter(None, langs)] if len(pairs) > 1 else None,
        has_unique_ids=True,
        marked_hypotheses=marked_hypotheses,
        marked_references=tuple(marked or plain for plain, marked in reference_columns)
        if has_marked_references
        else None,
        marked_sources=marked_sources,
    )


def _split_markup(column: list[Text], seg_ids: list[str]) -> tuple[list[str], list[str] | None]:
    """Return the texts without inline codes, and the texts with them if any has one."""
    marked_texts = {row: text for row, text in enumerate(column) if type(text) is MarkedText}
    plain, marked = (cast("list[str]", column.copy()) for _ in range(2))
    for row, text in marked_texts.items():
        plain[row], marked[row] = text
    check_segment_lengths(marked, lambda index: f"Segment {seg_ids[index]!r}")
    return plain, marked if marked_texts else None
