"""What several results have in common comes out once, and is true of them all."""

import signal

import h5py
import numpy as np
import pytest

from cases import step
from harness import REPOSITORY, assert_same_bits, job, random_data, real_file
from interpose import interpose

EACH = {"each": True}


def run_example(volproc, name, *sets):
    words = [word for one in (f"run.backend={volproc.backend}", *sets) for word in ("--set", one)]
    return volproc.run(REPOSITORY / "jobs" / name, *words, ranks=2)


def binned_counts(frames):
    count, height, width = frames.shape
    pixels = frames[:, : height // 2 * 2, : width // 2 * 2].astype(float)
    return np.floor(pixels.reshape(count, height // 2, 2, width // 2, 2).mean((2, 4)) + 0.5)


def test_the_recipe_that_bins_a_scan(volproc):
    scan = {"data": 20, "data_white": 4, "data_dark": 3}
    scan = {name: random_data((count, 12, 17), "uint16", count) for name, count in scan.items()}
    with h5py.File("scan.h5", "w") as file:
        for name, frames in scan.items():
            file[f"exchange/{name}"] = frames
            file[f"exchange/{name}"].attrs["axes"] = name.replace("data", "theta") + ":y:x"
        file["exchange/theta"] = np.arange(20) * 9.0
        file["exchange/theta_white"] = [0.0, 0.0, 180.0, 180.0]
        file["exchange"].attrs["title"] = "tooth"
        file["measurement/sample/name"] = "molar"
    assert "dropped" not in run_example(volproc, "bin-scan.toml").stderr
    with h5py.File("scan_binned.h5") as out:
        for name, frames in scan.items():
            assert_same_bits(out["exchange"][name][...], binned_counts(frames).astype(np.uint16))
            assert out["exchange"][name].attrs["axes"] == name.replace("data", "theta") + ":y:x"
        assert_same_bits(out["exchange/theta"][...], np.arange(20) * 9.0)
        assert list(out["exchange/theta_white"]) == [0, 0, 180, 180]
        assert out["exchange"].attrs["title"] == "tooth"
        assert out["measurement/sample/name"][()] == b"molar"


def test_the_recipe_for_every_time_point_of_big_data_viewer(volproc):
    volumes = {
        f"t{t:05}/s{s:02}/{level}/cells": random_data((8 >> level, 8, 12), "int16", t + 3 * s)
        for t in range(3)
        for s in range(2)
        for level in range(2)
    }
    with h5py.File("series.h5", "w") as file:
        file.update(volumes)
        file["s00/resolutions"] = file["s01/resolutions"] = [[1.0, 1, 1], [1, 1, 2]]
    run_example(volproc, "every-time-point.toml")
    with h5py.File("mirrored.h5") as out:
        for path, volume in volumes.items():
            assert_same_bits(out[path][...], volume[..., ::-1])
        assert out["s01/resolutions"][...].tolist() == [[1, 1, 1], [1, 1, 2]]


def characters(value):
    return np.frombuffer(str(value).encode(), "S1")


def write_imaris(name):
    channels = {
        f"DataSet/ResolutionLevel {level}/TimePoint {t}/Channel {c}": random_data(
            (6, 20 >> level, 12 >> level), "uint16", t + 2 * c
        )
        for level in range(2)
        for t in range(2)
        for c in range(2)
    }
    with h5py.File(name, "w") as file:
        file.attrs["ImarisDataSet"] = characters("ImarisDataSet")
        info = file.create_group("DataSetInfo/Image")
        for i, (axis, length) in enumerate(zip("XYZ", (12, 20, 6), strict=True)):
            info.attrs[axis] = info.attrs[f"ExtMax{i}"] = characters(length)
            info.attrs[f"ExtMin{i}"] = characters(0)
        for path, volume in channels.items():
            file[f"{path}/Data"] = np.pad(volume, [(0, -length % 8) for length in volume.shape])
            for axis, length in zip("ZYX", volume.shape, strict=True):
                file[path].attrs["ImageSize" + axis] = characters(length)
    return channels


def test_the_same_recipe_for_imaris(volproc):
    channels = write_imaris("series.ims")
    sets = "input.file=series.ims", "input.dataset=/DataSet/*/*/*/Data", "output.file=mirrored.ims"
    run_example(volproc, "every-time-point.toml", *sets)
    with h5py.File("mirrored.ims") as out:
        for path, volume in channels.items():
            assert_same_bits(out[path]["Data"][...], volume[..., ::-1])


def test_each_imaris_channel_gets_its_own_sizes(volproc):
    channels = write_imaris("series.ims")
    source = {"file": "series.ims", "dataset": "/DataSet/*/*/*/Data", **EACH}
    volproc.run(job([step("transpose", axes=[0, 2, 1])], source, {"file": "t.ims", "copy": "/"}))
    with h5py.File("t.ims") as out:
        for path, volume in channels.items():
            sizes = [int(out[path].attrs["ImageSize" + axis].tobytes()) for axis in "ZXY"]
            assert tuple(sizes) == volume.shape
        info = out["DataSetInfo/Image"].attrs
        assert [int(info[axis].tobytes()) for axis in "XYZ"] == [20, 12, 6]


def stop_and_continue(volproc, work):
    """Kills the run once it has saved some of its second dataset, and goes on with two ranks."""
    kill = interpose("sync *.array.1.journal.0", signal=signal.SIGKILL)
    volproc.run(work, env=kill | {"VOLPROC_JOURNAL_SECONDS": 0}, status=None)
    report = volproc.run(work, ranks=2).outputs[work["output"]["file"]]
    assert 0 < report["blocks_resumed"] < report["blocks"]


def test_imaris_channels_continue(volproc):
    channels = write_imaris("series.ims")
    source = {"file": "series.ims", "dataset": "/DataSet/*/*/*/Data", **EACH}
    steps = [step("bin", factor=[2], method="max")]
    stop_and_continue(volproc, job(steps, source, {"file": "b.ims", "copy": "/"}))
    with h5py.File("b.ims") as out:
        for path, volume in channels.items():
            assert_same_bits(
                out[path]["Data"][...], np.maximum(volume[..., ::2], volume[..., 1::2])
            )
            assert int(out[path].attrs["ImageSizeX"].tobytes()) == volume.shape[2] // 2
        assert int(out["DataSetInfo/Image"].attrs["X"].tobytes()) == 6


def test_big_data_viewer_counts_continue(volproc):
    volumes = {f"t{t:05}/s00/0/cells": random_data((4, 8, 12), "uint16", t) for t in range(3)}
    with h5py.File("series.h5", "w") as file:
        file.update({path: volume.view("int16") for path, volume in volumes.items()})
        file["s00/resolutions"] = [[1.0, 1, 1]]
    source = {"file": "series.h5", "dataset": "/t*/s*/*/cells", **EACH}
    steps = [step("bin", factor=[2], method="max")]
    stop_and_continue(volproc, job(steps, source, {"file": "b.h5", "copy": "/"}))
    with h5py.File("b.h5") as out:
        for path, volume in volumes.items():
            brighter = np.maximum(volume[..., ::2], volume[..., 1::2])
            assert_same_bits(out[path][...], brighter.view("int16"))


def test_netcdf_variables_continue(volproc):
    xarray = pytest.importorskip("xarray", reason="xarray judges the output")
    pytest.importorskip("netCDF4", reason="xarray reads through it")
    fields = {name: (("time", "lat"), random_data((4, 6), seed=ord(name))) for name in "abc"}
    old = xarray.Dataset(fields, {"time": np.arange(4), "lat": np.arange(6) * 2.0})
    old.to_netcdf("in.nc", engine="netcdf4", unlimited_dims=["time"])
    steps = [step("flip", axis=-1), step("rescale", to=[0, 1])]
    source = {"file": "in.nc", "dataset": list(fields), **EACH}
    stop_and_continue(volproc, job(steps, source, "out.nc"))
    wanted = ((old - old.min()) / (old.max() - old.min())).isel(lat=slice(None, None, -1))
    with xarray.open_dataset("out.nc", engine="netcdf4") as out:
        xarray.testing.assert_allclose(out, wanted, atol=1e-6)
    with h5py.File("out.nc") as out:
        for name, (_, values) in fields.items():
            assert out[name].attrs["volproc_ranges"].tolist() == [[values.min(), values.max()]]


def test_a_real_scan(volproc):
    scan = real_file("tomopy_tooth.h5")
    run_example(volproc, "bin-scan.toml", f"input.file={scan}")
    with h5py.File(scan) as old, h5py.File("tomopy_tooth_binned.h5") as out:
        assert set(out["exchange"]) == set(old["exchange"])
        for name in ("data", "data_white", "data_dark"):
            frames = old["exchange"][name][...]
            wanted = frames.reshape(len(frames), -1, 2, frames.shape[2] // 2, 2).mean((2, 4))
            np.testing.assert_allclose(out["exchange"][name], wanted, rtol=1e-6)


def test_netcdf_variables_share_their_dimensions(volproc):
    xarray = pytest.importorskip("xarray", reason="xarray judges the output")
    pytest.importorskip("netCDF4", reason="xarray reads through it")
    fields = {
        "rain": (("time", "lat", "lon"), random_data((4, 6, 6), seed=1), {"units": "mm"}),
        "wind": (("time", "lat", "lon"), random_data((4, 6, 6), seed=2)),
        "height": (("lat", "lon"), random_data((6, 6), seed=3)),
        "mask": (("band", "lat", "lon"), random_data((2, 6, 6), "int8")),
    }
    fields["rain"][2]["ancillary_variables"] = "wind"
    axes = {"time": np.arange(4), "lat": np.arange(6) * 2.0, "lon": np.arange(6) + 100.0}
    old = xarray.Dataset(fields, axes, {"title": "weather"})
    old.to_netcdf("in.nc", engine="netcdf4")
    steps = [step("flip", axis=-2), step("crop", region="..., 1:5")]
    result = volproc.run(job(steps, {"file": "in.nc", "dataset": list(fields), **EACH}, "out.nc"))
    assert "dropped" not in result.stderr
    with xarray.open_dataset("out.nc", engine="netcdf4") as out:
        xarray.testing.assert_equal(out, old.isel(lat=slice(None, None, -1), lon=slice(1, 5)))
        assert (out.title, out.rain.units, out.rain.ancillary_variables) == (
            "weather",
            "mm",
            "wind",
        )
    with h5py.File("out.nc") as file:
        assert len(file["lat"].attrs["REFERENCE_LIST"]) == len(fields)


@pytest.mark.parametrize("copy", [{}, {"copy": ["/"]}])
def test_nexus_groups_keep_their_signals(source, run, copy):
    nexus = pytest.importorskip("nexusformat.nexus", reason="nexusformat judges the output")
    data = {name: random_data((4, 5), seed=len(name)) for name in ("counts", "aux", "errors")}
    source.attrs["default"] = "entry"
    source.create_group("entry").attrs.update(NX_class="NXentry", default="b")
    for name in "ab":
        group = source.create_group(f"entry/{name}")
        group.update(data | {"y": np.arange(4.0), "x": np.arange(5.0) + ord(name)})
        group.attrs.update(NX_class="NXdata", signal="counts", axes=["y", "x"], y_indices=0)
        group.attrs["auxiliary_signals"] = ["aux"]
    steps = step("flip", axis=1), step("transpose", axes=[1, 0])
    out, warnings = run(*steps, at="/entry/*/[ace]*", input=EACH, **copy)
    assert "attribute" not in warnings and "unchanged" not in warnings
    root = nexus.nxload(out.filename)
    assert root.plottable_data.nxpath == "/entry/b"
    for name in "ab":
        plot = root["entry"][name]
        assert (plot.nxsignal.nxname, plot.attrs["y_indices"]) == ("counts", 1)
        assert [axis.nxname for axis in plot.nxaxes] == ["x", "y"]
        assert_same_bits(plot.nxaxes[0].nxdata, np.arange(5.0)[::-1] + ord(name))
        assert_same_bits(plot.nxerrors.nxdata, data["errors"][:, ::-1].T)
        assert list(out[f"entry/{name}"].attrs["auxiliary_signals"]) == ["aux"]


def test_a_copy_beside_any_result_is_named_if_it_may_be_stale(source, run):
    source["a/data"], source["b/data"] = random_data((30, 40)), random_data((50, 70))
    source["b/weights"] = random_data((50, 70))
    source["alias"] = source["b/data"]
    out, warnings = run(step("flip", axis=0), at="/?/data", input=EACH, copy=["/"])
    assert "/b/weights" in warnings and "/alias is not copied" in warnings
    assert "alias" not in out


def test_a_follower_goes_with_the_dataset_of_its_length(volproc, source, run):
    source["scan/dark"], source["scan/frames"] = random_data((4, 3, 3)), random_data((9, 3, 3))
    source["scan/angles"] = np.arange(9.0)
    output = {"follow": {"/scan/angles": 0}}
    out, _ = run(step("flip", axis=0), at="/scan/*", input=EACH, **output)
    assert list(out["scan/angles"]) == list(range(9))[::-1]
    work = job([], {"file": "in.h5", "dataset": "/scan/*", **EACH}, {"file": "o.h5", **output})
    volproc.run("plan", work)
    work["output"]["follow"] = {"/scan/angles": 1}
    assert "name an axis of that length" in volproc.run("plan", work, status=2).stderr


def test_take_where_picks_the_entries_of_followers_too(source, run):
    keys = {"a": np.array([2, 0, 0, 1, 0, 0, 0]), "b": np.array([0, 1, 1, 0, 0])}
    for name, key in keys.items():
        source[f"{name}/data"] = random_data((len(key), 3, 3))
        source[f"{name}/key"], source[f"{name}/angle"] = key, np.arange(len(key)) ** 2.0
    follow = {f"/{name}/{one}": 0 for name in keys for one in ("key", "angle")}
    out, _ = run(step("take", where="key", equals=0), at="/?/data", input=EACH, follow=follow)
    for name, key in keys.items():
        assert_same_bits(out[name]["data"][...], random_data((len(key), 3, 3))[key == 0])
        assert_same_bits(out[name]["angle"][...], np.flatnonzero(key == 0) ** 2.0)
        assert list(out[name]["key"]) == [0] * sum(key == 0)


def test_followers_of_equal_length_go_with_the_dataset_in_their_own_group(source, run):
    keys = {"a": np.array([1, 0, 0, 1, 0]), "b": np.array([0, 1, 1, 0, 0])}
    for name, key in keys.items():
        source[f"{name}/data"] = random_data((5, 3, 3))
        source[f"{name}/key"], source[f"{name}/angle"] = key, np.arange(5.0)
    follow = {"/a/angle": 0, "/b/angle": 0}
    out, _ = run(step("take", where="key", equals=0), at="/?/data", input=EACH, follow=follow)
    for name, key in keys.items():
        assert list(out[name]["angle"]) == list(np.flatnonzero(key == 0))


def test_where_follows_steps_that_have_shortened_its_axis(source, run):
    key, good = np.array([2, 0, 0, 1, 0, 0, 0, 0]), np.array([1, 1, 0, 1, 1, 1, 0, 1])
    data = random_data((8, 3, 3))
    source.update(data=data, key=key, good=good, angle=np.arange(8.0))
    steps = step("take", where="key", equals=0), step("take", where="good", equals=1)
    out, warnings = run(*steps, follow={"/angle": 0})
    kept = (key == 0) & (good == 1)
    assert_same_bits(out["data"][...], data[kept])
    assert list(out["angle"]) == list(np.flatnonzero(kept))
    assert "as it is stored" not in warnings
