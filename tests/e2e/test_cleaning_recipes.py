"""The jobs that clean a scan and a reconstruction, as they stand in jobs/."""

import numpy as np
import pytest
from scipy import ndimage

from harness import assert_same_bits, random_data, read_dataset, write_dataset
from reference_sort import remove_stripes
from test_example_jobs import run_example


def test_a_faulty_scan_gives_the_sinograms_of_a_sound_one(volproc):
    angles, rows, columns = np.ogrid[:60, :12, :80]
    lens = np.indices((12, 80)) + np.reshape([0.25, 2.5], (2, 1, 1))
    lens[1] *= 0.95

    def absorption(y, x):
        """It rises along x, so no median moves it."""
        return 0.3 + 0.01 * angles + 0.002 * y + 0.002 * x

    gain = np.ones((12, 80))
    gain[:, [20, 50, 51]] = 0.9
    data = np.rint(100 + 20000 * gain * np.exp(-absorption(rows, columns))).astype(np.uint16)
    white, dark = np.full((5, 12, 80), 20100, np.uint16), np.full((3, 12, 80), 100, np.uint16)
    data[7, 3, 30] = data[40, 8, 65] = white[1, 5, 10] = 60000
    data[:, 6, 40] = white[:, 6, 40] = 100
    frames = {"data": data, "data_white": white, "data_dark": dark, "theta": np.arange(60.0)}
    for name, array in frames.items():
        write_dataset("scan.h5", array, f"/exchange/{name}")
    write_dataset("lens.h5", lens, "/map")
    run_example(volproc, "clean-sinograms.toml", "--set", "run.host_memory=1MiB")
    cleaned = read_dataset("sinograms.h5", "/exchange/data").transpose(1, 0, 2)
    assert_same_bits(read_dataset("sinograms.h5", "/exchange/theta"), frames["theta"])
    # The stripes were 0.1 deep, and the zingers more.
    assert abs(cleaned - absorption(*lens))[..., 10:-10].max() < 0.01

    median = ndimage.median_filter(data, (1, 3, 3)).astype(float)
    wanted = (np.where(data >= median + 1000, median, data) - 100) / 20000
    wanted[:, 6, 40] = np.nan
    wanted[:, 6, 40] = np.nanmedian(wanted[:, 5:8, 39:42], axis=(1, 2))
    wanted = [ndimage.map_coordinates(frame, lens, order=1, mode="nearest") for frame in wanted]
    np.testing.assert_allclose(cleaned, remove_stripes(-np.log(wanted), 21), atol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "uint16"])
def test_masking_and_denoising_a_reconstruction(volproc, dtype):
    recon = random_data((7, 60, 60), dtype)
    write_dataset("recon.h5", recon)
    run_example(volproc, "mask-denoise.toml", ranks=1)
    is_inside = np.hypot(*(np.indices((60, 60)) - 29.5)) < 28.8
    wanted = np.where(is_inside, ndimage.median_filter(recon, 3), 0)
    assert_same_bits(read_dataset("denoised.h5"), wanted)
