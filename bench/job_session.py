"""The inputs, contenders and spot-checks that the cases of jobs.py are made of."""

import argparse
import json
import math
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from job_timing import CaseError, Row, Run, run_timed
from peer_options import GZIP_LEVEL
from peer_scipy import flip_rotate_add

HERE = Path(__file__).resolve().parent
SLOW_SECONDS = 4  # A peer that takes longer runs once.
MAIN_STEPS = """step = [
  {op = "flip", axis = 2}, {op = "rotate", angle = 30}, {op = "add", dataset = "/offset"},
]"""


@dataclass(frozen=True)
class Volume:
    """A phantom at /data, a frame a chunk if compressed, with an image at /offset."""

    shape: tuple[int, int, int]
    dtype: str
    compression: str = ""

    @property
    def name(self) -> str:
        return f"{self.shape[0]}x{self.shape[1]}-{self.dtype}{self.compression}.h5"

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    @property
    def chunks(self) -> list[int]:
        return [1, *self.shape[1:]]


def job_text(volume: Volume, steps: str = MAIN_STEPS) -> str:
    """The output has the input's type and storage."""
    lines = [steps, "[input]", f'file = "{volume.name}"', 'dataset = "/data"']
    lines += ["[output]", 'file = "out/result.h5"', 'dtype = "same"']
    if volume.compression:
        lines += [f'compression = "{volume.compression}"', f"chunks = {volume.chunks}"]
        lines += [f"level = {GZIP_LEVEL}"]
    return "\n".join(lines) + "\n"


def check_close(name: str, actual: Any, wanted: Any) -> None:
    """CuPy's positions are float32, so a few of its edge pixels differ, and the rest slightly."""
    tolerance = (1e-5 if name == "volproc" else 1e-3) * abs(wanted).max()
    tolerance += 1 if wanted.dtype.kind == "u" else 0
    wrong = np.mean(~(abs(actual.astype(float) - wanted) <= tolerance))
    if wrong > (0 if name == "volproc" else 1e-3):
        raise CaseError(f"{name} is WRONG: {wrong:.2%} of a slice differs from NumPy and SciPy")


class Session:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.out = folder / "out"
        self.rows: list[Row] = []
        self.case = ""
        self.before_timing: Callable[[], object] = lambda: None

    def make(self, volume: Volume) -> Path:
        path = self.folder / volume.name
        if path.exists():
            return path
        command = [self.options.volproc, "synth", path, "--dtype", volume.dtype]
        command += ["--shape", ",".join(map(str, volume.shape))]
        if volume.compression:
            command += ["--compression", volume.compression]
            command += ["--chunks", ",".join(map(str, volume.chunks))]
        print(f"(made {volume.name} in {run_timed(command, self.folder).seconds:.1f} s)")
        with h5py.File(path, "a") as file:
            file["offset"] = 100 * np.random.default_rng(0).random(volume.shape[1:], np.float32)
        return path

    def clear_outputs(self) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()

    def record(self, contender: str, input_bytes: int, runs: list[Run]) -> Row:
        row = Row(self.case, contender, input_bytes, runs)
        self.rows.append(row)
        print(row.progress())
        return row

    def repeat(self, once: Callable[[], Run], repeats: int, slow: float = math.inf) -> list[Run]:
        self.before_timing()
        runs: list[Run] = []
        while len(runs) < repeats and not (runs and runs[0].seconds > slow):
            self.clear_outputs()
            runs.append(once())
        return runs

    def time_volproc(
        self,
        job: str,
        input_bytes: int,
        label: str = "",
        sets: Sequence[str] = (),
        ranks: int = 0,
        repeats: int = 0,
    ) -> Row:
        ranks = ranks or self.options.ranks
        (self.folder / "job.toml").write_text(job)
        report = self.folder / "report.json"
        command = [*launcher(ranks), self.options.volproc, "job.toml", "--report", report]
        for setting in [f"run.backend={self.options.backend}", *sets, *self.options.set]:
            command += ["--set", setting]
        repeats = repeats or self.options.repeats
        runs = self.repeat(lambda: run_timed(command, self.folder, report), repeats)
        words = ["volproc", f"{ranks} ranks" if ranks > 1 else "", label]
        row = self.record(", ".join(filter(None, words)), input_bytes, runs)
        if self.options.reports:
            name = f"{len(self.rows):02}-{self.case}.json"
            (self.options.reports / name).write_text(json.dumps(row.median.report))
        return row

    def time_peer(self, label: str, script: str, input: Path, size: int, ranks: int = 1) -> Row:
        command = [*launcher(ranks), sys.executable, HERE / script, input, "out/result.h5"]
        runs = self.repeat(
            lambda: run_timed(command, self.folder), self.options.repeats, SLOW_SECONDS
        )
        row = self.record(label, size, runs)
        for ours in self.rows:
            if ours.case == self.case and ours.contender.startswith("volproc"):
                row.note = f"volproc is {row.seconds / ours.seconds:.1f} times as fast"
        return row

    def read_slice(self, path: Path, z: int, volume: Volume) -> Any:
        """h5py reads zstd only with a plugin, so volproc unpacks such a slice."""
        if volume.compression == "zstd":
            (self.folder / "slice.toml").write_text(
                f'step = [{{op = "crop", region = "{z}:{z + 1}"}}]\nrun.backend = "cpu"\n'
                f'input = {{file = "{path}", dataset = "/data"}}\noutput.file = "slice.h5"\n'
            )
            run_timed([self.options.volproc, "slice.toml", "--overwrite"], self.folder)
            path, z = self.folder / "slice.h5", 0
        with h5py.File(path) as file:
            return file["data"][z]

    def check_main_job(self, name: str, volume: Volume, output: Path, first: int = 0) -> None:
        """Holds one slice to SciPy. The output starts at the input's slice `first`."""
        z = max(first, volume.shape[0] // 2 + 1)
        with h5py.File(self.folder / volume.name) as file:
            offset = file["offset"][...]
        wanted = flip_rotate_add(self.read_slice(self.folder / volume.name, z, volume), offset)
        check_close(name, self.read_slice(output, z - first, volume), wanted)

    def volproc_main_job(self, volume: Volume, **how: Any) -> Row:
        self.make(volume)
        row = self.time_volproc(job_text(volume), volume.nbytes, **how)
        self.check_main_job("volproc", volume, self.out / "result.h5")
        return row

    def script_main_job(self, volume: Volume, label: str, script: str) -> None:
        self.time_peer(label, script, self.make(volume), volume.nbytes)
        self.check_main_job(label, volume, self.out / "result.h5")

    def tuned_main_job(self, volume: Volume, ranks: int) -> None:
        ranks = min(ranks, len(os.sched_getaffinity(0)))
        label = f"tuned h5py + CuPy, {ranks} ranks"
        self.time_peer(label, "peer_cupy_tuned.py", self.make(volume), volume.nbytes, ranks)
        rank = ranks // 2
        first = volume.shape[0] * rank // ranks
        self.check_main_job(label, volume, self.out / f"result.h5.{rank}", first)


def launcher(ranks: int) -> list[str]:
    if ranks == 1:
        return []
    return ["mpirun", "-np", str(ranks), "--oversubscribe", "--bind-to", "none"]
