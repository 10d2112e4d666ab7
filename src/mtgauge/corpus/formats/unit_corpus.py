"""The corpus of one structured file that is given alone."""

from collections.abc import Iterator
from itertools import batched, chain

from mtgauge.corpus.corpus import DEFAULT_SYSTEM, Corpus
from mtgauge.corpus.formats.detect import WMT_FORMATS, UnitFormat, detect_unit_format
from mtgauge.corpus.formats.unit_reader import SegmentIds, UnitTally, build_corpus, iter_units
from mtgauge.corpus.formats.units import FUZZY_HYPOTHESIS, Exclusion, Text, Unit, is_blank
from mtgauge.io import input_file
from mtgauge.io.input_file import InputFile

_BATCH_SIZE = 100


def iter_unit_chunks(
    file: InputFile,
    *,
    lang: str | None,
    whole: bool = False,
    proposals: bool = True,
    keep_untranslated: bool = False,
    system: str = DEFAULT_SYSTEM,
) -> Iterator[Corpus]:
    """Yield the corpus of a structured file in chunks, or as one chunk if `whole` or if it has several systems.

    Args:
        file: A file for which `detect_unit_format` returns a format.
        lang: The pair to select, or the languages of a file that declares none.
        whole: Whether to yield one chunk.
        proposals: Whether an XLIFF file's proposals, if it has any, are the hypotheses and its targets the references.
        keep_untranslated: Whether a unit that has a source and no target is an empty hypothesis.
        system: The system name of a bilingual file's targets.

    Raises:
        InputError: The file is malformed, or has no translation in `lang`.
    """
    unit_format = detect_unit_format(file)
    assert unit_format is not None
    may_have_proposals = proposals and unit_format is UnitFormat.XLIFF
    has_proposals = may_have_proposals and any(unit.outputs for unit in iter_units(file, unit_format, lang))
    if has_proposals or unit_format in WMT_FORMATS:
        from mtgauge.corpus.formats.join import join_files

        yield join_files({system: file}, lang=lang, proposals=has_proposals)
        return
    units = iter_units(file, unit_format, lang)
    if keep_untranslated and unit_format is UnitFormat.TMX:
        units = _add_missing_targets(units)
    yield from _iter_target_chunks(file, units, whole, keep_untranslated, system)


def _add_missing_targets(units: Iterator[Unit]) -> Iterator[Unit]:
    """Give each TMX unit that has only a source an empty target, in the first language pair of `units`."""
    leading_units = []
    for unit in units:
        leading_units.append(unit)
        if not unit.exclusion:
            break
    first_pair = leading_units[-1].lang if leading_units else None
    for unit in chain(leading_units, units):
        if unit.exclusion is Exclusion.NO_PAIR and unit.source is not None:
            unit.lang, unit.exclusion = first_pair, None
        yield unit


def _iter_target_chunks(
    file: InputFile, units: Iterator[Unit], whole: bool, keep_untranslated: bool, system: str
) -> Iterator[Corpus]:
    """Yield the targets as hypotheses, in the order of the file."""
    tally, segment_ids = UnitTally(), SegmentIds()
    seg_ids: list[str] = []
    langs: list[str | None] = []
    targets: list[Text] = []
    sources: list[Text] = []
    character_count, max_rows, max_characters = 0, input_file.CHUNK_LINES // 2, input_file.CHUNK_CHARACTERS // 2

    def accept_unit(unit: Unit) -> bool:
        is_untranslated = is_blank(unit.target)
        if unit.exclusion or (is_untranslated and (not keep_untranslated or is_blank(unit.source or ""))):
            tally.add_unit(file.name, unit, unit.exclusion or Exclusion.NO_TARGET)
            return False
        if unit.is_fuzzy and not is_untranslated:
            tally.add_unit(file.name, unit, *FUZZY_HYPOTHESIS)
        return True

    for batch in batched(units, min(_BATCH_SIZE, max_rows), strict=False):
        rows = [
            unit
            for unit in batch
            if not (unit.exclusion or unit.is_fuzzy or is_blank(unit.target)) or accept_unit(unit)
        ]
        if rows and not whole and (len(seg_ids) + len(rows) > max_rows or character_count >= max_characters):
            yield build_corpus({system: slice(0, len(seg_ids))}, seg_ids, langs, targets, (), sources)
            seg_ids, langs, targets, sources, character_count = [], [], [], [], 0
        seg_ids += segment_ids.assign_ids(rows)
        langs += [unit.lang for unit in rows]
        targets += (batch_targets := [unit.target for unit in rows])
        sources += [unit.source or "" for unit in rows]
        character_count += sum([len(text if isinstance(text, str) else text.marked) for text in batch_targets])
    tally.emit_notices(file.name, len(seg_ids))
    yield build_corpus({system: slice(0, len(seg_ids))}, seg_ids, langs, targets, (), sources)
