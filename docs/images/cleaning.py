#!/usr/bin/env python3
"""Draws clean-sinograms.png and mask-denoise.png, from a simulated scan of a phantom.

Usage: docs/images/cleaning.py VOLPROC
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from PIL import Image
from scipy import ndimage

HERE = Path(__file__).resolve().parent
SIDE, ROWS, GAP = 200, 5, 12
THETA = np.linspace(0, 180, SIDE, endpoint=False)
BEAM, DARK = 20000, 100


def run(folder: Path, *words: object) -> None:
    subprocess.run([Path(sys.argv[1]).resolve(), *map(str, words)], cwd=folder, check=True)


def run_job(folder: Path, job: str, dataset: str, *words: str) -> Any:
    """The middle slice of the result."""
    run(folder, HERE.parents[1] / f"jobs/{job}.toml", "--set", f"output.file={job}.h5", *words)
    with h5py.File(folder / f"{job}.h5") as file:
        return file[dataset][ROWS // 2]


def write_scan(folder: Path, sinogram: Any) -> None:
    """The lens magnifies towards its edges, and the pixels' gains drift after the flats."""
    dice, centre = np.random.default_rng(0), (SIDE - 1) / 2
    lens = np.indices((ROWS, SIDE)).astype(np.float32)
    lens[1] = centre + (lens[1] - centre) * (1 + 0.05 * (lens[1] / centre - 1) ** 2)
    seen = np.array([np.interp(np.arange(SIDE), lens[1, 0], row) for row in sinogram])
    gain = 1 + dice.normal(0, 0.03, (ROWS, SIDE)) * (dice.random((ROWS, SIDE)) < 0.1)
    data = dice.poisson(BEAM * gain * np.exp(-seen[:, None])) + DARK
    data[dice.random(data.shape) < 0.0004] = 60000
    with h5py.File(folder / "lens.h5", "w") as file:
        file["map"] = lens
    with h5py.File(folder / "scan.h5", "w") as file:
        file["exchange/data"], file["exchange/theta"] = data.astype(np.uint16), THETA
        file["exchange/data_white"] = dice.poisson(BEAM + DARK, (9, ROWS, SIDE)).astype(np.uint16)
        file["exchange/data_dark"] = np.full((9, ROWS, SIDE), DARK, np.uint16)


def project(image: Any) -> Any:
    return np.array([ndimage.rotate(image, a, reshape=False, order=1).sum(axis=0) for a in THETA])


def reconstruct(sinogram: Any) -> Any:
    """Filtered back-projection."""
    length = 8 * SIDE
    ramped = np.fft.irfft(np.fft.rfft(sinogram, length) * np.fft.rfftfreq(length))[:, :SIDE]
    y, x = np.indices((SIDE, SIDE)) - (SIDE - 1) / 2
    places = [x * np.cos(a) + y * np.sin(a) + (SIDE - 1) / 2 for a in np.deg2rad(THETA)]
    rays = [np.interp(place, np.arange(SIDE), row) for place, row in zip(places, ramped)]
    return np.pi * np.mean(rays, axis=0)


def save(name: str, panels: list[Any]) -> None:
    """Puts images side by side, with 0 as black and 1 as white."""
    picture = np.hstack([np.pad(p, [(0, 0), (0, GAP)], constant_values=1) for p in panels])
    grey = 255 * np.clip(picture[:, :-GAP], 0, 1)
    Image.fromarray(grey.astype(np.uint8)).save(HERE / f"{name}.png", optimize=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(folder, "synth", "phantom.h5", "--shape", "8,190,190", "--dtype", "float32")
        with h5py.File(folder / "phantom.h5") as file:
            image = np.pad(file["data"][4] / file["data"][4].max(), 5)
        image[image < 0.1] = 0
        sinogram = project(image)
        peak = sinogram.max()
        write_scan(folder, sinogram / peak)
        # The job's own size suits a detector that is five or ten times as wide.
        pair = [
            run_job(folder, "sinograms", "exchange/data"),
            run_job(folder, "clean-sinograms", "exchange/data", "--set", "step.stripes.size=5"),
        ]
        save("clean-sinograms", [*pair, *(peak * reconstruct(one) for one in pair)])

        noise = np.random.default_rng(0).normal(0, 0.02 * peak, (ROWS, *sinogram.shape))
        noisy = np.array([reconstruct(sinogram + one) for one in noise], np.float32)
        with h5py.File(folder / "recon.h5", "w") as file:
            file["data"] = noisy
        denoised = run_job(folder, "mask-denoise", "data")
        save("mask-denoise", [0.15 + 0.85 * one for one in (noisy[ROWS // 2], denoised)])


if __name__ == "__main__":
    main()
