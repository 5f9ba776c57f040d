"""Compares the sizes of compressed outputs between the builds and back ends that jobs.py races."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import ndimage

from job_inputs import poisson_counts
from job_session import Build, Session
from job_timing import CaseError, markdown_table, run_timed

CODECS = ["gzip", "zstd"]
LEAST_REAL_BYTES = 64 * 2**10


def labels(shape: tuple[int, int, int]) -> Any:
    """Blobs that each have their own number, as in a segmentation."""
    coarse = np.random.default_rng(0).random((shape[0], *(n // 16 + 2 for n in shape[1:])))
    smooth = ndimage.zoom(coarse, np.divide(shape, coarse.shape), np.float32, order=1)
    return ndimage.label(smooth > 0.75)[0].astype(np.uint32)


def real_samples(folder: Path) -> Iterator[tuple[str, Any]]:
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
                    yield path.stem, largest[...]
            except OSError as error:
                print(f"({path.name} is left out: {error})")


def samples(session: Session) -> Iterator[tuple[str, Any]]:
    for dtype in ("uint16", "float32"):
        with h5py.File(session.make(session.volume(16, dtype))) as file:
            yield f"phantom {dtype}", file["data"][...]
    shape = session.scaled(8, 1024, 1024)
    yield "counts, mean 1.5", poisson_counts(shape, 1.5)
    yield "counts, mean 0.01", poisson_counts(shape, 0.01)
    yield "labels", labels(shape)
    if session.options.data:
        yield from real_samples(session.options.data)


def stored_sizes(session: Session, build: Build, arrays: list[Any]) -> list[tuple[int, str]]:
    """For each array and codec: the size that the build stores, and where it encoded."""
    session.clear_outputs()
    for codec in CODECS:
        (session.folder / f"{codec}.toml").write_text(
            'input.file = "sample*.h5"\n'
            f'output = {{file = "out/{{stem}}.{codec}.h5", compression = "{codec}"}}\n'
        )
    report = session.folder / "report.json"
    command = build.command([f"{codec}.toml" for codec in CODECS], report)
    outputs = run_timed(command, session.folder, report).report["outputs"]
    records = {Path(output["file"]).name: output for output in outputs}
    # h5py reads zstd only with a plugin, so the CPU back end unpacks that.
    (session.folder / "unpack.toml").write_text(
        'input.file = "out/*.zstd.h5"\noutput.file = "out/{stem}.plain"\nrun.backend = "cpu"\n'
    )
    run_timed([session.options.volproc, "unpack.toml"], session.folder)
    sizes = []
    for number, array in enumerate(arrays):
        for codec in CODECS:
            path = session.out / f"sample{number}.{codec}.h5"
            with h5py.File(path.with_suffix(".plain") if codec == "zstd" else path) as file:
                if not np.array_equal(file["data"][...], array, equal_nan=True):
                    raise CaseError(f"{build.name} is WRONG: {path.name} differs from its input")
            places = records[path.name].get("encoded", {})
            where = " and ".join(place for place, work in places.items() if work["chunks"])
            with h5py.File(path) as file:
                sizes.append((file["data"].id.get_storage_size(), where))
    return sizes


def case_sizes(session: Session) -> None:
    """the size of gzip and zstd outputs: phantoms, counts, labels and the files in --data"""
    arrays = dict(samples(session))
    for number, array in enumerate(arrays.values()):
        with h5py.File(session.folder / f"sample{number}.h5", "w") as file:
            file["data"] = array
    ours, *others = (stored_sizes(session, build, [*arrays.values()]) for build in session.builds)
    rows = []
    for index, (name, codec) in enumerate((name, codec) for name in arrays for codec in CODECS):
        size, where = ours[index]
        shares = [f"{size / sizes[index][0]:.3f}" for sizes in others]
        rows.append([name, codec, where, f"{arrays[name].nbytes / size:.2f}", *shares])
    over = [f"Size over that of {build.name}" for build in session.builds[1:]]
    session.tables.append(markdown_table(["Data", "Codec", "Encoded on", "Ratio", *over], rows))
