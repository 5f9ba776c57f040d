"""output.copy and output.follow."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from cases import step
from harness import assert_same_bits, job, real_file, write_dataset
from metadata_cases import COORDINATES, DATA, FLIP, TRANSPOSE, add_nexus, attributes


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
