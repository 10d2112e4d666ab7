"""Matching the units of two files by id, or by context and source text."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Sequence

from mtgauge.corpus.formats.detect import WMT_FORMATS, UnitFormat
from mtgauge.corpus.formats.units import Unit, get_plain_text

type _KeyFunction = Callable[[Unit, str], Hashable]

# From the strictest key to the loosest. An id counts only with the same source text, since tools renumber units.
_SAME_FORMAT_KEYS: tuple[_KeyFunction, ...] = (
    lambda unit, source: (unit.document, unit.id, unit.context, source),
    lambda unit, source: (unit.id, unit.context, source),
    lambda unit, source: (unit.document, unit.context, source),
    lambda unit, source: (unit.context, source),
)


def match_units(
    segments: Sequence[Unit], segment_format: UnitFormat, units: Sequence[Unit], unit_format: UnitFormat
) -> list[Unit | None]:
    """Return the member of `units` that belongs to each of `segments`, or None. No unit is matched twice."""
    formats = {segment_format, unit_format}
    if formats <= WMT_FORMATS or formats == {UnitFormat.PO}:
        keys: Sequence[_KeyFunction] = [lambda unit, _: unit.id]  # A PO id is derived from msgctxt and msgid.
    else:
        keys = _SAME_FORMAT_KEYS
    matches: list[Unit | None] = [None] * len(segments)
    open_segments = {index: (unit, _normalize_source(unit)) for index, unit in enumerate(segments)}
    open_units = {index: (unit, _normalize_source(unit)) for index, unit in enumerate(units)}

    def match_by_key(get_key: _KeyFunction) -> None:
        # Units that are equal in every part of the key are paired in their order of occurrence.
        indices_by_key: dict[Hashable, deque[int]] = {}
        for index, entry in open_units.items():
            indices_by_key.setdefault(get_key(*entry), deque()).append(index)
        for index, entry in list(open_segments.items()):
            if indices := indices_by_key.get(get_key(*entry)):
                matches[index] = open_units.pop(indices.popleft())[0]
                del open_segments[index]

    for get_key in keys:
        match_by_key(get_key)
    if keys is _SAME_FORMAT_KEYS:
        # Where only one side has contexts, a source text identifies a unit if it is unique on both sides.
        counts = [Counter(source for _, source in side.values()) for side in (open_segments, open_units)]
        contexts = Counter(
            source for side in (open_segments, open_units) for unit, source in side.values() if unit.context
        )
        unique = {source for source, count in counts[0].items() if count == counts[1][source] == 1 >= contexts[source]}
        match_by_key(lambda unit, source: source if source in unique else id(unit))
    return matches


def _normalize_source(unit: Unit) -> str:
    return " ".join(get_plain_text(unit.source or "").split())
