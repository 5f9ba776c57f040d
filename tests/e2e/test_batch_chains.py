"""Job files that read what earlier ones write: order, failures, and what is refused."""

import errno
import os
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose

FLIP = [{"op": "flip", "axis": -1}]
SCANS = random_data((4, 3, 5), "uint8").astype("float32")
FLIPPED = SCANS[..., ::-1]
FLIP_EACH = job(FLIP, "scans/*.h5", "mid/{stem}.h5")
LAST = {"file": "last.h5", "dataset": "/data"}


def stack(pattern):
    return {"file": pattern, "dataset": "/data", "join": "stack"}


def add_file(file):
    return [{"op": "add", "file": file, "dataset": "/data"}]


def add_sum_of(pattern, input="base.h5", output="last.h5"):
    """A job whose one use of the pattern is in a source of a source."""
    sources = {
        "inner": stack(pattern) | {"steps": [{"op": "sum", "axis": 0}]},
        "outer": {"steps": [{"op": "add", "source": "inner"}]},
    }
    return job([{"op": "subtract", "source": "outer"}], input, output, source=sources)


# Each way to read mid/s2.h5, and the values that it gives.
READERS = {
    "input": (job(input="mid/s2.h5", output="last.h5"), FLIPPED[2]),
    "join": (job(input=stack("mid/*.h5"), output="last.h5"), FLIPPED),
    "join over folders": (job(input=stack("./m?d//s[1-3].h5"), output="last.h5"), FLIPPED[1:]),
    "join through a link": (job(input=stack("link/*.h5"), output="last.h5"), FLIPPED),
    "operand": (job(add_file("mid/s2.h5"), "base.h5", "last.h5"), 1 + FLIPPED[2]),
    "source": (add_sum_of("mid/*.h5"), -FLIPPED.sum(axis=0, dtype="float64")),
    "join at any depth": (job(input=stack("**/m?d/**/*.h5"), output="last.h5"), FLIPPED),
    **{
        way: (job(input={"file": "master.h5", "dataset": way}, output=LAST), values)
        for way, values in [("virtual", FLIPPED), ("series", FLIPPED), ("link", FLIPPED[2])]
    },
    "join of links": (job(input=stack("master.h5") | {"dataset": "s?"}, output=LAST), FLIPPED),
    "operand of the input's file": (
        job([{"op": "add", "dataset": "link"}], "master.h5", "last.h5"),
        2 * np.ones((3, 5), "float32") + FLIPPED[2],
    ),
}


def write_master():
    """A file that refers to the files in mid/ in several ways, before they exist."""
    write_dataset("master.h5", np.full((3, 5), 2, "float32"))
    with h5py.File("master.h5", "a") as master:
        layout = h5py.VirtualLayout(SCANS.shape, "float32")
        for number in range(4):
            layout[number] = h5py.VirtualSource(f"mid/s{number}.h5", "/data", (3, 5))
            master[f"s{number}"] = h5py.ExternalLink(f"mid/s{number}.h5", "/data")
        master.create_virtual_dataset("virtual", layout)
        master["link"] = h5py.ExternalLink("mid/s2.h5", "/data")

        space = h5py.h5s.create_simple((0, 3, 5), (h5py.h5s.UNLIMITED, 3, 5))
        space.select_hyperslab((0, 0, 0), (h5py.h5s.UNLIMITED, 1, 1), block=(1, 3, 5))
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        properties.set_virtual(space, b"mid/s%b.h5", b"/data", h5py.h5s.create_simple((3, 5)))
        h5py.h5d.create(master.id, b"series", h5py.h5t.NATIVE_FLOAT, space, dcpl=properties)


@pytest.fixture(autouse=True)
def scans(volproc):
    for number, values in enumerate(SCANS):
        write_dataset(f"scans/s{number}.h5", values)
    write_dataset("base.h5", np.ones((3, 5), "float32"))
    write_master()
    os.mkdir("mid")
    os.mkdir("out")
    os.symlink("mid", "link")


def damage_scan():
    os.rename("scans/s2.h5", "s2.saved")
    Path("scans/s2.h5").write_text("not HDF5")


def mend_scan():
    os.rename("s2.saved", "scans/s2.h5")


def statuses(result):
    return [output["status"] for output in result.report["outputs"]]


