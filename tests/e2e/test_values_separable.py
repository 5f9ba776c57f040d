"""gaussian_filter, uniform_filter, minimum_filter, maximum_filter and zoom's antialias."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

from cases import NUMBER_TYPES, WHOLE, Case, Partition, check_cases, outputs_of, run_cases, step
from harness import assert_same_bits, random_data
from reference_separable import FILTER_MODES

FILTERS = [
    step("gaussian_filter", sigma=1),
    step("gaussian_filter", sigma=[0.7, 0, 2.2], truncate=3),
    step("uniform_filter", size=[2, 5, 4]),
    step("minimum_filter", size=[4, 3]),
    step("maximum_filter", size=[3, 6, 1]),
]
CUT = Partition(ranks=2, budget="128KiB", threads=1)


def in_mode(keys, mode):
    return keys | {"mode": mode} | ({"cval": 17} if "constant" in mode else {})


def test_every_filter_in_every_mode_and_type(volproc):
    pairs = zip(itertools.product(FILTERS, FILTER_MODES), itertools.cycle(NUMBER_TYPES))
    cases = [Case(random_data((13, 22, 27), dtype), [in_mode(*pair)]) for pair, dtype in pairs]
    check_cases(volproc, cases, [WHOLE, CUT])


def test_each_step_equals_the_scipy_function_of_its_name(volproc):
    data = random_data((9, 14, 40), "float64")
    steps = [step("gaussian_filter", sigma=1.3)]
    steps += [step(f"{name}_filter", size=4) for name in ("uniform", "minimum", "maximum")]
    for keys, output in zip(steps, outputs_of(volproc, [Case(data, [keys]) for keys in steps])):
        expected = getattr(ndimage, keys["op"])(data, keys.get("sigma", 4))
        np.testing.assert_allclose(output, expected, rtol=0, atol=1e-14 * abs(data).max())


def test_windows_longer_than_the_axis_up_to_the_limit(volproc):
    long = [
        step("gaussian_filter", sigma=[3, 128]),
        step("uniform_filter", size=[1025, 34]),
        step("minimum_filter", size=[33, 32]),
        step("maximum_filter", size=[8, 1024]),
    ]
    shapes = itertools.cycle([(130, 7), (5, 140), (3, 1), (1, 2), (2, 3)])
    types = itertools.cycle(["float32", "float64", "uint16"])
    cases = [
        Case(random_data(next(shapes), next(types)), [in_mode(keys, mode)])
        for keys, mode in itertools.product(long, FILTER_MODES)
    ]
    check_cases(volproc, cases, [WHOLE])


def test_one_number_is_for_the_last_three_axes_and_a_list_for_any(volproc):
    smooth = step("gaussian_filter", sigma=0.8)
    cases = [Case(random_data(shape), [smooth]) for shape in [(50,), (9, 11), (3, 4, 5, 6)]]
    data = random_data((2, 3, 4, 5, 6, 7), "uint8")
    cases += [Case(data, [step("uniform_filter", size=[2, 3, 1, 2, 3, 2])])]
    cases += [Case(data, [step("minimum_filter", size=1), step("gaussian_filter", sigma=0.1)])]
    assert_same_bits(check_cases(volproc, cases, [WHOLE])[-1], data)


def test_what_is_not_finite_reaches_just_its_window(volproc):
    data = random_data((12, 30, 41))
    data[5, 9, 10], data[0, 29, 30], data[11, 20, 2] = np.nan, np.inf, -np.inf
    cases = [Case(data, [keys]) for keys in FILTERS]
    cases += [Case(data, [keys | {"mode": "constant", "cval": np.nan}]) for keys in FILTERS]
    marked = np.where(np.isnan(data), 999, 5).astype(np.uint16)
    cases += [Case(marked, [FILTERS[3]], {"missing": 7}, {"missing": 999})]
    outputs = check_cases(volproc, cases, [WHOLE, CUT])
    assert np.count_nonzero(np.isnan(outputs[0])) == 9**3
    assert np.count_nonzero(outputs[-1] == 7) == 4 * 3


def test_an_even_image_stays_even(volproc):
    steps = [step("uniform_filter", size=size) for size in (3, 100, 700, 1025)]
    steps += [step("gaussian_filter", sigma=sigma) for sigma in (1, 15, 128)]
    levels = np.array([65535, 60001, 50003, 41234, 33333, 1], np.uint16)
    data = np.broadcast_to(levels[:, None, None, None], (6, 2, 3, 4))
    for output in outputs_of(volproc, [Case(data, [keys]) for keys in steps]):
        assert_same_bits(output, data)


def test_moves_before_and_arithmetic_after(volproc):
    data = random_data((11, 20, 37), "uint16")
    around = [
        ([step("flip", axis=2)], [step("multiply", value=0.5), step("add", dataset="/data")]),
        ([step("transpose", axes=[2, 0, 1])], [step("rot90")]),
        ([step("crop", region="1:, ::2, 3:")], [step("transpose", axes=[1, 2, 0])]),
        ([], [step("crop", region="4:7, 5:, ::3")]),
    ]
    cases = [
        Case(data, [*before, keys, *after])
        for (before, after), keys in itertools.product(around, FILTERS[::2])
    ]
    check_cases(volproc, cases, [WHOLE, CUT])


def test_a_small_budget_cuts_the_volume_even_where_it_wraps(volproc):
    data = random_data((40, 50, 60))
    cases = [Case(data, [in_mode(FILTERS[0], mode)]) for mode in ("reflect", "wrap")]
    outcomes, _ = run_cases(volproc, cases, CUT)
    for case, outcome in zip(cases, outcomes):
        expected = ndimage.gaussian_filter(data.astype(float), 1, mode=case.steps[0]["mode"])
        assert outcome.record["blocks"] >= 4
        np.testing.assert_allclose(outcome.data, expected, atol=1e-5 * abs(data).max())


def test_antialias_smooths_the_axes_that_shrink(volproc):
    stripes = np.tile(np.array([0, 0, 0, 200], np.uint8), (4, 6, 30))
    zoom = step("zoom", factor=[2, 1, 0.25], antialias=True)
    cases = [Case(stripes, [zoom | {"antialias": choice}]) for choice in (False, True)]
    cases += [
        Case(random_data((13, 22, 27)), [zoom | {"factor": [0.6, 1.5, 0.3], "order": order} | keys])
        for order in (0, 1, 3)
        for keys in [{}, {"mode": "mirror"}, {"mode": "grid-constant", "cval": 17}]
    ]
    aliased, smoothed, *_ = check_cases(volproc, cases, [WHOLE, CUT])
    assert (aliased == 0).all()
    assert (abs(smoothed[..., 2:-2].astype(int) - 50) <= 5).all()


def test_a_mask_can_be_dilated(volproc):
    mask = random_data((5, 20, 21), "uint8") < 5
    (dilated,) = outputs_of(volproc, [Case(mask, [step("maximum_filter", size=3)])])
    assert_same_bits(dilated, ndimage.binary_dilation(mask, np.ones((3, 3, 3))))


@pytest.mark.parametrize(
    ("dtype", "keys", "message"),
    [
        ("uint8", step("gaussian_filter", sigma=129), "the limit is 512"),
        ("uint8", step("gaussian_filter", sigma=[1, -1]), "a sigma of -1 is negative"),
        ("uint8", step("gaussian_filter", sigma=1, truncate=0), "leaves no window"),
        ("uint8", step("gaussian_filter", sigma=[1, 1, 1]), "sigma needs 3 axes"),
        ("uint8", step("uniform_filter", size=1026), "1025"),
        ("uint8", step("zoom", factor=[0.001], antialias=True), "512 voxels to each side"),
        ("uint8", step("minimum_filter", size=3, mode="constant", cval=-1), "does not fit"),
        ("bool", step("uniform_filter", size=3), "would blend its labels"),
    ],
)
def test_refusals(volproc, dtype, keys, message):
    case = Case(np.ones((3, 2000), dtype), [keys])
    case.write(volproc.folder / "in.h5")
    assert message in volproc.run(case.job("in.h5", "out.h5"), status=2).stderr
    assert not (volproc.folder / "out.h5").exists()
