"""Finding arrays in Zarr's groups, OME-Zarr's levels and axes, and `volproc info`."""

import json
import os
import re
import shutil

import h5py
import numpy as np
from zarr_stores import (
    LITTLE,
    ZSTD,
    codec,
    counts,
    describe_v2,
    describe_v3,
    sharding,
    write_group,
    write_json,
    write_v2,
    write_v3,
)

from cases import step
from harness import assert_same_bits, job, read_dataset, real_file
from reading import Input, check_reads

DATA = counts((4, 6, 10))
SPACE = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]


def placed(scale, translation=None):
    shift = [{"type": "translation", "translation": translation}] if translation else []
    return {"coordinateTransformations": [{"type": "scale", "scale": scale}, *shift]}


def write_image(path, data=DATA, version=3, **image):
    """An image with two levels, whose paths are s0 and s1/image."""
    levels = [
        {"path": "s0", **placed([2, 0.5, 0.25], [10, 20, 30])},
        {"path": "s1/image", **placed([4, 1, 0.5], [11, 20.25, 30.125])},
    ]
    attributes = {"multiscales": [{"axes": SPACE, "datasets": levels} | image]}
    write_group(path, version, **({"ome": attributes} if version == 3 else attributes))
    write_group(f"{path}/s1", version)
    write = write_v3 if version == 3 else write_v2
    write(f"{path}/s0", data, (2, 4, 4))
    write(f"{path}/s1/image", data[::2, ::2, ::2], (2, 4, 4))


def test_the_default_array(volproc):
    write_group("nested")
    write_group("nested/deep")
    write_v3("nested/deep/only", DATA, (2, 4, 4), dimension_names=list("zyx"))
    write_v3("nested/deep/x", np.arange(10.0), (10,), dimension_names=["x"])
    os.symlink("..", "nested/deep/loop")
    write_image("image", version=2)
    coarse_first = [{"path": "s1/image", **placed([2] * 3)}, {"path": "s0", **placed([1] * 3)}]
    write_image("unordered", datasets=coarse_first)
    write_group("wrapped", **{"ome": {"bioformats2raw.layout": 3}})
    write_image("wrapped/0")
    write_image("wrapped/1", DATA + 1)
    cases = [(Input(name, None), DATA) for name in ("nested", "image/", "unordered", "wrapped")]
    cases += [
        (Input("wrapped", "1"), DATA + 1),
        (Input("image", "/s1//image/"), DATA[::2, ::2, ::2]),
    ]
    check_reads(volproc, cases, split=False)


def test_joins_and_operands(volproc):
    write_group("in.zarr")
    for number in (1, 2, 10):
        write_image(f"in.zarr/t{number}", DATA + number)
    stack = np.stack([DATA + number for number in (1, 2, 10)])
    cases = [
        (Input("in.zarr", "t*", "stack"), stack),
        (Input("in.zarr", "t*/s0", "concatenate"), np.concatenate(stack)),
    ]
    for number in (1, 2, 10):
        write_v2(f"part{number}.zarr", DATA + number, (3, 3, number))
    cases.append((Input("part*.zarr", None, "stack"), stack))
    check_reads(volproc, cases)
    sources = {"other": {"file": "in.zarr", "dataset": "t1"}}
    steps = [step("subtract", source="other")]
    output = {"file": "less.h5", "dataset": "/data", "dtype": "uint16"}
    volproc.run(job(steps, {"file": "in.zarr/t10"}, output, source=sources))
    assert_same_bits(read_dataset("less.h5"), np.full_like(DATA, 9))


def read_axes(volproc, inputs):
    """The names, sizes, origins and units that each input gives to an HDF5 output."""
    result = volproc.run(*(input.job(f"axes{i}.h5") for i, input in enumerate(inputs)))
    found = []
    for i in range(len(inputs)):
        with h5py.File(f"axes{i}.h5") as file:
            attributes = file["data"].attrs
            parts = [
                attributes.get(f"volproc_axis_{key}", []) for key in ("sizes", "origins", "units")
            ]
            found.append(["".join(axis.label for axis in file["data"].dims), *map(list, parts)])
    return found, result