@pytest.mark.parametrize(("way", "ranks"), [*((way, 1) for way in READERS), ("join", 3)])
def test_no_job_runs_without_an_output_that_it_reads(volproc, way, ranks):
    reader, expected = READERS[way]
    damage_scan()
    result = volproc.run(FLIP_EACH, reader, ranks=ranks, status=1)
    assert "failed to make 'mid/s2.h5'" in result.outputs["last.h5"]["error"]
    assert not Path("last.h5").exists()
    assert "--skip-existing" in result.stderr
    mend_scan()
    volproc.run(FLIP_EACH, reader, "--skip-existing", ranks=ranks)
    assert_same_bits(read_dataset("last.h5"), expected)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_failure_passes_down_a_chain_of_patterns(volproc, ranks):
    chain = [
        FLIP_EACH,
        job(FLIP, "mid/*.h5", "out/{stem}.h5"),
        job(input=stack("out/*.h5"), output="last.h5"),
    ]
    damage_scan()
    result = volproc.run(*chain, ranks=ranks, status=1)
    assert statuses(result) == ["done", "done", "failed", "done"] * 2 + ["failed"]
    mend_scan()
    volproc.run(*chain, "--skip-existing", ranks=ranks)
    assert_same_bits(read_dataset("last.h5"), SCANS)


def test_a_join_of_a_whole_folder_passes_over_receipts(volproc):
    volproc.run(FLIP_EACH, job(input=stack("mid/*"), output="last.h5"))
    assert_same_bits(read_dataset("last.h5"), FLIPPED)


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ({"call": "rename *s2.h5*", "signal": signal.SIGKILL}, None),
        ({"call": "fetch */scans/s2.h5", "errno": errno.EIO, "signal": signal.SIGUSR1}, 75),
    ],
    ids=["pieces", "only a receipt"],
)
def test_a_join_of_a_whole_folder_refuses_an_unfinished_member(volproc, fault, status):
    volproc.run(FLIP_EACH, env=interpose(**fault), status=status)
    result = volproc.run(job(input=stack("mid/*"), output="last.h5"), status=2)
    assert "has not finished 'mid/s2.h5'" in result.stderr


def test_a_join_waits_for_an_output_whose_folder_is_missing(volproc):
    os.mkdir("day1")
    days = [job(input=f"scans/s{day}.h5", output=f"day{day}/a.h5") for day in (1, 2)]
    result = volproc.run(*days, job(input=stack("day*/a.h5"), output="last.h5"), status=1)
    assert statuses(result) == ["done", "failed", "failed"]


def test_no_job_reads_an_older_file_under_a_name_that_it_does_not_know(volproc):
    write_dataset("mid/s2.h5", SCANS[0])
    os.link("mid/s2.h5", "alias.h5")
    damage_scan()
    result = volproc.run(FLIP_EACH, job(input="alias.h5"), "--overwrite", status=1)
    assert "an older file" in result.outputs["out.h5"]["error"]


def test_a_failed_preview_does_not_hold_up_the_chain(volproc):
    drawn = job(FLIP, "scans/*.h5", {"file": "mid/{stem}.h5", "preview": "out/{stem}.png"})
    chain = [drawn, READERS["join"][0]]
    result = volproc.run(*chain, env=interpose("rename *s2.png*", errno=errno.EIO), status=1)
    assert statuses(result) == ["done", "done", "failed", "done", "done"]
    assert_same_bits(read_dataset("last.h5"), FLIPPED)
    assert "the same command" in result.stderr

    os.rename("out", "elsewhere")
    assert statuses(volproc.run(*chain, status=1)) == ["failed"] * 4 + ["skipped"]
    os.rename("elsewhere", "out")
    assert statuses(volproc.run(*chain)) == ["skipped"] * 5
    assert Path("out/s2.png").exists()


@pytest.mark.parametrize("way", READERS)
def test_no_shard_reads_what_another_writes(volproc, way):
    result = volproc.run(FLIP_EACH, READERS[way][0], "--shard", "0/3", status=2)
    assert "shards do not wait" in result.stderr
    assert not os.listdir("mid")


def test_a_shard_may_read_its_own_outputs_and_those_that_are_kept(volproc):
    paired = job(add_file("mid/{stem}.h5"), "scans/*.h5", "out/{stem}.h5")
    for shard in ("1/2", "0/2"):
        volproc.run(FLIP_EACH, paired, "--shard", shard)
    for number, expected in enumerate(SCANS + FLIPPED):
        assert_same_bits(read_dataset(f"out/s{number}.h5"), expected)
    volproc.run(FLIP_EACH, READERS["join"][0], "--shard", "0/2", "--skip-existing")
    assert_same_bits(read_dataset("last.h5"), FLIPPED)


