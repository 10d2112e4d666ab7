"""Resegmentation of hypotheses to the segments of a WMT reference file."""

from dataclasses import replace

from mtgauge.corpus.formats.detect import WMT_FORMATS
from mtgauge.corpus.formats.join_inputs import UnitFile
from mtgauge.corpus.formats.units import Exclusion, Unit, get_plain_text
from mtgauge.corpus.resegmentation import read_unsegmented_lines, resegment_lines, resegment_text
from mtgauge.errors import InputError, emit_notice
from mtgauge.io.input_file import InputFile


def resegment_file(file: InputFile, loaded: UnitFile | None, reference: UnitFile) -> UnitFile:
    """Return the hypotheses with the ids of `reference`. `loaded` holds the units of `file`, or is None for plain text.

    Raises:
        InputError: One of the files is bilingual, and so has no documents.
    """
    for other in filter(None, (loaded, reference)):
        if other.format not in WMT_FORMATS:
            raise InputError(f"resegment=True (--resegment) does not apply to {other.name}, which is {other.format}.")
    units = _resegment_plain_file(file, reference) if loaded is None else _resegment_documents(loaded, reference)
    return UnitFile(file.name, reference.format, units)


def _list_references(file: UnitFile, units: list[Unit]) -> list[str]:
    return [get_plain_text(next(iter(file.get_references(unit).values()), "")) for unit in units]


def _resegment_plain_file(file: InputFile, reference: UnitFile) -> list[Unit]:
    if len(reference.units_by_lang) > 1:
        raise reference.make_ambiguity_error(reference.units_by_lang)
    units = [unit for unit in reference.units if unit.exclusion is not Exclusion.TEST_SUITE]
    documents = [unit.document for unit in units]
    texts = resegment_lines(read_unsegmented_lines(file), _list_references(reference, units), documents, file.name)
    return [replace(unit, outputs={"": text}, references=None) for unit, text in zip(units, texts, strict=True)]


def _group_by_document(units: list[Unit]) -> dict[str, list[Unit]]:
    groups: dict[str, list[Unit]] = {}
    for unit in units:
        groups.setdefault(unit.document, []).append(unit)
    return groups


def _resegment_documents(file: UnitFile, reference: UnitFile) -> list[Unit]:
    """Align each system's text of each document to that document's references. Other documents stay as they are."""
    resegmented: list[Unit] = []
    for lang, units in file.units_by_lang.items():
        reference_documents = _group_by_document(reference.select_units(lang))
        for document, parts in _group_by_document(units).items():
            if (segments := reference_documents.get(document)) is None:
                resegmented += (replace(unit, outputs=file.get_hypotheses(unit)) for unit in parts)
                continue
            lines_by_system: dict[str, list[str]] = {}
            for system, text in (item for unit in parts for item in file.get_hypotheses(unit).items()):
                lines_by_system.setdefault(system, []).append(get_plain_text(text))
            references = _list_references(reference, segments)
            columns = {
                system: resegment_text("\n".join(lines), references, file.name)
                for system, lines in lines_by_system.items()
            }
            for index, unit in enumerate(segments):
                outputs = {system: texts[index] for system, texts in columns.items()}
                resegmented.append(replace(unit, lang=lang, outputs=outputs, references=None))
    emit_notice(f"{file.name}: each document was resegmented to match {reference.name}.")
    return resegmented
