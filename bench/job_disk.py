"""Times the main job of jobs.py on a disk, beside what the disk itself can do."""

import mmap
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from job_session import Session, job_text
from job_timing import time_call

PIECE_BYTES = 16 * 2**20


def copy_and_sync(original: Path, copy: Path) -> None:
    shutil.copyfile(original, copy)
    with copy.open("rb") as file:
        os.fsync(file.fileno())


def open_direct(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_DIRECT, 0o600)


def read_direct(path: Path) -> None:
    # Direct I/O needs aligned memory, which a mapping is.
    with mmap.mmap(-1, PIECE_BYTES) as piece, open(path, "rb", 0, opener=open_direct) as file:
        while file.readinto(piece) == PIECE_BYTES:
            pass


def write_direct(path: Path, size: int, noise: bytes) -> None:
    """It writes noise, since some disks do not store zeros."""
    with mmap.mmap(-1, len(noise)) as piece, open(path, "wb", 0, opener=open_direct) as file:
        piece.write(noise)
        while size > 0:
            size -= file.write(piece)
        os.fsync(file.fileno())


def read_and_write(input: Path, output: Path, noise: bytes) -> None:
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(read_direct, input)
        write_direct(output, input.stat().st_size, noise)
        reading.result()


def case_disk(session: Session) -> None:
    """1024^3 float32 on --disk, cache dropped, beside a direct read and write side by side"""
    volume = session.volume(1024)
    original, noise = session.make(volume), os.urandom(PIECE_BYTES)
    with (
        tempfile.TemporaryDirectory(dir=session.options.disk) as folder,
        session.outputs_in(Path(folder, "out").resolve()),
    ):
        input, output = Path(folder, "input.h5").resolve(), session.out / "result.h5"
        copy_and_sync(original, input)
        files = [f"input.file={input}", f"output.file={output}"]
        ours = session.race_builds(
            job_text(volume),
            volume.nbytes,
            lambda name: session.check_main_job(name, volume, output),
            [*files, "run.cache=drop"],
        )
        # A second run would find the input in the cache.
        sets = [*files, "run.cache=fill"]
        session.time_volproc(job_text(volume), volume.nbytes, "through the cache", sets, repeats=1)
        session.check_main_job("volproc", volume, output)
        runs = session.repeat(lambda: time_call(lambda: read_and_write(input, output, noise)))
        row = session.record("direct read and write", volume.nbytes, runs)
        row.note = f"volproc takes {ours.seconds / row.seconds:.2f} times as long"
