"""The join of structured files of hypotheses, references and sources into one corpus, in memory."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from mtgauge.corpus.corpus import Corpus
from mtgauge.corpus.formats.detect import WMT_FORMATS, detect_unit_format
from mtgauge.corpus.formats.join_inputs import UnitFile, align_lines, load_files
from mtgauge.corpus.formats.join_keys import match_units
from mtgauge.corpus.formats.unit_languages import complete_pair
from mtgauge.corpus.formats.unit_reader import SegmentIds, UnitTally, build_corpus
from mtgauge.corpus.formats.units import FUZZY_HYPOTHESIS, Exclusion, Text, Unit, is_blank
from mtgauge.errors import InputError, emit_notice
from mtgauge.io.input_file import InputFile


@dataclass(slots=True)
class _Segment:
    """The matching units of all files. `unit` is that of `file`, the first file that has the segment."""

    file: UnitFile
    unit: Unit
    units: dict[UnitFile, Unit]
    references: dict[tuple[UnitFile, str], Text] = field(default_factory=dict)
    seg_id: str = ""
    lang: str | None = None


def join_files(
    hypotheses: Mapping[str, InputFile],
    references: Sequence[InputFile] = (),
    sources: InputFile | None = None,
    *,
    lang: str | None = None,
    documents: InputFile | None = None,
    domains: InputFile | None = None,
    proposals: bool = False,
    resegment: bool = False,
    keep_untranslated: bool = False,
) -> Corpus:
    """Join files of which at least one is structured. `hypotheses` maps a default system name to each file.

    The segments are those that have a reference, or, without references and `keep_untranslated`, a translation. A
    segment that no system has is left out. A system that lacks a segment of a language pair that it covers gets an
    empty translation.

    Raises:
        InputError: A file is malformed, a plain file has no order to follow, or the files share no segment.
    """
    unaligned_files = [file for file in hypotheses.values() if resegment and not detect_unit_format(file)]
    files = [file for file in (sources, *references, *hypotheses.values()) if file and file not in unaligned_files]
    loaded = load_files(files, sources, lang)
    if resegment:
        from mtgauge.corpus.formats.join_resegmentation import resegment_file

        loaded |= {file: resegment_file(file, loaded.get(file), loaded[references[0]]) for file in hypotheses.values()}
    hypothesis_files = {name: loaded[file] for name, file in hypotheses.items()}
    for file in hypothesis_files.values():
        file.uses_proposals = proposals
    join = _Join(hypothesis_files, [loaded[file] for file in references], loaded[sources] if sources else None)
    segments = join.select_segments(keep_untranslated)
    corpus, rows = join.build_corpus(segments)
    if proposals and corpus.hypotheses == corpus.references[0]:
        emit_notice(
            f"{files[0].name}: its proposals are scored against its targets, and all are equal, as they are before "
            "post-editing. To score the targets, give the file as the sources too (-s), or set proposals=False."
        )
    labels = {
        role: {unit.id: line.strip() for unit, line in align_lines(file, list(loaded.values()))} if file else {}
        for role, file in (("document", documents), ("domain", domains))
    }
    if not domains and all(line.count("\t") == 1 for line in labels["document"].values()):
        labels["domain"] = {unit_id: line.partition("\t")[0] for unit_id, line in labels["document"].items()}
    columns = {role: [_get_label(segment, role, overrides) for segment in rows] for role, overrides in labels.items()}
    document_column, domain_column = (column if any(column) else None for column in columns.values())
    return replace(corpus, documents=document_column, domains=domain_column)


def _get_label(segment: _Segment, role: str, overrides: dict[str, str]) -> str:
    """Return the document or the domain. An XLIFF file's `original` is no document of running text."""
    labels = (getattr(unit, role) for file, unit in segment.units.items() if file.format in WMT_FORMATS)
    return overrides.get(segment.unit.id) or next(filter(None, labels), "")


