"""Inputs that another program is still writing, or that a writer left open when it died."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import random_data, write_dataset
from reading import Input, check_errors, check_reads, refusal

DATA = random_data((2, 5, 7), "uint16")
HEED_LOCKS = {"HDF5_USE_FILE_LOCKING": None}

# Makes every file system look like NFS, where a node cannot see who has a file open.
FAKE_NFS = """
#include <string.h>
#include <sys/statfs.h>
int fstatfs(int file, struct statfs *status) {
    memset(status, 0, sizeof *status);
    status->f_type = 0x6969;
    return 0;
}
int fstatfs64(int, struct statfs *) __attribute__((alias("fstatfs")));
"""


def start_scan(path, **options):
    """An open SWMR file, whose second frame lies past the end that its superblock records."""
    file = h5py.File(path, "w", libver="latest", **options)
    frame = DATA.shape[1:]
    dataset = file.create_dataset(
        "data", data=DATA[:1], chunks=(1, *frame), maxshape=(None, *frame)
    )
    file.swmr_mode = True
    dataset.resize(2, axis=0)
    dataset[1] = DATA[1]
    dataset.flush()
    return file


def abandon_scan(path, age=0, **options):
    """A copy of an open file has the bytes that its writer would leave if it were killed."""
    with start_scan("open.tmp", **options):
        shutil.copy("open.tmp", path)
    os.utime(path, (time.time() - age,) * 2)
    with pytest.raises(OSError, match="already open for write"):
        h5py.File(path, "r", locking=True)


def ways_to_reach(scan):
    """Inputs that have the file behind them, each with its values."""
    layout = h5py.VirtualLayout(DATA.shape, DATA.dtype)
    layout[:] = h5py.VirtualSource(scan, "data", DATA.shape)
    with h5py.File("master.h5", "w") as file:
        file["link"] = h5py.ExternalLink(scan, "/data")
        file.create_virtual_dataset("virtual", layout)
    write_dataset("scan1.h5", DATA)
    return [
        (Input(scan), DATA),
        (Input("master.h5", "/link"), DATA),
        (Input("master.h5", "/virtual"), DATA),
        (Input("scan*.h5", join="stack"), np.stack([DATA, DATA])),
    ]


@pytest.fixture
def on_nfs():
    compile = ["gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", "nfs.so"]
    subprocess.run(compile, input=FAKE_NFS, text=True, check=True)
    return HEED_LOCKS | {"LD_PRELOAD": Path("nfs.so").resolve()}


@pytest.fixture
def on_local_disk():
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", "."], text=True).strip()
    if kind not in ("ext2/ext3", "xfs", "btrfs", "tmpfs", "overlayfs"):
        pytest.skip(f"on {kind}, the kernel cannot tell who has a file open")
    return HEED_LOCKS


@pytest.mark.parametrize("user_block", [0, 2048])
def test_a_live_swmr_file_is_refused_behind_any_input(volproc, user_block):
    inputs = ways_to_reach("scan2.h5")
    with start_scan("scan2.h5", userblock_size=user_block):
        words = ["scan2.h5", "open for writing"]
        check_errors(volproc, [(input, words) for input, _ in inputs], env=HEED_LOCKS)
    assert "warning" not in check_reads(volproc, inputs, split=False, env=HEED_LOCKS).stderr


def test_a_live_swmr_file_is_read_with_a_warning_when_asked(volproc):
    with start_scan("in.h5"):
        environment = {"HDF5_USE_FILE_LOCKING": "FALSE"}
        result = check_reads(volproc, [(Input("in.h5"), DATA)], split=False, env=environment)
    assert "'in.h5' is marked as open for writing" in result.stderr


@pytest.mark.parametrize("user_block", [0, 2048])
def test_a_file_whose_writer_died_long_ago_is_read_behind_any_input(volproc, user_block):
    abandon_scan("scan2.h5", age=3600, userblock_size=user_block)
    result = check_reads(volproc, ways_to_reach("scan2.h5"), split=False, env=HEED_LOCKS)
    assert "scan2.h5" in result.stderr and "may be incomplete" in result.stderr


def test_on_a_local_disk_the_age_of_a_file_does_not_matter(volproc, on_local_disk):
    with start_scan("idle.h5"):
        os.utime("idle.h5", (0, 0))
        assert "in another program" in refusal(volproc, Input("idle.h5"), env=on_local_disk)
    abandon_scan("dead.h5")
    result = check_reads(volproc, [(Input("dead.h5"), DATA)], split=False, env=on_local_disk)
    assert "'dead.h5' was never closed" in result.stderr


def test_on_a_network_file_system_the_age_of_a_file_decides(volproc, on_nfs):
    abandon_scan("new.h5")
    assert "changed in the last 60 s" in refusal(volproc, Input("new.h5"), env=on_nfs)
    abandon_scan("old.h5", age=120)
    result = check_reads(volproc, [(Input("old.h5"), DATA)], split=False, env=on_nfs)
    assert "'old.h5' is marked as open for writing" in result.stderr


def test_a_join_of_many_marked_files_does_not_warn_of_each(volproc):
    for number in range(5):
        abandon_scan(f"scan{number}.h5", age=3600)
    expected = [(Input("scan*.h5", join="stack"), np.stack([DATA] * 5))]
    result = check_reads(volproc, expected, split=False, env=HEED_LOCKS)
    assert result.stderr.count("warning") == 2 and "scan0.h5" in result.stderr
