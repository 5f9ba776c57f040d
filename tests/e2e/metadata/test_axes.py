"""Dimension scales, and the axes of NeXus and Data Exchange, follow the steps."""

import h5py
import numpy as np
import pytest

from cases import step
from harness import assert_same_bits, job, write_dataset
from metadata_cases import (
    COORDINATES,
    DATA,
    FLIP,
    ROTATE,
    TRANSPOSE,
    add_nexus,
    assert_dropped,
    attributes,
    scales,
)


def add_scales(file):
    data = file.create_dataset("data", data=DATA)
    for dimension, (name, values) in zip(data.dims, COORDINATES.items()):
        scale = file.create_dataset(name, data=values)
        scale.make_scale(name)
        scale.attrs["units"] = "mm"
        dimension.attach_scale(scale)
        dimension.label = name.upper()


# Dimension scales.


def test_scales_and_labels_follow_moves(source, run):
    add_scales(source)
    crop, take = step("crop", region=":, 1:5:2, :"), step("take", axis=2, indices=[7, 0, 0, 3])
    out, warnings = run(FLIP, crop, take, TRANSPOSE)
    z, y, x = COORDINATES.values()
    expected = [{"/x": [*x[[7, 0, 0, 3]]]}, {"/z": [*z[::-1]]}, {"/y": [*y[1:5:2]]}]
    assert scales(out["data"]) == expected
    assert [dimension.label for dimension in out["data"].dims] == ["X", "Z", "Y"]
    assert (out["y"].dtype, out["y"].attrs["units"], warnings) == (y.dtype, "mm", "")


@pytest.mark.parametrize(
    "resampling",
    [
        step("bin", factor=[2, 2, 2]),
        step("zoom", factor=[0.5, 0.5, 0.75]),
        step("shift", by=[0, 0.25, -0.5], mode="nearest"),
        step("rot90"),
    ],
    ids=lambda resampling: resampling["op"],
)
def test_a_scale_is_resampled_as_a_volume_of_its_values_is(volproc, resampling):
    jobs = []
    for name, grid in zip("zyx", np.meshgrid(*COORDINATES.values(), indexing="ij")):
        with h5py.File(f"{name}.h5", "w") as file:
            add_scales(file)
            file["data"][...] = grid
        jobs.append(job([resampling], f"{name}.h5", {"file": f"{name}2.h5", "dtype": "float64"}))
    volproc.run(*jobs)
    for name in "zyx":
        with h5py.File(f"{name}2.h5") as out:
            axis = [dimension[0].name for dimension in out["data"].dims].index(f"/{name}")
            along = np.moveaxis(out["data"][...], axis, 0)[:, 1, 1]
            inside = slice(1, -1) if resampling["op"] == "shift" else slice(None)
            np.testing.assert_allclose(out[name][inside], along[inside], atol=1e-4)


def test_padding_extends_even_scales_and_drops_uneven_ones(source, run):
    add_scales(source)
    out, warnings = run(step("pad", width=[[1, 0], [2, 1], [0, 0]]))
    assert scales(out["data"])[:2] == [{"/z": None}, {"/y": [*range(-20, 70, 10)]}]
    assert "/z is dropped: it is not evenly spaced" in warnings


@pytest.mark.parametrize(
    ("change", "names", "kept"),
    [(ROTATE, "zyx", ["z", "", ""]), (step("mean", axis=1), "zx", ["z", "x"])],
    ids=str,
)
def test_scales_of_mixed_or_removed_axes_lose_their_values(source, run, change, names, kept):
    add_scales(source)
    out, warnings = run(change)
    assert scales(out["data"]) == [
        {f"/{n}": [*COORDINATES[n]] if n in kept else None} for n in names
    ]
    assert [dimension.label.lower() for dimension in out["data"].dims] == kept
    assert "/y is dropped" in warnings
    assert "label 'Y'" in warnings


def test_a_result_of_one_value_has_no_axes(source, run):
    add_scales(source)
    source["data"].attrs.update(axes="z:y:x", element_size_um=[3, 2, 1], units="m")
    out, _ = run(*[step("max", axis=0)] * 3, preview="dot.png")
    assert ([*out], attributes(out["data"])) == (["data"], {"units": "m"})


def test_one_scale_of_two_axes_becomes_two(source, run):
    data = source.create_dataset("data", data=np.eye(3))
    source.create_dataset("x", data=[1, 2, 4]).make_scale()
    for dimension in data.dims:
        dimension.attach_scale(source["x"])
    out, _ = run(FLIP)
    assert [[*axis.values()] for axis in scales(out["data"])] == [[[4, 2, 1]], [[1, 2, 4]]]


def test_a_copy_keeps_its_scales_as_they_were(source, run):
    add_scales(source)
    other = source.create_dataset("other", data=DATA)
    for dimension, name in zip(other.dims, COORDINATES):
        dimension.attach_scale(source[name])
    out, warnings = run(FLIP, copy=["/other"])
    assert [[*axis] for axis in scales(out["other"])] == [["/z_input"], ["/y"], ["/x"]]
    assert_same_bits(out["z_input"][...], COORDINATES["z"])
    assert [[*axis] for axis in scales(out["data"])] == [["/z"], ["/y"], ["/x"]]
    assert "along the dimension /z uses /z_input" in warnings


