"""The cases of jobs.py that read or write TIFF and Zarr. They need tifffile and tensorstore."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tifffile

from job_codec_cases import large_volume
from job_inputs import Volume
from job_session import BASELINE_BUILD, HERE, MAIN_STEPS, Session, check_close
from job_timing import Run, run_timed
from peer_scipy import flip_rotate_add
from peer_tensorstore import create_store, open_store

PYRAMID_OUTPUT = "out/result.ome.zarr"


def frames(session: Session, volume: Volume, which: Any) -> Any:
    with h5py.File(session.make(volume)) as file:
        return file["data"][which]


def make_slices(session: Session, volume: Volume) -> Path:
    folder = session.inputs / "slices"
    if not folder.exists():
        folder.mkdir()
        for z, frame in enumerate(frames(session, volume, ...)):
            tifffile.imwrite(folder / f"s_{z:05}.tif", frame)
    return folder


def job_between(input: Path, output: str, steps: str = "") -> str:
    return f'{steps}\ninput.file = "{input}"\noutput = {{file = "{output}", dtype = "same"}}\n'


def time_tensorstore(session: Session, work: str, input: Path, output: str, size: int) -> None:
    def once() -> Run:
        command = [sys.executable, HERE / "peer_tensorstore.py", work, input, output]
        whole = run_timed(command, session.folder)
        return replace(whole, seconds=float((session.out / "seconds").read_text()))

    session.record_peer("tensorstore, without its start-up", size, session.repeat(once))


def check_pyramid(session: Session, volume: Volume, name: str) -> None:
    """Holds a slice of each of the first two levels to NumPy."""
    z = volume.shape[0] // 4
    pair = frames(session, volume, slice(2 * z, 2 * z + 2))
    store = session.folder / PYRAMID_OUTPUT
    check_close(name, open_store(store / "0")[2 * z].read().result(), pair[0])
    rows, columns = (length // 2 for length in pair.shape[1:])
    cells = pair[:, : 2 * rows, : 2 * columns].reshape(2, rows, 2, columns, 2)
    wanted = np.rint(cells.mean(axis=(0, 2, 4))).astype(pair.dtype)
    check_close(name, open_store(store / "1")[z, :rows, :columns].read().result(), wanted)


def case_pyramid(session: Session) -> None:
    """1024 TIFF slices of uint16 to sharded, compressed OME-Zarr with its pyramid"""
    volume = session.volume(1024, "uint16")
    slices = make_slices(session, volume)

    def check(name: str) -> None:
        check_pyramid(session, volume, name)

    job = job_between(slices, PYRAMID_OUTPUT)
    session.race_builds(job, volume.nbytes, check, without=BASELINE_BUILD)
    session.time_volproc(job_between(slices, "out/result.zarr"), volume.nbytes, "one level")
    if session.wants("script"):
        time_tensorstore(session, "pyramid", slices, PYRAMID_OUTPUT, volume.nbytes)
        check("tensorstore")


def case_zarr(session: Session) -> None:
    """that volume from sharded Zarr to Zarr, with transpose (1, 0, 2)"""
    volume = session.volume(1024, "uint16")
    voxels, input = frames(session, volume, ...), session.inputs / "input.zarr"
    create_store(input, voxels).write(voxels).result()
    y = volume.shape[1] // 2

    def check(name: str) -> None:
        check_close(name, open_store(session.out / "result.zarr")[y].read().result(), voxels[:, y])

    job = job_between(input, "out/result.zarr", 'step = [{op = "transpose", axes = [1, 0, 2]}]')
    session.race_builds(job, volume.nbytes, check, without=BASELINE_BUILD)
    if session.wants("script"):
        time_tensorstore(session, "transpose", input, "out/result.zarr", volume.nbytes)
        check("tensorstore")


def case_tiff(session: Session) -> None:
    """the main job on that volume, from TIFF to TIFF, beside the same job on HDF5"""
    volume = session.volume(1024, "uint16")
    hdf5 = session.volproc_main_job(volume, label="HDF5")
    z, stack = volume.shape[0] // 2, session.inputs / "stack.tif"
    tifffile.imwrite(stack, frames(session, volume, ...), imagej=True, metadata={"axes": "ZYX"})
    with h5py.File(session.make(volume)) as file:
        wanted = flip_rotate_add(file["data"][z], file["offset"][...])
    steps = MAIN_STEPS.replace('dataset = "', f'file = "{volume.name}", dataset = "')

    def race(label: str, input: Path, output: str, read_slice: Callable[[], Any]) -> None:
        row = session.time_volproc(job_between(input, output, steps), volume.nbytes, label)
        row.note = f"{row.seconds / hdf5.seconds:.2f} times as long"
        check_close("volproc", read_slice(), wanted)

    race("a stack", stack, "out/result.tif", lambda: tifffile.memmap(session.out / "result.tif")[z])
    race(
        "slices",
        make_slices(session, volume),
        "out/slices/s_{index:05}.tif",
        lambda: tifffile.imread(session.out / f"slices/s_{z:05}.tif"),
    )


def case_large_pyramid(session: Session) -> None:
    """16 GiB of uint16 to an OME-Zarr pyramid, with budgets of 2 GiB"""
    volume = large_volume(session)
    job = job_between(session.make(volume), PYRAMID_OUTPUT)
    sets = ["input.dataset=/data", "run.host_memory=2GiB", "run.device_memory=2GiB"]
    row = session.time_volproc(job, volume.nbytes, sets=sets)
    read = row.median.report["outputs"][0]["bytes_read"] / volume.nbytes
    row.note = f"reads {read:.2f} volumes, scratch files included"
    check_pyramid(session, volume, "volproc")
