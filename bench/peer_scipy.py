"""Flip + rotate + add with h5py and SciPy, a slice at a time."""

from typing import Any

import h5py
import numpy as np
from scipy import ndimage

from peer_options import parse_options, storage_like


def flip_rotate_add(image: Any, offset: Any) -> Any:
    """The result has the image's type."""
    result = ndimage.rotate(image[:, ::-1], 30, reshape=False, order=1, output=np.float32) + offset
    if image.dtype.kind == "u":
        result = np.rint(result).clip(0, np.iinfo(image.dtype).max)
    return result.astype(image.dtype, copy=False)


def main() -> None:
    options = parse_options()
    with h5py.File(options.input) as input, h5py.File(options.output, "w") as output:
        source, offset = input["data"], input["offset"][...]
        target = output.create_dataset("data", source.shape, source.dtype, **storage_like(source))
        for z, image in enumerate(source):
            target[z] = flip_rotate_add(image, offset)


if __name__ == "__main__":
    main()
