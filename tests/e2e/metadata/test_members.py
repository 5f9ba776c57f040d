"""Members of a join that disagree in what their values or axes mean."""

import h5py
import numpy as np
import pytest

from cases import step
from harness import assert_same_bits, job, read_dataset, write_dataset

DATA = np.arange(6, dtype=np.int16).reshape(2, 3)
JOIN = {"file": "m?.h5", "dataset": "/data", "join": "concatenate"}


@pytest.mark.parametrize("output", ["out.h5", "out.zarr"])
def test_each_attribute_that_differs_is_named_once(volproc, output):
    same = {"add_offset": 1.5, "valid_max": np.nan, "long_name": "height"}
    write_dataset("m1.h5", DATA, attrs=same | {"units": "m", "_FillValue": 9, "note": "first"})
    other = {"units": "km", "missing_value": 9, "_Unsigned": "true", "note": "later"}
    for name in ("m2.h5", "m3.h5"):
        write_dataset(name, DATA, attrs=same | other, fillvalue=7)
    warnings = volproc.run(job([], JOIN, output)).stderr
    for name in ("'units'", "'_FillValue'", "'missing_value'", "'_Unsigned'", "the fill value"):
        assert warnings.count(f"{name} of /data in 'm2.h5'") == 1
    assert not any(word in warnings for word in (*same, "note", "m3.h5"))


def test_equal_contents_agree_in_any_type(volproc):
    write_dataset("m1.h5", DATA, attrs={"units": "m", "scale_factor": 2})
    write_dataset("m2.h5", DATA, attrs={"units": np.bytes_("m"), "scale_factor": np.float32([2])})
    assert "warning" not in volproc.run(job([], JOIN)).stderr


def test_the_members_of_an_operand_are_compared(volproc):
    write_dataset("in.h5", np.tile(DATA, (2, 1)))
    for number, units in enumerate(["m", "km"]):
        write_dataset(f"m{number}.h5", DATA, attrs={"units": units})
    tables = job([step("add", source="both")], source={"both": JOIN})
    assert "'units' of /data in 'm1.h5'" in volproc.run(tables).stderr


@pytest.mark.parametrize("axis", [0, 1])
def test_the_units_of_an_axis_dataset_are_compared(volproc, axis):
    for month in (1, 2):
        with h5py.File(f"m{month}.h5", "w") as file:
            file["data"], file["time"] = DATA, np.arange(DATA.shape[axis], dtype=float)
            file["time"].attrs["units"] = f"days since 1998-0{month}-16"
            file["time"].make_scale()
            file["data"].dims[axis].attach_scale(file["time"])
    warnings = volproc.run(job([], JOIN)).stderr
    assert "'units' of the axis dataset /time" in warnings
    assert "'m2.h5'" in warnings


def test_zarr_members_are_compared(volproc):
    tensorstore = pytest.importorskip("tensorstore", reason="tensorstore is not installed")
    for number, units in enumerate(["m", "km"]):
        metadata = {"attributes": {"units": units, "add_offset": 3}, "fill_value": number}
        metadata["data_type"] = "int16"
        store = {"driver": "file", "path": f"m{number}.zarr/"}
        spec = {"driver": "zarr3", "kvstore": store, "metadata": metadata}
        tensorstore.open(spec, create=True, shape=DATA.shape).result()[...] = DATA
    warnings = volproc.run(job([], {"file": "m?.zarr", "join": "stack"})).stderr
    assert "'units'" in warnings
    assert "the fill value" in warnings
    assert "add_offset" not in warnings
    assert_same_bits(read_dataset("out.h5"), np.stack([DATA, DATA]))
