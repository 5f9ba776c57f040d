"""What an output keeps of its input's user block and attributes, and what it says of the rest."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from cases import step
from harness import assert_same_bits, job, random_data, write_dataset
from metadata_cases import DATA, FLIP, ROTATE, TRANSPOSE, assert_dropped, attributes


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
    assert "'large'" not in warnings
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


# Voxel sizes, MATLAB's classes and units.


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
    source.attrs["voxel_size"] = 8
    out, warnings = run(TRANSPOSE)
    assert attributes(out["data"]) == {"resolution": [3, 2, 1], "offset": 5}
    assert all(f"'{name}'" in warnings for name in ("resolution", "offset", "voxel_size"))
    _, warnings = run(step("multiply", value=2))
    assert "'offset'" in warnings
    assert "'resolution'" not in warnings
