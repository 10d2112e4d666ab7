"""The journal `OUTPUT.resume`, in which `translate -o` saves each translation until the output is complete."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mtgauge.errors import InputError, emit_notice
from mtgauge.io.atomic import write_atomically
from mtgauge.io.key_value_store import KeyValueStore, is_key_value_store
from mtgauge.translation.base import Translator


class Journal:
    """The translations of one translator. A key is its signature, a line break and the text."""

    def __init__(self, store: KeyValueStore, signatures: list[str]) -> None:
        """Write under the first of `signatures`, and read under all of them."""
        self._store, self._signatures = store, signatures

    def get_translation(self, text: str) -> str | None:
        translations = (self._store.get(f"{signature}\n{text}") for signature in self._signatures)
        return next((translation for translation in translations if translation is not None), None)

    def save_translation(self, text: str, translation: str) -> None:
        self._store.put([(f"{self._signatures[0]}\n{text}", translation)])


@contextmanager
def open_journal(path: Path, translator: Translator) -> Iterator[Journal]:
    """Open or create the journal `path`, and delete it if the block succeeds.

    Raises:
        InputError: If another file has its name, or a name that SQLite would use beside it.
    """
    signature, is_resumed = translator.get_signature(), path.exists(follow_symlinks=False)
    if not is_resumed:
        for suffix in ("-journal", "-wal"):
            if (other_path := Path(f"{path}{suffix}")).exists():
                raise _make_foreign_file_error(other_path)
        with write_atomically(path) as temporary_path:  # So a journal is never an empty file.
            KeyValueStore(temporary_path).close()
    elif path.is_symlink() or not is_key_value_store(path):
        raise _make_foreign_file_error(path)
    with closing(KeyValueStore(path)) as store:
        stored_signatures = store.list_key_prefixes("\n")
        if "" in stored_signatures:
            raise _make_foreign_file_error(path)
        usable = [stored for stored in stored_signatures if stored == signature or translator.matches_signature(stored)]
        if stored_signatures and not usable:
            settings = f"{'; '.join(stored_signatures)}, not {signature}"
            emit_notice(f"Resuming from {path} is not possible: its translations were made with {settings}.")
        elif is_resumed:
            emit_notice(f"Resuming from {path}.")
        yield Journal(store, list(dict.fromkeys([signature, *usable])))
    path.unlink()


def _make_foreign_file_error(path: Path) -> InputError:
    return InputError(
        f"{path} is not a translation journal, but this run needs its name for one. "
        "Move that file, or name another output (--output)."
    )
