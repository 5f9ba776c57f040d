"""Runs on mocks of NFS, Lustre and BeeGFS: stale caches, locks of one node, and stripes."""

import errno
from pathlib import Path
from signal import SIGKILL, SIGUSR1

import h5py
import pytest

from faults import only_error
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import pieces
from network_disk import BEEGFS, EXT4, LUSTRE, NFS, network_disk, plain_layout, progressive_layout

FLIP = [{"op": "flip", "axis": 0}]
RESLICE = [{"op": "transpose", "axes": [1, 0, 2]}]
SMALL_BLOCKS = {"host_memory": "96KiB", "device_memory": "96KiB", "threads": 2}
GZIP = {"chunks": (1, 61, 63), "compression": "gzip"}
STORAGES = pytest.mark.parametrize("storage", [{}, GZIP], ids=["contiguous", "spooled"])
GIB = 1 << 30


def write_input(**options):
    """No slice is a whole number of pages, so the blocks of different nodes share pages."""
    data = random_data((61, 61, 63))
    write_dataset("in.h5", data, **options)
    return data


def small_job(steps=FLIP, input="in.h5", file="out.h5", **output):
    return job(steps, input, {"file": file, **output}, run=SMALL_BLOCKS)


@pytest.mark.parametrize("no_locks", [False, True])
def test_nodes_read_the_scratch_that_others_wrote(volproc, no_locks):
    data = write_input(**GZIP)
    env = network_disk(NFS, caches=True, no_locks=no_locks)
    result = volproc.run(small_job(RESLICE, **GZIP), ranks=3, env=env)
    assert result.outputs["out.h5"]["passes"] == 2
    assert_same_bits(read_dataset("out.h5"), data.transpose(1, 0, 2))
    assert pieces() == ["out.h5"]


@STORAGES
def test_a_preview_and_a_later_job_read_the_output_that_others_wrote(volproc, storage):
    data = write_input()
    jobs = [small_job(preview="nfs.png", **storage), small_job(RESLICE, "out.h5", "later.h5")]
    volproc.run(*jobs, ranks=3, env=network_disk(NFS, caches=True))
    assert_same_bits(read_dataset("out.h5"), data[::-1])
    assert_same_bits(read_dataset("later.h5"), data[::-1].transpose(1, 0, 2))
    volproc.run(small_job(preview="local.png", **storage), "--overwrite")
    assert Path("nfs.png").read_bytes() == Path("local.png").read_bytes()


def test_the_first_node_sees_what_the_others_made_of_a_batch(volproc):
    scans = random_data((3, 4, 5))
    for number, scan in enumerate(scans):
        write_dataset(f"scan{number}.h5", scan)
    volproc.run(
        job(FLIP, "scan*.h5", "flipped-{stem}.h5"), ranks=3, env=network_disk(NFS, caches=True)
    )
    for number, scan in enumerate(scans):
        assert_same_bits(read_dataset(f"flipped-scan{number}.h5"), scan[::-1])
    assert not list(Path().glob("*.partial*"))


def test_a_continued_run_reads_the_journals_that_others_went_on_with(volproc):
    data = write_input()
    stop = network_disk(NFS, caches=True, call="write *.spool.1", rank=1, signal=SIGUSR1)
    volproc.run(small_job(**GZIP), ranks=2, env=stop, status=75)
    result = volproc.run(small_job(**GZIP), ranks=3, env=network_disk(NFS, caches=True))
    assert result.outputs["out.h5"]["blocks_resumed"] > 0
    assert_same_bits(read_dataset("out.h5"), data[::-1])


@pytest.mark.parametrize(
    ("magic", "io"),
    [(NFS, "direct"), (EXT4, "direct"), (LUSTRE, "direct"), (BEEGFS, "collective")],
    ids=["NFS", "a disk that the first node exports", "Lustre", "BeeGFS"],
)
def test_auto_leaves_only_other_file_systems_to_mpi_io(volproc, magic, io):
    data = write_input()
    result = volproc.run(small_job(), ranks=2, env=network_disk(magic))
    assert result.outputs["out.h5"]["io"] == io
    assert_same_bits(read_dataset("out.h5"), data[::-1])


