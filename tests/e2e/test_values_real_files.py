"""The main job, flip + rotate + add, on files that other programs wrote."""

import numpy as np
import pytest
from scipy import ndimage

from cases import step
from harness import assert_same_bits, job, read_dataset, real_file, write_dataset


@pytest.mark.parametrize(
    ("name", "dataset", "axes"),
    [
        ("tomopy_tooth.h5", "/exchange/data", (0, 2)),
        ("tomopy_tooth.h5", "/exchange/data", (1, 2)),
        ("bdv_mri-stack.h5", "/t00000/s00/0/cells", (1, 2)),
    ],
)
def test_flip_rotate_add_equals_scipy_on_1_and_8_ranks(volproc, name, dataset, axes):
    input = {"file": real_file(name), "dataset": dataset}
    data = read_dataset(**input).astype(np.float64)
    offset = np.random.default_rng(0).random(data.shape[1:], np.float32)
    write_dataset("offset.h5", offset)
    steps = [
        step("flip", axis=2),
        step("rotate", angle=30, axes=axes),
        step("add", file="offset.h5", dataset="/data"),
    ]
    volproc.run(job(steps, input, "one.h5"))
    volproc.run(job(steps, input, "eight.h5"), ranks=8)

    wanted = ndimage.rotate(data[:, :, ::-1], 30, axes, reshape=False, order=1) + offset
    output = read_dataset("one.h5", dataset)
    assert output.dtype == np.float32
    np.testing.assert_allclose(output, wanted, rtol=0, atol=1e-5 * abs(wanted).max())
    assert_same_bits(read_dataset("eight.h5", dataset), output)
