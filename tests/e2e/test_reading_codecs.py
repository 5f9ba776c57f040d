"""Filtered chunks: those that volproc decodes itself, those left to HDF5, and damaged ones."""

import ctypes
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import need_hdf5plugin, random_data, write_dataset
from reading import (
    Input,
    check_errors,
    check_file,
    check_reads,
    create_low_level,
    flip_a_bit,
    refusal,
    write_damaged_frame,
    write_unknown_filter,
)

SHAPE, CHUNKS = (7, 45, 83), (3, 17, 29)
NO_PLUGINS = {"HDF5_PLUGIN_PRELOAD": "::", "HDF5_PLUGIN_PATH": None}


def compressible(dtype, shape=SHAPE):
    """Half noise and half small numbers, so that some chunks shrink and some do not."""
    data = random_data(shape, dtype)
    data[: shape[0] // 2] = random_data(shape, "uint8")[: shape[0] // 2] % 7
    return data


def write_all(options, types, **layout):
    expected = {}
    with h5py.File("in.h5", "a") as file:
        for name, keywords in options.items():
            for dtype in types:
                data = expected[f"{name} {dtype}"] = compressible(dtype, layout.get("shape", SHAPE))
                if "scaleoffset" in keywords:  # HDF5 1.14.6 fails on a chunk that needs all bits.
                    data //= 4
                chunks = layout.get("chunks", CHUNKS)
                file.create_dataset(f"{name} {dtype}", data=data, chunks=chunks, **keywords)
    return expected


def plugin_codecs():
    plugin = need_hdf5plugin()
    return {
        "lzf": {"compression": "lzf", "shuffle": True},
        "zstd": plugin.Zstd(),
        "shuffle zstd checksum": {**plugin.Zstd(), "shuffle": True, "fletcher32": True},
        "lz4": plugin.LZ4(),
        "lz4 blocks": plugin.LZ4(nbytes=500),
        "blosc": plugin.Blosc(),
        "blosc zstd": plugin.Blosc("zstd", shuffle=plugin.Blosc.BITSHUFFLE),
        "bitshuffle": plugin.Bitshuffle(cname="none"),
        "bitshuffle lz4": plugin.Bitshuffle(),
        "bitshuffle lz4 blocks": plugin.Bitshuffle(nelems=72),
        "bitshuffle zstd": plugin.Bitshuffle(cname="zstd"),
    }


def test_hdf5s_own_filters(volproc):
    options = {
        "gzip": {"compression": "gzip"},
        "shuffle": {"shuffle": True},
        "checksum": {"fletcher32": True},
        "all": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    }
    check_file(volproc, "in.h5", write_all(options, ["u1", "<i2", ">f4", "<f8"]))


def test_other_codecs_need_no_plugin(volproc):
    expected = write_all(plugin_codecs(), ["u1", "<u2", ">u4", "<f8"])
    check_file(volproc, "in.h5", expected, env=NO_PLUGINS)


def test_whole_frames_are_decoded_in_place(volproc):
    codecs = plugin_codecs() | {"gzip": {"compression": "gzip", "shuffle": True}, "none": {}}
    expected = write_all(codecs, ["<u2"], shape=(3, 301, 517), chunks=(1, 301, 517))
    check_file(volproc, "in.h5", expected, split=False, env=NO_PLUGINS)


def test_filters_in_unusual_orders(volproc):
    orders = {
        "checksum first": ["fletcher32", "shuffle", "deflate"],  # As netCDF writes.
        "shuffle last": ["deflate", "shuffle"],
        "twice": ["deflate", "deflate"],
    }
    data = compressible("<f8")
    with h5py.File("in.h5", "w") as file:
        for name, order in orders.items():

            def configure(properties, order=order):
                properties.set_chunk(CHUNKS)
                for filter in order:
                    getattr(properties, f"set_{filter}")()

            create_low_level(file, name, SHAPE, data.dtype, configure, data)
    check_file(volproc, "in.h5", dict.fromkeys(orders, data), split=False)


def test_a_chunk_may_skip_any_of_its_filters(volproc):
    data = compressible("<u2", (4, 20, 30))
    with h5py.File("in.h5", "w") as file:
        keywords = {"chunks": (1, 20, 30), "shuffle": True, "compression": "gzip"}
        dataset = file.create_dataset("data", data.shape, data.dtype, **keywords)
        for mask, frame in enumerate(data):
            stored = (frame if mask & 1 else frame.view("u1").reshape(-1, 2).T).tobytes()
            stored = stored if mask & 2 else zlib.compress(stored)
            dataset.id.write_direct_chunk((mask, 0, 0), stored, mask)
    check_reads(volproc, [(Input("in.h5"), data)], split=False)


def test_edge_chunks_stored_without_filters(volproc):
    set_options = ctypes.CDLL(h5py.h5p.__file__).H5Pset_chunk_opts

    def configure(properties):
        properties.set_chunk(CHUNKS)
        properties.set_deflate()
        assert set_options(ctypes.c_int64(properties.id), 2) >= 0  # DONT_FILTER_PARTIAL_CHUNKS

    data = compressible("<u2")
    with h5py.File("in.h5", "w", libver=("v110", "v110")) as file:
        create_low_level(file, "data", SHAPE, data.dtype, configure, data)
    check_reads(volproc, [(Input("in.h5"), data)])


def test_filters_left_to_hdf5(volproc):
    options = {"scaleoffset": {"scaleoffset": 0, "compression": "gzip"}}
    if "szip" in h5py.filters.encode:
        options["szip"] = {"compression": "szip"}
    check_file(volproc, "in.h5", write_all(options, ["<i2", ">u4"]))


def test_a_built_in_codec_behind_a_filter_left_to_hdf5(volproc):
    options = {name: {**codec, "scaleoffset": 0} for name, codec in plugin_codecs().items()}
    chosen = {name: options[name] for name in ("lzf", "zstd", "lz4", "blosc")}
    check_file(volproc, "in.h5", write_all(chosen, ["<u2"]), split=False, env=NO_PLUGINS)


def test_a_plugin_on_hdf5_plugin_path(volproc):
    plugin = need_hdf5plugin()
    expected = write_all({"bzip2": plugin.BZip2()}, ["<u2"])
    environment = {"HDF5_PLUGIN_PATH": f"/no/such/folder:{plugin.PLUGIN_PATH}"}
    check_file(volproc, "in.h5", expected, split=False, env=environment)


def test_the_systems_plugins_are_found(volproc):
    if not list(Path("/usr/lib").glob("*/hdf5/serial/plugins/libh5bz2.so")):
        pytest.skip("needs the package hdf5-filter-plugin")
    expected = write_all({"bzip2": need_hdf5plugin().BZip2()}, ["<u2"])
    check_file(volproc, "in.h5", expected, split=False, env={"HDF5_PLUGIN_PATH": None})


def test_a_missing_filter_is_named_before_any_work(volproc):
    write_unknown_filter("in.h5")
    message = refusal(volproc, Input("in.h5"))
    assert all(word in message for word in ("in.h5", "filter 444", "HDF5_PLUGIN_PATH"))


def write_skipping(file, name, shape, region, **options):
    """HDF5 skips an optional filter that it lacks. Returns the dataset."""
    options |= {"chunks": (2, 3), "compression": 444, "allow_unknown_filter": True}
    dataset = file.create_dataset(name, shape, "int32", fillvalue=7, **options)
    dataset[region] = random_data(dataset[region].shape, "int32")
    return dataset


def test_a_filter_that_every_chunk_skipped_needs_no_plugin(volproc):
    with h5py.File("in.h5", "w") as file:
        write_skipping(file, "full", (9, 10), np.s_[:])
        write_skipping(file, "shuffled", (9, 10), np.s_[:], shuffle=True, fletcher32=True)
        write_skipping(file, "most", (9, 10), np.s_[2:])
        write_skipping(file, "sparse", (40, 40), np.s_[30:33, 7])
        write_skipping(file, "unwritten", (9, 10), np.s_[:0])
    with h5py.File("in.h5") as file:
        expected = {name: dataset[...] for name, dataset in file.items()}
    check_file(volproc, "in.h5", expected)
    assert volproc.run("info", "in.h5").stderr == ""


def test_one_filtered_chunk_in_a_vast_sparse_dataset_needs_the_plugin(volproc):
    with h5py.File("in.h5", "w") as file:
        dataset = write_skipping(file, "data", (600_000, 600_000), np.s_[:4, :4])
        dataset.id.write_direct_chunk((599_998, 599_997), b"encoded", filter_mask=0)
    assert "filter 444" in refusal(volproc, Input("in.h5"))


def test_a_missing_filter_is_called_by_its_name(volproc):
    write_dataset("in.h5", compressible("<u2"), **need_hdf5plugin().BZip2())
    assert "307 (bzip2)" in refusal(volproc, Input("in.h5"), env=NO_PLUGINS)


def write_damaged(name, damage, **keywords):
    return write_damaged_frame(name, compressible("<u2", (4, 40, 50)), 1, damage, **keywords)


def test_damaged_chunks_are_named(volproc):
    gzip = {"compression": "gzip"}
    inputs = [
        write_damaged("checksum", flip_a_bit, fletcher32=True),
        write_damaged("gzip", flip_a_bit, **gzip),
        write_damaged("short", lambda _: zlib.compress(bytes(3998)), **gzip),
        write_damaged("long", lambda _: zlib.compress(bytes(4002)), **gzip),
        write_damaged("much too long", lambda _: zlib.compress(bytes(1 << 24)), **gzip),
    ]
    expected = [(input, ["in.h5", input.dataset, "(1, 0, 0)", "corrupt"]) for input in inputs]
    stock = write_damaged("stock", flip_a_bit, scaleoffset=0, **gzip)
    check_errors(volproc, [*expected, (stock, ["in.h5", "stock", "corrupt"])])


def test_chunks_cut_short_are_named_for_every_codec(volproc):
    inputs = [
        write_damaged(f"{name} {kept}", lambda stored, kept=kept: stored[:kept], **codec)
        for name, codec in plugin_codecs().items()
        for kept in (5, -9)
    ]
    check_errors(volproc, [(input, [input.dataset, "(1, 0, 0)", "corrupt"]) for input in inputs])


def test_checksums_whose_sums_wrap(volproc):
    expected = {str(value): np.full(70001, value, "u1") for value in (0, 1, 255)}
    for name, data in expected.items():
        write_dataset("in.h5", data, name, chunks=data.shape, fletcher32=True)
    check_file(volproc, "in.h5", expected, split=False)
