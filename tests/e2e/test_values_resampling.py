"""Every resampling step, order and mode, and the promises that go beyond SciPy."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

from cases import MODES, SPLIT, WHOLE, Case, Partition, check_cases, outputs_of, run_cases, step
from harness import assert_same_bits, random_data

SHEAR = [[0.93, 0.11, 0.02], [-0.21, 1.07, 0.13], [0.05, -0.17, 0.89]]
STEPS = [
    step("rotate", angle=30),
    step("rotate", angle=-112.5, axes=[1, 0], reshape=True),
    step("rotate", angle=89, axes=[0, -1]),
    step("rotate", angle=30, about=[1, 2, -3]),
    step("affine", matrix=SHEAR, offset=[0.3, -4.1, 2], shape=[12, 9, 31]),
    step("affine", matrix=[[1, 0.4], [0, 0.7]], reshape=True),
    step("shift", by=[-0.3, 2.7, 60.2]),
    step("shift", by=[1.25]),
    step("zoom", factor=[1.5, 0.4, 2]),
]


@pytest.mark.parametrize("order", [0, 1, 3])
def test_every_step_in_every_mode(volproc, order):
    types = itertools.cycle(["float32", "uint16", "float64", "int8"])
    cases = [
        Case(random_data((13, 22, 27), next(types)), [keys | {"order": order, "mode": mode} | cval])
        for keys, mode in itertools.product(STEPS, MODES)
        for cval in [{"cval": 17} if "constant" in mode else {}]
        if (keys["op"], mode) != ("zoom", "constant")
    ]
    check_cases(volproc, cases)


def test_short_axes_far_outside(volproc):
    far = step("affine", matrix=[[0.73, 0.1], [0.05, 1.31]], offset=[-9.03, -20.01], shape=[25, 35])
    cases = [
        Case(random_data(shape), [far | {"order": order, "mode": mode}])
        for shape in [(1, 2), (3, 1), (4, 5)]
        for order, mode in itertools.product([0, 1, 3], MODES)
    ]
    check_cases(volproc, cases, [WHOLE])


def test_order_0_takes_floor_of_x_plus_a_half(volproc):
    data = np.arange(1, 41, dtype=np.uint8)
    shifts = [0.5 - 2e-6, 0.5 + 2e-6, 0.5]
    cases = [Case(data, [step("shift", by=[-by], order=0, mode="nearest")]) for by in shifts]
    below, above, tie = outputs_of(volproc, cases)
    assert_same_bits(below, data)
    assert_same_bits(above, np.minimum(data + 1, 40))
    assert ((tie == below) | (tie == above)).all()


def test_a_position_just_off_the_edge_is_inside(volproc):
    data = 200 + random_data((9, 11))
    choices = list(itertools.product([0, 1, 3], [9e-7, -9e-7, 3e-6, -3e-6]))
    cases = [Case(data, [step("shift", by=[by, by], order=order)]) for order, by in choices]
    for (_, by), shifted in zip(choices, check_cases(volproc, cases, [WHOLE])):
        assert np.count_nonzero(shifted == 0) == (0 if abs(by) < 1e-6 else 9 + 11 - 1)


def test_labels_at_order_0_gain_no_label_and_keep_their_bits(volproc):
    picks = random_data((13, 22, 27), "uint8") % 4
    palettes = [
        np.array([0, 10, 200, 255], np.uint8),
        np.array([0, 2**53 + 1, 2**63 + 1, 2**64 - 1], np.uint64),
        np.array([0, -(2**63), -(2**53) - 1, 2**63 - 1], np.int64),
    ]
    cases = [Case(labels[picks], [keys | {"order": 0}]) for labels in palettes for keys in STEPS]
    for case, output in zip(cases, check_cases(volproc, cases, [WHOLE])):
        assert set(output.ravel().tolist()) <= set(case.data.ravel().tolist()), str(case)


def test_order_3_overshoot_saturates_in_uint8(volproc):
    edges = np.tile(np.repeat(np.array([0, 255], np.uint8), 4), (3, 5))
    case = Case(edges, [step("shift", by=[0.4], order=3, mode="mirror")])
    (outcome,), result = run_cases(volproc, [case])
    exact = ndimage.shift(edges.astype(float), [0, 0.4], order=3, mode="mirror")
    assert exact.min() < -10 and exact.max() > 265
    assert_same_bits(outcome.data, np.clip(np.floor(exact + 0.5), 0, 255).astype(np.uint8))
    assert outcome.record["saturated"] == np.count_nonzero((exact <= -0.5) | (exact >= 255.5))
    assert "saturated" in result.stderr


def test_one_nan_stays_local(volproc):
    data = random_data((3, 90, 100))
    data[1, 44, 50] = np.nan
    choices = list(itertools.product([(1, 2), (3, 30)], ["constant", "nearest"]))
    cases = [
        Case(data, [step("shift", by=[0.25, -0.25], order=order, mode=mode)])
        for (order, _), mode in choices
    ]
    for ((_, reach), _), shifted in zip(choices, check_cases(volproc, cases)):
        assert np.isnan(shifted[1, 44, 50])
        distances = abs(np.argwhere(np.isnan(shifted)) - [1, 44, 50]).max(axis=0)
        assert (distances <= [0, reach, reach]).all()


def test_a_nan_cval_marks_only_the_outside(volproc):
    data = random_data((2, 41, 43))
    outside = ndimage.rotate(np.ones(data.shape), 30, (1, 2), reshape=False, order=1) == 0
    cases = [Case(data, [step("rotate", angle=30, order=n, cval=np.nan)]) for n in (0, 1, 3)]
    for rotated in check_cases(volproc, cases):
        assert_same_bits(np.isnan(rotated), outside)


def test_two_resamplings_are_not_merged(volproc):
    data = random_data((5, 30, 31), "uint8")
    there, back = step("rotate", angle=40), step("rotate", angle=-40)
    pipelines = [
        [there, back],
        [there | {"order": 3}, step("transpose", axes=[2, 0, 1]), step("zoom", factor=[2, 0.7])],
        [step("crop", region=":, 5:20, 3:"), there | {"mode": "reflect"}],
        [step("flip", axis=2), there | {"cval": 9}, step("add", value=1), back],
    ]
    check_cases(volproc, [Case(data, steps) for steps in pipelines])


def test_the_far_end_of_a_million_voxel_axis(volproc):
    line = random_data((1, 1_000_003))
    far = {"offset": [0.0, 999_000.137], "shape": [1, 900], "mode": "nearest"}
    pipelines = [
        [step("shift", by=[0.3])],
        [step("zoom", factor=[0.3137], order=3)],
        [step("affine", matrix=[[1, 0], [0, 0.99999]], order=0)],
        [step("affine", matrix=[[1, 0], [0, 1.0003]], order=3, **far)],
        [step("rotate", angle=0.001, mode="nearest")],
    ]
    check_cases(volproc, [Case(line, steps) for steps in pipelines], [Partition(2, "8MiB")])


def test_any_axis_may_be_longer_than_65535(volproc):
    cases = []
    for shape in [(70_001, 2, 3), (2, 70_001, 3), (2, 3, 70_001)]:
        data = random_data(shape, "uint16")
        cases += [
            Case(data, [step("flip", axis=[0, 1, 2])]),
            Case(data, [step("transpose", axes=[2, 1, 0]), step("add", value=1)]),
            Case(data, [step("shift", by=[0.2, 0.3, 0.4], mode="nearest")]),
            Case(data, [step("max", axis=shape.index(2))]),
        ]
    data = random_data((70_001, 3, 4))
    (rotated,) = outputs_of(volproc, [Case(data, [step("rotate", angle=20)])])
    basis = ndimage.rotate(np.eye(12).reshape(12, 3, 4), 20, (1, 2), reshape=False, order=1)
    assert abs(rotated - np.tensordot(data.reshape(-1, 12), basis, 1)).max() < 1e-3
    check_cases(volproc, cases, [WHOLE])


def test_a_small_budget_really_cuts_the_volume(volproc):
    case = Case(random_data((40, 50, 60)), [step("rotate", angle=30, about=[1, 1, 1])])
    (outcome,), result = run_cases(volproc, [case], SPLIT)
    assert outcome.record["blocks"] >= 12
    assert all(rank["blocks"] > 0 for rank in result.report["per_rank"])
