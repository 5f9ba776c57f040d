"""One block of more than 2^31 voxels, where any 32-bit index overflows."""

import h5py
import numpy as np
import pytest
from scipy import ndimage

from cases import step
from harness import job, random_data

SIDE = 1301
PLANE = random_data((SIDE, SIDE), "uint8")
# Voxel 2^31 is in slice 1268 of a dense block, and in slice 1074 if rows are padded to 1536.
CHECKED_SLICES = [0, 700, 1074, 1075, 1268, 1269, SIDE - 1]


def input_slice(z):
    return np.roll(PLANE, z)


def reversed_axes_slice(z):
    return PLANE.ravel()[np.arange(SIDE)[:, None] * SIDE + z - np.arange(SIDE)]


def rotated_slice(z):
    return ndimage.rotate(input_slice(z).astype(float), 30, reshape=False, order=1)


JOBS = {
    "flip": (step("flip", axis=[0, 2]), lambda z: input_slice(SIDE - 1 - z)[:, ::-1], 0),
    "transpose": (step("transpose", axes=[2, 1, 0]), reversed_axes_slice, 0),
    "rotate": (step("rotate", angle=30), rotated_slice, 0.51),
    "clip": (step("clip", min=9, max=200), lambda z: np.clip(input_slice(z), 9, 200), 0),
}


@pytest.mark.large
@pytest.mark.parametrize("name", JOBS)
def test_a_block_of_more_than_2_to_the_31_voxels(volproc, name):
    keys, expected_slice, tolerance = JOBS[name]
    with h5py.File("in.h5", "w") as file:
        data = file.create_dataset("data", (SIDE,) * 3, np.uint8)
        for z in range(SIDE):
            data[z] = input_slice(z)

    budgets = {"host_memory": "12GiB", "device_memory": "12GiB"}
    result = volproc.run(job([keys], run=budgets), env={"VOLPROC_ONE_BLOCK": 1})

    assert result.outputs["out.h5"]["blocks"] == 1
    with h5py.File("out.h5", "r") as file:
        for z in CHECKED_SLICES:
            assert abs(file["data"][z].astype(float) - expected_slice(z)).max() <= tolerance, z
