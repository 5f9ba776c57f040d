"""What an output keeps of its input's metadata, and what it says about the rest."""

import contextlib
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import ndimage

from cases import step
from harness import assert_same_bits, job, random_data, read_dataset, real_file, write_dataset

DATA = random_data((4, 6, 8), "uint16")
COORDINATES = {"z": np.array([0.0, 1, 3, 7]), "y": np.arange(6) * 10, "x": np.linspace(1, 8, 8)}
FLIP = step("flip", axis=0)
TRANSPOSE = step("transpose", axes=[2, 0, 1])
ROTATE = step("rotate", angle=30)


@pytest.fixture
def source(volproc):
    """in.h5, open for the test to fill."""
    with h5py.File("in.h5", "w") as file:
        yield file


@pytest.fixture
def run(volproc, source):
    """Runs steps on in.h5. Returns the output, open, and the warnings."""
    with contextlib.ExitStack() as stack:

        def run(*steps, file="in.h5", at="/data", ranks=1, input=None, **output):
            source.close()
            name = output.setdefault("name", f"out{next(volproc.numbers)}.h5")
            output |= {"name": None, "file": name}
            input = {"file": file, "dataset": at, **(input or {})}
            warnings = volproc.run(job(steps, input, output), ranks=ranks).stderr
            assert "HDF5-DIAG" not in warnings
            return stack.enter_context(h5py.File(name)), warnings

        yield run


def plain(value):
    """An attribute's value as Python's strings, numbers and lists."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value.decode() if isinstance(value, bytes) else value


def attributes(item):
    return {name: plain(item.attrs[name]) for name in item.attrs if not name.startswith("volproc")}


def assert_dropped(name, item, warnings):
    assert name not in item.attrs
    assert f"attribute '{name}' of {item.name} is dropped" in warnings


def add_scales(file):
    data = file.create_dataset("data", data=DATA)
    for dimension, (name, values) in zip(data.dims, COORDINATES.items()):
        scale = file.create_dataset(name, data=values)
        scale.make_scale(name)
        scale.attrs["units"] = "mm"
        dimension.attach_scale(scale)
        dimension.label = name.upper()


def scales(data):
    """Each axis's scales, after checking that they refer back to it."""
    for axis, dimension in enumerate(data.dims):
        assert all(h5py.h5ds.is_attached(data.id, s.id, axis) for s in dimension.values())
    return [{scale.name: scale[...].tolist() for scale in axis.values()} for axis in data.dims]


# The user block and attributes.


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}, {"io": "collective"}], ids=str)
def test_user_block_is_kept(run, storage):
    block = random_data(2048, "uint8").tobytes()
    with h5py.File("block.h5", "w", userblock_size=len(block)) as file:
        file["data"] = DATA
    with open("block.h5", "r+b") as file:
        file.write(block)
    out, _ = run(FLIP, file="block.h5", ranks=2, **storage)
    assert Path(out.filename).read_bytes()[: out.userblock_size] == block
    assert_same_bits(out["data"][...], DATA[::-1])


def test_attributes_of_the_dataset_and_its_groups_keep_value_and_type(source, run):
    source["a/b/data"] = DATA
    source["named type"] = np.dtype("i2,f4")
    values = {
        "text": "µm “quoted”\n",
        "fixed": np.bytes_("abc"),
        "texts": ["a", "", "bc"],
        "big-endian": np.arange(6, dtype=">i4").reshape(2, 3),
        "half": np.float16(0.1),
        "flag": True,
        "complex": 1 + 2j,
        "nothing": h5py.Empty("f4"),
        "none of them": np.zeros(0),
        "name/with é": 1,
    }
    paths = ("/", "a", "a/b", "a/b/data")
    for path in paths:
        source[path].attrs.update(values | {"whose": path})
        source[path].attrs.create("record", (1, 2.5), dtype=source["named type"])
    out, warnings = run(ROTATE, at="/a/b/data")
    assert warnings == ""
    with h5py.File("in.h5") as original:
        for path in paths:
            assert attributes(out[path]) == attributes(original[path])
            for name in original[path].attrs:
                types = (file[path].attrs.get_id(name).get_type() for file in (out, original))
                assert next(types) == next(types), name


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}], ids=str)
def test_attributes_over_64_kib_are_kept(run, storage):
    large, paths = np.arange(20_000.0), ("/", "a", "a/data", "other", "other/data")
    with h5py.File("new.h5", "w", libver=("v108", "v110")) as file:
        file["a/data"] = file["other/data"] = DATA
        for path in paths:
            file[path].attrs["large"] = large
    out, warnings = run(FLIP, file="new.h5", at="/a/data", copy=["/other"], **storage)
    assert warnings == ""
    for path in paths:
        assert_same_bits(out[path].attrs["large"], large)
    assert_same_bits(out["a/data"][...], DATA[::-1])


