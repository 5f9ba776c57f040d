"""Output types, rounding, saturation, and the counts and warnings of what was lost."""

import itertools

import numpy as np
import pytest

from cases import (
    INTEGER_TYPES,
    NUMBER_TYPES,
    SPLIT,
    WHOLE,
    Case,
    check_cases,
    outputs_of,
    run_cases,
    step,
)
from harness import assert_same_bits, job, random_data, write_dataset


def test_the_output_type_when_none_is_asked_for(volproc):
    table = [
        ("uint16", step("rotate", angle=10), "uint16"),
        ("int8", step("clip", min=0), "int8"),
        ("float16", step("max", axis=0), "float16"),
        ("uint16", step("subtract", dataset="/data"), "float32"),
        ("uint8", step("mean", axis=0), "float32"),
        ("uint8", step("bin", factor=[2]), "float32"),
        ("float16", step("multiply", value=2), "float32"),
        ("uint16", step("rescale"), "float32"),
        ("uint8", step("sum", axis=0), "float64"),
        ("int32", step("add", value=1), "float64"),
        ("float32", step("add", dataset="/float64"), "float64"),
        ("uint8", step("add", dataset="/uint32"), "float64"),
    ]
    wide = {dtype: np.ones(6, dtype) for dtype in ("float64", "uint32")}
    cases = [Case(random_data((5, 6), dtype), [keys], datasets=wide) for dtype, keys, _ in table]
    outputs = check_cases(volproc, cases, [WHOLE])
    assert [output.dtype.name for output in outputs] == [wanted for _, _, wanted in table]


def test_every_type_converts_to_every_other(volproc):
    def data(dtype):
        small = np.arange(-3 if np.dtype(dtype).kind != "u" else 0, 100).astype(dtype)
        return np.concatenate([random_data(200, dtype), small])

    pairs = itertools.product(NUMBER_TYPES, repeat=2)
    check_cases(volproc, [Case(data(a), [], {"dtype": b}) for a, b in pairs], [WHOLE])


def test_nothing_wraps_or_is_rounded_between_steps(volproc):
    data = np.array([0, 1, 3, 65535], np.uint16)
    there_and_back = [step("divide", value=4), step("subtract", value=70000)]
    there_and_back += [step("add", value=70000), step("multiply", value=4)]
    cases = [
        Case(data, [step("subtract", dataset="/other")], datasets={"other": data[::-1]}),
        Case(data, there_and_back, {"dtype": "same"}),
        Case(np.array([2**31 - 2, -(2**31)], np.int32), [step("add", value=1)], {"dtype": "same"}),
    ]
    difference, same, wide = outputs_of(volproc, cases)
    assert difference.tolist() == [-65535, -2, 2, 65535]
    assert_same_bits(same, data)
    assert wide.tolist() == [2**31 - 1, -(2**31) + 1]


def test_halves_round_away_from_zero(volproc):
    cases = []
    for source, target in [("float32", "int8"), ("float32", "int16"), ("float64", "int64")]:
        almost = np.nextafter(np.array(0.5, source), np.array(0, source))
        data = np.array([0.5, 1.5, 2.5, -0.5, -1.5, -2.5, almost, -almost], source)
        cases.append(Case(data, [], {"dtype": target}))
    for rounded in outputs_of(volproc, cases):
        assert rounded.tolist() == [1, 2, 3, -1, -2, -3, 0, 0]


def test_out_of_range_saturates_and_nan_becomes_missing(volproc):
    data = np.array([1e30, -1e30, 2.0**64, np.nan, np.inf, -np.inf, 5], np.float32)
    choices = list(itertools.product(INTEGER_TYPES, [None, 99]))
    cases = [Case(data, [], {"dtype": dtype, "missing": missing}) for dtype, missing in choices]
    for (dtype, missing), output in zip(choices, outputs_of(volproc, cases)):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        assert output.tolist() == [high, low, high, missing or 0, high, low, 5], dtype


