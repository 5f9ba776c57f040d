"""remove_stripes, and the median and standard deviation along an axis, from NumPy."""

import numpy as np

from reference_median import median_filter, windows

STATISTICS = ("median", "std")
SORTING_STEPS = ("remove_stripes", *STATISTICS)


def remove_stripes(array, size, axis=0):
    order = np.argsort(array, axis, kind="stable")
    filtered = median_filter(np.take_along_axis(array, order, axis), size=[size])
    result = np.empty_like(array)
    np.put_along_axis(result, order, filtered, axis)
    return result


def stripes_error(value, error, size, axis=0):
    """Rounding may change the ranks in a line, and a voxel may then get any value."""
    moved = error.max(axis, keepdims=True)
    order = np.argsort(value, axis, kind="stable")
    ordered = np.take_along_axis(value, order, axis)
    is_close = (np.diff(ordered, axis=axis) <= 2 * moved) & (moved > 0)
    first, last = ([(0, 0)] * value.ndim for _ in range(2))
    first[axis], last[axis] = (1, 0), (0, 1)
    is_unsure = np.empty(value.shape, bool)
    np.put_along_axis(is_unsure, order, np.pad(is_close, first) | np.pad(is_close, last), axis)
    return np.where(is_unsure, np.inf, windows(moved, [size]).max(-1))


def sorting_step(value, error, op, **keys):
    """The result and a bound on its error. Neither statistic moves further than any voxel does."""
    if op == "remove_stripes":
        return remove_stripes(value, **keys), stripes_error(value, error, **keys)
    axis = keys["axis"] if op == "median" else tuple(np.atleast_1d(keys["axis"]))
    if op == "median":
        return np.median(value, axis), error.max(axis)
    mean_error = 64 * np.finfo(np.float64).eps * np.nan_to_num(abs(value), posinf=0).max(axis)
    return np.std(value, axis), error.max(axis) + mean_error
