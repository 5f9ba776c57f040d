"""An output and its report record the ranges that its rescale steps mapped from."""

import json
from pathlib import Path
from signal import SIGKILL, SIGUSR1

import h5py
import numpy as np
import pytest

from cases import step
from harness import Volproc, job, random_data, write_dataset
from interpose import interpose
from test_released_scratch import RELEASE, needs_release

DATA = random_data((240, 30, 40), "float64")
STEPS = [step("rescale", percentiles=[2, 98]), step("rescale", **{"from": [0.25, 0.5]})]
RANGES = [np.percentile(DATA, [2, 98]), [0.25, 0.5]]
BUDGET = {"host_memory": "1MiB", "device_memory": "1MiB", "threads": 1}
OUTPUTS = {
    "contiguous": {"file": "out.h5"},
    "gzip": {"file": "out.h5", "compression": "gzip", "chunks": [1, 30, 40]},
    "collective": {"file": "out.h5", "io": "collective"},
    "zarr": {"file": "out.zarr"},
    "ome-zarr": {"file": "out.ome.zarr"},
}


def attribute_of(file):
    if file.endswith(".zarr"):
        return json.loads(Path(file, "zarr.json").read_text())["attributes"]["volproc_ranges"]
    with h5py.File(file) as opened:
        return opened["data"].attrs["volproc_ranges"]


def check_ranges(result, file):
    np.testing.assert_allclose(result.outputs[file]["ranges"], RANGES, rtol=1e-8)
    np.testing.assert_allclose(attribute_of(file), RANGES, rtol=1e-12)


@pytest.mark.parametrize("name", OUTPUTS)
def test_ranges_are_recorded(volproc, name):
    write_dataset("in.h5", DATA)
    check_ranges(volproc.run(job(STEPS, output=OUTPUTS[name]), ranks=2), OUTPUTS[name]["file"])


@pytest.mark.parametrize("name", ["contiguous", "gzip", "zarr"])
def test_ranges_outlast_a_kill_once_every_voxel_is_stored(volproc, name):
    write_dataset("in.h5", DATA)
    tables = job(STEPS, output=OUTPUTS[name])
    volproc.run(tables, env=interpose("rename *.partial", signal=SIGKILL), status=-SIGKILL)
    check_ranges(volproc.run(tables), OUTPUTS[name]["file"])


@pytest.mark.parametrize("begun_by", ["this build", pytest.param("release", marks=needs_release)])
def test_ranges_outlast_a_stop(volproc, begun_by):
    write_dataset("in.h5", DATA)
    tables = job(STEPS, output=OUTPUTS["gzip"], run=BUDGET)
    binary = Path(RELEASE) if begun_by == "release" else volproc.binary
    with Volproc(binary, "cpu", volproc.folder) as first:
        call = "[wm]* */out.h5.partial"
        first.run(tables, env=interpose(call, log="calls"))
        Path("out.h5").unlink()
        early = len(Path("calls").read_text().splitlines()) // 8 + 1
        first.run(tables, env=interpose(call, early, signal=SIGUSR1), status=75)
    result = volproc.run(tables)
    assert result.outputs["out.h5"]["blocks_resumed"] > 0
    check_ranges(result, "out.h5")


@needs_release
def test_a_contiguous_output_of_the_release_gains_the_attribute(volproc):
    write_dataset("in.h5", DATA)
    with Volproc(Path(RELEASE), "cpu", volproc.folder) as release:
        release.run(job(STEPS), env=interpose("rename *.partial", signal=SIGKILL), status=-SIGKILL)
    check_ranges(volproc.run(job(STEPS)), "out.h5")


@pytest.mark.parametrize("name", ["contiguous", "gzip"])
def test_each_dataset_has_its_own_ranges(volproc, name):
    with h5py.File("in.h5", "w") as file:
        file["a"], file["b"] = DATA, DATA * 2
    tables = job(STEPS[:1], {"file": "in.h5", "dataset": "/*", "each": True}, OUTPUTS[name])
    volproc.run(tables, env=interpose("rename *.partial", signal=SIGKILL), status=-SIGKILL)
    expected = [RANGES[0], RANGES[0] * 2]
    np.testing.assert_allclose(volproc.run(tables).outputs["out.h5"]["ranges"], expected)
    with h5py.File("out.h5") as file:
        np.testing.assert_allclose([file[it].attrs["volproc_ranges"][0] for it in "ab"], expected)


def test_only_the_job_of_an_output_gives_it_ranges(volproc):
    write_dataset("in.h5", DATA)
    volproc.run(job(STEPS))
    assert volproc.run(job([], "out.h5", "next.h5")).outputs["next.h5"]["ranges"] == []
    with h5py.File("next.h5") as file:
        assert "volproc_ranges" not in file["data"].attrs
