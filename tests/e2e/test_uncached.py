"""Large arrays on a local disk bypass the page cache, unless they are in it or will be read again.

The tests ask Linux which pages of a file it holds after a run. They need ext4 or XFS under pytest's
temporary folder.
"""

import ctypes
import errno
import mmap
import os
import shutil
import subprocess
from pathlib import Path
from signal import SIGKILL, SIGUSR1

import h5py
import numpy as np
import pytest
import tifffile

from cases import step
from faults import only_error
from formats.folder_outputs import read_zarr
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose, pieces

# Both are a little over 64 MiB, the least that bypasses the cache. In the second, no frame
# starts on a sector, and each shares a page with the next.
EVEN, ODD = (17, 1024, 1024), (72, 1001, 1003)
FLIP = [step("flip", axis=0)]
SMALL_BLOCKS = {"host_memory": "32MiB", "device_memory": "32MiB"}


@pytest.fixture(autouse=True)
def local_disk(tmp_path):
    command = ["stat", "--file-system", "--format=%T", tmp_path]
    kind = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    if kind not in ("ext2/ext3", "xfs"):
        pytest.skip(f"O_DIRECT is used on ext4 and XFS, not on {kind}: choose another --basetemp")
    try:
        os.close(os.open(tmp_path / "probe", os.O_CREAT | os.O_WRONLY | os.O_DIRECT))
    except OSError as error:
        pytest.skip(f"this file system has no O_DIRECT: {error}")
    yield
    for file in tmp_path.glob("*.h5*"):  # They are large, and pytest would keep them.
        file.unlink()


