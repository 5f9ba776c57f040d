"""The separable filters, from SciPy in float64, with a bound on each voxel's error.

SciPy's own uniform, minimum and maximum filters treat a NaN by the accident of their running
totals. So the mean is a correlation here, and a NaN is made to win in a minimum or maximum.
"""

import numpy as np
from scipy import ndimage

EXTREME_FILTERS = {
    "minimum_filter": ndimage.minimum_filter,
    "maximum_filter": ndimage.maximum_filter,
}
SEPARABLE_FILTERS = ("gaussian_filter", "uniform_filter", *EXTREME_FILTERS)
FILTER_MODES = ["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant"]


def for_each_axis(numbers, rank, rest):
    """A list is for the last axes, and one number for the last three."""
    given = numbers if isinstance(numbers, list) else [numbers] * min(rank, 3)
    return [rest] * (rank - len(given)) + given


def extreme_filter(value, error, op, size, mode="reflect", cval=0):
    size = for_each_axis(size, value.ndim, 1)
    is_nan = np.isnan(value)
    picked = EXTREME_FILTERS[op](np.where(is_nan, 0, value), size, mode=mode, cval=cval)
    has_nan = ndimage.maximum_filter(is_nan, size, mode=mode, cval=float(np.isnan(cval)))
    return np.where(has_nan, np.nan, picked), ndimage.maximum_filter(error, size, mode=mode)


def smooth(value, error, eps, function, taps, cval):
    """`function` filters an array with a cval. Each tap may add a rounding."""
    magnitude = function(abs(np.where(np.isfinite(value), value, 0)), np.nan_to_num(abs(cval)))
    return function(value, cval), function(error, 0) + (taps + 8) * eps * magnitude


def gaussian_filter(value, error, eps, sigma, truncate=4, mode="reflect", cval=0):
    sigma = for_each_axis(sigma, value.ndim, 0)

    def function(array, outside):
        return ndimage.gaussian_filter(array, sigma, mode=mode, cval=outside, truncate=truncate)

    # The weights are powers of one float64, whose rounding grows with the power.
    taps = sum(2 * truncate * each + each**2 * np.finfo(np.float64).eps / eps for each in sigma)
    return smooth(value, error, eps, function, taps, cval)


def uniform_filter(value, error, eps, size, mode="reflect", cval=0):
    size = for_each_axis(size, value.ndim, 1)

    def function(array, outside):
        for axis, n in enumerate(size):
            array = ndimage.correlate1d(array, np.full(n, 1 / n), axis, mode=mode, cval=outside)
        return array

    return smooth(value, error, eps, function, sum(size), cval)


def antialias(value, error, eps, factor, mode="nearest", cval=0, **_):
    sigma = [max(0, (1 / each - 1) / 2) for each in factor]
    return gaussian_filter(value, error, eps, sigma, mode=mode, cval=cval)


def separable_filter(value, error, eps, op, **keys):
    """`eps` is the working type's."""
    if op in EXTREME_FILTERS:
        return extreme_filter(value, error, op, **keys)
    function = gaussian_filter if op == "gaussian_filter" else uniform_filter
    return function(value, error, eps, **keys)
