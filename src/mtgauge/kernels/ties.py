"""The loop over pairs of translations that calibrates the tie threshold of acc_eq.

`human` and `metric` are [segments, systems], with NaN in `human` for an excluded translation. A pair's difference is
the absolute difference of its metric scores. Its gain is the change in its segment's accuracy if it is treated as a
tie: positive if the human scores are tied, negative if the pair is concordant, else 0.
"""

import cython


def sweep_pairs(
    human: cython.const[cython.double][:, ::1],
    metric: cython.const[cython.double][:, ::1],
    weights: cython.const[cython.double][::1],
    scale: cython.double,
    counts: cython.double[:, ::1],
    bucket_mask: cython.const[cython.uchar][::1],
    out: cython.double[:, ::1],
) -> int:
    """Assign each pair to bucket `int(difference * scale)`, and return the number of rows written to `out`.

    If `out` is empty, add the segment's weight to `counts[bucket]`: column 0 for a discordant pair, 1 for a concordant
    one, 2 for a human tie. Otherwise write (difference, gain) to `out` for the pairs in the buckets of `bucket_mask`.
    """
    segment: cython.Py_ssize_t
    a: cython.Py_ssize_t
    b: cython.Py_ssize_t
    pair_count: cython.Py_ssize_t = 0
    is_counting: cython.bint = out.shape[0] == 0
    with cython.nogil:
        for segment in range(human.shape[0]):
            weight: cython.double = weights[segment]
            for a in range(1, human.shape[1]):
                if human[segment, a] != human[segment, a]:
                    continue
                for b in range(a):
                    human_difference: cython.double = human[segment, a] - human[segment, b]
                    if human_difference != human_difference:
                        continue
                    difference: cython.double = metric[segment, a] - metric[segment, b]
                    bucket: cython.Py_ssize_t = cython.cast(cython.Py_ssize_t, abs(difference) * scale)
                    if is_counting:
                        kind: cython.int = (human_difference * difference > 0) + 2 * (human_difference == 0)
                        counts[bucket, kind] += weight
                    elif bucket_mask[bucket] and pair_count < out.shape[0]:
                        out[pair_count, 0] = abs(difference)
                        out[pair_count, 1] = weight * ((human_difference == 0) - (human_difference * difference > 0))
                        pair_count += 1
    return pair_count
