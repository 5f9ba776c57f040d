"""warp and per-frame shift: their values, what they read, and what they refuse."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from cases import MODES, NUMBER_TYPES, SPLIT, WHOLE, Case, Partition, check_cases, run_cases, step
from harness import job, random_data, read_dataset, write_dataset

SHAPE = (5, 23, 70)
WARP, SHIFT = step("warp", dataset="/map"), step("shift", dataset="/map")


def wavy(shape, height=2.5, dtype="float32"):
    """Smooth positions, which pass each edge of an array of that shape."""
    indices = np.indices(shape)
    return (indices + height * np.sin(np.roll(indices, 1, 0) / 5 + 1)).astype(dtype)


def with_lost(positions, share=0.03):
    rng = np.random.default_rng(2)
    lost = rng.choice([np.nan, np.inf, -np.inf, 1e30, -1e12], positions.shape)
    return np.where(rng.random(positions.shape) < share, lost, positions).astype(positions.dtype)


def drifts(rows, columns, most=4):
    return np.random.default_rng(3).uniform(-most, most, (rows, columns))


def mapped(data, steps, positions, **more):
    return Case(data, steps, datasets={"map": positions}, **more)


def test_warps_and_shifts_are_scipys(volproc):
    data, table = random_data((4, 30, 41)), drifts(4, 2)
    flat, solid = wavy((28, 45)), wavy((5, 20, 33), 1.5, "float64")
    options = [{"order": o, "mode": m, "cval": 7} for o, m in itertools.product((0, 1, 3), MODES)]
    cases = [
        mapped(data, [keys | each], positions)
        for each in options
        for keys, positions in ((WARP, flat), (WARP, solid), (SHIFT, table))
    ]
    outputs = iter(check_cases(volproc, cases))
    exact = data.astype(np.float64)
    for each in options:
        for wanted in (
            [ndimage.map_coordinates(frame, flat, **each) for frame in exact],
            ndimage.map_coordinates(exact, solid, **each),
            [ndimage.shift(frame, row, **each) for frame, row in zip(exact, table)],
        ):
            # On an axis as short as four, SciPy's reflected spline is itself off.
            tolerance = 0.05 if (each["order"], each["mode"]) == (3, "reflect") else 1e-3
            np.testing.assert_allclose(next(outputs), wanted, 0, tolerance, err_msg=str(each))


def test_every_type_with_lost_positions_and_nan(volproc):
    cases = []
    for n, dtype in enumerate(NUMBER_TYPES):
        data = random_data(SHAPE, dtype, n)
        if data.dtype.kind == "f":
            data[2, 9, 30] = np.nan
        keys = {"order": (0, 1, 3)[n % 3], "mode": MODES[n % 5], "cval": 9}
        cases += [
            mapped(data, [WARP | keys], with_lost(wavy(SHAPE[n % 2 :]))),
            mapped(data, [SHIFT | keys], with_lost(drifts(5, 1 + n % 2), 0.2)),
            mapped(
                data, [WARP | {"order": 0}], abs(wavy(SHAPE[1:], dtype="float64")).astype(dtype)
            ),
        ]
    nowhere = np.full((2, 9, 9), np.nan)
    cases += [mapped(random_data(SHAPE), [WARP | {"cval": np.nan, "order": 3}], nowhere)]
    check_cases(volproc, cases)


def test_other_shapes_and_neighbouring_steps(volproc):
    data, series = random_data(SHAPE, "uint16"), random_data((3, 4, 9, 20))
    flat, table = wavy(SHAPE[1:]), drifts(5, 2)
    scattered = np.random.default_rng(4).uniform(-2, 25, (2, 40, 40))
    after = [
        [step("crop", region="1::2, 5:-3, ::-3")],
        [step("take", indices=[4, 0, 1]), step("transpose", axes=[2, 0, 1])],
        [step("take", axis=1, indices=[20, 3, 4]), step("add", value=0.5)],
        [step("mean", axis=0)],
    ]
    cases = [mapped(data, [WARP, *steps], flat) for steps in after]
    cases += [mapped(data, [SHIFT, *steps], table) for steps in after]
    cases += [
        mapped(data, [step("flip", axis=0), step("rot90"), SHIFT], table),
        mapped(data, [step("transpose", axes=[2, 1, 0]), WARP, step("log")], wavy((23, 5))),
        mapped(data, [WARP, WARP | {"order": 3}], flat),
        mapped(data, [WARP], scattered),
        mapped(data, [WARP], scattered[:, 0]),
        mapped(data, [WARP], wavy(SHAPE)[:, 2]),
        mapped(data[0], [WARP], flat[:, :1]),
        mapped(data[0], [SHIFT], drifts(23, 1)[:, 0]),
        mapped(series, [WARP], wavy((4, 9, 20))),
        mapped(series, [SHIFT], drifts(3, 3, 2)),
        mapped(series, [SHIFT], drifts(3, 2)),
        mapped(data, [SHIFT | {"mode": "mirror"}], table * 1000),
        mapped(data, [WARP], flat, input={"missing": int(data[1, 5, 5])}, output={"missing": 3}),
    ]
    check_cases(volproc, cases)


def test_positions_from_a_source(volproc):
    def sourced(op, positions, *steps, **table):
        source = {"dataset": "/map", "steps": list(steps), **table}
        return mapped(data, [step(op, source="map")], positions, sources={"map": source})

    data, flat = random_data(SHAPE), wavy(SHAPE[1:], dtype="float64")
    marked = np.where(flat > 60, -1, flat)
    cases = [
        sourced(
            "warp",
            np.moveaxis(flat[::-1], 0, 2),
            step("transpose", axes=[2, 0, 1]),
            step("flip", axis=0),
        ),
        sourced(
            "warp", flat - np.indices(SHAPE[1:]), step("formula", text="v + where(z < 1, y, x)")
        ),
        sourced("warp", flat[:, ::4, ::5], step("zoom", factor=[4, 5])),
        sourced("warp", marked, missing=-1),
        sourced("shift", drifts(5, 4), step("crop", region=":, 2:"), step("multiply", value=-1)),
    ]
    check_cases(volproc, cases)


def test_shifts_from_a_text_file_leave_the_working_type(volproc):
    data, table = random_data(SHAPE), drifts(5, 2)
    write_dataset("in.h5", data)
    np.savetxt("drift.csv", table, delimiter=",")
    volproc.run(job([step("shift", file="drift.csv"), step("add", value=1)]))
    result = read_dataset("out.h5")
    assert result.dtype == np.float32
    wanted = [ndimage.shift(frame, row, order=1) + 1 for frame, row in zip(data, table)]
    np.testing.assert_allclose(result, wanted, atol=1e-3)


def test_blocks_read_only_what_their_positions_touch(volproc):
    data = random_data((64, 96, 128))
    solid = with_lost(wavy(data.shape, 1.5), 0.001)
    solid[:, ::7, ::9, ::11] = -9999
    corner = wavy((8, 128)) + np.reshape([40, 0], (2, 1, 1))
    far = drifts(64, 2, 1)
    far[::2] = 1e6
    cases = [mapped(data, [WARP], solid), mapped(data, [WARP], corner), mapped(data, [SHIFT], far)]
    check_cases(volproc, cases[1:], [WHOLE])
    (whole,), _ = run_cases(volproc, cases[:1])
    outcomes, _ = run_cases(volproc, cases, Partition(budget="1MiB"))
    np.testing.assert_array_equal(outcomes[0].data, whole.data)
    wanted = ndimage.map_coordinates(data, np.nan_to_num(solid, nan=-9), order=1)
    np.testing.assert_allclose(whole.data, wanted, atol=1e-3)
    assert outcomes[0].record["bytes_read"] < 2 * (data.nbytes + solid.nbytes)
    assert outcomes[1].record["bytes_read"] < 0.25 * data.nbytes


def test_scattered_positions_name_the_budget_that_they_need(volproc):
    data = random_data((40, 40, 40))
    case = mapped(data, [WARP], np.random.default_rng(5).uniform(0, 39, (3, 30, 30, 30)))
    case.write("in.h5")
    result = volproc.run(SPLIT.job(case, "in.h5", "out.h5"), status=2)
    assert "the least that would do" in result.stderr
    check_cases(volproc, [case], [WHOLE, Partition(budget="400KiB")])


def test_a_warp_fuses_with_moves_and_arithmetic(volproc):
    mapped(random_data(SHAPE), [], wavy(SHAPE[1:])).write("in.h5")
    steps = [step("flip", axis=2), WARP, step("multiply", value=2), step("rot90")]
    plan = volproc.run("plan", job(steps), "--json").stdout
    assert "flip + warp + multiply + rot90" in plan


def test_a_lens_map_is_planned_to_be_read_once_a_slot(volproc):
    """Its border lies outside the frames, which must not make those look cheap to read."""
    write_dataset("in.h5", None, shape=(2000, 512, 512), dtype="uint16", chunks=(1, 512, 512))
    write_dataset("in.h5", np.indices((512, 512), "float32") * 1.04 - 10, "/map")
    plan = volproc.run("plan", job([WARP], run={"host_memory": "256MiB"})).stdout
    assert "Pass 1 of 1" in plan
    assert re.search(r"Reads +1.0\d times", plan), plan


RESCALED = {"map": {"dataset": "/map", "steps": [step("rescale")]}}
REFUSALS = [
    ([step("warp")], (2, 4, 4), "the warp step needs a map of positions"),
    ([step("shift")], (5, 2), "the shift step needs 'by'"),
    ([SHIFT | {"by": [1]}], (5, 2), "'by'"),
    ([WARP | {"source": "map"}], (2, 4, 4), "'source'"),
    ([WARP | {"order": 2}], (2, 4, 4), "order 2 is not available"),
    ([WARP], (23, 70, 2), "has shape 23 x 70 x 2, but warp needs 2 x rows x columns"),
    ([WARP], (2, 5, 23, 70), "but warp needs"),
    ([WARP], (2,), "but warp needs"),
    ([step("crop", region="0"), WARP], (3, 4, 4, 4), "3 axes"),
    ([SHIFT], (4, 2), "give 5 rows, one for each index of axis 0"),
    ([SHIFT], (5, 3), "2 at most"),
    ([SHIFT], (5, 2, 2), "give 5 rows"),
    ([step("warp", source="map")], (2, 4, 4), "give that step 'from'"),
]


@pytest.mark.parametrize(("steps", "shape", "message"), REFUSALS)
def test_refusals(volproc, steps, shape, message):
    mapped(random_data(SHAPE), [], random_data(shape)).write("in.h5")
    assert message in volproc.run(job(steps, source=RESCALED), status=2).stderr
    assert not Path("out.h5").exists()
