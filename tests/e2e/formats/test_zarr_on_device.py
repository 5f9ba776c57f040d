"""The device's coders for the framing that Zarr uses: Blosc and the gzip wrapper.

These run on the card under --backend cuda, and otherwise on the simulated GPU.
"""

from pathlib import Path

import numpy as np
import pytest
from folder_outputs import files_in, read_zarr
from zarr_stores import BIG, GZIP, LITTLE, codec, counts, sharding, write_v2, write_v3

from harness import assert_same_bits, job, need_hdf5plugin, read_dataset, write_dataset
from reading import Input, check_errors

DATA = counts((40, 70, 90))
CHUNKS = [32, 64, 64]


def blosc_v2(name, shuffle=1, level=5):
    return {"id": "blosc", "cname": name, "clevel": level, "shuffle": shuffle}


def blosc_v3(name, shuffle="shuffle"):
    return codec("blosc", cname=name, clevel=5, shuffle=shuffle)


def check_decoded_on(volproc, site, inputs):
    """Each input gives its values, and all its chunks are decoded on "cpu" or on "gpu"."""
    records = volproc.run(*[input.job(f"{input.file}.h5") for input, _ in inputs]).outputs
    for input, data in inputs:
        assert_same_bits(read_dataset(f"{input.file}.h5"), data, input.file)
        decoded = records[f"{input.file}.h5"]["decoded"]
        assert [name for name in decoded if decoded[name]["chunks"]] == [site], input.file


def test_blosc_around_lz4_or_zlib_and_gzip_are_decoded_on_the_device(device_volproc):
    floats = DATA.astype("float32")
    inputs = [
        write_v2("lz4.zarr", DATA, CHUNKS, compressor=blosc_v2("lz4")),
        write_v2("hc.zarr", floats, [7, 33, 51], compressor=blosc_v2("lz4hc", shuffle=0)),
        write_v2("copied.zarr", DATA, CHUNKS, compressor=blosc_v2("lz4", level=0)),
        write_v2("zlib.zarr", floats, [7, 33, 51], compressor=blosc_v2("zlib", shuffle=-1)),
        write_v2("gzip2.zarr", DATA, CHUNKS, compressor={"id": "gzip", "level": 4}),
        write_v3("gzip3.zarr", DATA, CHUNKS, [BIG, GZIP]),
        write_v3("big.zarr", floats, CHUNKS, [BIG, blosc_v3("zlib")]),
        write_v3("shards.zarr", DATA, CHUNKS, [sharding([16, 32, 32], [LITTLE, blosc_v3("lz4")])]),
    ]
    check_decoded_on(device_volproc, "gpu", inputs)


def test_other_blosc_is_left_to_the_cores(device_volproc):
    inputs = [
        write_v2("bits2.zarr", DATA, CHUNKS, compressor=blosc_v2("lz4", shuffle=2)),
        write_v2("auto.zarr", DATA.astype("uint8"), CHUNKS, compressor=blosc_v2("lz4", shuffle=-1)),
        write_v3("bits3.zarr", DATA, CHUNKS, [LITTLE, blosc_v3("lz4", "bitshuffle")]),
        write_v3("zstd.zarr", DATA, CHUNKS, [LITTLE, blosc_v3("zstd")]),
        write_v3("blosclz.zarr", DATA, CHUNKS, [LITTLE, blosc_v3("blosclz")]),
    ]
    check_decoded_on(device_volproc, "cpu", inputs)


def test_hdf5s_blosc_filter_is_decoded_on_the_device_too(device_volproc):
    blosc = need_hdf5plugin().Blosc
    for name in ("lz4", "zlib"):
        write_dataset(name, DATA, chunks=(8, 64, 64), **blosc(cname=name))
    check_decoded_on(device_volproc, "gpu", [(Input("lz4"), DATA), (Input("zlib"), DATA)])


def test_a_corrupt_chunk_gets_the_message_of_the_cores(device_volproc):
    expected = []
    for name, compressor, at in (("gzip", {"id": "gzip"}, -6), ("Blosc", blosc_v2("zlib"), -2)):
        input, _ = write_v2(f"{name}.zarr", DATA, CHUNKS, compressor=compressor)
        stored = np.fromfile(f"{name}.zarr/1.0.1", "uint8")
        stored[at] ^= 1
        stored.tofile(f"{name}.zarr/1.0.1")
        expected.append((input, ["1.0.1", f"its {name} stream is invalid"]))
    check_errors(device_volproc, expected)


ENCODINGS = {
    "blosc3.zarr": {},
    "zstd3.zarr": {"shuffle": False},
    "gzip3.zarr": {"compression": "gzip"},
    "blosc2.zarr": {"zarr_version": 2},
    "zstd2.zarr": {"zarr_version": 2, "shuffle": False},
    "gzip2.zarr": {"zarr_version": 2, "compression": "gzip"},
    "blocks.zarr": {"zarr_version": 2, "chunks": [70, 100, 130]},
}


@pytest.mark.parametrize(("dtype", "ranks"), [("uint16", 1), ("float32", 2)])
def test_what_the_device_encodes_is_read_by_tensorstore_and_numcodecs(device_volproc, dtype, ranks):
    data = np.random.default_rng(0).normal(30000, 3000, (70, 100, 130)).astype(dtype)
    write_dataset("in.h5", data)
    jobs = [job(output={"file": name, "dtype": "same", **keys}) for name, keys in ENCODINGS.items()]
    records = device_volproc.run(*jobs, ranks=ranks).outputs
    for name in ENCODINGS:
        assert records[name]["encoded"]["gpu"]["chunks"] > 0, name
        assert_same_bits(read_zarr(name), data, name)
    zarr = pytest.importorskip("zarr", reason="numcodecs comes with zarr-python")
    for name in ENCODINGS:
        assert_same_bits(zarr.open_array(name)[...], data, name)


@pytest.mark.parametrize("filled", [0, 1])
def test_the_device_omits_chunks_of_zeros(device_volproc, filled):
    data = np.zeros((64, 64, 64), "uint16")
    data[16:32, 32:, 32:] = filled * np.random.default_rng(0).poisson(40, (16, 32, 32))
    write_dataset("in.h5", data)
    output = {"file": "out.zarr", "zarr_version": 2, "chunks": [16, 32, 32]}
    record = device_volproc.run(job(output=output, run={"host_memory": "8MiB"})).outputs["out.zarr"]
    assert record["encoded"]["cpu"]["chunks"] == 0
    assert sum(not Path(name).name.startswith(".") for name in files_in("out.zarr")) == filled
    assert_same_bits(read_zarr("out.zarr"), data)
