"""The columns of a table, and the role of each."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from mtgauge.corpus.formats import cells
from mtgauge.corpus.formats.sheets import Row, Sheet, normalize_column_name
from mtgauge.corpus.langs import normalize_lang
from mtgauge.errors import InputError, emit_notice, format_suggestion

type KeysByRole = dict[str, list[str]]
"""The normalized column names of each role. A wide table has one `mt` column per system."""

ROLES = ("system", "seg_id", "src", "mt", "ref", "human", "doc", "domain", "lang", "spans")
_TEXT_ALIASES = {
    "src": ("source", "source_text", "source_segment"),
    "ref": ("reference", "references", "reference_text", "reference_translation", "human_translation"),
    "mt": ("hypothesis", "hyp", "machine_translation", "mt_output", "translation"),
}
_LABEL_ALIASES = {
    "system": ("engine", "mt_engine", "system_name", "model"),
    "lang": ("language_pair", "lp", "target_language", "target_lang"),
}
_TARGET_KEYS = ("target", "target_text", "target_segment", "tgt")
_ID_KEYS = ("id", "key", "segment_id", "string_id")
_METADATA_KEY = re.compile(r"(id|key|comments?|notes?|remarks?|status|context|file|category|reviewer)|.*_id")
_REFERENCE_KEY = re.compile(r"ref(_?(\d+|[a-z]))?")
_NUMBERED_REFERENCE_KEY = re.compile(r"reference_?(\d+|[a-z])")
_LABEL = re.compile(r"[A-Za-z0-9_.-]{0,20}")
_SAMPLE_ROW_COUNT = 200


class TableChunk:
    """Consecutive rows of a sheet, with access by column. A key is a normalized column name."""

    def __init__(self, sheet: Sheet, rows: list[Row]) -> None:
        self.sheet = sheet
        self.row_numbers = [number for number, _ in rows]
        self.rows = [row for _, row in rows]
        self.names_by_key: dict[str, list[str]] = {}
        for name in sheet.header or dict.fromkeys(chain.from_iterable(self.rows)):
            if name.strip():
                self.names_by_key.setdefault(normalize_column_name(name), []).append(name)

    def format_location(self, index: int, name: str = "") -> str:
        """Return the file and the line of row `index`, and the column `name` if given."""
        return f"{self.sheet.location}, {self.sheet.row_noun} {self.row_numbers[index]}{name and f', column {name!r}'}"

    def get_name(self, key: str) -> str:
        """Return the name of a column as the header spells it."""
        return self.names_by_key[key][0].strip()

    def get_column(self, key: str, required: bool = False) -> tuple[list[Any], cells.LocationFormatter]:
        """Return a column's cells and location formatter. If `required`, every JSON record must have the field."""
        name, *duplicates = self.names_by_key[key]
        if duplicates:
            location = self.sheet.location
            raise InputError(f"{location} has the column {name!r} twice, also as {duplicates[0]!r}. Rename one.")
        format_location = partial(self.format_location, name=name)
        if self.sheet.header:
            column_index = self.sheet.header.index(name)
            return [row[column_index] for row in self.rows], format_location
        values = [row.get(name) for row in self.rows]
        if required and None in values:
            for index, row in enumerate(self.rows):
                if name not in row:
                    raise InputError(f'{format_location(index)}: the field is missing. Use "" for an empty text.')
        return values, format_location

    def get_sample(self, key: str) -> list[Any]:
        """Return the first cells of a column, with "" for an empty one."""
        name, rows = self.names_by_key[key][0], self.rows[:_SAMPLE_ROW_COUNT]
        values = [row[self.sheet.header.index(name)] if self.sheet.header else row.get(name) for row in rows]
        return ["" if value is None else value for value in values]