@pytest.mark.parametrize("partition", [WHOLE, SPLIT], ids=["whole", "split"])
def test_losses_are_counted_once_and_warned_of_once(volproc, partition):
    data = abs(random_data((20, 30, 41)))
    places = np.random.default_rng(0).permutation(data.size)
    data.flat[places[:300]], data.flat[places[300:417]] = 1e6, -1e6
    data.flat[places[417:656]] = np.nan
    cases = [
        Case(data, [step("flip", axis=0)], {"dtype": "uint8"}),
        Case(data, [step("flip", axis=0)]),
        Case(data, [step("add", value=1)], {"dtype": "float16"}),
    ]
    (narrow, copied, half), result = run_cases(volproc, cases, partition)
    assert (narrow.record["saturated"], narrow.record["non_finite"]) == (417, 239)
    assert (copied.record["saturated"], copied.record["non_finite"]) == (0, 239)
    assert half.record["saturated"] + half.record["non_finite"] == 417 + 239
    (warning,) = [line for line in result.stderr.splitlines() if narrow.record["file"] in line]
    assert "417" in warning and "239" in warning


def test_a_job_that_loses_nothing_gives_no_warning(volproc):
    case = Case(np.array([-0.4, 255.4], np.float32), [], {"dtype": "uint8"})
    (outcome,), result = run_cases(volproc, [case])
    assert (outcome.record["saturated"], outcome.record["non_finite"]) == (0, 0)
    assert "warning" not in result.stderr


def test_a_likely_slip_gets_a_warning(volproc):
    image, channel = random_data((6, 7)), random_data((5, 6, 7, 1))
    slips = {
        "axis 3 of shape 5 x 6 x 7 x 1": Case(channel, [step("rotate", angle=10)]),
        "axis 0 of shape 1 x 6 x 7": Case(image[None], [step("rotate", angle=9, about=[0, 1, 1])]),
        'cval has no effect in mode "nearest"': Case(image, [step("zoom", factor=[2], cval=1)]),
        "range without 255": Case(image, [step("rescale")], {"dtype": "uint8", "missing": 255}),
        "NaN is stored as 0": Case(image, [step("log")], {"dtype": "int16"}),
    }
    warnings = run_cases(volproc, list(slips.values()))[1].stderr
    assert [words for words in slips if words not in warnings] == []
    sound = [
        Case(channel, [step("rotate", angle=90)]),
        Case(image[None], [step("rotate", angle=9, about=[1, 0, 0])]),
        Case(image, [step("rescale", to=[0, 254])], {"dtype": "uint8", "missing": 255}),
    ]
    assert "warning" not in run_cases(volproc, sound)[1].stderr


def test_a_bool_output_holds_only_0_and_1(volproc):
    mask, widen = np.array([[True, False]]), step("pad", width=[[0, 0], [1, 0]], value=5)
    cases = [Case(mask, [widen | {"value": fill}, step("max", axis=0)]) for fill in (1, 5)]
    still_bool, numbers = outputs_of(volproc, cases)
    assert_same_bits(still_bool, np.array([True, True, False]))
    assert_same_bits(numbers, np.array([5, 1, 0], np.uint8))


def test_rounding_64_bit_integers_gets_a_warning(volproc):
    write_dataset("in.h5", random_data((4, 5), "int64"))
    assert "warning" not in volproc.run(job([step("flip", axis=0)], output="moved.h5")).stderr
    assert "warning" in volproc.run(job([step("add", value=1)])).stderr


@pytest.mark.parametrize(
    "keys",
    [
        step("pad", width=[[1, 1], [0, 0]], value=256),
        step("pad", width=[[1, 1], [0, 0]], value=0.5),
        step("rotate", angle=10, order=0, cval=-1),
        step("rotate", angle=10, order=0, cval=np.nan),
    ],
)
def test_a_fill_that_the_type_cannot_hold_is_refused(volproc, keys):
    write_dataset("in.h5", random_data((4, 5), "uint8"))
    assert "uint8" in volproc.run(job([keys]), status=2).stderr
    assert not list(volproc.folder.glob("out.h5*"))
