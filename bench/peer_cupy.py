"""Flip + rotate + add with h5py and CuPy, as a competent user would write it."""

from typing import Any

import cupy as cp
import h5py
from cupyx.scipy import ndimage

from peer_options import parse_options, storage_like


def flip_rotate_add(volume: Any, offset: Any) -> Any:
    """The result has the volume's type."""
    flipped = volume[:, :, ::-1]
    result = ndimage.rotate(flipped, 30, (1, 2), reshape=False, order=1, output=cp.float32)
    result += offset
    if volume.dtype.kind == "u":
        result = cp.rint(result, out=result).clip(0, cp.iinfo(volume.dtype).max, out=result)
    return result.astype(volume.dtype, copy=False)


def warm_up(shape: tuple[int, int, int], dtype: str) -> None:
    """Fills CuPy's cache of kernels, which it compiles for each shape."""
    flip_rotate_add(cp.zeros(shape, dtype), cp.zeros(shape[1:], cp.float32))


def main() -> None:
    options = parse_options()
    with h5py.File(options.input) as file:
        volume, offset = cp.asarray(file["data"][...]), cp.asarray(file["offset"][...])
        storage = storage_like(file["data"])
    result = flip_rotate_add(volume, offset).get()
    with h5py.File(options.output, "w") as file:
        file.create_dataset("data", data=result, **storage)


if __name__ == "__main__":
    main()
