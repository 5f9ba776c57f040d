"""The contenders and spot-checks that the cases of jobs.py are made of."""

import argparse
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from job_inputs import Volume, make_phantom
from job_timing import CaseError, Row, Run, run_timed
from peer_options import GZIP_LEVEL
from peer_scipy import flip_rotate_add

HERE = Path(__file__).resolve().parent
SLOW_SECONDS = 4  # A program that takes longer runs once.
CPU_BUILD, BASELINE_BUILD = "volproc, CPU back end", "volproc, baseline"
MAIN_STEPS = """step = [
  {op = "flip", axis = 2}, {op = "rotate", angle = 30}, {op = "add", dataset = "/offset"},
]"""


@dataclass(frozen=True)
class Build:
    """A volproc program with its settings, as one contender."""

    name: str
    binary: Path
    backend: str
    sets: Sequence[str] = ()  # Keys of the job, and VOLPROC_ variables of the environment.

    def command(self, jobs: list[str], report: Path, sets: Sequence[str] = ()) -> list[object]:
        variables = [setting for setting in self.sets if setting.startswith("VOLPROC_")]
        command: list[object] = ["env", *variables, self.binary, *jobs, "--report", report]
        for setting in [f"run.backend={self.backend}", *sets, *self.sets]:
            command += [] if setting in variables else ["--set", setting]
        return command


def choose_builds(options: argparse.Namespace) -> list[Build]:
    """The first is the one that all others are compared with."""
    builds = [Build("volproc", options.volproc, options.backend, options.set)]
    for variant in options.variant:
        sets = [*options.set, *variant.split()]
        builds.append(Build(f"volproc, {variant}", options.volproc, options.backend, sets))
    if "cpu" in options.contenders:
        builds.append(Build(CPU_BUILD, options.volproc, "cpu"))
    if options.baseline:
        builds.append(Build(BASELINE_BUILD, options.baseline, options.backend))
    return builds


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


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
    is_volproc = name.startswith("volproc")
    tolerance = (1e-5 if is_volproc else 1e-3) * abs(wanted).max()
    tolerance += 1 if wanted.dtype.kind == "u" else 0
    wrong = np.mean(~(abs(actual.astype(float) - wanted) <= tolerance))
    if wrong > (0 if is_volproc else 1e-3):
        raise CaseError(f"{name} is WRONG: {wrong:.2%} of a slice differs from NumPy and SciPy")


class Session:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.out = folder / "out"
        self.inputs = folder / "inputs"  # For those that are not HDF5 files.
        self.inputs.mkdir()
        self.rows: list[Row] = []
        self.tables: list[str] = []  # To print after the timings.
        self.builds = choose_builds(options)
        self.case = ""
        self.before_timing: Callable[[], object] = lambda: None

    def wants(self, contender: str) -> bool:
        return contender in self.options.contenders

    def scaled(self, depth: int, rows: int, columns: int) -> tuple[int, int, int]:
        lengths = (depth * self.options.depth, rows, columns)
        z, y, x = (max(8, round(length * self.options.scale)) for length in lengths)
        return z, y, x

    def volume(self, depth: int, dtype: str = "float32", compression: str = "") -> Volume:
        """Of `depth` slices of 1024 x 1024, before scaling."""
        return Volume(self.scaled(depth, 1024, 1024), dtype, compression)

    def make(self, volume: Volume) -> Path:
        path = self.folder / volume.name
        if not path.exists():
            make_phantom(self.options.volproc, volume, path)
        return path

    @contextmanager
    def outputs_in(self, folder: Path) -> Iterator[None]:
        usual, self.out = self.out, folder
        try:
            yield
        finally:
            self.out = usual

    def clear_outputs(self) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()

    def clear_inputs(self) -> None:
        for input in self.folder.glob("*.h5"):
            input.unlink()
        shutil.rmtree(self.inputs)
        self.inputs.mkdir()

    def record(self, contender: str, input_bytes: int, runs: list[Run]) -> Row:
        row = Row(self.case, contender, input_bytes, runs)
        self.rows.append(row)
        print(row.progress())
        return row

    def repeat(self, once: Callable[[], Run], repeats: int = 0) -> list[Run]:
        self.before_timing()
        runs: list[Run] = []
        repeats = repeats or self.options.repeats
        while len(runs) < repeats and not (runs and runs[0].seconds > SLOW_SECONDS):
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
        build: Build | None = None,
    ) -> Row:
        ranks, build = ranks or self.options.ranks, build or self.builds[0]
        (self.folder / "job.toml").write_text(job)
        report = self.folder / "report.json"
        command = [*launcher(ranks), *build.command(["job.toml"], report, sets)]
        runs = self.repeat(lambda: run_timed(command, self.folder, report), repeats)
        words = [build.name, f"{ranks} ranks" if ranks > 1 else "", label]
        row = self.record(", ".join(filter(None, words)), input_bytes, runs)
        if self.options.reports:
            name = f"{len(self.rows):02}-{self.case}.json"
            (self.options.reports / name).write_text(json.dumps(row.median.report))
        return row

    def race_builds(
        self,
        job: str,
        input_bytes: int,
        check: Callable[[str], None],
        sets: Sequence[str] = (),
        without: str = "",
    ) -> Row:
        """Times and checks each build but the one named `without`. Returns the first one's row."""
        ours = self.time_volproc(job, input_bytes, sets=sets)
        check("volproc")
        for build in self.builds[1:]:
            if build.name != without:
                row = self.time_volproc(job, input_bytes, sets=sets, build=build)
                row.note = f"volproc is {row.seconds / ours.seconds:.1f} times as fast"
                check(build.name)
        return ours

    def race_recipe(
        self, recipe: str, script: str, input: Path, size: int, check: Callable[[str], None]
    ) -> None:
        """Times and checks a job of the cookbook, and the script that does the same."""
        if self.wants("volproc"):
            job = (HERE.parent / "jobs" / recipe).read_text()
            self.race_builds(job, size, check, ["output.file=out/result.h5"])
        if self.wants("script"):
            self.time_peer("h5py + CuPy", script, input, size)
            check("h5py + CuPy")

    def time_peer(self, label: str, script: str, input: Path, size: int, ranks: int = 1) -> Row:
        command = [*launcher(ranks), sys.executable, HERE / script, input, "out/result.h5"]
        return self.record_peer(label, size, self.repeat(lambda: run_timed(command, self.folder)))

    def record_peer(self, label: str, size: int, runs: list[Run]) -> Row:
        row = self.record(label, size, runs)
        ours = next(first for first in self.rows if first.case == self.case)
        if ours.contender.startswith("volproc"):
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

    def race_main_job(self, volume: Volume, sets: Sequence[str] = (), without: str = "") -> Row:
        def check(name: str) -> None:
            self.check_main_job(name, volume, self.out / "result.h5")

        self.make(volume)
        return self.race_builds(job_text(volume), volume.nbytes, check, sets, without)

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
