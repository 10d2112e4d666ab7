"""The files of a join in memory: structured ones, and plain ones that follow the segment order of a WMT file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from mtgauge.corpus.formats.detect import WMT_FORMATS, UnitFormat, detect_unit_format
from mtgauge.corpus.formats.unit_reader import iter_units
from mtgauge.corpus.formats.units import Exclusion, Text, Unit
from mtgauge.errors import InputError
from mtgauge.io.input_file import InputFile
from mtgauge.text.languages import matches_language_pair


@dataclass(eq=False)
class UnitFile:
    """The units of one file. With `uses_proposals`, an XLIFF file's proposals are its system outputs."""

    name: str
    format: UnitFormat
    units: list[Unit]
    uses_proposals: bool = False

    @cached_property
    def units_by_lang(self) -> dict[str | None, list[Unit]]:
        """The units of each language pair."""
        groups: dict[str | None, list[Unit]] = {}
        for unit in self.units:
            if unit.exclusion is not Exclusion.NO_PAIR:
                groups.setdefault(unit.lang, []).append(unit)
        return groups

    @cached_property
    def has_outputs(self) -> bool:
        """Whether the file has system outputs as distinct from targets and references."""
        return (self.uses_proposals or self.format in WMT_FORMATS) and any(unit.outputs for unit in self.units)

    @cached_property
    def has_references(self) -> bool:
        """Whether the file has references beside any system outputs."""
        return self.uses_proposals or any(unit.references for unit in self.units)

    def get_hypotheses(self, unit: Unit) -> Mapping[str, Text]:
        """Return the translations of `unit` by system. The empty name stands for the file's only system."""
        if self.has_outputs:
            return unit.outputs or {}
        return unit.references or {} if self.format in WMT_FORMATS else {"": unit.target}

    def get_references(self, unit: Unit) -> Mapping[str, Text]:
        """Return the references of `unit` by translator."""
        if self.format in WMT_FORMATS:
            return (unit.references if self.has_references else unit.outputs) or {}
        return {} if unit.is_fuzzy else {"": unit.target}

    def select_units(self, lang: str | None) -> list[Unit]:
        """Return the units of the pair `lang`, or else of the one pair that does not contradict it."""
        if lang in self.units_by_lang:
            return self.units_by_lang[lang]
        groups = [units for pair, units in self.units_by_lang.items() if matches_language_pair(lang, pair)]
        if len(groups) > 1:
            raise self.make_ambiguity_error([units[0].lang for units in groups])
        return groups[0] if groups else []

    def make_ambiguity_error(self, pairs: Iterable[str | None]) -> InputError:
        """Build the error for units that match several language pairs."""
        return InputError(f"{self.name}: its join is ambiguous between {', '.join(map(str, pairs))}. Give lang (-l).")


def load_files(files: list[InputFile], source: InputFile | None, lang: str | None) -> dict[InputFile, UnitFile]:
    """Read `files`, of which at least one is structured. Plain files take the ids of the first WMT file."""
    loaded, plain_files = {}, []
    for file in files:
        if (unit_format := detect_unit_format(file)) is None:
            plain_files.append(file)
        else:
            # The sources of a bilingual file serve any target language.
            file_lang = None if file is source and unit_format is UnitFormat.XLIFF else lang
            loaded[file] = UnitFile(file.name, unit_format, list(iter_units(file, unit_format, file_lang)))
    structured_files = list(loaded.values())
    for file in plain_files:
        units = [
            replace(unit, source=line, outputs=None, references=None)
            if file is source
            else replace(unit, outputs={"": line}, references=None)
            for unit, line in align_lines(file, structured_files)
        ]
        loaded[file] = UnitFile(file.name, UnitFormat.WMT_XML, units)
    return loaded


def align_lines(file: InputFile, structured_files: list[UnitFile]) -> list[tuple[Unit, str]]:
    """Pair the lines of a plain file with the segments of WMT's XML or SGML, the only formats with a line order.

    Raises:
        InputError: There is no such file, or the line count is none that unwrapping it can give.
    """
    ordered_formats = (UnitFormat.WMT_XML, UnitFormat.WMT_SGML)
    if (anchor := next((other for other in structured_files if other.format in ordered_formats), None)) is None:
        raise InputError(
            f"{file.name} is plain text, but {structured_files[0].name} is {structured_files[0].format}, whose units "
            "are joined by id and never by position. Give every file in a format with ids, or every file as text."
        )
    if len(anchor.units_by_lang) > 1:
        raise anchor.make_ambiguity_error(anchor.units_by_lang)
    lines = list(file.iter_segments())
    main_units = [unit for unit in anchor.units if unit.exclusion is not Exclusion.TEST_SUITE]
    candidates = {len(units): units for units in ([u for u in main_units if not u.exclusion], main_units, anchor.units)}
    while lines and len(lines) not in candidates and not lines[-1].strip():
        lines.pop()
    if len(lines) not in candidates:
        counts = " or ".join(map(str, candidates))
        raise InputError(f"{file.name} has {len(lines)} lines, but {anchor.name} has {counts} segments.")
    return list(zip(candidates[len(lines)], lines, strict=True))
