"""The functions that fft-filter.toml and top-hat.toml call. Copy this file with them."""

from typing import Any


def low_pass(block: Any, cutoff: float) -> Any:
    """A Gaussian filter of each frame's spectrum. `cutoff` is in cycles per pixel."""
    import cupy as cp

    height, width = block.shape[-2:]
    squares = cp.fft.fftfreq(height)[:, None] ** 2 + cp.fft.rfftfreq(width) ** 2
    gain = cp.exp(-squares / (2 * cutoff**2)).astype(block.dtype)
    return cp.fft.irfft2(cp.fft.rfft2(block) * gain, (height, width))


def remove_background(block: Any, radius: int) -> Any:
    """Keeps what is brighter than its surroundings, and narrower than a ball."""
    from skimage.morphology import ball, white_tophat

    return white_tophat(block, ball(radius))
