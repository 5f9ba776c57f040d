"""peer_cupy.py as an expert would tune it, to be run under mpirun.

Ranks take a slab each and stream it through one small pinned buffer. Each writes a file of its
own, OUTPUT.RANK, so that none waits for another.
"""

import cupy as cp
import cupyx
import h5py
import numpy as np
from mpi4py import MPI

from peer_cupy import flip_rotate_add
from peer_options import BATCH_SLICES, parse_options, storage_like


def main() -> None:
    options = parse_options()
    rank, ranks = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
    cp.cuda.Device(rank % cp.cuda.runtime.getDeviceCount()).use()
    with h5py.File(options.input) as input, h5py.File(f"{options.output}.{rank}", "w") as output:
        source, offset = input["data"], cp.asarray(input["offset"][...])
        first, end = len(source) * rank // ranks, len(source) * (rank + 1) // ranks
        shape = (end - first, *source.shape[1:])
        target = output.create_dataset("data", shape, source.dtype, **storage_like(source))
        pinned = cupyx.empty_pinned((BATCH_SLICES, *source.shape[1:]), source.dtype)
        device = cp.empty(pinned.shape, pinned.dtype)
        for start in range(first, end, BATCH_SLICES):
            count = min(BATCH_SLICES, end - start)
            source.read_direct(pinned[:count], np.s_[start : start + count])
            device.set(pinned)
            flip_rotate_add(device, offset).get(out=pinned)
            target.write_direct(pinned[:count], None, np.s_[start - first : start - first + count])


if __name__ == "__main__":
    main()
