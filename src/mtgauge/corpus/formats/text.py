"""Reader for files of hypotheses, references and sources."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from mtgauge.corpus.corpus import DEFAULT_SYSTEM, Corpus, stack_systems
from mtgauge.corpus.exclusions import Exclusions, Names
from mtgauge.corpus.formats.detect import detect_unit_format, is_canary, read_head
from mtgauge.errors import InputError, emit_notice
from mtgauge.io.atomic import FilePath
from mtgauge.io.input_file import InputFile, iter_aligned_chunks


class TextFiles:
    """Files of hypotheses, references, sources and labels.

    Plain text has one segment per line. XLIFF, TMX, gettext PO and WMT's XML, SGML and JSON Lines are joined by unit
    id, or by context and source text, and bring their own sources and languages. Other formats are refused.

    Each file may be gzipped, and one path may be `-` for standard input. The constructor opens no file: call `read`,
    or pass the object to `score_files`, which streams the files.

    Args:
        hypotheses: One file per system. A system is named after its file, without `.gz` and `.txt`.
        references: One file per reference.
        sources: The file of source texts.
        lang: A language pair such as `en-de`, or the target language alone.
        documents: A file whose lines are a document id or, as in WMT's files, a domain, a tab and a document id.
        domains: A file of domain labels. It overrides the domains in `documents`.
        encoding: The encoding of every file except XML, which declares its own. The default is UTF-8.
        resegment: Whether to split each system's text anew, to match the segments of the first reference.
        exclude_systems: Names of systems to leave out.
        exclude_domains: Domains to leave out.
        exclude_segments: Ids of segments to leave out; `en-de:17` is the id 17 of one pair.
        proposals: If an XLIFF file is the only file and has proposals (`alt-trans`), whether they are the hypotheses
            and its targets the references. If false, its targets are the hypotheses.
        keep_canary: Whether to keep WMT's canary line if a plain text file starts with it.
        keep_untranslated: Whether a unit of XLIFF, TMX or PO without a target is an empty hypothesis even if there
            are no references. By default it is then left out.

    Raises:
        InputError: `hypotheses` is empty, more than one path is `-`, or `resegment` has no reference.
    """

    def __init__(
        self,
        hypotheses: FilePath | Sequence[FilePath],
        references: FilePath | Sequence[FilePath] = (),
        sources: FilePath | None = None,
        *,
        lang: str | None = None,
        documents: FilePath | None = None,
        domains: FilePath | None = None,
        encoding: str | None = None,
        resegment: bool = False,
        exclude_systems: Names = (),
        exclude_domains: Names = (),
        exclude_segments: Names = (),
        proposals: bool = True,
        keep_canary: bool = False,
        keep_untranslated: bool = False,
    ) -> None:
        hypotheses, references = as_path_list(hypotheses), as_path_list(references)
        optional_paths = {"sources": sources, "documents": documents, "domains": domains}
        self._optional_roles = [role for role, path in optional_paths.items() if path is not None]
        paths = [*hypotheses, *references, *(path for path in optional_paths.values() if path is not None)]
        if paths.count("-") > 1:
            raise InputError("Only one file can come from standard input ('-').")
        if resegment and not references:
            raise InputError("resegment=True (--resegment) needs references (-r), whose segments it matches.")
        self.lang = lang
        self._system_names = get_system_names(hypotheses)
        self._reference_count = len(references)
        self._resegment, self._proposals, self._keep_canary = resegment, proposals, keep_canary
        self._keep_untranslated = keep_untranslated
        self._exclusions = Exclusions(exclude_systems, exclude_domains, exclude_segments, canary=False)
        self.files = [InputFile(path, encoding) for path in paths]
        self._text_files = self.files[: len(hypotheses) + len(references) + (sources is not None)]

    @property
    def layout(self) -> object:
        """The settings that determine the corpus together with the files' bytes. Job checkpoints store this value."""
        changes = {
            "encoding": self.files[0].encoding,
            "units": self._has_units and ("proposals" if self._proposals else "targets"),
            "canary_dropped": self._drops_canary,
            "resegment": self._resegment,
            "untranslated": self._has_units and self._keep_untranslated,
            **self._exclusions.layout,
        }
        changes = {name: value for name, value in changes.items() if value}
        return [self._system_names, self._reference_count, self._optional_roles, *([changes] if changes else [])]

    @cached_property
    def _has_units(self) -> bool:
        return any([detect_unit_format(file) for file in self._text_files])  # noqa: C419 - Each file may be refused.

    @cached_property
    def _drops_canary(self) -> bool:
        if self._keep_canary or self._has_units:
            return False
        label_files = self.files[len(self._text_files) :]
        has_label = any(read_head(file).partition("\n")[0].split() == ["canary"] * 2 for file in label_files)
        return has_label or any(is_canary(read_head(file)) for file in self._text_files)

    @cached_property
    def _joined_corpus(self) -> Corpus:
        from mtgauge.corpus.formats.join import join_files

        system_count = len(self._system_names)
        optional = dict(zip(self._optional_roles, self.files[system_count + self._reference_count :], strict=True))
        return join_files(
            dict(zip(self._system_names, self.files, strict=False)),
            self.files[system_count : system_count + self._reference_count],
            optional.get("sources"),
            lang=self.lang,
            documents=optional.get("documents"),
            domains=optional.get("domains"),
            resegment=self._resegment,
            keep_untranslated=self._keep_untranslated,
        )

    @cached_property
    def _resegmented_columns(self) -> list[list[str]]:
        from mtgauge.corpus.resegmentation import read_unsegmented_lines, resegment_lines

        system_count = len(self._system_names)
        columns = next(iter_aligned_chunks(self.files[system_count:], whole=True))
        documents = dict(zip(self._optional_roles, columns[self._reference_count :], strict=True)).get("documents")
        documents = documents and [line.strip() for line in documents]
        files = self.files[:system_count]
        hypotheses = [resegment_lines(read_unsegmented_lines(file), columns[0], documents, file.name) for file in files]
        return [*hypotheses, *columns]

    def read(self) -> Corpus:
        """Read the files into memory.

        Returns:
            A corpus with the rows of each system in turn, whose `seg_ids` are line numbers from 1, or unit ids.

        Raises:
            InputError: A file cannot be read or decoded, is empty or malformed, a line is too long, line counts
                differ, or structured files share no unit.
        """
        return next(self.iter_chunks(whole=True))

    def iter_chunks(self, whole: bool = False) -> Iterator[Corpus]:
        """Yield the corpus in chunks of bounded size, or as one chunk if `whole`. Each chunk has every system.

        A join of structured files and a resegmentation are done in memory, and give one chunk.
        """
        chunks = self._exclusions.filter_chunks(self._iter_unfiltered_chunks(whole))
        yield from list(chunks) if whole else chunks  # The excluded names are validated at exhaustion.

    def _iter_unfiltered_chunks(self, whole: bool) -> Iterator[Corpus]:
        if not self._has_units:
            yield from self._iter_line_chunks(whole)
        elif len(self.files) > 1:
            yield self._joined_corpus
        else:
            from mtgauge.corpus.formats.unit_corpus import iter_unit_chunks

            (file,), (system,) = self.files, self._system_names
            yield from iter_unit_chunks(
                file,
                lang=self.lang,
                whole=whole,
                proposals=self._proposals,
                keep_untranslated=self._keep_untranslated,
                system=system,
            )

    def _iter_line_chunks(self, whole: bool) -> Iterator[Corpus]:
        first_id, system_count = 1, len(self._system_names)
        hint = "If a system splits its text differently, use resegment=True (--resegment)." * bool(
            self._reference_count
        )
        for columns in [self._resegmented_columns] if self._resegment else iter_aligned_chunks(self.files, whole, hint):
            if first_id == 1 and self._drops_canary and len(columns[0]) > 1:
                emit_notice("Line 1 is WMT's canary line, which marks the test set, and is left out.")
                first_id, columns = 2, [column[1:] for column in columns]
            optional = dict(zip(self._optional_roles, columns[system_count + self._reference_count :], strict=True))
            documents, domains = optional.get("documents"), optional.get("domains")
            if documents and not domains and all(line.count("\t") == 1 for line in documents):
                domains = [line.partition("\t")[0] for line in documents]
            yield stack_systems(
                dict(zip(self._system_names, columns, strict=False)),
                columns[system_count : system_count + self._reference_count],
                optional.get("sources"),
                lang=self.lang,
                documents=documents and [line.strip() for line in documents],
                domains=domains and [line.strip() for line in domains],
                first_id=first_id,
            )
            first_id += len(columns[0])


def as_path_list(paths: FilePath | Sequence[FilePath]) -> Sequence[FilePath]:
    """Wrap a single path in a list."""
    return [paths] if isinstance(paths, str | os.PathLike) else paths


def format_path(path: FilePath) -> str:
    """Return `path` as printable text, replacing bytes that are not valid UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def get_system_names(paths: Sequence[FilePath]) -> list[str]:
    """Return distinct system names: the file names without `.gz` and `.txt`, with parent directories if needed."""
    stems = [format_path(path).removesuffix(".gz").removesuffix(".txt") for path in paths]
    path_parts = [(DEFAULT_SYSTEM,) if stem == "-" else Path(stem).parts for stem in stems]
    for depth in range(1, max(map(len, path_parts), default=0) + 1):
        names = [Path(*parts[-depth:]).as_posix() for parts in path_parts]
        if len(set(names)) == len(set(path_parts)):
            break
    else:
        raise InputError("No hypothesis file was given.")
    repeat_counts = [names[:index].count(name) for index, name in enumerate(names)]
    return [f"{name} ({count + 1})" if count else name for name, count in zip(names, repeat_counts, strict=True)]
