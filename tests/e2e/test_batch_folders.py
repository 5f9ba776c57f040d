"""Batches and chains whose inputs or outputs are folders, or files that store no job."""

import errno
import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
import tifffile

from formats.folder_outputs import read_slices, read_zarr
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose

SCANS = random_data((3, 4, 6, 5), "uint16")
FLIP = [{"op": "flip", "axis": -1}]
FLIPPED = SCANS[..., ::-1]
SLICES = "s_{index:03}.tif"
LAST = {"file": "last.h5", "dataset": "/data"}


def read_raw(path):
    return np.fromfile(path, "<u2").reshape(SCANS.shape[1:])


# For each kind of output: its name in a job, what gets that name, and its reader.
OUTPUTS = {
    "zarr": ("mid/{stem}.zarr", "mid/{}.zarr", read_zarr),
    "slices": ("mid/{stem}/" + SLICES, "mid/{}", read_slices),
    "raw": ("mid/{stem}.raw", "mid/{}.raw", read_raw),
}


def flip_each(kind, **output):
    return job(FLIP, "scans/*.h5", {"file": OUTPUTS[kind][0], **output})


def stack(pattern):
    return job(input={"file": pattern, "join": "stack"}, output=LAST)


def copy(input, output):
    return job(input={"file": input}, output=output)


# Each way to read the output for scans/s1.h5, with the kind of that output and the values.
READERS = {
    "a store": ("zarr", copy("mid/s1.zarr/", LAST), FLIPPED[1]),
    "a join of stores": ("zarr", stack("mid/*.zarr"), FLIPPED),
    "a folder": ("slices", copy("mid/s1", LAST), FLIPPED[1]),
    "a join of folders": ("slices", stack("mid/*/"), FLIPPED),
    "a file inside": ("slices", copy("mid/s1/s_002.tif", LAST), FLIPPED[1, 2]),
    "a join inside": ("slices", stack("mid/s1/*.tif"), FLIPPED[1]),
    "a join inside each": ("slices", stack("**/s_003.tif"), FLIPPED[:, 3]),
}


@pytest.fixture(autouse=True)
def scans(volproc):
    for number, values in enumerate(SCANS):
        write_dataset(f"scans/s{number}.h5", values)
    os.mkdir("mid")


def statuses(result):
    return [output["status"] for output in result.report["outputs"]]


def check_outputs(kind):
    _, name, read = OUTPUTS[kind]
    names = [name.format(f"s{number}") for number in range(3)]
    assert sorted(map(str, Path("mid").iterdir())) == names
    assert_same_bits(np.stack([read(name) for name in names]), FLIPPED)


@pytest.mark.parametrize("way", READERS)
def test_every_guard_sees_into_folders(volproc, way):
    kind, reader, expected = READERS[way]
    writer = flip_each(kind)
    assert "shards do not wait" in volproc.run(writer, reader, "--shard", "0/3", status=2).stderr

    os.rename("scans/s1.h5", "saved")
    Path("scans/s1.h5").write_text("not HDF5")
    result = volproc.run(writer, reader, status=1)
    assert "failed to make 'mid/s1" in result.outputs["last.h5"]["error"]
    os.rename("saved", "scans/s1.h5")
    volproc.run(writer, reader, "--skip-existing")
    assert_same_bits(read_dataset("last.h5"), expected)

    result = volproc.run(reader, writer, "--overwrite", status=2)
    assert "a later job would write it" in result.stderr


@pytest.mark.parametrize(("kind", "pattern"), [("zarr", "mid/*.zarr"), ("slices", "mid/*/")])
def test_a_batch_reads_the_folders_of_an_earlier_one(volproc, kind, pattern):
    os.rename("scans/s2.h5", "scans/s2_0.65um.h5")
    back = job(FLIP, {"file": pattern}, {"file": "{parent}_{stem}.h5", "dataset": "/data"})
    volproc.run(flip_each(kind), back, ranks=2)
    for stem, values in zip(["s0", "s1", "s2_0.65um"], SCANS, strict=True):
        assert_same_bits(read_dataset(f"mid_{stem}.h5"), values)


