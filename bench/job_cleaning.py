"""The case of jobs.py that turns a raw scan into cleaned sinograms."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import ndimage

from job_inputs import make_scan
from job_session import Session, check_close
from peer_options import STRIPE_SIZE, ZINGER_THRESHOLD

ROUNDING = 1e-4  # Values that are closer than this may change places in a sort.


def lens_map(rows: int, columns: int) -> Any:
    """A barrel distortion that moves the corners by 1% of their distance from the centre."""
    centre = (np.reshape([rows, columns], (2, 1, 1)) - 1) / 2
    offsets = np.indices((rows, columns)) - centre
    scale = 1 - 0.01 * (offsets**2).sum(axis=0) / (centre**2).sum()
    return (centre + offsets * scale).astype(np.float32)


def striped_sinogram(path: Path, positions: Any) -> Any:
    """What the job has for one row of the lens's map, before it removes stripes."""
    first = int(positions[0].min()) - 1
    rows = slice(first, int(positions[0].max()) + 3)
    with h5py.File(path) as file:
        data, white, dark = (file[f"exchange/data{n}"][:, rows] for n in ("", "_white", "_dark"))
    median = ndimage.median_filter(data, (1, 3, 3)).astype(float)
    data = np.where(data >= median + ZINGER_THRESHOLD, median, data)
    dark = dark.mean(axis=0)
    frames = (data - dark) / (np.median(white, axis=0) - dark)
    positions = positions.astype(float) - [[first], [0]]
    warped = [ndimage.map_coordinates(frame, positions, order=1) for frame in frames]
    return -np.log(np.maximum(warped, 1e-6))


def cleaned_bounds(sinogram: Any) -> list[Any]:
    """The least and the greatest result of each voxel, among the ranks that rounding allows."""
    lines = np.sort(sinogram, axis=0)
    filtered = ndimage.median_filter(lines, (1, STRIPE_SIZE))
    pairs = list(zip(lines.T, sinogram.T))
    lowest = [line.searchsorted(values - ROUNDING) for line, values in pairs]
    highest = [line.searchsorted(values + ROUNDING) - 1 for line, values in pairs]
    return [np.take_along_axis(filtered, np.transpose(ranks), 0) for ranks in (lowest, highest)]


def case_cleaning(session: Session) -> None:
    """jobs/clean-sinograms.toml on 1800 x 1024 x 1024 uint16, beside its script"""
    volume = session.volume(1800, "uint16")
    scan = session.make(volume).rename(session.folder / "scan.h5")
    make_scan(scan)
    lens, row = lens_map(*volume.shape[1:]), volume.shape[1] // 2
    with h5py.File(session.folder / "lens.h5", "w") as file:
        file["map"] = lens
    least, greatest = cleaned_bounds(striped_sinogram(scan, lens[:, row]))

    def check(name: str) -> None:
        with h5py.File(session.out / "result.h5") as file:
            actual = file["exchange/data"][row]
        check_close(name, actual, np.clip(actual, least, greatest))

    session.race_recipe("clean-sinograms.toml", "peer_cupy_cleaning.py", scan, volume.nbytes, check)
