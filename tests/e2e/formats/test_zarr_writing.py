"""Zarr outputs, as tensorstore and zarr-python read them."""

import tomllib
from pathlib import Path

import h5py
import numpy as np
import pytest
from folder_outputs import files_in, read_zarr, zarr_metadata
from zarr_stores import counts, need_zarr

from harness import assert_same_bits, job, random_data, write_dataset

TYPES = [f"{kind}{bits}" for kind in ("uint", "int") for bits in (8, 16, 32, 64)]
TYPES += ["float16", "float32", "float64", "bool"]
SHAPE = (9, 21, 34)
LAYOUTS = [
    {},
    {"chunks": [4, 8, 16], "shards": [8, 16, 64]},
    {"chunks": [4, 8, 16], "shards": [4, 8, 16]},
    {"chunks": [4, 8, 16], "zarr_version": 2},
]
CODINGS = [{}, {"shuffle": False, "level": 5}, {"compression": "gzip"}, {"compression": "none"}]


def convert_all(volproc, cases, **options):
    """Each case is (data, keys of [output]). Gives the stores with their data."""
    for i, (data, _) in enumerate(cases):
        write_dataset(f"in{i}.h5", data)
    jobs = [
        job([], f"in{i}.h5", {"file": f"{i}.zarr", **keys}) for i, (_, keys) in enumerate(cases)
    ]
    assert "warning" not in volproc.run(*jobs, **options).stderr
    return [(f"{i}.zarr", data) for i, (data, _) in enumerate(cases)]


def every_kind():
    cases = [(counts(SHAPE), layout | coding) for layout in LAYOUTS for coding in CODINGS]
    cases += [(random_data(SHAPE, t), layout) for t in TYPES for layout in LAYOUTS[1::2]]
    shapes = [(), (7,), (700, 900), (2, 3, 4, 5, 6, 7)]
    return cases + [(random_data(s), {"zarr_version": v}) for s in shapes for v in (2, 3)]


def test_tensorstore_reads_every_type_layout_and_codec(volproc):
    for store, data in convert_all(volproc, every_kind()):
        assert_same_bits(read_zarr(store), data, store)


def test_zarr_python_reads_them_too(volproc):
    zarr = need_zarr()
    for store, data in convert_all(volproc, every_kind()):
        assert_same_bits(np.asarray(zarr.open_array(store, mode="r")[...]), data, store)


def test_a_device_encodes_them(device_volproc):
    data = counts((40, 100, 130))
    data[:16], data[:, :32] = 0, 0
    layouts = [{"shards": [32, 64, 128]}, {"shards": [16, 32, 64]}, {"zarr_version": 2}]
    cases = [(data, {"chunks": [16, 32, 64], **a, **b}) for a in layouts for b in CODINGS[:3]]
    for store, _ in convert_all(device_volproc, cases):
        assert_same_bits(read_zarr(store), data, store)
    assert len(files_in("3.zarr")) == 1 + 2 * 3 * 3


def test_the_defaults(volproc):
    """The large input holds no voxels, so its output is only metadata."""
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("data", (128, 1024, 1024), "uint16", chunks=(64, 64, 64))
    volproc.run(job(output="out.zarr/"))
    metadata = zarr_metadata("out.zarr")
    sharding = metadata["codecs"][0]["configuration"]
    assert sharding["chunk_shape"] == [64, 64, 64]
    assert metadata["chunk_grid"]["configuration"]["chunk_shape"] == [64, 256, 256]
    assert [codec["name"] for codec in sharding["codecs"]] == ["bytes", "blosc"]
    assert sharding["codecs"][1]["configuration"]["cname"] == "zstd"
    assert metadata["dimension_names"] == ["z", "y", "x"]
    assert tomllib.loads(metadata["attributes"]["volproc_job"])["output"]["file"] == "out.zarr/"
    assert files_in("out.zarr") == ["zarr.json"]


def test_a_chunk_spans_no_channels(volproc):
    write_dataset("in.h5", counts((3, 600, 600), "uint8"))
    volproc.run(job(output={"file": "out.zarr", "axes": "cyx", "zarr_version": 2}))
    metadata = zarr_metadata("out.zarr")
    assert metadata["chunks"] == [1, 512, 512]
    assert metadata["attributes"]["_ARRAY_DIMENSIONS"] == ["c", "y", "x"]


@pytest.mark.parametrize("version", [2, 3])
def test_voxel_sizes_survive_plain_zarr(volproc, version):
    write_dataset("in.h5", counts(SHAPE), attrs={"element_size_um": [2.0, 0.5, 0.25]})
    there = job(output={"file": "out.zarr", "zarr_version": version})
    volproc.run(there, job([], {"file": "out.zarr"}, "back.h5"))
    with h5py.File("back.h5") as file:
        assert file["data"].attrs["element_size_um"].tolist() == [2.0, 0.5, 0.25]


@pytest.mark.parametrize("ranks", [1, 3])
def test_empty_chunks_and_shards_are_not_stored(volproc, ranks):
    data = np.zeros((8, 16, 30), "float32")
    data[7, 15, 29], data[0, 0, 0] = 1, -0.0
    keys = {"chunks": [2, 4, 8], "compression": "none"}
    cases = [(data, keys | {"shards": [4, 8, 16]}), (data, keys | {"zarr_version": 2})]
    for store, _ in convert_all(volproc, cases, ranks=ranks):
        assert_same_bits(read_zarr(store), data)
    assert files_in("0.zarr") == ["c/0/0/0", "c/1/1/1", "zarr.json"]
    assert files_in("1.zarr") == [".zarray", ".zattrs", "0/0/0", "3/3/3"]
    chunk_bytes, index_bytes = 2 * 4 * 8 * 4, 8 * 16 + 4
    assert Path("0.zarr/c/1/1/1").stat().st_size == chunk_bytes + index_bytes
