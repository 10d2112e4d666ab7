"""Base classes of the lexical metrics, which run on threads and tokenize a batch once per tokenizer."""

from dataclasses import dataclass, fields, replace
from functools import cache, cached_property

from mtgauge.metrics.base import Metric
from mtgauge.metrics.batch import Batch
from mtgauge.text import tokenizers
from mtgauge.text.casing import KEEP_CASE, CaseRule, select_lowercase_rule
from mtgauge.text.features import TextFeatures
from mtgauge.text.tokenizers import TokenIds, Tokenizer

_SPBLEU_MODELS = {name.lower(): name for name in tokenizers.SPBLEU_MODELS}


@dataclass(frozen=True, kw_only=True)
class LexicalMetric(Metric):
    """A metric computed by kernels that release the GIL."""

    family = "lexical"
    threaded = True
    batch_characters = 150_000

    def __getstate__(self) -> dict[str, object]:
        """Pickle the options alone. A Ray worker builds its own tokenizer, since it would receive a read-only one."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def select_case_rule(self, lowercase: bool) -> CaseRule:
        """Return the lower-casing rule of the target language if `lowercase` is set, and else `KEEP_CASE`."""
        info = self.corpus_info
        return select_lowercase_rule(info.target_tag, info.text_features) if lowercase else KEEP_CASE

    def select_tokenizer(self, name: str | None, default_name: str) -> Tokenizer:
        """Return the tokenizer `name` unchanged or, if that is None, `default_name` adapted to the corpus."""
        return load_tokenizer(name) if name else self.adapt_tokenizer(tokenizers.get_tokenizer(default_name))

    def adapt_tokenizer(self, tokenizer: Tokenizer) -> Tokenizer:
        """Return `tokenizer`, extended if the corpus has words that it would not separate."""
        if TextFeatures.UNSEPARATED_WORDS in self.corpus_info.text_features:
            return tokenizers.add_word_separation(tokenizer)
        return tokenizer


@dataclass(frozen=True, kw_only=True)
class WordMetric(LexicalMetric):
    """A metric over the words of the target language."""

    tokenize: str | None = None
    lowercase: bool = False

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return self.select_tokenizer(self.tokenize, tokenizers.DEFAULT_TOKENIZERS[self.corpus_info.script])

    def tokenize_words(self, batch: Batch) -> TokenIds:
        """Return the word ids of the hypotheses and references of `batch`."""
        return tokenize_batch(batch, self.tokenizer, self.select_case_rule(self.lowercase))

    def settings(self) -> dict[str, object]:
        return {"case": self.select_case_rule(self.lowercase).signature, "tok": self.tokenizer.signature}


def load_tokenizer(name: str) -> Tokenizer:
    """Return the tokenizer `name`, one of `TOKENIZER_NAMES`. A model of spBLEU is downloaded if it is not cached."""
    model_name = _SPBLEU_MODELS.get(name.lower())
    return _load_spbleu_tokenizer(model_name) if model_name else tokenizers.get_tokenizer(name)


@cache
def _load_spbleu_tokenizer(model_name: str) -> Tokenizer:
    from mtgauge.corpus.test_sets import fetch_sentencepiece_model

    return replace(tokenizers.get_tokenizer(f"spm:{fetch_sentencepiece_model(model_name)}"), signature=model_name)


def tokenize_batch(batch: Batch, tokenizer: Tokenizer, case: CaseRule) -> TokenIds:
    """Return the token ids of the hypotheses and references of `batch`, cached across its metrics."""
    return batch.shared((tokenizer, case), lambda: tokenizer.encode_texts(batch.target_texts, case.lower))
