"""A folder of TIFF files, or a pattern of them, is a stack whose slices only the workers open."""

import errno
import os
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from folder_outputs import read_folder
from tiff_files import need_imagecodecs, patch, tiff, write_slices, write_tiff

from cases import step
from faults import only_error
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose, pieces
from reading import Input, check_errors, check_reads, limit_open_files, refusal

DATA = random_data((12, 37, 45), "uint16")


def test_natural_order_among_other_files(volproc):
    write_slices("in", DATA)
    os.rename("in/s_11.tif", "in/s_11.TIFF")
    for name in ("Thumbs.db", "._s_1.tif", "scan.log", "preview.png"):
        Path("in", name).write_text("not a slice")
    os.mkdir("in/older.tif")
    cases = [(tiff("in"), DATA), (tiff("in/"), DATA), (tiff("in/s_*", "stack"), DATA)]
    cases.append((tiff("in/s_?.tif", "concatenate"), DATA[:10].reshape(-1, 45)))
    assert "not numbered as one series" in check_reads(volproc, cases).stderr


@pytest.mark.parametrize("first", range(3))
def test_each_slice_may_be_stored_in_its_own_way(volproc, first):
    need_imagecodecs()
    storages = [
        {},
        {"compression": "lzw", "predictor": 2, "rowsperstrip": 5},
        {"compression": "zstd", "tile": (16, 16)},
        {"byteorder": ">", "imagej": True},
        {"compression": "zlib", "rowsperstrip": 7, "bigtiff": True},
        {"ome": True},
    ]
    os.mkdir("in")
    for i, image in enumerate(DATA):
        tifffile.imwrite(f"in/{i}.tif", image, **storages[(first + i) % len(storages)])
    assert "warning" not in check_reads(volproc, [(tiff("in"), DATA)]).stderr


def test_slices_of_several_pages_or_samples(volproc):
    cases = []
    for pages in (2, 9):
        data = random_data((3, pages, 7, 9), "float32")
        for options in ({}, {"truncate": True}, {"compression": "zlib", "metadata": None}):
            folder = f"in{len(cases)}"
            cases += [write_slices(folder, data, **options), (tiff(f"{folder}/*", "stack"), data)]
    cases.append(write_slices("rgb", random_data((3, 7, 9, 3), "uint8"), photometric="rgb"))
    cases.append(write_slices("lone", DATA[:1]))
    check_reads(volproc, cases)


def test_a_list_of_slices_or_of_folders(volproc):
    write_slices("a.1", DATA[:6])
    write_slices("b.1", DATA[6:])
    cases = [
        (Input(["b.1/s_2.tif", "a.1/s_[01].tif"], None, "stack"), DATA[[8, 0, 1]]),
        (Input(["a.1", "b.1"], None, "stack"), DATA.reshape(2, 6, 37, 45)),
        (Input(["a.1", "b.1"], None, "concatenate"), DATA),
    ]
    check_reads(volproc, cases)


def test_a_gap_in_the_numbering_is_warned_of(volproc):
    write_slices("in", DATA)
    os.remove("in/s_9.tif")
    result = check_reads(volproc, [(tiff("in"), np.delete(DATA, 9, 0))], split=False)
    assert "gap between 'in/s_8.tif' and 'in/s_10.tif'" in result.stderr


def test_slices_as_operands(volproc):
    write_slices("in", DATA)
    write_tiff("dark.tif", DATA.min(0))
    steps = [step("subtract", file="dark.tif")]
    volproc.run(job(steps, {"file": "in"}, {"file": "out.h5", "dtype": "uint16"}))
    assert_same_bits(read_dataset("out.h5"), DATA - DATA.min(0))


def test_ten_thousand_slices_of_which_a_plan_opens_few(volproc):
    data = random_data((10_000, 4, 8), "uint16")
    write_tiff("model.tif", data[0])
    header = Path("model.tif").read_bytes().removesuffix(data[0].tobytes())
    os.mkdir("in")
    for i, image in enumerate(data):
        Path(f"in/{i}.tif").write_bytes(header + image.tobytes())
    inputs = [tiff("in"), tiff("in/*.tif", "stack")]
    check_reads(volproc, [(input, data) for input in inputs], False, **limit_open_files(1024))
    for input in inputs:
        volproc.run(
            "plan", input.job("planned.h5"), report=False, env=interpose("* *.tif", log="log")
        )
    assert 1 <= len(set(Path("log").read_text().splitlines())) <= 4


