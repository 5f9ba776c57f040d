"""The data, steps and checks that the tests in metadata/ share."""

import h5py
import numpy as np

from cases import step
from harness import random_data

DATA = random_data((4, 6, 8), "uint16")
COORDINATES = {"z": np.array([0.0, 1, 3, 7]), "y": np.arange(6) * 10, "x": np.linspace(1, 8, 8)}
FLIP = step("flip", axis=0)
TRANSPOSE = step("transpose", axes=[2, 0, 1])
ROTATE = step("rotate", angle=30)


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


def coordinates(scale):
    """A scale's values, or None for the placeholder of a netCDF dimension that has none."""
    is_placeholder = plain(scale.attrs.get("NAME", "")).startswith("This is a netCDF dimension")
    return None if is_placeholder else scale[...].tolist()


def scales(data):
    """Each axis's scales, after checking that they refer back to it."""
    for axis, dimension in enumerate(data.dims):
        assert all(h5py.h5ds.is_attached(data.id, s.id, axis) for s in dimension.values())
    return [{scale.name: coordinates(scale) for scale in axis.values()} for axis in data.dims]


def add_nexus(file):
    group = file.create_group("entry/plot")
    group.update(COORDINATES | {"data": DATA, "time": [5, 6, 7, 8]})
    file.attrs["default"] = "entry"
    file["entry"].attrs.update(NX_class="NXentry", default="plot")
    group.attrs.update(NX_class="NXdata", signal="data", axes=["z", "y", "x"])
    group.attrs.update(z_indices=0, y_indices=1, x_indices=2, time_indices=0)
    return group
