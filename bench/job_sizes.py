"""Compares the sizes of outputs that the GPU compresses with those that the cores give."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import ndimage

from job_inputs import poisson_counts
from job_session import CPU_BUILD, Build, Session
from job_timing import CaseError, markdown_table, run_timed

CODECS = ["gzip", "zstd", "bitshuffle-lz4"]
LEAST_REAL_BYTES = 64 * 2**10

# These give a small volume many blocks, and more chunks than volproc takes samples of.
SMALL_CHUNKS = 'output.chunks = [1, 128, 512]\nrun.host_memory = "16MiB"\n'


@dataclass(frozen=True)
class Sample:
    name: str
    voxels: Any
    job_keys: str = ""


@dataclass(frozen=True)
class Stored:
    size: int
    cores_share: float  # Of the chunks, which the cores encoded.


def labels(shape: tuple[int, int, int]) -> Any:
    """Blobs that each have their own number, as in a segmentation."""
    coarse = np.random.default_rng(0).random((shape[0], *(n // 16 + 2 for n in shape[1:])))
    smooth = ndimage.zoom(coarse, np.divide(shape, coarse.shape), np.float32, order=1)
    return ndimage.label(smooth > 0.75)[0].astype(np.uint32)


def sines(shape: tuple[int, int, int]) -> Any:
    z, y, x = np.indices(shape, np.float32, sparse=True)
    return np.cos(z / 40) * np.cos(y / 30) * np.sin(x / 20)


def partly_periodic(is_periodic: Any) -> Any:
    """Frames of noise. In the chosen ones it repeats after 5,001 voxels, as only a search finds."""
    noise = np.random.default_rng(0).integers(0, 2**16, (len(is_periodic), 128, 512), np.uint16)
    noise[is_periodic] = np.resize(noise.flat[:5001], noise.shape[1:])
    return noise


def real_samples(folder: Path) -> Iterator[Sample]:
    """The largest array of each HDF5 file, if it is not tiny and h5py can decode it."""
    for path in filter(h5py.is_hdf5, sorted(folder.glob("*.*"))):
        with h5py.File(path) as file:
            names: list[str] = []
            file.visit(names.append)
            arrays = [file[name] for name in names if isinstance(file[name], h5py.Dataset)]
            numbers = [array for array in arrays if array.dtype.kind in "uif"]
            largest = max(numbers, key=lambda array: array.nbytes, default=None)
            try:
                if largest is not None and largest.nbytes >= LEAST_REAL_BYTES:
                    yield Sample(path.stem, largest[...])
            except OSError as error:
                print(f"({path.name} is left out: {error})")


def samples(session: Session) -> Iterator[Sample]:
    for dtype in ("uint16", "float32"):
        with h5py.File(session.make(session.volume(8, dtype))) as file:
            yield Sample(f"phantom, {dtype}", file["data"][...])
    if session.options.data:
        yield from real_samples(session.options.data)
    shape = session.scaled(8, 1024, 1024)
    for mean in (20, 1.5, 0.01, 0.001):
        yield Sample(f"counts, mean {mean}", poisson_counts(shape, mean))
    blobs = labels(shape)
    yield Sample("labels", blobs)
    yield Sample("mask", (blobs > 0).astype(np.uint8))
    yield Sample("product of sines", sines(shape))
    count = session.scaled(512, 1, 1)[0]
    last_eighth = np.arange(count) >= count * 7 / 8
    yield Sample("noise, last eighth periodic", partly_periodic(last_eighth), SMALL_CHUNKS)
    strewn = np.random.default_rng(0).random(count) < 0.1
    yield Sample("noise, one chunk in ten periodic", partly_periodic(strewn), SMALL_CHUNKS)


def check_outputs(session: Session, sample: Sample) -> None:
    """h5py reads zstd and bitshuffle only with a plugin, so the CPU back end unpacks them."""
    (session.folder / "unpack.toml").write_text(
        'input.file = "out/*.h5"\noutput.file = "out/{stem}.plain"\nrun.backend = "cpu"\n'
    )
    run_timed([session.options.volproc, "unpack.toml"], session.folder)
    for name in ("gzip.h5", *(f"{codec}.plain" for codec in CODECS)):
        with h5py.File(session.out / name) as file:
            if not np.array_equal(file["data"][...], sample.voxels, equal_nan=True):
                raise CaseError(f"volproc is WRONG: {name} differs from its input, {sample.name}")


def store(session: Session, build: Build) -> Iterator[Stored]:
    """Runs the job of each codec."""
    session.clear_outputs()
    report = session.folder / "report.json"
    command = build.command([f"{codec}.toml" for codec in CODECS], report)
    for output in run_timed(command, session.folder, report).report["outputs"]:
        on_cores, on_device = (output["encoded"][place]["chunks"] for place in ("cpu", "gpu"))
        with h5py.File(session.folder / output["file"]) as file:
            size = file["data"].id.get_storage_size()
        yield Stored(size, on_cores / (on_cores + on_device))


def size_cell(on_device: Stored, on_cores: Stored) -> str:
    share = f" ({on_device.cores_share:.0%})" if on_device.cores_share else ""
    return f"{on_device.size / on_cores.size:.2f}{share}"


def size_row(session: Session, build: Build, sample: Sample) -> list[str]:
    with h5py.File(session.folder / "sample.h5", "w") as file:
        file["data"] = sample.voxels
    for codec in CODECS:
        (session.folder / f"{codec}.toml").write_text(
            f'input.file = "sample.h5"\noutput.file = "out/{codec}.h5"\n'
            f'output.compression = "{codec}"\nrun.threads = 4\n{sample.job_keys}'
        )
    on_cores = list(store(session, Build(CPU_BUILD, build.binary, "cpu")))
    on_device = list(store(session, build))
    check_outputs(session, sample)
    ratio = sample.voxels.nbytes / on_cores[0].size
    return [sample.name, f"{ratio:.1f}", *map(size_cell, on_device, on_cores)]


def case_sizes(session: Session) -> None:
    """the GPU's compressed sizes over the cores', for made-up data and the files in --data"""
    # The samples are so small that the planner would give them to the cores.
    sets = [*session.options.set, "VOLPROC_CODECS=device"]
    if session.options.backend == "cpu":  # The GPU's coders then run as plain C.
        sets.append("VOLPROC_SIMULATE_GPU=1")
    build = replace(session.builds[0], sets=sets)
    rows = [size_row(session, build, sample) for sample in samples(session)]
    session.tables.append(markdown_table(["Data", "Ratio of the cores' gzip", *CODECS], rows))
