"""A batch that continues must tell its own finished work from any other file of that name."""

import errno
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose

SCANS = {name: random_data((4, 5), "uint16", seed=n) for n, name in enumerate("abc")}
OUTPUT = {"file": "out/{stem}.h5", "preview": "{stem}.png"}
BATCH = job([{"op": "flip", "axis": 0}], "scans/*.h5", OUTPUT)


def write_scans(scans):
    shutil.rmtree("scans", ignore_errors=True)
    Path("out").mkdir(exist_ok=True)
    for name, values in scans.items():
        write_dataset(f"scans/{name}.h5", values)


def leave_older_outputs(volproc):
    """The same job makes them from other values, so that only their voxels give them away."""
    write_scans({name: ~values for name, values in SCANS.items()})
    volproc.run(BATCH)


def fail_at_b(volproc, *flags):
    """Finishes a.h5, leaves a receipt and no pieces for b.h5, and stops before c.h5."""
    write_scans(SCANS)
    env = interpose("fetch */scans/b.h5", errno=errno.EIO, signal=signal.SIGUSR1)
    volproc.run(BATCH, *flags, env=env, status=75)
    assert [path.name for path in Path("out").glob("b.h5.*")] == ["b.h5.partial.batch"]


def finish(volproc, *flags):
    """Continues the batch, checks all its values, and returns the outputs' statuses."""
    result = volproc.run(BATCH, *flags, "--set", "run.threads=3")
    assert sorted(os.listdir("out")) == [f"{name}.h5" for name in SCANS]
    for name, values in SCANS.items():
        assert_same_bits(read_dataset(f"out/{name}.h5"), values[::-1], name)
    return [output["status"] for output in result.report["outputs"]]


def keep_first_lines():
    """Release 0.1.0 wrote only the first line of a receipt."""
    for receipt in Path("out").glob("*.partial.batch"):
        receipt.write_text(receipt.read_text().splitlines(keepends=True)[0])


def append_a_byte(path):
    with open(path, "ab") as file:
        file.write(b"\0")


def replace_by_a_copy(path):
    os.rename(shutil.copyfile(path, "copy"), path)


@pytest.mark.parametrize("change", [os.utime, append_a_byte, replace_by_a_copy])
def test_an_older_output_that_changes_is_not_finished_work(volproc, change):
    leave_older_outputs(volproc)
    fail_at_b(volproc, "--overwrite")
    change("out/b.h5")
    assert finish(volproc, "--overwrite") == ["skipped", "done", "done"]


def test_a_file_that_appears_under_a_free_name_is_not_finished_work(volproc):
    fail_at_b(volproc)
    shutil.copy("out/a.h5", "out/b.h5")
    assert "'out/b.h5' exists" in volproc.run(BATCH, status=1).stderr
    assert finish(volproc, "--overwrite")[1] == "done"


def test_finished_work_is_known_after_a_touch(volproc):
    fail_at_b(volproc)
    os.utime("out/a.h5")
    assert finish(volproc) == ["skipped", "done", "done"]


def test_an_older_preview_that_is_touched_is_drawn_again(volproc):
    leave_older_outputs(volproc)
    older = Path("a.png").read_bytes()
    write_scans(SCANS)
    volproc.run(BATCH, "--overwrite", env=interpose("rename *a.png*", errno=errno.EIO), status=1)
    os.utime("a.png")
    assert finish(volproc, "--overwrite") == ["skipped"] * 3
    assert Path("a.png").read_bytes() != older


def test_receipts_of_the_first_release_continue(volproc):
    fail_at_b(volproc)
    keep_first_lines()
    assert finish(volproc) == ["skipped", "done", "done"]


def test_receipts_of_the_first_release_vouch_for_no_replaced_file(volproc):
    leave_older_outputs(volproc)
    fail_at_b(volproc, "--overwrite")
    keep_first_lines()
    os.utime("out/b.h5")
    assert finish(volproc, "--overwrite") == ["done"] * 3
