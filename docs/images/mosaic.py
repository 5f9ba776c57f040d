#!/usr/bin/env python3
"""Draws mosaic.png: nine tiles of a phantom, and what jobs/fuse-tiles.toml makes of them.

Usage: docs/images/mosaic.py VOLPROC
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage

HERE = Path(__file__).resolve().parent
TILE, PITCH, GAP = 100, 76, 4


def write_tiles(image: Any, folder: Path) -> list[Any]:
    """Each lies a little off the grid, and has a brightness of its own."""
    dice = np.random.default_rng(1)
    corners = PITCH * np.indices((3, 3)).reshape(2, -1).T + dice.uniform(0, 4, (9, 2))
    tiles = [ndimage.shift(image, -corner, order=1)[:TILE, :TILE] for corner in corners]
    tiles = [(tile * dice.uniform(0.85, 1)).astype(np.uint16) for tile in tiles]
    folder.mkdir()
    for number, tile in enumerate(tiles):
        tifffile.imwrite(folder / f"tile_{number}.tif", np.stack([tile, tile]))
    np.savetxt(folder / "positions.csv", np.insert(corners, 0, 0, axis=1), delimiter=",")
    return tiles


def main() -> None:
    volproc = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        synth = ["synth", "phantom.h5", "--shape", "8,256,256", "--dtype", "uint16"]
        subprocess.run([volproc, *synth], cwd=folder, check=True)
        with h5py.File(folder / "phantom.h5") as file:
            tiles = write_tiles(file["data"][4], folder / "tiles")
        job = HERE.parents[1] / "jobs/fuse-tiles.toml"
        subprocess.run([volproc, job, "--set", "output.file=fused.h5"], cwd=folder, check=True)
        with h5py.File(folder / "fused.h5") as file:
            fused = file["data"][0]
    side, white = 3 * TILE + 2 * GAP, fused.max()
    picture = np.full((side, side + 6 * GAP + fused.shape[1]), white)
    for number, tile in enumerate(tiles):
        y, x = (place * (TILE + GAP) for place in divmod(number, 3))
        picture[y : y + TILE, x : x + TILE] = tile
    top = (side - len(fused)) // 2
    picture[top : top + len(fused), -fused.shape[1] :] = fused
    grey = np.clip(picture / white * 255, 0, 255).astype(np.uint8)
    Image.fromarray(grey).save(HERE / "mosaic.png", optimize=True)


if __name__ == "__main__":
    main()
