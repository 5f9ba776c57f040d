"""The metadata of files from other programs."""

from pathlib import Path

import numpy as np

from cases import step
from harness import assert_same_bits, read_dataset, real_file
from metadata_cases import FLIP, assert_dropped, attributes, plain, scales


def test_data_exchange_scan(run):
    path = real_file("tomopy_tooth.h5")
    steps = step("crop", region="::-2"), step("transpose", axes=[1, 0, 2])
    copy = ["/measurement", "/implements", "/exchange/data_dark"]
    out, warnings = run(*steps, file=path, at="/exchange/data", copy=copy)
    expected = {"axes": "y:theta:x", "description": "transmission", "units": "counts"}
    assert attributes(out["exchange/data"]) == expected
    assert warnings.endswith("before the steps: /exchange/data_dark\n")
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
    assert attributes(out["a2x2x2"]) == {"MATLAB_class": "single"}
    assert "dropped" not in warnings
    assert attributes(out["string"]) == {"MATLAB_class": "char", "MATLAB_int_decode": 2}


def test_savu_and_big_data_viewer_files(run):
    out, _ = run(FLIP, file=real_file("savu_dark_field.h5"), at=None)
    assert attributes(out["1-NoProcessPlugin-tomo"]) == {"NX_class": "NXdata", "signal": "data"}
    path = real_file("bdv_mri-stack.h5")
    out, warnings = run(FLIP, file=path, at="/t00000/s00/0/cells", copy=["/"])
    assert_same_bits(out["s00/resolutions"][...], read_dataset(path, "s00/resolutions"))
    assert ({*out["__DATA_TYPES__"]}, warnings) == ({"Enum_Boolean", "String_VariableLength"}, "")
