"""The language tokens and text prompts of each model family."""

import re
from collections.abc import Collection
from typing import NamedTuple

from mtgauge.errors import InputError
from mtgauge.text.languages import LanguageTag, select_closest_tag

# NLLB uses deu_Latn, M2M100 __de__ and mBART de_DE; multilingual Marian models use >>deu<<, and MADLAD <2de>.
_TAG = r"([a-z]{2,3}(?:_[A-Za-z]{2,4})?)"
_LANGUAGE_TOKEN = re.compile(r"([a-z]{3}_[A-Z][a-z]{3}|[a-z]{2}_[A-Z]{2})|__([a-z]{2,3})__")
_TARGET_LANGUAGE_TOKEN = re.compile(f">>{_TAG}<<|<2{_TAG}>")
# Codes of single models that are not ISO 639: M2M100's Northern Sotho, and OPUS's Brazilian Portuguese.
_TAG_BY_MODEL_CODE = {"ns": "nso", "pob": "pt_BR"}


class Prompt(NamedTuple):
    """The prefix of a source sentence, as text and as tokens, and the tokens that its translation must start with."""

    text: str = ""
    source_tokens: tuple[str, ...] = ()
    target_tokens: tuple[str, ...] = ()


def build_prompt(
    model: str, model_type: str, vocab: Collection[str], source: LanguageTag, target: LanguageTag
) -> Prompt:
    """Build the prompt for a direction from the language tokens in the model's `vocab`."""
    if model_type in ("m2m_100", "mbart", "nllb-moe"):
        tokens = _find_language_tokens(_LANGUAGE_TOKEN, vocab)
        # A token without a script, such as M2M100's for Chinese, reads each script of its language but writes one.
        if not any(re.search("_[A-Z][a-z]{3}$", tag) for tag in tokens):
            source = LanguageTag(source.language)
        return Prompt("", (_select_token(model, tokens, source),), (_select_token(model, tokens, target),))
    if tokens := _find_language_tokens(_TARGET_LANGUAGE_TOKEN, vocab):
        return Prompt("", (_select_token(model, tokens, target),))
    if model_type.endswith("t5"):  # Its training prompts name no region or script.
        return Prompt(f"translate {LanguageTag(source.language).name} to {LanguageTag(target.language).name}: ")
    return Prompt()


def _find_language_tokens(pattern: re.Pattern[str], vocabulary: Collection[str]) -> dict[str, str]:
    tokens = {match[1] or match[2]: match[0] for match in map(pattern.fullmatch, vocabulary) if match}
    return {_TAG_BY_MODEL_CODE.get(code, code): token for code, token in tokens.items()}


def _select_token(model: str, tokens_by_tag: dict[str, str], tag: LanguageTag) -> str:
    if tag.language == "zh":  # The region implies the script, and the token of the other script is no substitute.
        tag = tag._replace(script=tag.scripts[0])
    # Of two equivalent tokens, the one that states its script is the reliable one.
    candidates = sorted(
        tokens_by_tag, key=lambda code: (not (tag.script and code.endswith(tag.script)), len(code), code)
    )
    if not (code := select_closest_tag(tag, candidates)):
        raise InputError(
            f"Model {model!r} does not support the language {str(tag)!r}, {tag.name}. Choose another translator."
        )
    return tokens_by_tag[code]
