"""Moves copy bits, and the mistakes that first CUDA programs make are not made."""

import itertools

import h5py
import numpy as np
from scipy import ndimage

from cases import NUMBER_TYPES, SPLIT, WHOLE, Case, check_cases, outputs_of, step
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset


def any_bits(shape, dtype):
    """Includes NaNs with payloads, infinities and subnormals."""
    return random_data(shape, f"u{np.dtype(dtype).itemsize}").view(dtype)


def test_matlabs_flip_of_a_2x2x2_array(volproc):
    stored = np.arange(1.0, 9).reshape(2, 2, 2)  # MATLAB's reshape(1:8,2,2,2), as HDF5 holds it.
    flips = outputs_of(volproc, [Case(stored, [step("flip", axis=-d)]) for d in (1, 2, 3)])
    assert [flipped.ravel().tolist() for flipped in flips] == [
        [2, 1, 4, 3, 6, 5, 8, 7],
        [3, 4, 1, 2, 7, 8, 5, 6],
        [5, 6, 7, 8, 1, 2, 3, 4],
    ]


def test_matrix_sums_in_pitched_memory(volproc):
    small = np.arange(16, dtype=np.int32).reshape(4, 4)
    pairs = [(small, 100 * small.T)]
    pairs += [(random_data(s), random_data(s, seed=1)) for s in [(256, 256), (255, 257), (300, 3)]]
    add = [step("add", dataset="/other")]
    cases = [Case(a, add, {"dtype": "same"}, datasets={"other": b}) for a, b in pairs]
    for (a, b), total in zip(pairs, outputs_of(volproc, cases, [WHOLE, SPLIT])):
        assert_same_bits(total, a + b)


def test_rotated_corners_hold_exactly_cval_in_a_reused_buffer(volproc):
    data = 200 + random_data((24, 41, 43)) / 4
    outside = ndimage.rotate(np.ones((41, 43)), 45, reshape=False, order=1) == 0
    choices = list(itertools.product(["float32", "uint8", "uint16"], [0, 1, 3], [7, 0]))
    cases = [
        Case(data.astype(dtype), [step("rotate", angle=45, order=order, cval=cval)])
        for dtype, order, cval in choices
    ]
    for (_, _, cval), rotated in zip(choices, outputs_of(volproc, cases, [WHOLE, SPLIT])):
        assert (rotated[:, outside] == cval).all()
        assert rotated[:, ~outside].min() > 100


def test_quarter_turns_are_exact_and_lose_no_edge(volproc):
    cases, wanted = [], []
    for order, (angle, shape, reshape) in itertools.product(
        [0, 1, 3],
        [
            (180, (3, 10, 13), False),
            (-180, (3, 16, 16), False),
            (360, (3, 7, 12), False),
            (90, (3, 12, 12), False),
            (270, (3, 9, 14), True),
        ],
    ):
        data = any_bits(shape, "float32")
        cases.append(Case(data, [step("rotate", angle=angle, order=order, reshape=reshape)]))
        wanted.append(np.rot90(data, angle // 90, (1, 2)))
    for case, turned, expected in zip(cases, outputs_of(volproc, cases), wanted):
        assert_same_bits(turned, expected, str(case))


def test_every_move_copies_the_bits_of_every_type(volproc):
    moves = [
        [],
        [step("flip", axis=2)],
        [step("flip", axis=[0, -2])],
        [step("rot90")],
        [step("rot90", k=-1, axes=[0, 2])],
        [step("crop", region="1:-1, ..., ::2")],
        [step("pad", width=[[1, 0], [0, 2], [3, 4]], value=1)],
        [step("take", axis=2, indices=[36, 0, 0, -2])],
        [step("rotate", angle=20, order=0, cval=1)],
    ]
    types = [*NUMBER_TYPES, ">u2", ">f8"]
    cases = [Case(any_bits((5, 18, 37), dtype), steps) for dtype in types for steps in moves]
    check_cases(volproc, cases, [WHOLE])


def test_every_transpose_across_tile_edges(volproc):
    cases = [
        Case(random_data(shape, dtype), [step("flip", axis=-1), step("transpose", axes=axes)])
        for dtype in ("uint8", "uint16", "float32", "int64")
        for shape in [(33, 65, 131), (16, 64, 128)]
        for axes in itertools.permutations(range(3))
    ]
    six = random_data((2, 3, 4, 5, 6, 7), "int16")
    cases.append(Case(six, [step("transpose", axes=[5, 3, 1, 0, 2, 4])]))
    check_cases(volproc, cases, [WHOLE])


def test_take_where_matches_floats_as_they_are_stored(volproc):
    data = random_data((9, 4), "uint16")
    keys = np.array([7, np.nan, 0.1, -0.0, 5, np.inf, -3, 0, 0.2], np.float32)
    write_dataset("in.h5", data)
    write_dataset("in.h5", keys, "/keys")
    equals = [7, float("nan"), 0, 0.1, 7, -3, 100, float("inf")]
    volproc.run(job([step("take", where="keys", equals=equals)]))
    is_wanted = np.isin(keys, np.float32(equals)) | np.isnan(keys)
    assert_same_bits(read_dataset("out.h5"), data[is_wanted])


def test_crop_pad_and_take(volproc):
    data = random_data((9, 14, 21), "uint16")
    keys = {"keys": np.array([2, 1, 0, 0, 0, 3, 0, 1, 2], np.int32)}
    regions = ["3", "..., -1", "::-1", "2:100, 5, ::-4", "-3:, ..., 20:0:-7", "..."]
    pad = step("pad", width=[[0, 30], [2, 0], [0, 1]], value=65535)
    pipelines = [[step("crop", region=region)] for region in regions] + [
        [step("take", drop=[0, -1, 4])],
        [step("take", where="keys", equals=0)],
        [step("take", where="keys", equals=[1, 2])],
        [pad, step("flip", axis=0), pad | {"value": 3}],
        [pad, step("crop", region="12:")],
        [step("crop", region="2:5, 3:6, 4:9"), pad],
        [step("add", value=1), pad],
        [pad, step("add", value=1)],
        [pad, step("rotate", angle=10, mode="nearest")],
    ]
    check_cases(volproc, [Case(data, steps, datasets=keys) for steps in pipelines])


def test_bool_and_enum_stay_labels(volproc):
    tissue = {"air": 0, "bone": 3, "fat": 700}
    labels = np.random.default_rng(0).choice([0, 3, 700], (4, 15, 17)).astype(np.int16)
    write_dataset("enum.h5", labels, dtype=h5py.enum_dtype(tissue, "int16"))
    write_dataset("bool.h5", labels > 0)
    steps = [step("flip", axis=0), step("rotate", angle=31, order=0)]
    volproc.run(
        job(steps, "enum.h5", "enum_out.h5"),
        job(steps, "bool.h5", "bool_out.h5"),
        job([step("multiply", value=2.5)], "bool.h5", "scaled.h5"),
    )
    rotated = ndimage.rotate(labels[::-1], 31, (1, 2), reshape=False, order=0)
    assert h5py.check_enum_dtype(read_dataset("enum_out.h5").dtype) == tissue
    assert_same_bits(read_dataset("enum_out.h5"), rotated)
    assert_same_bits(read_dataset("bool_out.h5"), rotated > 0)
    assert_same_bits(read_dataset("scaled.h5"), (labels > 0) * np.float32(2.5))
    for file in ("enum.h5", "bool.h5"):
        assert "order" in volproc.run(job([step("rotate", angle=31)], file), status=2).stderr
