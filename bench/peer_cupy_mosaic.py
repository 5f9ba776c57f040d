"""Blends a folder of tiles at whole positions with h5py and CuPy, as a competent user would."""

from pathlib import Path

import cupy as cp
import h5py
import numpy as np

from peer_options import parse_options


def main() -> None:
    options = parse_options()
    names = sorted(Path(options.input).glob("tile_*.h5"))
    positions = np.loadtxt(Path(options.input) / "positions.csv", delimiter=",").astype(int)
    positions -= positions.min(axis=0)
    with h5py.File(names[0]) as file:
        tile = np.empty_like(file["data"])
    depth, rows, columns = tile.shape
    ramps = [np.minimum(np.arange(n) + 0.5, n - np.arange(n) - 0.5) for n in (rows, columns)]
    weight = cp.asarray(np.outer(*ramps), cp.float32)
    canvas = tuple((positions.max(axis=0) + weight.shape).tolist())
    total, weights = cp.zeros((depth, *canvas), cp.float32), cp.zeros(canvas, cp.float32)
    for name, (y, x) in zip(names, positions):
        with h5py.File(name) as file:
            file["data"].read_direct(tile)
        total[:, y : y + rows, x : x + columns] += cp.asarray(tile) * weight
        weights[y : y + rows, x : x + columns] += weight
    total /= cp.where(weights > 0, weights, 1)
    with h5py.File(options.output, "w") as file:
        file["data"] = cp.rint(total, out=total).astype(tile.dtype).get()


if __name__ == "__main__":
    main()
