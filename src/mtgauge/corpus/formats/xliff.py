"""Reader for XLIFF 1.2, SDLXLIFF and XLIFF 2."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mtgauge.corpus.formats.inline import parse_mxliff_codes, read_inline_text
from mtgauge.corpus.formats.unit_languages import format_pair, matches_tag, parse_declared_tag
from mtgauge.corpus.formats.units import Exclusion, Text, Unit, get_plain_text, is_blank
from mtgauge.corpus.formats.xml_stream import XML_LANG, XML_SPACE, Element, get_local_name, iter_elements
from mtgauge.io.input_file import InputFile

_DEFAULT_ORIGIN = "proposal"
_MEMORY_ORIGIN = re.compile(r"\btmx?\b|memory", re.IGNORECASE)
_PARTIAL_MATCH_RATE = re.compile(r"(?:0|\d\d)(?:\.\d+)?%?")
_PO_HEADER_TYPE = "x-gettext-domain-header"
_SDL_SEGMENT_DEFINITIONS = "{http://sdl.com/FileTypes/SdlXliff/1.0}seg-defs"
_UNTRANSLATED_STATES = frozenset({"new", "needs-translation", "initial"})


class _Scope(NamedTuple):
    """The attributes that a unit inherits from its ancestors."""

    source_tag: str | None = None
    target_tag: str | None = None
    document: str = ""
    is_translatable: bool = True
    preserves_space: bool = False
    is_mxliff: bool = False


class _Segment(NamedTuple):
    id: str | None
    source: Element
    target: Element | None
    state: str | None
    is_translatable: bool


def iter_xliff_units(file: InputFile) -> Iterator[Unit]:
    """Yield one unit per segment, in the order of the sources."""
    parent, scope = None, _Scope()
    unit_scopes: dict[tuple[str | None, str | None], _Scope] = {}
    # Groups and headers are listed only so that the parser frees them.
    for element in iter_elements(file, "xliff", ("trans-unit", "unit", "group", "header")):
        if (name := get_local_name(element)) in ("group", "header") or element.get("restype") == _PO_HEADER_TYPE:
            continue
        if element.getparent() is not parent:
            parent, scope = element.getparent(), _Scope()
            for ancestor in reversed(list(element.iterancestors())):
                scope = _extend_scope(scope, ancestor)
            unit_scopes = {(None, None): scope}
        overrides = element.get("translate"), element.get(XML_SPACE)
        unit_scope = unit_scopes.get(overrides) or unit_scopes.setdefault(overrides, _extend_scope(scope, element))
        split_unit = _split_unit if name == "unit" else _split_trans_unit
        yield from _build_units(element, unit_scope, *split_unit(element, unit_scope.is_translatable))


def _extend_scope(scope: _Scope, element: Element) -> _Scope:
    get, is_file = element.get, get_local_name(element) == "file"
    return _Scope(
        get("source-language") or get("srcLang") or scope.source_tag,
        get("target-language") or get("trgLang") or scope.target_tag,
        get("original") or get("id") or "" if is_file else scope.document,
        get("translate") != "no" if get("translate") else scope.is_translatable,
        get(XML_SPACE) == "preserve" if get(XML_SPACE) else scope.preserves_space,
        any("memsource.com/mxlf" in uri for uri in element.nsmap.values()) if is_file else scope.is_mxliff,
    )


def _split_trans_unit(element: Element, is_translatable: bool) -> tuple[list[_Segment], Iterable[Element]]:
    """Return the segments and the proposals of an XLIFF 1.2 unit."""
    children = {get_local_name(child): child for child in element}
    source, target = children.get("source"), children.get("target")
    state = None if target is None else target.get("state")
    proposals = element.iterchildren("{*}alt-trans") if "alt-trans" in children else ()
    if source_marks := _find_segment_marks(children.get("seg-source")):
        target_marks = _find_segment_marks(target)
        if target_marks or target is None or is_blank(read_inline_text(target)):
            items = source_marks.items()
            return [
                _Segment(mid, mark, target_marks.get(mid), state, is_translatable) for mid, mark in items
            ], proposals
    return [] if source is None else [_Segment(None, source, target, state, is_translatable)], proposals


def _find_segment_marks(element: Element | None) -> dict[str, Element]:
    marks = () if element is None else (mark for mark in element.iter("{*}mrk") if mark.get("mtype") == "seg")
    return {mark.get("mid") or str(number): mark for number, mark in enumerate(marks, 1)}


def _split_unit(element: Element, is_translatable: bool) -> tuple[list[_Segment], Iterable[Element]]:
    """Return the segments and the matches of an XLIFF 2 unit."""
    segments: list[_Segment] = []
    open_spans: dict[str | None, bool] = {None: is_translatable}
    for part in element.iterchildren("{*}segment", "{*}ignorable"):
        children = {get_local_name(child): child for child in part}
        if (source := children.get("source")) is None:
            continue
        has_text = _has_translatable_text(source, open_spans)
        if get_local_name(part) == "segment":
            segment_id = part.get("id") or str(len(segments) + 1)
            target, state = children.get("target"), part.get("state")
            segments.append(_Segment(segment_id, source, target, state, is_translatable or has_text))
    return segments, element.iter("{*}match")


def _has_translatable_text(element: Element, open_spans: dict[str | None, bool]) -> bool:
    """Return whether any text is translatable. `open_spans` is the stack of `translate` values, by annotation id."""

    def is_translatable(text: str | None) -> bool:
        return not is_blank(text or "") and next(reversed(open_spans.values()))

    has_text = is_translatable(element.text)
    for child in element:
        name, span_id = get_local_name(child), child.get("id") or child.get("startRef") or ""
        if name in ("mrk", "sm") and child.get("translate"):
            open_spans[span_id] = child.get("translate") == "yes"
        has_text |= bool(name) and _has_translatable_text(child, open_spans)
        if name in ("mrk", "em"):
            open_spans.pop(span_id, None)
        has_text |= is_translatable(child.tail)
    return has_text


def _build_units(element: Element, scope: _Scope, segments: list[_Segment], proposals: Iterable[Element]) -> list[Unit]:
    unit_id, context = element.get("id", ""), element.get("resname") or element.get("name") or ""
    # Trados shows translators the number of a segment, and never the id of its unit.
    has_segment_ids = len(segments) > 1 or (
        bool(segments and segments[0].id) and element.find(_SDL_SEGMENT_DEFINITIONS) is not None
    )
    units = []
    for segment in segments:
        source, target = _read_text(segment.source, scope), _read_text(segment.target, scope)
        target_tag = scope.target_tag or (None if segment.target is None else segment.target.get(XML_LANG))
        units.append(
            Unit(
                f"{unit_id}/{segment.id}" if has_segment_ids else unit_id,
                format_pair(scope.source_tag, target_tag),
                source,
                target,
                scope.document,
                context,
                segment.state in _UNTRANSLATED_STATES and source == target,  # Tools prefill targets with the source.
                None if segment.is_translatable else Exclusion.NOT_TRANSLATABLE,
            )
        )
    for proposal in proposals:
        _add_proposal(proposal, scope, segments, units)
    return units


def _read_text(element: Element | None, scope: _Scope) -> Text:
    if element is None:
        return ""
    space = element.get(XML_SPACE)
    text = read_inline_text(element, space == "preserve" if space else scope.preserves_space)
    return parse_mxliff_codes(text) if scope.is_mxliff else text


def _add_proposal(proposal: Element, scope: _Scope, segments: list[_Segment], units: list[Unit]) -> None:
    """Add a proposal to the segments that it translates. One for another source or language is ignored."""
    source, target = proposal.find("{*}source"), proposal.find("{*}target")
    if target is None or proposal.get("alttranstype", "proposal") != "proposal" or proposal.get("reference") == "yes":
        return
    # Phrase writes empty proposals into every unit.
    if (source is None and _is_fuzzy_match(proposal)) or (scope.is_mxliff and is_blank(_read_text(target, scope))):
        return
    tags = [parse_declared_tag(tag) for tag in (scope.target_tag, target.get(XML_LANG) or proposal.get(XML_LANG))]
    if all(tags) and not matches_tag(*tags):
        return
    origin = proposal.get("origin") or proposal.get("tool-id") or proposal.get("type") or _DEFAULT_ORIGIN
    source_words = get_plain_text(_read_text(source, scope)).split()
    mid, marks = proposal.get("mid"), _find_segment_marks(target)
    for segment, unit in zip(segments, units, strict=True):
        if segment.id in marks:
            text = _read_text(marks[str(segment.id)], scope)
        elif mid is not None and segment.id not in (mid, None):
            continue
        elif source_words == get_plain_text(unit.source or "").split() or (
            not source_words and (mid or len(units) == 1)
        ):
            text = _read_text(target, scope)
        else:
            continue
        unit.outputs = {origin: text, **(unit.outputs or {})}  # The first proposal of an origin takes precedence.


def _is_fuzzy_match(proposal: Element) -> bool:
    """Return whether a proposal comes from a translation memory, with a match rate such as 0.75 or 75%."""
    is_memory = _MEMORY_ORIGIN.search(proposal.get("origin", ""))
    return bool(is_memory and _PARTIAL_MATCH_RATE.fullmatch(proposal.get("match-quality", "")))
