"""Writes Zarr stores for the tests of reading, mostly with tensorstore."""

import json
from pathlib import Path

import numpy as np
import pytest
import tensorstore

from reading import Input


def need_zarr():
    return pytest.importorskip("zarr", reason="only zarr-python writes this kind of store")


def codec(name, **settings):
    return {"name": name, "configuration": settings}


LITTLE, BIG = codec("bytes", endian="little"), codec("bytes", endian="big")
CRC32C = {"name": "crc32c"}
GZIP, ZSTD = codec("gzip", level=1), codec("zstd", level=1, checksum=False)
BLOSC = codec("blosc", cname="zstd", clevel=1, shuffle="shuffle")


def sharding(chunks, codecs=(LITTLE,), index=(LITTLE, CRC32C), location="end"):
    settings = {"codecs": list(codecs), "index_codecs": list(index), "index_location": location}
    return codec("sharding_indexed", chunk_shape=list(chunks), **settings)


def write_with_tensorstore(driver, path, data, metadata, region):
    spec = {"driver": driver, "kvstore": {"driver": "file", "path": str(Path(path).absolute())}}
    spec |= {"metadata": {"shape": data.shape, **metadata}, "context": {"file_io_sync": False}}
    array = tensorstore.open(spec, create=True).result()
    array[region] = data[region].astype(data.dtype.newbyteorder("="))
    return Input(str(path), None), array.read().result()


def write_v2(path, data, chunks, region=..., **metadata):
    """Writes `region` of the data. Gives the input, and what tensorstore reads from it."""
    metadata = {"chunks": chunks, "dtype": data.dtype.str, "compressor": None, **metadata}
    return write_with_tensorstore("zarr", path, data, metadata, region)


def write_v3(path, data, chunks, codecs=(LITTLE,), region=..., **metadata):
    """As write_v2(). Where the codecs make shards, `chunks` is the shape of a shard."""
    metadata |= {"chunk_grid": codec("regular", chunk_shape=chunks), "codecs": list(codecs)}
    metadata["data_type"] = data.dtype.name
    return write_with_tensorstore("zarr3", path, data, metadata, region)


def write_json(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content))


def edit_json(path, **changes):
    write_json(path, json.loads(Path(path).read_text()) | changes)


def write_group(path, version=3, **attributes):
    if version == 3:
        group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
        write_json(f"{path}/zarr.json", group)
    else:
        write_json(f"{path}/.zgroup", {"zarr_format": 2})
        write_json(f"{path}/.zattrs", attributes)


def describe_v3(path, shape=(4, 6), dtype="uint16", chunks=(2, 3), **changes):
    """Writes only the metadata of an array, which nothing checks."""
    metadata = {"zarr_format": 3, "node_type": "array", "shape": shape, "data_type": dtype}
    metadata |= {"chunk_grid": codec("regular", chunk_shape=chunks), "codecs": [LITTLE]}
    metadata |= {"chunk_key_encoding": {"name": "default"}, "fill_value": 0}
    write_json(f"{path}/zarr.json", metadata | changes)
    return Input(path, None)


def describe_v2(path, **changes):
    metadata = {"zarr_format": 2, "shape": (4, 6), "chunks": (2, 3), "dtype": "<u2", "order": "C"}
    metadata |= {"compressor": None, "filters": None, "fill_value": 0}
    write_json(f"{path}/.zarray", metadata | changes)
    return Input(path, None)


def counts(shape, dtype="uint16", seed=0):
    """Compressible, but with a different value nearly everywhere."""
    return np.random.default_rng(seed).integers(1, 100, shape).astype(dtype)
