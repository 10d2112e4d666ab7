"""Reading CoNLL-U treebanks, with the role columns of Universal Propositions."""

from collections.abc import Iterator
from io import StringIO
from itertools import accumulate, zip_longest
from pathlib import Path
from typing import NamedTuple

from conllu.exceptions import ParseException
from conllu.models import TokenList
from conllu.parser import DEFAULT_FIELDS, parse_sentences, parse_token_and_metadata

from mtgauge.errors import InputError
from mtgauge.io.input_file import read_lines
from mtgauge.metrics.context.structure import RELATIONS, ROLES

# Universal Propositions append the predicate's sense, and then one column for each predicate of the sentence.
_FIELDS = (*DEFAULT_FIELDS, "predicate", "roles")


class Sentence(NamedTuple):
    """An annotated sentence. Words are numbered from 1, and 0 is the root.

    Attributes:
        word_offsets: The character offset of each word in `text`.
        roles: For each predicate's number, the role of each word. None if the file has no role columns.
    """

    text: str
    word_offsets: list[int]
    heads: list[int]
    relations: list[int]
    roles: dict[int, list[int]] | None
    is_validation: bool


def read_treebanks(directory: Path) -> list[Sentence]:
    """Read all CoNLL-U files in `directory`. Those with `test` in their name are the validation set."""
    return [sentence for path in sorted(directory.glob("*.conllu*")) for sentence in _iter_sentences(path)]


def _iter_sentences(path: Path) -> Iterator[Sentence]:
    lines = read_lines(path)
    text, has_roles = "\n".join(lines), any(line.count("\t") >= len(_FIELDS) - 1 for line in lines)
    for block in parse_sentences(StringIO(text)):
        try:
            tokens = parse_token_and_metadata(block, _FIELDS, {"roles": lambda cells, index: cells[index:]})
            # The id of a multiword token or an empty node is a tuple.
            if words := tokens.filter(id=lambda word_id: isinstance(word_id, int)):
                yield _build_sentence(words, has_roles, "test" in path.name)
        except (ParseException, KeyError) as error:
            line_number = text.count("\n", 0, text.rindex(block)) + 1
            cause = f"The column {error} is missing." if isinstance(error, KeyError) else error
            raise InputError(f"{path}, line {line_number}: invalid or truncated CoNLL-U sentence. {cause}") from None


def _build_sentence(words: TokenList, has_roles: bool, is_validation: bool) -> Sentence:
    forms = [word["form"] + ("" if (word["misc"] or {}).get("SpaceAfter") == "No" else " ") for word in words]
    heads = [word["head"] for word in words]
    if any(head not in range(len(words) + 1) for head in heads):
        raise ParseException(f"Each HEAD must be in [0, {len(words)}].")
    relations = [_get_label_id(RELATIONS, word["deprel"].partition(":")[0]) for word in words]
    predicates = [number for number, word in enumerate(words, 1) if word.get("predicate") not in (None, "", "_")]
    columns = zip(predicates, zip_longest(*(word.get("roles", ()) for word in words), fillvalue="_"), strict=False)
    roles = {number: [_get_label_id(ROLES, role.rpartition("-")[2]) for role in column] for number, column in columns}
    offsets = [0, *accumulate(map(len, forms[:-1]))]
    return Sentence("".join(forms), offsets, heads, relations, roles if has_roles else None, is_validation)


def _get_label_id(labels: list[str], label: str) -> int:
    return labels.index(label) if label in labels else 0
