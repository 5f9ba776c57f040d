"""Times whole processes for jobs.py, and keeps the table of results."""

import json
import os
import resource
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HANG_SECONDS = 180


class CaseError(Exception):
    pass


@dataclass
class Run:
    seconds: float
    cpu_seconds: float  # User and system time, of all threads and children.
    peak_bytes: int = 0  # Resident, of the largest process.
    report: dict[str, Any] = field(default_factory=dict)


def run_timed(command: Sequence[object], folder: Path, report: Path | None = None) -> Run:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(words, cwd=folder, stdout=log, stderr=log)
        watchdog = threading.Timer(HANG_SECONDS, process.terminate)
        watchdog.daemon = True
        watchdog.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        watchdog.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            log.seek(0)
            raise CaseError(f"{' '.join(words)}: exit {process.returncode}\n{log.read()[-1200:]}")
    # A child starts with its parent's peak, so one that is no higher is not known.
    is_own_peak = usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak = usage.ru_maxrss * 1024 if is_own_peak else 0
    return Run(
        seconds,
        usage.ru_utime + usage.ru_stime,
        peak,
        json.loads(report.read_text()) if report else {},
    )


def time_call(function: Callable[[], None]) -> Run:
    start, cpu_start = time.perf_counter(), time.process_time()
    function()
    return Run(time.perf_counter() - start, time.process_time() - cpu_start)


@dataclass
class Row:
    case: str
    contender: str
    input_bytes: int
    runs: list[Run]
    note: str = ""

    @property
    def median(self) -> Run:
        middle = statistics.median_high(run.seconds for run in self.runs)
        return next(run for run in self.runs if run.seconds == middle)

    @property
    def seconds(self) -> float:
        return self.median.seconds

    def cells(self) -> list[str]:
        peak = max(run.peak_bytes for run in self.runs)
        written = sum(output["bytes_written"] for output in self.median.report.get("outputs", []))
        return [
            self.case,
            self.contender,
            f"{self.seconds:.2f}",
            " ".join(f"{run.seconds:.2f}" for run in self.runs),
            f"{self.median.cpu_seconds:.1f}",
            f"{self.input_bytes / self.seconds / 1e9:.2f}",
            f"{peak / 2**20:.0f}" if peak else "",
            f"{written / 2**20:.0f}" if written else "",
            self.note,
        ]

    def progress(self) -> str:
        case, contender, seconds, runs, cpu, rate, peak, *_ = self.cells()
        line = f"{case}, {contender}: {seconds} s ({runs}), {cpu} s of CPU, {rate} GB/s"
        line += f", {peak} MiB" if peak else ""
        if not (report := self.median.report):
            return line
        phases = " ".join(f"{name} {times['max']:.2f}" for name, times in report["phases"].items())
        blocks = sum(output["blocks"] for output in report["outputs"])
        line += f"\n    wall {report['wall_seconds']:.2f}, {blocks} blocks; {phases}"
        for kind in ("decoded", "encoded"):
            on_cpu, on_gpu = (count_chunks(report, kind, place) for place in ("cpu", "gpu"))
            line += f"; {kind} {on_gpu} of {on_cpu + on_gpu} chunks on the GPU" if on_gpu else ""
        return line


def count_chunks(report: dict[str, Any], kind: str, place: str) -> int:
    """The reports of release 0.1.0 do not say where chunks were coded."""
    return sum(output[kind][place]["chunks"] for output in report["outputs"] if kind in output)


def markdown_table(heading: list[str], rows: list[list[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def timing_table(rows: list[Row]) -> str:
    heading = ["Case", "Program", "Median s", "Runs", "CPU s", "GB/s of input", "Peak MiB"]
    return markdown_table([*heading, "Written MiB", "Note"], [row.cells() for row in rows])