def test_references_point_into_the_output_or_are_dropped(source, run):
    data = source.create_dataset("group/data", data=DATA)
    kept, left = source.create_dataset("kept", data=[1]), source.create_dataset("left", data=[2])
    data.attrs.update(own=data.ref, parent=data.parent.ref, kept=kept.ref, left=left.ref)
    data.attrs["region"] = data.regionref[1:3]
    record = np.dtype([("number", "u1"), ("link", h5py.ref_dtype)])
    data.attrs["record"] = np.array([(7, kept.ref)], record)
    data.attrs["mixed"] = np.array([kept.ref, left.ref], h5py.ref_dtype)
    out, warnings = run(FLIP, at="/group/data", dataset="/group/new", copy=["/kept"])
    data = out["group/new"]
    targets = [out[data.attrs[name]].name for name in ("own", "parent", "kept")]
    assert targets == ["/group/new", "/group", "/kept"]
    number, link = data.attrs["record"][0]
    assert (number, out[link].name) == (7, "/kept")
    for name in ("left", "region", "mixed"):
        assert_dropped(name, data, warnings)


def test_groups_pair_off_when_the_result_has_another_path(source, run):
    source["a/b/data"] = DATA
    for path in ("/", "a", "a/b"):
        source[path].attrs["whose"] = path
    out, _ = run(at="/a/b/data", dataset="/c/result")
    assert [out[path].attrs["whose"] for path in ("/", "a", "c")] == ["/", "a", "a/b"]


def test_a_warning_is_given_once_by_many_ranks(source, run):
    source.create_dataset("data", data=DATA).attrs["units"] = "counts"
    _, warnings = run(step("multiply", value=2), ranks=3)
    assert warnings.count("'units'") == 1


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
    assert scales(out["data"])[:2] == [{}, {"/y": [*range(-20, 70, 10)]}]
    assert "/z is dropped: it is not evenly spaced" in warnings


@pytest.mark.parametrize(
    ("change", "kept"), [(ROTATE, ["z", "", ""]), (step("mean", axis=1), ["z", "x"])], ids=str
)
def test_scales_of_mixed_or_removed_axes_are_dropped(source, run, change, kept):
    add_scales(source)
    out, warnings = run(change)
    assert scales(out["data"]) == [{f"/{n}": [*COORDINATES[n]]} if n else {} for n in kept]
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


def test_a_copy_keeps_only_the_scales_that_have_not_moved(source, run):
    add_scales(source)
    other = source.create_dataset("other", data=DATA)
    for dimension, name in zip(other.dims, COORDINATES):
        dimension.attach_scale(source[name])
    out, warnings = run(FLIP, copy=["/other"])
    assert [[*axis] for axis in scales(out["other"])] == [[], ["/y"], ["/x"]]
    assert [[*axis] for axis in scales(out["data"])] == [["/z"], ["/y"], ["/x"]]
    assert "a dimension scale of /other is dropped" in warnings


def test_a_netcdf_variable_has_dimensions_on_all_axes_or_on_none(source, run):
    add_scales(source)
    source["other"] = DATA
    for number, name in enumerate(COORDINATES):
        source[name].attrs["_Netcdf4Dimid"] = number
        source["other"].dims[number].attach_scale(source[name])
    for name in ("data", "other"):
        source[name].attrs["_Netcdf4Coordinates"] = [0, 1, 2]
    out, _ = run(TRANSPOSE, copy=["/other"])
    ids = [[*out[name].attrs["_Netcdf4Coordinates"]] for name in ("data", "other")]
    assert ids == [[2, 0, 1], [0, 1, 2]]
    out, warnings = run(ROTATE, FLIP, copy=["/other", "/y"])
    for name in ("data", "other"):
        assert_dropped("DIMENSION_LIST", out[name], warnings)
        assert_dropped("_Netcdf4Coordinates", out[name], warnings)
    assert_same_bits(out["z"][...], COORDINATES["z"][::-1])
    assert "REFERENCE_LIST" not in out["z"].attrs


