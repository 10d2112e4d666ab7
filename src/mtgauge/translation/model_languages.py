"""The check that a model without language tokens translates the requested pair.

Given another pair, such a model outputs fluent text in the wrong language, or meaningless text in the right one.
"""

import re
from pathlib import PurePath

from mtgauge.errors import InputError
from mtgauge.models.hub import ModelFiles
from mtgauge.text.languages import LanguageTag, TagPair, parse_language_tag

MULTILINGUAL_MODELS_HINT = (
    "Pass a multilingual model as translator (--translator): facebook/m2m100_418M (100 languages, MIT license) or "
    "facebook/nllb-200-distilled-600M (200 languages, non-commercial license), or a chat endpoint as MODEL@URL."
)


def check_model_name(model: str, source: LanguageTag, target: LanguageTag) -> None:
    """Raise `InputError` if `model` is named after an OPUS-MT model of another pair. This needs no download."""
    name = PurePath(model.partition("@")[0]).name
    if match := re.search(r"opus-mt-(?:(?:tc|tiny)-(?:bible-)?(?:big-|base-)?)?([^\W_]+)-([^\W_]+)$", name):
        _check_declared_pair(model, (match[1], match[2]), source, target, "")


def check_model_files(files: ModelFiles, source: LanguageTag, target: LanguageTag, has_target_token: bool) -> None:
    """Raise `InputError` if the configuration of a Marian or T5 model excludes the pair."""
    config = files.read_json("config.json")
    if config.get("model_type") == "marian":
        tokenizer_config = files.read_json("tokenizer_config.json", optional=True)
        codes = str(tokenizer_config.get("source_lang")), str(tokenizer_config.get("target_lang"))
        hint = " If it was fine-tuned for this pair, correct source_lang and target_lang in its tokenizer_config.json."
        _check_declared_pair(files.name, codes, source, target, hint)
        declared = _parse_single_language(codes[1])
        is_other_script = declared and declared.scripts and target.scripts[:1] != declared.scripts[:1]
        if is_other_script and not has_target_token and (target.script or target.region):
            raise InputError(f"{files.name} has no token that selects {target.name}. {MULTILINGUAL_MODELS_HINT}")
    tasks = re.findall(r"translation_(\w+)_to_(\w+)", " ".join(config.get("task_specific_params") or ()))
    if config.get("model_type") != "t5" or not tasks or has_target_token:
        return
    # Flan-T5 has gated layers. It lists T5's tasks and was trained on more, but its vocabulary is still Latin only.
    if str(config.get("feed_forward_proj")).startswith("gated"):
        is_supported = all(tag.scripts[:1] in ((), ("Latn",)) for tag in (source, target))
        supported = "languages in Latin script"
    else:
        is_supported, supported = (source.language, target.language) in tasks, ", ".join(map("-".join, tasks))
    if not is_supported:
        raise InputError(
            f"{files.name} translates only {supported}, not lang={str(TagPair(source, target))!r} (-l). "
            f"{MULTILINGUAL_MODELS_HINT} If it was fine-tuned for this pair, remove task_specific_params from its "
            "config.json."
        )


def _check_declared_pair(
    model: str, codes: tuple[str, str], source: LanguageTag, target: LanguageTag, hint: str
) -> None:
    declared_tags = [_parse_single_language(code) for code in codes]

    def matches_pair(*tags: LanguageTag) -> bool:
        return all(not declared or declared.is_related(tag) for declared, tag in zip(declared_tags, tags, strict=True))

    if not matches_pair(source, target):
        pair = str(TagPair(source, target))
        relation = f"the opposite direction to {pair}" if matches_pair(target, source) else f"not lang={pair!r} (-l)"
        raise InputError(f"{model} translates {'-'.join(codes)}, {relation}.{hint}")


def _parse_single_language(code: str) -> LanguageTag | None:
    """Return the tag of `code`, or None if it is a group (`roa`, `ROMANCE`, `mul`) or no registered language."""
    from langcodes import tag_is_valid

    if not re.fullmatch("[a-z]{2,3}", code):
        return None
    tag = parse_language_tag("ja" if code == "jap" else code)  # OPUS's code for Japanese.
    is_group = len(tag.language) == 3 and ("language" in tag.name.lower() or not tag.scripts)
    return tag if tag_is_valid(tag.language) and not is_group else None
