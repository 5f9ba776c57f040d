"""Names, voxel sizes, origins and units follow the steps, and a job may state them."""

import math

import h5py
import numpy as np
import pytest

from cases import step
from harness import job, random_data, write_dataset

NAN = math.nan
SHAPE = (8, 12, 16)


def write_calibrated(file, shape=SHAPE, sizes=(2, 0.5, 0.5), origins=(10, 20, 30), unit="nm"):
    """A volume with the attributes that the manual describes."""
    attributes = {
        "DIMENSION_LABELS": ["z", "y", "x"],
        "volproc_axis_kinds": ["space"] * 3,
        "volproc_axis_units": [unit] * 3,
        "volproc_axis_sizes": np.array(sizes, float),
        "volproc_axis_origins": np.array(origins, float),
    }
    write_dataset(file, random_data(shape), attrs=attributes)


def attributes_of(file):
    with h5py.File(file) as handle:
        return dict(handle["data"].attrs)


def assert_axes(file, names, sizes, origins=None):
    attributes = attributes_of(file)
    assert list(attributes["DIMENSION_LABELS"]) == list(names), file
    np.testing.assert_allclose(attributes["volproc_axis_sizes"], sizes, 1e-12, err_msg=file)
    if origins is not None:
        np.testing.assert_allclose(attributes["volproc_axis_origins"], origins, 1e-12, err_msg=file)


# The steps, and then the names, sizes and origins that they leave.
FOLLOWED = [
    ([], "zyx", [2, 0.5, 0.5], [10, 20, 30]),
    ([step("flip", axis=1)], "zyx", [2, 0.5, 0.5], [10, NAN, 30]),
    ([step("flip", axis=1), step("flip", axis=1)], "zyx", [2, 0.5, 0.5], [10, 20, 30]),
    ([step("transpose", axes=[2, 0, 1])], "xzy", [0.5, 2, 0.5], [30, 10, 20]),
    ([step("crop", region="1::3, 4:, :")], "zyx", [6, 0.5, 0.5], [12, 22, 30]),
    ([step("bin", factor=[2, 3, 4])], "zyx", [4, 1.5, 2], [11, 20.5, 30.75]),
    ([step("zoom", factor=[2, 1, 0.5])], "zyx", [1, 0.5, 1], [9.5, 20, 30.25]),
    ([step("pad", width=[[1, 0], [0, 2], [4, 0]])], "zyx", [2, 0.5, 0.5], [8, 20, 28]),
    ([step("shift", by=[0, 1.5, 0])], "zyx", [2, 0.5, 0.5], [10, 19.25, 30]),
    ([step("shift", dataset="/drift")], "zyx", [2, 0.5, 0.5], [10, 20, NAN]),
    ([step("warp", dataset="/map")], "zyx", [2, NAN, NAN], [10, NAN, NAN]),
    ([step("mean", axis=1)], "zx", [2, 0.5], [10, 30]),
    ([step("rotate", angle=20)], "zyx", [2, 0.5, 0.5], [10, NAN, NAN]),
    ([step("rotate", angle=20, axes=[0, 1])], "zyx", [NAN, NAN, 0.5], [NAN, NAN, 30]),
    ([step("take", indices=[1, 3, 5])], "zyx", [4, 0.5, 0.5], [12, 20, 30]),
    ([step("take", indices=[0, 1, 5])], "zyx", [NAN, 0.5, 0.5], [NAN, 20, 30]),
    (
        [step("take", indices=[0, 1, 5, 6]), step("bin", factor=[2, 1, 1])],
        "zyx",
        [NAN, 0.5, 0.5],
        [NAN, 20, 30],
    ),
]


def test_sizes_and_origins_are_true_or_unknown(volproc):
    write_calibrated("in.h5")
    write_dataset("in.h5", np.arange(SHAPE[0]) / 3, "/drift")
    write_dataset("in.h5", np.indices(SHAPE[1:]) / 2, "/map")
    volproc.run(*(job(case[0], output=f"{i}.h5") for i, case in enumerate(FOLLOWED)))
    for i, (_, names, sizes, origins) in enumerate(FOLLOWED):
        assert_axes(f"{i}.h5", names, sizes, origins)
        listed = attributes_of(f"{i}.h5").get("element_size_um")
        if np.isnan(sizes).any():
            assert listed is None
        else:
            np.testing.assert_allclose(listed, np.divide(sizes, 1000))


def test_an_hdf5_output_gains_no_attribute_unasked(volproc):
    write_dataset("in.h5", random_data(SHAPE), attrs={"element_size_um": [2.0, 1, 1]})
    volproc.run(job([step("crop", region="2:")]))
    assert set(attributes_of("out.h5")) == {"element_size_um", "volproc_job", "volproc_version"}


def test_element_size_um_wins_where_another_program_changed_it(volproc):
    write_calibrated("in.h5")
    with h5py.File("in.h5", "a") as file:
        file["data"].attrs["element_size_um"] = [3.0, 1.0, 1.0]
    volproc.run(job())
    assert_axes("out.h5", "zyx", [3, 1, 1], [0.01, 0.02, 0.03])


