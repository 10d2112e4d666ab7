"""Translation with a Hugging Face sequence-to-sequence model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from mtgauge.arrays import Int64Array, batch_by_length
from mtgauge.errors import InputError, emit_notice, import_optional
from mtgauge.models.hub import ModelFiles, resolve_model_files
from mtgauge.models.model_cache import cache_model
from mtgauge.text.languages import LanguageTag
from mtgauge.text.scripts import get_language_script
from mtgauge.threads import open_thread_pool
from mtgauge.translation.base import Translator, format_pair, parse_stored_pair
from mtgauge.translation.model_languages import MULTILINGUAL_MODELS_HINT, check_model_files, check_model_name
from mtgauge.translation.prompts import Prompt, build_prompt

if TYPE_CHECKING:
    from mtgauge.translation.engines import Tokens

_MAX_BATCH_TOKENS = 4096
# The languages for which Helsinki-NLP's model names do not use the shortest ISO code.
_OPUS_CODES = {"fil": "tl"}
# The languages that NLLB has in two scripts. A signature of release 0.1 names no script, and stands for the one here.
_STORED_SCRIPTS = dict.fromkeys(("ace", "bjn", "knc", "kr", "ks", "min"), "Arab") | {"taq": "Latn"}


def get_default_model(source: LanguageTag, target: LanguageTag) -> str:
    """Return the name of the pair's OPUS-MT model, which exists for many pairs but not for all."""
    return "Helsinki-NLP/opus-mt-" + "-".join(_OPUS_CODES.get(tag.language, tag.language) for tag in (source, target))


@dataclass(frozen=True)
class Seq2SeqTranslator(Translator):
    """Marian, NLLB, M2M100, T5 or a similar model. A segment is translated sentence by sentence, and never truncated.

    Attributes:
        model: A Hugging Face model name, with an optional `@revision`, or a directory.
        beam: The beam size. The default is the one in the model's configuration.
        precision: `fast` (int8) or `exact` (float32). Models that CTranslate2 does not support always run in float32.
        checks_languages: Whether to refuse a pair other than the one that the model's name or configuration declares.
    """

    model: str
    source: LanguageTag
    target: LanguageTag
    beam: int | None = None
    precision: str = "fast"
    device: str = "auto"
    checks_languages: bool = True

    def __post_init__(self) -> None:
        if self.precision not in ("exact", "fast"):
            raise InputError(f"precision must be 'exact' or 'fast', got {self.precision!r}.")
        if self.beam is not None and not 1 <= self.beam <= 64:
            raise InputError(f"beam must be between 1 and 64, got {self.beam}.")
        if self.checks_languages:
            check_model_name(self.model, self.source, self.target)

    @property
    def _language_pair(self) -> str:
        tags = (self.source, self.target)
        return format_pair(*(_add_script(tag, next(iter(tag.scripts), None)) for tag in tags))

    def get_signature(self) -> str:
        files = self._resolve_files()
        settings = f"{self._language_pair},beam={self._get_beam(files)},{self.precision}"
        return f"{files.label}@{files.compute_revision()},{settings}"

    def matches_signature(self, signature: str) -> bool:
        files = self._resolve_files()
        model, _, pair = signature.removesuffix(f",beam={self._get_beam(files)},{self.precision}").rpartition(",")
        label, _, revision = model.rpartition("@")
        is_same_model = label == files.label and revision in (files.compute_revision(), files.compute_v1_revision())
        if not is_same_model or not (stored := parse_stored_pair(pair)):
            return False
        source, target = (_add_script(tag, _STORED_SCRIPTS.get(tag.language)) for tag in stored)
        if (source.language, target.language) != (self.source.language, self.target.language):
            return False
        loaded = _load_model(files.compute_revision(), files, self.precision, self.device)
        prompt = build_prompt(self.model, loaded.model_type, loaded.vocabulary, self.source, self.target)
        try:
            return prompt == build_prompt(self.model, loaded.model_type, loaded.vocabulary, source, target)
        except InputError:
            return False

    def iter_translations(self, texts: Sequence[str]) -> Iterator[tuple[str, str]]:
        files = self._resolve_files()
        model = _load_model(files.compute_revision(), files, self.precision, self.device)
        prompt = build_prompt(self.model, model.model_type, model.vocabulary, self.source, self.target)
        if self.checks_languages:
            check_model_files(files, self.source, self.target, has_target_token=bool(prompt.source_tokens))
        sentences_by_text = {text: model.split_text(text) for text in texts}
        texts_by_sentence = defaultdict(list)
        for text, sentences in sentences_by_text.items():
            for sentence in set(sentences):
                texts_by_sentence[sentence].append(text)
        # Other unspaced scripts, such as Thai, do have spaces between sentences.
        separator = "" if get_language_script(self.target) in ("chinese", "japanese") else " "
        translations: dict[str, str] = {}
        # Sorting makes the batches, and so the results, independent of the order of `texts`.
        for sentence, translation in model.iter_translations(sorted(texts_by_sentence), prompt, self._get_beam(files)):
            translations[sentence] = translation
            for text in texts_by_sentence[sentence]:
                if all(key in translations for key in sentences_by_text[text]):
                    yield text, separator.join(translations[key] for key in sentences_by_text[text]).strip()

    def _resolve_files(self) -> ModelFiles:
        import_optional("huggingface_hub", "translate", "Translating with a model")
        try:
            return resolve_model_files(self.model)
        except InputError as error:
            hint = f" {MULTILINGUAL_MODELS_HINT}" if self.model == get_default_model(self.source, self.target) else ""
            raise InputError(f"No translator for {self._language_pair}: {error}{hint}") from error

    def _get_beam(self, files: ModelFiles) -> int:
        config = files.read_json("config.json") | files.read_json("generation_config.json", optional=True)
        return self.beam or int(config.get("num_beams") or 1)


