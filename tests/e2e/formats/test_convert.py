"""volproc convert, and inputs of formats that volproc does not read."""

import gzip
import io
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io

from harness import assert_same_bits, random_data, read_dataset, write_dataset

DATA = random_data((4, 6, 5), "uint16")


def convert(volproc, *arguments, **options):
    backend = ("--set", f"run.backend={volproc.backend}")
    return volproc.run("convert", *arguments, *backend, **options)


@pytest.mark.parametrize(("name", "ranks"), [("in.h5", 2), ('"1e5"', 1), ("a\\b é=#.h5", 1)])
def test_it_runs_the_job_that_has_no_step(volproc, name, ranks):
    write_dataset(name, DATA, "/scan")
    convert(volproc, name, "out.h5", "--set", "output.compression=gzip", ranks=ranks)
    with h5py.File("out.h5") as file:
        assert file["scan"].compression == "gzip"
        Path("again.toml").write_text(file["scan"].attrs["volproc_job"])
    assert_same_bits(read_dataset("out.h5", "/scan"), DATA)
    volproc.run("again.toml", "--set", "output.file=again.h5")
    assert_same_bits(read_dataset("again.h5", "/scan"), DATA)


def test_it_takes_patterns_and_the_options_of_a_run(volproc):
    for number, frame in enumerate(DATA):
        write_dataset(f"s{number}.h5", frame)
    batch = ("s?.h5", "out/{stem}/frame.h5")
    convert(volproc, *batch, "--time-limit", "0", status=75)
    convert(volproc, *batch, "--shard", "1/2", "--quiet")
    assert sorted(str(path.parent) for path in Path().glob("out/*/*.h5")) == ["out/s1", "out/s3"]
    convert(volproc, *batch, "--skip-existing")
    joined = ("out/**/frame.h5", "all.h5", "--set", "input.join=stack")
    convert(volproc, *joined)
    assert "--overwrite" in convert(volproc, *joined, status=2).stderr
    assert_same_bits(read_dataset("all.h5"), DATA)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["in.h5"], "one input and one output"),
        (["in.h5", "b.h5", "c.h5"], "put a pattern in quotes"),
        (["in.h5", "./in.h5", "--overwrite"], "would be lost"),
        (["absent.h5", "out.h5"], "cannot open 'absent.h5'"),
    ],
)
def test_refusals(volproc, arguments, words):
    write_dataset("in.h5", DATA)
    assert words in convert(volproc, *arguments, status=2).stderr


def saved_by(save):
    stream = io.BytesIO()
    save(stream)
    return stream.getvalue()


NIFTI = (348).to_bytes(4, "little") + bytes(340) + b"n+1\0"
FOREIGN = {
    "brain.nii": (NIFTI, "NIfTI"),
    "brain.nii.gz": (gzip.compress(NIFTI), "NIfTI"),
    "large.nii": ((540).to_bytes(4, "little") + b"n+2\0\r\n\x1a\n", "NIfTI"),
    "cells.czi": (b"ZISRAWFILE", "CZI"),
    "cells.nd2": (b"\xda\xce\xbe\x0a", "ND2"),
    "cells.lif": (b"\x70\0\0\0\x10\0\0\0\x2a", "LIF"),
    "IM0001": (bytes(128) + b"DICM", "DICOM"),
    "modis.hdf": (b"\x0e\x03\x13\x01", "HDF4"),
    "climate.nc": (b"CDF\x02", "netCDF"),
    "head.nrrd": (b"NRRD0004\ntype: short\n", "NRRD"),
    "array.npy": (saved_by(lambda stream: np.save(stream, DATA)), "NumPy"),
    "array.mat": (saved_by(lambda stream: scipy.io.savemat(stream, {"a": DATA})), "-v7.3"),
    "cells.n5/attributes.json": (b'{"n5": "2.0.0"}', "N5"),
}


@pytest.mark.parametrize("file", FOREIGN)
def test_another_format_is_refused_by_its_name(volproc, file):
    start, title = FOREIGN[file]
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_bytes(start + bytes(2048))
    name = Path(file).parts[0]
    for result in (volproc.run("info", name, status=2), convert(volproc, name, "o.h5", status=2)):
        assert title in result.stderr and name in result.stderr
        assert ("MATLAB" in result.stderr) == name.endswith(".mat")


def test_a_user_block_may_look_like_another_format(volproc):
    with h5py.File("in.h5", "w", userblock_size=512) as file:
        file["data"] = DATA
    with open("in.h5", "r+b") as file:
        file.write(NIFTI)
    convert(volproc, "in.h5", "out.h5")
    assert_same_bits(read_dataset("out.h5"), DATA)