# NeXus and Data Exchange.


def add_nexus(file):
    group = file.create_group("entry/plot")
    group.update(COORDINATES | {"data": DATA, "time": [5, 6, 7, 8]})
    file.attrs["default"] = "entry"
    file["entry"].attrs.update(NX_class="NXentry", default="plot")
    group.attrs.update(NX_class="NXdata", signal="data", axes=["z", "y", "x"])
    group.attrs.update(z_indices=0, y_indices=1, x_indices=2, time_indices=0)
    return group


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


def test_nexus_plot_of_another_dataset_is_dropped(source, run):
    add_nexus(source)["errors"] = DATA
    out, warnings = run(FLIP, at="/entry/plot/errors")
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


def test_computing_on_unsigned_values_in_a_signed_type_gets_a_warning(run, source):
    source["data"] = DATA.view(np.int16)
    source["data"].attrs["_Unsigned"] = "true"
    assert "warning" not in run(FLIP)[1]
    assert "counts as negative" in run(ROTATE)[1]


def attribute_after(volproc, name, cases):
    """For cases of (data, value, steps, output): the attribute afterwards, or None."""
    jobs = []
    for number, (data, value, steps, output) in enumerate(cases):
        write_dataset("in.h5", data, f"/data{number}", {name: value})
        input = {"file": "in.h5", "dataset": f"/data{number}"}
        jobs.append(job(steps, input, {"file": f"{name}{number}.h5", **output}))
    warnings = volproc.run(*jobs).stderr
    values = []
    for number in range(len(cases)):
        with h5py.File(f"{name}{number}.h5") as out:
            values.append(attributes(out[f"data{number}"]).get(name))
        dropped = f"attribute '{name}' of /data{number} is dropped" in warnings
        assert dropped == (values[-1] is None), cases[number][1:]
    return values


# Voxel sizes, MATLAB's classes and units.


def test_element_size_follows_the_grid(volproc):
    cases = [
        ([5, 3, 2], [FLIP, step("pad", width=[[1, 1]] * 3), step("add", value=1)], [5, 3, 2]),
        ([5, 3, 2], [TRANSPOSE], [2, 5, 3]),
        ([5, 3, 2], [step("rotate", angle=90, reshape=True)], [5, 2, 3]),
        ([5, 3, 2], [step("crop", region="::-2, :, ::4")], [10, 3, 8]),
        ([5, 3, 2], [step("bin", factor=[3, 2])], [5, 9, 4]),
        ([5, 3, 2], [step("zoom", factor=[2, 0.5, 1.3])], [2.5, 6, 2 * 8 / 10]),
        ([5, 3, 2], [step("max", axis=1)], [5, 2]),
        ([5, 3, 2], [step("take", indices=[0, 2])], [10, 3, 2]),
        ([5, 3, 2], [step("take", indices=[0, 1, 3])], None),
        ([5, 2, 2], [ROTATE], [5, 2, 2]),
        ([2, 2, 2], [step("rotate", angle=20, about=[1, 2, 3])], [2, 2, 2]),
        ([5, 3, 2], [ROTATE], None),
        ([5, 2, 2], [step("affine", matrix=[[1, 0.5], [0, 1]])], None),
    ]
    found = attribute_after(volproc, "element_size_um", [(DATA, *case[:2], {}) for case in cases])
    for sizes, (_, steps, expected) in zip(found, cases):
        assert sizes == (expected and pytest.approx(expected)), steps


