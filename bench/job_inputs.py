"""Makes the input files of jobs.py, in seconds even where they are large and compressed."""

import math
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from job_timing import run_timed


@dataclass(frozen=True)
class Volume:
    """A phantom at /data, a frame a chunk if compressed, with an image at /offset."""

    shape: tuple[int, int, int]
    dtype: str
    compression: str = ""
    period: int = 0  # If it is set, frames repeat after so many, which saves compressing them all.

    @property
    def name(self) -> str:
        return f"{self.shape[0]}x{self.shape[1]}-{self.dtype}{self.compression}.h5"

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    @property
    def chunks(self) -> list[int]:
        return [1, *self.shape[1:]]


def synthesise(volproc: Path, volume: Volume, path: Path) -> None:
    command = [volproc, "synth", path, "--dtype", volume.dtype]
    command += ["--shape", ",".join(map(str, volume.shape))]
    if volume.compression:
        command += ["--compression", volume.compression]
        command += ["--chunks", ",".join(map(str, volume.chunks))]
    run_timed(command, path.parent)


def repeat_frames(few: Path, path: Path, depth: int) -> None:
    """Copies the stored chunks of one file in turn, until another has `depth`. Removes the first.

    h5py needs no plugin for that, since it never decodes them.
    """
    with h5py.File(few) as input, h5py.File(path, "w") as output:
        source = input["data"]
        chunks = [source.id.read_direct_chunk((z, 0, 0))[1] for z in range(len(source))]
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_chunk(source.chunks)
        filters = source.id.get_create_plist()
        for index in range(filters.get_nfilters()):
            number, flags, parameters, _ = filters.get_filter(index)
            creation.set_filter(number, flags, parameters)
        space = h5py.h5s.create_simple((depth, *source.shape[1:]))
        target = h5py.h5d.create(output.id, b"data", source.id.get_type(), space, creation)
        for z in range(depth):
            target.write_direct_chunk((z, 0, 0), chunks[z % len(chunks)])
    few.unlink()


def make_phantom(volproc: Path, volume: Volume, path: Path) -> None:
    start = time.perf_counter()
    if volume.period:
        few = path.with_name("few.h5")
        synthesise(volproc, replace(volume, shape=(volume.period, *volume.shape[1:])), few)
        repeat_frames(few, path, volume.shape[0])
    else:
        synthesise(volproc, volume, path)
    with h5py.File(path, "a") as file:
        file["offset"] = 100 * np.random.default_rng(0).random(volume.shape[1:], np.float32)
    print(f"(made {path.name} in {time.perf_counter() - start:.1f} s)")


def poisson_counts(shape: tuple[int, ...], mean: float) -> Any:
    return np.random.default_rng(0).poisson(mean, shape).astype(np.uint16)


def make_eiger_frames(volproc: Path, volume: Volume, path: Path) -> Any:
    """Stores Poisson counts with a mean of 1.5 as the volume says, and returns their sum."""
    frames = poisson_counts((volume.period, *volume.shape[1:]), 1.5)
    with h5py.File(path.with_name("counts.h5"), "w") as file:
        file["data"] = frames
    path.with_name("counts.toml").write_text(
        'input.file = "counts.h5"\nrun.backend = "cpu"\n[output]\nfile = "few.h5"\n'
        f'compression = "{volume.compression}"\nchunks = {volume.chunks}\n'
    )
    run_timed([volproc, "counts.toml"], path.parent)
    repeat_frames(path.with_name("few.h5"), path, volume.shape[0])
    uses = np.bincount(np.arange(volume.shape[0]) % volume.period)
    return sum(count * frame.astype(np.int64) for count, frame in zip(uses, frames))


def make_scan(path: Path) -> Any:
    """Turns a phantom into a Data Exchange scan, and returns its middle sinogram."""
    with h5py.File(path, "a") as file:
        file.move("data", "exchange/data")
        scan = file["exchange"]
        angles, rows, columns = scan["data"].shape
        noise = np.random.default_rng(0).integers(0, 16, (16, rows, columns), np.uint16)
        scan["data_dark"], scan["data_white"] = noise, 60000 + 9 * noise
        scan["theta"] = np.linspace(0, 180, angles, endpoint=False)
        dark, white = (
            scan[name][:, rows // 2].mean(axis=0) for name in ("data_dark", "data_white")
        )
        return -np.log(np.maximum((scan["data"][:, rows // 2] - dark) / (white - dark), 1e-6))
