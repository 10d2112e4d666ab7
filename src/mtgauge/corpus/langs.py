"""The language pair of each row: parsing labels and file names, and selecting the rows of one pair."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from mtgauge.corpus.corpus import Corpus
from mtgauge.errors import InputError
from mtgauge.text.languages import matches_language_pair, normalize_language_pair, parse_tag_pair

_TAG = r"(?:[a-z]{2}(?:_\w+)?|[a-z]{3}(?:_[A-Z]\w+)?)"
_PAIR_SUFFIXES = (re.compile(rf"(?:^|\.)({_TAG}-{_TAG})$"), re.compile(r"(?:[_ ]|(?<=\w{4})-)([a-z]{2}-[a-z]{2})$"))


def normalize_lang(label: str) -> str:
    """Return the canonical spelling of a pair or a target language. A test set's name, as in `wmt19.en-zh`, stays."""
    if not label.strip():
        raise InputError("The language is empty. Every row needs a pair (en-zh) or a target (zh).")
    return normalize_language_pair(label.strip())


def normalize_langs(labels: Sequence[str], format_location: Callable[[int], str]) -> list[str]:
    """Normalize the pair or target language of each row. `format_location` receives the index of an invalid one."""
    lang_by_label = {}
    for label in dict.fromkeys(labels):
        try:
            lang_by_label[label] = normalize_lang(label)
        except InputError as error:
            raise InputError(f"{format_location(labels.index(label))}: {error}") from error
    return [lang_by_label[label] for label in labels]


def is_common_lang(text: str) -> bool:
    """Return whether `text` is a pair or a target that is unlikely to be a word: `en-de`, but not `dev-set`."""
    from langcodes import tag_is_valid

    try:
        tags = [tag for tag in parse_tag_pair(text) if tag]
    except InputError:
        return False
    return bool(tags) and all(
        (len(tag.language) == 2 or tag.language in ("fil", "yue") or tag.script) and tag_is_valid(str(tag))
        for tag in tags
    )


def split_pair_suffix(name: str) -> tuple[str, str | None]:
    """Split a name such as `news.en-de` into `news` and its language pair, which is None if it ends in none."""
    for pattern in _PAIR_SUFFIXES:
        if (match := pattern.search(name)) and is_common_lang(match[1]):
            return name[: match.start()], match[1]
    return name, None


def match_lang(requested: str, actual: str) -> str | None:
    """Return `actual`, completed with the source language of `requested`, or None if the two contradict each other."""
    requested_label, actual_label = (lang[: lang.rfind(".") + 1] for lang in (requested, actual))
    if requested_label not in ("", actual_label) or not matches_language_pair(requested, actual):
        return None
    pair = parse_tag_pair(actual)
    return normalize_lang(actual_label + str(pair._replace(source=pair.source or parse_tag_pair(requested).source)))


def select_lang(corpus: Corpus, lang: str) -> Corpus | None:
    """Select the rows of `corpus.langs` that match `lang`, or return None if there are none."""
    assert corpus.langs is not None
    matches = {actual: match_lang(lang, actual) for actual in dict.fromkeys(corpus.langs)}
    langs = [matches[actual] or "" for actual in corpus.langs]
    rows = [row for row, match in enumerate(langs) if match]
    corpus = replace(corpus, langs=langs)
    return corpus if len(rows) == len(corpus) else corpus.select_rows(rows) if rows else None


def iter_lang_chunks(chunks: Iterable[Corpus], lang: str | None) -> Iterator[Corpus]:
    """Yield the rows that match `lang`, and raise `InputError` if none does. A chunk without `langs` passes whole."""
    seen_langs: dict[str, None] = {}
    has_rows = False
    for chunk in chunks:
        seen_langs |= dict.fromkeys(chunk.langs or ())
        if selected := select_lang(chunk, lang) if lang and chunk.langs else chunk:
            has_rows = True
            yield selected
    if lang and not has_rows:
        raise make_missing_lang_error(lang, list(seen_langs))


def make_missing_lang_error(lang: str, langs: Sequence[str]) -> InputError:
    """Build the error for a requested pair that no row has."""
    return InputError(f"No row has the language pair lang={lang!r} (-l). The input has {', '.join(langs):.200}.")


def collapse_langs(corpus: Corpus) -> Corpus:
    """Move the pair of a whole corpus from `langs` to `lang` if all rows have the same one."""
    if corpus.langs and len(set(corpus.langs)) == 1:
        return replace(corpus, lang=corpus.langs[0], langs=None)
    return corpus
