"""The record of the job in its output."""

import tomllib
from pathlib import Path

import h5py
import numpy as np
from scipy import ndimage

from cases import step
from harness import assert_same_bits, job, read_dataset, write_dataset
from metadata_cases import DATA, FLIP, ROTATE


def test_the_recorded_job_runs_again_as_it_stands(volproc):
    name, label = "a \"b\" ''' é #=1.h5", 'two\nlines """ \\ \x1b %s'
    write_dataset(f"scans/{name}", DATA)
    write_dataset(f"scans/{name}", DATA[0], "/dark")
    steps = [step("subtract", source="dark"), step("rotate", angle=1, name=label)]
    dark = {"dataset": "/dark", "steps": [FLIP]}
    tables = job(steps, "scans/*.h5", "{stem}.h5", source={"dark": dark})
    angle = 0.1 + 0.2
    result = volproc.run(tables, "--set", f"step.2.angle={angle}")
    with h5py.File(name) as out:
        text, version = out["data"].attrs["volproc_job"], out["data"].attrs["volproc_version"]
        first = out["data"][...]
    expected = ndimage.rotate(DATA - DATA[0, ::-1] * 1.0, angle, (1, 2), False, order=1)
    np.testing.assert_allclose(first, expected, atol=1)
    assert (text, version) == (result.outputs[name]["job"], result.report["version"])
    assert tomllib.loads(text)["step"][1] == step("rotate", angle=angle, name=label)

    Path(name).unlink()
    Path("again.toml").write_text(text, encoding="utf-8")
    assert volproc.run("again.toml").outputs[name]["job"] == text
    assert_same_bits(read_dataset(name), first)


def test_a_second_job_replaces_the_record_of_the_first(source, run):
    source["data"] = DATA
    first, _ = run(FLIP)
    second, warnings = run(ROTATE, file=first.filename)
    assert (tomllib.loads(second["data"].attrs["volproc_job"])["step"], warnings) == ([ROTATE], "")
