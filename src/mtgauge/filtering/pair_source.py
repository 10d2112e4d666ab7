"""The interface of the parallel corpora that `filter` reads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from mtgauge.arrays import BoolArray
from mtgauge.corpus.corpus import Corpus
from mtgauge.errors import InputError
from mtgauge.io.atomic import FilePath
from mtgauge.io.input_file import InputFile

type ColumnNames = Mapping[str, str] | Iterable[tuple[str, str]]
type Record = dict[str, Any]


class PairSource:
    """A parallel corpus that can be read repeatedly. Its targets are the hypotheses of its chunks.

    Attributes:
        name: The input's name in messages.
        copy_suffixes: The endings of the outputs that `copy_rows` writes.
    """

    name = "the corpus"
    copy_suffixes: Sequence[str] = ()

    def iter_chunks(self) -> Iterator[Corpus]:
        """Yield the pairs in their order, in chunks of bounded size."""
        raise NotImplementedError

    def iter_records(self) -> Iterator[Record]:
        """Yield each pair as a row of a table."""
        for chunk in map(Corpus.with_markup, self.iter_chunks()):
            langs = chunk.row_langs
            for seg_id, lang, source, target in zip(
                chunk.seg_ids, langs, chunk.sources or (), chunk.hypotheses, strict=True
            ):
                yield {"seg_id": seg_id, **({"lang": lang} if lang else {}), "src": source, "mt": target}

    def list_column_names(self) -> list[str]:
        """Return the keys of the first record."""
        return list(next(self.iter_records()))

    def copy_rows(self, path: FilePath, is_kept: BoolArray) -> None:
        """Write the selected pairs in the format of the input, with their metadata."""
        raise NotImplementedError


def attach_references(chunks: Iterable[Corpus], file: InputFile | None, name: str) -> Iterator[Corpus]:
    """Yield `chunks` with the lines of `file`, if any, as their references. `name` is that of the corpus."""
    if file is None:
        yield from chunks
        return
    lines, pair_count, line_count = file.iter_segments(), 0, 0
    for chunk in chunks:
        references = list(islice(lines, len(chunk)))
        pair_count, line_count = pair_count + len(chunk), line_count + len(references)
        if pair_count == line_count:
            yield replace(chunk, references=(references,), marked_references=None)
    remainder = [bool(line.strip()) for line in lines]
    if line_count < pair_count or any(remainder):
        raise InputError(f"{file.name} has {line_count + len(remainder)} lines but {name} has {pair_count} pairs.")
