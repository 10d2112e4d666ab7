"""Row-wise quantization for integer matrix products. The result for a row depends on no other row."""

import cython
from cython.cimports.libc.string import memcpy


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _apply_butterfly(
    first: cython.p_float,
    second: cython.p_float,
    third: cython.p_float,
    fourth: cython.p_float,
    size: cython.Py_ssize_t,
) -> cython.void:
    """Multiply four arrays of `size` values, in place, by the Hadamard matrix of order 4."""
    i: cython.Py_ssize_t
    for i in range(size):
        low_sum: cython.float = first[i] + second[i]
        low_difference: cython.float = first[i] - second[i]
        high_sum: cython.float = third[i] + fourth[i]
        high_difference: cython.float = third[i] - fourth[i]
        first[i] = low_sum + high_sum
        second[i] = low_difference + high_difference
        third[i] = low_sum - high_sum
        fourth[i] = low_difference - high_difference


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_max_magnitude(values: cython.p_float, size: cython.Py_ssize_t) -> cython.float:
    """Return the largest absolute value. Compilers vectorize a maximum of bit patterns, but not one of floats."""
    i: cython.Py_ssize_t
    bits: cython.int = 0
    max_bits: cython.int = 0
    magnitude: cython.float = 0
    for i in range(size):
        memcpy(cython.address(bits), values + i, 4)
        max_bits = max(max_bits, bits & 0x7FFFFFFF)
    memcpy(cython.address(magnitude), cython.address(max_bits), 4)
    return magnitude


def quantize_rows(
    values: cython.const[cython.float][:, ::1],
    means: cython.const[cython.float][::1],
    multipliers: cython.const[cython.float][::1],
    order: cython.Py_ssize_t,
    max_level: cython.int,
    scratch: cython.float[::1],
    levels: cython.uchar[:, ::1],
    scales: cython.float[::1],
) -> None:
    """Rotate each row of `values`, and fill `levels` and `scales` so that it is about `(levels - 128) * scale`.

    `(row - means) * multipliers` is reshaped to [order, width / order], and multiplied by the Hadamard matrix of
    `order`, a power of 4 that divides the width. Levels are within `max_level` of 128. `scratch` is [width].
    """
    row: cython.Py_ssize_t
    i: cython.Py_ssize_t
    with cython.nogil:
        width: cython.Py_ssize_t = values.shape[1]
        rotated: cython.p_float = cython.address(scratch[0])
        offset: cython.float = 128.5  # The cast truncates, so the half rounds to nearest.
        for row in range(values.shape[0]):
            for i in range(width):
                rotated[i] = (values[row, i] - means[i]) * multipliers[i]
            stride: cython.Py_ssize_t = width // order
            while stride < width:
                for i in range(width // (4 * stride)):
                    block: cython.p_float = rotated + 4 * stride * i
                    _apply_butterfly(block, block + stride, block + 2 * stride, block + 3 * stride, stride)
                stride *= 4
            magnitude: cython.float = _find_max_magnitude(rotated, width)
            scales[row] = magnitude / max_level
            factor: cython.float = max_level / magnitude if magnitude > 1e-30 else 0
            row_levels: cython.p_uchar = cython.address(levels[row, 0])
            for i in range(width):
                row_levels[i] = cython.cast(cython.uchar, cython.cast(cython.int, rotated[i] * factor + offset))


def dequantize_rows(
    products: cython.float[:, ::1],
    scales: cython.const[cython.float][::1],
    offsets: cython.const[cython.float][::1],
    bias: cython.const[cython.float][::1],
) -> None:
    """Replace `products` by `(products - offsets) * scales + bias`, with one scale per row."""
    row: cython.Py_ssize_t
    i: cython.Py_ssize_t
    with cython.nogil:
        for row in range(products.shape[0]):
            scale: cython.float = scales[row]
            for i in range(products.shape[1]):
                products[row, i] = (products[row, i] - offsets[i]) * scale + bias[i]
