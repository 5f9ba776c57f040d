#!/usr/bin/env python3
"""Times the Python package on a GPU, each case beside its peer, and checks the results.

apply  volproc.apply() on a CuPy array beside `volproc bench`, and on a tiny one
host   volproc.apply() on a NumPy array beside a round trip with CuPy
step   flip + rotate + add from file to file, with and without a step that returns its CuPy block
fft    the FFT filter of jobs/my_steps.py as a step, beside the same function in an h5py script

Everything runs in this process, so no time includes the start of Python, MPI or CUDA.
"""

import argparse
import functools
import json
import runpy
import statistics
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy as cp
import h5py
import numpy as np

import volproc
from job_inputs import Volume, synthesise
from peer_options import BATCH_SLICES

ROOT = Path(__file__).resolve().parents[1]
KERNELS = [
    "rotate 30 (1,2) float32",
    "gaussian_filter sigma 1 float32",
    "median_filter 3x3x3 float32",
]
MAIN_STEPS: list[dict[str, Any]] = [
    {"op": "flip", "axis": 2},
    {"op": "rotate", "angle": 30},
    {"op": "add", "dataset": "/offset"},
]


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    cp.cuda.Device().synchronize()
    return time.perf_counter() - began


def print_row(case: str, seconds: float, peer: str, peer_seconds: float) -> None:
    cells = [case, f"{1e3 * seconds:.3f}", peer, f"{1e3 * peer_seconds:.3f}"]
    print(f"| {' | '.join(cells)} | {seconds / peer_seconds:.2f} |", flush=True)


def case_apply(options: argparse.Namespace, folder: Path) -> None:
    """Each is the best of 7 runs, as in `volproc bench`. The tiny one is the median of 1,000."""
    only = [word for name in KERNELS for word in ("--only", name)]
    bench = subprocess.check_output([options.volproc, "bench", "--json", *only])
    for case in json.loads(bench)["cases"]:
        if case["name"] in KERNELS:
            noise = cp.random.default_rng(0).random(case["shape"], cp.float32)
            volume = (noise * 4096).astype(case["dtype"])
            work = functools.partial(volproc.apply, volume, tomllib.loads(case["job"])["step"])
            best = min(seconds_of(work) for _ in range(7))
            print_row(f"apply, {case['name']}", best, "volproc bench", case["ms"] / 1e3)
    tiny = cp.ones((8, 8, 8), cp.float32)
    works = [lambda: volproc.apply(tiny, MAIN_STEPS[1:2]), lambda: tiny + 1]
    ours, theirs = (statistics.median(seconds_of(work) for _ in range(1000)) for work in works)
    print_row("apply, rotate of 8 x 8 x 8", ours, "CuPy's x + 1", theirs)


def case_host(options: argparse.Namespace, folder: Path) -> None:
    volume = cp.random.default_rng(0).random((1024, 1024, 1024), cp.float32).get()
    results = []
    steps = [{"op": "add", "value": 1}]
    ours = seconds_of(lambda: results.append(volproc.apply(volume, steps, progress=False)))
    theirs = seconds_of(lambda: results.append((cp.asarray(volume) + 1).get()))
    np.testing.assert_array_equal(results[0][::97], results[1][::97])
    print_row("apply, add to a NumPy array of 1024^3", ours, "CuPy, up and down", theirs)


def make_input(options: argparse.Namespace, folder: Path, depth: int) -> Path:
    synthesise(options.volproc, Volume((depth, 1024, 1024), "float32"), folder / "in.h5")
    with h5py.File(folder / "in.h5", "a") as file:
        file["offset"] = np.ones((1024, 1024), "float32")
    return folder / "in.h5"


def take_frames(output: Path) -> Any:
    """Removes the file, so that the next run finds as much free memory."""
    with h5py.File(output) as file:
        frames = file["data"][::499]
    output.unlink()
    return frames


def time_job(input: Path, steps: list[dict[str, Any]]) -> tuple[float, Any]:
    output = input.with_name("out.h5")
    job = {"input": {"file": input, "dataset": "/data"}, "step": steps, "output": {"file": output}}
    return seconds_of(lambda: volproc.run(job, progress=False)), take_frames(output)


def case_step(options: argparse.Namespace, folder: Path) -> None:
    """The two jobs take turns, and the best run of each counts."""
    input = make_input(options, folder, 4096)
    own = {"op": "python", "call": lambda block: block, "arrays": "cupy"}
    runs = [
        time_job(input, steps)
        for _ in range(options.repeats)
        for steps in (MAIN_STEPS, [*MAIN_STEPS, own])
    ]
    np.testing.assert_array_equal(runs[0][1], runs[1][1])
    plain, called = (min(seconds for seconds, _ in runs[first::2]) for first in (0, 1))
    print_row("16 GiB with a step that returns its block", called, "without it", plain)


def filter_with_h5py(function: Callable[[Any], Any], input: Path, output: Path) -> None:
    with h5py.File(input) as source, h5py.File(output, "w") as target:
        data = source["data"]
        result = target.create_dataset("data", data.shape, data.dtype)
        for first in range(0, len(data), BATCH_SLICES):
            frames = np.s_[first : first + BATCH_SLICES]
            result[frames] = function(cp.asarray(data[frames])).get()


def case_fft(options: argparse.Namespace, folder: Path) -> None:
    """The step gets the best of its runs. The script is slow, and runs once, after them."""
    input, output = make_input(options, folder, 1024), folder / "script.h5"
    function = functools.partial(runpy.run_path(f"{ROOT}/jobs/my_steps.py")["low_pass"], cutoff=0.1)
    own = {"op": "python", "call": function, "whole": [1, 2], "arrays": "cupy"}
    runs = [time_job(input, [own]) for _ in range(options.repeats)]
    script = seconds_of(lambda: filter_with_h5py(function, input, output))
    expected = take_frames(output)
    np.testing.assert_allclose(runs[0][1], expected, atol=1e-5 * abs(expected).max())
    best = min(seconds for seconds, _ in runs)
    print_row("FFT filter of 1024^3", best, "h5py + CuPy script", script)


CASES = {"apply": case_apply, "host": case_host, "step": case_step, "fft": case_fft}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", default=list(CASES), help="those to run (all)")
    parser.add_argument("--volproc", type=Path, default=ROOT / "build/volproc", help="the binary")
    parser.add_argument("--folder", default="/dev/shm", help="for 32 GiB of files (/dev/shm)")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each job (3)")
    options = parser.parse_args()
    options.volproc = options.volproc.resolve()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {unknown.pop()}; choose from {', '.join(CASES)}")
    print("| Case | volproc ms | Peer | Peer ms | Ratio |\n|---|---:|---|---:|---:|")
    for name in options.cases:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            CASES[name](options, Path(folder))
        cp.get_default_memory_pool().free_all_blocks()


if __name__ == "__main__":
    main()
