"""Pins format 1 of a partial output, as docs/developers/partial-outputs.md describes it.

If this fails, partial outputs that users already have would no longer continue. Change no number
here: raise PIECES_FORMAT, keep reading format 1, and pin the new format beside it.
"""

import os
import struct
import zlib
from pathlib import Path
from signal import SIGUSR1

import h5py
import numpy as np
import pytest

from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose, pieces

HASH_START = 0xCBF29CE484222325
RUN = 0x0123456789ABCDEF
INPUT_FINGERPRINT = 0x6543469B88CB1A0E
PLAIN_JOB_FINGERPRINT, GZIP_JOB_FINGERPRINT = 0x5F6C8C9837D9361B, 0xE53768D35A397D80
CLIP_JOB_FINGERPRINT = 0x31429C0D7A1ED306  # As release 0.1.0 stored it for CLIP.
CLIP = {"op": "clip", "max": 1e300}
STEPS = [{"op": "flip", "axis": 0}, {"op": "add", "value": 0.5}]
DATA = np.arange(4 * 5 * 6, dtype="<f4").reshape(4, 5, 6)
STORED = np.full((1, 5, 6), -7, "<f4")  # No run would compute this, so it shows what was kept.
LAYOUT = [3, 9, 1, 1, 1, 4, 5, 6]  # Three axes of float32.


def words(*values):
    return struct.pack(f"<{len(values)}q", *((v + 2**63) % 2**64 - 2**63 for v in values))


def fnv(data, state=HASH_START):
    for byte in data:
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return state


def sealed(data, state=HASH_START):
    return data + words(fnv(data, state))


def write_input():
    write_dataset("in.h5", DATA)
    os.truncate("in.h5", 65536)
    os.utime("in.h5", ns=(0, 1_700_000_000_123_000_000))


def write_state(job_fingerprint, layout, offset, size):
    fields = [1, RUN, job_fingerprint, INPUT_FINGERPRINT, fnv(words(*layout)), 2, 0, 0]
    fields += [offset, size, 0, 0, 0, 0]
    Path("out.h5.partial.state").write_bytes(sealed(b"VPSTATE\n" + words(*fields)))


def write_journal(rank, layout, records):
    identity = fnv(words(*layout, RUN, -1, rank))
    content = b"".join(sealed(words(*record), identity) for record in records)
    Path(f"out.h5.partial.journal.{rank}").write_bytes(b"VPJOURN\n" + words(1, identity) + content)


def slice_record(z, saturated=0, non_finite=0):
    return [1, 0, 0, 0, z, 0, 0, 1, 1, 1, 1, 5, 6, saturated, non_finite]


def check_continued(volproc, **output):
    record = volproc.run(job(STEPS, output={"file": "out.h5", **output})).outputs["out.h5"]
    expected = DATA[::-1] + np.float32(0.5)
    expected[[0, 2]] = STORED
    assert_same_bits(read_dataset("out.h5"), expected)
    assert (record["saturated"], record["non_finite"]) == (3, 4)
    assert pieces() == ["out.h5"]


def write_contiguous_pieces(job_fingerprint):
    write_input()
    with h5py.File("out.h5.partial", "w") as file:
        offset = file.create_dataset("data", data=STORED.repeat(4, 0)).id.get_offset()
    write_state(job_fingerprint, LAYOUT, offset, os.path.getsize("out.h5.partial"))
    write_journal(0, LAYOUT, [slice_record(0, saturated=3)])
    write_journal(1, LAYOUT, [slice_record(2, non_finite=4)])


def test_contiguous_output(volproc):
    write_contiguous_pieces(PLAIN_JOB_FINGERPRINT)
    check_continued(volproc)


def test_float32_work_of_a_job_that_needs_float64_is_begun_again(volproc):
    """Release 0.1.0 computed this job in float32, so none of its voxels may be kept."""
    write_contiguous_pieces(CLIP_JOB_FINGERPRINT)
    result = volproc.run(job([CLIP]))
    assert "0.1.0 began 'out.h5.partial' with other values" in result.stderr
    assert_same_bits(read_dataset("out.h5"), DATA)
    assert pieces() == ["out.h5"]


def test_float32_work_of_another_job_or_input_is_refused_for_that_cause(volproc):
    write_contiguous_pieces(CLIP_JOB_FINGERPRINT)
    before = pieces()
    assert "the job has changed" in volproc.run(job([CLIP | {"max": 1e299}]), status=2).stderr
    os.utime("in.h5")
    assert "an input has changed" in volproc.run(job([CLIP]), status=2).stderr
    assert pieces() == before


def write_compressed_pieces(last_chunk_in_spool):
    write_input()
    with h5py.File("out.h5.partial.head", "w") as file:
        file.create_dataset("data", DATA.shape, "<f4", chunks=(1, 5, 6), compression=1, shuffle=1)
    head = os.path.getsize("out.h5.partial.head")
    chunk = zlib.compress(STORED.view("u1").reshape(-1, 4).T.tobytes())
    Path("out.h5.partial").write_bytes(bytes(head) + chunk)
    Path("out.h5.partial.spool.1").write_bytes(bytes(11) + chunk)
    layout = [*LAYOUT, 1, 1, 1, 1, 5, 6, 1, 1]
    write_state(GZIP_JOB_FINGERPRINT, layout, head, head)
    write_journal(0, layout, [[2, 0, 0, head, len(chunk)], slice_record(0, saturated=3)])
    place = [2, 11] if last_chunk_in_spool else [0, head]
    write_journal(1, layout, [[2, 2, *place, len(chunk)], slice_record(2, non_finite=4)])


def test_compressed_output_with_a_spool(volproc):
    write_compressed_pieces(last_chunk_in_spool=True)
    check_continued(volproc, chunks=[1, 5, 6], compression="gzip")


def test_chunks_that_were_written_to_one_place_are_never_published(volproc):
    write_compressed_pieces(last_chunk_in_spool=False)
    with pytest.raises(AssertionError, match="two chunks were written to one place"):
        check_continued(volproc, chunks=[1, 5, 6], compression="gzip")
    assert not os.path.exists("out.h5")


STRIDE = {"op": "crop", "region": "1::2"}
RESCALE = {"op": "rescale", "percentiles": [1, 99]}
OBLIQUE = {"op": "rotate", "angle": 30, "about": [1, 1, 1]}


def stop_on_frames(volproc, steps, call, at):
    write_dataset("in.h5", random_data((64, 64, 64)), chunks=(1, 64, 64), compression="gzip")
    run = {"host_memory": "96KiB", "device_memory": "96KiB", "threads": 2}
    volproc.run(job(steps, run=run), env=interpose(call, at, signal=SIGUSR1), status=75)


@pytest.mark.parametrize(("steps", "number"), [([STRIDE, RESCALE], 2), ([RESCALE, STRIDE], 1)])
def test_notes_have_the_numbers_that_release_0_1_0_gave(volproc, steps, number):
    stop_on_frames(volproc, steps, "sync *.note.*", 1)
    assert f"out.h5.partial.note.{number}" in pieces()


def test_scratch_of_part_of_the_input_is_not_named_like_that_of_the_whole(volproc):
    """Release 0.1.0 kept all of the input in scratch file 0, whatever was cropped from it."""
    stop_on_frames(volproc, [STRIDE, OBLIQUE], "write *.scratch.?", 3)
    assert any(".scratch." in piece for piece in pieces())
    assert "out.h5.partial.scratch.0" not in pieces()
