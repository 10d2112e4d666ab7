"""Naive Bayes scores of texts, over the byte n-grams that a finite automaton recognizes."""

from typing import Any

import cython
import numpy as np

from mtgauge.arrays import Float32Array


def compute_log_likelihoods(texts: list[bytes], automaton: tuple[Any, Any, Any], weights: Any) -> Float32Array:
    """Return [texts, classes]: the sum over the features of a text of log(1 + count) * weights[feature].

    Args:
        texts: UTF-8 bytes.
        automaton: The flat transition table with 256 entries per row, each state's row, and each state's feature
            index, which is -1 for none.
        weights: [features, classes]
    """
    transitions: cython.uint[::1] = automaton[0]
    state_rows: cython.uint[::1] = automaton[1]
    state_features: cython.int[::1] = automaton[2]
    table: cython.float[:, ::1] = weights
    max_length = max(map(len, texts), default=0)
    result = np.zeros((len(texts), weights.shape[1]), np.float32)
    scores: cython.float[:, ::1] = result
    counts: cython.int[::1] = np.zeros(len(weights), np.int32)
    features: cython.int[::1] = np.zeros(max_length + 1, np.int32)
    log_counts: cython.float[::1] = np.log1p(np.arange(max_length + 1, dtype=np.float32))
    row: cython.Py_ssize_t
    index: cython.Py_ssize_t
    column: cython.Py_ssize_t
    byte: cython.uchar
    for row in range(len(texts)):
        text: bytes = texts[row]
        state: cython.uint = 0
        feature_count: cython.Py_ssize_t = 0
        for byte in text:
            state = transitions[state_rows[state] * 256 + byte]
            feature: cython.int = state_features[state]
            if feature >= 0:
                features[feature_count] = feature
                feature_count += counts[feature] == 0
                counts[feature] += 1
        for index in range(feature_count):
            feature = features[index]
            log_count: cython.float = log_counts[counts[feature]]
            counts[feature] = 0
            for column in range(scores.shape[1]):
                scores[row, column] += log_count * table[feature, column]
    return result