def test_matlab_class_follows_the_type(volproc):
    small = DATA.astype("u1")
    cases = [
        (DATA, "uint16", [ROTATE], {}, "uint16"),
        (DATA, "uint16", [step("add", value=1)], {}, "single"),
        (DATA, "uint16", [], {"dtype": "float64"}, "double"),
        (DATA * 1.0, "double", [], {"dtype": "int32"}, "int32"),
        (DATA, "uint16", [], {"dtype": "float16"}, None),
        (DATA, "char", [FLIP], {}, "char"),
        (small % 2, "logical", [FLIP, step("rotate", angle=30, order=0)], {}, "logical"),
        (small % 2, "logical", [step("add", value=1)], {"dtype": "same"}, "uint8"),
    ]
    inputs = [(data, np.bytes_(name), steps, output) for data, name, steps, output, _ in cases]
    assert attribute_after(volproc, "MATLAB_class", inputs) == [case[-1] for case in cases]


def test_a_matlab_struct_lists_no_field_that_it_lacks(source, run):
    source.update({"s/volume": DATA, "s/dose": [[1.0]]})
    fields = np.array([np.array([*name], "S1") for name in ("volume", "dose")], object)
    source["s"].attrs.create("MATLAB_fields", fields, dtype=h5py.vlen_dtype("S1"))
    out, warnings = run(FLIP, at="/s/volume")
    assert_dropped("MATLAB_fields", out["s"], warnings)
    out, warnings = run(FLIP, at="/s/volume", copy=["/s"])
    assert [field.tobytes() for field in out["s"].attrs["MATLAB_fields"]] == [b"volume", b"dose"]


@pytest.mark.parametrize(("name", "value"), [("units", "counts"), ("scale_factor", 0.1)])
def test_units_last_until_a_step_changes_them(volproc, name, value):
    keeping = [FLIP, ROTATE, step("clip", max=9), step("mean", axis=0), step("bin", factor=[2])]
    changing = [step(op, value=2) for op in ("add", "subtract", "multiply", "divide")]
    changing += [step("log"), step("rescale"), step("sum", axis=0)]
    changing += [step("bin", factor=[2], method="sum")]
    found = attribute_after(volproc, name, [(DATA, value, [s], {}) for s in keeping + changing])
    assert found == [value] * len(keeping) + [None] * len(changing)


def test_fill_value_is_kept_replaced_or_dropped(volproc):
    cases = [([FLIP], {}), ([ROTATE], {}), ([ROTATE], {"dtype": "float32", "missing": -1})]
    found = attribute_after(volproc, "_FillValue", [(DATA, np.uint16(9), *c) for c in cases])
    assert found == [9, None, -1]


def test_attributes_of_no_fixed_meaning_are_kept_with_a_warning(source, run):
    source.create_dataset("data", data=DATA).attrs.update(resolution=[3, 2, 1], offset=5)
    source.attrs["ImageSizeX"] = "8"
    out, warnings = run(TRANSPOSE)
    assert attributes(out["data"]) == {"resolution": [3, 2, 1], "offset": 5}
    assert all(f"'{name}'" in warnings for name in ("resolution", "offset", "ImageSizeX"))
    _, warnings = run(step("multiply", value=2))
    assert "'offset'" in warnings
    assert "'resolution'" not in warnings


# output.copy and output.follow.


def test_copy_brings_a_whole_tree(source, run):
    write_dataset("far.h5", [1, 2, 3])
    source.update({"data": DATA, "outside": [9], "tree/deep/text": "é"})
    tree = source["tree"]
    tree.create_dataset("packed", data=DATA, compression="gzip").attrs["units"] = "m"
    tree.update(twice=tree["packed"], loop=tree, near=h5py.SoftLink("deep/text"))
    tree.update(away=h5py.SoftLink("/outside"), dead=h5py.SoftLink("/nowhere"))
    tree.update(far=h5py.ExternalLink("far.h5", "/data"), volume=source["data"])
    tree["links"] = np.array([tree["packed"].ref, source["data"].ref], h5py.ref_dtype)
    layout = h5py.VirtualLayout((3,), "i8")
    layout[:] = h5py.VirtualSource("far.h5", "data", (3,))
    tree.create_virtual_dataset("virtual", layout)
    Path("elsewhere").mkdir()
    out, warnings = run(FLIP, copy=["tree/"], name="elsewhere/out.h5")

    tree = out["tree"]
    assert_same_bits(tree["packed"][...], DATA)
    assert (tree["packed"].compression, attributes(tree["packed"])) == ("gzip", {"units": "m"})
    assert (tree["twice"], tree["loop"]) == (tree["packed"], tree)
    assert (tree.get("near", getlink=True).path, tree["near"].asstr()[()]) == ("deep/text", "é")
    assert [out[link] for link in tree["links"]] == [tree["packed"], out["data"]]
    assert [tree[name][...].tolist() for name in ("away", "far")] == [[9], [1, 2, 3]]
    assert (tree["virtual"].is_virtual, tree["virtual"][...].tolist()) == (False, [1, 2, 3])
    assert "/tree/dead is not copied" in warnings
    assert "/tree/volume is not copied" in warnings


