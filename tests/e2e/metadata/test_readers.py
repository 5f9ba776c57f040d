"""Outputs of seeded random steps open in netCDF4, xarray and nexusformat, with the right axes."""

import os
import warnings

import h5py
import numpy as np
import pytest
from random_axes import RandomAxes, check_coordinates
from scipy import ndimage

from cases import step
from harness import job, real_file
from metadata_cases import FLIP, ROTATE, scales

netCDF4 = pytest.importorskip("netCDF4", reason="netCDF4 is not installed")
xarray = pytest.importorskip("xarray", reason="xarray is not installed")
nexus = pytest.importorskip("nexusformat.nexus", reason="nexusformat is not installed")

SEEDS = range(2 * int(os.environ.get("VOLPROC_TEST_ROUNDS", "1")))
NAMES = ["time", "level", "lat", "lon"]
SPELLINGS = [
    list,
    *(separator.join for separator in ",:; "),
    lambda names: f"({','.join(names)})",
    lambda names: f"[{']['.join(names)}]",
    lambda names: np.array(names, "S"),
]


class RandomFile(RandomAxes):
    """One input or a join of two, and a job on it. A subclass writes and judges the files."""

    def __init__(self, seed):
        super().__init__(seed)
        self.name, self.output = seed, f"out{seed}.h5"
        self.names = self.sample(NAMES, self.randint(1, 4))
        self.join = self.choice([None, None, None, None, "stack", "concatenate"])
        if self.random() < 0.2 and len(self.names) > 2:
            self.names[-1] = self.names[1]
        self.lengths = {name: self.choice([1, 3, 4, 4, 4, 7]) for name in NAMES}
        self.input_shape = [self.lengths[name] for name in self.names]
        self.values = {}  # Over the whole join.
        for name in self.names:
            if self.random() < 0.75:
                self.values[name] = self.draw_coordinates(self.lengths[name] * self.span(name))
        self.steps, self.result_axes = self.draw_job(self.input_shape, self.join)
        self.keys = {"copy": self.choice([None, ["/"], ["/"], [self.other]])}
        self.keys["follow"] = self.choice([None, {"/weight": -1}])
        self.result = self.choice([self.dataset, self.dataset, "/new/place/result"])

    def span(self, name):
        return 2 if self.join == "concatenate" and name == self.names[0] else 1

    def member_values(self, name, member):
        return self.values[name].reshape(self.span(name), -1)[member % self.span(name)]

    def prepare(self):
        state = self.getstate()
        for member in range(2 if self.join else 1):
            self.setstate(state)
            self.write(f"in{self.name}_{member}.h5", member)
        file = f"in{self.name}_{'?' if self.join else 0}.h5"
        self.job = job(
            self.steps,
            {"file": file, "dataset": self.dataset, "join": self.join},
            {"file": self.output, "dataset": self.result, **self.keys},
        )
        return self.job

    def check_axis(self, axis, name, actual):
        old = None if axis.origin is None else self.names[axis.origin]
        if old in self.values:
            check_coordinates(actual, self.values[old], axis)
        else:
            assert actual is None
        if old and name:
            assert name == old or (self.names.count(old) > 1 and name.startswith(f"{old}_"))


class NetcdfFile(RandomFile):
    dataset, other = "/v", "/other"

    def write(self, path, member):
        is_classic = self.random() < 0.4 and all(v.dtype != "i8" for v in self.values.values())
        unlimited = self.choice([None, self.names[0], self.names[0 if is_classic else -1]])
        with netCDF4.Dataset(path, "w", format="NETCDF4" + "_CLASSIC" * is_classic) as file:
            for name in self.sample(NAMES, 4):
                file.createDimension(name, None if name == unlimited else self.lengths[name])
            for name, values in self.values.items():
                variable = file.createVariable(name, values.dtype.str[1:], [name])
                variable[:] = self.member_values(name, member)
            for name in ("v", "other"):
                file.createVariable(name, "f4", self.names)[:] = np.ones(self.input_shape)
            weight = file.createVariable("weight", "f8", self.names[-1:])
            weight[:] = np.arange(self.input_shape[-1])

    def check(self):
        with netCDF4.Dataset(self.output) as file:
            file.set_auto_mask(False)
            result = file[self.result]
            assert result[:].shape == tuple(len(axis.positions) for axis in self.result_axes)
            for axis, dimension in zip(self.result_axes, result.get_dims()):
                assert not dimension.name.startswith("phony")
                variable = dimension.group().variables.get(dimension.name)
                self.check_axis(axis, dimension.name, None if variable is None else variable[:])
            if self.keys["copy"]:
                self.check_copy(file)
            dimensions, group = result.dimensions, result.group().path
        with xarray.open_dataset(self.output, group=group, engine="netcdf4") as file:
            assert file.load()[os.path.basename(self.result)].dims == dimensions
        with xarray.open_dataset(self.output, engine="netcdf4") as file:
            file.load()
        with h5py.File(self.output) as file:
            assert all(scales(file[self.result]))

    def check_copy(self, file):
        assert file["other"][:].shape == tuple(self.input_shape)
        for old, name in zip(self.names, file["other"].dimensions):
            assert name.startswith(old)
            expected = self.member_values(old, 0).tolist() if old in self.values else None
            assert (file[name][:].tolist() if name in file.variables else None) == expected


