"""sacreBLEU 2.6.0's Python API on mtgauge's kernels: `from mtgauge.compat import sacrebleu`.

The defaults, scores and reference layout are sacreBLEU's, but streams of unequal length raise `InputError`.
"""

from typing import Any

from mtgauge.compat.sacrebleu import compat, dataset, metrics, tokenizers, utils, version
from mtgauge.compat.sacrebleu.compat import (
    corpus_bleu,
    corpus_chrf,
    corpus_ter,
    raw_corpus_bleu,
    sentence_bleu,
    sentence_chrf,
    sentence_ter,
)
from mtgauge.compat.sacrebleu.metrics import BLEU, CHRF, TER
from mtgauge.compat.sacrebleu.metrics.helpers import extract_char_ngrams, extract_word_ngrams
from mtgauge.compat.sacrebleu.utils import smart_open
from mtgauge.compat.sacrebleu.version import __version__

__all__ = [
    "BLEU",
    "CHRF",
    "TER",
    "__version__",
    "compat",
    "corpus_bleu",
    "corpus_chrf",
    "corpus_ter",
    "dataset",
    "extract_char_ngrams",
    "extract_word_ngrams",
    "metrics",
    "raw_corpus_bleu",
    "sentence_bleu",
    "sentence_chrf",
    "sentence_ter",
    "smart_open",
    "tokenizers",
    "utils",
    "version",
]

_TEST_SET_NAMES = (
    *("DATASETS", "SACREBLEU_DIR", "download_test_set", "get_source_file", "get_reference_files"),
    *("get_available_testsets", "get_langpairs_for_testset"),
)


def __getattr__(name: str) -> Any:
    if name not in _TEST_SET_NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(utils, name)
