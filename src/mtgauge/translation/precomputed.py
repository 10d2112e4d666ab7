"""Precomputed translations, read from files."""

import hashlib
import json
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from mtgauge.corpus.formats.detect import open_plain_text
from mtgauge.errors import InputError
from mtgauge.io.input_file import iter_aligned_chunks
from mtgauge.translation.base import TranslationError, Translator


@dataclass(frozen=True)
class PrecomputedTranslator(Translator):
    """Two line-aligned files of texts and their translations, or a table with the columns `src` and `mt`.

    Texts are looked up by content, so one file serves any number of systems in any order. If a text has several
    translations, the first is used.
    """

    paths: tuple[str, ...]
    encoding: str | None = None

    def __post_init__(self) -> None:
        if len(self.paths) > 2 or not all(self.paths):
            raise InputError(f"Expected file:TEXTS,TRANSLATIONS or file:TABLE, got 'file:{','.join(self.paths)}'.")

    @property
    def input_paths(self) -> tuple[str, ...]:
        return self.paths

    @cached_property
    def _translations(self) -> dict[str, str]:
        if len(self.paths) == 2:
            files = [open_plain_text(path, self.encoding) for path in self.paths]
            texts, translations = next(iter_aligned_chunks(files, whole=True))
        else:
            from mtgauge.corpus.formats.table import TableFile

            table = TableFile(self.paths[0], encoding=self.encoding).read()
            if table.sources is None:
                raise InputError(f"{self.paths[0]} must have the texts in a column src and their translations in mt.")
            texts, translations = table.sources, table.hypotheses
        return dict(zip(map(_normalize_key, texts[::-1]), translations[::-1], strict=True))

    def get_signature(self) -> str:
        content = json.dumps(self._translations, sort_keys=True).encode()
        return f"file@{hashlib.sha256(content).hexdigest()[:8]}"

    def iter_translations(self, texts: Sequence[str]) -> Iterator[tuple[str, str]]:
        for text in texts:
            if (translation := self._translations.get(_normalize_key(text))) is None:
                raise TranslationError(
                    f"{self.paths[0]} does not contain the text {text[:80]!r}, so its translation is unknown. "
                    "Check that the texts come first and their translations second.",
                    text,
                )
            yield text, translation


def _normalize_key(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))
