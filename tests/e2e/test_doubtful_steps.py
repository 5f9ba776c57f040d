"""Jobs that are valid, but seldom do what their author means, run as written and warn."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from cases import step
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset


def warnings_of(volproc, tables):
    """What planning the job prints besides the plan."""
    return volproc.run("plan", tables).stderr


def mosaic_job(positions, **keys):
    input = {"file": "in.h5", "dataset": "/tile*", "join": "mosaic", "positions": positions}
    return job([], input | keys, {"file": "out.h5", "dataset": "/data"})


def test_a_heading_that_names_other_axes(volproc):
    for name in "/tile0", "/tile1", "/data":
        write_dataset("in.h5", random_data((2, 3, 4, 5)), name)
    tables = {
        "x,y\n0,0\n1,2\n": "names x, y, but its columns are taken as y, x;",
        "# dx dy\n0 0\n1 2\n": "names x, y, but",
        ",y,x\n0,0,0\n1,1,2\n": "names y, x, but its columns are taken as z, y, x;",
        "Scan 3\r\nPositionX;PositionY;PositionZ\r\n\r\n0;0;0\r\n0;1;2\r\n": "names x, y, z, but",
        '"XPos","YPos"\n0,0\n1,2\n': "names x, y, but",
        "Z (px),Y (px),X (px)\n0,0,0\n0,1,2\n": None,
        "x and y drift\nshift_y,shift_x\n0,0\n1,2\n": None,
        "# 2 x 1 tiles, by size and index\n0 0\n1 2\n": None,
        "0,0\n1,2\n": None,
    }
    for text, words in tables.items():
        Path("t.csv").write_bytes(text.encode())
        for each in mosaic_job("t.csv"), job([step("shift", file="t.csv")]):
            printed = warnings_of(volproc, each)
            assert f"the heading of 't.csv' {words}" in printed if words else not printed, text


def test_a_source_puts_a_table_in_order(volproc):
    data = random_data((2, 4, 5))
    write_dataset("in.h5", data)
    Path("t.csv").write_text("frame,dx,dy\n0,2,0\n1,-1,1\n")
    source = {"drift": {"file": "t.csv", "steps": [step("crop", region=":, :0:-1")]}}
    result = volproc.run(job([step("shift", source="drift", order=0)], source=source))
    assert not result.stderr
    wanted = [ndimage.shift(frame, by, order=0) for frame, by in zip(data, [(0, 2), (1, -1)])]
    np.testing.assert_array_equal(read_dataset("out.h5"), wanted)


def test_tiles_that_are_placed_along_their_channels(volproc):
    tiles = [random_data((4, 5, 3), "uint8", seed) for seed in range(2)]
    for number, tile in enumerate(tiles):
        write_dataset("in.h5", tile, f"/tile{number}")
    assert "along their channels" in warnings_of(volproc, mosaic_job([[0, 0], [0, 5]], axes="yxc"))
    assert not volproc.run(mosaic_job([[0, 0, 0], [0, 5, 0]], axes="yxc")).stderr
    assert_same_bits(read_dataset("out.h5"), np.concatenate(tiles, 1))


def test_one_number_that_filters_across_channels_or_time(volproc):
    write_dataset("in.h5", random_data((4, 2, 5, 6)))
    blur, swap = step("gaussian_filter", sigma=1), step("transpose", axes=[1, 0, 2, 3])
    cases = [
        ("zcyx", [blur], "gaussian_filter mixes channels"),
        ("ctyx", [step("median_filter", size=3)], "median_filter mixes time points"),
        ("czyx", [swap, blur], "the axes zcyx"),
        ("zcyx", [swap, blur], None),
        ("zcyx", [step("crop", region=":, :1"), blur], None),
        ("zcyx", [step("gaussian_filter", sigma=[1, 1, 1])], None),
    ]
    for axes, steps, words in cases:
        printed = warnings_of(volproc, job(steps, {"file": "in.h5", "axes": axes}))
        assert words in printed if words else not printed, (axes, steps)


def test_fill_missing_on_integers_without_a_mark(volproc):
    write_dataset("in.h5", random_data((5, 6), "uint16"))
    fill = [step("fill_missing", size=3)]
    assert "fill_missing has no effect, since uint16" in warnings_of(volproc, job(fill))
    assert not warnings_of(volproc, job(fill, {"file": "in.h5", "missing": 0}))
