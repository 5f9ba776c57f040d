"""warp, and the shift of each frame by its row of a table, as SciPy gives them."""

from dataclasses import dataclass

import numpy as np

from reference_resample import last_axes, resample_nearest, resample_smooth

FURTHEST = 6.8e10  # Any position beyond gives cval, as NaN does.
OPERAND_KEYS = ("dataset", "file", "source")


def takes_positions(step):
    return step["op"] == "warp" or (step["op"] == "shift" and "by" not in step)


@dataclass
class Given:
    """Stands for a Transform."""

    axes: list
    given: np.ndarray

    def positions(self):
        return self.given


def warp(value, error, positions, order=1, mode="constant", cval=0):
    count, *lengths = positions.shape
    positions = positions.reshape(count, *[1] * (count - len(lengths)), *lengths)
    is_lost = ~(abs(positions) <= FURTHEST).all(axis=0)
    transform = Given(last_axes(value.shape, count), np.where(is_lost, 0, positions))
    if order == 0:
        value, error = resample_nearest(value, error, transform, mode, cval)
    else:
        value, error = resample_smooth(value, error, transform, mode, cval, order)
    parts = np.where(is_lost, np.array(cval, value.dtype), value), np.where(is_lost, 0, error)
    return [part.reshape(*part.shape[:-count], *lengths) for part in parts]


def shift_frames(value, error, table, **keys):
    rows = table.reshape(len(value), -1)
    indices = np.indices(value.shape[-rows.shape[1] :])
    frames = [
        warp(*frame, indices - row.reshape(-1, *[1] * len(row)), **keys)
        for *frame, row in zip(value, error, rows)
    ]
    return [np.stack(parts) for parts in zip(*frames)]


def warp_step(value, error, op, operand, **keys):
    """The operand must be exact: no bound is kept on what an error in a position does."""
    keys = {key: keys[key] for key in keys if key not in OPERAND_KEYS}
    return (warp if op == "warp" else shift_frames)(value, error, operand, **keys)
