"""Bitshuffle-LZ4 outputs are what hdf5plugin reads, and what it would have written."""

import h5py
import numpy as np
import pytest

from harness import assert_same_bits, job, need_hdf5plugin, random_data, write_dataset

TYPES = ["bool", "uint8", "int16", "float32", "float64"]
SHAPE = (5, 67, 131)
# Fewer than the 8 voxels that are shuffled together, less than a block, whole blocks, and several
# blocks with a short one and a few voxels left over.
CHUNKS = [(1, 1, 7), (2, 10, 33), (2, 64, 128), (3, 67, 131)]


def counts(dtype):
    return np.random.default_rng(0).poisson(1.5, SHAPE).astype(dtype)


def filters(dataset):
    """Each filter's number and parameters, without bitshuffle's first two: its version."""
    creation = dataset.id.get_create_plist()
    found = (creation.get_filter(i) for i in range(creation.get_nfilters()))
    return [(number, parameters[2:]) for number, _, parameters, _ in found]


@pytest.mark.parametrize("make", [counts, lambda dtype: random_data(SHAPE, dtype)])
def test_hdf5plugin_reads_every_width_and_size_of_chunk(volproc, make):
    plugin = need_hdf5plugin()
    inputs = {dtype: make(dtype) for dtype in TYPES}
    for dtype, data in inputs.items():
        write_dataset(f"{dtype}.h5", data)
    cases = [(dtype, chunks) for dtype in TYPES for chunks in CHUNKS]
    jobs = []
    for number, (dtype, chunks) in enumerate(cases):
        output = {"file": f"{number}.h5", "compression": "bitshuffle-lz4", "chunks": list(chunks)}
        jobs.append(job([{"op": "flip", "axis": 0}], {"file": f"{dtype}.h5"}, output))
    volproc.run(*jobs, ranks=2)
    for number, (dtype, chunks) in enumerate(cases):
        wanted = inputs[dtype][::-1]
        with h5py.File(f"{number}.h5", "a") as file:
            ours = file["data"]
            assert_same_bits(ours[...], wanted, f"{dtype} {chunks}")
            theirs = file.create_dataset("peer", data=wanted, chunks=chunks, **plugin.Bitshuffle())
            assert filters(ours) == filters(theirs)
            assert ours.id.get_storage_size() <= 1.06 * theirs.id.get_storage_size()
