"""Seeded random steps, and what NumPy says becomes of each axis and its coordinates."""

from dataclasses import dataclass, replace

import numpy as np

from cases import step
from random_jobs import RandomJob, shape_after
from reference import move, parse_region
from reference_resample import TRANSFORMS

OPS = [
    "flip",
    "transpose",
    "rot90",
    "crop",
    "pad",
    "take",
    "bin",
    "zoom",
    "shift",
    "rotate",
    "mean",
    "gaussian_filter",
    "median_filter",
]
# Each gives the coordinates of an axis of n voxels.
COORDINATES = {
    "even": lambda n: 0.1 * np.arange(n) - 0.3,
    "falling": lambda n: (50 - 0.7 * np.arange(n)).astype(">f4"),
    "uneven": lambda n: np.arange(n) ** 2 / 3,
    "wrapped": lambda n: (350 + 5.0 * np.arange(n)) % 360,
    "counts": lambda n: np.arange(n, dtype="i2") * 3,
    "nanoseconds": lambda n: 1_700_000_000_000_000_001 + 1_000_000_012 * np.arange(n),
}


@dataclass
class Axis:
    origin: int | None  # The input's axis, or None for a new or a mixed one.
    positions: np.ndarray  # Of its voxels along that axis.
    is_taken: bool = False
    may_be_lost: bool = False  # It was resampled or extended after a take.
    is_unknown: bool = False  # That was done to a single voxel, whose width is not traced here.

    def at(self, indices):
        """The axis sampled at these indices, which may lie between its voxels or beyond them."""
        count = len(self.positions)
        if np.all((indices == indices.round()) & (indices >= 0) & (indices < count)):
            return replace(self, positions=self.positions[indices.astype(int)])
        stride = self.positions[1] - self.positions[0] if count > 1 else 1
        positions = self.positions[0] + stride * indices
        unknown = self.is_unknown or count == 1
        return replace(self, positions=positions, may_be_lost=self.is_taken, is_unknown=unknown)


def new_axis(length):
    return Axis(None, np.arange(length, dtype=float))


def axes_moved(axes, /, op, **keys):
    shape = [len(axis.positions) for axis in axes]
    if op == "crop":
        region = list(np.index_exp[parse_region(keys["region"])])
        rest = [slice(None)] * (len(axes) - len(region) + (... in region))
        region = rest + region[1:] if region[0] is ... else region + rest
        pairs = zip(axes, region)
        return [replace(a, positions=a.positions[r]) for a, r in pairs if isinstance(r, slice)]
    if op == "pad":
        return [a.at(np.arange(-w[0], n + w[1])) for a, n, w in zip(axes, shape, keys["width"])]
    if op == "take":
        axes, old = list(axes), axes[keys["axis"]]
        positions = move(old.positions, op, **keys | {"axis": 0})
        axes[keys["axis"]] = replace(old, positions=positions, is_taken=True)
        return axes
    # Lengths that all differ show where each axis goes, and the strides which way it runs.
    lengths = list(range(2, 2 + len(axes)))
    view = move(np.empty(lengths), op, **keys)
    moved = [axes[lengths.index(n)] for n in view.shape]
    return [replace(a, positions=a.positions[:: np.sign(s)]) for a, s in zip(moved, view.strides)]


def axes_after(axes, /, op, **keys):
    shape, axes = [len(axis.positions) for axis in axes], list(axes)
    if op == "mean":
        del axes[keys["axis"]]
    elif op == "bin":
        for i, factor in enumerate(keys["factor"], -len(keys["factor"])):
            axes[i] = axes[i].at(np.arange(shape[i] // factor) * factor + (factor - 1) / 2)
    elif op in TRANSFORMS:
        keys.pop("antialias", None)  # It moves nothing, like the filters.
        change = TRANSFORMS[op](tuple(shape), **keys)
        for row, (i, length) in enumerate(zip(change.axes, change.lengths)):
            indices = change.offset[row] + change.matrix[row, row] * np.arange(length)
            axes[i] = new_axis(length) if op == "rotate" else axes[i].at(indices)
    elif not op.endswith("_filter"):
        axes = axes_moved(axes, op, **keys)
    return axes


class RandomAxes(RandomJob):
    shifts_by_table = 0

    def draw_rotate(self):
        return {"angle": self.uniform(5, 85), "axes": self.axes(2), "reshape": self.random() < 0.5}

    def draw_coordinates(self, length):
        return COORDINATES[self.choice(list(COORDINATES))](length)

    def draw_job(self, shape, join):
        """Steps for one input of this shape or a join of two, and the axes that they leave."""
        axes = [Axis(i, np.arange(n, dtype=float)) for i, n in enumerate(shape)]
        if join == "stack":
            axes.insert(0, new_axis(2))
        elif join:
            axes[0] = Axis(0, np.arange(2.0 * shape[0]))
        steps, count = [], self.choice([0, 1, 1, 2, 2, 3, 4])
        while len(steps) < count:
            self.shape = tuple(len(axis.positions) for axis in axes)
            op = self.choice(OPS)
            if len(axes) < 2 and op in ("rot90", "rotate", "mean"):
                continue
            keys = step(op, **getattr(self, "draw_reduction" if op == "mean" else f"draw_{op}")())
            after = shape_after(self.shape, keys)
            if after and 0 < np.prod(after) < 20_000:
                steps.append(keys)
                axes = axes_after(axes, **keys)
        return steps, axes


def check_coordinates(actual, values, axis):
    """`actual` is what the reader gives for an axis, or None. `values` are the input's."""
    positions, count = axis.positions, len(values)
    entries = positions.round().astype(int)
    is_entry = (abs(positions - entries) < 1e-6) & (entries >= 0) & (entries < count)
    if axis.is_unknown or (axis.may_be_lost and actual is None):
        return
    if is_entry.all():
        assert actual is not None
        assert (actual.dtype.str[1:], actual.tolist()) == (
            values.dtype.str[1:],
            values[entries].tolist(),
        )
        return
    exact = values.astype(np.longdouble)
    steps = np.diff(exact)
    is_monotonic = count > 1 and (np.all(steps > 0) or np.all(steps < 0))
    is_even = is_monotonic and np.allclose(steps, steps[0], rtol=1e-3, atol=0)
    is_inside = np.all(abs(positions - (count - 1) / 2) <= count / 2 + 1e-6)
    if not (is_even or (is_monotonic and is_inside and values.dtype.kind == "f")):
        assert actual is None
        return
    below = np.floor(positions).clip(0, count - 2).astype(int)
    distances = steps[below] * (positions - below)
    is_large = abs(exact).max() > 2**53
    if actual is None:
        assert is_large
        assert abs(distances - distances.round()).max() > 1e-9
        return
    assert actual[is_entry].tolist() == values[entries[is_entry]].tolist()
    errors = actual.astype(np.longdouble) - exact[below] - distances
    assert abs(errors).max() <= (0.01 if is_large else 1e-3 * abs(steps).max())
