"""On Lustre and GPFS, ranks on several nodes write compressed chunks straight into the output."""

import os
from signal import SIGKILL, SIGUSR1

import h5py
import numpy as np
import pytest

from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import pieces
from network_disk import LUSTRE, NFS, network_disk, plain_layout

GPFS = 0x47504653
STRIPE = 1024
SMALL_BLOCKS = {"host_memory": "64KiB", "device_memory": "64KiB", "threads": 2}
FLIP = job(
    [{"op": "flip", "axis": 0}],
    output={"file": "out.h5", "chunks": (1, 20, 31), "compression": "gzip"},
    run=SMALL_BLOCKS,
)


def lustre(**interposed):
    return network_disk(LUSTRE, layout=plain_layout(4, STRIPE), **interposed)


def write_input(slices=1500, empty_slices=0):
    data = random_data((slices, 20, 31), "uint16")
    data[:empty_slices] = 0
    write_dataset("in.h5", data)
    return data


def stored_chunks():
    chunks = []
    with h5py.File("out.h5") as file:
        file["data"].id.chunk_iter(chunks.append)
    return np.array(sorted((chunk.byte_offset, chunk.size) for chunk in chunks))


@pytest.mark.parametrize("magic", [LUSTRE, GPFS], ids=["Lustre", "GPFS"])
def test_chunks_are_written_once(volproc, magic):
    data = write_input()
    result = volproc.run(FLIP, ranks=3, env=network_disk(magic))
    assert_same_bits(read_dataset("out.h5"), data[::-1])
    assert result.outputs["out.h5"]["bytes_written"] == stored_chunks()[:, 1].sum()
    assert pieces() == ["out.h5"]


@pytest.mark.parametrize("empty_slices", [0, 4000], ids=["even", "two ranks have little"])
def test_extents_start_on_stripes_and_waste_little(volproc, empty_slices):
    data = write_input(6000, empty_slices)
    volproc.run(FLIP, ranks=3, env=lustre())
    assert_same_bits(read_dataset("out.h5"), data[::-1])
    offsets, sizes = stored_chunks().T
    gaps = offsets[1:] - (offsets + sizes)[:-1]
    assert np.count_nonzero(offsets[1:][gaps > 0] % STRIPE == 0) >= 2
    # The loss depends on the order of the ranks' claims. An extent of 16 batches or stripes loses
    # less than one at its end and one before its start, and holds at least 15.
    assert gaps.sum() < 2 / 15 * sizes.sum()


@pytest.mark.parametrize("signal", [SIGUSR1, SIGKILL], ids=["stopped", "killed"])
def test_a_run_continues_on_other_ranks(volproc, signal):
    data = write_input()
    env = lustre(call="write *.journal.1", rank=1, signal=signal)
    env["VOLPROC_JOURNAL_SECONDS"] = 0.001
    volproc.run(FLIP, ranks=3, env=env, status=75 if signal == SIGUSR1 else None)
    assert not os.path.exists("out.h5")
    volproc.run(FLIP, ranks=2, env=lustre())
    assert_same_bits(read_dataset("out.h5"), data[::-1])
    assert pieces() == ["out.h5"]


def test_spools_of_an_earlier_run_continue(volproc):
    data = write_input()
    stop = network_disk(NFS, call="write *.spool.1", rank=1, signal=SIGUSR1)
    volproc.run(FLIP, ranks=3, env=stop, status=75)
    result = volproc.run(FLIP, ranks=2, env=lustre())
    assert result.outputs["out.h5"]["blocks_resumed"] > 0
    assert_same_bits(read_dataset("out.h5"), data[::-1])
    assert pieces() == ["out.h5"]
