#!/usr/bin/env python3
"""Prints `volproc bench` beside other libraries on the same cases, as a Markdown table.

The peers are CuPy and PyTorch on a GPU, and NumPy with SciPy on the CPU, where volproc gets one
thread as they do. Both sides are then charged their CPU time, so a busy machine favours neither.
Other options, such as --backend, --shape and --only, go to `volproc bench`.
"""

import argparse
import json
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

from kernel_peers import PEERS, NoEquivalentError, Peer, Step

Case = dict[str, Any]
Timings = dict[str, float]  # Milliseconds by the case's name.

MOST_RUNS = 7
ENOUGH_SECONDS = 0.05


def best_milliseconds(peer: Peer, steps: list[Step]) -> float:
    """The first run may compile or allocate, so there is always a second."""
    seconds: list[float] = []
    while len(seconds) < MOST_RUNS and sum(seconds[1:]) < ENOUGH_SECONDS:
        start = peer.clock()
        peer.run(steps)
        peer.wait()
        seconds.append(peer.clock() - start)
    return 1e3 * min(seconds)


def time_peer(kind: type[Peer], cases: list[Case]) -> Timings:
    try:
        peer = kind()
    except ImportError as error:
        print(f"{kind.name} is left out: {error}", file=sys.stderr)
        return {}
    timings, loaded = {}, None
    for case in cases:
        try:
            if loaded != (case["shape"], case["dtype"]):
                peer.load(tuple(case["shape"]), case["dtype"])
                loaded = (case["shape"], case["dtype"])
            timings[case["name"]] = best_milliseconds(peer, tomllib.loads(case["job"])["step"])
        except NoEquivalentError:
            pass
        except (RuntimeError, MemoryError) as error:
            print(f"{kind.name} failed at {case['name']}: {error}", file=sys.stderr)
    peer.unload()
    return timings


def table_row(case: Case, peers: dict[str, Timings]) -> list[str]:
    times = [timings.get(case["name"]) for timings in peers.values()]
    best = min(filter(None, times), default=None)
    return [
        case["name"],
        f"{case['ms']:.2f}",
        f"{case['gb_per_s']:.0f}",
        f"{case['copies']:.2f}" if case["job"] else "",
        *(f"{ms:.2f}" if ms else "" for ms in times),
        f"{best / case['ms']:.1f}" if best else "",
    ]


def print_table(report: dict[str, Any], peers: dict[str, Timings]) -> None:
    threads = f", threads: {report['threads']}" if report["backend"] == "cpu" else ""
    print(f"{report['device']}{threads}, {' x '.join(map(str, report['shape']))} voxels\n")
    heading = [
        "Case",
        "volproc ms",
        "GB/s",
        "Copies",
        *(f"{name} ms" for name in peers),
        "Speed-up",
    ]
    rows = [table_row(case, peers) for case in report["cases"]]
    for cells in [heading, ["---"] + ["---:"] * (len(heading) - 1), *rows]:
        print(f"| {' | '.join(cells)} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    built = Path(__file__).resolve().parents[1] / "build/volproc"
    parser.add_argument("--volproc", default=str(built), help="the binary (build/volproc)")
    options, others = parser.parse_known_args()
    command = [options.volproc, "bench", "--json", "--threads", "1", *others]
    try:
        bench = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    except OSError as error:
        parser.error(f"{error}; build volproc, or name it with --volproc")
    if bench.returncode != 0:
        sys.stderr.write(bench.stdout.decode())  # It names the wrong voxels.
        return bench.returncode
    report = json.loads(bench.stdout)
    cases = [case for case in report["cases"] if case["job"]]
    print_table(report, {kind.name: time_peer(kind, cases) for kind in PEERS[report["backend"]]})
    return 0


if __name__ == "__main__":
    sys.exit(main())
