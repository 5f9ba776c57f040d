"""Fails allocations and I/O calls one site at a time. No run may hang, crash, leak or mislead.

Each scenario tries a few seeded sites. VOLPROC_TEST_FAULTS=all tries every one.
"""

import os
import random
import shutil
import subprocess
from pathlib import Path

import h5py
import pytest

from cases import step
from faults import MARKER, fault, only_error
from harness import job, random_data, read_dataset, write_dataset
from reference import assert_matches, evaluate

SAMPLE = os.environ.get("VOLPROC_TEST_FAULTS", "4")
DATA = random_data((12, 40, 50), "uint16")
RUN = {"host_memory": "64KiB", "device_memory": "64KiB", "threads": 2}
MAIN_STEPS = [step("flip", axis=2), step("rotate", angle=30), step("add", dataset="/offset")]


def plain_job():
    write_dataset("in.h5", DATA, attrs={"units": "counts", "element_size_um": [2.0, 1.0, 1.0]})
    with h5py.File("in.h5", "a") as file:
        file["offset"], file["theta"], file["notes/who"] = DATA[0], range(12), "beamline"
        file["theta"].make_scale()
        file["data"].dims[0].attach_scale(file["theta"])
    output = {"file": "out/out.h5", "copy": ["/notes"], "preview": "out/out.png"}
    return job(MAIN_STEPS, output=output, run=RUN)


def compressed_job():
    layout = h5py.VirtualLayout(DATA.shape, DATA.dtype)
    for first in (0, 6):
        part = DATA[first : first + 6]
        write_dataset(f"part{first}.h5", part, chunks=(1, 40, 50), compression="gzip", shuffle=True)
        layout[first : first + 6] = h5py.VirtualSource(f"part{first}.h5", "data", part.shape)
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    steps = [step("transpose", axes=[1, 0, 2]), step("rescale", percentiles=[1, 99])]
    output = {"file": "out/out.h5", "compression": "gzip", "chunks": [1, 12, 50]}
    return job(steps, output=output, run=RUN | {"host_memory": "24KiB"})


def collective_job():
    write_dataset("in.h5", DATA)
    output = {"file": "out/out.h5", "io": "collective"}
    return job([step("mean", axis=0)], output=output, run=RUN)


def clear():
    MARKER.unlink(missing_ok=True)
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()


def describe(site, binary):
    call, *offsets = site.split("-")
    lines = subprocess.run(["addr2line", "-fspe", binary, *offsets], capture_output=True, text=True)
    return f"{call} in {' < '.join(lines.stdout.splitlines())}"


def try_site(volproc, name, environment, expected):
    clear()
    result = volproc.run(name, ranks=2, env=environment, status=None, timeout=60)
    assert result.status in (0, 1, 2), result.stderr
    if result.status != 0:
        only_error(result)
        if not Path("out/out.h5").exists():  # A preview or a report fails after the commit.
            volproc.run(name)
    assert_matches(read_dataset("out/out.h5"), expected, "the output")


@pytest.mark.parametrize("rank", [0, 1])
@pytest.mark.parametrize("scenario", [plain_job, compressed_job, collective_job])
def test_each_call_may_fail(volproc, fault_library, scenario, rank):
    tables = scenario()
    name, expected = volproc.write_job(tables), evaluate(tables, volproc.folder)
    clear()
    volproc.run(name, ranks=2, env=fault(fault_library, rank, list="sites.txt"))
    sites = sorted(Path("sites.txt").read_text().split())
    assert len(sites) > 50
    if SAMPLE != "all":
        sites = random.Random(rank).sample(sites, min(int(SAMPLE), len(sites)))

    failures, reached = [], 0
    for site in sites:
        try:
            try_site(volproc, name, fault(fault_library, rank, site=site), expected)
        except (AssertionError, OSError, pytest.fail.Exception) as failure:
            failures.append(f"{describe(site, volproc.binary)}:\n{failure}")
        reached += MARKER.exists()
    print(f"{reached} of {len(sites)} sites were reached")
    assert not failures, "\n\n".join(failures)
    assert reached > 0