def cached_share(file):
    with open(file, "rb") as stream:
        mapped = np.memmap(stream, mode="r")
    flags = np.zeros(-(-mapped.size // mmap.PAGESIZE), "uint8")
    address, length = ctypes.c_void_p(mapped.ctypes.data), ctypes.c_size_t(mapped.size)
    assert ctypes.CDLL(None).mincore(address, length, ctypes.c_void_p(flags.ctypes.data)) == 0
    return np.mean(flags & 1)


def evict(file):
    with open(file, "rb") as stream:
        os.fdatasync(stream.fileno())
        os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def cold_input(shape=ODD, dtype="uint8", **options):
    data = random_data(shape, dtype)
    write_dataset("in.h5", data, **options)
    evict("in.h5")
    return data


def is_bypassed(file):
    return cached_share(file) < 0.1


def is_cached(file):
    return cached_share(file) > 0.9


@pytest.mark.parametrize(
    ("shape", "dtype", "chunks", "ranks"),
    [
        (EVEN, "int32", None, 1),
        (ODD, "uint8", None, 3),
        ((36, 999, 1001), ">u2", None, 2),
        ((34, 999, 1001), "uint16", (1, 999, 1001), 1),
    ],
)
def test_large_cold_arrays_bypass_the_cache(volproc, shape, dtype, chunks, ranks):
    data = cold_input(shape, dtype, chunks=chunks)
    record = volproc.run(job(FLIP, run=SMALL_BLOCKS), ranks=ranks).outputs["out.h5"]
    assert is_bypassed("in.h5") and is_bypassed("out.h5")
    assert record["bytes_read"] == record["bytes_written"] == data.nbytes
    assert_same_bits(read_dataset("out.h5"), data[::-1])


@pytest.mark.parametrize("files", [1, 17], ids=["stack", "slices"])
def test_cold_tiffs_bypass_the_cache(volproc, files):
    data = random_data(EVEN, "int32")
    os.mkdir("in")
    for i, part in enumerate(np.split(data, files)):
        tifffile.imwrite(f"in/{i}.tif", part.squeeze())
        evict(f"in/{i}.tif")
    volproc.run(job(FLIP, {"file": "in" if files > 1 else "in/0.tif"}))
    assert all(is_bypassed(file) for file in Path("in").iterdir())
    assert_same_bits(read_dataset("out.h5"), data[::-1])
    shutil.rmtree("in")


def test_shards_that_a_device_encodes_bypass_the_cache(device_volproc):
    data = cold_input()
    output = {"file": "out.zarr", "chunks": [24, 128, 128], "shards": [72, 1001, 1003]}
    device_volproc.run(job(FLIP, output=output), ranks=2)
    assert cached_share("out.zarr/c/0/0/0") < 0.8  # What was spooled is copied through the cache.
    assert_same_bits(read_zarr("out.zarr"), data[::-1])
    shutil.rmtree("out.zarr")


def test_a_crop_reads_runs_with_gaps_at_any_offset(volproc):
    data = random_data((70, 1101, 1003), "uint8")
    with h5py.File("in.h5", "w", alignment_threshold=1 << 20, alignment_interval=2051) as file:
        file["data"] = data
        assert file["data"].id.get_offset() % 2 == 1
    evict("in.h5")
    volproc.run(job([step("crop", region=":, 7:1090")]))
    assert is_bypassed("in.h5")
    assert_same_bits(read_dataset("out.h5"), data[:, 7:1090])


def test_a_cached_input_is_read_from_the_cache(volproc):
    data = random_data(ODD, "uint8")
    write_dataset("in.h5", data)
    volproc.run(job(FLIP), env=interpose("direct *", log="calls"))
    assert {line.split()[1] for line in Path("calls").read_text().splitlines()} == {"write"}
    assert_same_bits(read_dataset("out.h5"), data[::-1])


def test_an_input_that_is_read_again_is_cached(volproc):
    cold_input()
    volproc.run(job([step("rescale", percentiles=[1, 99])]))
    assert is_cached("in.h5") and is_bypassed("out.h5")


def test_an_output_that_is_read_again_is_cached(volproc):
    data = cold_input()
    second = job(FLIP, input="out.h5", output="back.h5")
    volproc.run(job(FLIP), second, env=interpose("direct *", log="calls"))
    assert {Path(line).name for line in Path("calls").read_text().splitlines()} == {
        "back.h5.partial"
    }
    assert_same_bits(read_dataset("back.h5"), data)


def test_the_cache_is_filled_on_request(volproc):
    cold_input()
    volproc.run(job(FLIP, run={"cache": "fill"}))
    assert is_cached("in.h5") and is_cached("out.h5")


def test_short_runs_go_through_the_cache(volproc):
    data = cold_input((1100, 64, 1003))
    volproc.run(job([step("transpose", axes=[1, 0, 2])], run={"host_memory": "4MiB"}))
    assert is_cached("in.h5") or is_cached("out.h5")
    assert_same_bits(read_dataset("out.h5"), data.transpose(1, 0, 2))


@pytest.mark.parametrize("at", [1, 9])
def test_refused_calls_go_through_the_cache(volproc, at):
    data = cold_input()
    volproc.run(job(FLIP), env=interpose("direct *", at, errno=errno.EINVAL))
    assert cached_share("out.h5") > 0.5
    assert_same_bits(read_dataset("out.h5"), data[::-1])


def test_a_full_disk_is_named_and_the_run_continues(volproc):
    data = cold_input()
    tables = job(FLIP, run=SMALL_BLOCKS)
    full = interpose("?(direct )write *.partial", at=40, errno=errno.ENOSPC)
    message = only_error(volproc.run(tables, env=full, status=1))
    assert "No space left on device; free some space" in message
    assert volproc.run(tables).outputs["out.h5"]["bytes_written"] < data.nbytes
    assert_same_bits(read_dataset("out.h5"), data[::-1])


def test_an_input_that_is_truncated_is_named(volproc):
    cold_input()
    process = volproc.start(job(FLIP), env=interpose("direct fetch */in.h5", gate="gate"))
    process.wait_until(Path("gate").exists)
    os.truncate("in.h5", 5000)
    os.remove("gate")
    assert "truncated" in only_error(process.wait(status=1))


@pytest.mark.parametrize("signal", [SIGUSR1, SIGKILL])
def test_cached_and_uncached_runs_continue_each_other(volproc, signal):
    data = cold_input()
    filling = job(FLIP, run={"host_memory": "12MiB", "cache": "fill"})
    journal = {"VOLPROC_JOURNAL_SECONDS": 0.001}
    volproc.run(filling, env=interpose("map pages", 6, signal=signal) | journal, status=None)
    bypassing = job(FLIP, run={"host_memory": "20MiB"})
    env = interpose("direct write *.partial", 12, signal=signal) | journal
    volproc.run(bypassing, env=env, status=None)
    assert "out.h5" not in pieces()
    record = volproc.run(job(FLIP, run=SMALL_BLOCKS), ranks=2).outputs["out.h5"]
    assert record["bytes_written"] < data.nbytes or signal == SIGKILL
    assert_same_bits(read_dataset("out.h5"), data[::-1])


@pytest.mark.parametrize("ranks", [1, 3])
def test_chunks_that_the_device_codes_bypass_the_cache(device_volproc, ranks):
    data = cold_input((36, 999, 1001), "uint16", chunks=(1, 999, 1001), shuffle=True)
    output = {"file": "out.h5", "compression": "gzip", "chunks": [1, 999, 1001]}
    device_volproc.run(job(FLIP, output=output), ranks=ranks)
    assert is_bypassed("in.h5")
    assert cached_share("out.h5") < 0.5  # A few chunks are read back to check the index.
    assert_same_bits(read_dataset("out.h5"), data[::-1])
