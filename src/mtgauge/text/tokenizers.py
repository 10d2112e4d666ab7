"""Tokenizers, each a preprocessing function and a table of character classes for `kernels.tokens`."""

import string
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtgauge.arrays import Int64Array
from mtgauge.errors import InputError, format_suggestion
from mtgauge.kernels import tokens as kernel
from mtgauge.text.external_tokenizers import load_mecab, load_sentencepiece
from mtgauge.text.features import separate_words

type TokenIds = tuple[NDArray[np.uint64], Int64Array]
"""The concatenated token ids of many texts, and the offset of each text."""

type _CharacterClass = tuple[int, str | list[tuple[int, int]]]
"""A flag of `kernels.tokens`, and its characters as a string or as inclusive code point ranges."""

_WHITESPACE = "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_SYMBOLS = "".join(set(string.punctuation) - set("',-."))
_ENTITIES = (("&quot;", '"'), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">"))
# sacreBLEU's escapes for U+20000 to U+2A6D6 evaluate to U+2001 to U+2A6D. Published scores depend on that range.
_ZH = [(0x2001, 0x2A6D), (0x2E80, 0x2FDF), (0x2FF0, 0x303F), (0x3100, 0x312F), (0x31A0, 0x31EF), (0x3200, 0x4DB5)]
_ZH += [(0x4E00, 0x9FBB), (0xF900, 0xFA2D), (0xFA30, 0xFA6A), (0xFA70, 0xFAD9), (0xFE10, 0xFE1F), (0xFE30, 0xFE4F)]
_ZH += [(0xFF00, 0xFFEF)]
_TERCOM_ASIAN = [(0x2E80, 0x2EFF), (0x31C0, 0x31EF), (0x3200, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF)]
_TERCOM_ASIAN += [(0xFE30, 0xFE4F)]
_KANA = [(0x3005, 0x3007), (0x3041, 0x30FF), (0x31F0, 0x31FF), (0xFF66, 0xFF9F)]
_TERCOM_PUNCTUATION = '.,?:;!"()'
_TERCOM_ASIAN_PUNCTUATION = "、。〈〉《》「」『』【】〔〕〖〗〘〙〚〛〜〝〞〟｡｢｣､･・．，？：；！＂（）"


@dataclass(frozen=True, eq=False)
class Tokenizer:
    """A rule-based tokenizer.

    Attributes:
        signature: The name in metric signatures.
        table: The `kernels.tokens` flags of each code point. The last entry applies to all higher code points.
        preprocess: The function applied to a text before it is split.
        padded: Whether the rules assume a space before and after the text.
    """

    signature: str
    table: NDArray[np.uint16] = field(repr=False)
    preprocess: Callable[[str], str] = str
    padded: bool = True

    def encode_texts(self, texts: list[str], lower: Callable[[str], str] | None = None) -> TokenIds:
        """Tokenize `texts` into token ids, after lower-casing them with `lower` if it is given."""
        if lower:
            texts = list(map(lower, texts))
        if self.preprocess is not str:
            texts = list(map(self.preprocess, texts))
        return kernel.compute_token_ids(texts, self.table, self.padded)

    def split_text(self, text: str) -> list[str]:
        """Tokenize `text` into strings."""
        tokens = kernel.split_tokens(self.preprocess(text), self.table, self.padded)
        deletions = _get_deletion_table(self)
        return [token.translate(deletions) for token in tokens] if deletions else tokens


@cache
def _get_deletion_table(tokenizer: Tokenizer) -> dict[int, None]:
    return dict.fromkeys(np.flatnonzero(tokenizer.table & kernel.DROP).tolist())


def _build_table(*classes: _CharacterClass, size: int = 0x10001) -> NDArray[np.uint16]:
    table = np.zeros(size, dtype=np.uint16)
    for flag, members in classes:
        if isinstance(members, str):
            table[list(map(ord, members))] |= flag
        else:
            for first, last in members:
                table[first : last + 1] |= flag
    table[list(map(ord, _WHITESPACE))] = kernel.SPACE
    return table


_WESTERN_CLASSES = (kernel.ISOLATED, _SYMBOLS), (kernel.DIGIT, string.digits), (kernel.MARK, ".,"), (kernel.DASH, "-")


def _unescape_entities(text: str) -> str:
    for entity, character in _ENTITIES:
        text = text.replace(entity, character)
    return text


def _preprocess_13a(text: str) -> str:
    if "&" in text or "<" in text or "\n" in text:
        return _unescape_entities(text.rstrip().replace("<skipped>", "").replace("-\n", ""))
    return text


def _preprocess_tercom(text: str) -> str:
    text = text.rstrip()
    return _unescape_entities(text.replace("\n-", "").replace("\n", " ")) if "&" in text or "\n" in text else text


