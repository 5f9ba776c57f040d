"""A fault on one rank of three ends them all with one message, and loses nothing."""

import os
import subprocess
from pathlib import Path

import h5py
import pytest

from faults import MARKER, fault, only_error
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset

RANKS = 3
PATIENCE = 60  # A rank that is left waiting never ends, so this only needs to outlast a slow start.
WAYS_TO_WRITE = {"direct": {}, "collective": {"io": "collective"}, "gzip": {"compression": "gzip"}}
DATA = random_data((72, 128, 128), "int32")  # Enough to be written through a mapping.
READING = {"call": "pread64", "file": "in.h5", "worker": 1}


def flip_job(file="out.h5", **output):
    if "compression" in output:
        output["chunks"] = [1, 128, 128]
    run = {"host_memory": "1MiB", "device_memory": "1MiB", "threads": 2}
    return job([{"op": "flip", "axis": 2}], output={"file": file, **output}, run=run)


def check_failure(result, *words, file="out.h5"):
    message = only_error(result)
    assert all(word in message for word in words), message
    assert not Path(file).exists()


def check_recovery(volproc, tables, *flags):
    volproc.run(tables, *flags, ranks=2)
    assert_same_bits(read_dataset(tables["output"]["file"]), DATA[:, :, ::-1])


def run_to_failure(volproc, tables, **options):
    return volproc.run(tables, ranks=RANKS, status=1, timeout=PATIENCE, **options)


def interfere(volproc, tables, environment, interference):
    """Calls `interference` while a rank waits at its chosen call."""
    process = volproc.start(tables, ranks=RANKS, env=environment)
    process.wait_until(MARKER.exists)
    interference()
    MARKER.unlink()
    return process.wait(1, PATIENCE)


@pytest.fixture
def small_disk(volproc):
    folder = volproc.folder / "disk"
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=16M", "tmpfs", folder]
    if subprocess.run(command, capture_output=True).returncode != 0:
        pytest.skip("needs the right to mount a small tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(path):
    with open(path, "ab", buffering=0) as file, pytest.raises(OSError, match="No space"):
        while True:
            file.write(bytes(4096))


@pytest.mark.parametrize("way", WAYS_TO_WRITE)
def test_read_error(volproc, way):
    write_dataset("in.h5", DATA)
    tables = flip_job(**WAYS_TO_WRITE[way])
    environment = fault(1, **READING, skip=1)
    check_failure(run_to_failure(volproc, tables, env=environment), "in.h5", "Input/output error")
    check_recovery(volproc, tables)


def test_corrupt_chunk(volproc):
    write_dataset("in.h5", DATA, chunks=(1, 128, 128), fletcher32=True)
    with h5py.File("in.h5") as file:
        offset = file["data"].id.get_chunk_info_by_coord((40, 0, 0)).byte_offset
    with open("in.h5", "r+b") as file:
        os.pwrite(file.fileno(), b"rotten", offset + 100)
    check_failure(run_to_failure(volproc, flip_job()), "in.h5", "checksum")


@pytest.mark.parametrize("signature", [b"TREE", b"GCOL"], ids=["chunk index", "strings"])
def test_corrupt_dataset_to_copy(volproc, signature):
    """H5Ocopy() would crash on it."""
    write_dataset("in.h5", DATA[:1])
    write_dataset("in.h5", ["dark", "flat"], "/notes", chunks=(1,))
    with open("in.h5", "r+b") as file:
        os.pwrite(file.fileno(), b"rot!", file.read().rindex(signature))
    check_failure(volproc.run(flip_job(copy=["/notes"]), status=2), "/notes")


@pytest.mark.parametrize("chunks", [None, (1, 128, 128)], ids=["contiguous", "chunked"])
def test_input_truncated_mid_run(volproc, chunks):
    write_dataset("in.h5", DATA, chunks=chunks)
    environment = fault(2, "wait", **READING)
    result = interfere(volproc, flip_job(), environment, lambda: os.truncate("in.h5", 1 << 20))
    check_failure(result, "in.h5", "truncated")


def take_the_space(disk):
    """Also takes back some of what the run has already allocated."""
    partial = disk / "out.h5.partial"
    hole = ["--offset", str(DATA.nbytes * 3 // 4), "--length", str(DATA.nbytes // 8)]
    for _ in range(2):  # The run's allocator, in the background, may win the hole back once.
        if partial.stat().st_size > DATA.nbytes:
            subprocess.run(["fallocate", "--punch-hole", *hole, partial], check=True)
        fill(disk / "other")


@pytest.mark.parametrize("way", WAYS_TO_WRITE)
def test_disk_that_fills(volproc, small_disk, way):
    write_dataset("in.h5", DATA)
    tables = flip_job("disk/out.h5", **WAYS_TO_WRITE[way])
    # The last rank writes where the hole is. A direct write waits as it maps the file.
    moment = {"call": "mmap", "file": "out.h5"} if way == "direct" else READING
    environment = fault(2, "wait", **moment)
    result = interfere(volproc, tables, environment, lambda: take_the_space(small_disk))
    check_failure(result, "out.h5", "space", file="disk/out.h5")
    (small_disk / "other").unlink()
    check_recovery(volproc, tables)


@pytest.mark.parametrize("way", WAYS_TO_WRITE)
def test_file_size_limit(volproc, way):
    write_dataset("in.h5", DATA)
    tables = flip_job(**WAYS_TO_WRITE[way])
    # MPI's shared memory is made of files, which the limit would also hit.
    environment = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    limited = ["prlimit", f"--fsize={DATA.nbytes // 8}"]
    result = volproc.run(tables, ranks=RANKS, status=None, wrapper=limited, env=environment)
    assert result.status in (1, 2)
    check_failure(result, "out.h5", "ulimit -f")
    check_recovery(volproc, tables)


def test_no_host_memory(volproc):
    write_dataset("in.h5", DATA)
    result = run_to_failure(volproc, flip_job(), env=fault(1, call="mmap"))
    check_failure(result, "out of host memory", "run.host_memory")
    check_recovery(volproc, flip_job())


@pytest.mark.gpu
def test_cuda_error(volproc):
    write_dataset("in.h5", DATA)
    environment = fault(1, "trap", **READING, skip=2)
    check_failure(run_to_failure(volproc, flip_job(), env=environment), "CUDA")
    check_recovery(volproc, flip_job())


@pytest.mark.gpu
@pytest.mark.exclusive
def test_no_device_memory(volproc):
    cupy = pytest.importorskip("cupy", reason="needs CuPy to fill the card")
    write_dataset("in.h5", DATA)
    free, _ = cupy.cuda.runtime.memGetInfo()
    taken = cupy.cuda.runtime.malloc(free - (256 << 20))
    try:
        result = volproc.run(flip_job(), ranks=RANKS, status=None, timeout=PATIENCE)
    finally:
        cupy.cuda.runtime.free(taken)
    assert result.status in (1, 2)
    check_failure(result, "out of memory")
    check_recovery(volproc, flip_job())
