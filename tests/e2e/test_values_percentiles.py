"""Percentiles of blocks that are large enough for a GPU to count them."""

import numpy as np
import pytest

from harness import job, random_data, read_dataset, write_dataset

SHAPE = (9, 401, 1003)
PERCENTS = [0.5, 97]
RESCALE = {"op": "rescale", "percentiles": PERCENTS, "to": [0, 1]}
BUDGETS = {"host_memory": "24MiB", "device_memory": "48MiB", "threads": 4}


def check_rescaled(data):
    low, high = np.percentile(data[np.isfinite(data)].astype("f8"), PERCENTS)
    wanted = ((data.astype("f8") - low) / (high - low)).clip(0, 1)
    np.testing.assert_allclose(read_dataset("out.h5"), wanted, rtol=0, atol=1e-6)


def run(volproc, steps, ranks=1):
    tables = job(steps, output={"file": "out.h5", "dtype": "float32"}, run=BUDGETS)
    return volproc.run(tables, ranks=ranks).report["phases"]


@pytest.mark.usefixtures("device_volproc")
@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "float32", "float64"])
def test_an_input_is_counted(volproc, dtype):
    data = random_data(SHAPE, dtype)
    data[::2, :300] = 0  # Many voxels then share one bin.
    if data.dtype.kind == "f":
        data[1, 2, :3] = np.nan, np.inf, -np.inf
    write_dataset("in.h5", data)
    run(volproc, [RESCALE], ranks=2)
    check_rescaled(data)


@pytest.mark.usefixtures("device_volproc")
def test_a_result_is_counted_without_being_downloaded(volproc):
    data = random_data(SHAPE)
    write_dataset("in.h5", data)
    phases = run(volproc, [{"op": "multiply", "value": 2}, RESCALE])
    check_rescaled(2 * data)
    assert phases["download"]["bytes"] == data.nbytes
