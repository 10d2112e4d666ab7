"""A single pass over each text for corpus filtering: its fingerprints, and its weight in the expected script."""

from collections.abc import Callable

import cython
import numpy as np
from cython.cimports.cpython.unicode import PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from numpy.typing import NDArray

_MULTIPLIER = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)


def scan_texts(texts: list[str], table: cython.uint[::1], classify: Callable[[str], int]) -> NDArray[np.uint64]:
    """Return per text: a hash without whitespace, a hash of letters and digits, and the weight in and out of script.

    `table` caches `classify` by code point. From the most significant bit, an entry holds: a bit that is always set,
    the weight (3 bits), one bit each for `expected script`, `counted once per word`, `letter or digit` and `visible`,
    and the code point to hash (21 bits). The hash of no characters is 0.
    """
    if len(table) < 0x110000:
        raise ValueError(f"table must have an entry for each of the 0x110000 code points, got {len(table)}.")
    result = np.zeros((len(texts), 4), dtype=np.uint64)
    out: cython.ulonglong[:, ::1] = result
    row: cython.Py_ssize_t
    index: cython.Py_ssize_t
    for row in range(len(texts)):
        text: str = texts[row]
        kind: cython.int = PyUnicode_KIND(text)
        data: cython.p_void = PyUnicode_DATA(text)
        strict: cython.ulonglong = 0
        loose: cython.ulonglong = 0
        in_script: cython.ulonglong = 0
        out_of_script: cython.ulonglong = 0
        previous: cython.uint = 0
        for index in range(len(text)):
            code_point: cython.uint = PyUnicode_READ(kind, data, index)
            if not table[code_point]:
                table[code_point] = classify(chr(code_point))
            entry: cython.uint = table[code_point]
            folded: cython.uint = entry & 0x1FFFFF
            strict = ((strict << 29 | strict >> 35) ^ folded) * _MULTIPLIER if entry >> 21 & 1 else strict
            loose = ((loose << 29 | loose >> 35) ^ folded) * _MULTIPLIER if entry >> 22 & 1 else loose
            continues_word: cython.uint = entry >> 23 & (entry >> 23 == previous)
            weight: cython.uint = (entry >> 25 & 7) * (1 - continues_word)
            in_script += weight * (entry >> 24 & 1)
            out_of_script += weight * (~entry >> 24 & 1)
            previous = entry >> 23
        out[row, 0], out[row, 1], out[row, 2], out[row, 3] = strict, loose, in_script, out_of_script
    return result
