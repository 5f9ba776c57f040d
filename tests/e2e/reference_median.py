"""The median filter and the two steps that use it, from each voxel's window written out in full.

SciPy's own median treats a NaN by the accident of its partitioning, and rounds 64-bit integers.
test_values_medians.py holds these functions to SciPy's answer wherever it has one.
"""

import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reference_separable import for_each_axis

MEDIAN_FILTERS = ("median_filter", "remove_outliers", "fill_missing")
NUMPY_MODES = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap"}


def windows(array, size, mode="reflect", cval=0):
    """The array with a further axis, which lists each voxel's window."""
    size = for_each_axis(size, array.ndim, 1)
    width = [(n // 2, (n - 1) // 2) for n in size]
    if mode in NUMPY_MODES:
        padded = np.pad(array, width, NUMPY_MODES[mode])
    else:
        padded = np.pad(array, width, constant_values=np.array(cval, array.dtype))
    return sliding_window_view(padded, size).reshape(*array.shape, -1)


def median_filter(array, **window):
    ordered = np.sort(windows(array, **window))  # NaN comes last.
    last = ordered[..., -1]
    return np.where(np.isnan(last), last, ordered[..., ordered.shape[-1] // 2])


def excess_over(median, array, side):
    exact = np.longdouble if array.dtype.kind in "iu" else np.promote_types(array.dtype, "f4")
    with np.errstate(invalid="ignore"):
        excess = array.astype(exact) - median.astype(exact)
    return {"bright": excess, "dark": -excess, "both": abs(excess)}[side]


def remove_outliers(array, threshold, side="bright", **window):
    median = median_filter(array, **window)
    return np.where(excess_over(median, array, side) >= threshold, median, array)


def fill_missing(array, **window):
    is_missing = ~np.isfinite(array)
    around = windows(array, **window)[is_missing].astype(np.float64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A window may hold nothing finite.
        median = np.nanmedian(np.where(np.isfinite(around), around, np.nan), axis=-1)
    filled = array.copy()
    filled[is_missing] = np.where(np.isnan(median), array[is_missing], median)
    return filled


def median_step(value, error, eps, op, threshold=0, side="bright", **window):
    """The result and a bound on its error. A median moves no further than any of its voxels."""
    moved = windows(error, **window | {"cval": 0}).max(-1)
    if op == "median_filter":
        return median_filter(value, **window), moved
    if op == "fill_missing":
        return fill_missing(value, **window), np.where(np.isfinite(value), error, moved)
    excess = excess_over(median_filter(value, **window), value, side)
    is_close = abs(excess - threshold) <= error + moved + 2 * eps * threshold
    either = np.where(is_close, abs(excess), 0)
    return remove_outliers(value, threshold, side, **window), error + moved + either
