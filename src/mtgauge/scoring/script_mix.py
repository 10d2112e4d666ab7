"""Detecting target texts in languages that need different tokenizers."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mtgauge.kernels import strings
from mtgauge.text.formatting import format_list

_SCRIPT_TITLES = {
    "spaced": "a script with spaces",
    "chinese": "Chinese",
    "japanese": "Japanese",
    "korean": "Korean",
    "unspaced": "another script without spaces",
}
_SCRIPTS = list(_SCRIPT_TITLES)
_SAMPLE_SIZE, _SMALL_SAMPLE_SIZE = 500, 5
# A second script is a second language, and not a few stray lines, from either (fraction, count) of the sentences.
_MIX_THRESHOLDS = ((1 / 6, 1), (1 / 20, 20))
# Japanese labels and headlines can be in Han characters alone, up to about this length.
_MAX_KANJI_ONLY_LENGTH = 15


class ScriptMix(NamedTuple):
    """The scripts of a mixed corpus, and their sentence counts in words."""

    scripts: list[str]
    description: str


def count_sentence_scripts(texts: list[str], script_counts: Sequence[int]) -> Counter[str]:
    """Estimate the number of `texts` in each script, without those that any language could hold, such as names.

    `script_counts` is the result of `strings.count_scripts`, which shows when a small sample is enough.
    """
    sample_size = _SMALL_SAMPLE_SIZE if max(script_counts) > 0.97 * sum(script_counts) else _SAMPLE_SIZE
    stride, sentence_counts = len(texts) // sample_size + 1, Counter[str]()
    _, _, japanese_count, _, _ = script_counts
    for text in texts[::stride]:
        if any(counts := strings.count_scripts([text])):
            script = _SCRIPTS[counts.index(1)]
            sentence_counts[script] += stride if _is_evidence(text, script, japanese_count > 0) else 0
    return sentence_counts


def _is_evidence(text: str, script: str, has_japanese: bool) -> bool:
    if script == "spaced":
        # A name has capitals, and a sentence of an unspaced language with many names has characters of its script.
        words = text.split()
        has_other_script = not text.isascii() and any(strings.count_scripts(list(text))[1:])
        return (
            len(words) >= 3 and not has_other_script and any(word.isalpha() and word == word.lower() for word in words)
        )
    return not (script == "chinese" and has_japanese and len(text) <= _MAX_KANJI_ONLY_LENGTH)


def describe_script_mix(sentence_counts: Counter[str]) -> ScriptMix | None:
    """Return the scripts that have more than a few stray lines, if there are several."""
    total = sentence_counts.total()
    counts = {
        script: count
        for script, count in sentence_counts.most_common()
        if any(count > fraction * total and count >= minimum for fraction, minimum in _MIX_THRESHOLDS)
    }
    if len(counts) < 2:
        return None
    return ScriptMix(
        list(counts), format_list(f"{count:,} in {_SCRIPT_TITLES[name]}" for name, count in counts.items())
    )
