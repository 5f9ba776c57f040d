"""Messages give advice that can work, and say a shared cause once."""

import os
from pathlib import Path

import h5py
import pytest

from cases import step
from faults import only_error
from harness import assert_same_bits, job, random_data, read_back, read_dataset, write_dataset
from interpose import interpose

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
    shared, lone, count, total = (line for line in result.stderr.splitlines() if "error:" in line)
    assert "dark_scan000.h5" in shared
    assert "scan_bad.h5" in lone
    assert "120 inputs fail alike (scan000.h5, scan001.h5, scan002.h5, ...)" in count
    assert count.endswith("for scan000.h5")
    assert "121 of 121" in total
    assert "dark_scan119.h5" in result.outputs["out/scan119.h5"]["error"]


def test_skip_existing_is_not_advised_to_a_run_that_has_it(volproc):
    write_dataset("a.h5", DATA)
    Path("b.h5").write_text("no HDF5")
    tables = job(input="?.h5", output="{stem}_out.h5")
    assert "with --skip-existing" in volproc.run(tables, status=1).stderr
    assert "the same command again" in volproc.run(tables, "--skip-existing", status=1).stderr


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_cause_is_printed_before_the_batch_ends(volproc, ranks):
    """With two ranks the second meets it, and the output of the next job is then held up."""
    write_dataset("a.h5", DATA)
    Path("b.h5").write_text("no HDF5")
    jobs = job(input="[ab].h5", output="{stem}_out.h5"), job(input="a.h5", output="last.h5")
    held = interpose("* *last.h5.partial", gate="gate")
    process = volproc.start(*jobs, ranks=ranks, env=held)
    process.wait_until(lambda: Path("gate").exists() and "'b.h5'" in read_back(process.stderr))
    os.remove("gate")
    assert process.wait(status=1).stderr.count("error:") == 2


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_a_changed_input_advises_overwrite_only_to_a_run_that_lacks_it(volproc, options):
    write_dataset("in.h5", DATA)
    process = volproc.start(job(), *options, env=interpose("fetch *in.h5", gate="gate"))
    process.wait_until(Path("gate").exists)
    os.utime("in.h5", (1, 1))
    os.remove("gate")
    message = only_error(process.wait(status=1))
    assert "'in.h5' was changed" in message
    assert ("--overwrite" in message) == (not options)


def test_where_passes_over_a_name_only_if_it_is_absent(volproc):
    """To fall back on `key` would silently keep a frame that `control` leaves out."""
    controls = {
        "absent": None,
        "present": [0, -1],
        "text": [b"0", b"-1"],
        "link": h5py.ExternalLink("gone.h5", "/control"),
    }
    for name, control in controls.items():
        with h5py.File(f"{name}.h5", "w") as file:
            file.update({"data": DATA, "key": [0, 0]} | ({"control": control} if control else {}))
    cases = {
        "none": (["absent.h5"], DATA),
        "all": (["present.h5"] * 2, DATA[[0, 0]]),
        "wrong type": (["text.h5"], "'/control' in 'text.h5'"),
        "broken": (["link.h5"], "'gone.h5', which is missing"),
        "only first": (["present.h5", "absent.h5"], "'absent.h5' has no dataset '/control'"),
        "only last": (["absent.h5", "present.h5"], "'absent.h5' has no dataset '/control'"),
    }
    take = [step("take", where=["control", "key"], equals=0)]
    jobs = [
        job(take, {"file": files, "dataset": "/data", "join": "concatenate"}, f"{name}.hdf")
        for name, (files, _) in cases.items()
    ]
    outputs = volproc.run(*jobs, status=1).outputs
    for name, (_, expected) in cases.items():
        if isinstance(expected, str):
            assert expected in outputs[f"{name}.hdf"]["error"]
        else:
            assert_same_bits(read_dataset(f"{name}.hdf"), expected)
