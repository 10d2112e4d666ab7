import random
import re
import time
import unicodedata

import pytest

from mtgauge.kernels.strings import normalize_nfc, normalize_unicode
from mtgauge.text import features
from mtgauge.text.normalization import normalize_text


@pytest.mark.parametrize("suffix", ["", "\U0001f600"])
def test_kernel_ranges_match_the_documented_characters(suffix):
    characters = "".join(map(chr, range(0x13000)))
    flags = [features.strings.find_text_features([char + suffix]) for char in characters]
    expected = re.findall(f"[{features.WORD_DIVIDERS}{features.UNSEGMENTED_RANGES}]", characters)
    assert [char for char, flag in zip(characters, flags, strict=True) if flag & 1] == expected
    assert [char for char, flag in zip(characters, flags, strict=True) if flag & 2] == ["\u0307"]


@pytest.mark.parametrize("form", ["NFC", "NFKC", "NFD"])
def test_normalize_unicode_matches_unicodedata_on_long_runs_of_marks(form):
    rng = random.Random(0)
    text = "".join(f"{base}{''.join(rng.choices('\u0301\u0323\u0344\u0f73\u05b0', k=700))}" for base in "é한ﬁa")
    assert normalize_unicode(form, text) == unicodedata.normalize(form, text)


@pytest.mark.parametrize("marks", ["\u0301\u0323", "\u0f73\u0f71"])
def test_normalization_of_a_long_run_of_marks_is_not_quadratic(marks):
    text = "a" + marks[0] * 124_000 + marks[1] * 124_000
    start = time.process_time()
    assert normalize_nfc([text]) == [normalize_text(text)]
    assert time.process_time() - start < 5
