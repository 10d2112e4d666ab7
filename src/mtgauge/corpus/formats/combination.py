"""Combination of several inputs into one corpus, by language pair, test set and system."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtgauge.corpus.corpus import DEFAULT_SYSTEM, Corpus, concatenate_corpora
from mtgauge.corpus.formats.text import get_system_names
from mtgauge.corpus.langs import normalize_lang, select_lang
from mtgauge.errors import InputError, emit_notice

_SAMPLE_SIZE = 20_000
"""The number of segments of one input and pair that are compared with those of the other inputs."""


class CorpusPart(NamedTuple):
    """One input: a table, a worksheet, a localisation file or a data set directory.

    Attributes:
        name: The name for messages.
        stem: The path without extension and language pair. It names the test set, or an unnamed system.
        lang: The language pair that the name gives, for rows that have none.
        iter_chunks: Yields the rows, as one chunk if its argument is true.
        iter_sample: If set, a faster way to the segments, without the systems' output.
    """

    name: str
    stem: str
    lang: str | None
    iter_chunks: Callable[[bool], Iterator[Corpus]]
    iter_sample: Callable[[], Iterator[Corpus]] | None = None


@dataclass
class _Sample:
    """The first segments of one part and pair. `hashes` maps an id to the hashes of its source and first reference."""

    part_index: int
    roles: frozenset[str]
    score_names: frozenset[str]
    hashes: dict[str, tuple[int | None, int | None]] = field(default_factory=dict)

    def add_rows(self, corpus: Corpus) -> None:
        columns = corpus.sources, next(iter(corpus.references), None)
        for row, seg_id in enumerate(islice(map(str, corpus.seg_ids), 50 * _SAMPLE_SIZE)):
            if seg_id not in self.hashes and len(self.hashes) < _SAMPLE_SIZE:
                source, reference = (hash(text) if c and (text := "".join(c[row].split())) else None for c in columns)
                self.hashes[seg_id] = (source, reference)

    def has_same_segments(self, other: _Sample) -> bool:
        """Return whether most of the shared ids have the same texts, and so whether rows can be paired by id."""
        if not self.roles and not other.roles and self.score_names == other.score_names:
            return self.hashes.keys() == other.hashes.keys() or self.hashes.keys().isdisjoint(other.hashes)
        shared_ids = self.hashes.keys() & other.hashes.keys()
        for side in (0, 1):
            pairs = [(self.hashes[seg_id][side], other.hashes[seg_id][side]) for seg_id in shared_ids]
            is_equal = [left == right for left, right in pairs if left is not None and right is not None]
            if 2 * sum(is_equal) < len(is_equal):
                return False
        return True


class Combination:
    """Several inputs as one corpus. The constructor reads them once, to compare their segments.

    Inputs of one pair with the same segments, or with disjoint ids, form one test set. If a pair has several test
    sets, each gets a key of its own in `Corpus.langs`, such as `wmt19.en-zh`.

    Args:
        parts: The inputs.
        lang: The pair of the inputs that have none.
    """

    def __init__(self, parts: Sequence[CorpusPart], lang: str | None) -> None:
        self._parts, self._lang = parts, lang
        self._key_by_part_lang: dict[tuple[int, str | None], str | None] = {}
        self._shared_part_indices: set[int] = set()
        self._unnamed_part_indices: set[int] = set()
        self._system_by_part: dict[int, str] = {}
        samples_by_lang = self._collect_samples()
        if None in samples_by_lang and len(samples_by_lang) > 1:
            self._adopt_only_lang(samples_by_lang)
        test_sets = [test_set for item in samples_by_lang.items() for test_set in self._group_test_sets(*item)]
        if any(map(self._needs_system_names, test_sets)):
            stems = list(dict.fromkeys(parts[index].stem for index in sorted(self._unnamed_part_indices)))
            name_by_stem = dict(zip(stems, get_system_names(stems), strict=True))
            self._system_by_part = {index: name_by_stem[parts[index].stem] for index in self._unnamed_part_indices}

    def iter_chunks(self, whole: bool) -> Iterator[Corpus]:
        """Yield the chunks of each input in turn, or one chunk per input if `whole`."""
        for index, part in enumerate(self._parts):
            for chunk in part.iter_chunks(whole):
                chunk = self._label_rows(chunk, index)
                if (name := self._system_by_part.get(index)) and list(chunk.systems) == [DEFAULT_SYSTEM]:
                    chunk = replace(chunk, systems={name: slice(0, len(chunk))})
                yield replace(chunk, has_unique_ids=chunk.has_unique_ids and index not in self._shared_part_indices)

    def _label_rows(self, chunk: Corpus, index: int) -> Corpus:
        """Set `langs` to the key of each row's test set, or to its pair while the test sets are unknown."""
        default_lang = chunk.lang or self._parts[index].lang or self._lang
        langs: Sequence[str | None] = chunk.langs or [default_lang and normalize_lang(default_lang)] * len(chunk)
        keys = {lang: self._key_by_part_lang.get((index, lang), lang) or "" for lang in set(langs)}
        return replace(chunk, lang=None, langs=list(map(keys.__getitem__, langs)) if any(keys.values()) else None)

    def _collect_samples(self) -> dict[str | None, dict[int, _Sample]]:
        samples_by_lang: dict[str | None, dict[int, _Sample]] = {}
        for index, part in enumerate(self._parts):
            for chunk in part.iter_sample() if part.iter_sample else part.iter_chunks(False):
                if list(chunk.systems) == [DEFAULT_SYSTEM] and not part.iter_sample:
                    self._unnamed_part_indices.add(index)
                for lang, rows in self._label_rows(chunk, index).split_by_lang().items():
                    if (
                        lang
                        and self._lang
                        and not select_lang(replace(rows.select_rows([0]), langs=[lang]), self._lang)
                    ):
                        continue
                    columns = {"mt": rows.has_hypotheses, "src": rows.sources, "ref": rows.references}
                    roles = frozenset(role for role, column in columns.items() if column)
                    sample = _Sample(index, roles, frozenset(rows.columns))
                    samples_by_lang.setdefault(lang, {}).setdefault(index, sample).add_rows(rows)
        return samples_by_lang

    def _adopt_only_lang(self, samples_by_lang: dict[str | None, dict[int, _Sample]]) -> None:
        """Give the only pair to files of scores that have none, and raise `InputError` for any other such input."""
        samples = samples_by_lang.pop(None)
        for index, sample in samples.items():
            if sample.roles or len(samples_by_lang) > 1:
                raise InputError(
                    f"{self._parts[index].name} has no language pair, unlike the other inputs. Add a column `lang`, "
                    "or end its name in the pair, as in news.en-de.csv."
                )
            lang = self._key_by_part_lang[index, None] = next(iter(samples_by_lang))
            samples_by_lang[lang][index] = sample

    def _group_test_sets(self, lang: str | None, samples: dict[int, _Sample]) -> list[list[_Sample]]:
        """Group the samples of one pair by test set, and record the key of each."""
        test_sets: list[list[_Sample]] = []
        for sample in samples.values():
            matches = (group for group in test_sets if all(map(sample.has_same_segments, group)))
            if (test_set := next(matches, None)) is None:
                test_sets.append(test_set := [])
            test_set.append(sample)
        for test_set in test_sets:
            self._check_roles([sample for sample in test_set if sample.roles])
            self._shared_part_indices.update(sample.part_index for sample in test_set if len(test_set) > 1)
        if len(test_sets) == 1:
            return test_sets
        first_parts = [self._parts[test_set[0].part_index] for test_set in test_sets]
        cause = f"{first_parts[0].name} and {first_parts[1].name} have different segments under the same ids"
        if lang is None:
            raise InputError(
                f"{cause}. To evaluate them as separate test sets, give their language pair: lang (-l), a column "
                "`lang`, or a name such as news.en-de.csv."
            )
        keys = [f"{label}.{lang}" for label in get_system_names([part.stem for part in first_parts])]
        emit_notice(f"{cause}. They are evaluated as separate test sets: {', '.join(keys)}.")
        for key, test_set in zip(keys, test_sets, strict=True):
            self._key_by_part_lang |= {(sample.part_index, lang): key for sample in test_set}
        return test_sets

    def _check_roles(self, samples: list[_Sample]) -> None:
        for sample in samples[1:]:
            if roles := sample.roles ^ samples[0].roles:
                names = [self._parts[other.part_index].name for other in (samples[0], sample)]
                raise InputError(
                    f"Only one of {names[0]} and {names[1]} has a column {min(roles)!r}. The inputs of one test set "
                    "need the same text columns."
                )

    def _needs_system_names(self, test_set: list[_Sample]) -> bool:
        """Return whether the test set has several inputs of translations, one of them with an unnamed system."""
        samples = [sample for sample in test_set if sample.roles] or test_set
        return len(samples) > 1 and any(sample.part_index in self._unnamed_part_indices for sample in samples)


