#!/usr/bin/env python3
"""Times whole volproc jobs beside the scripts that people would otherwise write.

Unless a case says otherwise, the job is flip + rotate by 30 degrees + add an image. Times are of
the whole process, and a slice of every result is checked against NumPy and SciPy.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

from job_session import HERE, Session, Volume, check_close, job_text
from job_timing import CaseError, markdown_table, time_call
from peer_options import BATCH_SLICES

BUDGET = ["run.host_memory=256MiB", "run.device_memory=256MiB"]
PIECE_BYTES = 16 * 2**20


class Cases(Session):
    """Each case_NAME method is a case, and its docstring the help."""

    def volume(self, depth: int, dtype: str = "float32", compression: str = "") -> Volume:
        """Of `depth` slices of 1024 x 1024, before scaling."""
        z, side = (max(8, round(length * self.options.scale)) for length in (depth, 1024))
        return Volume((z, side, side), dtype, compression)

    def wants(self, contender: str) -> bool:
        return contender in self.options.contenders

    def race(self, volume: Volume, tuned_ranks: int) -> None:
        if self.wants("volproc"):
            row = self.volproc_main_job(volume)
            commit = row.median.report["phases"]["commit"]["max"]
            row.note = f"commit is {commit / row.seconds:.0%}"
        if self.wants("tuned") and tuned_ranks:
            self.tuned_main_job(volume, self.options.tuned_ranks or tuned_ranks)
        if self.wants("script") and tuned_ranks:
            self.script_main_job(volume, "h5py + CuPy", "peer_cupy.py")

    def case_plain(self) -> None:
        """1024^3 float32, uncompressed, beside both peers"""
        self.race(self.volume(1024), tuned_ranks=8)

    def case_ranks(self) -> None:
        """the same on 1, 2, 4 and 8 ranks"""
        for ranks in (1, 2, 4, 8):
            self.volproc_main_job(self.volume(1024), ranks=ranks)

    def case_disk(self) -> None:
        """the same once on --disk, cache dropped, beside a plain read and a synced write"""
        volume = self.volume(1024)
        original = self.make(volume)
        self.before_timing()
        with tempfile.TemporaryDirectory(dir=self.options.disk) as folder:
            input, output = Path(folder, "input.h5").resolve(), Path(folder, "result.h5").resolve()
            write = time_call(lambda: copy_and_sync(original, input))
            self.record("plain synced write", volume.nbytes, [write])
            self.record("plain read", volume.nbytes, [time_call(lambda: read_uncached(input))])
            sets = [f"input.file={input}", f"output.file={output}", "run.cache=drop"]
            self.time_volproc(job_text(volume), volume.nbytes, sets=sets, repeats=1)
            self.check_main_job("volproc", volume, output)

    def case_large(self) -> None:
        """16 GiB of float32"""
        self.volproc_main_job(self.volume(4096))

    def case_memory(self) -> None:
        """peak resident memory at 1.6 and 16 GiB, with a budget of 256 MiB, once each"""
        for volume in (self.volume(410), self.volume(4096)):
            label = f"{volume.nbytes / 2**30:.1f} GiB"
            row = self.volproc_main_job(volume, label=label, sets=BUDGET, repeats=1)
            row.note = "256 MiB budget"

    def case_gzip(self) -> None:
        """1024^3 noisy uint16, gzip in and out, beside both peers (the script takes a minute)"""
        self.race(self.volume(1024, "uint16", "gzip"), tuned_ranks=16)

    def case_reslice(self) -> None:
        """transpose (1, 0, 2) of that volume with a budget of 256 MiB, beside no step"""
        volume = self.volume(1024, "uint16", "gzip")
        path = self.make(volume)
        copy = self.time_volproc(job_text(volume, ""), volume.nbytes, "no step", BUDGET)
        steps = 'step = [{op = "transpose", axes = [1, 0, 2]}]'
        row = self.time_volproc(job_text(volume, steps), volume.nbytes, "transpose", BUDGET)
        read = row.median.report["outputs"][0]["bytes_read"] / volume.nbytes
        row.note = f"{row.seconds / copy.seconds:.2f} times as long; reads {read:.1f} volumes"
        y = volume.shape[1] // 2
        with h5py.File(path) as input, h5py.File(self.out / "result.h5") as output:
            check_close("volproc", output["data"][y, ::200], input["data"][::200, y])

    def case_zstd(self) -> None:
        """1024^3 noisy uint16, zstd in and out"""
        self.race(self.volume(1024, "uint16", "zstd"), tuned_ranks=0)

    def case_sinograms(self) -> None:
        """jobs/sinograms.toml on 1800 x 1024 x 1024 uint16, beside its script"""
        volume = self.volume(1800, "uint16")
        scan = self.make(volume).rename(self.folder / "scan.h5")
        wanted = make_scan(scan)

        def check(name: str) -> None:
            with h5py.File(self.out / "result.h5") as file:
                check_close(name, file["exchange/data"][volume.shape[1] // 2], wanted)

        if self.wants("volproc"):
            job = (HERE.parent / "jobs/sinograms.toml").read_text()
            self.time_volproc(job, volume.nbytes, sets=["output.file=out/result.h5"])
            check("volproc")
        if self.wants("script"):
            self.time_peer("h5py + CuPy", "peer_cupy_sinograms.py", scan, volume.nbytes)
            check("h5py + CuPy")

    def case_files(self) -> None:
        """a batch of 1,000 files of 1 MiB, on 1 and 4 ranks"""
        volume, count = Volume((64, 64, 64), "float32"), max(8, round(1000 * self.options.scale))
        original = self.make(volume)
        for number in range(count):
            shutil.copyfile(original, self.folder / f"small{number}.h5")
        sets = ["input.file=small*.h5", "output.file=out/{stem}.h5"]
        for ranks in (1, 4):
            row = self.time_volproc(job_text(volume), count * volume.nbytes, "", sets, ranks)
            row.note = f"{1000 * row.seconds / count:.2f} ms a file"
            self.check_main_job("volproc", volume, self.out / f"small{count - 1}.h5")

    def case_cpu(self) -> None:
        """an eighth of the gzip job on two cores and no GPU, beside h5py + SciPy"""
        volume = self.volume(128, "uint16", "gzip")
        self.make(volume)
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, sorted(cores)[:2])
        try:
            self.volproc_main_job(volume, sets=["run.backend=cpu"], ranks=1)
            if self.wants("script"):
                self.script_main_job(volume, "h5py + SciPy", "peer_scipy.py")
        finally:
            os.sched_setaffinity(0, cores)


# Cases in one group share an input, which is made once.
GROUPS = [["plain", "ranks", "disk"], ["large", "memory"], ["gzip", "reslice"]]
GROUPS += [["zstd"], ["sinograms"], ["files"], ["cpu"]]
CASES = [name for group in GROUPS for name in group]


def copy_and_sync(original: Path, copy: Path) -> None:
    shutil.copyfile(original, copy)
    with copy.open("rb") as file:
        os.fsync(file.fileno())


def read_uncached(path: Path) -> None:
    piece = bytearray(PIECE_BYTES)
    with path.open("rb", buffering=0) as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        while file.readinto(piece):
            pass


def make_scan(path: Path) -> object:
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


def start_warm_up(session: Cases) -> None:
    """Compiles the peers' kernels while the first input is made: their users compile only once."""
    calls = []
    for case, dtype in [("plain", "float32"), ("gzip", "uint16")]:
        whole = session.volume(1024).shape
        for contender, shape in [("script", whole), ("tuned", (BATCH_SLICES, *whole[1:]))]:
            if case in session.options.cases and session.wants(contender):
                calls.append(f"peer_cupy.warm_up({shape}, {dtype!r})")
    if "sinograms" in session.options.cases and session.wants("script"):
        calls.append("peer_cupy_sinograms.warm_up()")
    if calls:
        program = "; ".join(["import peer_cupy, peer_cupy_sinograms", *calls])
        session.before_timing = subprocess.Popen([sys.executable, "-c", program], cwd=HERE).wait


