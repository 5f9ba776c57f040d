"""remove_stripes, median and std along an axis, split, and pad's modes."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

from cases import NUMBER_TYPES, WHOLE, Case, Partition, check_cases, outputs_of, run_cases, step
from harness import assert_same_bits, random_data
from reference_sort import remove_stripes

CUT = Partition(ranks=2, budget="256KiB", threads=1)
PAD_MODES = ["edge", "reflect", "symmetric"]


def with_ties(shape, dtype):
    """Few different values, so that the order of equal voxels matters."""
    return np.random.default_rng(1).integers(0, 30, shape).astype(dtype)


def stripes(size, **keys):
    return step("remove_stripes", size=size, **keys)


def test_remove_stripes_is_the_published_method_in_every_type(volproc):
    sizes = itertools.cycle([21, 4, 1, 7, 70])
    cases = [Case(with_ties((70, 5, 45), dtype), [stripes(next(sizes))]) for dtype in NUMBER_TYPES]
    for case, output in zip(cases, outputs_of(volproc, cases, [WHOLE, CUT])):
        order = np.argsort(case.data, 0, kind="stable")
        ordered = np.take_along_axis(case.data, order, 0).astype(float)
        filtered = ndimage.median_filter(ordered, (1, 1, case.steps[0]["size"]))
        expected = np.take_along_axis(filtered, np.argsort(order, 0), 0)
        assert_same_bits(output, expected.astype(case.data.dtype), str(case))


def test_remove_stripes_keeps_every_bit_of_long_lines(volproc):
    shapes = [(1800, 2, 30), (16384, 9), (1, 5), (300, 1)]
    pairs = itertools.product(shapes, ["int64", "float32", "uint8"])
    cases = [Case(random_data(shape, dtype), [stripes(5)]) for shape, dtype in pairs]
    for case, output in zip(cases, outputs_of(volproc, cases)):
        assert_same_bits(output, remove_stripes(case.data, 5), str(case))


def test_nan_sorts_last_and_the_zeros_are_equal(volproc):
    data = with_ties((20, 3, 30), "float32") - 15
    data[::2] *= -1
    data[3, 0, 10], data[9, 0, 11], data[4, 1, 2], data[5, 1, 3] = np.nan, -np.nan, np.inf, -np.inf
    marked = with_ties((20, 3, 30), "uint16")
    cases = [Case(data.astype(dtype), [stripes(3)]) for dtype in ("float16", "float32", "float64")]
    cases += [Case(data, [step("median", axis=axis)]) for axis in range(3)]
    cases += [Case(marked, [stripes(3)], {"missing": 99}, {"missing": 7})]
    cases += [Case(marked, [step("median", axis=0)], input={"missing": 7})]
    outputs = check_cases(volproc, cases, [WHOLE])
    assert np.count_nonzero(np.isnan(outputs[0])) == 4


def test_remove_stripes_among_other_steps(volproc):
    data = with_ties((24, 40, 37), "uint16")
    lists = [
        [
            step("flip", axis=0),
            stripes(5),
            step("multiply", value=0.5),
            step("add", dataset="/data"),
        ],
        [step("transpose", axes=[1, 0, 2]), stripes(6, axis=1), step("rot90")],
        [stripes(9, axis=-2), step("crop", region="4:7, 5:20:2, 30:")],
        [step("crop", region="1:, ::2, 3:"), stripes(9), step("transpose", axes=[1, 0, 2])],
        [stripes(3), stripes(11), step("take", indices=[5, 2, 9])],
    ]
    cases = [Case(data, steps) for steps in lists]
    cases += [
        Case(data > 14, [stripes(5)]),
        Case(data.reshape(2, 12, 4, 10, 37), [stripes(5, axis=1)]),
    ]
    check_cases(volproc, cases, [WHOLE, CUT])


def test_frames_go_out_of_core(volproc):
    data = random_data((90, 40, 64), "float32")
    frames = {"chunks": (1, 40, 64)}
    cases = [Case(data, [stripes(21)], {"chunks": [1, 40, 64]}, storage=frames)]
    cases += [Case(data, [step(op, axis=0)], storage=frames) for op in ("median", "std")]
    outcomes, _ = run_cases(volproc, cases, CUT)
    assert_same_bits(outcomes[0].data, remove_stripes(data, 21))
    assert_same_bits(outcomes[1].data, np.median(data, 0))
    np.testing.assert_allclose(outcomes[2].data, data.astype(float).std(0), rtol=2e-7)
    assert outcomes[0].record["blocks"] >= 4


@pytest.mark.parametrize("op", ["median", "std"])
def test_a_statistic_along_any_axis_in_every_type(volproc, op):
    axes = itertools.cycle([0, 1, -1])
    cases = [Case(random_data((40, 7, 66), t), [step(op, axis=next(axes))]) for t in NUMBER_TYPES]
    cases += [Case(random_data(shape), [step(op, axis=0)]) for shape in [(1, 5), (2, 3), (9,)]]
    cases += [Case(with_ties((9, 8, 7), "uint8"), [step("rot90"), step(op, axis=1), step("log")])]
    check_cases(volproc, cases, [WHOLE, CUT])
    long = [Case(random_data((length, 3)), [step(op, axis=0)]) for length in (16384, 20000, 20001)]
    check_cases(volproc, long, [WHOLE])


def test_std_is_accurate_where_the_mean_dwarfs_the_spread(volproc):
    noise = np.random.default_rng(0).normal(size=(500, 6, 5))
    arrays = [(noise + 1e6).astype("float32"), noise + 1e12, (noise + 65000).astype("uint16")]
    arrays += [np.full((77, 2, 3), 0.1, "float32"), (noise * 1e30).astype("float32")]
    cases = [Case(data, [step("std", axis=axis)]) for data in arrays for axis in (0, [0, 2])]
    for case, output in zip(cases, outputs_of(volproc, cases)):
        axis = tuple(np.atleast_1d(case.steps[0]["axis"]))
        expected = (case.data.astype(np.longdouble) - case.data.flat[0]).std(axis)
        np.testing.assert_allclose(output, expected.astype(float), rtol=2e-7)


def test_pad_modes_are_numpys_at_any_width(volproc):
    widths = [[[2, 3], [0, 0], [1, 9]], [[23, 5], [4, 17], [0, 40]], [[3, 3]]]
    shapes, types = itertools.cycle([(5, 6, 17), (2, 1, 3)]), itertools.cycle(NUMBER_TYPES)
    cases = [
        Case(random_data(next(shapes), next(types)), [step("pad", width=width, mode=mode), *after])
        for mode, width in itertools.product(PAD_MODES, widths)
        for after in ([], [step("crop", region="1::3, :, ::-2")], [step("add", value=1)])
    ]
    check_cases(volproc, cases)


def test_split_is_a_reshape(volproc):
    splits = [
        {"shape": [4, -1]},
        {"shape": [2, 3, 2, 2]},
        {"shape": [1, -1, 1]},
        {"shape": [24]},
        {"axis": 1, "shape": [-1, 5]},
        {"axis": -1, "shape": [3, 4, 3]},
    ]
    after = [[], [step("crop", region="..., ::-1, 1:, ::2")], [step("mean", axis=1)]]
    types = itertools.cycle(NUMBER_TYPES)
    cases = [
        Case(
            random_data((24, 10, 36), next(types)),
            [step("flip", axis=0), step("split", **keys), *rest],
        )
        for keys, rest in itertools.product(splits, after)
        if not (rest and keys["shape"] == [1, -1, 1])
    ]
    cases += [Case(random_data((60,), "uint8") > 99, [step("split", shape=[6, 10])])]
    check_cases(volproc, cases)
