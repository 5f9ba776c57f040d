"""Arithmetic, sources, missing values, percentiles and reductions."""

import itertools

import numpy as np
import pytest

from cases import NUMBER_TYPES, SPLIT, WHOLE, Case, check_cases, outputs_of, run_cases, step
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from reference import ARITHMETIC, REDUCTIONS, bin_reduce

SHAPE = (11, 19, 23)


def test_operands_broadcast(volproc):
    shapes = [SHAPE, (19, 23), (23,), (11, 1, 1), (19, 1), (11, 1, 23), (1,), ()]
    types = itertools.cycle(NUMBER_TYPES)
    cases = [
        Case(
            random_data(SHAPE),
            [step(op, dataset="/other")],
            datasets={"other": random_data(shape, next(types), seed=1)},
        )
        for op, shape in itertools.product(ARITHMETIC, shapes)
    ]
    check_cases(volproc, cases)


def test_a_move_after_arithmetic_moves_the_operand_too(volproc):
    others = {"image": random_data(SHAPE[1:], seed=1), "volume": random_data(SHAPE, seed=2)}
    add, turn = step("add", dataset="/image"), step("transpose", axes=[2, 0, 1])
    many = [step(op, dataset=name) for op in ARITHMETIC for name in ("/image", "/volume")]
    pipelines = [
        [add, turn],
        [add, step("flip", axis=[1, 2]), add],
        [step("flip", axis=2), step("rotate", angle=30), step("add", dataset="/volume")],
        [add, step("take", axis=2, indices=[5, 1, 1])],
        [step("taper", axis=1, width=[4, 7]), turn, step("crop", region="::-2, :, 2:")],
        [*many, turn],
        [step("add", value=1), step("multiply", value=0.9)] * 20,
    ]
    check_cases(volproc, [Case(random_data(SHAPE), steps, datasets=others) for steps in pipelines])


def test_an_operand_from_another_file(volproc):
    data, other = random_data(SHAPE), random_data(SHAPE[1:], seed=1)
    write_dataset("in.h5", data)
    write_dataset("other.h5", other, "/gain")
    volproc.run(job([step("multiply", file="other.h5", dataset="/gain")]))
    assert_same_bits(read_dataset("out.h5"), data * other)


def test_zeros_infinities_and_nans_behave_as_in_numpy(volproc):
    data = np.array([0, -1, 1, np.nan, np.inf, -np.inf], np.float32)
    steps = [step("log"), step("divide", value=0), step("clip", min=-0.5, max=0.5)]
    outputs = outputs_of(volproc, [Case(data, [keys]) for keys in steps])
    with np.errstate(all="ignore"):
        for output, wanted in zip(outputs, [np.log(data), data / 0, np.clip(data, -0.5, 0.5)]):
            np.testing.assert_array_equal(output, wanted)


def test_overlapping_tapers_sum_to_one(volproc):
    ones = np.ones((2, 12), np.float32)
    cases = [Case(ones, [step("taper", axis=1, width=width)]) for width in ([0, 5], [5, 0])]
    left, right = outputs_of(volproc, cases)
    np.testing.assert_allclose(right[0], [0.1, 0.3, 0.5, 0.7, 0.9] + [1] * 7, rtol=1e-6)
    np.testing.assert_allclose(left[:, -5:] + right[:, :5], 1, rtol=1e-6)


def test_sources(volproc):
    others = {
        "dark": random_data((5, 19, 23), "uint8", seed=1),
        "flat": 1000 + random_data((4, 19, 23), seed=2),
    }
    mean, minus_dark = step("mean", axis=0), step("subtract", source="dark")
    sources = {
        "dark": {"dataset": "/dark", "steps": [mean]},
        "gain": {"dataset": "/flat", "steps": [mean, minus_dark]},
        "turned": {"dataset": "/data", "steps": [step("rotate", angle=25, axes=[0, 2], order=3)]},
        "scaled": {"dataset": "/flat", "steps": [step("crop", region="1"), step("rescale")]},
        "plain": {"dataset": "/data"},
    }
    pipelines = {
        ("dark", "gain"): [minus_dark, step("divide", source="gain")],
        ("dark",): [minus_dark, step("rotate", angle=10), minus_dark],
        ("turned",): [step("flip", axis=0), step("add", source="turned")],
        ("scaled",): [step("multiply", source="scaled"), step("transpose", axes=[1, 0, 2])],
        ("plain",): [step("flip", axis=1), step("subtract", source="plain")],
    }
    data = random_data(SHAPE, "uint16")
    cases = [
        Case(data, steps, sources={name: sources[name] for name in used}, datasets=others)
        for used, steps in pipelines.items()
    ]
    check_cases(volproc, cases)