def _add_script(tag: LanguageTag, script: str | None) -> LanguageTag:
    """Give `tag` the `script` if it has none and NLLB has its language in two scripts."""
    return tag._replace(script=tag.script or script) if tag.language in _STORED_SCRIPTS else tag


class _LoadedModel:
    """A tokenizer and an inference engine."""

    def __init__(self, files: ModelFiles, precision: str, device: str) -> None:
        transformers = import_optional("transformers", "translate", "Translating with a model")
        import_optional("ctranslate2", "translate", "Translating with a model")
        from mtgauge.models.device import select_device
        from mtgauge.translation import engines

        config = files.read_json("config.json")
        if not config.get("is_encoder_decoder"):
            raise InputError(f"{files.name!r} is not a sequence-to-sequence model. Serve a chat model as MODEL@URL.")
        with engines.wrap_model_loading(files) as kwargs:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(**kwargs)
        self._engine = engines.create_engine(files, self._tokenizer, precision, select_device(device))
        self.model_type, self.vocabulary = config["model_type"], list(engines.get_vocabulary(self._tokenizer))
        self._max_positions: int = min(config.get("max_position_embeddings", 512), 512)
        self._special_tokens = set(self._tokenizer.all_special_tokens)

    def split_text(self, text: str) -> list[str]:
        """Split `text` into sentences, and split further those that are too long for the model."""
        from mtgauge.text.sentences import split_sentences

        return [chunk for sentence in split_sentences(text) for chunk in self._split_long_sentence(sentence)]

    def _split_long_sentence(self, sentence: str) -> list[str]:
        # Using half the positions allows the translation to be longer. Each token covers at least one byte.
        max_length = self._max_positions // 2
        if len(sentence.encode()) < max_length or len(sentence) < 2 or len(self._tokenize_text(sentence)) <= max_length:
            return [sentence]
        middle = len(sentence) // 2
        boundaries = (sentence.rfind(separator, middle // 2, middle) + 1 for separator in (", ", "，", " "))
        index = next(filter(None, boundaries), middle)
        return self._split_long_sentence(sentence[:index].strip()) + self._split_long_sentence(sentence[index:].strip())

    def _tokenize_text(self, text: str) -> Tokens:
        token_ids = self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
        tokens: Tokens = self._tokenizer.convert_ids_to_tokens(token_ids)
        # A literal "</s>" in the text would end the sentence early.
        return [token for token in tokens if token not in self._special_tokens or token == self._tokenizer.unk_token]

    def iter_translations(self, sentences: list[str], prompt: Prompt, beam: int) -> Iterator[tuple[str, str]]:
        """Yield (sentence, translation), from the shortest sentence to the longest."""
        eos_token, engine = self._tokenizer.eos_token, self._engine
        inputs = [[*prompt.source_tokens, *self._tokenize_text(prompt.text + text), eos_token] for text in sentences]
        lengths = np.array([len(tokens) for tokens in inputs], dtype=np.int64)
        # Without this limit, a model that repeats itself would delay its batch until the last position.
        max_lengths = np.minimum(3 * lengths + 16, self._max_positions - 1).tolist()
        # A small input still gets at least two batches per worker.
        max_tokens = min(_MAX_BATCH_TOKENS // beam, int(lengths.sum()) // (2 * engine.worker_count) + 1)
        batches = batch_by_length(lengths, max_tokens, order=np.argsort(lengths, kind="stable"))
        prefix, truncated_count = list(prompt.target_tokens), 0

        def translate_batch(indices: Int64Array) -> Iterator[tuple[int, Tokens]]:
            batch = [inputs[index] for index in indices]
            return zip(indices, engine.translate_batch(batch, prefix, beam, max_lengths[indices[-1]]), strict=True)

        with open_thread_pool(engine.worker_count) as pool:
            for index, output in chain.from_iterable(pool.map(translate_batch, batches)):
                if len(output) >= max_lengths[index]:
                    truncated_count += 1
                generated = output[len(prefix) : max_lengths[index]]
                tokens = [token for token in generated if token not in self._special_tokens]
                yield sentences[index], self._tokenizer.convert_tokens_to_string(tokens).strip()
        if truncated_count:
            emit_notice(f"The translator reached its length limit on {truncated_count} of {len(sentences)} sentences.")


_load_model = cache_model(max_size=2, fork_safe=False)(_LoadedModel)  # One model per direction of a round trip.
