"""Ranks and pair counts for rank correlations. Each array row is a separate sample."""

import cython


def assign_ranks(
    values: cython.const[cython.double][:, ::1],
    order: cython.const[cython.longlong][:, ::1],
    dense: cython.int[:, ::1],
    average: cython.double[:, ::1],
    untied_counts: cython.double[::1],
) -> None:
    """Fill `dense` with dense ranks from 1, `average` with average ranks, and `untied_counts` with untied pair counts.

    `order` is the argsort of each row. NaN sorts last, and its ranks are left unchanged.
    """
    row: cython.Py_ssize_t
    i: cython.Py_ssize_t
    with cython.nogil:
        size: cython.Py_ssize_t = values.shape[1]
        for row in range(values.shape[0]):
            start: cython.Py_ssize_t = 0
            rank: cython.int = 0
            untied_counts[row] = 0
            while start < size:
                end: cython.Py_ssize_t = start
                while end < size and values[row, order[row, end]] == values[row, order[row, start]]:
                    end += 1
                if end == start:
                    break
                rank += 1
                for i in range(start, end):
                    dense[row, order[row, i]] = rank
                    average[row, order[row, i]] = (start + end + 1) * 0.5
                untied_counts[row] += start * (end - start)
                start = end


def compute_concordance(
    order: cython.const[cython.longlong][:, ::1],
    x: cython.const[cython.int][:, ::1],
    y: cython.const[cython.int][:, ::1],
    scratch: cython.int[:, ::1],
    out: cython.double[::1],
) -> None:
    """Fill `out` with each row's count of concordant minus discordant pairs, in O(n log n).

    `x` and `y` are dense ranks, both 0 where a value is missing, and `order` is the argsort of `x`. `scratch` is
    [2, n + 1]: a Fenwick tree over the ranks of `y` inserted so far, and the count of each rank.
    """
    row: cython.Py_ssize_t
    i: cython.Py_ssize_t
    with cython.nogil:
        size: cython.Py_ssize_t = x.shape[1]
        for row in range(x.shape[0]):
            max_rank: cython.Py_ssize_t = 0
            for i in range(size):
                max_rank = max(max_rank, y[row, i])
            for i in range(max_rank + 1):
                scratch[0, i] = 0
                scratch[1, i] = 0
            total: cython.longlong = 0
            start: cython.Py_ssize_t = 0
            while start < size and x[row, order[row, start]]:
                # Points tied in x form no pair, so a run of them is counted before any is inserted.
                end: cython.Py_ssize_t = start
                while end < size and x[row, order[row, end]] == x[row, order[row, start]]:
                    node: cython.Py_ssize_t = y[row, order[row, end]]
                    total += scratch[1, node] - start  # lower - higher = 2 * lower + equal - all
                    node -= 1
                    while node > 0:
                        total += 2 * cython.cast(cython.longlong, scratch[0, node])
                        node &= node - 1
                    end += 1
                for i in range(start, end):
                    node = y[row, order[row, i]]
                    scratch[1, node] += 1
                    while 0 < node <= max_rank:
                        scratch[0, node] += 1
                        node += node & -node
                start = end
            out[row] = total
