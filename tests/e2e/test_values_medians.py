"""median_filter, remove_outliers and fill_missing, bit for bit where they only pick voxels."""

import h5py
import numpy as np
import pytest
from scipy import ndimage

import reference_median
from cases import FLOAT_TYPES, NUMBER_TYPES, SPLIT, WHOLE, Case, check_cases, outputs_of, step
from harness import assert_same_bits, job, random_data, write_dataset
from reference_separable import FILTER_MODES, for_each_axis

SHAPE = (7, 19, 45)
# The last two have no selection network on the GPU, and the last has none on the CPU either.
SIZES = [[3, 3], [5, 5], 3, [7, 7], [3, 3, 1], 5, [21], [4], [6, 1, 1], [2, 4], [5, 6, 5]]


def with_holes(array, share=0.03):
    rng = np.random.default_rng(1)
    holes = rng.choice([np.nan, -np.nan, np.inf, -np.inf], array.shape).astype(array.dtype)
    return np.where(rng.random(array.shape) < share, holes, array)


def check_bits(volproc, cases, partitions=(WHOLE, SPLIT)):
    for case, output in zip(cases, outputs_of(volproc, cases, partitions)):
        keys = dict(case.steps[0])
        wanted = getattr(reference_median, keys.pop("op"))(case.data, **keys)
        if case.steps[0]["op"] == "median_filter" and wanted.dtype.kind == "f":
            wanted[np.isnan(wanted)] = np.nan  # Whichever NaN the window holds.
        assert_same_bits(output, wanted, str(case))


def test_medians_are_scipys(volproc):
    data = random_data(SHAPE)
    windows = [(size, FILTER_MODES[n % len(FILTER_MODES)]) for n, size in enumerate(SIZES)]
    windows += [([9, 1, 2], mode) for mode in FILTER_MODES]
    cases = [Case(data, [step("median_filter", size=s, mode=m, cval=7)]) for s, m in windows]
    for (size, mode), output in zip(windows, outputs_of(volproc, cases, (WHOLE, SPLIT))):
        wanted = ndimage.median_filter(data, for_each_axis(size, 3, 1), mode=mode, cval=7)
        assert_same_bits(output, wanted, f"{size} {mode}")
        assert_same_bits(reference_median.median_filter(data, size=size, mode=mode, cval=7), wanted)


def test_every_type_keeps_its_bits_and_a_nan_wins(volproc):
    cases = []
    for n, dtype in enumerate([*NUMBER_TYPES, *FLOAT_TYPES]):
        data = random_data(SHAPE, dtype, n)
        data = with_holes(data, 0.005) if dtype in FLOAT_TYPES else data
        threshold = 30 if dtype in FLOAT_TYPES else 2.0 ** (8 * data.itemsize - 3)
        side = ["bright", "dark", "both"][n % 3]
        outliers = step("remove_outliers", size=SIZES[n % 4], threshold=threshold, side=side)
        cases += [
            Case(data, [step("median_filter", size=SIZES[n % len(SIZES)])]),
            Case(data, [outliers]),
        ]
    check_bits(volproc, cases)


def test_windows_far_longer_than_the_axis_and_the_largest(volproc):
    data = random_data((3, 1, 5), "int16")
    cases = [Case(data, [step("median_filter", size=[8, 3, 23], mode=m)]) for m in FILTER_MODES]
    cases += [Case(data, [step("median_filter", size=size)]) for size in ([10000], [100, 1, 100])]
    cases.append(Case(data, [step("median_filter", size=[3, 1, 3], mode="constant", cval=-2)]))
    cases.append(Case(random_data((2, 3, 4, 3, 5)), [step("median_filter", size=[2, 3, 1, 2, 3])]))
    check_bits(volproc, cases, (WHOLE,))


@pytest.mark.parametrize(("dtype", "level"), [("uint16", 50), ("int64", 2**62), ("float32", 50)])
def test_an_outlier_is_at_least_the_threshold_away(volproc, dtype, level):
    def line(*offsets):
        return np.array([level + offset for spike in offsets for offset in (0, spike, 0)], dtype)

    sides = {"bright": (9, 0, -9, -10), "dark": (9, 10, -9, 0), "both": (9, 0, -9, 0)}
    steps = [step("remove_outliers", size=3, threshold=10, side=side) for side in sides]
    cases = [Case(line(9, 10, -9, -10), [it]) for it in steps]
    for output, kept in zip(outputs_of(volproc, cases), sides.values()):
        assert_same_bits(output, line(*kept))


def test_missing_voxels_get_the_median_of_the_finite_ones(volproc):
    cases = []
    for n, size in enumerate(SIZES):
        data = with_holes(random_data(SHAPE, FLOAT_TYPES[n % 3], n), 0.1)
        data[:, 4:12, 10:20] = np.nan  # Its middle has nothing finite in most of these windows.
        keys = {"mode": "constant", "cval": [np.nan, 5][n % 2]} if n < 2 else {}
        cases.append(Case(data, [step("fill_missing", size=size, **keys)]))
    cases.append(Case(random_data(SHAPE, "uint64"), [step("fill_missing", size=3)]))
    check_bits(volproc, cases)


def test_medians_between_other_steps(volproc):
    counts = random_data(SHAPE, "uint16") // 64
    marked = np.where(counts % 50 == 0, 65535, counts).astype("uint16")
    outliers = step("remove_outliers", size=[3, 3], threshold=200.5)
    flat = {"/flat": random_data(SHAPE[1:])}
    turn = step("transpose", axes=[2, 0, 1])
    cases = [
        Case(
            counts, [step("flip", axis=2), outliers, step("divide", dataset="/flat")], datasets=flat
        ),
        Case(counts, [turn, step("median_filter", size=[5, 5]), turn, step("add", value=0.5)]),
        Case(counts, [step("median_filter", size=3), step("crop", region="2::3, ::-4, 40:")]),
        Case(counts, [step("median_filter", size=[2, 2], mode="constant", cval=-0.5), step("log")]),
        Case(marked, [step("fill_missing", size=[3, 3])], input={"missing": 65535}),
        Case(marked, [step("median_filter", size=[3])], {"missing": 65535}, {"missing": 65535}),
    ]
    check_cases(volproc, cases)


def test_a_median_of_a_mask_is_a_mask(volproc):
    mask = random_data(SHAPE, "bool")
    write_dataset("in.h5", mask)
    volproc.run(job([step("median_filter", size=3)], "in.h5", "out.h5"))
    with h5py.File("out.h5") as file:
        assert_same_bits(file["data"][...], ndimage.median_filter(mask, 3))
