"""Data sets for a correlation study that are sampled, or translated from a parallel corpus."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mtgauge.corpus.converters import as_corpus
from mtgauge.corpus.corpus import Corpus
from mtgauge.corpus.datasets import Dataset
from mtgauge.errors import InputError
from mtgauge.text.languages import TagPair, parse_tag_pair
from mtgauge.translation.api import build_pair_translator
from mtgauge.translation.registry import Translator


def both_directions(
    first: Sequence[str],
    second: Sequence[str],
    lang: str | None,
    forward: str | Translator | None = None,
    backward: str | Translator | None = None,
    *,
    sample: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
) -> list[Dataset]:
    """Build two data sets from a parallel corpus: each side is translated, and the other side is its reference.

    Args:
        first: The texts in the first language.
        second: The aligned texts in the second language.
        lang: The two languages, such as `en-zh`.
        forward: The translator of `first`, as for `translate`.
        backward: The translator of `second`.
        sample: The number of random segments to translate. By default all of them.
        seed: The seed of that sample.
        encoding: The encoding of the files of a `file:` translator; by default UTF-8.

    Returns:
        The value for `correlate`'s `data`. Each data set is translated when it is read.

    Raises:
        InputError: If `lang` is not a pair, or if the sides differ in length.
    """
    source, target = parse_tag_pair(lang)
    if not source:
        raise InputError(f"lang (-l) must name both languages of the parallel corpus, such as en-zh; got {lang!r}.")
    if len(first) != len(second):
        raise InputError(f"The sides of the parallel corpus have {len(first)} and {len(second)} segments.")
    indices = sample_indices(len(first), sample, seed)
    first, second = [first[index] for index in indices], [second[index] for index in indices]

    def build_dataset(texts: Sequence[str], references: Sequence[str], pair: str, translator: Translator) -> Dataset:
        def translate_corpus() -> Corpus:
            corpus = as_corpus(translator.translate(texts), references, texts, lang=pair)
            return replace(corpus, seg_ids=[index + 1 for index in indices])

        return Dataset(pair, translate_corpus, translator.input_paths)

    pair, reverse_pair = str(TagPair(source, target)), str(TagPair(target, source))
    forward = forward if isinstance(forward, Translator) else build_pair_translator(forward, lang, encoding=encoding)
    if not isinstance(backward, Translator):
        backward = build_pair_translator(backward, reverse_pair, encoding=encoding)
    return [build_dataset(first, second, pair, forward), build_dataset(second, first, reverse_pair, backward)]


def sample_indices(count: int, sample: int | None, seed: int) -> list[int]:
    """Draw `sample` sorted indices below `count`; return all of them if `sample` is None or at least `count`."""
    if sample is not None and (sample < 3 or seed < 0):
        raise InputError(f"sample must be at least 3 and seed non-negative, got sample={sample} and seed={seed}.")
    if sample is None or sample >= count:
        return list(range(count))
    return sorted(np.random.default_rng(seed).choice(count, sample, replace=False).tolist())
