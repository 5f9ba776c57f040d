"""The reference agrees with SciPy's own functions, and is strict enough to catch mistakes."""

import numpy as np
import pytest
from scipy import ndimage

from cases import MODES, Case, expected_of, step
from harness import random_data
from random_jobs import random_cases
from reference import assert_matches

DATA = random_data((6, 9, 8), "float64")
SHEAR = [[0.93, 0.11, 0.02], [-0.21, 1.07, 0.13], [0.05, -0.17, 0.89]]


def scipy_pairs(**how):
    for reshape in (False, True):
        rotated = ndimage.rotate(DATA, 33, (2, 0), reshape, **how)
        yield step("rotate", angle=33, axes=[2, 0], reshape=reshape), rotated
    sheared = ndimage.affine_transform(DATA, SHEAR, [0.313, -1.117, 2.019], (7, 5, 9), **how)
    yield step("affine", matrix=SHEAR, offset=[0.313, -1.117, 2.019], shape=[7, 5, 9]), sheared
    yield step("shift", by=[1.3, -2.6]), ndimage.shift(DATA, [0, 1.3, -2.6], **how)
    if how["mode"] != "constant":
        zoomed = ndimage.zoom(DATA, [1.7, 0.8, 1.0], grid_mode=True, **how)
        yield step("zoom", factor=[1.7, 0.8, 1.0]), zoomed


@pytest.mark.parametrize("order", [0, 1, 3])
def test_resampling_equals_scipys_functions(tmp_path, order):
    for mode in MODES:
        how = {"order": order, "mode": mode, "cval": 5}
        for keys, wanted in scipy_pairs(**how):
            case = Case(DATA, [keys | how])
            assert_matches(wanted, expected_of(case, tmp_path), str(case))


def test_about_an_axis_is_a_rotation_in_the_other_two(tmp_path):
    for about, axes, angle in [([1, 0, 0], (1, 2), 25), ([0, 1, 0], (0, 2), -25)]:
        case = Case(DATA, [step("rotate", angle=25, about=about)])
        wanted = ndimage.rotate(DATA, angle, axes, reshape=False, order=1)
        assert_matches(wanted, expected_of(case, tmp_path))


def test_a_slightly_wrong_angle_is_caught(tmp_path):
    expected = expected_of(Case(DATA, [step("rotate", angle=30)]), tmp_path)
    with pytest.raises(AssertionError, match="voxels are wrong"):
        assert_matches(ndimage.rotate(DATA, 30.001, (1, 2), reshape=False, order=1), expected)


def test_truncation_is_caught(tmp_path):
    data = random_data((9, 8), "uint8")
    expected = expected_of(Case(data, [step("shift", by=[0.3])]), tmp_path)
    truncated = ndimage.shift(data.astype(float), [0, 0.3], order=1).astype(np.uint8)
    with pytest.raises(AssertionError, match="voxels are wrong"):
        assert_matches(truncated, expected)


def test_most_random_voxels_have_a_tight_bound(tmp_path):
    shares = []
    for case in random_cases("bounds", 100):
        expected = expected_of(case, tmp_path)
        value = expected.value.astype(np.float64)
        largest = abs(value[np.isfinite(value)]).max(initial=0)
        shares.append(np.mean(expected.error <= 1e-3 * largest))
    assert np.mean(shares) > 0.85
