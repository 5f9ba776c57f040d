"""What a mosaic should give, from NumPy in float64."""

import fnmatch
import functools

import h5py
import numpy as np


def is_mosaic(table):
    return table.get("join") == "mosaic"


def copies_tiles(table):
    """Whether each voxel of a mosaic has the bits of one tile's."""
    return table.get("blend") == "last" and not (np.array(table["positions"]) % 1).any()


def read_tiles(path, pattern):
    """The datasets at the root of a file that match. Their names must sort in order."""
    with h5py.File(path, "r") as file:
        return [file[name][...] for name in sorted(fnmatch.filter(file, pattern.lstrip("/")))]


def canvas_shape(tiles, positions):
    placed = len(positions[0])
    ends = [np.floor(np.add(at, tile.shape[-placed:])) for tile, at in zip(tiles, positions)]
    lengths = np.max(ends, axis=0) - np.floor(np.min(positions, axis=0))
    return (*tiles[0].shape[:-placed], *lengths.astype(int).tolist())


def sample(tile, position):
    """The tile at each whole index that it covers, and its linear weights there.

    SciPy would let a NaN spread along the axes whose position is whole, too.
    """
    ramps = []
    for axis, at in zip(range(-len(position), 0), position):
        length, fraction = tile.shape[axis], np.ceil(at) - at
        if fraction:
            before, after = np.delete(tile, -1, axis), np.delete(tile, 0, axis)
            tile = (1 - fraction) * before + fraction * after
        own = np.arange(tile.shape[axis]) + fraction
        ramps.append(np.minimum(own + 0.5, length - own - 0.5))
    return tile, functools.reduce(np.multiply.outer, ramps)


def blend_tiles(tiles, positions, blend="linear"):
    """In float64, unless the tiles are only copied."""
    copies = copies_tiles({"positions": positions, "blend": blend})
    shape = canvas_shape(tiles, positions)
    result, total = np.zeros(shape, tiles[0].dtype if copies else float), np.zeros(shape)
    for tile, at in zip(tiles, positions):
        values, weights = sample(tile.astype(result.dtype), at)
        starts = (np.ceil(at) - np.floor(np.min(positions, axis=0))).astype(int)
        under = (..., *(slice(start, start + n) for start, n in zip(starts, weights.shape)))
        weights = weights if blend == "linear" else 1
        if blend == "last":
            result[under] = values
        elif blend == "max":
            result[under] = np.where(total[under] > 0, np.maximum(result[under], values), values)
        else:
            result[under] += weights * values
        total[under] += weights
    return result if blend in ("last", "max") else result / np.where(total > 0, total, 1)


def mosaic_with_error(tiles, table):
    """The value of each voxel, and how many times the working type's epsilon it may be off by."""
    value = blend_tiles(tiles, table["positions"], table.get("blend", "linear"))
    largest = blend_tiles([abs(np.nan_to_num(tile)) for tile in tiles], table["positions"], "max")
    return value, (4 + len(tiles)) * largest
