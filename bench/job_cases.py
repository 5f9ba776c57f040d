"""The cases of jobs.py that race volproc against scripts, or show how it scales."""

import shutil
import subprocess
import sys

import h5py

from job_inputs import Volume, make_scan
from job_session import HERE, Session, check_close, job_text, on_cores
from peer_options import BATCH_SLICES

BUDGET = ["run.host_memory=256MiB", "run.device_memory=256MiB"]


def race(session: Session, volume: Volume, tuned_ranks: int) -> None:
    if session.wants("volproc"):
        row = session.race_main_job(volume)
        commit = row.median.report["phases"]["commit"]["max"]
        row.note = f"commit is {commit / row.seconds:.0%}"
    if session.wants("tuned") and tuned_ranks:
        session.tuned_main_job(volume, session.options.tuned_ranks or tuned_ranks)
    if session.wants("script") and tuned_ranks:
        session.script_main_job(volume, "h5py + CuPy", "peer_cupy.py")


def case_plain(session: Session) -> None:
    """1024^3 float32, uncompressed, beside both peers"""
    race(session, session.volume(1024), tuned_ranks=8)


def case_ranks(session: Session) -> None:
    """the same on 1, 2, 4 and 8 ranks"""
    for ranks in (1, 2, 4, 8):
        session.volproc_main_job(session.volume(1024), ranks=ranks)


def case_large(session: Session) -> None:
    """16 GiB of float32"""
    session.volproc_main_job(session.volume(4096))


def case_memory(session: Session) -> None:
    """peak resident memory at 1.6 and 16 GiB, with a budget of 256 MiB, once each"""
    for volume in (session.volume(410), session.volume(4096)):
        label = f"{volume.nbytes / 2**30:.1f} GiB"
        row = session.volproc_main_job(volume, label=label, sets=BUDGET, repeats=1)
        row.note = "256 MiB budget"


def case_gzip(session: Session) -> None:
    """1024^3 noisy uint16, gzip in and out, beside both peers (the script takes a minute)"""
    race(session, session.volume(1024, "uint16", "gzip"), tuned_ranks=16)


def case_reslice(session: Session) -> None:
    """transpose (1, 0, 2) of that volume with a budget of 256 MiB, beside no step"""
    volume = session.volume(1024, "uint16", "gzip")
    path = session.make(volume)
    copy = session.time_volproc(job_text(volume, ""), volume.nbytes, "no step", BUDGET)
    steps = 'step = [{op = "transpose", axes = [1, 0, 2]}]'
    row = session.time_volproc(job_text(volume, steps), volume.nbytes, "transpose", BUDGET)
    read = row.median.report["outputs"][0]["bytes_read"] / volume.nbytes
    row.note = f"{row.seconds / copy.seconds:.2f} times as long; reads {read:.1f} volumes"
    y = volume.shape[1] // 2
    with h5py.File(path) as input, h5py.File(session.out / "result.h5") as output:
        check_close("volproc", output["data"][y, ::200], input["data"][::200, y])


def case_zstd(session: Session) -> None:
    """1024^3 noisy uint16, zstd in and out"""
    race(session, session.volume(1024, "uint16", "zstd"), tuned_ranks=0)


def case_sinograms(session: Session) -> None:
    """jobs/sinograms.toml on 1800 x 1024 x 1024 uint16, beside its script"""
    volume = session.volume(1800, "uint16")
    scan = session.make(volume).rename(session.folder / "scan.h5")
    wanted = make_scan(scan)

    def check(name: str) -> None:
        with h5py.File(session.out / "result.h5") as file:
            check_close(name, file["exchange/data"][volume.shape[1] // 2], wanted)

    session.race_recipe("sinograms.toml", "peer_cupy_sinograms.py", scan, volume.nbytes, check)


def case_files(session: Session) -> None:
    """a batch of 1,000 files of 1 MiB, on 1 and 4 ranks"""
    volume, count = Volume((64, 64, 64), "float32"), max(8, round(1000 * session.options.scale))
    original = session.make(volume)
    for number in range(count):
        shutil.copyfile(original, session.folder / f"small{number}.h5")
    sets = ["input.file=small*.h5", "output.file=out/{stem}.h5"]
    for ranks in (1, 4):
        row = session.time_volproc(job_text(volume), count * volume.nbytes, "", sets, ranks)
        row.note = f"{1000 * row.seconds / count:.2f} ms a file"
        session.check_main_job("volproc", volume, session.out / f"small{count - 1}.h5")


def case_cpu(session: Session) -> None:
    """an eighth of the gzip job on two cores and no GPU, beside h5py + SciPy"""
    volume = session.volume(128, "uint16", "gzip")
    session.make(volume)
    with on_cores(2):
        session.volproc_main_job(volume, sets=["run.backend=cpu"], ranks=1)
        if session.wants("script"):
            session.script_main_job(volume, "h5py + SciPy", "peer_scipy.py")


def start_warm_up(session: Session) -> None:
    """Compiles the peers' kernels while the first input is made: their users compile only once."""
    calls = []
    for case, dtype in [("plain", "float32"), ("gzip", "uint16")]:
        whole = session.volume(1024).shape
        for contender, shape in [("script", whole), ("tuned", (BATCH_SLICES, *whole[1:]))]:
            if case in session.options.cases and session.wants(contender):
                calls.append(f"peer_cupy.warm_up({shape}, {dtype!r})")
    for case in ("sinograms", "cleaning"):
        if case in session.options.cases and session.wants("script"):
            calls.append(f"import peer_cupy_{case}; peer_cupy_{case}.warm_up()")
    if calls:
        program = "; ".join(["import peer_cupy", *calls])
        session.before_timing = subprocess.Popen([sys.executable, "-c", program], cwd=HERE).wait
