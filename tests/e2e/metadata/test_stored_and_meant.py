"""Datasets whose stored type or shape is not the one that they mean."""

from pathlib import Path
from signal import SIGUSR1

import h5py
import numpy as np
import pytest
import tifffile

from cases import step
from harness import Volproc, assert_same_bits, job, read_dataset, real_file, write_dataset
from interpose import interpose
from test_released_scratch import RELEASE, needs_release

CELLS = "/t00000/s00/0/cells"
CHANNEL = "/DataSet/ResolutionLevel 0/TimePoint 0/Channel 0"
IMAGE = f"{CHANNEL}/Data"
COUNTS = np.random.default_rng(0).integers(0, 65536, (6, 10, 12)).astype(np.uint16)
FLIP, MAX, BIN = step("flip", axis=2), step("max", axis=0), step("bin", factor=[2])


def binned(data):
    return data.reshape(*data.shape[:-1], -1, 2).mean(-1, dtype=np.float32)


def characters(value):
    return np.frombuffer(str(value).encode(), "S1")


def numbers(item, *names):
    return [float(item.attrs[name].tobytes()) for name in names]


def add_imaris(file, data=COUNTS, **options):
    """Voxels of 2 x 0.5 x 0.25 um, and padding that would show in any maximum."""
    padded = np.pad(data, [(0, -length % 8) for length in data.shape], constant_values=65535)
    file.create_dataset(IMAGE, data=padded, **options)
    file.attrs["ImarisDataSet"] = characters("ImarisDataSet")
    info = file.create_group("DataSetInfo/Image")
    info.attrs["Unit"] = characters("um")
    for i, (length, size) in enumerate(zip(data.shape[::-1], (0.25, 0.5, 2), strict=True)):
        file[CHANNEL].attrs["ImageSize" + "XYZ"[i]] = info.attrs["XYZ"[i]] = characters(length)
        info.attrs[f"ExtMin{i}"] = characters(10)
        info.attrs[f"ExtMax{i}"] = characters(10 + length * size)


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}, {"io": "collective"}])
def test_big_data_viewer_counts_are_unsigned_and_stored_as_they_were(source, run, storage):
    source[CELLS] = COUNTS.view(np.int16)
    for one, expected in [(FLIP, COUNTS[..., ::-1]), (MAX, COUNTS.max(0))]:
        out, _ = run(one, at=CELLS, **storage)
        assert_same_bits(out[CELLS][...], expected.view(np.int16))
        assert "_Unsigned" not in out[CELLS].attrs


def test_other_types_and_formats_get_the_meant_values(volproc, source, run):
    source[CELLS] = COUNTS.view(np.int16)
    assert_same_bits(run(at=CELLS, dtype="uint16")[0][CELLS][...], COUNTS)
    assert_same_bits(run(BIN, at=CELLS)[0][CELLS][...], binned(COUNTS))
    volproc.run(job([], {"file": "in.h5", "dataset": CELLS}, "out.tif"))
    assert_same_bits(tifffile.imread("out.tif"), COUNTS)


@pytest.mark.parametrize("way", ["setup", "job"])
def test_int16_that_is_said_to_be_so_stays_signed(source, run, way):
    source[CELLS] = COUNTS.view(np.int16)
    if way == "setup":
        source.create_group("s00").attrs["dataType"] = "int16"
    out, _ = run(MAX, at=CELLS, input={"dtype": "int16"} if way == "job" else None)
    assert_same_bits(out[CELLS][...], COUNTS.view(np.int16).max(0))
    assert out[CELLS].attrs["_Unsigned"] == b"false"


def test_counts_under_another_name_say_that_they_are_unsigned(source, run):
    source[CELLS] = COUNTS.view(np.int16)
    moved, _ = run(at=CELLS, dataset="/data")
    assert_same_bits(moved["data"][...], COUNTS.view(np.int16))
    assert_same_bits(run(MAX, file=moved.filename, dtype="uint16")[0]["data"][...], COUNTS.max(0))


@pytest.mark.parametrize(
    ("meant", "stored", "flag"),
    [("u1", "i1", "true"), ("i1", "u1", "false"), ("u4", ">i4", "True")],
)
def test_unsigned_attribute_both_ways(source, run, meant, stored, flag):
    data, native = COUNTS.view(meant), np.dtype(stored).newbyteorder("=")
    fill = np.array(-2).astype(meant)
    source["data"] = data.view(native).astype(stored)
    source["data"].attrs["_Unsigned"] = flag
    source["data"].attrs["_FillValue"] = fill.view(native).astype(stored)
    out, _ = run(MAX)
    assert_same_bits(out["data"][...], data.max(0).view(native))
    assert out["data"].attrs["_Unsigned"] == flag
    out, _ = run(dtype=data.dtype.name)
    assert_same_bits(out["data"][...], data)
    assert_same_bits(np.array(out["data"].attrs["_FillValue"]), fill)
    assert "_Unsigned" not in run(dtype="float64")[0]["data"].attrs