def test_a_batch_cannot_list_what_a_folder_is_yet_to_hold(volproc):
    result = volproc.run(flip_each("slices"), copy("mid/s1/*.tif", "{stem}.h5"), status=2)
    assert "has yet to write" in result.stderr
    volproc.run(flip_each("slices"), copy("**/s1.h5", LAST))
    assert_same_bits(read_dataset("last.h5"), SCANS[1])


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        (copy("mid/s1", "mid/s1/all.tif"), "one lies inside the other"),
        (copy("mid/s1/s_000.tif", "mid/s1/" + SLICES), "one lies inside the other"),
        (copy("mid/s1", "mid/" + SLICES), "one lies inside the other"),
        (copy("mid/s1/", "./mid/s1/" + SLICES), "would be lost"),
        (stack("mid/s1/*.tif") | {"output": {"file": "mid/s1/" + SLICES}}, "would replace it"),
        (stack("mid/*/") | {"output": {"file": "mid/s1/" + SLICES}}, "would replace it"),
        (copy("mid/s1", {"file": "a.zarr", "preview": "a.zarr/a.png"}), "inside its output"),
        (copy("mid/s1", {"file": "a.zarr", "preview": "mid/s1/a.png"}), "inside the other"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_inputs_and_outputs_do_not_lie_inside_each_other(volproc, tables, words):
    Path("mid/s1").mkdir()
    for number, frame in enumerate(SCANS[1]):
        tifffile.imwrite(f"mid/s1/s_{number:03}.tif", frame)
    assert words in volproc.run("plan", tables, status=2).stderr
    assert words in volproc.run(tables, "--overwrite", status=2).stderr
    assert_same_bits(read_slices("mid/s1"), SCANS[1])


@pytest.mark.parametrize("kind", OUTPUTS)
def test_a_stopped_batch_knows_its_own_outputs(volproc, kind):
    batch = flip_each(kind, preview="{stem}.png")
    assert json.loads(volproc.run("plan", batch, "--json").stdout)["inputs"] == 3
    volproc.run(batch | {"step": []})
    stop = interpose("fetch */scans/s1.h5", errno=errno.EIO, signal=signal.SIGUSR1)
    older = Path("s2.png").read_bytes()
    volproc.run(batch, "--overwrite", env=stop, status=75)
    assert statuses(volproc.run(batch, "--overwrite")) == ["skipped", "done", "done"]
    check_outputs(kind)
    assert Path("s2.png").read_bytes() != older
    assert statuses(volproc.run(batch, "--skip-existing")) == ["skipped"] * 3


@pytest.mark.parametrize("call", ["rename *s1.raw*", "remove *s1.raw.partial.state"])
def test_a_killed_batch_knows_an_output_that_stores_no_job(volproc, call):
    volproc.run(flip_each("raw"), env=interpose(call, signal=signal.SIGKILL), status=None)
    if call.startswith("remove"):  # So it is when the kill comes just after that call.
        os.remove("mid/s1.raw.partial.state")
    volproc.run(flip_each("raw"))
    check_outputs("raw")


def test_a_stopped_batch_does_not_take_its_own_slices_for_inputs(volproc):
    for number, values in enumerate(SCANS):
        tifffile.imwrite(f"t{number}.tif", values, photometric="minisblack")
    batch = job(FLIP, {"file": "**/*.tif"}, "mid/{stem}/" + SLICES)
    volproc.run(batch, env=interpose("rename *t1*", signal=signal.SIGKILL), status=None)
    assert len(statuses(volproc.run(batch))) == 3
    assert_same_bits(read_slices("mid/t1"), FLIPPED[1])


def test_a_join_of_folders_refuses_an_unfinished_one(volproc):
    kill = interpose("rename *s2*", signal=signal.SIGKILL)
    volproc.run(flip_each("slices"), env=kill, status=None)
    for pattern in ("mid/*/", "mid/*/*.tif"):
        assert "has not finished 'mid/s2'" in volproc.run(stack(pattern), status=2).stderr


def test_info_counts_a_stores_absent_chunks(volproc):
    write_dataset("in.h5", np.pad(np.ones((2, 4), "uint8"), [(0, 6), (0, 4)]))
    volproc.run(job(output={"file": "a.zarr", "chunks": [2, 4], "shards": [4, 8]}))
    listing = json.loads(volproc.run("info", "a.zarr", "--json").stdout)
    (array,) = listing["datasets"]
    assert (listing["format"], array["shape"], array["dtype"]) == ("zarr", [8, 8], "uint8")
    assert (array["chunks"], array["shards"], array["absent_chunks"]) == ([2, 4], [4, 8], 7)
    table = volproc.run("info", "a.zarr").stdout
    assert "shards of 4 x 8" in table and "lacks 7 of its 8 chunks" in table
