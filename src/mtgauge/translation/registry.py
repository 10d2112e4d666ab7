"""Construction of a translator from its specification string."""

import re
from pathlib import Path
from typing import Any

from mtgauge.errors import InputError
from mtgauge.text.languages import LanguageTag, parse_language_tag, parse_tag_pair
from mtgauge.translation.base import Translator, format_pair

__all__ = ["Translator", "build_translator"]

# What follows '@' in a Hugging Face name: a branch, tag, commit or ref. A host, a port, a path or a key is none.
_REVISION = re.compile(r"(?!localhost$)[\w-]+(\.\d[\w-]*){0,2}|refs(/[\w-]+)+")


def build_translator(
    spec: str | None,
    source_lang: LanguageTag | str | None,
    target_lang: LanguageTag | str | None,
    *,
    encoding: str | None = None,
    **options: Any,
) -> Translator:
    """Build the translator that `spec` names. Nothing is loaded until it is used.

    `spec` is a Hugging Face model name or directory, `MODEL@URL` for a chat endpoint, `file:TEXTS,TRANSLATIONS` or
    `file:TABLE` for precomputed translations in `encoding`, or None for the pair's Helsinki-NLP/opus-mt model. The
    languages are tags such as `de`, `pt-BR` or `zho_Hant`. `options` are the fields of `Seq2SeqTranslator`.
    """
    if spec is not None and spec.startswith("file:"):
        from mtgauge.translation.precomputed import PrecomputedTranslator

        return PrecomputedTranslator(tuple(spec.removeprefix("file:").split(",")), encoding)
    if not source_lang or not target_lang:
        raise InputError("Translation requires both languages. Pass a pair, such as lang='en-de' (-l en-de).")
    tags = (parse_language_tag(lang) if isinstance(lang, str) else lang for lang in (source_lang, target_lang))
    source, target = parse_tag_pair(format_pair(*tags))  # All spellings of a pair give one prompt and one signature.
    assert source
    assert target
    if spec is not None and _is_endpoint(spec):
        from mtgauge.translation.chat import ChatTranslator
        from mtgauge.translation.endpoint import parse_endpoint

        return ChatTranslator(parse_endpoint(spec), source, target)
    from mtgauge.translation.seq2seq import Seq2SeqTranslator, get_default_model

    return Seq2SeqTranslator(spec or get_default_model(source, target), source, target, **options)


def _is_endpoint(spec: str) -> bool:
    """Return whether `spec` is meant as a chat endpoint, even a malformed one, which must not reach the model hub."""
    if "://" in spec:
        return True
    name, separator, revision = spec.partition("@")
    is_model_name = not re.search("[#?]|:[0-9]", name) and (not separator or _REVISION.fullmatch(revision))
    return not is_model_name and not Path(spec).expanduser().is_dir()
