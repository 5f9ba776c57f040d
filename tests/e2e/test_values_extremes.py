"""Constants and ranges that float32 cannot hold, in jobs whose data and output are float32."""

import numpy as np

from cases import Case, check_cases, outputs_of, step
from harness import assert_same_bits, job, random_data, write_dataset

RAMP = np.linspace(0, 1, 6 * 7 * 8).reshape(6, 7, 8)
SMALL, LARGE, PLAIN = ((RAMP * scale).astype("f4") for scale in (1e-40, 1e30, 1))
WIDE = ((2 * RAMP - 1) * 3e38).astype("f4")
LOG = step("log")


def check_finite_float32(volproc, cases):
    for case, output in zip(cases, check_cases(volproc, cases)):
        assert output.dtype == np.float32 and np.isfinite(output).all() and np.ptp(output), case


def test_constants_of_arithmetic(volproc):
    tiny = {"tiny": {"dataset": "/data", "steps": [step("multiply", value=1e-60)]}}
    cases = [
        Case(LARGE, [step("multiply", value=1e-50)]),
        Case(LARGE, [step("multiply", value=1e-44)]),  # A float32, but of only three bits.
        Case(LARGE, [step("divide", value=1e40)]),
        Case(PLAIN, [step("add", value=1e-300), LOG]),
        Case(WIDE, [step("subtract", value=-1e39), LOG]),
        Case(PLAIN, [step("clip", min=1e-300), LOG]),
        Case(PLAIN, [step("clip", min=1e-300), step("mean", axis=1), step("flip", axis=0), LOG]),
        Case(random_data((5, 6), "uint16") % 3, [step("clip", min=1e-300), LOG]),
        Case(LARGE, [step("add", value=1), step("multiply", source="tiny")], sources=tiny),
    ]
    check_finite_float32(volproc, cases)


def test_fills(volproc):
    fills = [
        *(step("pad", width=[[1, 2]], value=fill) for fill in (1e-300, 1e300)),
        *(step("shift", by=[2, 0], order=0, cval=fill) for fill in (1e-300, 1e300)),
        step("shift", by=[1.5, 0], cval=1e-300),
        step("shift", by=[1.5, 0], cval=1e300, mode="grid-constant"),
    ]
    cases = [Case(PLAIN + 1, [fill, LOG]) for fill in fills]
    check_finite_float32(volproc, cases)
    for case, output in zip(cases, outputs_of(volproc, cases)):
        np.testing.assert_allclose(abs(output).max(), np.log(1e300), rtol=1e-6, err_msg=str(case))


def test_a_fill_that_is_only_stored_is_rounded_and_bits_are_copied(volproc):
    data = np.array([0x7F800001, 1], "u4").view("f4")
    (output,) = outputs_of(volproc, [Case(data, [step("pad", width=[[1, 0]], value=1e-300)])])
    assert_same_bits(output, np.pad(data, (1, 0)))


def test_ranges_that_are_given(volproc):
    cases = [
        Case(WIDE, [step("rescale", **{"from": [-3e38, 3e38]})]),
        Case(WIDE, [step("rescale", **{"from": [0, 1e40]})]),
        Case(SMALL, [step("rescale", **{"from": [0, 1e-42]})]),
        Case(PLAIN, [step("rescale", to=[-3e38, 3e38]), step("divide", value=4)]),
        Case(PLAIN, [step("rescale", to=[1e-300, 1e-200]), LOG]),
    ]
    check_finite_float32(volproc, cases)


def test_ranges_that_percentiles_find(volproc):
    volumes = [WIDE, SMALL, (RAMP * 2e-44).astype("f4"), RAMP * 1e-310]
    choices = [(data, ends) for data in volumes for ends in ([0, 100], [10.1, 80.7])]
    cases = [Case(data, [step("rescale", percentiles=ends)]) for data, ends in choices]
    for (data, ends), output in zip(choices, outputs_of(volproc, cases)):
        low, high = np.percentile(data.astype("f8"), ends)
        wanted = np.clip((data.astype("f8") - low) / (high - low), 0, 1)
        assert output.dtype == data.dtype
        np.testing.assert_allclose(output, wanted, rtol=0, atol=1e-6)


def test_equal_percentiles_show_the_least_voxel_above_them(volproc):
    volumes = [np.zeros(100, dtype) for dtype in ("f4", "f8")]
    for data in volumes:
        data[7] = np.finfo(data.dtype).smallest_subnormal
    cases = [Case(data, [step("rescale", percentiles=[10, 90])]) for data in volumes]
    for data, output in zip(volumes, outputs_of(volproc, cases)):
        assert_same_bits(output, (data > 0).astype(data.dtype))


def test_a_range_that_float64_cannot_hold_is_an_error(volproc):
    write_dataset("in.h5", np.array([-1.5e308, 0, 1.5e308]))
    assert "float64" in volproc.run(job([step("rescale", to=[-1e308, 1e308])]), status=2).stderr
    assert "further apart" in volproc.run(job([step("rescale")]), status=1, ranks=2).stderr


def test_constants_that_fit_compute_in_float32(volproc):
    data, limits = random_data((9, 31)), np.finfo("f4")
    steps = [step("clip", min=float(limits.tiny), max=float(limits.max))]
    steps += [step("multiply", value=0.1), step("add", value=0.3)]
    (output,) = outputs_of(volproc, [Case(data, steps)])
    assert_same_bits(output, data.clip(limits.tiny) * np.float32(0.1) + np.float32(0.3))