@pytest.mark.parametrize("way", READERS)
def test_no_job_replaces_what_an_earlier_one_reads(volproc, way):
    write_dataset("mid/s2.h5", SCANS[0])
    result = volproc.run(READERS[way][0], FLIP_EACH, "--overwrite", status=2)
    assert "a later job would write it" in result.stderr
    assert_same_bits(read_dataset("mid/s2.h5"), SCANS[0])


def test_external_storage_is_guarded_too(volproc):
    Path("mid/s2.h5").write_bytes(SCANS[0].tobytes())
    parts = [("absent.bin", 0, 20), ("mid/s2.h5", 20, 40)]
    write_dataset("outer.h5", None, shape=(3, 5), dtype="float32", external=parts)
    result = volproc.run(job(input="outer.h5"), FLIP_EACH, "--overwrite", status=2)
    assert "(through 'outer.h5'), and a later job would write it" in result.stderr
    assert Path("mid/s2.h5").read_bytes() == SCANS[0].tobytes()


def test_a_batch_does_not_replace_a_file_behind_another_of_its_inputs(volproc):
    write_dataset("mid/s2.h5", SCANS[0])
    with h5py.File("scans/s9.h5", "w") as scan:
        scan["data"] = h5py.ExternalLink("../mid/s2.h5", "/data")
    assert "the same job reads it" in volproc.run(FLIP_EACH, "--overwrite", status=2).stderr
    volproc.run(FLIP_EACH, "--skip-existing")
    assert_same_bits(read_dataset("mid/s9.h5"), SCANS[0][:, ::-1])


def test_a_series_does_not_end_early_at_an_output_that_was_not_made(volproc):
    Path("scans/s3.h5").write_text("not HDF5")
    result = volproc.run(FLIP_EACH, READERS["series"][0], status=1)
    assert "failed to make 'mid/s3.h5'" in result.outputs["last.h5"]["error"]


def test_a_source_that_no_step_uses_is_not_read(volproc):
    write_dataset("mid/s2.h5", SCANS[0])
    unused = job(input="base.h5", source={"spare": {"file": "mid/s2.h5"}})
    volproc.run(unused, FLIP_EACH, "--overwrite")
    assert_same_bits(read_dataset("mid/s2.h5"), FLIPPED[2])


def test_the_outputs_of_one_job_do_not_read_each_other(volproc):
    write_dataset("mid/s2.h5", SCANS[0])
    by_name = job(add_file("mid/s2.h5"), "scans/*.h5", "mid/{stem}.h5")
    by_pattern = add_sum_of("scans/*.h5", "scans/*.h5", "scans/{stem}_less.h5")
    assert "the same job reads it" in volproc.run(by_name, "--overwrite", status=2).stderr
    assert "the same job reads it" in volproc.run("plan", by_pattern, status=2).stderr
    volproc.run(by_name, "--skip-existing")
    assert_same_bits(read_dataset("mid/s1.h5"), SCANS[1] + SCANS[0])


def test_a_join_may_write_beside_its_inputs(volproc):
    joined = job(input=stack("scans/*.h5"), output="scans/all.h5")
    chain = [joined, job(FLIP, "scans/all.h5", "scans/last.h5")]
    volproc.run(*chain)
    assert statuses(volproc.run(*chain, "--skip-existing")) == ["skipped"] * 2
    assert_same_bits(read_dataset("scans/last.h5"), FLIPPED)


@pytest.mark.parametrize("is_stopped", [False, True])
def test_outputs_that_land_among_the_scans_are_not_taken_for_scans(volproc, is_stopped):
    chain = [
        job(FLIP, "scans/s*.h5", "scans/{stem}_flipped.h5"),
        job(input="base.h5", output="scans/dark.h5"),
        job(add_file("scans/dark.h5"), "scans/*", "mid/{stem}.h5"),
    ]
    if is_stopped:
        volproc.run(*chain, env=interpose("fetch */base.h5", signal=signal.SIGUSR1), status=75)
    volproc.run(*chain)
    assert sorted(os.listdir("mid")) == [f"s{number}.h5" for number in range(4)]
    assert_same_bits(read_dataset("mid/s3.h5"), SCANS[3] + 1)


def test_an_output_with_brackets_in_its_name_is_read_by_the_next_job(volproc):
    first = job(FLIP, "scans/s1.h5", "mid/a[1].h5")
    volproc.run(first, job(FLIP, "mid/*.h5", "out/{stem}.h5"), job(input="mid/a[1].h5"))
    assert_same_bits(read_dataset("out/a[1].h5"), SCANS[1])
    assert_same_bits(read_dataset("out.h5"), FLIPPED[1])