def get_stem(path: Path, name: str) -> str:
    """Return the `CorpusPart.stem` of `path`, given its `name` without extension and pair, which may be empty."""
    return (path.parent / name).as_posix() if name else path.resolve().parent.as_posix()


def join_chunks(chunks: Iterable[Corpus]) -> Corpus:
    """Concatenate whole inputs. The scores of an input without translations are joined by pair, system and id."""
    parts = sorted(chunks, key=lambda part: not part.has_hypotheses)
    corpus = concatenate_corpora(parts)
    if len(parts) == 1 or parts[-1].has_hypotheses:
        return corpus
    text_row_count = sum(len(part) for part in parts if part.has_hypotheses)
    langs = corpus.langs or [""] * len(corpus)
    keys = zip(langs, corpus.system_names, map(str, corpus.seg_ids), strict=True)
    row_by_key: dict[object, int] = {}
    target_rows = np.array([row_by_key.setdefault(key, row) for row, key in enumerate(keys)])
    all_rows = np.arange(len(corpus))
    is_joined = (target_rows != all_rows) & (all_rows >= text_row_count)
    for name, values in corpus.score_columns.items():
        rows = np.flatnonzero(~np.isnan(values))
        counts = Counter(target_rows[rows].tolist())
        if len(counts) < len(rows):
            row = counts.most_common(1)[0][0]
            raise InputError(
                f"The inputs have two values of {name!r} for system {corpus.system_names[row]!r} and seg_id "
                f"{corpus.seg_ids[row]!r}. Rename one column or system, or add a column `lang` for several pairs."
            )
        values[target_rows[rows]] = values[rows]
    if not text_row_count:
        return corpus.select_rows(np.flatnonzero(~is_joined))
    if unmatched_count := np.count_nonzero(target_rows >= text_row_count):
        emit_notice(f"{unmatched_count:,} rows of scores match no translation's system and seg_id, and are left out.")
    return corpus.select_rows(all_rows[:text_row_count])
