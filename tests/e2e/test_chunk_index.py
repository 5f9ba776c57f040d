"""Where HDF5 does not index chunks in place as expected, they are copied into a fresh file."""

import errno
from pathlib import Path
from signal import SIGKILL

import h5py
import pytest

from faults import only_error
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose, pieces

GZIP = {"chunks": [3, 16, 50], "compression": "gzip"}
COPIED = "copied into a new file"


def flip_job(**output):
    return job([{"op": "flip", "axis": 0}], output={"file": "out.h5", **(output or GZIP)})


@pytest.fixture
def flipped(volproc):
    data = random_data((6, 20, 50), "float32")
    write_dataset("in.h5", data)
    return data[::-1]


def assert_finished(flipped):
    assert_same_bits(read_dataset("out.h5"), flipped)
    assert pieces() == ["out.h5"]


def test_chunks_are_normally_not_copied(volproc, flipped):
    assert COPIED not in volproc.run(flip_job(), env=interpose()).stderr
    assert_finished(flipped)


@pytest.mark.parametrize(
    ("output", "ranks", "apart"), [({"chunks": [2, 7, 11]}, 1, False), (GZIP, 2, True)]
)
def test_hdf5_that_buffers_chunks(volproc, flipped, output, ranks, apart):
    """Such a library would write over the chunk that it is asked to adopt."""
    env = interpose(hdf5_buffers=True, apart=apart)
    assert COPIED in volproc.run(flip_job(**output), ranks=ranks, env=env).stderr
    assert_finished(flipped)


def test_fresh_file_keeps_user_block_and_attributes(volproc):
    data = random_data((6, 20, 50), "uint16")
    with h5py.File("in.h5", "w", userblock_size=512) as file:
        file.create_dataset("data", data=data).attrs["units"] = "counts"
    with open("in.h5", "r+b") as file:
        file.write(b"a user block")
    assert COPIED in volproc.run(flip_job(), env=interpose(hdf5_buffers=True)).stderr
    assert_finished(data[::-1])
    assert Path("out.h5").read_bytes().startswith(b"a user block")
    with h5py.File("out.h5") as file:
        assert (file["data"].attrs["units"], file["data"].compression) == ("counts", "gzip")


def test_index_that_fails_its_audit(volproc, flipped):
    """Spoils the file between the building of its index and the check."""
    env = interpose("sync *.partial", at=2, gate="gate") | {"VOLPROC_JOURNAL_SECONDS": "inf"}
    process = volproc.start(flip_job(), env=env)
    process.wait_until(Path("gate").exists)
    content = bytearray(Path("out.h5.partial").read_bytes())
    content[content.rindex(b"TREE\x01\x00") + 24] ^= 1  # The size of a leaf's first chunk.
    Path("out.h5.partial").write_bytes(content)
    Path("gate").unlink()
    warnings = process.wait().stderr
    assert "does not find chunk 0" in warnings and COPIED in warnings
    assert_finished(flipped)


@pytest.mark.parametrize(
    ("call", "at"),
    [
        ("write *.rebuilt", 1),
        ("write *.rebuilt", 3),
        ("sync *.rebuilt", 1),
        ("rename *.rebuilt", 1),
        ("remove *.journal.0", 1),  # From here on, the fresh file has the output's name.
        ("remove *.head", 1),
        ("remove *.state", 1),
    ],
)
def test_kill_loses_no_block(volproc, flipped, call, at):
    env = interpose(call, at, signal=SIGKILL, hdf5_buffers=True)
    volproc.run(flip_job(), env=env, status=-SIGKILL)
    assert Path("out.h5").exists() == call.startswith("remove")
    # The next run indexes in place, so it would show any damage to the chunks. A worker that
    # fetched from the input would mean that a block is made again.
    volproc.run(flip_job(), env=interpose("fetch */in.h5", signal=SIGKILL))
    assert_finished(flipped)


@pytest.mark.parametrize(
    ("call", "at", "buffers"),
    [
        ("read *.partial", 1, False),
        ("sync *.partial", 2, False),
        ("write *.rebuilt", 3, True),
        ("sync *.rebuilt", 1, True),
        ("read *.rebuilt", 1, True),
    ],
)
def test_disk_error_is_reported_as_such(volproc, flipped, call, at, buffers):
    env = interpose(call, at, errno=errno.EIO, hdf5_buffers=buffers)
    result = volproc.run(flip_job(), env=env | {"VOLPROC_JOURNAL_SECONDS": "inf"}, status=1)
    assert "Input/output error" in only_error(result)
    assert (COPIED in result.stderr) == buffers
    assert not {"out.h5", "out.h5.partial.rebuilt"} & set(pieces())
    volproc.run(flip_job(), env=interpose("fetch */in.h5", signal=SIGKILL))
    assert_finished(flipped)
