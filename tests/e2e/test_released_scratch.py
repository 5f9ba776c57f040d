"""The scratch files and notes that release 0.1.0 left are taken up, whatever the plan.

They are known by their numbers, so a number must mean the voxels that it meant there. If a change
of lowering fails the first two tests, raise the version in hash_numbering() to drop them.
"""

import os
from pathlib import Path
from signal import SIGKILL, SIGUSR1

import numpy as np
import pytest
from scipy import ndimage

from cases import step
from harness import Volproc, assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose, pieces
from test_long_reductions import sum_in_groups, uneven_data

RELEASE = os.environ.get("VOLPROC_TEST_RELEASE")
needs_release = pytest.mark.skipif(not RELEASE, reason="set VOLPROC_TEST_RELEASE to a 0.1.0 binary")

STACK, CUBE = uneven_data((2500, 8, 16)), random_data((48, 48, 48))
SUM = step("sum", axis=0)
SPLINE = step("rotate", angle=30, about=[1, 1, 1], order=3, mode="mirror")
RESCALE = step("rescale", percentiles=[1, 99])
STRIDE = step("crop", region="1::2")

# For each job: its input, its steps, and budgets under which the release and this build store
# something.
JOBS = {
    "sum": (STACK, [SUM], "24KiB", "8KiB"),
    "strided sum": (STACK, [STRIDE, SUM], "8KiB", "8KiB"),
    "spline": (CUBE, [SPLINE], "96KiB", "96KiB"),
    "part of a spline": (CUBE, [SPLINE, step("crop", region="5:30")], "96KiB", "96KiB"),
    "percentiles": (CUBE, [SPLINE, RESCALE, STRIDE], "96KiB", "96KiB"),
}


def within(budget, steps, file="out.h5"):
    run = {"host_memory": budget, "device_memory": budget, "threads": 1}
    return job(steps, output={"file": file}, run=run)


def write_frames(data):
    write_dataset("in.h5", data, chunks=(1, *data.shape[1:]), compression="gzip")


@pytest.fixture(params=["this build", pytest.param("release", marks=needs_release)])
def either(request, volproc):
    binary = volproc.binary if request.param == "this build" else Path(RELEASE)
    with Volproc(binary, "cpu", volproc.folder) as runner:
        yield runner


def stored_arrays(runner, tables):
    """The bytes of each scratch file by its number, just before the output gets its name."""
    runner.run(tables, env=interpose("rename *.partial", signal=SIGKILL), status=-SIGKILL)
    files = Path().glob("out.h5.partial.scratch.*")
    return {int(it.suffix[1:]): it.read_bytes()[:-8] for it in files if "journal" not in it.name}


def test_numbers_mean_the_totals_that_they_did(either):
    data = uneven_data((3000, 24, 40))
    write_frames(data)
    stored = stored_arrays(either, within("128KiB", [SUM]))
    assert max(stored) > 0
    for number, content in stored.items():
        groups = np.split(data, range(32**number, len(data), 32**number))
        totals = np.stack([sum_in_groups(group) for group in groups]) if number else data
        assert content == totals.tobytes()


def test_numbers_mean_the_spline_coefficients_that_they_did(either):
    write_frames(CUBE)
    filtered = [CUBE]
    for axis in range(3):
        filtered.append(ndimage.spline_filter1d(filtered[-1], axis=axis, mode="mirror"))
    stored = stored_arrays(either, within("96KiB", [SPLINE]))
    assert 3 in stored
    for number, content in stored.items():
        values = np.frombuffer(content, "float32").reshape(CUBE.shape)
        np.testing.assert_allclose(values, filtered[number], atol=1e-5 * abs(filtered[3]).max())


@needs_release
@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize(("ranks", "budget"), [(1, None), (3, "128KiB"), (1, "1GiB")])
def test_a_partial_output_of_the_release_continues(volproc, name, ranks, budget):
    data, steps, tight, own = JOBS[name]
    write_frames(data)
    call = "[wm]* */out.h5.partial*"
    with Volproc(Path(RELEASE), "cpu", volproc.folder) as release:
        release.run(within(tight, steps), env=interpose(call, log="calls"))
        expected = read_dataset("out.h5")
        calls = len(Path("calls").read_text().splitlines())
        for share in (0.2, 0.5, 0.8):
            Path("out.h5").unlink()
            stop = interpose(call, int(share * calls), signal=SIGUSR1)
            release.run(within(tight, steps), env=stop, status=75)
            assert any(".scratch." in piece for piece in pieces())
            result = volproc.run(within(budget or own, steps), ranks=ranks)
            assert_same_bits(read_dataset("out.h5"), expected)
            assert pieces() == ["out.h5"]
            if name == "sum" and not budget:  # Its totals are kept, though waves were planned.
                assert result.outputs["out.h5"]["blocks_resumed"] > 0