def _build_intl_tokenizer() -> Tokenizer:
    import regex

    # Above the second plane there are no numbers, punctuation or symbols.
    characters = np.arange(0x20000, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    classes: list[_CharacterClass] = [
        (flag, [(run.start(), run.end() - 1) for run in regex.finditer(rf"\p{{{category}}}+", characters)])
        for flag, category in ((kernel.DIGIT, "N"), (kernel.MARK, "P"), (kernel.ISOLATED, "S"))
    ]
    return Tokenizer("intl", _build_table(*classes, size=0x20001), str.rstrip, padded=False)


def _build_icu_tokenizer() -> Tokenizer:
    from mtgauge.text import segmentation

    return _wrap_segmenter(f"icu-{segmentation.VERSION}", segmentation.join_words_with_spaces)


def _wrap_segmenter(signature: str, insert_spaces: Callable[[str], str]) -> Tokenizer:
    return Tokenizer(signature, _build_table(), insert_spaces)


@cache
def get_tercom_tokenizer(normalized: bool = False, asian_support: bool = False) -> Tokenizer:
    """Return Tercom's tokenizer, which splits only at whitespace unless `normalized` is set."""
    if not normalized:
        return Tokenizer("tercom", _build_table())
    asian: list[_CharacterClass] = [(kernel.ISOLATED, _TERCOM_ASIAN), (kernel.ISOLATED, _TERCOM_ASIAN_PUNCTUATION)]
    clitics = (kernel.APOSTROPHE, "'"), (kernel.ENDS_CLITIC, _SYMBOLS)
    table = _build_table(*_WESTERN_CLASSES, *clitics, *(asian if asian_support else ()))
    table[ord(" ")] |= kernel.ENDS_CLITIC
    return Tokenizer("tercom", table, _preprocess_tercom)


@cache
def remove_punctuation(tokenizer: Tokenizer, asian_support: bool) -> Tokenizer:
    """Return a copy of `tokenizer` that deletes Tercom's punctuation characters."""
    table = tokenizer.table.copy()
    table[list(map(ord, _TERCOM_PUNCTUATION + (_TERCOM_ASIAN_PUNCTUATION if asian_support else "")))] |= kernel.DROP
    return replace(tokenizer, table=table)


@cache
def add_kana_splitting(tokenizer: Tokenizer) -> Tokenizer:
    """Return a copy of `tokenizer` for which each kana is a token."""
    table = tokenizer.table | _build_table((kernel.ISOLATED, _KANA))
    return replace(tokenizer, signature=f"{tokenizer.signature}+kana", table=table)


@cache
def add_word_separation(tokenizer: Tokenizer) -> Tokenizer:
    """Return a copy of `tokenizer` that applies `separate_words` first."""
    signature = f"{tokenizer.signature}+sep"
    return replace(tokenizer, signature=signature, preprocess=lambda text: tokenizer.preprocess(separate_words(text)))


@cache
def get_character_and_space_tokenizer() -> Tokenizer:
    """Return the tokenizer for which every character is a token, including whitespace."""
    return Tokenizer("char", np.array([kernel.ISOLATED], dtype=np.uint16))


_BUILDERS: dict[str, Callable[[], Tokenizer]] = {
    "13a": lambda: Tokenizer("13a", _build_table(*_WESTERN_CLASSES), _preprocess_13a),
    "intl": _build_intl_tokenizer,
    "zh": lambda: Tokenizer("zh", _build_table(*_WESTERN_CLASSES, (kernel.ISOLATED, _ZH)), str.strip, padded=False),
    "char": lambda: Tokenizer("char", _build_table((kernel.ISOLATED, [(0, 0x10000)]))),
    "none": lambda: Tokenizer("none", _build_table()),
    "tercom": lambda: Tokenizer("tercom", get_tercom_tokenizer(True, True).table, _preprocess_tercom),
    "chrf": lambda: Tokenizer("chrf", _build_table((kernel.EDGE, string.punctuation))),
    "icu": _build_icu_tokenizer,
    "ja-mecab": lambda: _wrap_segmenter(*load_mecab("ja")),
    "ko-mecab": lambda: _wrap_segmenter(*load_mecab("ko")),
}
SPBLEU_MODELS = ("flores101", "flores200", "spBLEU-1K")
"""The SentencePiece models of spBLEU, which `metrics.lexical.base.load_tokenizer` downloads by name."""
TOKENIZER_NAMES = (*_BUILDERS, *SPBLEU_MODELS, "spm:MODEL_FILE")
DEFAULT_TOKENIZERS = {"spaced": "13a", "chinese": "zh", "japanese": "ja-mecab", "korean": "ko-mecab", "unspaced": "icu"}
"""The default word tokenizer of each script."""


def get_tokenizer(name: str) -> Tokenizer:
    """Return the tokenizer `name`, one of `TOKENIZER_NAMES` but not of `SPBLEU_MODELS`."""
    if not name.startswith("spm:"):
        return _get_named_tokenizer(name.lower())
    path = Path(name.removeprefix("spm:")).expanduser()
    if not path.is_file():
        raise InputError(f"The SentencePiece model {path} does not exist. Set tokenize=spm:MODEL_FILE to its file.")
    return _load_sentencepiece_tokenizer(path.resolve(), path.stat().st_mtime_ns)


@cache
def _get_named_tokenizer(name: str) -> Tokenizer:
    if name not in _BUILDERS:
        raise InputError(f"Unknown tokenizer {name!r}. {format_suggestion(name, TOKENIZER_NAMES)}")
    return _BUILDERS[name]()


@lru_cache(maxsize=4)
def _load_sentencepiece_tokenizer(path: Path, mtime_ns: int) -> Tokenizer:
    return _wrap_segmenter(*load_sentencepiece(path))


def get_word_tokenizer(script: str) -> Tokenizer:
    """Return a word tokenizer for `script` that needs no extra, for displaying and diffing texts."""
    return get_tokenizer("icu" if script in ("japanese", "korean") else DEFAULT_TOKENIZERS[script])