def test_only_the_first_rank_opens_files_to_plan(volproc):
    """The files after the first are cropped away, so the last rank has no other use for them."""
    mrcfile = pytest.importorskip("mrcfile", reason="mrcfile writes one of the inputs")
    data = random_data((3, 10, 6, 8), "uint16")
    write_slices("plain", data)
    write_slices("packed", data, compression="zlib")
    write_slices("mixed", data[:, 0])
    os.rename("mixed/s_1.tif", "mixed/s_1.tiff")
    os.mkdir("maps")
    for i, volume in enumerate(data):
        mrcfile.write(f"maps/s_{i}.mrc", volume)
    joined = data.reshape(30, 6, 8)
    cases = [
        (tiff("plain"), data),
        (tiff("packed/*", "stack"), data),
        (tiff("plain/*", "concatenate"), joined),
        (tiff("packed/*", "concatenate"), joined),
        (tiff("mixed/*", "stack"), data[:, 0]),
        (tiff("maps/*", "concatenate"), joined),
    ]
    wholes = [input.job(f"whole{i}.h5") for i, (input, _) in enumerate(cases)]
    volproc.run(*(work | {"run": {"host_memory": "256KiB"}} for work in wholes), ranks=2)
    for i, (_, expected) in enumerate(cases):
        assert_same_bits(read_dataset(f"whole{i}.h5"), expected)
    first = {"step": [step("crop", region=":1")]}
    starts = [input.job(f"start{i}.h5") | first for i, (input, _) in enumerate(cases)]
    volproc.run(*starts, ranks=2, env=interpose("* */s_?.*", rank=1, log="log"))
    read = Path("log").read_text().splitlines()
    assert read
    assert [line for line in read if "/s_0." not in line] == []


def truncate(name):
    os.truncate(name, os.path.getsize(name) - 9)


FAULTS = {
    "truncated": truncate,
    "header": lambda name: os.truncate(name, 0),
    "not a TIFF": lambda name: Path(name).write_bytes(bytes(os.path.getsize(name))),
    "45 x 37": lambda name: tifffile.imwrite(name, DATA[0].T),
    "int16": lambda name: tifffile.imwrite(name, DATA[0].astype("int16")),
    "2 x 37 x 45": lambda name: tifffile.imwrite(name, DATA[:2], metadata=None),
}


@pytest.mark.parametrize("ranks", [1, 3])
def test_an_odd_slice_is_named(volproc, ranks):
    expected = []
    for i, (cause, damage) in enumerate(FAULTS.items()):
        write_slices(f"in{i}", DATA)
        damage(f"in{i}/s_7.tif")
        words = [f"'in{i}/s_7.tif'", cause]
        expected += [(tiff(f"in{i}"), words), (tiff(f"in{i}/*", "stack"), words)]
    result = check_errors(volproc, expected, ranks=ranks)
    assert result.stderr.count("error:") <= len(expected) + 1


@pytest.mark.parametrize("output, ranks", [("out.h5", 1), ("out.zarr", 2)])
def test_an_odd_slice_that_is_met_late_leaves_nothing_in_the_way(volproc, output, ranks):
    data = random_data((60, 64, 64), "uint16")
    write_slices("in", data)
    FAULTS["not a TIFF"]("in/s_57.tif")
    budgets = {"host_memory": "256KiB", "device_memory": "256KiB", "threads": 2}
    work = job([], {"file": "in"}, {"file": output, "chunks": [1, 64, 64]}, run=budgets)
    # The odd slice may be read at the same time as those before it, so it must fail as they do.
    volproc.run(work, env=interpose("fetch */s_5?.tif", errno=errno.EIO), status=1)
    assert pieces("out"), "a failure of the storage may pass, so the work is kept"
    assert "'in/s_57.tif' is not a TIFF" in volproc.run(work, ranks=ranks, status=1).stderr
    assert pieces("out") == []
    tifffile.imwrite("in/s_57.tif", data[57])
    volproc.run(work, ranks=ranks)
    assert_same_bits(read_dataset(output) if output == "out.h5" else read_folder(output), data)