class _Join:
    def __init__(self, hypotheses: dict[str, UnitFile], references: list[UnitFile], sources: UnitFile | None) -> None:
        self.hypothesis_files, self.source_file = list(hypotheses.values()), sources
        self.reference_files = references or [
            file for file in self.hypothesis_files if file.has_outputs and file.has_references
        ]
        self.systems = _name_systems(hypotheses)
        self.tally = UnitTally()
        self.segments: list[_Segment] = []
        for file in references:
            if not any(map(file.get_references, file.units)) and file.format in WMT_FORMATS:
                raise InputError(f"{file.name} has no references.")
            self._add_file(file, None)
        for file in self.hypothesis_files:
            self._add_file(file, "are not in the references" if references else None)
        if sources:
            if all(unit.source is None for unit in sources.units):
                raise InputError(f"{sources.name} has no source texts.")
            self._add_file(sources, "are not in the other files")

    def _add_file(self, file: UnitFile, unmatched_condition: str | None) -> None:
        """Match the units of `file` to the segments. Others become segments, unless a condition reports them."""
        if file.format in WMT_FORMATS:
            for (_, unit_id), count in Counter((unit.lang, unit.id) for unit in file.units).most_common(1):
                if count > 1:
                    raise InputError(
                        f"{file.name} has the id {unit_id!r} {count} times. Give each system its own file."
                    )
        matched_ids = self._match_file(file)
        langs = dict.fromkeys(segment.unit.lang for segment in self.segments)
        if unmatched_condition and file is not self.source_file and langs and not any(map(file.select_units, langs)):
            expected, actual = (", ".join(map(str, pairs)) for pairs in (langs, file.units_by_lang))
            raise InputError(f"{file.name} has the languages {actual}, but the references have {expected}.")
        for unit in (unit for unit in file.units if id(unit) not in matched_ids):
            if unit.exclusion is Exclusion.NO_PAIR or unmatched_condition:
                self.tally.add_unit(file.name, unit, unit.exclusion or unmatched_condition or "")
            else:
                self.segments.append(_Segment(file, unit, {file: unit}))

    def _match_file(self, file: UnitFile) -> set[int]:
        """Add the units of `file` to their segments, and return the object ids of those units."""
        groups: dict[tuple[UnitFile, str | None], list[_Segment]] = {}
        for segment in self.segments:
            groups.setdefault((segment.file, segment.unit.lang), []).append(segment)
        matched_langs: dict[int, str | None] = {}
        is_source = file is self.source_file
        for (first_file, lang), segments in groups.items():
            candidates = file.units if is_source and len(file.units_by_lang) == 1 else file.select_units(lang)
            matches = match_units([segment.unit for segment in segments], first_file.format, candidates, file.format)
            for segment, unit in zip(segments, matches, strict=True):
                if unit is not None:
                    if matched_langs.setdefault(id(unit), lang) != lang and not is_source:
                        raise file.make_ambiguity_error([matched_langs[id(unit)], lang])
                    segment.units[file] = unit
        return set(matched_langs)

    def select_segments(self, keep_untranslated: bool) -> list[_Segment]:
        """Return the segments to evaluate, with their references, ids and language pairs, and tally the others."""
        selected, segment_ids = [], SegmentIds()
        for segment in self.segments:
            segment.references = {
                (file, name): text
                for file in self.reference_files
                if file in segment.units
                for name, text in file.get_references(segment.units[file]).items()
                if not is_blank(text)
            }
            condition = self._find_exclusion(segment)
            if condition and not (keep_untranslated and condition is Exclusion.NO_TARGET):
                self.tally.add_unit(segment.file.name, segment.unit, condition)
                continue
            if self.source_file and self.source_file not in segment.units:
                self.tally.add_unit(segment.file.name, segment.unit, f"are not in {self.source_file.name}", "kept")
            for file, unit in segment.units.items():
                if file is not self.source_file or not segment.lang:
                    segment.lang = complete_pair(segment.lang, unit.lang) if segment.lang else unit.lang
            segment.seg_id = segment_ids.assign_id(replace(segment.unit, lang=segment.lang))
            selected.append(segment)
        return selected

    def _find_exclusion(self, segment: _Segment) -> str | None:
        if exclusion := next((unit.exclusion for unit in segment.units.values() if unit.exclusion), None):
            return exclusion
        if self.reference_files and not segment.references:
            return Exclusion.FUZZY_REFERENCE if segment.unit.is_fuzzy else Exclusion.NO_REFERENCE
        files = [file for file in self.hypothesis_files if file in segment.units]
        texts = [text for file in files for text in file.get_hypotheses(segment.units[file]).values()]
        if not files:
            first, *others = self.hypothesis_files
            return "are not in any hypothesis file" if others else f"are not in {first.name}"
        if not texts and files[0].uses_proposals:
            return "have no proposal"
        has_blank_targets = (
            files[0].format not in WMT_FORMATS and not self.reference_files and all(map(is_blank, texts))
        )
        return Exclusion.NO_TARGET if not texts or has_blank_targets else None

    def build_corpus(self, segments: list[_Segment]) -> tuple[Corpus, list[_Segment]]:
        """Return the corpus without labels, and the segment of each row."""
        systems: dict[str, slice] = {}
        rows: list[_Segment] = []
        hypotheses: list[Text] = []
        sources: list[Text | None] = []
        for name, (file, key) in self.systems.items():
            start = len(rows)
            for segment, text in self._list_translations(name, file, key, segments):
                units = (segment.units.get(other) for other in (self.source_file, file, *segment.units) if other)
                sources.append(next((unit.source for unit in units if unit and unit.source is not None), None))
                rows.append(segment)
                hypotheses.append(text)
            if len(rows) > start:
                systems[name] = slice(start, len(rows))
            elif segments:
                emit_notice(f"{file.name}: the system {name!r} has none of the segments, and is left out.")
        self.tally.emit_notices(self.hypothesis_files[0].name, len(rows))
        reference_keys = list(dict.fromkeys(key for segment in segments for key in segment.references))
        for file in self.reference_files:
            if len(names := [name for other, name in reference_keys if other is file]) > 1:
                emit_notice(f"{file.name} has {len(names)} references, which are used together: {', '.join(names)}.")
        corpus = build_corpus(
            systems,
            [segment.seg_id for segment in rows],
            [segment.lang for segment in rows],
            hypotheses,
            [[segment.references.get(key, "") for segment in rows] for key in reference_keys],
            [source or "" for source in sources] if any(source is not None for source in sources) else None,
        )
        return corpus, rows

    def _list_translations(
        self, name: str, file: UnitFile, key: str, segments: list[_Segment]
    ) -> list[tuple[_Segment, Text]]:
        texts = [file.get_hypotheses(unit).get(key) if (unit := s.units.get(file)) else None for s in segments]
        covered_pairs = {segment.lang for segment, text in zip(segments, texts, strict=True) if text is not None}
        translations: list[tuple[_Segment, Text]] = []
        for segment, text in zip(segments, texts, strict=True):
            if text is None and file.uses_proposals:
                self.tally.add_unit(file.name, segment.unit, f"have no proposal from {name!r}", "left out of its score")
            elif segment.lang in covered_pairs:
                if text is None or (is_blank(text) and file.format not in WMT_FORMATS):
                    self.tally.add_unit(file.name, segment.unit, f"have no translation by {name!r}", "scored as empty")
                elif segment.units[file].is_fuzzy:
                    self.tally.add_unit(file.name, segment.unit, *FUZZY_HYPOTHESIS)
                translations.append((segment, text or ""))
        return translations


def _name_systems(files: dict[str, UnitFile]) -> dict[str, tuple[UnitFile, str]]:
    """Return the file and the key of each system. A system keeps its name in the file if no other file has it."""
    keys_by_name = {
        name: list(dict.fromkeys(key for unit in file.units for key in file.get_hypotheses(unit)))
        for name, file in files.items()
    }
    key_counts = Counter([*files, *(key for keys in keys_by_name.values() for key in keys)])
    systems = {}
    for name, keys in keys_by_name.items():
        if not keys:
            raise InputError(f"{files[name].name} has no translations.")
        for key in keys:
            qualified_name = f"{name}:{key}" if key and len(keys) > 1 else name
            systems[key if key and key_counts[key] == 1 else qualified_name] = files[name], key
    return systems