def test_element_size_um_passes_over_channels(volproc):
    attributes = {"element_size_um": [4.0, 2, 1], "DIMENSION_LABELS": list("zyxc")}
    write_dataset("in.h5", random_data((4, 4, 4, 3)), attrs=attributes)
    volproc.run(job([step("bin", factor=[2, 2, 2, 1])]))
    assert list(attributes_of("out.h5")["element_size_um"]) == [8, 4, 2]


def test_the_input_states_axes_before_the_steps_and_the_output_after(volproc):
    write_dataset("in.h5", random_data((4, 2, 6, 8)), attrs={"element_size_um": [9.0, 9, 9]})
    stated = {"file": "in.h5", "axes": "zcyx", "voxel_size": [3, 2, 1]}
    steps = [step("bin", factor=[2, 2])]
    volproc.run(
        job(steps, stated, "before.h5"),
        job(steps, stated, {"file": "after.h5", "voxel_size": 5, "unit": "nm"}),
        job(steps, stated | {"unit": "mm"}, {"file": "time.h5", "axes": ["t", "dye", "y", "x"]}),
        job(steps, output={"file": "unit.h5", "axes": "tzyx", "unit": "Å"}),
    )
    assert_axes("before.h5", "zcyx", [3, NAN, 4, 2], [NAN, NAN, 1, 0.5])
    assert list(attributes_of("before.h5")["element_size_um"]) == [3, 4, 2]
    assert_axes("after.h5", "zcyx", [5, NAN, 5, 5], [NAN] * 4)
    assert list(attributes_of("after.h5")["volproc_axis_units"]) == [
        "nanometer" if name != "c" else "" for name in "zcyx"
    ]
    assert_axes("time.h5", ["t", "dye", "y", "x"], [NAN, NAN, 4, 2])
    assert list(attributes_of("time.h5")["element_size_um"]) == [4000, 2000]
    np.testing.assert_allclose(attributes_of("unit.h5")["element_size_um"], [9e-4, 18e-4, 18e-4])


def test_a_join_keeps_what_its_members_agree_on(volproc):
    write_calibrated("a0.h5")
    write_calibrated("a1.h5", sizes=(0.002, 0.0005, 0.0005), origins=(0.026, 0.02, 1), unit="um")
    write_calibrated("b0.h5")
    write_calibrated("b1.h5", sizes=(2, 0.5, 0.25))
    result = volproc.run(
        job([], {"file": "a?.h5", "join": "concatenate"}, "long.h5"),
        job([], {"file": "a?.h5", "join": "stack"}, "stack.h5"),
    )
    assert "warning" not in result.stderr
    assert_axes("long.h5", "zyx", [2, 0.5, 0.5], [10, 20, NAN])
    assert_axes("stack.h5", ["", "z", "y", "x"], [NAN, 2, 0.5, 0.5], [NAN, NAN, 20, NAN])
    result = volproc.run(job([], {"file": "b?.h5", "join": "concatenate"}, "odd.h5"))
    assert "'b1.h5' differs" in result.stderr
    assert_axes("odd.h5", "zyx", [2, 0.5, NAN])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"axes": "tzyx"}, "'axes' has 4 names, but the shape 8 x 12 x 16 has 3 axes"),
        ({"axes": "zyy"}, "names two axes 'y'"),
        ({"axes": "z,y"}, "a letter for each axis"),
        ({"voxel_size": [1, 0, 1]}, "must be above zero"),
        ({"voxel_size": [1, 1, 1, 1]}, "'voxel_size' has 4 sizes"),
        ({"voxel_size": 1, "unit": "second"}, "not a known unit of length"),
    ],
)
def test_bad_keys_are_refused(volproc, keys, words):
    write_calibrated("in.h5")
    assert words in volproc.run(job([], {"file": "in.h5", **keys}), status=2).stderr
    assert words in volproc.run(job(output={"file": "out.h5", **keys}), status=2).stderr


def test_scales_and_nexus_axes_give_names_sizes_and_origins(volproc):
    positions = {"time": [0, 30], "depth": [0, 1, 5], "y": [9, 7, 5, 3], "x": np.arange(5) / 4 + 1}
    for convention in "scales", "nexus":
        with h5py.File(f"{convention}.h5", "w") as file:
            data = file.create_dataset("data", data=random_data((2, 3, 4, 5)))
            for axis, (name, values) in enumerate(positions.items()):
                file[name] = values
                file[name].attrs["units"] = "s" if name == "time" else "mm"
                if convention == "scales":
                    file[name].make_scale(name)
                    data.dims[axis].attach_scale(file[name])
            if convention == "nexus":
                file.attrs.update(signal="data", axes=list(positions))
        # A stated unit makes the output record all that is known of its axes.
        output = {"file": f"{convention}_out.h5", "unit": "mm"}
        volproc.run(job([step("crop", region="..., 2:")], f"{convention}.h5", output))
        assert_axes(output["file"], positions, [30, NAN, 2, 0.25], [0, NAN, NAN, 1.5])
