"""The input options that commands share."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from mtgauge.cli.options import Command, combine_decorators, lang_option, parse_assignments
from mtgauge.errors import InputError

if TYPE_CHECKING:
    from mtgauge.checks.glossary import Glossary
    from mtgauge.corpus.corpus import Corpus
    from mtgauge.corpus.formats.table import TableFile
    from mtgauge.corpus.formats.text import TextFiles


@dataclass(frozen=True)
class Inputs:
    """The input options of one command line."""

    hypotheses: Sequence[str] = ()
    references: Sequence[str] = ()
    sources: str | None = None
    lang: str | None = None
    tables: Sequence[str] = ()
    columns: Sequence[tuple[str, str]] = ()
    documents: str | None = None
    domains: str | None = None
    test_set: str | None = None
    resegment: bool = False
    encoding: str | None = None
    sheet: str | None = None
    systems: Sequence[str] = ()
    exclude_systems: Sequence[str] = ()
    exclude_domains: Sequence[str] = ()
    exclude_segments: Sequence[str] = ()

    @property
    def paths(self) -> list[str | None]:
        """Every input file, for `check_outputs`."""
        return [*self.hypotheses, *self.references, self.sources, *self.tables, self.documents, self.domains]

    @property
    def table_options(self) -> dict[str, Any]:
        """The given keyword arguments of `TableFile` and `find_datasets`, apart from `lang` and `columns`."""
        return self._get_options("sheet", "systems")

    def open_files(
        self,
        *,
        scores: bool = False,
        proposals: bool = True,
        keep_canary: bool = False,
        keep_untranslated: bool = False,
    ) -> TextFiles | TableFile:
        """Return the reader of the files. The arguments are those of `TableFile`."""
        options: dict[str, Any] = {"lang": self.lang, "proposals": proposals, "keep_canary": keep_canary}
        options["keep_untranslated"] = keep_untranslated
        has_datasets = any(map(os.path.isdir, self.hypotheses))
        if self.tables or has_datasets:
            from mtgauge.corpus.formats.table import TableFile

            paths = [*self.tables, *(self.hypotheses if has_datasets else ())]
            if self.test_set or self.resegment or sum(map(bool, self.paths)) > len(paths):
                name = "A data set directory" if has_datasets else "--table"
                raise InputError(f"{name} holds all the input; give no text files, test set or --resegment beside it.")
            return TableFile(paths, self.columns, scores=scores, **options, **self.table_options)
        from mtgauge.corpus.formats.text import TextFiles

        for flag, value in {"--column": self.columns, "--sheet": self.sheet, "--systems": self.systems}.items():
            if value:
                raise InputError(f"{flag} applies to a --table, and none was given.")
        references, sources = self.references, self.sources
        if self.test_set:
            from mtgauge.corpus.test_sets import fetch_test_set

            if references:
                raise InputError("-t brings the test set's own references; leave out -r.")
            source_file, references = fetch_test_set(self.test_set, self.lang)
            sources = sources or source_file
        if not self.hypotheses and (sys.stdin.isatty() or not (references or sources)):
            raise InputError("There is nothing to score. Give HYP files and -r REF, or --table FILE; see --help.")
        options |= self._get_options("documents", "domains", "resegment")
        return TextFiles(self.hypotheses or ("-",), references, sources, **options)

    def resolve_glossary(self, path: str | None) -> Glossary | str | None:
        """Return the value for a parameter `glossary`, which has been read here if `encoding` may apply to it."""
        if not (path and self.encoding):
            return path
        from mtgauge.checks.glossary import load_glossary

        return load_glossary(path, self.encoding)

    def read_score_table(self, path: str) -> Corpus:
        """Read the file of `--score-table`. A saved `--segments` file is UTF-8, whatever `encoding` is."""
        from mtgauge.corpus.formats.table import TableFile
        from mtgauge.io.input_file import select_encoding

        return TableFile(path, scores=True, encoding=select_encoding(path, self.encoding)).read()

    def _get_options(self, *names: str) -> dict[str, Any]:
        """Return the fields that are set, among `names` and the options of both readers."""
        shared_names = ("encoding", "exclude_systems", "exclude_domains", "exclude_segments")
        return {name: value for name in (*names, *shared_names) if (value := getattr(self, name))}


def _split_names(_context: click.Context, _parameter: click.Parameter, values: Sequence[str]) -> list[str]:
    """Split the values of a repeated option at commas. As in CSV, quotes protect a name that contains one."""
    import csv

    lines = (value.replace("\r", " ").replace("\n", " ") for value in values)
    return [name.strip() for line in lines for row in csv.reader([line]) for name in row if name.strip()]


def _create_names_option(flag: str, name: str, metavar: str, description: str) -> Command:
    return click.option(flag, name, multiple=True, callback=_split_names, metavar=metavar, help=description)


column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    callback=parse_assignments,
    metavar="ROLE=NAME",
    help="Table column, as mt=output.",
)
sheet_option = click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
encoding_option = click.option("--encoding", metavar="NAME", help="Encoding of the input, as cp1252.  [default: utf-8]")


def add_table_options(function: Command) -> Command:
    """Add the options for tables, which the command receives as `inputs: Inputs`."""

    @wraps(function)
    def call_with_inputs(**values: Any) -> Any:
        arguments = {field.name: values.pop(field.name) for field in fields(Inputs) if field.name in values}
        return function(inputs=Inputs(**arguments), **values)

    table_help = "A table (CSV, TSV, JSON Lines, Parquet, xlsx), XLIFF, TMX, PO, WMT XML or a directory; may repeat."
    return combine_decorators(
        lang_option,
        click.option("--table", "tables", multiple=True, metavar="FILE", help=table_help),
        column_option,
        _create_names_option("--systems", "systems", "COLUMN,...", "Table columns that each hold one system."),
        sheet_option,
        encoding_option,
        _create_names_option("--exclude-system", "exclude_systems", "NAME,...", "Systems to leave out."),
        _create_names_option("--exclude-domain", "exclude_domains", "NAME,...", "Domains to leave out."),
        _create_names_option("--exclude-segment", "exclude_segments", "ID,...", "Segments to leave out."),
    )(call_with_inputs)


def add_input_options(function: Command) -> Command:
    """Add the options for text files or tables, which the command receives as `inputs: Inputs`."""
    return combine_decorators(
        click.argument("hypotheses", nargs=-1, metavar="[HYP]..."),
        click.option(
            "-r", "--ref", "references", multiple=True, metavar="FILE", help="References; repeat for several."
        ),
        click.option("-s", "--src", "sources", metavar="FILE", help="Sources."),
        click.option(
            "-t", "--test-set", metavar="NAME", help="Standard test set, such as wmt22, in place of -r and -s."
        ),
        click.option("--docs", "documents", metavar="FILE", help="The document of each line."),
        click.option("--domains", metavar="FILE", help="The domain of each line."),
        click.option("--resegment", is_flag=True, help="Split each HYP file anew, to match the reference's lines."),
        add_table_options,
    )(function)