def test_copy_of_the_root_keeps_the_result_and_its_moved_axes(source, run):
    add_nexus(source)
    source["entry/title"] = "scan"
    out, _ = run(FLIP, at=None, copy=["/"])
    assert out["entry/title"][()] == b"scan"
    assert_same_bits(out["entry/plot/data"][...], DATA[::-1])
    assert_same_bits(out["entry/plot/z"][...], COORDINATES["z"][::-1])
    assert attributes(out["entry/plot"])["axes"] == ["z", "y", "x"]


@pytest.mark.parametrize("name", ["bitshuffle.h5", "zstd.h5"])
def test_copy_needs_no_plugin_for_a_filter(run, name):
    with h5py.File(real_file(name)) as original:
        chunk = original["DS1"].id.read_direct_chunk((0,) * original["DS1"].ndim)
    out, _ = run(FLIP, file=real_file(name), at="/DS1", dataset="/result", copy=["/DS1"])
    assert out["DS1"].id.read_direct_chunk((0,) * out["DS1"].ndim) == chunk


def test_follow_moves_datasets_of_any_type(source, run):
    source.update({"data": DATA, "log/names": [*"abcd"], "keys": [0, 0, 1, 2, 0, 0, 2, 1]})
    source["log"].attrs["note"] = source["log/names"].attrs["note"] = "kept"
    follow = {"/log/names": 0, "keys": -1}
    out, _ = run(TRANSPOSE, step("crop", region="2:5, ::-1"), follow=follow)
    assert (out["log/names"].asstr()[...].tolist(), [*out["keys"]]) == ([*"dcba"], [1, 2, 0])
    assert attributes(out["log"]) == attributes(out["log/names"]) == {"note": "kept"}
    out, warnings = run(step("bin", factor=[2, 1, 2]), follow=follow)
    assert [*out] == ["data"]
    assert "/log/names is dropped" in warnings
    assert "/keys is dropped" in warnings


def test_impossible_requests_are_refused_and_leave_nothing(volproc):
    write_dataset("in.h5", DATA)
    write_dataset("in.h5", [1, 2, 3, 4], "/z")
    refusals = [
        ({"copy": ["/absent"]}, "output.copy names '/absent', which is not in 'in.h5'"),
        ({"copy": ["/data"]}, "where the result goes"),
        ({"follow": {"/absent": 0}}, "output.follow names '/absent'"),
        ({"follow": {"/data": 0}}, "not a 1D dataset"),
        ({"follow": {"/z": 1}}, "of length 4, to axis 1 of the input, which is 4 x 6 x 8"),
        ({"follow": {"/z": 3}}, "no axis 3"),
        ({"follow": {"/z": 0}, "copy": ["/z"]}, "name it in only one of them"),
    ]
    for output, cause in refusals:
        assert (
            cause in volproc.run(job([FLIP], output={"file": "out.h5", **output}), status=2).stderr
        )
        assert not [*Path().glob("out*")], output


# Provenance.


