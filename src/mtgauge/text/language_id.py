"""Language identification with the naive Bayes model of py3langid, for whole batches."""

import unicodedata
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtgauge.arrays import Float32Array
from mtgauge.errors import InputError
from mtgauge.io.atomic import write_atomically
from mtgauge.text.languages import LanguageTag, get_language_code, parse_language_tag

MAX_SAMPLE_CHARACTERS = 400

# The model knows each language in its usual script, and these in a second one.
_SECOND_SCRIPTS = {"sr": ("Cyrl", "Latn"), "uz": ("Cyrl", "Latn"), "zh": ("Hans", "Hant"), "yue": ("Hans", "Hant")}
_ARRAY_NAMES = ("labels", "transitions", "state_rows", "state_features", "weights")


class _Model(NamedTuple):
    labels: tuple[str, ...]
    automaton: tuple[Any, Any, Any]
    weights: Float32Array


def get_labels() -> tuple[str, ...]:
    """Return the language code of each column of `compute_language_scores`. A code with two scripts repeats."""
    return _load_model().labels


def compute_language_scores(texts: Sequence[str]) -> Float32Array:
    """Return [texts, labels]: log-likelihoods divided by the square root of the text's size in bytes.

    With that scale, the difference of two columns approximates their log odds at any length. Only the first
    `MAX_SAMPLE_CHARACTERS` of a text are read.
    """
    from mtgauge.kernels.language_id import compute_log_likelihoods

    model, encoded_texts = _load_model(), list(map(_encode_text, texts))
    scores = compute_log_likelihoods(encoded_texts, model.automaton, model.weights)
    scores /= np.sqrt(np.fromiter(map(len, encoded_texts), np.float32, len(texts)))[:, None]
    return scores


def detect_language(texts: Sequence[str]) -> str:
    """Return the code of the most probable language of `texts`, taken together."""
    return get_labels()[compute_language_scores(texts).sum(axis=0).argmax()]


@cache
def is_identifiable(lang: str) -> bool:
    """Return whether the model has a label for the language of the tag `lang`, in the tag's script."""
    tag = parse_language_tag(lang)
    language = "no" if tag.language == "nb" else tag.language
    scripts = _SECOND_SCRIPTS.get(language) or LanguageTag(language).scripts[:1]
    return language in get_labels() and (tag.script is None or tag.script in scripts)


def _encode_text(text: str) -> bytes:
    text = text[:MAX_SAMPLE_CHARACTERS]
    text = unicodedata.normalize("NFC", text.lower() if text.isupper() else text)
    # The spaces give the first and the last word their boundary n-grams.
    return f" {text} ".encode(errors="replace")


@cache
def _load_model() -> _Model:
    """Memory-map the model from the cache directory, since decompressing it costs more than most runs."""
    from py3langid.langid import MODEL_DIR, MODEL_FILE

    from mtgauge.io.key_value_store import get_cache_directory

    archive = MODEL_DIR / MODEL_FILE
    checksum = zlib.crc32(archive.read_bytes())

    def get_paths() -> list[Path]:
        return [get_cache_directory("language_id") / f"{checksum:08x}.{name}.npy" for name in _ARRAY_NAMES]

    try:
        # The kernel's typed views need writable buffers, which copy-on-write mappings are.
        arrays = [np.asarray(np.load(path, mmap_mode="c")) for path in get_paths()]
    except OSError, ValueError, EOFError, InputError:
        arrays = _decompress_arrays(archive)
        with suppress(OSError, InputError):
            for path, array in zip(get_paths(), arrays, strict=True):
                with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
                    np.save(file, array)
    labels, transitions, state_rows, state_features, weights = arrays
    return _Model(tuple(labels.tolist()), (transitions, state_rows, state_features), weights)


def _decompress_arrays(archive: Path) -> list[NDArray[Any]]:
    from py3langid.modelio import load_model

    weights, _, labels, transitions, state_rows, state_features = load_model(archive)
    return [
        np.array(list(map(get_language_code, labels))),
        np.asarray(transitions, np.uint32),
        np.asarray(state_rows, np.uint32),
        np.asarray(state_features, np.int32),
        weights.astype(np.float32),
    ]