class NexusFile(RandomFile):
    dataset, other = "/entry/plot/v", "/entry"

    def write(self, path, member):
        self.style = self.choice(["group", "group", "field", "mixed", "numbers"])
        if len(set(self.names)) < len(self.names) and self.style == "numbers":
            self.style = "field"
        with h5py.File(path, "w") as file:
            group = file.create_group("entry/plot")
            file.attrs["default"] = "entry"
            file["entry"].attrs.update(NX_class="NXentry", default="plot")
            group.attrs["NX_class"] = "NXdata"
            group["v"], file["weight"] = np.ones(self.input_shape), np.ones(self.input_shape[-1])
            for name in self.values:
                group[name] = self.member_values(name, member)
                if self.style == "numbers":
                    group[name].attrs["axis"] = self.choice([int, str])(self.names.index(name) + 1)
                elif self.random() < 0.5:
                    group.attrs[f"{name}_indices"] = self.names.index(name)
                if self.random() < 0.3:
                    file[f"entry/sample/{name}"] = group[name]
                    group[name].attrs["target"] = self.choice(["/", ""]) + f"entry/sample/{name}"
            if self.style == "group":
                group.attrs["signal"] = "v"
            else:
                group["v"].attrs["signal"] = self.choice([1, "1"])
            if self.style != "numbers":
                listed = [name if name in self.values else "." for name in self.names]
                holder = group["v"] if self.style == "field" else group
                holder.attrs["axes"] = self.choice(SPELLINGS)(listed)

    def check(self):
        group = nexus.nxload(self.output)[os.path.dirname(self.result)]
        assert group.nxsignal.nxpath == self.result
        if self.style == "numbers":  # nexusformat 2.1 fails on these, in the input too.
            fields = {int(f.attrs["axis"]): f for f in group.values() if "axis" in f.attrs}
            fields = [fields.get(number + 1) for number in range(len(self.result_axes))]
        else:
            fields = [None if f.nxname.startswith("Axis") else f for f in group.nxaxes]
        for axis, field in zip(self.result_axes, fields, strict=True):
            if field is None:
                self.check_axis(axis, None, None)
            else:
                self.check_axis(axis, field.nxname, np.atleast_1d(field.nxdata))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [NetcdfFile, NexusFile])
def test_random_steps_keep_the_axes(volproc, kind, seed):
    files = [kind(f"{seed}-{number}") for number in range(25)]
    assert "HDF5-DIAG" not in volproc.run(*[file.prepare() for file in files]).stderr
    for file in files:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Duplicate dimension names")
                file.check()
        except Exception as failure:
            failure.add_note(f"{file.names} {file.input_shape} {file.values} {file.job}")
            raise


def run_netcdf(volproc, dataset, *steps, **output):
    tables = job(steps, {"file": "in.nc", "dataset": dataset}, {"file": "out.nc", **output})
    messages = volproc.run(tables, "--overwrite").stderr
    with xarray.open_dataset("out.nc", engine="netcdf4") as file:
        return file.load(), messages


def test_variables_named_like_dimensions(volproc):
    data = np.arange(6.0).reshape(2, 3)
    with netCDF4.Dataset("in.nc", "w", format="NETCDF4_CLASSIC") as file:
        for name, length in [("unused", 5), ("a", 2), ("b", 3), ("x", 3)]:
            file.createDimension(name, length)
        file.createVariable("x", "f8", ["x"])[:] = [10, 20, 40]
        file.createVariable("a", "f8", ["a", "x"])[:] = data
        file.createVariable("b", "f8", ["a", "b"])[:] = data
    out, _ = run_netcdf(volproc, "/a", step("flip", axis=1))
    assert (out["a"].dims, [*out["x"].data]) == (("a", "x"), [40, 20, 10])
    out, messages = run_netcdf(volproc, "/a", step("transpose", axes=[1, 0]), copy=["/"])
    assert (out["a"].dims, out["a"].data.tolist()) == (("x", "a_1"), data.T.tolist())
    assert "axis 1 of /a has the dimension /a_1" in messages
    out, _ = run_netcdf(volproc, "/_nc4_non_coord_b", FLIP)
    assert (out["b"].dims, out["a"].data.tolist()) == (("a", "b"), data[::-1].tolist())
    out, _ = run_netcdf(volproc, "/x", FLIP, copy=["/"])
    assert ([*out["x"].data], [*out["x_input"].data]) == ([40, 20, 10], [10, 20, 40])
    assert out["a"].dims == ("a", "x_input")


@pytest.mark.parametrize(("records", "expected"), [(4, [2, 1, 0]), (3, [2, 1, 0]), (2, None)])
def test_an_unlimited_dimension_with_more_or_fewer_records(volproc, records, expected):
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("time", None)
        file.createVariable("v", "f4", ["time"])[:3] = [5, 6, 7]
        file.createVariable("time", "f8", ["time"])[:records] = np.arange(records)
    out, _ = run_netcdf(volproc, "/v", FLIP)
    assert (out["v"].dims, out.encoding["unlimited_dims"]) == (("time",), {"time"})
    assert (out["time"].data.tolist() if "time" in out.variables else None) == expected