def test_axes_of_levels(volproc):
    write_image("five")
    write_image("four", version=2, **placed([2, 2, 2], [1, 1, 1]))
    inputs = [Input("five", None), Input("five", "s1/image"), Input("five/s1/image", None)]
    units = ["micrometer"] * 3
    second = ["zyx", [4, 1, 0.5], [11, 20.25, 30.125], units]
    assert read_axes(volproc, [*inputs, Input("four", None)])[0] == [
        ["zyx", [2, 0.5, 0.25], [10, 20, 30], units],
        second,
        second,
        ["zyx", [4, 1, 0.5], [21, 41, 61], units],
    ]


def test_axes_of_older_versions_and_plain_arrays(volproc):
    write_image("three", version=2, axes=list("cyx"), datasets=[{"path": "s0"}])
    write_image("short", datasets=[{"path": "s0", **placed([1, 1])}])
    write_v3("named", DATA, (2, 4, 4), dimension_names=list("tyx"))
    write_v2("xarray", DATA, (2, 4, 4))
    write_json("xarray/.zattrs", {"_ARRAY_DIMENSIONS": list("xyz")})
    found, result = read_axes(
        volproc, [Input(n, None) for n in ("three", "short", "named", "xarray")]
    )
    assert [axes[0] for axes in found] == ["cyx", "zyx", "tyx", "xyz"]
    assert not np.any(np.array(found[1][1]) > 0)
    assert "'short'" in result.stderr and "voxel size is unknown" in result.stderr


def test_axes_of_real_images(volproc):
    names = ("ome_early_bioformats2raw", "ome05_5d_labels", "ome05_ngffzarr")
    inputs = [Input(str(real_file(f"formats/{name}.zarr")), None) for name in names]
    inputs[2].dataset = "scale2/image"
    early, labelled, coarse = read_axes(volproc, inputs)[0]
    assert early[0] == labelled[0] == "tczyx"
    assert labelled[1][2:] == [0.5] * 3 and labelled[3][0] == "millisecond"
    assert coarse == ["yx", [16, 120], [6, 45], ["nanometer"] * 2]


def test_info_counts_absent_chunks_and_explains_what_cannot_be_read(volproc):
    write_group("in.zarr")
    write_v3("in.zarr/copied", DATA, (2, 4, 4), [LITTLE, ZSTD])
    shutil.rmtree("in.zarr/copied/c/1")
    write_v3("in.zarr/sharded", DATA, (2, 8, 8), [sharding((2, 2, 2))], np.s_[:2, :2])
    describe_v2("in.zarr/sparse", shape=(2 * 10**6, 3 * 10**6))
    describe_v3("in.zarr/strange", codecs=[LITTLE, codec("pcodec")])
    describe_v3("in.zarr/words", dtype="string")
    result = volproc.run("info", "in.zarr")
    assert re.search(r"/copied +4 x 6 x 10 +uint16 +chunks 2 x 4 x 4 +zstd", result.stdout)
    assert re.search(r"/words +4 x 6 +string", result.stdout)
    assert "/copied lacks 6 of its 12 chunks" in result.stdout
    assert 'needs the codec "pcodec"' in result.stderr
    listing = json.loads(volproc.run("info", "--json", "in.zarr").stdout)
    census = [(entry["absent_chunks"], entry["chunk_count"]) for entry in listing["datasets"][:3]]
    assert census == [(6, 12), (25, 30), (10**12, 10**12)]
    assert (listing["format"], listing["datasets"][1]["shards"]) == ("zarr", [2, 8, 8])


def test_info_on_an_image(volproc):
    write_image("in.zarr")
    listing = json.loads(volproc.run("info", "--json", "in.zarr").stdout)
    assert (listing["format"], listing["default"]) == ("ome-zarr", "/s0")
    assert [entry["name"] for entry in listing["datasets"]] == ["/s0", "/s1/image"]


def test_an_array_at_the_root_becomes_the_dataset_data(volproc):
    write_v3("in.zarr", DATA, (2, 4, 4))
    volproc.run(job([], {"file": "in.zarr"}))
    assert_same_bits(read_dataset("out.h5", "/data"), DATA)
