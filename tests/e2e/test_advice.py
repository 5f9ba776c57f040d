"""Messages give advice that can work, and say a shared cause once."""

from pathlib import Path

import pytest

from cases import step
from harness import job, random_data, write_dataset

DATA = random_data((2, 3))


@pytest.mark.parametrize(
    ("inputs", "output", "advice"),
    [
        (["a/x.h5", "a/y.h5"], "{parent}.h5", "put {stem} in the name"),
        (["a/x.h5", "b/x.h5"], "{stem}.h5", "put {parent} in the name"),
        (["a/day/x.h5", "b/day/x.h5"], "{parent}_{stem}.h5", "separate runs"),
        (["a/x.h5", "a/x.nxs"], "{stem}_out.h5", "separate runs"),
        (["ab/c.h5", "a/bc.h5"], "{parent}{stem}.h5", "separate runs"),
    ],
)
def test_colliding_names_get_advice_that_tells_them_apart(volproc, inputs, output, advice):
    for name in inputs:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write_dataset(name, DATA)
    message = volproc.run(job(input=inputs, output=output), status=2).stderr
    assert advice in message
    assert message.count("{") == advice.count("{")


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_cause_that_many_inputs_share_is_printed_once(volproc, ranks):
    for number in range(120):
        write_dataset(f"scan{number:03}.h5", DATA)
    Path("scan_bad.h5").write_text("no HDF5")
    steps = [step("subtract", file="dark_{stem}.h5", dataset="/data")]
    result = volproc.run(job(steps, "scan*.h5", "out/{stem}.h5"), ranks=ranks, status=1)
    shared, lone, total = (line for line in result.stderr.splitlines() if "error:" in line)
    assert "120 inputs fail alike (scan000.h5, scan001.h5, scan002.h5, ...)" in shared
    assert "dark_scan000.h5" in shared
    assert "scan_bad.h5" in lone
    assert "121 of 121" in total
    assert "dark_scan119.h5" in result.outputs["out/scan119.h5"]["error"]


def test_skip_existing_is_not_advised_to_a_run_that_has_it(volproc):
    write_dataset("a.h5", DATA)
    Path("b.h5").write_text("no HDF5")
    tables = job(input="?.h5", output="{stem}_out.h5")
    assert "with --skip-existing" in volproc.run(tables, status=1).stderr
    assert "the same command again" in volproc.run(tables, "--skip-existing", status=1).stderr
