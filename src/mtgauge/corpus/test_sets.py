"""Standard test sets, which the sacrebleu package lists, downloads and caches."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from mtgauge.errors import InputError, format_suggestion, import_optional


def import_sacrebleu(module: str = "utils") -> ModuleType:
    """Import a module of the optional sacrebleu package."""
    return import_optional(f"sacrebleu.{module}", "testsets", "Fetching standard test sets")


def fetch_test_set(name: str, pair: str | None) -> tuple[str, tuple[str, ...]]:
    """Return the source path and the reference paths of a test set, downloading it if it is not cached."""
    datasets = import_sacrebleu().DATASETS
    if name not in datasets:
        raise InputError(f"Unknown test set {name!r}. {format_suggestion(name, datasets)}")
    dataset = datasets[name]
    if pair not in dataset.langpairs:
        suggestion = format_suggestion(pair or "", dataset.langpairs)
        raise InputError(f"lang (-l) must be one of {name}'s language pairs, got {pair!r}. {suggestion}")
    with _wrap_download_errors(name):
        return dataset.get_source_file(pair), tuple(dataset.get_reference_files(pair))


def fetch_sentencepiece_model(name: str) -> Path:
    """Return the path of a named SentencePiece model of sacreBLEU, such as flores200, downloading it if needed."""
    url = import_sacrebleu("tokenizers.tokenizer_spm").SPM_MODELS[name]["url"]
    path = Path(import_sacrebleu().SACREBLEU_DIR, "models", url.rpartition("/")[2])
    with _wrap_download_errors(name):
        import_sacrebleu().download_file(url, str(path))
    return path


@contextmanager
def _wrap_download_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, SystemExit) as error:  # sacrebleu exits on a checksum mismatch.
        hint = f"Check the network, or copy a filled cache to {import_sacrebleu().SACREBLEU_DIR}."
        raise InputError(f"Cannot fetch {name} ({error}). {hint}") from error