def parse_arguments() -> argparse.Namespace:
    cases = "\n".join(f"  {name:10} {getattr(Cases, f'case_{name}').__doc__}" for name in CASES)
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"cases:\n{cases}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", default=CASES[:-1], help="default: all but cpu")
    add("--volproc", default=str(HERE.parent / "build/volproc"))
    add("--backend", default="cuda", choices=["cuda", "cpu"])
    add("--contenders", default="volproc,script,tuned", help="in the cases that have peers")
    add("--ranks", type=int, default=1, help="for volproc")
    add("--tuned-ranks", type=int, help="default: 8, and 16 for gzip")
    add("--repeats", type=int, default=3, help="a peer that takes over 4 s runs once")
    add("--scale", type=float, default=1, help="of every axis, for a trial")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="passed to volproc")
    add("--folder", default="/dev/shm", help="a tmpfs with 36 GiB free")
    add("--disk", default="/var/tmp", help="a folder on a disk with 9 GiB free")
    add("--reports", type=Path, help="a folder to keep each median run's report in")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no case is called {unknown.pop()}: choose from {', '.join(CASES)}")
    if not (binary := shutil.which(options.volproc)):
        parser.error(f"no program at {options.volproc}: build it, or name it with --volproc")
    options.volproc, options.contenders = Path(binary).resolve(), options.contenders.split(",")
    return options


def run_group(session: Cases, names: list[str]) -> int:
    """Returns how many cases failed. One that does costs the others nothing."""
    failures = 0
    for name in names:
        session.case = name
        try:
            getattr(session, f"case_{name}")()
        except (CaseError, OSError) as error:
            print(f"{name} FAILED: {error}")
            if session.rows and session.rows[-1].case == name:
                session.rows[-1].note = "THE CASE FAILED"
            failures += 1
        session.clear_outputs()
    for input in session.folder.glob("*.h5"):
        input.unlink()
    return failures


def main() -> int:
    options, start = parse_arguments(), time.monotonic()
    sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, closefd=False)  # noqa: SIM115
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    if options.reports:
        options.reports.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        session = Cases(options, Path(folder).resolve())
        start_warm_up(session)
        groups = [[name for name in group if name in options.cases] for group in GROUPS]
        failures = sum(run_group(session, names) for names in groups)
    print(f"\n{markdown_table(session.rows)}\n")
    print(f"{time.monotonic() - start:.0f} s in all; {failures} cases failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