@pytest.mark.parametrize("mark", [255, -1])
def test_netcdf_reads_the_meant_values_and_their_mask(volproc, mark):
    netcdf = pytest.importorskip("netCDF4", reason="netCDF4 is not installed")
    with netcdf.Dataset("in.nc", "w") as file:
        file.createDimension("x", 4)
        variable = file.createVariable("v", "i1", ("x",), fill_value=-1)
        variable.set_auto_maskandscale(False)
        variable._Unsigned = "true"
        variable[:] = np.uint8([120, 140, 255, 7]).view("i1")
    input = {"file": "in.nc", "dataset": "/v", "missing": mark}
    volproc.run(job([step("clip", max=130)], input, {"file": "out.nc", "missing": mark}))
    with netcdf.Dataset("out.nc") as file:
        assert file["v"][:].tolist() == [120, 130, None, 7]
    result = volproc.run(job([], {"file": "in.nc", "dataset": "/x"}), status=2)
    assert "placeholder of a netCDF dimension" in result.stderr


def test_an_empty_matlab_array_is_refused(volproc):
    write_dataset("in.mat", np.uint64([0, 3]), "/e", {"MATLAB_empty": np.uint8(1)})
    result = volproc.run(job([], {"file": "in.mat", "dataset": "/e"}), status=2)
    assert "empty MATLAB array" in result.stderr


def test_a_real_empty_matlab_array_is_refused(volproc):
    input = {"file": real_file("matlab_array.mat"), "dataset": "/empty"}
    assert "empty MATLAB array" in volproc.run(job([], input), status=2).stderr


@pytest.mark.parametrize(
    "options", [{}, {"chunks": (4, 8, 8)}, {"chunks": (8, 4, 4), "compression": 2}]
)
def test_imaris_is_read_without_its_padding(source, run, options):
    add_imaris(source, **options)
    assert_same_bits(run(FLIP, at=IMAGE)[0][IMAGE][...], COUNTS[..., ::-1])
    out, _ = run(MAX, at=IMAGE)
    assert_same_bits(out[IMAGE][...], COUNTS.max(0))
    assert numbers(out[CHANNEL], "ImageSizeZ", "ImageSizeY", "ImageSizeX") == [1, 10, 12]
    out, _ = run(at="/DataSet/*/*/*/Data", input={"join": "concatenate"})
    assert_same_bits(out[IMAGE][...], COUNTS)


def test_imaris_sizes_stay_true(volproc, source, run):
    add_imaris(source, chunks=(8, 8, 8))
    steps = step("crop", region="1:, :, 4:"), BIN, step("transpose", axes=[0, 2, 1])
    out, _ = run(*steps, at=IMAGE, copy=["/"])
    assert_same_bits(out[IMAGE][...], binned(COUNTS[1:, :, 4:]).transpose(0, 2, 1))
    info = out["DataSetInfo/Image"]
    assert numbers(out[CHANNEL], "ImageSizeZ", "ImageSizeY", "ImageSizeX") == [5, 4, 10]
    assert numbers(info, "Z", "Y", "X") == [5, 4, 10]
    assert numbers(info, "ExtMin2", "ExtMin1", "ExtMin0") == [12, 11, 10]
    assert numbers(info, "ExtMax2", "ExtMax1", "ExtMax0") == [22, 13, 15]
    volproc.run(job([], {"file": out.filename, "dataset": IMAGE}, "out.tif"))
    with tifffile.TiffFile("out.tif") as tiff:
        assert (tiff.imagej_metadata["spacing"], tiff.pages[0].resolution) == (2, (2, 2))


@needs_release
@pytest.mark.parametrize("case", ["move", "computation", "padding"])
def test_only_right_work_of_the_release_is_continued(volproc, case):
    data = np.tile(COUNTS, (5, 3, 3))
    with h5py.File("in.h5", "w") as file:
        file[CELLS] = data.view(np.int16)
        add_imaris(file, data)
    at, one, expected = {
        "move": (CELLS, FLIP, data[..., ::-1].view(np.int16)),
        "computation": (CELLS, BIN, binned(data)),
        "padding": (IMAGE, FLIP, data[..., ::-1]),
    }[case]
    budget = {"host_memory": "16KiB", "device_memory": "16KiB", "threads": 1}
    output = {"file": "out.h5", "compression": "gzip", "chunks": [1, 8, 8]}
    tables = job([one], {"file": "in.h5", "dataset": at}, output, run=budget)
    call = "[wm]* */out.h5.partial"
    with Volproc(Path(RELEASE), "cpu", volproc.folder) as release:
        release.run(tables, env=interpose(call, log="calls"))
        Path("out.h5").unlink()
        half = len(Path("calls").read_text().splitlines()) // 2
        release.run(tables, env=interpose(call, half, signal=SIGUSR1), status=75)
    result = volproc.run(tables)
    assert ("begun again" in result.stderr) == (case != "move")
    assert (result.outputs["out.h5"]["blocks_resumed"] > 0) == (case == "move")
    assert_same_bits(read_dataset("out.h5", at), expected)
