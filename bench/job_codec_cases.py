"""The cases of jobs.py in which a codec or the counting of percentiles sets the pace."""

from dataclasses import replace

import h5py
import numpy as np

from job_inputs import Volume, make_eiger_frames
from job_session import CPU_BUILD, Session, check_close, job_text, on_cores
from job_timing import CaseError

# Both are prime, so that a frame in the wrong place is unlikely to equal the right one.
PHANTOM_PERIOD, EIGER_PERIOD = 61, 7
PERCENTILES = [0.5, 99.5]
PERCENTILE_SAMPLES = 4_000_000


def large_volume(session: Session, compression: str = "") -> Volume:
    volume = session.volume(8192, "uint16", compression)
    return replace(volume, period=PHANTOM_PERIOD if compression else 0)


def case_large_uint16(session: Session) -> None:
    """16 GiB of uint16 without compression, which the next three are measured against"""
    session.volproc_main_job(large_volume(session))


def case_large_gzip(session: Session) -> None:
    """16 GiB of uint16, gzip in and out"""
    session.race_main_job(large_volume(session, "gzip"))


def case_large_gzip_4_cores(session: Session) -> None:
    """the same on 4 cores, without the CPU back end, which would take a minute"""
    volume = large_volume(session, "gzip")
    session.make(volume)
    with on_cores(4):
        session.race_main_job(volume, without=CPU_BUILD)


def case_large_zstd(session: Session) -> None:
    """16 GiB of uint16, zstd in and out"""
    session.race_main_job(large_volume(session, "zstd"))


def case_into_gzip(session: Session) -> None:
    """1024^3 float32 into gzip, beside the same job without compression"""
    volume = session.volume(1024)
    packed = session.race_main_job(volume, ["output.compression=gzip"])
    plain = session.volproc_main_job(volume, label="uncompressed")
    plain.note = f"gzip takes {packed.seconds / plain.seconds:.2f} times as long"


def case_eiger(session: Session) -> None:
    """the sum of 1,000 bitshuffle-LZ4 frames of 2162 x 2068 Poisson counts, on 4 cores"""
    volume = Volume(session.scaled(1000, 2162, 2068), "uint16", "bitshuffle-lz4", EIGER_PERIOD)
    wanted = make_eiger_frames(session.options.volproc, volume, session.folder / volume.name)

    def check(name: str) -> None:
        with h5py.File(session.out / "result.h5") as file:
            if not np.array_equal(file["data"][...], wanted):
                raise CaseError(f"{name} is WRONG: the sum differs from NumPy's")

    job = f'step = [{{op = "sum", axis = 0}}]\ninput.file = "{volume.name}"\n'
    with on_cores(4):
        session.race_builds(job + 'output.file = "out/result.h5"\n', volume.nbytes, check)


def case_percentiles(session: Session) -> None:
    """1024^3 float32 to 8 bits, by its percentiles 0.5 and 99.5"""
    volume = session.volume(1024)
    path, z = session.make(volume), volume.shape[0] // 2
    with h5py.File(path) as file:
        data = file["data"]
        voxels = np.memmap(path, data.dtype, "r", data.id.get_offset(), data.size)
        # NumPy would take 10 s over all voxels. An even sample is right to far less than one level.
        low, high = np.percentile(voxels[:: data.size // PERCENTILE_SAMPLES | 1], PERCENTILES)
        wanted = np.rint(255 * (data[z] - low) / (high - low)).clip(0, 255).astype(np.uint8)

    def check(name: str) -> None:
        with h5py.File(session.out / "result.h5") as file:
            check_close(name, file["data"][z], wanted)

    job = job_text(volume, f'step = [{{op = "rescale", percentiles = {PERCENTILES}}}]')
    session.race_builds(job, volume.nbytes, check, ["output.dtype=uint8"])
