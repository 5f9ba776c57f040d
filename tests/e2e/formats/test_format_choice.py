"""An output's format follows from its name or output.format, and refuses what it cannot hold."""

from pathlib import Path
from signal import SIGUSR1

import numpy as np
import pytest

from harness import Volproc, assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose, pieces
from test_released_scratch import RELEASE, needs_release

DATA = random_data((6, 20, 30), "float64")


def test_the_key_wins_over_the_name(volproc):
    write_dataset("in.h5", DATA)
    outputs = [
        {"file": "a.RAW"},
        {"file": "b.bin", "format": "raw"},
        {"file": "c.tif", "format": "hdf5"},
        {"file": "d.nii", "format": "hdf5"},
    ]
    assert "warning" not in volproc.run(*[job(output=output) for output in outputs]).stderr
    for name in ("a.RAW", "b.bin"):
        assert_same_bits(np.fromfile(name, "<f8").reshape(DATA.shape), DATA)
    for name in ("c.tif", "d.nii"):
        assert_same_bits(read_dataset(name), DATA)


def test_an_ending_that_is_not_written_gets_hdf5_and_a_warning(volproc):
    write_dataset("in.h5", DATA)
    titles = {"nii": "NIfTI", "nrrd": "NRRD", "n5": "N5", "npy": "NumPy", "png": "PNG"}
    titles |= {"zarr.zip": "zipped Zarr", "rec": "MRC as .rec", "ome.btf": "TIFF as .btf"}
    result = volproc.run(*[job(output=f"out.{ending}") for ending in titles])
    for ending, title in titles.items():
        assert f"does not write {title}, so the output is HDF5" in result.stderr
        assert_same_bits(read_dataset(f"out.{ending}"), DATA)


def test_what_a_format_cannot_hold_is_refused(volproc):
    write_dataset("in.h5", DATA)
    refusals = [
        ({"file": "out.mrc"}, "MRC cannot hold float64"),
        ({"file": "out.raw", "compression": "gzip"}, "cannot be compressed with gzip; use none"),
        ({"file": "out.zarr", "compression": "bitshuffle-lz4"}, "use none, gzip or zstd"),
        ({"file": "out.tif", "chunks": [1, 2, 3]}, "chunks is only for HDF5 and Zarr"),
        ({"file": "out.zarr", "copy": "/data"}, "copy is only for HDF5"),
        ({"file": "out.h5", "shards": [1, 2, 3]}, "shards is only for Zarr"),
        ({"file": "out.zarr", "shards": [6, 20, 30], "zarr_version": 2}, "Zarr 2 has no shards"),
        ({"file": "out.zarr", "chunks": [2, 4, 4], "shards": [4, 6, 8]}, "on axis 1 it is 6 long"),
        ({"file": "out.zarr", "compression": "gzip", "shuffle": True}, "gzip has no shuffle"),
        ({"file": "out.zarr", "level": 23}, "zstd has no level 23"),
        ({"file": "out_{index}.tif"}, "need a new folder of their own"),
        ({"file": "out/{index}/s.tif"}, "after its last slash"),
        ({"file": "out/s_{index:5}.tif"}, "may pad it only with zeros"),
    ]
    for output, words in refusals:
        assert words in volproc.run(job(output=output), status=2).stderr
    flat = job([{"op": "sum", "axis": 0}], output="out/s_{index}.tif")
    assert "holds 3 to 6 axes, and the result has 2" in volproc.run(flat, status=2).stderr
    assert pieces("out") == []


def test_synth_says_that_it_writes_only_hdf5(volproc):
    assert "synth writes HDF5" in volproc.run("synth", "a.tif", "--shape", "4,5,6").stderr
    assert read_dataset("a.tif").shape == (4, 5, 6)


@pytest.mark.parametrize("name", ["out.tif", "out.zarr"])
@pytest.mark.parametrize("begun_by", ["this build", pytest.param("release", marks=needs_release)])
def test_a_partial_hdf5_output_is_not_discarded_for_its_name(volproc, begun_by, name):
    data = random_data((64, 64, 64))
    write_dataset("in.h5", data)
    work = job(output=name, run={"host_memory": "192KiB", "device_memory": "192KiB"})
    as_hdf5 = ("--set", "output.format=hdf5")
    binary, words = (Path(RELEASE), ()) if begun_by == "release" else (volproc.binary, as_hdf5)
    with Volproc(binary, "cpu", volproc.folder) as first:
        first.run(work, *words, env=interpose("fetch */in.h5", at=8, signal=SIGUSR1), status=75)
    begun = Path(f"{name}.partial").read_bytes()
    for words in ((), ("--overwrite",)):
        assert "--set output.format=hdf5" in volproc.run(work, *words, status=2).stderr
    assert Path(f"{name}.partial").read_bytes() == begun
    assert volproc.run(work, *as_hdf5).outputs[name]["blocks_resumed"] > 0
    assert_same_bits(read_dataset(name), data)