@pytest.mark.parametrize("format", ["hdf5", "tiff"])
def test_a_corrupt_chunk_keeps_the_work_as_in_hdf5(volproc, format):
    data = random_data((60, 64, 64), "uint8") // 16
    if format == "tiff":
        input, name = write_slices("in", data, compression="zlib")[0], "in/s_57.tif"
        with tifffile.TiffFile(name) as file:
            offset = file.pages[0].dataoffsets[0]
    else:
        input, name = Input("in.h5", "/data"), "in.h5"
        write_dataset(name, data, chunks=(1, 64, 64), compression="gzip")
        with h5py.File(name) as file:
            offset = file["data"].id.get_chunk_info(57).byte_offset
    patch(name, offset + 20, bytes(20))
    work = input.job("out.h5", host_memory="128KiB", device_memory="128KiB", threads=1)
    message = only_error(volproc.run(work, status=1))
    assert f"in '{name}'" in message
    assert "(57, 0, 0) is corrupt" in message
    assert "out.h5" not in pieces()
    assert "out.h5.partial" in pieces()


def test_a_slice_of_another_size_is_refused_before_any_work(volproc):
    write_slices("in", DATA)
    truncate("in/s_7.tif")
    assert "'in/s_7.tif' is truncated" in refusal(volproc, tiff("in"))


def swap_names():
    for old, new in (("s_2", "spare"), ("s_3", "s_2"), ("spare", "s_3")):
        os.rename(f"in/{old}.tif", f"in/{new}.tif")


CHANGES = {
    "nothing": lambda: Path("in/scan.log").write_text("no slice"),
    "changed": lambda: os.utime("in/s_7.tif"),
    "added": lambda: shutil.copy("in/s_7.tif", "in/s_12.tif"),
    "removed": lambda: os.remove("in/s_7.tif"),
    "swapped": swap_names,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_stopped_run_continues_only_with_the_same_slices(volproc, change):
    data = random_data((12, 128, 256), "uint16")
    copy = write_slices("in", data)[0].job("out.h5", host_memory="256KiB", threads=1)
    for i in range(len(data)):
        os.utime(f"in/s_{i}.tif", (i, i))
    volproc.run(copy, env=interpose("fetch *s_8.tif", signal=signal.SIGUSR1), status=75)
    CHANGES[change]()
    if change == "nothing":
        assert volproc.run(copy).outputs["out.h5"]["blocks_resumed"] > 0
        assert_same_bits(read_dataset("out.h5"), data)
    else:
        assert "an input has changed" in volproc.run(copy, status=2).stderr
        assert not os.path.exists("out.h5")


def test_a_slice_that_changes_during_a_run(volproc):
    write_slices("in", DATA)
    process = volproc.start(tiff("in").job("out.h5"), env=interpose("fetch *s_1.tif", gate="gate"))
    process.wait_until(Path("gate").exists)
    tifffile.imwrite("in/s_7.tif", DATA[0])
    os.remove("gate")
    assert "'in/s_7.tif' was" in process.wait(status=1).stderr
    assert not os.path.exists("out.h5")


def test_an_output_never_replaces_a_slice(volproc):
    write_slices("in", DATA)
    copy = job([], {"file": "in"}, {"file": "in/s_7.tif", "format": "hdf5"})
    volproc.run(copy, "--overwrite", status=2)
    assert_same_bits(tifffile.imread("in/s_7.tif"), DATA[7])


@pytest.mark.parametrize("name", ["{stem}.tif", "{stem}.ome.tif", "{stem}/s_{index}.tif"])
def test_a_batch_knows_its_touched_output_by_the_job_in_it(volproc, name):
    for folder in ("scans", "out"):
        os.mkdir(folder)
    for stem in "abc":
        write_tiff(f"scans/{stem}.tif", DATA)
    batch = job([], "scans/*.tif", f"out/{name}")
    stop = interpose("fetch */scans/b.tif", errno=errno.EIO, signal=signal.SIGUSR1)
    volproc.run(batch, env=stop, status=75)
    os.utime(Path("out", name.split("/")[0].format(stem="a")))
    outputs = volproc.run(batch).report["outputs"]
    assert [output["status"] for output in outputs] == ["skipped", "done", "done"]
