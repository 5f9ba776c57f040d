"""Lists and patterns in `file`, and the names that outputs take from their inputs."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from harness import assert_same_bits, job, random_data, read_dataset, write_dataset

NAMES = ["scans/a.h5", "scans/day2/b.h5", "scans/day10/c.h5", "scans/day10/l[a]te/d.h5"]
SCANS = random_data((4, 3, 5), "uint8").astype("float32")


@pytest.fixture(autouse=True)
def scans(volproc):
    for name, values in zip(NAMES, SCANS, strict=True):
        write_dataset(name, values)
        write_dataset(name, np.arange(3), "/key")


def joined(file, join="stack"):
    return {"file": file, "dataset": "/data", "join": join}


@pytest.mark.parametrize(
    ("file", "members"),
    [
        ("scans/**/*.h5", [0, 1, 2, 3]),
        ("**/day10/**/?.h5", [2, 3]),
        ("**/**/[a-c].h5", [0, 1, 2]),
        ("scans/**.h5", [0]),
        ("scans/**", [0]),
        ("scans/d**/*.h5", [1, 2]),
        ([NAMES[2], NAMES[0], NAMES[2]], [2, 0, 2]),
        ([NAMES[3], "scans/*/*.h5"], [3, 1, 2]),
        ([NAMES[1]], [1]),
    ],
    ids=str,
)
def test_the_members_of_a_join(volproc, file, members):
    write_dataset("scans/.hidden/a.h5", SCANS[0])
    volproc.run(job(input=joined(file)))
    assert_same_bits(read_dataset("out.h5"), SCANS[members])


def test_two_stars_pass_over_only_the_partial_folders_of_runs(volproc):
    write_dataset("scans/day3.partial/b.h5", SCANS[3])
    write_dataset("scans/day4.partial/b.h5", SCANS[0])
    Path("scans/day4.partial.state").touch()
    volproc.run(job(input=joined("scans/**/b.h5")))
    assert_same_bits(read_dataset("out.h5"), SCANS[[1, 3]])


def test_two_stars_do_not_go_round_a_circle_of_links(volproc):
    os.symlink("..", "scans/day2/up")
    volproc.run(job(input=joined("scans/**/[ac].h5")))
    assert_same_bits(read_dataset("out.h5"), SCANS[[0, 0, 2]])


@pytest.mark.parametrize(("file", "ranks"), [("scans/**/*.h5", 3), (NAMES, 1)], ids=["**", "list"])
def test_a_batch_makes_the_folders_that_are_named_after_its_inputs(volproc, file, ranks):
    output = {"file": "out/{parent}/{stem}.h5", "preview": "png/{stem}/view.png"}
    batch = job(input=file, output=output)
    assert json.loads(volproc.run("plan", batch, "--json").stdout)["inputs"] == 4
    assert not Path("out").exists()
    volproc.run(batch, job(input=joined("out/*/*.h5"), output="all.h5"), ranks=ranks)
    assert_same_bits(read_dataset("out/day10/c.h5"), SCANS[2])
    assert_same_bits(read_dataset("all.h5"), SCANS[[1, 2, 3, 0]])
    assert Path("png/d/view.png").exists()


def test_no_other_folder_is_made(volproc):
    result = volproc.run(job(input=["absent.h5", NAMES[0]], output="{stem}/out.h5"), status=1)
    assert [output["status"] for output in result.report["outputs"]] == ["failed", "done"]
    volproc.run(job(input=NAMES[0], output="typo/{stem}.h5"), status=2)
    assert not Path("absent").exists() and not Path("typo").exists()


def test_sources_and_take_follow_a_list(volproc):
    sources = {
        "first": joined([NAMES[0], NAMES[1]], "concatenate"),
        "second": joined([NAMES[0], "{parent}/day10/c.h5"], "concatenate"),
    }
    steps = [
        {"op": "add", "source": "first"},
        {"op": "subtract", "source": "second"},
        {"op": "take", "axis": 0, "where": "key", "equals": [1]},
    ]
    volproc.run(job(steps, joined([NAMES[0], NAMES[0]], "concatenate"), source=sources))
    expected = np.stack([SCANS[0], SCANS[0] + SCANS[1] - SCANS[2]])[:, 1]
    assert_same_bits(read_dataset("out.h5"), expected)


def test_a_list_on_the_command_line(volproc):
    write_dataset("1", SCANS[1])
    volproc.run(job(input=joined("x")), "--set", f"input.file={json.dumps(NAMES[:2])}")
    assert_same_bits(read_dataset("out.h5"), SCANS[:2])
    volproc.run(job(input=joined("x")), "--set", "input.file=[12]", "--overwrite")
    assert_same_bits(read_dataset("out.h5"), SCANS[1:2])


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        (job(input=joined([])), "a list of 1 or more"),
        (job(input=joined([NAMES[0], 3])), "text in quotes"),
        (job(input=joined([NAMES[0], "~/b.h5"])), "only a shell expands"),
        (job(input=joined([NAMES[0], "none/*.h5"])), "no file matches 'none/*.h5'"),
        (job(input=[NAMES[0], "none/*.h5"], output="{stem}.h5"), "no file matches 'none/*.h5'"),
        (job(input="scans/day*", output="{stem}.h5"), "folders only if it ends in /"),
        (job(input=NAMES), "collide"),
        (job(input=joined(NAMES), output="{stem}.h5"), "could be 'a.h5' or 'b.h5'"),
        (job(input=joined(NAMES), output=NAMES[1]), "is the same file as the input"),
        (
            job([{"op": "add", "source": "s"}], NAMES[0], source={"s": {"file": NAMES}}),
            "one of a list",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(volproc, tables, words):
    assert words in volproc.run(tables, "--overwrite", status=2).stderr


def test_a_stem_loses_the_ending_of_its_format(volproc):
    stems = {"a.ome.tif": "a", "b.OME.TIFF": "b", "c.ome.h5": "c.ome", "d.1.h5": "d.1", "e": "e"}
    for name in stems:
        write_dataset(f"named/{name}", SCANS[0])
    result = volproc.run(job(input="named/*", output="{stem}.out"))
    assert list(result.outputs) == [f"{stem}.out" for stem in stems.values()]
