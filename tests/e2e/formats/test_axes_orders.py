"""Formats that fix an order get time and channels put there, and calibration crosses formats."""

import itertools

import h5py
import numpy as np
import pytest
import tifffile

from any_format import multiscale, read_output
from cases import step
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset

LENGTHS = {"t": 2, "c": 5, "z": 4, "y": 6, "x": 8, "s": 3}


def read_ome_zarr(path):
    """The finest level, its axes, and its scale and translation."""
    image = multiscale(path)
    level = image["datasets"][0]
    placing = {item["type"]: item[item["type"]] for item in level["coordinateTransformations"]}
    return read_output(path), image["axes"], placing


def read_image(path):
    """The voxels, and their axes as letters."""
    if path.endswith(".zarr"):
        data, axes, _ = read_ome_zarr(path)
        return data, "".join(axis["name"] for axis in axes)
    with tifffile.TiffFile(path) as file:
        return file.asarray(), file.series[0].axes.lower()


# The input's axes and type, the output's ending, the input's axes in the output's order, and the
# names that they have there.
ORDERS = [
    ("zyxct", "uint16", ".ome.zarr", "tczyx", "tczyx"),
    ("xczy", "float32", ".ome.zarr", "cxzy", "czyx"),
    ("zyxs", "uint8", ".ome.zarr", "szyx", "czyx"),
    ("tczyx", "uint16", ".tif", "tzcyx", "tzcyx"),
    ("cyzx", "float32", ".tif", "yczx", "zcyx"),
    ("szyx", "uint8", ".tif", "zyxs", "zyxs"),
    ("zyxs", "uint16", ".tif", "zsyx", "zcyx"),
    ("ctyx", "int32", ".tif", "ctyx", "ctyx"),
    ("zcyx", "uint16", ".ome.tif", "zcyx", "zcyx"),
    ("zyxt", "int16", ".ome.tif", "ztyx", "ztyx"),
    ("zyxs", "uint8", ".ome.tif", "zyxs", "zyxs"),
    ("tx", "uint16", ".tif", "tx", "yx"),
]


@pytest.mark.parametrize(("ranks", "budget"), [(1, None), (2, "16MiB")])
def test_time_and_channels_move_and_space_stays(volproc, ranks, budget):
    jobs, inputs = [], []
    for i, (axes, dtype, ending, _, _) in enumerate(ORDERS):
        inputs.append(random_data([LENGTHS[name] for name in axes], dtype))
        write_dataset(f"{i}.h5", inputs[i])
        input = {"file": f"{i}.h5", "axes": axes}
        jobs.append(job([step("flip", axis=0)], input, f"{i}{ending}", run={"host_memory": budget}))
    volproc.run(*jobs, ranks=ranks)
    for i, (axes, _, ending, order, names) in enumerate(ORDERS):
        data, actual_names = read_image(f"{i}{ending}")
        assert actual_names == names, ORDERS[i]
        expected = inputs[i][::-1].transpose([axes.index(name) for name in order])
        assert_same_bits(data, expected, str(ORDERS[i]))


def test_the_move_follows_a_computed_stage(volproc):
    data = random_data((4, 6, 8, 2), "uint8")
    write_dataset("in.h5", data, attrs={"DIMENSION_LABELS": ["z", "y", "x", "channel"]})
    steps = [step("bin", factor=[2, 2, 1], method="max"), step("add", value=0.5)]
    volproc.run(job(steps, output="out.ome.zarr"))
    expected = data.reshape(4, 3, 2, 4, 2, 2).max(axis=(2, 4)) + np.float32(0.5)
    assert_same_bits(read_image("out.ome.zarr")[0], np.moveaxis(expected, 3, 0))


@pytest.mark.parametrize("output", ["out.ome.zarr", "out.tif", "out.ome.tif"])
@pytest.mark.parametrize("axes", [None, "csyx"])
def test_axes_that_do_not_fit_are_refused(volproc, output, axes):
    write_dataset("in.h5", random_data((2, 2, 4, 5)))
    result = volproc.run(job([], {"file": "in.h5", "axes": axes}, output), status=2)
    assert "say which is which with 'axes'" in result.stderr


