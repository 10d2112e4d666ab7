"""Glossaries: tables (CSV, TSV, xlsx) and TBX termbases."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mtgauge.corpus.formats.sheets import normalize_column_name, open_sheet
from mtgauge.errors import InputError
from mtgauge.io.atomic import FilePath
from mtgauge.io.input_file import InputFile, select_encoding
from mtgauge.text.languages import parse_language_tag, select_closest_tag
from mtgauge.text.normalization import normalize_text

type Status = Literal["required", "forbidden", "keep"]

_SOURCE, _TARGET = "source", "target"
_KEYS_BY_ROLE = {
    _SOURCE: ("source", "src", "source_term", "source_text", "term"),
    _TARGET: ("target", "tgt", "target_term", "target_text", "translation", "required", "preferred", "approved"),
    "forbidden": ("forbidden", "forbidden_term", "forbidden_terms", "deprecated", "avoid", "do_not_use", "banned"),
    "keep": ("dnt", "do_not_translate", "don't_translate", "untranslatable", "keep"),
    "status": ("status", "type", "kind", "rule", "usage", "term_type", "term_status"),
}
_ROLE_BY_KEY = {key: role for role, keys in _KEYS_BY_ROLE.items() for key in keys}
_METADATA_KEYS = ("id", "pos", "note", "notes", "def", "url", "comment", "context", "domain", "definition")
_FORBIDDEN_STATUS = re.compile(
    r"forbid|deprecat|supersed|prohibit|reject|avoid|banned|obsolete|not_?(use|recomm|allow)"
)
_KEEP_STATUS = re.compile(r"dnt|keep|(not|n't|no|non|un)_?translat")
_TRUE_CELLS = ("yes", "y", "true", "1", "1.0", "x", "✓")
_FALSE_CELLS = ("", "no", "n", "false", "0", "0.0", "-")


class Term(NamedTuple):
    """The rule for one source term.

    Attributes:
        source: The source term; empty if `forbidden` applies to every segment.
        required: The accepted translations, of which one must occur.
        is_kept: True if the term must not be translated.
    """

    source: str
    required: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    is_kept: bool = False


class _Entry(NamedTuple):
    """One term of a concept. `lang` is a tag, `source`, `target`, or empty if `status` implies the side."""

    lang: str
    text: str
    status: Status = "required"


@dataclass(frozen=True)
class Glossary:
    """Concepts, each with its terms in several languages."""

    name: str
    concepts: list[list[_Entry]]
    default_source: str | None = None
    languages: list[str] = field(default_factory=list)

    def select_terms(self, source_lang: str | None, target_lang: str | None) -> list[Term]:
        """Return the rules for a language pair, with one `Term` per source term.

        Raises:
            InputError: The glossary lacks one of the languages, or has several that could be the target.
        """
        source_key, target_key = self._select_languages(source_lang, target_lang)
        terms: dict[str, Term] = {}
        keys_by_status = {"keep": source_key, "forbidden": target_key}
        for entries in self.concepts:
            concept = [entry._replace(lang=entry.lang or keys_by_status[entry.status]) for entry in entries]
            is_kept = any(entry.status == "keep" and entry.lang in (source_key, target_key) for entry in concept)
            targets = [entry for entry in concept if entry.lang == target_key]
            required = [entry.text for entry in targets if entry.status != "forbidden"]
            forbidden = [entry.text for entry in targets if entry.status == "forbidden"]
            for source in [entry.text for entry in concept if entry.lang == source_key] or [""]:
                term = terms.get(source, Term(source))
                accepted = ([source] if is_kept else required) if source else []
                terms[source] = Term(
                    source,
                    tuple(dict.fromkeys([*term.required, *accepted])),
                    tuple(dict.fromkeys([*term.forbidden, *forbidden])),
                    bool(source) and (term.is_kept or is_kept),
                )
        if rules := [term for term in terms.values() if term.required or term.forbidden]:
            return rules
        raise InputError(f"The glossary {self.name} has no term for the source {source_key} and target {target_lang}.")

    def _select_languages(self, source_lang: str | None, target_lang: str | None) -> tuple[str, str]:
        target = _TARGET if _TARGET in self.languages else _find_language(target_lang, self.languages)
        others = [lang for lang in self.languages if lang != target]
        source = _SOURCE if _SOURCE in others else _find_language(source_lang or self.default_source, others)
        if not source and not source_lang and others:
            source = _find_language("en", others) if len(others) > 2 else others[0]
        remaining = [lang for lang in self.languages if lang != source]
        if not target and (not remaining or (len(remaining) == 1 and not target_lang)):
            target = next(iter(remaining), _TARGET)
        if not source or not target:
            raise InputError(
                f"The glossary {self.name} has the languages {', '.join(self.languages)}, but the source language is "
                f"{source_lang or 'unknown'} and the target language is {target_lang or 'unknown'}. "
                "Give the pair as lang (-l), or a glossary with both languages."
            )
        return source, target


def _find_language(lang: str | None, candidates: list[str]) -> str | None:
    tags = [key for key in candidates if key not in (_SOURCE, _TARGET)]
    return select_closest_tag(parse_language_tag(lang), tags) if lang else None


def load_glossary(
    glossary: FilePath | Mapping[str, str | Iterable[str]] | Glossary, encoding: str | None = None
) -> Glossary:
    """Read a glossary file, or convert a mapping from each source term to its accepted translations.

    `encoding` applies to a text table that is not UTF-8.

    Raises:
        InputError: The file cannot be read, its columns are not recognized, or it has no term.
    """
    if isinstance(glossary, Glossary):
        return glossary
    default_source = None
    if isinstance(glossary, Mapping):
        name = "mapping"
        concepts = [
            [_Entry(_SOURCE, source), *(_Entry(_TARGET, text) for text in ([to] if isinstance(to, str) else to))]
            for source, to in glossary.items()
        ]
    else:
        file = InputFile(glossary, select_encoding(glossary, encoding))
        name = file.name
        if name.lower().removesuffix(".gz").endswith((".tbx", ".xml")):
            concepts, default_source = _read_termbase(file)
        else:
            concepts = list(_read_table(file))
    languages = list(dict.fromkeys(entry.lang for concept in concepts for entry in concept if entry.lang))
    if not any(concepts):
        raise InputError(f"The glossary {name} has no terms.")
    return Glossary(name, concepts, default_source, languages or [_SOURCE])


def _parse_status(text: str) -> Status:
    key = normalize_column_name(text)
    return "keep" if _KEEP_STATUS.search(key) else "forbidden" if _FORBIDDEN_STATUS.search(key) else "required"


def _parse_language_header(name: str) -> str | None:
    """Return the tag of a header such as `de`, `pt-BR`, `German` or `Term (de)`, or None."""
    import langcodes

    text = re.sub(r"(?i)^(?:term|source|target|translation)\b[ _:]*[(\[]?|[)\]]$", "", name.strip())
    if re.fullmatch(r"[A-Za-z]{2,3}([-_]\w+)*", text) and langcodes.tag_is_valid(text):
        return str(parse_language_tag(text))
    with suppress(LookupError):
        language = langcodes.find(name)
        # The look-up accepts any name that begins with a language's, such as `German notes`.
        if len(name.split()) == 1 or "(" in name:
            return str(parse_language_tag(str(language)))
    return None


def _assign_roles(file_name: str, header: list[str]) -> list[str | None]:
    keys = [normalize_column_name(name) for name in header]
    roles = [_ROLE_BY_KEY.get(key) for key in keys]
    if _SOURCE not in roles or _TARGET not in roles:
        for index, key in enumerate(keys):
            # `id` is Indonesian only after another language.
            if not roles[index] and (key not in _METADATA_KEYS or (key == "id" and any(roles[:index]))):
                roles[index] = _parse_language_header(header[index])
    term_roles = [role for role in roles if role not in (None, "status", "keep", "forbidden")]
    if len(term_roles) < 2 and not {"status", "keep", "forbidden"}.intersection(roles):
        raise InputError(
            f"The glossary {file_name} has the columns {', '.join(map(repr, header[:10]))}. Its first row must name "
            "the columns `source` and `target`, or their languages, such as `en` and `de`."
        )
    return roles


def _format_cell(cell: object) -> str:
    return normalize_text("" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell))


def _read_table(file: InputFile) -> Iterator[list[_Entry]]:
    sheet = open_sheet(file, _ROLE_BY_KEY)
    if not sheet.header:
        raise InputError(f"The glossary {file.name} must be a CSV, TSV, xlsx or TBX file.")
    roles = _assign_roles(file.name, sheet.header)
    languages = list(dict.fromkeys(role for role in roles if role and role not in ("status", "keep", "forbidden")))
    if "forbidden" in roles and len(languages) > 2:
        raise InputError(
            f"The glossary {file.name} has a column of forbidden terms and the languages {', '.join(languages)}, so "
            "their language is ambiguous. Use one glossary per language pair, or TBX."
        )
    for _, row in sheet.rows:
        yield _build_concept([(role, _format_cell(cell)) for role, cell in zip(roles, row, strict=False) if role])


def _build_concept(cells: list[tuple[str, str]]) -> list[_Entry]:
    status: Status = "required"
    entries: list[_Entry] = []
    for role, text in cells:
        is_marker = role in ("keep", "forbidden")
        if role == "status" or (is_marker and text.lower() in _TRUE_CELLS):
            status = status if status != "required" else _parse_status(text if role == "status" else role)
        elif not (is_marker and text.lower() in _FALSE_CELLS):
            terms = filter(None, map(str.strip, re.split("[|;\n]", text)))
            entries += [_Entry("", term, _parse_status(role)) if is_marker else _Entry(role, term) for term in terms]
    return [entry._replace(status=status) if entry.lang else entry for entry in entries]


def _read_termbase(file: InputFile) -> tuple[list[list[_Entry]], str | None]:
    """Return the concepts of a TBX 2 or TBX 3 file, and its main language."""
    from mtgauge.corpus.formats.units import UnresolvedEntityError
    from mtgauge.corpus.formats.xml_stream import XML_LANG, check_not_entity, iter_elements

    with file.open() as stream:
        root_name = "martif" if b"<martif" in stream.read(1 << 16).replace(b"\0", b"") else "tbx"
    concepts, main_lang = [], None
    for element in iter_elements(file, root_name, ("termEntry", "conceptEntry")):
        main_lang = element.getroottree().getroot().get(XML_LANG)
        is_kept = any(
            ("translat" in (note.get("type") or "").lower() and (note.text or "").strip().lower() in ("no", "false"))
            or (note.get("type") or "").lower().replace("-", "") in ("donottranslate", "dnt")
            for note in element.iter("{*}descrip", "{*}termNote", "{*}admin")
        )
        concept = []
        for section in element.iter("{*}langSet", "{*}langSec"):
            lang = str(parse_language_tag(section.get(XML_LANG) or section.get("lang") or ""))
            for group in section.iter("{*}tig", "{*}ntig", "{*}termSec"):
                notes = group.iter("{*}termNote", "{*}administrativeStatus", "{*}usageStatus", "{*}admin")
                labels = [
                    note.text or "" for note in notes if re.search("(?i)status|normative", note.get("type", "status"))
                ]
                for term in group.iter("{*}term"):
                    try:
                        for node in term.iter():
                            check_not_entity(node)
                    except UnresolvedEntityError as error:
                        raise InputError(f"{file.name}, {error}") from error
                    if text := normalize_text(" ".join("".join(map(str, term.itertext())).split())):
                        concept.append(_Entry(lang, text, "keep" if is_kept else _parse_status(" ".join(labels))))
        concepts.append(concept)
    return concepts, main_lang
