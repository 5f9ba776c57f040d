"""Raw voxels, and the `dtype` that says what the bits of any input mean."""

import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

from cases import step
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose

SHAPE = [4, 6, 9]


def test_every_spelling_of_a_type_is_read_and_written(volproc):
    spellings = ["|u1", "int8", ">u2", "<i2", "uint16", ">i4", "u8", ">f2", "float32", ">f8"]
    jobs = []
    for i, dtype in enumerate(spellings):
        Path(f"{i}.vol").write_bytes(b"h" * i + random_data(SHAPE, dtype).tobytes())
        input = {"file": f"{i}.vol", "shape": SHAPE, "dtype": dtype, "offset": i}
        jobs.append(job([step("flip", axis=2)], input, f"{i}.raw", run={"host_memory": "96KiB"}))
    volproc.run(*jobs, ranks=2)
    for i, dtype in enumerate(spellings):
        written = np.fromfile(f"{i}.raw", np.dtype(dtype).newbyteorder("<")).reshape(SHAPE)
        assert_same_bits(written, random_data(SHAPE, dtype)[..., ::-1], dtype)


def test_raw_files_serve_in_joins_sources_and_previews(volproc):
    frames = random_data(SHAPE, ">u2")
    for i, frame in enumerate(frames):
        frame.tofile(f"f{i}.vol")
    layout = {"shape": SHAPE[1:], "dtype": ">u2"}
    sources = {"first": {"file": "f0.vol", **layout}, "top": {"steps": [step("max", axis=0)]}}
    steps = [step("subtract", source="first"), step("add", source="top")]
    output = {"file": "out.raw", "preview": "out.png"}
    volproc.run(job(steps, {"file": "f?.vol", "join": "stack", **layout}, output, source=sources))
    expected = frames.astype("float32") - frames[0] + frames.max(axis=0)
    assert_same_bits(np.fromfile("out.raw", "<f4").reshape(SHAPE), expected)
    assert Path("out.png").exists()


def test_a_killed_output_is_continued(volproc):
    data = random_data((40, 100, 101))
    data.tofile("in.raw")
    input = {"file": "in.raw", "shape": data.shape, "dtype": "float32"}
    flip = job([step("flip", axis=0)], input, "out.raw", run={"host_memory": "256KiB"})
    killer = interpose("fetch *in.raw", at=8, signal=signal.SIGKILL)
    volproc.run(flip, env=killer, status=-signal.SIGKILL)
    assert not Path("out.raw").exists()
    volproc.run(flip, ranks=2)
    assert Path("out.raw").read_bytes() == data[::-1].tobytes()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({}, "give 'shape' and 'dtype'"),
        ({"dtype": "uint16"}, "give 'shape' and 'dtype'"),
        ({"shape": SHAPE}, "'shape' goes with 'dtype'"),
        ({"shape": SHAPE, "dtype": "float32"}, "'in.raw' has 432 bytes"),
        ({"shape": SHAPE, "dtype": "uint8"}, "'in.raw' has 432 bytes"),
        ({"shape": SHAPE, "dtype": "u2", "offset": 2}, "'in.raw' has 432 bytes"),
        ({"shape": [2**50] * 3, "dtype": "u2"}, "larger than the limit"),
        ({"shape": SHAPE, "dtype": "c8"}, "unknown dtype 'c8'"),
        ({"shape": SHAPE, "dtype": "u2", "dataset": "/dark"}, "holds just one array"),
    ],
)
def test_a_wrong_description_is_refused(volproc, keys, words):
    random_data(SHAPE, "uint16").tofile("in.raw")
    assert words in volproc.run(job([], {"file": "in.raw", **keys}), status=2).stderr


def test_hdf5_is_known_by_its_content_under_any_name(volproc):
    data = random_data(SHAPE)
    names = ["a.raw", "a.mrc", "a.csv"]
    for name in names:
        with h5py.File(name, "w", userblock_size=1024) as file:
            file["data"] = data
    volproc.run(*(job([], name, f"{name}.h5") for name in names))
    for name in names:
        assert_same_bits(read_dataset(f"{name}.h5"), data)


@pytest.mark.parametrize(
    "storage", [{}, {"compression": "gzip", "shuffle": True}, {"scaleoffset": 0}]
)
def test_dtype_says_what_stored_bits_mean(device_volproc, storage):
    # Half have their top bit set. HDF5 1.14.6 cannot read scale-offset data that spans its type.
    counts = (random_data(SHAPE, "int16") // 4).view("uint16")
    write_dataset("in.h5", counts.view("int16"), attrs={"_FillValue": np.int16(-1)}, **storage)
    input = {"file": "in.h5", "dtype": "uint16"}
    device_volproc.run(
        job([step("max", axis=0)], input, "max.h5"),
        job([], input | {"missing": 65535}, "copy.h5"),
        job([step("subtract", source="same")], input, "zero.h5", source={"same": {}}),
        job([step("subtract", source="own")], input, "own.h5", source={"own": {"dtype": "int16"}}),
    )
    assert_same_bits(read_dataset("max.h5"), counts.max(axis=0))
    assert_same_bits(read_dataset("copy.h5"), counts)
    assert not read_dataset("zero.h5").any()
    assert_same_bits(read_dataset("own.h5"), counts.astype("float32") - counts.view("int16"))
    with h5py.File("copy.h5") as file:
        assert "_FillValue" not in file["data"].attrs


@pytest.mark.parametrize(
    ("dtype", "words"), [("float32", "set output.dtype"), (">u2", "only raw voxels")]
)
def test_dtype_neither_converts_nor_swaps(volproc, dtype, words):
    write_dataset("in.h5", random_data(SHAPE, "int16"))
    assert words in volproc.run(job([], {"file": "in.h5", "dtype": dtype}), status=2).stderr
