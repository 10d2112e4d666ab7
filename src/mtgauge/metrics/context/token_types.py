"""The token types on which a small change can reverse the meaning: names, numbers and negations."""

import re

import numpy as np
from numpy.typing import NDArray

from mtgauge.models.encoder.tokenization import TokenizedTexts, Tokenizer

OTHER, NAME, NUMBER, NEGATION = range(4)
NEGATION_WORD = re.compile(
    "not|never|no|nicht|nie|keine?n?|не|нет|ні|不|没有?|未|pas|jamais|non|nunca|tidak|bukan|hindi|không|ไม่|ບໍ່|មិន|لا|لم|емес|эмес"
)


def classify_tokens(tokens: TokenizedTexts, tokenizer: Tokenizer) -> NDArray[np.int8]:
    """Return each token's type. Any capitalized token but the first is a `NAME`: the model learns when that holds."""
    ids, inverse_indices = np.unique(tokens.ids, return_inverse=True)
    subwords = tokenizer.backend.decode_batch(ids[:, None].tolist())
    types = np.array([_classify_subword(subword.strip()) for subword in subwords], np.int8)[inverse_indices]
    types[(types == NAME) & np.roll(tokens.special_mask, 1)] = OTHER
    return types


def _classify_subword(subword: str) -> int:
    if NEGATION_WORD.fullmatch(subword.lower()):
        return NEGATION
    return NUMBER if subword[-1:].isdigit() else NAME if subword[:1].isupper() else OTHER
