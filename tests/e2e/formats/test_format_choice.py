"""An output's format follows from its name or output.format, and refuses what it cannot hold."""

from pathlib import Path
from signal import SIGUSR1

import numpy as np

from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose, pieces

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


def test_a_partial_hdf5_output_is_not_discarded_for_the_format_of_its_name(volproc):
    """With format = "hdf5", the pieces are those that release 0.1.0 made without that key."""
    data = random_data((64, 64, 64))
    write_dataset("in.h5", data)
    work = job(output="out.raw", run={"host_memory": "192KiB", "device_memory": "192KiB"})
    as_hdf5 = ("--set", "output.format=hdf5")
    env = interpose("fetch */in.h5", at=8, signal=SIGUSR1)
    volproc.run(work, *as_hdf5, env=env, status=75)
    begun = Path("out.raw.partial").read_bytes()
    for words in ((), ("--overwrite",)):
        assert "--set output.format=hdf5" in volproc.run(work, *words, status=2).stderr
    assert Path("out.raw.partial").read_bytes() == begun
    assert volproc.run(work, *as_hdf5).outputs["out.raw"]["blocks_resumed"] > 0
    assert_same_bits(read_dataset("out.raw"), data)
