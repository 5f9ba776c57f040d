"""jobs/sinograms.toml with h5py and CuPy, a band of detector rows at a time."""

from typing import Any

import cupy as cp
import h5py

from peer_options import parse_options

BAND_ROWS = 128


def mean_image(frames: Any) -> Any:
    return cp.asarray(frames).mean(axis=0, dtype=cp.float32)


def sinograms(projections: Any, white: Any, dark: Any) -> Any:
    transmission = (cp.asarray(projections) - dark) / (white - dark)
    return cp.ascontiguousarray(-cp.log(cp.maximum(transmission, 1e-6)).transpose(1, 0, 2))


def warm_up() -> None:
    """Fills CuPy's cache of kernels."""
    frames = cp.ones((20, 64, 64), cp.uint16)
    sinograms(frames, mean_image(frames) + 1, mean_image(frames))


def main() -> None:
    options = parse_options()
    with h5py.File(options.input) as input, h5py.File(options.output, "w") as output:
        scan = input["exchange"]
        white, dark = mean_image(scan["data_white"][...]), mean_image(scan["data_dark"][...])
        angles, rows, columns = scan["data"].shape
        target = output.create_dataset("exchange/data", (rows, angles, columns), "float32")
        for start in range(0, rows, BAND_ROWS):
            band = slice(start, start + BAND_ROWS)
            target[band] = sinograms(scan["data"][:, band], white[band], dark[band]).get()
        input.copy("exchange/theta", output["exchange"])


if __name__ == "__main__":
    main()
