"""Discovery of data sets in directories, tables and TOML manifests."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from mtgauge.corpus.corpus import Corpus
from mtgauge.corpus.directories import TABLE_SUFFIX, list_dataset_paths
from mtgauge.corpus.formats.table import TableFile
from mtgauge.corpus.formats.text import TextFiles, as_path_list, format_path
from mtgauge.corpus.langs import split_pair_suffix
from mtgauge.errors import InputError, format_suggestion
from mtgauge.io.atomic import FilePath
from mtgauge.io.input_file import InputFile
from mtgauge.io.toml import read_toml
from mtgauge.io.versioned import check_format_version

type ColumnRenames = Sequence[tuple[str, str]]

_MANIFEST_VERSION = 1


class Dataset(NamedTuple):
    """A named corpus that is read on demand, and the files that it comes from."""

    name: str
    read: Callable[[], Corpus]
    paths: Sequence[FilePath] = ()


@dataclass(frozen=True)
class _ManifestEntry:
    """The schema of one `[[dataset]]` table. The field names are the documented keys."""

    name: str | None = None
    lang: str | None = None
    path: str | None = None
    sources: str | None = None
    hypotheses: str | list[str] | None = None
    references: str | list[str] | None = None
    columns: dict[str, str] = field(default_factory=dict)


def is_dataset(path: FilePath) -> bool:
    """Return whether `find_datasets` accepts `path`."""
    return Path(path).is_dir() or Path(path).suffix.lower() == ".toml" or bool(TABLE_SUFFIX.search(str(path)))


def find_datasets(
    paths: Iterable[FilePath], lang: str | None = None, columns: ColumnRenames = (), **options: Any
) -> list[Dataset]:
    """Find the data sets in tables, manifests, directories of text files, and parent directories of tables or those.

    A directory of text files holds `ref*.txt`, `sys/*.txt` or `hyp*.txt`, and optionally `src.txt`, each plain or
    gzipped. Without `lang`, a name that ends in a language pair, such as `news.en-de`, gives the languages.
    `options` are further keyword arguments of `TableFile`.
    """
    datasets = []
    for path in map(Path, paths):
        if path.suffix.lower() == ".toml":
            datasets += _read_manifest(path, lang, columns, options)
        else:
            datasets += [_open_dataset(match, None, lang, columns, **options) for match in list_dataset_paths(path)]
    return datasets


def _as_dataset(name: str, reader: TextFiles | TableFile) -> Dataset:
    return Dataset(name, reader.read, [file.name for file in reader.files])


def _open_dataset(path: Path, name: str | None, lang: str | None, columns: ColumnRenames, **options: Any) -> Dataset:
    name = name or TABLE_SUFFIX.sub("", format_path(path.resolve().name))
    lang = lang or split_pair_suffix(name)[1]
    return _as_dataset(name, TableFile(path, columns, lang=lang, scores=True, **options))


def _read_manifest(path: Path, lang: str | None, columns: ColumnRenames, options: dict[str, Any]) -> list[Dataset]:
    manifest = read_toml(InputFile(path))
    check_format_version(path, manifest.pop("version", _MANIFEST_VERSION), _MANIFEST_VERSION)
    tables = manifest.pop("dataset", None)
    if manifest or not isinstance(tables, list) or set(map(type, tables)) != {dict}:
        raise InputError(f"{path} must hold one [[dataset]] table for each data set, and no other key but `version`.")
    return [
        _open_entry(table, path.parent, f"{path}, data set {number}", lang, columns, options)
        for number, table in enumerate(tables, 1)
    ]


def _parse_entry(table: dict[str, Any], location: str) -> _ManifestEntry:
    import msgspec

    keys = [entry_field.name for entry_field in fields(_ManifestEntry)]
    for key, value in table.items():
        if key not in keys:
            raise InputError(f"{location}: unknown key {key!r}. {format_suggestion(key, keys)}")
        try:
            msgspec.convert({key: value}, _ManifestEntry)
        except msgspec.ValidationError as error:
            hint = 'Write strings in quotes, and columns as {mt = "a"}.'
            raise InputError(f"{location}: {key} cannot be {value!r}. {hint}") from error
    return _ManifestEntry(**table)


def _open_entry(
    table: dict[str, Any],
    directory: Path,
    location: str,
    default_lang: str | None,
    columns: ColumnRenames,
    options: dict[str, Any],
) -> Dataset:
    entry = _parse_entry(table, location)
    lang = default_lang if entry.lang is None else entry.lang
    if entry.path is not None and entry.hypotheses is entry.references is entry.sources is None:
        columns = [*((role, name) for role, name in columns if role not in entry.columns), *entry.columns.items()]
        return _open_dataset(directory / entry.path, entry.name, lang, columns, **options)
    if entry.path is not None or not entry.hypotheses:
        raise InputError(f"{location}: give either `path`, a directory or a table, or `hypotheses` and `references`.")
    hypotheses = [directory / path for path in as_path_list(entry.hypotheses)]
    references = [directory / path for path in as_path_list(entry.references or ())]
    sources = None if entry.sources is None else directory / entry.sources
    name = entry.name or lang or hypotheses[0].stem
    options = {key: value for key, value in options.items() if key not in ("sheet", "systems")}
    lang = lang or split_pair_suffix(name)[1]
    return _as_dataset(name, TextFiles(hypotheses, references, sources, lang=lang, **options))
