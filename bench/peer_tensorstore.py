"""What a practised Python user would write to make a Zarr store, with all cores at work.

`peer_tensorstore.py pyramid SLICES STORE` turns a folder of TIFF slices into the levels of a
pyramid, and `peer_tensorstore.py transpose INPUT STORE` swaps the first two axes of a store. Both
write sharded Zarr v3 in 64^3 chunks of Blosc-zstd. They leave the seconds that the work took, which
excludes starting Python, in the file `seconds` beside the store.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import tensorstore
import tifffile

CHUNK, SHARD = 64, 256
BLOSC = {"name": "blosc", "configuration": {"cname": "zstd", "clevel": 1, "shuffle": "shuffle"}}


def store_spec(path: Path) -> dict[str, Any]:
    return {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}}


def open_store(path: Path) -> Any:
    return tensorstore.open(store_spec(path)).result()


def create_store(path: Path, like: Any) -> Any:
    inner = {"chunk_shape": [CHUNK] * 3, "codecs": ["bytes", BLOSC]}
    metadata = {
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [SHARD] * 3}},
        "codecs": [{"name": "sharding_indexed", "configuration": inner}],
    }
    spec = store_spec(path) | {"metadata": metadata}
    return tensorstore.open(spec, create=True, dtype=like.dtype, shape=like.shape).result()


def read_slices(folder: Path) -> Any:
    files = sorted(folder.glob("*.tif"))
    first = tifffile.imread(files[0])
    volume = np.empty((len(files), *first.shape), first.dtype)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        list(threads.map(lambda file, out: tifffile.imread(file, out=out), files, volume))
    return volume


def write_pyramid(folder: Path, store: Path) -> None:
    """Each level is shrunk while the ones before it are still being written."""
    level = read_slices(folder)
    writes: list[Any] = []
    while True:
        target = create_store(store / str(len(writes)), level)
        writes.append(target.write(level, can_reference_source_data_indefinitely=True))
        if max(level.shape) <= CHUNK:
            break
        source = tensorstore.array(level, copy=False)
        level = tensorstore.downsample(source, [2, 2, 2], "mean").read().result()
    for write in writes:
        write.result()


def write_transposed(input: Path, store: Path) -> None:
    source = open_store(input).transpose([1, 0, 2])
    create_store(store, source).write(source).result()


if __name__ == "__main__":
    work = {"pyramid": write_pyramid, "transpose": write_transposed}[sys.argv[1]]
    input, store = map(Path, sys.argv[2:])
    start = time.perf_counter()
    work(input, store)
    store.with_name("seconds").write_text(str(time.perf_counter() - start))
