"""Properties of one language pair's rows, from the first pass: target script, reference count and input mistakes."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from operator import add

import numpy as np

from mtgauge.arrays import Int64Array
from mtgauge.corpus.corpus import Corpus, make_repeated_id_error
from mtgauge.errors import InputError
from mtgauge.kernels import strings
from mtgauge.metrics.base import CorpusInfo, Metric
from mtgauge.scoring.diagnostics import OutputDiagnostics
from mtgauge.scoring.script_mix import count_sentence_scripts, describe_script_mix
from mtgauge.text.features import TextFeatures
from mtgauge.text.languages import parse_language_pair, parse_tag_pair
from mtgauge.text.scripts import get_language_script, infer_script


class CorpusProfile:
    """Counts that are summed over the chunks of a corpus. `Engine` describes the flags."""

    def __init__(self, lang: str | None, is_test_set: bool, verifies_lang: bool) -> None:
        self.lang, self.is_test_set, self._verifies_lang = lang, is_test_set, verifies_lang
        self.diagnostics = OutputDiagnostics()
        self._has_sources = False
        self._row_count = 0
        self._feature_flags = 0
        self._script_counts: Sequence[int] = ()
        self._sentence_scripts: Counter[str] | None = None
        self._reference_counts: set[int] = set()
        self._blank_reference_ids: list[object] = []
        self._id_hashes: list[Int64Array] = []

    def add_chunk(self, corpus: Corpus) -> None:
        """Add the counts of one chunk."""
        row_count, column_count = len(corpus), len(corpus.references)
        self._has_sources = corpus.sources is not None
        self._row_count += row_count
        blank_counts: dict[int, int] = {}
        for texts in corpus.references or (corpus.hypotheses,):
            self._add_scripts(texts)
        for texts in (corpus.hypotheses, *corpus.references):
            self._feature_flags |= strings.find_text_features(texts)
        for texts in corpus.references:
            for row_index in strings.find_blank_indices(texts):
                blank_counts[row_index] = blank_counts.get(row_index, 0) + 1
        if len(blank_counts) < row_count:
            self._reference_counts.add(column_count)
        for row_index, blank_count in blank_counts.items():
            self._reference_counts.add(max(column_count - blank_count, 1))
            if blank_count == column_count:
                self._blank_reference_ids.append(corpus.seg_ids[row_index])
        if self.is_test_set:
            self.diagnostics.add_chunk(corpus)
            if not corpus.has_unique_ids:
                self._id_hashes.append(_hash_ids(corpus))

    def _add_scripts(self, texts: list[str]) -> None:
        counts = strings.count_scripts(texts)
        self._script_counts = (
            tuple(map(add, self._script_counts, counts, strict=True)) if self._script_counts else counts
        )
        if self._row_count > 1:
            self._sentence_scripts = count_sentence_scripts(texts, counts) + (self._sentence_scripts or Counter())

    @property
    def corpus_info(self) -> CorpusInfo:
        """The properties that metrics see. The language determines the script; without a language, the text does."""
        reference_count = min(self._reference_counts) if len(self._reference_counts) == 1 else -1
        flags = self._has_sources, self._verifies_lang, self._feature_flags
        return _build_corpus_info(self.lang, infer_script(self._script_counts), reference_count, *flags)

    def check_unique_ids(self, chunks: Callable[[], Iterable[Corpus]]) -> None:
        """Raise `InputError` if a system has two rows with one `seg_id`, which would both count."""
        if not self._id_hashes:
            return
        hashes = np.sort(np.concatenate(self._id_hashes))
        self._id_hashes, seen_keys = [], set()
        repeated_hashes = hashes[1:][hashes[1:] == hashes[:-1]]
        for chunk in chunks() if len(repeated_hashes) else ():
            for row_index in np.flatnonzero(np.isin(_hash_ids(chunk), repeated_hashes)).tolist():
                system, seg_id = key = chunk.system_names[row_index], chunk.seg_ids[row_index]
                if key in seen_keys:
                    raise make_repeated_id_error(system, seg_id)
                seen_keys.add(key)

    def check_script_mix(self, metrics: Sequence[Metric]) -> None:
        """Raise `InputError` if no language is given, the targets mix scripts, and a metric's settings depend on it."""
        if self.lang or not self._sentence_scripts or not (mix := describe_script_mix(self._sentence_scripts)):
            return
        for metric in metrics:
            variants = (replace(metric, corpus_info=self.corpus_info._replace(script=name)) for name in mix.scripts)
            if not metric.uses_model and len({variant.signature for variant in variants}) > 1:
                raise InputError(
                    f"The target texts mix languages ({mix.description}), and {metric.name} needs another tokenizer "
                    "for each. Give each row its pair, in a column `lang` or as a list in lang=, or score them "
                    "separately. If there is one target language, give it as lang= (-l)."
                )

    def list_notices(self) -> list[str]:
        """Return a notice for each probable mistake in the input."""
        notices = self.diagnostics.list_notices()
        if len(set((row_counts := self.diagnostics.row_counts).values())) > 1:
            smallest, largest = (select(row_counts, key=row_counts.__getitem__) for select in (min, max))
            notices.append(
                f"The systems cover different segments: {smallest} has {row_counts[smallest]:,}, and {largest} has "
                f"{row_counts[largest]:,}. Only scores over the same segments, as in compare, can rank systems."
            )
        if self._blank_reference_ids:
            notices.append(
                f"{len(self._blank_reference_ids)} of {self._row_count} hypotheses have only a blank reference, the "
                f"first at segment {self._blank_reference_ids[0]}. They are scored against the empty text."
            )
        spaced, chinese, japanese, korean, unspaced = self._script_counts
        info, sentence_count = self.corpus_info, (self._sentence_scripts or Counter())["spaced"]
        if (
            self.lang
            and info.script != "spaced"
            and sentence_count > 2
            and not (chinese + japanese + korean + unspaced)
        ):
            notices.append(
                f"lang={self.lang!r} (-l) gives the target language {info.target_lang!r}, but no target text is in its "
                "script. Give the pair as source-target, or omit it."
            )
        if not self.lang or not (chinese or japanese or unspaced):
            return notices
        if self._sentence_scripts and (mix := describe_script_mix(self._sentence_scripts)):
            notices.append(
                f"lang={self.lang!r} (-l) gives one target language, but the target texts mix languages "
                f"({mix.description}). Give each row its pair, in a column `lang` or as a list in lang=."
            )
        elif chinese + japanese + unspaced > spaced and self.corpus_info.script == "spaced":
            notices.append(
                f"lang={self.lang!r} (-l) gives the target language {self.corpus_info.target_lang!r}, but the text "
                "is mostly in a script without spaces. Give the pair as source-target, or omit it."
            )
        return notices


@lru_cache(maxsize=256)
def _build_corpus_info(
    lang: str | None, text_script: str, reference_count: int, has_sources: bool, verifies_lang: bool, feature_flags: int
) -> CorpusInfo:
    tags, features = parse_tag_pair(lang), TextFeatures(feature_flags)
    script = get_language_script(tags.target) or text_script
    return CorpusInfo(*parse_language_pair(lang), script, reference_count, has_sources, *tags, verifies_lang, features)


def _hash_ids(corpus: Corpus) -> Int64Array:
    return np.fromiter(map(hash, zip(corpus.system_names, corpus.seg_ids, strict=True)), np.int64, len(corpus))