@pytest.mark.parametrize("magic", [LUSTRE, BEEGFS], ids=["Lustre", "BeeGFS"])
def test_locks_of_one_node_let_no_second_run_take_over(volproc, magic):
    data = write_input()
    paused = network_disk(magic, local_locks=True, call="sync *.partial", gate="gate")
    first = volproc.start(small_job(), env=paused)
    first.wait_until(Path("gate").exists)
    env = network_disk(magic, local_locks=True)
    assert "another run" in only_error(volproc.run(small_job(), "--overwrite", env=env, status=2))
    Path("gate").unlink()
    first.wait()
    assert_same_bits(read_dataset("out.h5"), data[::-1])
    assert pieces() == ["out.h5"]


def test_a_killed_run_has_no_heartbeat_and_is_taken_over(volproc):
    data = write_input()
    kill = network_disk(BEEGFS, local_locks=True, call="write *.partial", at=2, signal=SIGKILL)
    volproc.run(small_job(), env=kill, status=-SIGKILL)
    volproc.run(small_job(), env=network_disk(BEEGFS, local_locks=True))
    assert_same_bits(read_dataset("out.h5"), data[::-1])
    assert pieces() == ["out.h5"]


@pytest.mark.parametrize(
    "hints",
    [{"striping_factor": 4, "striping_unit": 65536}, {"stripe_width": 4, "stripe_size": 65536}],
    ids=["standard", "Open MPI"],
)
def test_hints_on_striping_go_to_mpi_in_both_spellings(volproc, hints):
    write_input()
    given = volproc.run(small_job(hints=hints), env=network_disk(LUSTRE)).stdout.splitlines()
    assert {"hint striping_factor = 4", "hint stripe_width = 4"} <= set(given)
    assert {"hint striping_unit = 65536", "hint stripe_size = 65536"} <= set(given)


@pytest.mark.parametrize(
    "layout",
    [
        plain_layout(4, 3 << 16),
        progressive_layout(
            (0, plain_layout(1, 1 << 16)),
            (1 << 16, plain_layout(4, 3 << 16)),
            (GIB, plain_layout(8)),
        ),
    ],
    ids=["plain", "progressive"],
)
def test_voxels_start_on_the_stripe_that_the_file_really_has(volproc, layout):
    write_dataset("in.h5", random_data((32, 128, 128)))
    ignored = {"striping_unit": 1 << 17}
    tables = job(FLIP, output={"file": "out.h5", "hints": ignored})
    assert "stripe" not in volproc.run(tables, env=network_disk(LUSTRE, layout=layout)).stderr
    with h5py.File("out.h5") as file:
        assert file["data"].id.get_offset() == 3 << 16


def write_sparse_input(side, **options):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("data", (side, side, side), "uint8", **options)


@pytest.mark.parametrize(
    ("side", "layout", "warns"),
    [
        (2048, plain_layout(1), True),
        (512, plain_layout(1), False),
        (2048, plain_layout(2), False),
        (2048, progressive_layout((0, plain_layout(1)), (GIB, plain_layout(0xFFFF))), False),
        (2048, progressive_layout((0, plain_layout(1)), (64 * GIB, plain_layout(4))), True),
        (2048, progressive_layout((0, plain_layout(1)))[:60], False),
    ],
    ids=["one stripe", "small", "two stripes", "widens", "widens too late", "cut short"],
)
def test_a_large_output_on_one_stripe_gets_a_warning(volproc, side, layout, warns):
    write_sparse_input(side)
    env = network_disk(LUSTRE, layout=layout)
    tables = job(FLIP, run={"host_memory": "16MiB", "device_memory": "16MiB"})
    result = volproc.run(tables, "--time-limit", 0, env=env, status=75)
    assert ("lfs setstripe" in result.stderr) == warns


def test_a_large_scratch_file_on_one_stripe_gets_a_warning_and_its_limit_a_remedy(volproc):
    write_sparse_input(2048, chunks=(1, 2048, 2048), compression="gzip")
    with h5py.File("in.h5", "a") as file:
        file["data"][0] = 1
        _, frame = file["data"].id.read_direct_chunk((0, 0, 0))
        for number in range(1, 2048):
            file["data"].id.write_direct_chunk((number, 0, 0), frame)
    Path("fast").mkdir()
    run = {"host_memory": "64MiB", "device_memory": "64MiB", "scratch": "fast"}
    output = {"file": "out.h5", "chunks": [1, 2048, 2048], "compression": "gzip"}
    full = {"call": "write */fast/*", "at": 2, "errno": errno.EFBIG}
    env = network_disk(LUSTRE, layout=plain_layout(1), **full)
    result = volproc.run(job(RESLICE, output=output, run=run), env=env, status=1)
    assert f"lfs setstripe -c 16 '{Path('fast').resolve()}'" in result.stderr
    assert "lfs setstripe" in only_error(result)
