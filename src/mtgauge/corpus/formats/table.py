"""Reader for inputs that hold a whole test set: tables, localisation files and data set directories."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from mtgauge.corpus.corpus import Corpus
from mtgauge.corpus.directories import find_directory_files, list_dataset_paths
from mtgauge.corpus.exclusions import Exclusions, Names
from mtgauge.corpus.formats.columns import ColumnSpec
from mtgauge.corpus.formats.combination import Combination, CorpusPart, get_stem, join_chunks
from mtgauge.corpus.formats.detect import is_unit_file
from mtgauge.corpus.formats.sheets import is_workbook, open_sheet, open_worksheets
from mtgauge.corpus.formats.table_rows import iter_sheet_chunks
from mtgauge.corpus.formats.text import TextFiles, as_path_list, format_path
from mtgauge.corpus.langs import collapse_langs, is_common_lang, iter_lang_chunks, split_pair_suffix
from mtgauge.errors import InputError, emit_notice
from mtgauge.io.atomic import FilePath
from mtgauge.io.input_file import InputFile, normalize_encoding

_EXTENSION = re.compile(r"(?i)\.[a-z]+(\.gz)?$")


class TableFile:
    """One or more inputs that each hold translations together with their references and sources.

    An input is a CSV, TSV, JSON Lines, Parquet or xlsx table; an XLIFF, TMX, PO or WMT XML file; or a directory with
    `ref.txt` and `sys/*.txt`. A table's column has the role that its name gives, ignoring case: `mt` (the hypothesis),
    `ref` (further references are `ref2`, `ref_b` and so on), `src`, `system`, `seg_id`, `lang`, `human`, `spans`, `doc`
    or `domain`. The constructor opens no file: call `read`, or pass the object to `score_files`, which streams them.

    Args:
        path: The input or a list of inputs; `-` is standard input. The extension gives the format, and text formats
            may be gzipped. A name that ends in a language pair, such as `news.en-de.csv`, gives the languages.
        columns: The table's column name for a role, as `{"mt": "output"}`; "" for none. A sequence of `(role, name)`
            pairs may repeat the role `ref`.
        lang: A language pair such as `en-de`, or the target language alone. If the input has several pairs, only the
            rows of this one are read.
        scores: Also read `human`, `spans` and the other numeric columns. The column `mt` is then optional.
        encoding: The encoding of the text files, such as `cp1252`; by default UTF-8.
        sheet: The sheet of a workbook; by default every sheet that holds the table.
        systems: The columns of a wide table that each hold the translations of one system.
        exclude_systems: Names of systems to leave out.
        exclude_domains: Domains to leave out.
        exclude_segments: Ids of segments to leave out; `en-de:17` is the id 17 of one pair.
        proposals: Whether an XLIFF file's proposals (`alt-trans`), if it has any, are the hypotheses.
        keep_canary: Whether to keep WMT's canary line.
        keep_untranslated: Whether a unit of XLIFF, TMX or PO without a target is an empty hypothesis even if there
            are no references. By default it is then left out.

    Raises:
        InputError: `columns` has an unknown role, `encoding` is unknown, or a directory holds no data set.
    """

    def __init__(
        self,
        path: FilePath | Sequence[FilePath],
        columns: Mapping[str, str] | Iterable[tuple[str, str]] = (),
        *,
        lang: str | None = None,
        scores: bool = False,
        encoding: str | None = None,
        sheet: str | None = None,
        systems: str | Sequence[str] = (),
        exclude_systems: Names = (),
        exclude_domains: Names = (),
        exclude_segments: Names = (),
        proposals: bool = True,
        keep_canary: bool = False,
        keep_untranslated: bool = False,
    ) -> None:
        self.lang, self._encoding, self._sheet = lang, normalize_encoding(encoding), sheet
        self._spec = ColumnSpec(columns, systems.split(",") if isinstance(systems, str) else systems, scores)
        self._exclusions = Exclusions(exclude_systems, exclude_domains, exclude_segments, canary=not keep_canary)
        self._proposals, self._keep_untranslated = proposals, keep_untranslated
        paths = [match for item in as_path_list(path) for match in list_dataset_paths(Path(item))]
        if not paths or paths.count(Path("-")) > 1:
            raise InputError(f"path must be one or more inputs, with standard input ('-') at most once; got {path!r}.")
        self._inputs = [(item, self._create_input(item)) for item in paths]
        self.files = [
            file for _, item in self._inputs for file in ([item] if isinstance(item, InputFile) else item.files)
        ]
        if sheet is not None and not any(map(is_workbook, self.files)):
            raise InputError(f"sheet={sheet!r} (--sheet) selects a sheet of an xlsx workbook, and no input is one.")

    @property
    def layout(self) -> object:
        """The settings that determine the corpus together with the files' bytes. Job checkpoints store this value."""
        options = {"encoding": self._encoding, "sheet": self._sheet, "systems": self._spec.systems}
        inputs = [
            [path.name, path.resolve().parent.name, None if isinstance(item, InputFile) else item.layout]
            for path, item in self._inputs
            if len(self.files) > 1
        ]
        unit_options = {"targets": not self._proposals, "untranslated": self._keep_untranslated}
        extras = {name: value for name, value in {**options, "inputs": inputs, **unit_options}.items() if value}
        return {**self._spec.names_by_role, **extras, **self._exclusions.layout}

    def read(self) -> Corpus:
        """Read the inputs into memory.

        Returns:
            A corpus with one row per system and non-empty row of each input, in file order.

        Raises:
            InputError: A file cannot be read, lacks a required column, or has a malformed row or cell; the inputs do
                not fit together; or `lang` or an exclusion matches no row.
        """
        return next(self.iter_chunks(whole=True))

    def iter_chunks(self, whole: bool = False) -> Iterator[Corpus]:
        """Yield the corpus in chunks of bounded size, or as one chunk if `whole`."""
        if len(self._parts) > 1:
            chunks = self._combination.iter_chunks(whole)
        else:
            (part,) = self._parts
            chunks = (
                chunk if chunk.langs or chunk.lang else replace(chunk, lang=self.lang or part.lang)
                for chunk in part.iter_chunks(whole)
            )
        chunks = self._exclusions.filter_chunks(iter_lang_chunks(chunks, self.lang))
        yield from [collapse_langs(join_chunks(chunks))] if whole else chunks

    @cached_property
    def _combination(self) -> Combination:
        return Combination(self._parts, self.lang)

    @cached_property
    def _parts(self) -> list[CorpusPart]:
        return [part for path, item in self._inputs for part in self._open_parts(path, item)]

    def _create_input(self, path: Path) -> InputFile | TextFiles:
        if not path.is_dir():
            return InputFile(path, self._encoding)
        return TextFiles(*find_directory_files(path), encoding=self._encoding, keep_canary=True)

    def _open_parts(self, path: Path, item: InputFile | TextFiles) -> list[CorpusPart]:
        if isinstance(item, TextFiles):
            name, lang = split_pair_suffix(format_path(path.resolve().name))
            _, references, sources = find_directory_files(path)
            sample = TextFiles(references[0], references, sources, encoding=self._encoding, keep_canary=True)
            return [CorpusPart(str(path), get_stem(path.resolve(), name), lang, item.iter_chunks, sample.iter_chunks)]
        name, lang = split_pair_suffix(_EXTENSION.sub("", format_path(path.name)))
        if is_workbook(item):
            return self._open_workbook(item, get_stem(path, name), lang)
        if is_unit_file(item):
            if len(self._inputs) > 1 and is_common_lang(name.rpartition(".")[2]):  # As in deepl.de.xlf.
                name = name.rpartition(".")[0]
            return [CorpusPart(item.name, get_stem(path, name), lang, partial(self._iter_unit_chunks, item))]
        return [CorpusPart(item.name, get_stem(path, name), lang, partial(self._iter_table_chunks, item))]

    def _open_workbook(self, file: InputFile, stem: str, lang: str | None) -> list[CorpusPart]:
        """Return one part per sheet. The names of several sheets give their languages, or else their systems."""
        sheets = open_worksheets(file, self._spec.known_keys, self._sheet)
        is_per_lang = len(sheets) > 1 and all(map(is_common_lang, sheets))
        if len(sheets) > 1:
            emit_notice(f"{file.name}: the sheets {', '.join(sheets)} are all read. Select one with sheet (--sheet).")
        return [
            CorpusPart(
                sheet.location,
                stem if is_per_lang or len(sheets) == 1 else f"{stem}/{name}",
                name if is_per_lang else lang,
                partial(iter_sheet_chunks, sheet, self._spec),
            )
            for name, sheet in sheets.items()
        ]

    def _iter_table_chunks(self, file: InputFile, whole: bool) -> Iterator[Corpus]:
        return iter_sheet_chunks(open_sheet(file, self._spec.known_keys), self._spec, whole)

    def _iter_unit_chunks(self, file: InputFile, whole: bool) -> Iterator[Corpus]:
        from mtgauge.corpus.formats.unit_corpus import iter_unit_chunks

        return iter_unit_chunks(
            file, lang=self.lang, whole=whole, proposals=self._proposals, keep_untranslated=self._keep_untranslated
        )