# NeXus and Data Exchange.


def test_nexus_plot_follows_the_steps_and_a_new_name(volproc, source, run):
    add_nexus(source)
    out, warnings = run(FLIP, TRANSPOSE, at=None, dataset="/scan/view/turned")
    group = out[out.attrs["default"]]
    group = group[group.attrs["default"]]
    indices = {"x_indices": 0, "z_indices": 1, "time_indices": 1, "y_indices": 2}
    plot = {"NX_class": "NXdata", "signal": "turned", "axes": ["x", "z", "y"]}
    assert (group.name, attributes(group), warnings) == ("/scan/view", plot | indices, "")
    assert_same_bits(group["z"][...], COORDINATES["z"][::-1])
    assert group["time"][...].tolist() == [8, 7, 6, 5]


def test_nexus_axes_that_a_rotation_mixes_become_dots(source, run):
    add_nexus(source)
    out, warnings = run(ROTATE, at=None)
    group = out["entry/plot"]
    assert attributes(group)["axes"] == ["z", ".", "."]
    assert ({*group}, "x_indices" in group.attrs) == ({"data", "z", "time"}, False)
    assert "/entry/plot/x is dropped" in warnings


def test_nexus_bin_edges_stay_edges(source, run):
    group = add_nexus(source)
    del group["x"]
    group["x"] = edges = np.arange(9.0) ** 2
    out, _ = run(step("bin", factor=[2]), step("flip", axis=2), at=None)
    assert_same_bits(out["entry/plot/x"][...], edges[::-2])


def test_nexus_plot_of_another_dataset_is_kept_only_for_the_same_shape(source, run):
    add_nexus(source).update(alike=DATA, other=DATA[1:])
    out, _ = run(FLIP, at="/entry/plot/alike")
    plot = attributes(out["entry/plot"])
    assert (plot["signal"], plot["axes"]) == ("alike", ["z", "y", "x"])
    assert_same_bits(out["entry/plot/z"][...], COORDINATES["z"][::-1])
    out, warnings = run(FLIP, at="/entry/plot/other")
    for name in ("signal", "axes", "x_indices"):
        assert_dropped(name, out["entry/plot"], warnings)


@pytest.mark.parametrize(
    "link", [h5py.SoftLink("/raw/data"), h5py.ExternalLink("far.h5", "/raw/data")]
)
def test_axes_are_found_beside_the_target_of_a_link(source, run, link):
    with h5py.File("far.h5", "w") as far:
        for file in (far, source):
            file.create_dataset("raw/data", data=DATA).attrs["axes"] = "z:y:x"
            file["raw/z"] = COORDINATES["z"]
    source["data"] = link
    out, warnings = run(FLIP, TRANSPOSE)
    assert (attributes(out["data"]), warnings) == ({"axes": "x:z:y"}, "")
    assert_same_bits(out["z"][...], COORDINATES["z"][::-1])


def test_the_axes_of_a_join_come_from_all_its_members(run):
    for name, start in [("part1.h5", 0), ("part2.h5", 10)]:
        write_dataset(name, DATA, attrs={"axes": "z:y:x", "element_size_um": [3.0, 2, 1]})
        for axis, values in (COORDINATES | {"z": COORDINATES["z"] + start}).items():
            write_dataset(name, values, axis)
        write_dataset(name, np.arange(4, dtype=">i2") + start, "/log/frame")
    stack, concatenate = ({"join": join} for join in ("stack", "concatenate"))
    out, warnings = run(file="part?.h5", input=stack)
    assert attributes(out["data"]) == {"axes": ".:z:y:x", "element_size_um": [3, 2, 1]}
    assert warnings.count("warning") == 1
    assert "/z is that of the join's first member, and /data in 'part2.h5'" in warnings

    out, warnings = run(FLIP, file="part?.h5", input=concatenate, follow={"/log/frame": 0})
    assert attributes(out["data"]) == {"axes": "z:y:x", "element_size_um": [3, 2, 1]}
    assert out["z"][...].tolist() == [17, 13, 11, 10, 7, 3, 1, 0]
    assert out["log/frame"][...].tolist() == [13, 12, 11, 10, 3, 2, 1, 0]
    assert "warning" not in warnings
    out, _ = run(step("bin", factor=[2, 1, 1]), file="part?.h5", input=concatenate)
    assert out["z"][...].tolist() == [0.5, 5, 10.5, 15]

    write_dataset("part3.h5", DATA, attrs={"element_size_um": [4.0, 2, 1]})
    out, warnings = run(file="part?.h5", input=concatenate)
    assert attributes(out["data"])["axes"] == ".:y:x"
    assert "/z is dropped: it does not cover all of the joined input" in warnings
    assert "'element_size_um' of /data in 'part3.h5'" in warnings


def test_concatenated_groups_bring_their_own_axes(run, source):
    for number, length in [(1, 4), (2, 2)]:
        source[f"scan{number}/data"] = DATA[:length]
        source[f"scan{number}/theta"] = np.arange(length) + 100.0 * number
        source[f"scan{number}/data"].attrs["axes"] = "theta:y:x"
    out, _ = run(at="/scan*/data", input={"join": "concatenate"})
    assert out["scan1/theta"][...].tolist() == [100, 101, 102, 103, 200, 201]