def test_missing_coordinates_are_not_interpolated(volproc):
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("x", 4)
        file.createVariable("v", "f4", ["x"])[:] = 1
        file.createVariable("x", "f8", ["x"], fill_value=-999)[1:] = [1, 2, 3]
    out, messages = run_netcdf(volproc, "/v", step("bin", factor=[2]))
    assert (out["v"].dims, [*out.variables]) == (("x",), ["v"])
    assert "/x is dropped: it has missing" in messages


def test_labels_along_an_axis_follow_it_or_stay_with_a_copy(volproc):
    labels = {"station": ["a", "bb"], "height": ("station", [5, 8])}
    xarray.Dataset({"v": ("station", [1.0, 2.0])}, labels).to_netcdf("in.nc", engine="netcdf4")
    out, _ = run_netcdf(volproc, "/v", FLIP)
    assert {n: [*c.data] for n, c in out["v"].coords.items()} == {
        "station": ["bb", "a"],
        "height": [8, 5],
    }
    out, _ = run_netcdf(volproc, "/v", step("max", axis=0), copy=["/"])
    assert [*out["station"].data] == ["a", "bb"]


def test_an_enum_keeps_its_type(volproc):
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("x", 2)
        cloud = file.createEnumType("u1", "cloud", {"clear": 0, "rain": 1})
        file.createVariable("a", cloud, ["x"], fill_value=0)[:] = [0, 1]
    for copy in (None, ["/"]):
        run_netcdf(volproc, "/a", FLIP, copy=copy)
        with netCDF4.Dataset("out.nc") as out:
            assert out["a"].datatype.enum_dict == {"clear": 0, "rain": 1}


@pytest.mark.parametrize("copy", [None, ["/"]])
def test_a_real_grid_keeps_its_dimensions_through_a_rotation(volproc, copy):
    os.symlink(real_file("netcdf_tmmx.nc"), "in.nc")
    out, _ = run_netcdf(volproc, "/air_temperature", ROTATE, copy=copy)
    assert out["air_temperature"].dims == ("lat", "lon")
    assert not {"lat", "lon"} & {*out.variables}


def test_axes_numbered_from_the_last(source, run):
    source.update(data=np.ones((2, 3)), y=[1, 2], x=[10, 20, 30])
    source["data"].attrs["signal"], source["x"].attrs["axis"], source["y"].attrs["axis"] = 1, 1, 2
    out, _ = run(step("rot90"))
    assert (out["x"][...].tolist(), out["x"].attrs["axis"]) == ([30, 20, 10], 2)
    assert (out["y"][...].tolist(), out["y"].attrs["axis"]) == ([1, 2], 1)


def test_a_spread_gets_no_offset(volproc):
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("t", 2)
        variable = file.createVariable("v", "i2", ("t",))
        variable.add_offset = 100.0
        variable[:] = [101, 107]
    assert "'add_offset'" in volproc.run(job([step("std", axis=0)], {"file": "in.nc"})).stderr
    with xarray.open_dataset("out.h5", engine="netcdf4") as out:
        assert out.v == np.std([101, 107])


def test_steps_on_values_leave_a_variable_readable_and_true(volproc):
    counts = np.arange(20_000, 60_000, 1000, dtype="u2").reshape(5, 8)
    with netCDF4.Dataset("in.nc", "w", format="NETCDF4_CLASSIC") as file:
        for name, length in zip("yx", counts.shape):
            file.createDimension(name, length)
        variable = file.createVariable("v", "i2", ("y", "x"))
        variable[:] = counts.view("i2")
        variable.setncatts({"_Unsigned": "true", "units": "K", "actual_range": [2e4, 5.9e4]})
        variable.data_max = 59_000
    cases = [
        (step("median_filter", size=3), ndimage.median_filter(counts, 3), "K"),
        (step("minimum_filter", size=3), ndimage.minimum_filter(counts, 3), "K"),
        (step("bin", factor=[2], method="max"), counts[:, 1::2], "K"),
        (step("bin", factor=[2], method="mode"), counts[:, ::2], "K"),
        (step("formula", text="2 * v"), 2.0 * counts, None),
        (step("rescale", to=[0, 1]), (counts - 20_000) / 39_000, None),
    ]
    jobs = [job([case[0]], {"file": "in.nc"}, f"out{i}.nc") for i, case in enumerate(cases)]
    assert "before the steps: /v ('data_max')" in volproc.run(jobs[0]).stderr
    volproc.run(*jobs[1:])
    for i, (_, expected, units) in enumerate(cases):
        with xarray.open_dataset(f"out{i}.nc", engine="netcdf4") as out:
            assert (out.v.dims, out.v.attrs.get("units")) == (("y", "x"), units)
            assert "actual_range" not in out.v.attrs
            np.testing.assert_allclose(out.v, expected, rtol=1e-6)