def test_a_cycle_of_sources_is_refused(volproc):
    write_dataset("in.h5", random_data(SHAPE))
    sources = {
        name: {"dataset": "/data", "steps": [step("add", source=other)]}
        for name, other in [("hen", "egg"), ("egg", "hen")]
    }
    result = volproc.run(job([step("add", source="hen")], source=sources), status=2)
    assert "hen" in result.stderr


def test_missing_values(volproc):
    cases = []
    for dtype, missing in [("uint16", 65535), ("uint32", 2**32 - 1), ("float32", -9999)]:
        data = (random_data(SHAPE, "uint8") // 2).astype(dtype)
        data[3, 4, 5] = data[7, 0, 22] = missing
        marked = {"missing": missing}
        cases += [
            Case(data, [step("flip", axis=1)], input=marked),
            Case(data, [step("flip", axis=1), step("add", value=1)], input=marked),
            Case(data, [step("add", value=1)], {"dtype": "int16", "missing": -1}, marked),
            Case(data, [step("multiply", value=2)], {"missing": -1}, marked),
            Case(data, [step("rotate", angle=3)], marked, marked),
            Case(data, [step("max", axis=0)], marked, marked),
            Case(data, [step("bin", factor=[2, 2])], input=marked),
            Case(data, [step("rescale")], input=marked),
            Case(
                np.ones(SHAPE, np.uint8),
                [step("add", source="bad")],
                sources={"bad": {"dataset": "/bad", **marked}},
                datasets={"bad": data},
            ),
        ]
    for case, output in zip(cases, check_cases(volproc, cases)):
        if case.steps[0]["op"] == "rotate":
            is_marked = output == case.input["missing"]
            assert 1 <= np.count_nonzero(is_marked) <= 12
            assert output[~is_marked].min() >= 0 and output[~is_marked].max() <= 127


def test_a_move_changes_the_mark_of_bad_pixels_when_asked(volproc):
    data = np.array([1, 65535, 3], np.uint16)
    pipelines = [[], [step("flip", axis=0)], [step("pad", width=[[1, 0]], value=65535)]]
    cases = [Case(data, steps, {"missing": 9}, {"missing": 65535}) for steps in pipelines]
    cases.append(Case(data.astype(np.float32), [], {"missing": np.nan}, {"missing": 65535}))
    for output, wanted in zip(
        outputs_of(volproc, cases), [[1, 9, 3], [3, 9, 1], [65535, 1, 9, 3], [1, np.nan, 3]]
    ):
        np.testing.assert_array_equal(output, wanted)


def test_a_source_that_names_no_data_has_the_inputs_bad_pixels(volproc):
    data, marked = np.array([1, 2, 65535, 4], np.uint16), {"missing": 65535}
    mirrored = {"mirrored": {"steps": [step("flip", axis=0)]}}
    case = Case(data, [step("add", source="mirrored")], input=marked, sources=mirrored)
    (outcome,), result = run_cases(volproc, [case])
    np.testing.assert_array_equal(outcome.data, [5, np.nan, np.nan, 5])
    assert "without input.missing" not in result.stderr
    mirrored["mirrored"]["dataset"] = "data"
    assert "without input.missing" in run_cases(volproc, [case])[1].stderr


def test_a_source_rescales_to_0_and_1_whatever_the_output(volproc):
    data = np.array([0, 100, 200], np.uint8)
    weight = {"weight": {"dataset": "/data", "steps": [step("rescale")]}}
    case = Case(data, [step("multiply", source="weight")], {"dtype": "uint8"}, sources=weight)
    assert check_cases(volproc, [case], [WHOLE])[0].tolist() == [0, 50, 200]


def test_percentiles_are_exact(volproc):
    rng = np.random.default_rng(0)
    holed = random_data(SHAPE)
    holed[0, 0, :3] = np.nan, np.inf, -np.inf
    volumes = [
        holed,
        random_data(SHAPE, "int16"),
        random_data(SHAPE, "uint8") % 5,
        1 + rng.random(SHAPE) * 1e-9,
        (rng.standard_normal(SHAPE) * 10.0 ** rng.integers(-9, 9, SHAPE)).astype(np.float32),
        np.array([10, 0, 1000], np.float32),
    ]
    choices = [([0, 100], {}), ([0.5, 99.9], {"dtype": "uint8"}), ([33, 60], {})]
    cases = [
        Case(data, [step("rescale", percentiles=percentiles)], output)
        for data in volumes
        for percentiles, output in choices
    ]
    twice = [step("rescale", percentiles=[5, 95]), step("rescale", percentiles=[20, 70])]
    cases += [
        Case(volumes[1], [step("rescale", percentiles=[2, 98]), step("crop", region="0, :2")]),
        Case(volumes[1], [step("bin", factor=[2, 2, 2]), *twice], {"dtype": "int16"}),
        Case(volumes[1], [step("rescale", to=[5, -5], **{"from": [0, 1000]})]),
    ]
    check_cases(volproc, cases)


@pytest.mark.parametrize("partition", [WHOLE, SPLIT], ids=["whole", "split"])
def test_equal_percentiles_make_a_threshold_with_a_warning(volproc, partition):
    sparse = np.full(SHAPE, 7, np.uint16)
    sparse[3, 4, 5:8] = 8, 60000, 0
    volumes = [sparse, sparse.astype(np.float64), np.full(SHAPE, 7, np.float32)]
    steps = [step("rescale", percentiles=[0.5, 99.5])]
    cases = [Case(data, steps, {"dtype": "uint8"}) for data in volumes]
    outcomes, result = run_cases(volproc, cases, partition)
    for data, outcome in zip(volumes, outcomes):
        assert_same_bits(outcome.data, np.where(data > 7, 255, 0).astype(np.uint8))
    assert result.stderr.count("percentiles 0.5 and 99.5 are both 7") == len(cases)


def test_reductions(volproc):
    holed = random_data(SHAPE)
    holed[5, 6, 7] = np.nan
    cases = [
        Case(data, [step(op, axis=axis)])
        for data in (holed, random_data(SHAPE, "int16"))
        for op, axis in itertools.product(REDUCTIONS, [0, 1, -1])
    ]
    cases += [
        Case(random_data(SHAPE, "uint16"), [step("bin", factor=factor, method=method)])
        for factor, method in itertools.product([[2], [3, 4], [11, 2, 5]], ["mean", "sum"])
    ]
    check_cases(volproc, cases)


def test_bins_of_short_integers(volproc):
    cases = [
        Case(random_data((5, 7, 1101), dtype), [step("bin", factor=factor, method=method)])
        for dtype in ("uint8", "int8", "uint16", "int16")
        for factor, method in itertools.product([[2, 2, 2], [3, 1], [3]], ["mean", "min", "max"])
    ]
    check_cases(volproc, cases)


def test_the_mode_of_a_bin_is_the_least_of_its_commonest_values(volproc):
    choice = np.random.default_rng(0).choice
    floats = [np.nan, -np.nan, -np.inf, -1.5, -0.0, 0.0, 2, np.inf]
    cases = [
        Case(choice(values, (6, 9, 35)).astype(dtype), [step("bin", factor=factor, method="mode")])
        for dtype, values in [("uint8", [0, 1, 255]), ("int32", [-7, -1, 0, 5, 2**30])]
        + [(dtype, floats) for dtype in ("float16", "float32", "float64")]
        for factor in ([2], [2, 2, 2], [3, 4, 5])
    ]
    check_cases(volproc, cases)


def test_the_mode_tells_64_bit_labels_apart(volproc):
    labels = np.random.default_rng(0).integers(0, 3, (8, 10), np.uint64) + np.uint64(2**63)
    [output] = outputs_of(volproc, [Case(labels, [step("bin", factor=[2, 2], method="mode")])])
    assert_same_bits(output, bin_reduce(labels, [2, 2], "mode"))


def test_long_sums_accumulate_in_float64_whatever_the_partition(volproc):
    data = (random_data((60_001, 3)) / 100 + 1000).astype(np.float32)
    cases = [
        Case(array, [step(op, axis=axis)])
        for array, axis in [(data, 0), (data.T, 1), (data * np.float64(np.pi), 0)]
        for op in ("sum", "mean")
    ]
    check_cases(volproc, cases, [WHOLE, SPLIT])