def test_the_recorded_job_runs_again_as_it_stands(volproc):
    name, label = "a \"b\" ''' é #=1.h5", 'two\nlines """ \\ \x1b %s'
    write_dataset(f"scans/{name}", DATA)
    write_dataset(f"scans/{name}", DATA[0], "/dark")
    steps = [step("subtract", source="dark"), step("rotate", angle=1, name=label)]
    dark = {"dataset": "/dark", "steps": [FLIP]}
    tables = job(steps, "scans/*.h5", "{stem}.h5", source={"dark": dark})
    angle = 0.1 + 0.2
    result = volproc.run(tables, "--set", f"step.2.angle={angle}")
    with h5py.File(name) as out:
        text, version = out["data"].attrs["volproc_job"], out["data"].attrs["volproc_version"]
        first = out["data"][...]
    expected = ndimage.rotate(DATA - DATA[0, ::-1] * 1.0, angle, (1, 2), False, order=1)
    np.testing.assert_allclose(first, expected, atol=1)
    assert (text, version) == (result.outputs[name]["job"], result.report["version"])
    assert tomllib.loads(text)["step"][1] == step("rotate", angle=angle, name=label)

    Path(name).unlink()
    Path("again.toml").write_text(text, encoding="utf-8")
    assert volproc.run("again.toml").outputs[name]["job"] == text
    assert_same_bits(read_dataset(name), first)


def test_a_second_job_replaces_the_record_of_the_first(source, run):
    source["data"] = DATA
    first, _ = run(FLIP)
    second, warnings = run(ROTATE, file=first.filename)
    assert (tomllib.loads(second["data"].attrs["volproc_job"])["step"], warnings) == ([ROTATE], "")


# Files from other programs.


def test_data_exchange_scan(run):
    path = real_file("tomopy_tooth.h5")
    steps = step("crop", region="::-2"), step("transpose", axes=[1, 0, 2])
    copy = ["/measurement", "/implements", "/exchange/data_dark"]
    out, warnings = run(*steps, file=path, at="/exchange/data", copy=copy)
    expected = {"axes": "y:theta:x", "description": "transmission", "units": "counts"}
    assert (attributes(out["exchange/data"]), warnings) == (expected, "")
    assert_same_bits(out["exchange/theta"][...], read_dataset(path, "exchange/theta")[::-2])
    assert attributes(out["exchange/theta"]) == {"units": "degrees"}
    for name in ("measurement/sample/name", "implements", "exchange/data_dark"):
        assert np.array_equal(out[name][...], read_dataset(path, name))


def test_netcdf_grid(run):
    path = real_file("netcdf_tmmx.nc")
    steps = FLIP, step("crop", region="10:20, ::100"), step("transpose", axes=[1, 0])
    out, warnings = run(*steps, file=path, at="/air_temperature")
    data = out["air_temperature"]
    longitudes, latitudes = read_dataset(path, "lon")[::100], read_dataset(path, "lat")[::-1][10:20]
    assert scales(data) == [{"/lon": [*longitudes]}, {"/lat": [*latitudes]}]
    packing = {"scale_factor": [0.1], "add_offset": [220], "_FillValue": [32767], "units": "K"}
    assert {name: plain(data.attrs[name]) for name in packing} == packing
    assert [*data.attrs["_Netcdf4Coordinates"]] == [
        out[n].attrs["_Netcdf4Dimid"] for n in ("lon", "lat")
    ]
    assert out["day"][()] == read_dataset(path, "day")
    assert_dropped("GeoTransform", out["crs"], warnings)
    assert "geospatial_" in warnings


def test_matlab_file(run):
    path = real_file("matlab_array.mat")
    out, warnings = run(FLIP, file=path, at="/a2x2x2", dtype="float32", copy=["/string", "/empty"])
    assert Path(out.filename).read_bytes()[:512] == path.read_bytes()[:512]
    assert (attributes(out["a2x2x2"]), warnings) == ({"MATLAB_class": "single"}, "")
    assert attributes(out["string"]) == {"MATLAB_class": "char", "MATLAB_int_decode": 2}


def test_savu_and_big_data_viewer_files(run):
    out, _ = run(FLIP, file=real_file("savu_dark_field.h5"), at=None)
    assert attributes(out["1-NoProcessPlugin-tomo"]) == {"NX_class": "NXdata", "signal": "data"}
    path = real_file("bdv_mri-stack.h5")
    out, warnings = run(FLIP, file=path, at="/t00000/s00/0/cells", copy=["/"])
    assert_same_bits(out["s00/resolutions"][...], read_dataset(path, "s00/resolutions"))
    assert ({*out["__DATA_TYPES__"]}, warnings) == ({"Enum_Boolean", "String_VariableLength"}, "")
