"""Array types and index arithmetic."""

import numpy as np
from numpy.typing import NDArray

Float64Array = NDArray[np.float64]
Float32Array = NDArray[np.float32]
Int32Array = NDArray[np.int32]
Int64Array = NDArray[np.int64]
IndexArray = NDArray[np.intp]
BoolArray = NDArray[np.bool_]


def concatenate_ranges(starts: Int64Array, lengths: Int64Array) -> Int64Array:
    """Concatenate `range(starts[i], starts[i] + lengths[i])` over all `i`."""
    return np.asarray(np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum()))


def batch_by_length(
    lengths: Int64Array, max_tokens: int, *, padded: bool = True, order: Int64Array | None = None
) -> list[Int64Array]:
    """Split the indices of `lengths` into batches of at most `max_tokens` tokens; a longer item is a batch alone.

    Args:
        lengths: The token count of each item.
        max_tokens: The size limit of a batch.
        padded: Count each item as the longest of its batch, rather than at its own length.
        order: The indices to batch, in sequence. By default all of them, longest first.
    """
    if order is None:
        order = np.argsort(-lengths, kind="stable")
    boundaries, start, longest, token_count = [], 0, 0, 0
    for position, length in enumerate(lengths[order].tolist()):
        longest = max(longest, length, 1)
        token_count = (position - start + 1) * longest if padded else token_count + length
        if token_count > max_tokens and position > start:
            boundaries.append(position)
            start, longest, token_count = position, length, length
    return np.split(order, boundaries) if len(order) else []
