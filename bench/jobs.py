#!/usr/bin/env python3
"""Times whole volproc jobs beside the scripts that people would otherwise write.

Unless a case says otherwise, the job is flip + rotate by 30 degrees + add an image. Times are of
the whole process, and a slice of every result is checked against NumPy and SciPy. Most cases also
time a --baseline, the CPU back end and each --variant, where those are asked for.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import job_cases
import job_cleaning
import job_codec_cases
import job_disk
import job_format_cases
import job_mosaic
import job_sizes
from job_session import HERE, Session
from job_timing import CaseError, timing_table

# Each case_NAME function of these modules is a case, and its docstring the help.
CASES: dict[str, Callable[[Session], None]] = {
    name.removeprefix("case_"): function
    for module in (
        job_cases,
        job_cleaning,
        job_codec_cases,
        job_disk,
        job_format_cases,
        job_mosaic,
        job_sizes,
    )
    for name, function in vars(module).items()
    if name.startswith("case_")
}
# Cases run in this order. Those in one group share an input, which is made once.
GROUPS = [["plain", "ranks", "into_gzip", "percentiles", "disk"], ["large", "memory"]]
GROUPS += [["gzip", "reslice"], ["zstd"], ["large_uint16", "large_pyramid"]]
GROUPS += [["large_gzip", "large_gzip_4_cores"], ["large_zstd"], ["eiger"], ["sizes"]]
GROUPS += [["pyramid", "zarr", "tiff"], ["sinograms"], ["cleaning"], ["mosaic"], ["files"], ["cpu"]]
ORDER = [name for group in GROUPS for name in group]


def find_program(name: str) -> Path:
    if not (binary := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"no program at {name}: build it, or name another")
    return Path(binary).resolve()


def parse_arguments() -> argparse.Namespace:
    cases = "\n".join(f"  {name:18} {CASES[name].__doc__}" for name in ORDER)
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"cases:\n{cases}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", default=ORDER[:-1], help="default: all but cpu")
    add("--volproc", type=find_program, default=str(HERE.parent / "build/volproc"))
    add("--baseline", type=find_program, help="another build, to time beside this one")
    add("--backend", default="cuda", choices=["cuda", "cpu"])
    add("--contenders", default="volproc,script,tuned", help="add cpu for that back end")
    add("--ranks", type=int, default=1, help="for volproc")
    add("--tuned-ranks", type=int, help="default: 8, and 16 for gzip")
    add("--repeats", type=int, default=3, help="a program that takes over 4 s runs once")
    add("--scale", type=float, default=1, help="of every axis, for a trial")
    add("--depth", type=float, default=1, help="scales only the number of frames")
    add(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a job key or VOLPROC_ variable",
    )
    add(
        "--variant",
        action="append",
        default=[],
        metavar="'KEY=VALUE ...'",
        help="also time volproc with these settings",
    )
    add("--data", type=Path, help="a folder of real HDF5 files, for the case sizes")
    add("--folder", default="/dev/shm", help="a tmpfs with 36 GiB free")
    add("--disk", default="/var/tmp", help="a folder on a disk with 9 GiB free")
    add("--reports", type=Path, help="a folder to keep each median run's report in")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no case is called {unknown.pop()}: choose from {', '.join(ORDER)}")
    options.contenders = options.contenders.split(",")
    return options


def run_group(session: Session, names: list[str]) -> int:
    """Returns how many cases failed. One that does costs the others nothing."""
    failures = 0
    for name in names:
        session.case = name
        try:
            CASES[name](session)
        except (CaseError, OSError) as error:
            print(f"{name} FAILED: {error}")
            if session.rows and session.rows[-1].case == name:
                session.rows[-1].note = "THE CASE FAILED"
            failures += 1
        session.clear_outputs()
    session.clear_inputs()
    return failures


def main() -> int:
    options, start = parse_arguments(), time.monotonic()
    sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, closefd=False)  # noqa: SIM115
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    if options.reports:
        options.reports.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        session = Session(options, Path(folder).resolve())
        job_cases.start_warm_up(session)
        groups = [[name for name in group if name in options.cases] for group in GROUPS]
        failures = sum(run_group(session, names) for names in groups)
    print("", timing_table(session.rows), *session.tables, "", sep="\n\n")
    print(f"{time.monotonic() - start:.0f} s in all; {failures} cases failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
