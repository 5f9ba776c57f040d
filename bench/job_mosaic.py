"""The case of jobs.py that blends tiles into a mosaic."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import h5py
import numpy as np
from scipy import ndimage

from job_inputs import Volume
from job_session import Session, check_close
from job_timing import Row

SIDE = 8  # Tiles along y, and along x.
COPY_JOB = 'input.file = "fused.h5"\noutput.file = "out/result.h5"\n'
MOSAIC_JOB = """output.file = "out/result.h5"
[input]
file = "inputs/tile_*.h5"
dataset = "/data"
join = "mosaic"
positions = "inputs/positions.csv"
"""


def stage_positions(length: int) -> Any:
    """Tiles overlap by a tenth, and each lies a little off its place in the grid."""
    places = 0.9 * length * np.indices((SIDE, SIDE)).reshape(2, -1).T
    return places + 0.01 * length * np.random.default_rng(0).uniform(-1, 1, places.shape)


def blend_slice(image: Any, positions: Any) -> Any:
    """The linear blend of one image at all the positions."""
    positions = positions - np.floor(positions.min(axis=0))
    total, weights = np.zeros((2, *(positions.max(axis=0) + image.shape).astype(int)))
    for position in positions:
        indices = [np.arange(np.ceil(p), np.floor(p + n)) for p, n in zip(position, image.shape)]
        own = np.meshgrid(*(i - p for i, p in zip(indices, position)), indexing="ij")
        weight = np.prod([np.minimum(i + 0.5, n - i - 0.5) for i, n in zip(own, image.shape)], 0)
        under = tuple(slice(int(i[0]), int(i[-1]) + 1) for i in indices)
        total[under] += weight * ndimage.map_coordinates(image, own, float, 1, "nearest")
        weights[under] += weight
    return np.rint(total / np.where(weights > 0, weights, 1)).astype(image.dtype)


class Tiles:
    """Copies of one phantom, and a table of their positions."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.volume = Volume(session.scaled(256, 512, 512), "uint16")
        self.nbytes = SIDE**2 * self.volume.nbytes
        self.original = session.make(self.volume)
        names = [session.inputs / f"tile_{number:02}.h5" for number in range(SIDE**2)]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda name: shutil.copyfile(self.original, name), names))

    def place(self, positions: Any) -> None:
        np.savetxt(self.session.inputs / "positions.csv", positions, delimiter=",")
        with h5py.File(self.original) as file:
            self.wanted = blend_slice(file["data"][self.volume.shape[0] // 2], positions)

    def check(self, name: str) -> None:
        with h5py.File(self.session.out / "result.h5") as file:
            check_close(name, file["data"][self.volume.shape[0] // 2], self.wanted)


def time_copy(session: Session) -> Row:
    """Of the result that is in the output folder."""
    fused = (session.out / "result.h5").rename(session.folder / "fused.h5")
    row = session.time_volproc(COPY_JOB, fused.stat().st_size, "copying the result")
    fused.unlink()
    return row


def case_mosaic(session: Session) -> None:
    """8 x 8 tiles of 256 x 512 x 512 uint16, blended, beside a copy of the result and a script"""
    tiles = Tiles(session)
    positions = stage_positions(tiles.volume.shape[-1])
    tiles.place(np.round(positions))
    whole = session.race_builds(MOSAIC_JOB, tiles.nbytes, tiles.check)
    copy = time_copy(session)
    if session.wants("script"):
        session.time_peer("h5py + CuPy", "peer_cupy_mosaic.py", session.inputs, tiles.nbytes)
        tiles.check("h5py + CuPy")
    tiles.place(positions)
    fractional = session.time_volproc(MOSAIC_JOB, tiles.nbytes, "fractional positions")
    tiles.check("volproc")
    for row in whole, fractional:
        row.note = f"{row.seconds / copy.seconds:.2f} times as long as the copy"