class ColumnSpec:
    """The user's choice of columns, and the rules that give the remaining columns their roles.

    Args:
        columns: The column name for a role. An empty name means that no column has the role.
        systems: The columns of a wide table that each hold one system's translations.
        reads_scores: Whether numeric columns are read, which makes the role `mt` optional.
    """

    def __init__(
        self, columns: Mapping[str, str] | Iterable[tuple[str, str]], systems: Sequence[str], reads_scores: bool
    ) -> None:
        self.systems, self.reads_scores = list(systems), reads_scores
        self.names_by_role: dict[str, list[str]] = {}
        for role, name in columns.items() if isinstance(columns, Mapping) else columns:
            if normalize_column_name(role) not in ROLES:
                raise InputError(f"Unknown column role {role!r}. {format_suggestion(role, ROLES)}")
            self.names_by_role.setdefault(normalize_column_name(role), []).append(name)
        for role, names in self.names_by_role.items():
            if len(names) > 1 and role != "ref":
                hint = " For one column per system, use systems (--systems)." if role == "mt" else ""
                raise InputError(
                    f"The role {role!r} is given twice in columns (--column); only 'ref' may repeat.{hint}"
                )
        if systems and self.names_by_role.keys() & {"mt", "system"}:
            raise InputError(f"systems={self.systems} (--systems) replaces the roles 'mt' and 'system' in columns.")

    @property
    def known_keys(self) -> set[str]:
        """The keys that distinguish a header from the titles above it."""
        names = chain(*self.names_by_role.values(), *_TEXT_ALIASES.values(), _TARGET_KEYS, self.systems)
        return {*ROLES, *map(normalize_column_name, names)}

    def resolve_roles(self, chunk: TableChunk) -> KeysByRole:
        """Return the columns of each role in `chunk`."""
        names_by_role = self.names_by_role | ({"mt": self.systems, "system": []} if self.systems else {})
        keys_by_role = {
            role: list(dict.fromkeys(normalize_column_name(name) for name in names if name.strip()))
            for role, names in names_by_role.items()
        }
        for role, keys in keys_by_role.items():
            for key in (key for key in keys if key not in chunk.names_by_key):
                raise _make_missing_column_error(chunk, key, "systems" if self.systems and role == "mt" else role)
        resolver = _RoleResolver(chunk, keys_by_role)
        resolver.assign_named_columns()
        if "mt" not in keys_by_role:
            resolver.assign_hypotheses(is_required=not self.reads_scores)
        if self.systems or len(keys_by_role.get("mt", ())) > 1:
            resolver.assign_first("seg_id", _ID_KEYS)
        return {role: keys_by_role.get(role, []) for role in ROLES}


