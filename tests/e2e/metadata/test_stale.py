"""What volproc does not understand is named in one warning once it may have become untrue."""

import h5py
import numpy as np
import pytest

from cases import step
from harness import write_dataset

DATA = np.arange(6 * 10 * 12, dtype=np.uint16).reshape(6, 10, 12)
FLIP, BIN = step("flip", axis=2), step("bin", factor=[2, 2])
CROP, TRANSPOSE = step("crop", region="1:"), step("transpose", axes=[0, 2, 1])


def named(warnings):
    lines = [line for line in warnings.splitlines() if "kept unchanged" in line]
    assert len(lines) <= 1
    return lines[0].split("steps: ")[1] if lines else ""


@pytest.mark.parametrize(
    ("one", "expected"),
    [
        (FLIP, "/scan/data_errors, /scan/x_edges, /far/flat"),
        (CROP, "/scan/data_errors, /far/angles"),
        (TRANSPOSE, "/scan/data_errors, /far/flat"),
        (step("multiply", value=2), "/scan/data_errors"),
        (step("median_filter", size=3), "/scan/data_errors"),
        (step("gaussian_filter", sigma=1), "/scan/data_errors"),
        (step("clip", max=9), "/scan/data_errors"),
    ],
)
def test_arrays_along_a_changed_axis(source, run, one, expected):
    source["scan/data"], source["scan/data_errors"] = DATA, np.sqrt(DATA)
    source["scan/x_edges"], source["scan/other"] = np.arange(13), np.arange(20)
    source["far/flat"], source["far/angles"] = DATA[0], np.arange(6)
    assert named(run(one, at="/scan/data", copy=["/"])[1]) == expected


def test_statistics_outlast_only_a_reordering(source, run):
    source["data"] = DATA
    source["data"].attrs["max"] = DATA.max()
    source["Histogram"] = np.bincount(DATA.ravel() // 8)
    assert named(run(FLIP, copy=["/"])[1]) == ""
    for one in (CROP, step("maximum_filter", size=3)):
        assert named(run(one, copy=["/"])[1]) == "/data ('max'), /Histogram"


def test_what_follows_or_is_left_out_is_not_named(source, run):
    source["data"], source["x"], source["flat"] = DATA, np.arange(12), DATA[0]
    assert run(FLIP, follow={"/x": 2})[1] == ""


def test_calibration_in_a_sibling_group_and_far_away(source, run):
    source["signal/data"] = DATA
    source.create_group("signal/axis-2").attrs.update(size=12, scale=2.0, offset=0.0, units="nm")
    source["instrument/x_pixel_size"], source["instrument/start_time"] = 6.5, "noon"
    source["dimensions/xspace"] = 0
    source["dimensions/xspace"].attrs.update(start=4.0, comment="left to right")
    assert named(run(BIN, at="/signal/data", copy=["/"])[1]) == (
        "/signal/axis-2 ('offset', 'scale', 'size'), /dimensions/xspace ('start'), "
        "/instrument/x_pixel_size"
    )
    assert named(run(FLIP, at="/signal/data", copy=["/"])[1]) == (
        "/signal/axis-2 ('offset'), /dimensions/xspace ('start')"
    )


def test_attributes_by_their_shape_and_value(source, run):
    source["data"] = DATA
    source["data"].attrs.update(tilts=np.arange(6), nz=6, nx=12, good_range=[1, 4], kelvin=293)
    assert named(run(CROP)[1]) == "/data ('good_range', 'nz', 'tilts')"


def test_index_ranges_of_an_axis_dataset(source, run):
    source["data"], source["x"] = DATA, np.arange(12)
    source["x"].attrs["first_good"] = 2
    assert named(run(FLIP, follow={"/x": 2})[1]) == "/x ('first_good')"
    assert named(run(CROP, follow={"/x": 2})[1]) == ""


def test_other_levels_and_linked_arrays(source, run):
    write_dataset("flats.h5", DATA[0])
    source["s0"], source["s1"] = DATA, DATA[::2, ::2, ::3]
    source["white"] = h5py.ExternalLink("flats.h5", "/data")
    assert named(run(FLIP, at="/s0", copy=["/"])[1]) == "/white, /s1"
    assert named(run(step("log"), at="/s0", copy=["/"])[1]) == "/s1"


def test_an_array_that_is_processed_too_is_not_named(source, run):
    source["data"], source["data_white"], source["dark"] = DATA, DATA[:2], DATA[:3]
    warnings = run(FLIP, at="/data*", input={"each": True}, copy=["/"])[1]
    assert named(warnings) == "/dark"


def test_a_long_list_is_cut_short_and_stored_whole(source, run):
    source["data"] = DATA
    names = [f"/log{number:02}" for number in range(30)]
    for name in names:
        source[name] = np.arange(12)
    out, warnings = run(FLIP, copy=["/"])
    assert named(warnings).startswith(", ".join(names[:8]) + "...")
    assert list(out["data"].attrs["volproc_unchanged"]) == names


def test_the_unprocessed_volume_is_never_advised(source, run):
    source["detector/data"] = DATA
    source["plot/data"] = source["detector/data"]
    out, warnings = run(FLIP, at="/detector/data", copy=["/"])
    assert "data" not in out["plot"]
    assert "/plot/data is not copied" in warnings
    assert "output.copy" not in warnings


@pytest.mark.parametrize(
    ("at", "mark"),
    [("/t00000/s00/0/cells", None), ("/minc-2.0/image/0/image", None), ("/a/data", "file_format")],
)
def test_a_file_that_is_read_whole_gets_advice_to_copy_it(source, run, at, mark):
    source[at] = DATA
    if mark:
        source.attrs[mark] = "HyperSpy"
    assert 'output.copy = ["/"]' in run(at=at)[1]
    assert run(at=at, copy=["/"])[1] == run(at=at, dataset="/other")[1] == ""
