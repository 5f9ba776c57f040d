"""Resampling steps as source positions, which SciPy then interpolates.

Having the positions lets the reference apply the edge rule and find order 0's ties.
test_reference.py holds them to ndimage's own rotate, affine_transform, shift and zoom.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special
from scipy.spatial.transform import Rotation

NEAR = 1e-6  # Of an edge or a tie.
ACCURACY = 1e-5
ROUND_UP = 1 + 1e-15
NAN_REACH = {1: 2, 3: 30}
CUBIC_GAIN = 1.55  # The most that a cubic spline magnifies errors in its samples, for each axis.


@dataclass
class Transform:
    axes: list
    matrix: np.ndarray
    offset: np.ndarray
    lengths: tuple  # Of the output, along the axes.

    def positions(self):
        indices = np.indices(self.lengths, dtype=np.float64)
        offset = np.reshape(self.offset, (-1,) + (1,) * len(self.axes))
        return np.tensordot(self.matrix, indices, 1) + offset


def last_axes(shape, count):
    return list(range(len(shape) - count, len(shape)))


def centre_on_centre(shape, axes, matrix, reshape):
    lengths = out = np.array([shape[axis] for axis in axes])
    if reshape:
        corners = np.array(list(itertools.product(*[(0, n) for n in lengths]))).T
        out = (np.ptp(np.linalg.inv(matrix) @ corners, axis=1) + 0.5).astype(int)
    return Transform(axes, matrix, (lengths - 1) / 2 - matrix @ ((out - 1) / 2), tuple(out))


def rotate_transform(shape, angle, axes=(-2, -1), reshape=False, about=None):
    if about is not None:
        vector = np.deg2rad(angle) * np.array(about) / np.linalg.norm(about)
        matrix = Rotation.from_rotvec(vector).as_matrix().T
        return centre_on_centre(shape, last_axes(shape, 3), matrix, reshape)
    cos, sin = special.cosdg(angle), special.sindg(angle)
    plane = sorted(axis % len(shape) for axis in axes)
    return centre_on_centre(shape, plane, np.array([[cos, sin], [-sin, cos]]), reshape)


def affine_transform(input_shape, matrix, offset=0.0, shape=None, reshape=False):
    matrix = np.array(matrix, np.float64)
    axes = last_axes(input_shape, len(matrix))
    if reshape:
        return centre_on_centre(input_shape, axes, matrix, True)
    lengths = tuple(shape or input_shape)[-len(axes) :]
    return Transform(axes, matrix, np.broadcast_to(offset, len(axes)), lengths)


def shift_transform(shape, by):
    return Transform(last_axes(shape, len(by)), np.eye(len(by)), -np.array(by), shape[-len(by) :])


def zoom_transform(shape, factor):
    lengths = shape[-len(factor) :]
    out = tuple(round(length * scale) for length, scale in zip(lengths, factor))
    spacing = np.divide(lengths, out)
    return Transform(last_axes(shape, len(factor)), np.diag(spacing), spacing / 2 - 0.5, out)


TRANSFORMS = {
    "rotate": rotate_transform,
    "affine": affine_transform,
    "shift": shift_transform,
    "zoom": zoom_transform,
}


def snap_to_edges(positions, lengths):
    inside = np.stack([np.clip(row, 0, n - 1) for row, n in zip(positions, lengths)])
    return np.where(abs(inside - positions) <= NEAR, inside, positions)


def lengthen_by_reflection(array, axes):
    """The same endless signal. On a short axis SciPy's spline misses its own samples by 1e-4."""
    extra = [(0, 12 // n * n if axis in axes else 0) for axis, n in enumerate(array.shape)]
    return np.pad(array, extra, "symmetric")


def interpolate(array, axes, positions, order, mode, cval):
    """ndimage.map_coordinates along `axes`, for each slice of the batch."""
    last = last_axes(array.shape, len(axes))
    array = np.moveaxis(array, axes, last)
    if mode == "constant":
        positions = snap_to_edges(positions, array.shape[last[0] :])
    if (order, mode) == (3, "reflect"):
        array = lengthen_by_reflection(array, last)
    result = np.empty(array.shape[: last[0]] + positions.shape[1:])
    for index in np.ndindex(array.shape[: last[0]]):
        ndimage.map_coordinates(array[index], positions, result[index], order, mode, cval)
    return np.moveaxis(result, last, axes)


def nearest_choices(shape, transform, mode):
    """Flat source indices, or -1 outside: floor(x + 0.5) first, then each side of any tie."""
    numbers = np.arange(np.prod(shape), dtype=np.float64).reshape(shape)
    positions = transform.positions()
    is_tie = abs(positions % 1 - 0.5) <= NEAR
    sides = itertools.product((-0.25, 0.25), repeat=len(positions)) if is_tie.any() else ()
    for side in [(0,) * len(positions), *sides]:
        nudged = positions + is_tie * np.reshape(side, (-1,) + (1,) * len(positions))
        yield interpolate(numbers, transform.axes, nudged, 0, mode, -1).astype(np.int64)


def resample_nearest(value, error, transform, mode, cval):
    values, errors = np.append(value, np.array(cval, value.dtype)), np.append(error, 0)
    first, *others = nearest_choices(value.shape, transform, mode)
    value, error = values[first], errors[first]
    for other in others:
        gap = abs(values[other].astype(np.longdouble) - value).astype(np.float64)
        gap = np.where(other == first, 0, np.where(np.isnan(gap), np.inf, gap * ROUND_UP))
        error = np.maximum(error, gap + errors[other])
    return value, error


def resample_smooth(value, error, transform, mode, cval, order):
    axes, positions = transform.axes, transform.positions()
    is_bad = ~np.isfinite(value) | np.isinf(error)
    value, error = np.where(is_bad, 0, value), np.where(is_bad, 0, error)
    if order == 1:
        error = interpolate(error, axes, positions, 1, mode, 0)
    else:
        error = error.max() * CUBIC_GAIN ** len(axes)
    largest = np.nanmax([abs(value).max(), abs(cval) if mode == "grid-constant" else 0])
    value = interpolate(value, axes, positions, order, mode, cval)
    error = error + np.full(value.shape, ACCURACY * largest)
    if is_bad.any():
        window = [2 * NAN_REACH[order] + 1 if axis in axes else 1 for axis in range(is_bad.ndim)]
        reached = ndimage.maximum_filter(is_bad.astype(np.float64), window, mode="constant")
        extension = "nearest" if mode == "grid-constant" else mode
        error[interpolate(reached, axes, positions, 1, extension, 0) > 0] = np.inf
    return value, error


def resample(value, error, op, order=1, mode=None, cval=0, **keys):
    transform = TRANSFORMS[op](value.shape, **keys)
    mode = mode or ("nearest" if op == "zoom" else "constant")
    if order == 0:
        return resample_nearest(value, error, transform, mode, cval)
    return resample_smooth(value, error, transform, mode, cval, order)
