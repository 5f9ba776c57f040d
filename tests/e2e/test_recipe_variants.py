"""The variations on the recipes in jobs/ that the cookbook describes."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest

from cases import step
from harness import REPOSITORY, assert_same_bits, job, read_dataset, write_dataset
from test_example_jobs import assert_close, counts, run_example, sinograms


@pytest.mark.parametrize("group", ["entry/data", "entry/instrument/detector"])
def test_the_nxtomo_recipe_leaves_out_alignment_frames(volproc, group):
    control = np.repeat([2, 1, 0, 1, -1], [2, 3, 10, 2, 3])
    keys, angles = np.maximum(control, 0), np.arange(20.0)
    stack = counts(np.array([9000, 20000, 100])[keys, None, None], (20, 3, 5))
    with h5py.File("scan.nxs", "w") as file:
        file["entry/data/data"], file["entry/data/image_key"] = stack, keys
        file[f"{group}/image_key_control"], file["entry/sample/rotation_angle"] = control, angles
    run_example(volproc, "sinograms-nxtomo.toml")
    wanted = sinograms(*(stack[control == key] for key in (0, 1, 2)))
    assert_close(read_dataset("sinograms.h5", "/entry/data/data"), wanted, np.float32)
    kept = read_dataset("sinograms.h5", "/entry/sample/rotation_angle")
    assert_same_bits(kept, angles[control == 0])


@pytest.mark.parametrize(("where", "words"), [(["a", "b"], "/b"), ([], "where")])
def test_a_list_of_keys_that_names_nothing_is_refused(volproc, where, words):
    write_dataset("in.h5", np.zeros((2, 3)))
    assert words in volproc.run(job([step("take", where=where, equals=0)]), status=2).stderr


def test_stitching_with_an_overlap_that_is_not_whole(volproc):
    """The sample is a ramp, which interpolation keeps exact, and any misplacement shows."""
    width, overlap = 1024, 38.5
    axis = width - (overlap + 1) / 2
    columns = np.arange(width)
    halves = [np.tile(half, (900, 1, 1)) for half in (columns, 2 * axis - columns)]
    write_dataset("scan.h5", np.concatenate(halves).astype(np.float32), "/exchange/data")
    write_dataset("scan.h5", np.arange(1800) / 5, "/exchange/theta")
    text = (REPOSITORY / "jobs/stitch-360.toml").read_text()
    text, shifts = re.subn(r'#.*(\{ op = "shift")', r"\1", text)
    assert shifts == 1
    text = text.replace("100", "38").replace("924", str(width - 38))
    Path("job.toml").write_text(text)
    volproc.run("job.toml", "--set", f"run.backend={volproc.backend}")
    stitched = read_dataset("stitched.h5", "/exchange/data")
    assert stitched.shape == (900, 1, 2 * width - 38)
    assert abs(stitched[..., :-1] - np.arange(2 * width - 39)).max() < 1e-3


def test_dead_pixels_leave_no_stripe_in_the_sinograms(volproc):
    data, white = counts(9000, (45, 13, 37)), counts(20000, (6, 13, 37))
    dark = counts(100, (4, 13, 37))
    wanted = sinograms(data, white, dark)
    rows, columns = [0, 4, 4, 9], [0, 5, 6, 20]
    white[:, rows, columns] = dark[:, rows, columns] = 100
    data[:, rows, columns] = counts(100, (45, 4))  # These give NaN and both infinities.
    frames = {"data": data, "data_white": white, "data_dark": dark, "theta": np.arange(45.0)}
    for name, array in frames.items():
        write_dataset("scan.h5", array, f"/exchange/{name}")
    result = run_example(volproc, "sinograms-dead-pixels.toml")
    filled = read_dataset("sinograms.h5", "/exchange/data")
    assert "finite" not in result.stderr
    # A ring comes from a column's mean over the angles. Writing 0 would move that by 0.8.
    stripes = (filled - wanted).mean(axis=1)[rows, columns]
    assert abs(stripes).max() < 0.02
    filled[rows, :, columns] = wanted[rows, :, columns]
    assert_close(filled, wanted, np.float32)