def test_a_calibrated_stack_keeps_its_size_from_format_to_format(volproc):
    data = random_data((2, 8, 3, 12, 16), "uint16")
    about = {"axes": "TZCYX", "spacing": 2.0, "unit": "um", "finterval": 30}
    tifffile.imwrite("in.tif", data, imagej=True, resolution=(4, 2), metadata=about)
    steps = [step("bin", factor=[2, 1, 2, 2], method="max")]
    names = ["a.ome.zarr", "b.h5", "c.zarr", "d.ome.tif", "e.h5", "f.tif"]
    volproc.run(
        job(steps, {"file": "in.tif"}, names[0]),
        *(job([], {"file": old}, new) for old, new in itertools.pairwise(names)),
        job([], {"file": "b.h5"}, "back.ome.zarr"),
    )
    for name in "a.ome.zarr", "back.ome.zarr":
        _, axes, placing = read_ome_zarr(name)
        assert [axis.get("unit") for axis in axes] == ["second", None, *["micrometer"] * 3]
        assert placing == {"scale": [30, 1, 4, 1, 0.5], "translation": [0, 0, 1, 0.25, 0.125]}
    for name in "b.h5", "e.h5":
        with h5py.File(name) as file:
            (dataset,) = file.values()
            assert list(dataset.attrs["DIMENSION_LABELS"]) == list("tczyx")
            assert list(dataset.attrs["element_size_um"]) == [4, 1, 0.5]
            assert list(dataset.attrs["volproc_axis_origins"][2:]) == [1, 0.25, 0.125]
    with tifffile.TiffFile("f.tif") as file:
        assert_same_bits(file.asarray(), data.reshape(2, 4, 2, 3, 6, 2, 8, 2).max(axis=(2, 5, 7)))
        about = file.imagej_metadata
        assert (about["spacing"], about["finterval"], about["unit"]) == (4, 30, "micron")
        assert file.pages[0].resolution == (2, 1)


def test_labels_and_missing_values_cross_formats(volproc):
    mask, counts = random_data((3, 4, 5), bool), random_data((3, 4, 5), "uint16") % 3
    write_dataset("mask.h5", mask)
    write_dataset("enum.h5", counts, dtype=h5py.enum_dtype({"air": 0, "bone": 1, "fat": 2}, "u2"))
    marked = {"file": "enum.tif", "missing": 2}
    result = volproc.run(
        job([], "mask.h5", "mask.zarr"),
        job([], {"file": "mask.zarr"}, "back.h5"),
        job([], "mask.h5", "mask.tif"),
        job([], "enum.h5", "enum.tif"),
        job([step("add", value=1)], marked, {"file": "marked.tif", "missing": -1}),
    )
    assert "TIFF has no enum type" in result.stderr
    assert_same_bits(read_dataset("back.h5"), mask)
    assert np.array_equal(tifffile.imread("mask.tif"), mask)
    assert_same_bits(tifffile.imread("enum.tif"), counts)
    assert np.array_equal(tifffile.imread("marked.tif"), np.where(counts == 2, -1.0, counts + 1))


@pytest.mark.parametrize("keys", [{"copy": ["/theta"]}, {"follow": {"/theta": 0}}])
def test_copy_and_follow_need_hdf5_on_both_sides(volproc, keys):
    write_dataset("in.h5", random_data((3, 4, 5)))
    write_dataset("in.h5", np.arange(3), "/theta")
    tifffile.imwrite("in.tif", random_data((3, 4, 5)), photometric="minisblack")
    for input, output in ("in.h5", "out.tif"), ("in.tif", "out.h5"):
        result = volproc.run(job([], {"file": input}, {"file": output, **keys}), status=2)
        assert f"output.{next(iter(keys))}" in result.stderr and "HDF5" in result.stderr
