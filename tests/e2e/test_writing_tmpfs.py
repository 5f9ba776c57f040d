"""In tmpfs the output gets huge pages while ranks and threads are already filling it."""

import re
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from any_format import read_output
from cases import step
from harness import assert_same_bits, is_sanitized, job, random_data, read_dataset, write_dataset


@pytest.fixture
def in_memory():
    if not Path("/dev/shm").is_dir():
        pytest.skip("needs a tmpfs at /dev/shm")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


@pytest.mark.parametrize("ranks", [1, 5])
def test_blocks_that_share_pages_keep_their_bytes(volproc, in_memory, ranks):
    data = random_data((61, 203, 257), "int32")
    write_dataset("in.h5", data, chunks=(1, 203, 257))
    run = {"host_memory": "2MiB", "device_memory": "2MiB", "threads": 4}
    orders = {f"{in_memory}/slabs.h5": (0, 2, 1), f"{in_memory}/strided.h5": (1, 0, 2)}
    jobs = [job([step("transpose", axes=a)], output=file, run=run) for file, a in orders.items()]
    for tables in jobs:
        volproc.run(tables, ranks=ranks)
    for file, axes in orders.items():
        assert_same_bits(read_dataset(file), data.transpose(axes))


def test_compressed_output_keeps_no_padding(volproc, in_memory):
    data = random_data((40, 256, 256), "uint8").astype("int32")
    write_dataset("in.h5", data)
    output = {"file": str(in_memory / "out.h5"), "compression": "gzip", "chunks": [2, 256, 256]}
    volproc.run(job(output=output, run={"host_memory": "8MiB"}), ranks=3)
    assert_same_bits(read_dataset(output["file"]), data)
    assert Path(output["file"]).stat().st_size < data.size * 1.05


@pytest.mark.parametrize("name", ["out.tif", "out.ome.tif", "slices/{index:02}.tif", "out.zarr"])
def test_other_formats_keep_no_padding(volproc, in_memory, name):
    data = np.arange(1, 73, dtype="uint8")[:, None, None] * np.ones((512, 512), "uint8")
    write_dataset("in.h5", data)
    output = {"file": str(in_memory / name), "compression": "gzip"}
    volproc.run(job(output=output), ranks=2)
    assert_same_bits(read_output(output["file"]), data)
    stored = sum(file.stat().st_size for file in in_memory.rglob("*") if file.is_file())
    assert stored < 2**20  # Half of a huge page.


def test_scattered_blocks_leave_the_file_out_of_resident_memory(volproc, in_memory):
    if is_sanitized(volproc.binary) or volproc.backend == "cuda":
        pytest.skip("the sanitizer's or the driver's own memory would hide the file's")
    data = random_data((640, 256, 256), "uint32")
    write_dataset("in.h5", data, chunks=(1, 256, 256))
    output, run = str(in_memory / "out.h5"), {"host_memory": "8MiB", "threads": 2}
    process = volproc.start(job([step("transpose", axes=[1, 0, 2])], output=output, run=run))
    peak_kib = 0
    while process.running():
        status = Path(f"/proc/{process.popen.pid}/status").read_text()
        peak_kib = max([peak_kib, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
        time.sleep(0.005)
    process.wait()
    assert 0 < peak_kib * 1024 < data.nbytes * 0.6
    assert_same_bits(read_dataset(output), data.transpose(1, 0, 2))
