"""Inference engines for sequence-to-sequence models: CTranslate2 if it converts the model exactly, else `generate`."""

import copy
import ctypes
import hashlib
import os
import tempfile
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import ctranslate2
import torch
import transformers

from mtgauge.errors import InputError, emit_notice
from mtgauge.io.key_value_store import get_cache_directory
from mtgauge.models.hub import ModelFiles
from mtgauge.threads import open_thread_pool, register_after_fork

type Tokens = list[str]


class TranslationEngine(Protocol):
    worker_count: int

    def translate_batch(self, batch: list[Tokens], prefix: Tokens, beam: int, max_length: int) -> list[Tokens]:
        """Return translations of at most `max_length` tokens that start with `prefix` and have no EOS token."""


def create_engine(files: ModelFiles, tokenizer: Any, precision: str, device: torch.device) -> TranslationEngine:
    """Return the fastest engine that can run the model on `device`."""
    if supports_ctranslate2(files.read_json("config.json")):
        try:
            engine = CTranslate2Engine(files, tokenizer, "int8" if precision == "fast" else "float32", device)
            # CTranslate2 loads cuBLAS at its first product, and needs another major version than PyTorch may bring.
            if device.type == "cuda":
                engine.translate_batch([[tokenizer.eos_token]], [], beam=1, max_length=1)
        except (RuntimeError, ValueError) as error:
            if device.type != "cuda" or isinstance(error, InputError):
                raise
            emit_notice(f"CTranslate2 cannot run on {device} ({error}), so transformers translates, in float32.")
        else:
            return engine
    return TransformersEngine(files, tokenizer, device)


def supports_ctranslate2(config: dict[str, Any]) -> bool:
    """Return whether CTranslate2 computes the same function as transformers for this model."""
    if config.get("model_type") == "marian":
        # The converter drops the last row of the shared embedding table, assuming that it is the padding token's.
        shares_embeddings: bool = config.get("share_encoder_decoder_embeddings", True)
        return shares_embeddings and config.get("pad_token_id") == config.get("vocab_size", 0) - 1
    return config.get("model_type") in ("t5", "mt5", "m2m_100")


def get_vocabulary(tokenizer: Any) -> dict[str, int]:
    """Return the id of every token, including the language tokens that M2M100's tokenizer stores separately."""
    return {**tokenizer.get_vocab(), **getattr(tokenizer, "lang_token_to_id", {})}


@contextmanager
def _wrap_transformers_call(action: str) -> Iterator[None]:
    """Disable the output of transformers in the block, and convert its errors to "Cannot `action`: ..."."""
    logging: Any = transformers.logging
    verbosity, shows_progress = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except Exception as error:  # Each file format raises its own exception types.
        raise InputError(f"Cannot {action}: {str(error).strip().splitlines()[0]}") from error
    finally:
        logging.set_verbosity(verbosity)
        if shows_progress:
            logging.enable_progress_bar()


@contextmanager
def wrap_model_loading(files: ModelFiles) -> Iterator[dict[str, Any]]:
    """Yield the arguments of `from_pretrained`. The block prints nothing, and its errors become an `InputError`."""
    name = files.name if files.commit else os.fspath(files.directory)
    with _wrap_transformers_call(f"load the translator {files.name!r}"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*sacremoses")  # Marian's tokenizer recommends it but never calls it.
        yield {"pretrained_model_name_or_path": name, "revision": files.commit, "trust_remote_code": False}


def save_model(model: Any, directory: Path) -> None:
    with _wrap_transformers_call(f"save the model in {directory}"):
        model.save_pretrained(directory)


class _Converter(ctranslate2.converters.TransformersConverter):  # type: ignore[misc]
    """A converter that uses an already loaded tokenizer, with all of its tokens."""

    def __init__(self, name: str, revision: str | None, tokenizer: Any) -> None:
        super().__init__(name, revision=revision)
        self._tokenizer = copy.copy(tokenizer)
        self._tokenizer.get_vocab = lambda: get_vocabulary(tokenizer)

    def load_tokenizer(self, *_: object, **__: object) -> Any:
        return self._tokenizer


def _leak_engines_after_fork() -> None:
    """Leak inherited engines in a forked child. Their destructors would deadlock joining threads that it lacks."""
    for engine in _live_engines:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))


_live_engines: weakref.WeakSet[CTranslate2Engine] = weakref.WeakSet()
register_after_fork(_leak_engines_after_fork)


class CTranslate2Engine:
    """A model that is converted once and cached on disk. On a CPU, each core decodes a separate batch."""

    def __init__(self, files: ModelFiles, tokenizer: Any, compute_type: str, device: torch.device) -> None:
        digest = hashlib.sha256(f"{files.name}@{files.compute_revision()}".encode()).hexdigest()[:16]
        directory = get_cache_directory("translators") / f"{digest}-{compute_type}"
        if not directory.is_dir():
            with tempfile.TemporaryDirectory(dir=directory.parent) as parent, wrap_model_loading(files) as kwargs:
                temporary_path = Path(parent, "model")
                converter = _Converter(kwargs["pretrained_model_name_or_path"], files.commit, tokenizer)
                converter.convert(os.fspath(temporary_path), quantization=compute_type)
                if not directory.is_dir():  # Another process may have finished first.
                    temporary_path.rename(directory)
        self.worker_count = 1 if device.type == "cuda" else torch.get_num_threads()
        # Loading limits the calling thread to `intra_threads` OpenMP threads, which would also limit PyTorch.
        with open_thread_pool(1) as pool:
            self._model = pool.submit(
                ctranslate2.Translator,
                os.fspath(directory),
                device="cuda" if device.type == "cuda" else "cpu",
                device_index=device.index or 0,
                compute_type=compute_type,
                inter_threads=self.worker_count,
                intra_threads=1,
            ).result()
        _live_engines.add(self)

    def translate_batch(self, batch: list[Tokens], prefix: Tokens, beam: int, max_length: int) -> list[Tokens]:
        prefixes = [prefix] * len(batch) if prefix else None
        results = self._model.translate_batch(
            batch, prefixes, beam_size=beam, max_input_length=0, max_decoding_length=max_length
        )
        return [result.hypotheses[0] for result in results]


class TransformersEngine:
    """Any other model that transformers supports."""

    worker_count = 1

    def __init__(self, files: ModelFiles, tokenizer: Any, device: torch.device) -> None:
        with wrap_model_loading(files) as kwargs:
            self._model = transformers.AutoModelForSeq2SeqLM.from_pretrained(**kwargs, dtype=torch.float32)
        self._model.to(device).generation_config.update(max_length=None, forced_eos_token_id=None)
        self._tokenizer = tokenizer

    def translate_batch(self, batch: list[Tokens], prefix: Tokens, beam: int, max_length: int) -> list[Tokens]:
        to_ids, eos_id = self._tokenizer.convert_tokens_to_ids, self._tokenizer.eos_token_id
        inputs = self._tokenizer.pad({"input_ids": [to_ids(tokens) for tokens in batch]}, return_tensors="pt")
        kwargs = {"forced_bos_token_id": to_ids(prefix[0])} if prefix else {}
        outputs = self._model.generate(
            **inputs.to(self._model.device), **kwargs, num_beams=beam, do_sample=False, max_new_tokens=max_length
        )
        rows = [[*row, eos_id] for row in outputs[:, 1:].tolist()]
        return [self._tokenizer.convert_ids_to_tokens(row[: row.index(eos_id)]) for row in rows]
