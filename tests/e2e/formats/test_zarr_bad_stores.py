"""A bad Zarr store gets one message that names the file and the cause, and leaves no output."""

import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from zarr_stores import (
    BLOSC,
    CRC32C,
    GZIP,
    LITTLE,
    ZSTD,
    codec,
    counts,
    describe_v2,
    describe_v3,
    sharding,
    write_group,
    write_v3,
)

from faults import MARKER, fault, only_error
from harness import assert_same_bits, job, read_dataset
from reading import Input, check_errors, flip_a_bit

BAD_VERSION_2 = [
    ({"filters": [{"id": "delta", "dtype": "<u2"}]}, 'codec "delta"'),
    ({"compressor": {"id": "bz2"}}, 'codec "bz2"'),
    ({"compressor": {"id": "zlib"}, "filters": [{"id": "zstd"}]}, '"zstd, zlib"'),
    ({"compressor": "gzip"}, "an object with an id"),
    ({"dtype": "<c8"}, '"<c8"'),
    ({"dtype": [["a", "<u2"]]}, "the type is"),
    ({"order": "K"}, 'order is "K"'),
    ({"dimension_separator": "_"}, "dimension_separator"),
    ({"chunks": [2]}, "chunks is [2]"),
    ({"chunks": [2, 0]}, "positive"),
    ({"shape": [4, -1]}, "shape is"),
    ({"shape": [1] * 7}, "7 axes"),
    ({"shape": [2**40, 2**40]}, "1 EiB"),
    ({"fill_value": 70000}, "fill_value is 70000"),
    ({"fill_value": "NaN"}, "fill_value"),
    ({"zarr_format": 1}, "zarr_format is 1"),
]
BAD_VERSION_3 = [
    ({"codecs": [codec("numcodecs.fixedscaleoffset"), LITTLE]}, "numcodecs.fixedscaleoffset"),
    ({"codecs": [GZIP, LITTLE]}, "codecs is"),
    ({"codecs": []}, "codecs is []"),
    ({"codecs": [codec("bytes", endian="middle")]}, '"middle"'),
    ({"codecs": [codec("transpose", order=[0, 0]), LITTLE]}, "permutation"),
    ({"codecs": [sharding((2, 2))]}, "divisor"),
    ({"codecs": [sharding((1, 3), [sharding((1, 1))])]}, "nested"),
    ({"codecs": [sharding((1, 3)), GZIP]}, 'whole shards "gzip"'),
    ({"codecs": [sharding((1, 3), index=[LITTLE, GZIP])]}, "index_codecs"),
    ({"codecs": [sharding((1, 1))], "chunks": (2000, 2000)}, "smaller shards"),
    ({"chunk_grid": {"name": "rectilinear"}}, '"rectilinear"'),
    ({"chunk_key_encoding": {"name": "hashed"}}, '"hashed"'),
    ({"storage_transformers": [{"name": "manifest"}]}, '"manifest"'),
    ({"offset": {"must_understand": True}}, '"offset"'),
    ({"dtype": "string"}, '"string"'),
    ({"node_type": "table"}, "node_type"),
]


def test_metadata_that_is_wrong_or_not_understood(volproc):
    cases = [
        (describe(f"{name}{i}", **changes), [f"{name}{i}/{file}", words])
        for name, describe, file, table in (
            ("two", describe_v2, ".zarray", BAD_VERSION_2),
            ("three", describe_v3, "zarr.json", BAD_VERSION_3),
        )
        for i, (changes, words) in enumerate(table)
    ]
    check_errors(volproc, cases)


def test_documents_that_cannot_be_read(volproc):
    texts = {"cut": '{"shape": [4', "list": "[]", "deep": "[" * 100000, "huge": ""}
    for name, text in texts.items():
        Path(name).mkdir()
        Path(name, "zarr.json").write_text(text)
    os.truncate("huge/zarr.json", 65 << 20)
    Path("bare.zarr").mkdir()
    words = {"cut": "not valid JSON", "list": "not a JSON object", "deep": "depth"}
    words |= {"huge": "limit", "bare.zarr": "hidden files"}
    check_errors(volproc, [(Input(name, None), [name, word]) for name, word in words.items()])


def test_names_that_lead_to_no_array(volproc):
    write_group("in.zarr")
    describe_v3("in.zarr/a")
    describe_v3("in.zarr/b")
    Path("in.zarr/b2").mkdir()
    cases = [
        (Input("in.zarr", None), ["no one obvious array", "/a, /b"]),
        (Input("in.zarr", "c"), ["no array '/c'", "/a, /b"]),
        (Input("in.zarr", "../in.zarr/a"), ["leads out"]),
        (Input("in.zarr", "c*", "stack"), ["matches 'c*'", "/a, /b"]),
        (Input("in.zarr", "b*", "stack"), ["in.zarr/b2", "has no zarr.json"]),
    ]
    check_errors(volproc, cases)