class _RoleResolver:
    """Adds to `keys_by_role` the roles that the names of the free columns imply."""

    def __init__(self, chunk: TableChunk, keys_by_role: KeysByRole) -> None:
        self._chunk, self._keys_by_role = chunk, keys_by_role

    def assign_first(self, role: str, keys: Iterable[str]) -> None:
        """Give `role` to the first of `keys` that is a free column, unless the role has a column."""
        free_keys = self._list_free_keys()
        if role not in self._keys_by_role and (key := next((key for key in keys if key in free_keys), None)):
            self._keys_by_role[role] = [key]

    def assign_named_columns(self) -> None:
        """Assign the roles' own names, and then the usual headers."""
        is_lang_explicit = "lang" in self._keys_by_role
        for role in ROLES:
            self.assign_first(role, [role] if role != "ref" else [])
        self._assign_references(_REFERENCE_KEY.fullmatch)
        has_hypotheses = "mt" in self._keys_by_role
        if not has_hypotheses:
            for role, aliases in _LABEL_ALIASES.items():
                self.assign_first(role, aliases)
        # Beside `mt`, a column such as `source` or `target` may hold labels: "news", "de".
        text_keys = [key for key in self._list_free_keys() if not (has_hypotheses and self._holds_labels(key))]
        self.assign_first("src", (key for key in _TEXT_ALIASES["src"] if key in text_keys))
        self._assign_references(
            lambda key: key in text_keys and (key in _TEXT_ALIASES["ref"] or _NUMBERED_REFERENCE_KEY.fullmatch(key))
        )
        if has_hypotheses:
            self.assign_first("ref", (key for key in _TARGET_KEYS if key in text_keys))
        if not is_lang_explicit and "lang" in self._keys_by_role:
            self._validate_lang_column()

    def assign_hypotheses(self, is_required: bool) -> None:
        """Find the translations of a table without `mt`: under a usual header, or in one column per system."""
        candidates = [key for key in self._list_free_keys() if not _METADATA_KEY.fullmatch(key)]
        candidates = [key for key in candidates if self._holds_text(key) and not self._holds_labels(key)]
        named = [key for key in (*_TEXT_ALIASES["mt"], *_TARGET_KEYS) if key in self._list_free_keys()]
        others = [key for key in candidates if key not in named]
        if "ref" not in self._keys_by_role and named:
            targets = [key for key in named[1:] if key in _TARGET_KEYS]
            if len(named) == 1 and len(self._select_similar(others, named[0])) > 0:
                raise self._make_hypotheses_error([*named, *others])  # It may be the reference or a system.
            self.assign_first("ref", targets)
            named = [key for key in named if key not in targets]
        reference = next(iter(self._keys_by_role.get("ref", ())), None)
        is_long = bool(self._keys_by_role.get("system"))
        similar = self._select_similar(others, reference) if reference and not is_long else []
        if len(named) == 1 and not similar:
            self._keys_by_role["mt"] = named
        elif not named and len(similar) > 1 and similar == others:
            self._keys_by_role["mt"] = similar
            names = ", ".join(map(self._chunk.get_name, similar))
            emit_notice(f"{self._chunk.sheet.location}: each of the columns {names} is read as a system (--systems).")
        elif is_required or named:
            raise self._make_hypotheses_error([*named, *(others if len(similar) < 2 else similar)])

    def _make_hypotheses_error(self, keys: list[str]) -> InputError:
        if len(keys) < 2:
            return _make_missing_column_error(self._chunk, "mt", "mt")
        names = list(map(self._chunk.get_name, keys[:20]))
        return InputError(
            f"{self._chunk.sheet.location} has no column 'mt', and several may hold translations. Name one column per "
            f"system with systems={names} (--systems {','.join(names)!r}), or a single one with --column mt=NAME. "
            "Name the reference with --column ref=NAME."
        )

    def _assign_references(self, is_reference_key: Any) -> None:
        """Assign the matching columns, except numeric ones such as `ref_n` beside a reference that is text."""
        keys = sorted(filter(is_reference_key, self._list_free_keys()))
        if "ref" in self._keys_by_role or not keys:
            return
        main_keys = [key for key in keys if key in ("ref", "reference")]
        text_keys = main_keys or self._keys_by_role.get("mt", [])
        if not text_keys or not self._holds_numbers(text_keys[0]):
            keys = [key for key in keys if key in main_keys or not self._holds_numbers(key)]
        if keys:
            self._keys_by_role["ref"] = keys

    def _validate_lang_column(self) -> None:
        (key,) = self._keys_by_role["lang"]
        label = next(filter(None, map(str, self._chunk.get_sample(key))), "")
        try:
            normalize_lang(label)
        except InputError:
            self._keys_by_role["lang"] = []
            emit_notice(
                f"{self._chunk.sheet.location}: the column {self._chunk.get_name(key)!r} is ignored, since "
                f"{label!r:.40} is not a language pair (en-de) or a language code (de)."
            )

    def _list_free_keys(self) -> list[str]:
        assigned_keys = set(chain(*self._keys_by_role.values()))
        return [key for key in self._chunk.names_by_key if key not in assigned_keys]

    def _holds_numbers(self, key: str) -> bool:
        return cells.is_numeric_column(self._chunk.get_sample(key))

    def _holds_text(self, key: str) -> bool:
        sample = self._chunk.get_sample(key)
        return any(isinstance(cell, str) and cell.strip() for cell in sample) and not self._holds_numbers(key)

    def _holds_labels(self, key: str) -> bool:
        """Return whether a column consists of a few short identifiers, each used several times."""
        sample = self._chunk.get_sample(key)
        is_short = all(isinstance(cell, str | int | float) and _LABEL.fullmatch(str(cell)) for cell in sample)
        return is_short and 2 * len(set(sample)) <= len(sample)

    def _select_similar(self, keys: list[str], reference_key: str) -> list[str]:
        """Select the columns whose cells resemble the reference of their own row, and more than that of the next."""
        from rapidfuzz.fuzz import ratio

        references = [str(cell)[:500] for cell in self._chunk.get_sample(reference_key)]

        def is_similar(key: str) -> bool:
            texts = [str(cell)[:500] for cell in self._chunk.get_sample(key)]
            rows = [row for row, text in enumerate(texts) if text]
            same_row_total = sum(ratio(texts[row], references[row]) for row in rows)
            others = sum(ratio(texts[row], references[row - 1]) for row in rows) if len(texts) > 1 else 40
            return same_row_total > others + 8 * len(rows) and 2 * len(rows) >= len(texts)

        return list(filter(is_similar, keys))


def _make_missing_column_error(chunk: TableChunk, key: str, role: str) -> InputError:
    header = ", ".join(f"{names[0]!r:.30}" for names in islice(chunk.names_by_key.values(), 20))
    hint = f"Select one with columns={{{role!r}: NAME}} (--column {role}=NAME)."
    return InputError(
        f"{chunk.sheet.location} has no column {key!r}; its columns are {header}. "
        + ("Correct systems (--systems)." if role == "systems" else hint)
    )
