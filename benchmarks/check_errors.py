"""Generators that seed one error into a correct translation. They share no pattern with the checks.

Each takes the source, the translation and a random generator, and returns None if it does not apply. An item is
corrupted only if the source has it too, so that the result is an error.
"""

import random
import re
import string
from collections.abc import Callable
from html.parser import HTMLParser
from urllib.parse import urlsplit


def _list_placeholders(text: str) -> list[str]:
    found = re.findall(r"%(?:\(\w+\)|\d\$)?\d*l{0,2}[sdu]", text.replace("%%", ""))
    try:
        names = [name for _, name, spec, _ in string.Formatter().parse(text) if name is not None and not spec]
    except ValueError:
        names = []
    return found + [f"{{{name}}}" for name in names if name.isidentifier() or name.isdigit()]


def _list_tags(text: str) -> list[str]:
    starts: dict[str, str] = {}
    tags: list[str] = []
    parser = HTMLParser()
    parser.handle_starttag = lambda name, _: starts.update({name: parser.get_starttag_text()})
    parser.handle_endtag = lambda name: tags.extend(
        [starts[name], f"</{name}>"] if name in starts and name.isalnum() else []
    )
    parser.feed(text)
    return tags


def _list_urls(text: str) -> list[str]:
    words = (word.strip(".,;()'") for word in re.split(r'[\s<>"]', text))
    return [word for word in words if word.startswith("http") and "[" not in word and "." in urlsplit(word).netloc]


def _list_numbers(text: str) -> list[str]:
    words = (word.strip(".,;:()%$£€") for word in text.split() if not word.startswith("%"))
    return [word for word in words if word.isascii() and word.replace(",", "").replace(".", "").isdigit()]


def _corrupt_placeholder(item: str, rng: random.Random) -> str:
    renamed = re.sub(r"(?<=[({])\w+", "wert", item)
    retyped = item[:-1] + ("d" if item.endswith("s") else "s")
    fullwidth = item.replace("%", "％").replace("{", "｛")
    return rng.choice(["", f"{item[0]} {item[1:-1]} {item[-1]}x", item[1:], fullwidth, renamed, retyped, item.upper()])


def _corrupt_tag(item: str, rng: random.Random) -> str:
    toggled = item.replace("</", "<") if item.startswith("</") else item.replace("<", "</", 1)
    renamed = re.sub(r"\w+", "fett", item, count=1)
    return rng.choice(["", item * 2, item[:-1], item[1:], toggled, renamed, item.replace("<", "&lt;")])


def _corrupt_url(item: str, rng: random.Random) -> str:
    index = rng.randrange(item.index("//") + 2, len(item) - 1)
    head, tail = item[:index], item[index:]
    return rng.choice(["", f"{head} {tail}", head + tail[1:], f"{head}q{tail}", head, item + "seite"])


def _corrupt_number(item: str, rng: random.Random) -> str:
    index = rng.choice([index for index, character in enumerate(item) if character.isdigit()])
    replaced = item[:index] + rng.choice(string.digits.replace(item[index], "")) + item[index + 1 :]
    inserted = item[:index] + rng.choice("123456789") + item[index:]
    return rng.choice(["", replaced, replaced, inserted, str(int(re.sub(r"\D", "", item)) * 10 + 10)])


def _build_generator(list_items: Callable, corrupt_item: Callable) -> Callable[[str, str, random.Random], str | None]:
    def seed_error(source: str, translation: str, rng: random.Random) -> str | None:
        source_items = list_items(source)
        items = [item for item in list_items(translation) if item in source_items and translation.count(item) == 1]
        if not items:
            return None
        item = rng.choice(items)
        corrupted = translation.replace(item, corrupt_item(item, rng))
        return corrupted if corrupted != translation and corrupted.strip() else None

    return seed_error


GENERATORS = {
    "placeholder": _build_generator(_list_placeholders, _corrupt_placeholder),
    "tag": _build_generator(_list_tags, _corrupt_tag),
    "url": _build_generator(_list_urls, _corrupt_url),
    "number": _build_generator(_list_numbers, _corrupt_number),
}