def test_damaged_chunks_and_shards(volproc):
    def cut(stored):
        return stored[:-9]

    shards, unchecked = sharding((4, 32)), sharding((4, 32), index=[LITTLE], location="start")
    damages = [
        ([LITTLE], cut, "size of a chunk"),
        ([LITTLE], lambda stored: b"", "size of a chunk"),
        ([LITTLE], lambda stored: stored * 3000, "far larger"),
        ([LITTLE, CRC32C], flip_a_bit, "CRC32C"),
        ([LITTLE, GZIP], flip_a_bit, "gzip"),
        ([LITTLE, ZSTD], cut, "zstd"),
        ([LITTLE, BLOSC], cut, "Blosc"),
        ([shards], cut, "checksum of its index"),
        ([shards], lambda stored: stored[:20], "shorter than its index"),
        ([unchecked], cut, "outside its data"),
        ([unchecked], lambda stored: b"\xff" * 8 + stored[8:], "outside its data"),
    ]
    cases = []
    for i, (codecs, damage, words) in enumerate(damages):
        input, _ = write_v3(f"{i}.zarr", counts((16, 64)), (8, 32), codecs)
        file = Path(f"{i}.zarr/c/1/0")
        file.write_bytes(damage(file.read_bytes()))
        cases.append((input, [str(file), words]))
    check_errors(volproc, cases)


def test_only_a_file_that_is_not_there_is_an_absent_chunk(volproc):
    inputs = [describe_v2(name) for name in ("link", "folder", "pipe")]
    os.symlink("not fetched yet", "link/0.1")
    os.mkdir("folder/0.1")
    os.mkfifo("pipe/0.1")
    check_errors(volproc, [(input, [f"{input.file}/0.1"]) for input in inputs])


def test_an_output_never_replaces_part_of_its_input(volproc):
    input, data = write_v3("in.zarr", counts((40, 40)), (2, 2))
    for output in ("in.zarr/zarr.json", "in.zarr/c/3/3", "in.zarr/c/3/4", "in.zarr/new.h5"):
        result = volproc.run(job([], vars(input), output), "--overwrite", status=2)
        assert f"'{output}'" in only_error(result)
    volproc.run(input.job("out.h5"))
    assert_same_bits(read_dataset("out.h5"), data)


# There are far more files than the sample that every run looks at.
DATA = counts((64, 64, 128))
JOB = Input("in.zarr", None).job("out.h5", threads=1, host_memory="128KiB")


def start_and_pause(volproc, codecs=(LITTLE,)):
    """Holds a run at its first read of one file, until the marker is removed."""
    write_v3("in.zarr", DATA, (2, 8, 64), codecs)
    process = volproc.start(JOB, env=fault(0, "wait", call="pread", file="c/9/0/0"))
    process.wait_until(MARKER.exists)
    return process


def overwrite_in_place(path):
    with open(path, "r+b") as file:
        file.write(b"\0\0")


@pytest.mark.parametrize("key", ["c/9/0/0", "c/20/3/1"], ids=["being read", "not read yet"])
@pytest.mark.parametrize("codecs", [[LITTLE], [sharding((1, 8, 64))]], ids=["chunk", "shard"])
def test_a_file_rewritten_mid_run(volproc, key, codecs):
    process = start_and_pause(volproc, codecs)
    overwrite_in_place(f"in.zarr/{key}")
    MARKER.unlink()
    assert f"'in.zarr/{key}' was changed" in only_error(process.wait(status=1))
    assert not list(Path().glob("out.h5*")), "the next run would not notice, and would continue"


@pytest.mark.parametrize("remove", [os.remove, lambda path: shutil.rmtree(Path(path).parent)])
def test_a_file_removed_mid_run_is_not_read_as_absent(volproc, remove):
    process = start_and_pause(volproc)
    remove("in.zarr/c/20/3/1")
    MARKER.unlink()
    assert "'in.zarr/c/20" in only_error(process.wait(status=1))
    assert not os.path.exists("out.h5")


def test_a_store_that_is_moved_away_is_not_read_as_empty(volproc):
    process = start_and_pause(volproc)
    os.rename("in.zarr", "away")
    MARKER.unlink()
    assert "any longer" in only_error(process.wait(status=1))
    os.rename("away", "in.zarr")
    volproc.run(JOB)
    assert_same_bits(read_dataset("out.h5"), DATA)


@pytest.mark.parametrize("change", ["nothing", "all values", "some files"])
def test_a_stopped_run_continues_only_with_the_same_store(volproc, change):
    process = start_and_pause(volproc)
    process.send_signal(signal.SIGUSR1)
    MARKER.unlink()
    process.wait(status=75)
    expected = DATA.copy()
    if change == "all values":
        expected[::2, ::8, ::64] = 0
        for path in Path("in.zarr/c").glob("*/*/*"):
            overwrite_in_place(path)
    elif change == "some files":
        expected[2:4] = 0
        shutil.rmtree("in.zarr/c/1")
    if change != "nothing":
        assert "--overwrite" in volproc.run(JOB, status=2).stderr
    volproc.run(JOB, *(["--overwrite"] if change != "nothing" else []), ranks=2)
    assert np.array_equal(read_dataset("out.h5"), expected)
