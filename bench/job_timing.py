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
    return Run(seconds, peak, json.loads(report.read_text()) if report else {})


def time_call(function: Callable[[], None]) -> Run:
    start = time.perf_counter()
    function()
    return Run(time.perf_counter() - start)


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
        return [
            self.case,
            self.contender,
            f"{self.seconds:.2f}",
            " ".join(f"{run.seconds:.2f}" for run in self.runs),
            f"{self.input_bytes / self.seconds / 1e9:.2f}",
            f"{peak / 2**20:.0f}" if peak else "",
            self.note,
        ]

    def progress(self) -> str:
        case, contender, seconds, runs, rate, peak, _ = self.cells()
        line = f"{case}, {contender}: {seconds} s ({runs}), {rate} GB/s, {peak or '-'} MiB"
        if not (report := self.median.report):
            return line
        phases = " ".join(f"{name} {times['max']:.2f}" for name, times in report["phases"].items())
        blocks = sum(output["blocks"] for output in report["outputs"])
        return f"{line}\n    wall {report['wall_seconds']:.2f}, {blocks} blocks; {phases}"


def markdown_table(rows: list[Row]) -> str:
    heading = ["Case", "Program", "Median s", "Runs", "GB/s of input", "Peak MiB", "Note"]
    lines = [heading, ["---"] * len(heading), *(row.cells() for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
