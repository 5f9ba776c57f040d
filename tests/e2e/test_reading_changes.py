"""An input that changes during a run, or between a stop and its continuation."""

import os
import shutil
import signal

import h5py
import numpy as np
import pytest

from faults import MARKER, fault, only_error
from harness import assert_same_bits, random_data, read_dataset, write_dataset
from reading import Input

DATA = random_data((64, 64, 128), "uint16") // 2
JOB = Input("in.h5").job("out.h5", threads=1, host_memory="128KiB")


def start_and_pause(volproc, **storage):
    """Holds a run over a virtual dataset at a read of its source, until the marker is removed."""
    write_dataset("source.h5", DATA, **storage)
    layout = h5py.VirtualLayout(DATA.shape, DATA.dtype)
    layout[:] = h5py.VirtualSource("source.h5", "data", DATA.shape)
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    # Opening the file takes fewer reads than this, and all of its blocks take more.
    pause = fault(0, "wait", call="pread", file="source.h5", skip=14)
    process = volproc.start(JOB, env=pause)
    process.wait_until(MARKER.exists)
    return process


@pytest.mark.parametrize(
    "storage",
    [
        {},
        {"chunks": (1, 64, 128), "compression": "gzip"},
        {"chunks": (1, 64, 128), "scaleoffset": 0},
    ],
    ids=["contiguous", "gzip", "left to HDF5"],
)
def test_a_source_truncated_mid_run(volproc, storage):
    process = start_and_pause(volproc, **storage)
    os.truncate("source.h5", os.path.getsize("source.h5") * 3 // 4)
    MARKER.unlink()
    message = only_error(process.wait(status=1))
    assert "source.h5" in message and "truncated" in message
    assert not os.path.exists("out.h5")


def test_a_source_rewritten_mid_run(volproc):
    process = start_and_pause(volproc)
    shutil.copy2("source.h5", "backup.h5")
    with h5py.File("source.h5", "r+") as file:
        file["data"][...] = 0
    MARKER.unlink()
    assert "'source.h5' was changed" in only_error(process.wait(status=1))
    assert not os.path.exists("out.h5")
    shutil.copy2("backup.h5", "source.h5")  # With its old time, so the run continues.
    volproc.run(JOB)
    assert_same_bits(read_dataset("out.h5"), DATA)


def test_a_run_is_not_continued_once_a_source_has_changed(volproc):
    process = start_and_pause(volproc)
    process.send_signal(signal.SIGUSR1)
    MARKER.unlink()
    process.wait(status=75)
    with h5py.File("source.h5", "r+") as file:
        file["data"][0] = 0
    assert "--overwrite" in volproc.run(JOB, status=2).stderr
    volproc.run(JOB, "--overwrite")
    assert_same_bits(read_dataset("out.h5"), np.concatenate([0 * DATA[:1], DATA[1:]]))
