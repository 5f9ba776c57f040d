"""Jobs at the edges of what the planner handles: very many steps, and hungry compressors."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from cases import Case, check_cases, step
from harness import (
    assert_same_bits,
    is_sanitized,
    job,
    need_hdf5plugin,
    random_data,
    read_dataset,
    write_dataset,
)

# Runs a command and prints its peak resident memory in KiB. A child's peak starts from its parent's
# size, so the parent is a fresh, small interpreter.
MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print("peak", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def test_a_job_too_large_for_a_thorough_search_gives_the_right_values(volproc):
    data = random_data((3, 40, 40), "float32")
    turns = [step("rotate", angle=1 + 5 * i, order=3) for i in range(100)]
    sources = {f"s{i}": {"dataset": "/data", "steps": [turn]} for i, turn in enumerate(turns)}
    steps = [step("add", source=name) for name in sources]
    check_cases(volproc, [Case(data, steps, sources=sources)])


def peak_mib(volproc, output, threads):
    tables = job(
        output={"file": "out.h5", **output}, run={"threads": threads, "host_memory": "32MiB"}
    )
    result = volproc.run(tables, "--overwrite", wrapper=(sys.executable, "-S", "-c", MEASURE))
    return int(re.search(r"peak (\d+)", result.stdout)[1]) / 1024


@pytest.mark.parametrize("coder", ["zstd encoder", "Blosc decoder"])
def test_many_threads_keep_their_coders_within_the_budget(volproc, coder):
    if is_sanitized(volproc.binary):
        pytest.skip("AddressSanitizer keeps freed memory, so the peak says nothing")
    plugin = need_hdf5plugin()
    data = np.tile(random_data((1, 2, 1024), "uint16"), (64, 256, 1))
    if coder == "Blosc decoder":
        data, output = np.tile(data, (2, 1, 1)), {}
        write_dataset("in.h5", data, chunks=(1, 512, 1024), **plugin.Blosc("zstd", 9))
    else:
        output = {"compression": "zstd", "level": 12}
        write_dataset("in.h5", data)

    # More threads may fill what one leaves of the budget and of the 16 MiB beside it.
    assert peak_mib(volproc, output, 64) < peak_mib(volproc, output, 1) + 32 + 16
    assert_same_bits(read_dataset("out.h5"), data)


def test_a_budget_without_room_for_one_compressor_is_refused(volproc):
    write_dataset("in.h5", None, shape=(64, 2048, 2048), dtype="uint16")
    output = {"file": "out.h5", "compression": "zstd", "level": 22, "chunks": [2, 2048, 2048]}
    tables = job(output=output, run={"host_memory": "128MiB"})
    message = volproc.run("plan", tables, status=2).stderr
    assert int(re.search(r'run.host_memory = "(\d+)MiB"', message)[1]) > 256


def test_a_plan_counts_what_blosc_takes_to_decode(volproc):
    plugin = need_hdf5plugin()

    def host_bytes(codec):
        Path("in.h5").unlink(missing_ok=True)
        write_dataset(
            "in.h5", None, shape=(4, 512, 1024), dtype="uint16", chunks=(1, 512, 1024), **codec
        )
        tables = job(run={"threads": 16, "host_memory": "1GiB"})
        (only,) = json.loads(volproc.run("plan", tables, "--json").stdout)["passes"]
        return only["host_bytes"]

    assert host_bytes(plugin.Blosc()) >= host_bytes(plugin.LZ4()) + 16 * 3 * 2**20
