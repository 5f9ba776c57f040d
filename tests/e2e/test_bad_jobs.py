"""A bad job is refused before any work, with its file, line, cause and remedy."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import random_data, write_dataset

HEAD = '[input]\nfile = "in.h5"\ndataset = "/data"\n'
TAIL = '[output]\nfile = "out.h5"\n'
HERE = "  # here"  # Marks the line that the message must name.


def steps(*tables):
    """A job whose last step is the one at fault."""
    lines = [f"  {{{table}}}," for table in tables]
    return "step = [\n" + "\n".join(lines) + HERE + "\n]\n" + HEAD + TAIL


def in_output(line, before=""):
    return HEAD + TAIL + before + "\n" + line + HERE


def in_run(line):
    return in_output(line, "[run]")


def reading(dataset, text):
    return text.replace('"/data"', f'"{dataset}"')


def source(name, *uses):
    listed = ", ".join(f'{{op = "add", source = "{use}"}}' for use in uses)
    return f'[source.{name}]\ndataset = "/data"\nsteps = [{listed}]'


SYNTAX = {
    "unquoted text": (in_output("dtype = float32"), "not valid TOML", "straight quotes"),
    "curly quotes": (in_output("dtype = “uint8”"), "straight quotes"),
    "decimal comma": (in_output("missing = 1,5"), "0.5"),
    "windows path": (in_output('preview = "C:\\data\\a.png"'), "single quotes"),
    "windows user folder": (in_output('preview = "C:\\Users\\a.png"'), "single quotes"),
    "repeated key": (in_output('file = "b.h5"'), "each key and heading once"),
    "largest uint64": (in_output("missing = 18446744073709551615"), "in quotes"),
    "no-break space": (in_output('dtype\u00a0= "uint8"'), "no-break space"),
    "empty text": (in_output('dataset = ""'), "not empty"),
    "degree sign": (steps('op = "rotate", angle = 30°'), "numbers like 0.5"),
    "accented key": (in_output("é = 1"), "not valid TOML"),
    "wrong bracket": (in_output("chunks = [}"), "lists like [1, 2]"),
    "NUL in text": (in_output('dataset = "a\\u0000b"'), "NUL"),
    "single brackets": (HEAD + "[step]" + HERE + '\nop = "log"\n' + TAIL, "[[step]]"),
}

NAMES = {
    "table": (HEAD + "[ouput]" + HERE, "'ouput'", "did you mean 'output'"),
    "plural": (HEAD + TAIL + "[[steps]]" + HERE, "did you mean 'step'"),
    "key": (in_output('compresion = "gzip"'), "[output]", "did you mean 'compression'"),
    "key's case": (in_output('Dtype = "uint8"'), "did you mean 'dtype'"),
    "far key": (in_run("gpus = 2"), "[run]", "backend, threads"),
    "step": (steps('op = "rotat"'), "did you mean 'rotate'"),
    "step's key": (steps('op = "rotate", angel = 3'), "rotate step", "did you mean 'angle'"),
    "axis for axes": (steps('op = "rot90", axis = 1'), "did you mean 'axes'"),
    "mode": (steps('op = "shift", by = [1], mode = "wrap"'), "'wrap'", "reflect, mirror"),
    "type": (in_output('dtype = "unit16"'), "did you mean 'uint16'"),
    "vague type": (in_output('dtype = "float"'), "'float'; use one of"),
    "source": (steps('op = "add", source = "drak"') + source("dark"), "did you mean 'dark'"),
    "nameless source": (in_output('dataset = "/a"', "[source]"), "[source.dark]"),
    "repeated name": (steps(*['op = "log", name = "a"'] * 2), "steps 1 and 2"),
    "numeric name": (steps('op = "log", name = "2"'), "use letters"),
}

KEYS = {
    "median's window": (steps('op = "median_filter", size = 22'), "10000", "10648", "[1, 5, 5]"),
    "negative threshold": (steps('op = "remove_outliers", size = 3, threshold = -1'), '"dark"'),
    "no op": (steps("axis = 0"), "no 'op'"),
    "no angle": (steps('op = "rotate"'), "needs 'angle'", "angle = 30"),
    "quoted number": (steps('op = "rotate", angle = "30"'), 'the text "30"', "angle = 30"),
    "nan angle": (steps('op = "rotate", angle = nan'), "finite"),
    "date": (steps('op = "add", value = 2020-01-01'), "a date"),
    "half an axis": (steps('op = "flip", axis = 1.5'), "whole number", "1.5"),
    "order": (steps('op = "shift", by = [1], order = 2'), "order 2", "3 (cubic)"),
    "axes and about": (
        steps('op = "rotate", angle = 1, axes = [0, 1], about = [1, 0, 0]'),
        "cannot go together",
    ),
    "no direction": (steps('op = "rotate", angle = 1, about = [0, 0, 0]'), "no direction"),
    "no operand": (steps('op = "add"'), "one of 'value', 'dataset' and 'source'"),
    "two operands": (steps('op = "add", value = 1, dataset = "/row"'), "keep one"),
    "file alone": (steps('op = "add", value = 1, file = "a.h5"'), "goes with 'dataset'"),
    "ragged matrix": (steps('op = "affine", matrix = [[1, 0, 5], [0, 1, 5]]'), "'offset'"),
    "homogeneous": (steps(f'op = "affine", matrix = {np.eye(4).tolist()}'), "3 x 3", "'offset'"),
    "home folder": (in_output('preview = "~/a.png"'), "only a shell", "full path"),
    "variable": (in_run('scratch = "$TMPDIR/a"'), "only a shell"),
    "singular": (steps('op = "affine", matrix = [[1, 2], [2, 4]], reshape = true'), "singular"),
    "constant zoom": (steps('op = "zoom", factor = [2], mode = "constant"'), "grid-constant"),
    "negative zoom": (steps('op = "zoom", factor = [-1]'), "above zero"),
    "negative pad": (steps('op = "pad", width = [[-1, 0]]'), "from 0"),
    "value of an edge": (steps('op = "pad", width = [[1, 1]], mode = "edge", value = 1'), "remove"),
    "median of a plane": (steps('op = "median", axis = [0, 1]'), "along one axis"),
    "two unknown lengths": (steps('op = "split", shape = [-1, -1]'), "but for one"),
    "backward clip": (steps('op = "clip", min = 2, max = 1'), "at most max"),
    "percentiles": (steps('op = "rescale", percentiles = [1, 101]'), "0 to 100"),
    "flat range": (steps('op = "rescale", from = [1, 1]'), "two different"),
    "where alone": (steps('op = "take", where = "row"'), "goes with 'equals'"),
    "region": (steps('op = "crop", region = "1-3"'), '"1-3"', "NumPy"),
    "region's step": (steps('op = "crop", region = "::0"'), "step of zero"),
    "level": (in_output("level = 12", 'compression = "gzip"'), "0 to 9"),
    "size": (in_run('host_memory = "2 gigs"'), "with a unit", "512MiB"),
    "no threads": (in_run("threads = 0"), "from 1"),
    "hint": (in_output("hints = {cb_nodes = [1]}"), "'cb_nodes'"),
    "followed axis": (in_output('follow = {"/row" = "x"}'), '"/row"', "whole number"),
}

SHAPES = {
    "dataset": (reading("/dta", HEAD.rstrip()) + HERE + "\n" + TAIL, "/dta", "/data", "/row"),
    "operand's file": (steps('op = "add", dataset = "/a", file = "no.h5"'), "no.h5", "working dir"),
    "joined stem": (
        in_output('preview = "{stem}.png"').replace('"in.h5"', '"i*.h5"\njoin = "stack"'),
        "'i*.png'",
    ),
    "operand's pattern": (steps('op = "add", dataset = "/a", file = "*.h5"'), "'join'"),
    "broadcast": (steps('op = "add", dataset = "/row"'), "shape 5,", "4 x 5 x 6"),
    "broadcast later": (
        steps('op = "crop", region = ":2"', 'op = "add", dataset = "/data"'),
        "4 x 5 x 6",
        "2 x 5 x 6",
    ),
    "axis": (steps('op = "flip", axis = 3'), "no axis 3", "4 x 5 x 6", "0 to 2"),
    "axis twice": (steps('op = "rot90", axes = [2, -1]'), "twice"),
    "too few axes": (reading("/row", steps('op = "rotate", angle = 5')), "needs 2 axes"),
    "transpose": (steps('op = "transpose", axes = [1, 0]'), "2 items", "3 axes"),
    "chunks": (in_output("chunks = [2, 2]"), "2 items", "4 x 5 x 6"),
    "follow": (in_output('follow = {"/row" = 4}'), "no axis 4"),
    "empty crop": (steps('op = "crop", region = "3:1"'), "empty", "0 x 5 x 6"),
    "index": (steps('op = "crop", region = ":, 5"'), "index 5", "0 to 4"),
    "taken index": (steps('op = "take", indices = [0, -5]'), "index -5"),
    "all dropped": (steps('op = "take", drop = [0, 1, 2, 3]'), "empty"),
    "where's length": (steps('op = "take", where = "row", equals = 1'), "shape 5,", "4 x 5 x 6"),
    "no match": (steps('op = "take", axis = 1, where = "row", equals = 9'), "empty"),
    "huge key": (steps(f'op = "take", axis = 1, where = "row", equals = {2**60}'), "'indices'"),
    "bin": (steps('op = "bin", factor = [7]'), "empty"),
    "taper": (steps('op = "taper", axis = 0, width = [5, 0]'), "wider"),
    "uneven split": (steps('op = "split", shape = [-1, 101]'), "cannot multiply"),
    "split too far": (steps('op = "split", shape = [1, 1, 1, 1, -1]'), "7 axes"),
    "stripes along the angles": (steps('op = "remove_stripes", size = 3, axis = -1'), "transpose"),
    "too many angles": (
        steps(
            'op = "pad", width = [[0, 20000], [0, 0], [0, 0]]', 'op = "remove_stripes", size = 3'
        ),
        "16384",
    ),
    "pad value": (steps('op = "pad", width = [[1, 1]], value = -1'), "uint16", "output.dtype"),
    "cval": (steps('op = "rotate", angle = 5, order = 0, cval = nan'), "uint16"),
    "missing": (in_output("missing = 65536"), "uint16", "65535"),
    "labels": (reading("/mask", steps('op = "rotate", angle = 5')), "bool", "order = 0"),
}

LIMITS = {
    "nested lists": (in_output("copy = " + "[" * 50_000), "nests"),
    "nested tables": (in_output("a" + ".a" * 20 + " = 1"), "12 deep"),
    "dotted key": (in_output("a" + ".a" * 100_000 + " = 1"), "500 dots"),
    "quoted dotted key": (in_output("a" + '.a."a"' * 100_000 + " = 1"), "500 dots"),
    "numeric dotted key": (in_output("1" + ".1" * 100_000 + " = 1"), "500 dots"),
    "steps": (steps(*['op = "log"'] * 1001), "1000 steps"),
    "sources": (
        in_output("[source.last]", "\n".join(f"[source.s{n}]" for n in range(100))),
        "100 sources",
    ),
    "cycle": (HEAD + TAIL + source("a", "b") + "\n" + source("b", "a") + HERE, "a -> b -> a"),
    "own source": (HEAD + TAIL + source("a", "a") + HERE, "a -> a"),
    "padded size": (steps('op = "pad", width = [[0, 1000000]]'), "2^50 voxels"),
    "zoomed size": (steps('op = "zoom", factor = [1e300]'), "2^50 voxels"),
    "far shift": (steps('op = "shift", by = [1e300]'), "limit"),
    "weights": (
        steps(
            'op = "pad", width = [[0, 0], [0, 0], [0, 100000000000]]',
            'op = "taper", axis = 2, width = [1, 1]',
        ),
        "256",
    ),
}

BAD_JOBS = SYNTAX | NAMES | KEYS | SHAPES | LIMITS


@pytest.fixture
def scan(volproc):
    write_dataset("in.h5", random_data((4, 5, 6), "uint16"))
    with h5py.File("in.h5", "a") as file:
        file.update(row=np.arange(5), mask=np.ones((3, 3), bool))


def refusal(volproc, text, *arguments, command=("plan",), **options):
    """The one line that refuses a job. `plan` checks as a run does, and starts far sooner."""
    Path("bad.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    before = set(os.listdir())
    result = volproc.run(*command, "bad.toml", *arguments, status=2, report=False, **options)
    assert set(os.listdir()) == before
    assert "HDF5-DIAG" not in result.stderr
    assert result.stderr.count("volproc: ") == 1
    return result.stderr


@pytest.mark.parametrize("name", BAD_JOBS)
def test_the_message_gives_line_cause_and_remedy(volproc, scan, name):
    text, *words = BAD_JOBS[name]
    message = refusal(volproc, text)
    line = text[: text.index(HERE)].count("\n") + 1
    assert f"bad.toml:{line}: " in message
    assert [word for word in words if word not in message] == [], message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no [input]"),
        (HEAD, "no [output]"),
        (HEAD + "[output]", "needs 'file'"),
        (HEAD + TAIL + "#" * 2**20, "1.0 MiB at most"),
        ((HEAD + TAIL).encode("utf-16"), "as UTF-8"),
        ((HEAD + TAIL + "# 5 µm").encode("cp1252"), "as UTF-8"),
        ((HEAD + TAIL).replace("\n", "\r"), "line ends"),
        (b"\x89HDF\r\n\x1a\n" + bytes(100), "not its data"),
        (HEAD + TAIL + '[run]\nhost_memory = "1B"', "the least that would do"),
        (HEAD + TAIL.replace("out.h5", "./in.h5"), "is the input"),
        (HEAD + TAIL + 'preview = "out.h5"', "twice"),
        (HEAD.replace("in.h5", "x*.h5") + TAIL, "no file matches"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_faults_of_the_whole_file(volproc, scan, content, words):
    assert words in refusal(volproc, content)


def test_a_folder_is_no_job(volproc):
    os.mkdir("jobs")
    assert "cannot read the job file 'jobs'" in volproc.run("plan", "jobs", status=2).stderr


def test_sources_that_double_at_each_level_count_at_each_use(volproc, scan):
    doubling = [source(f"s{n}", f"s{n + 1}", f"s{n + 1}") for n in range(60)]
    assert "1000 steps" in refusal(volproc, HEAD + TAIL + "\n".join([*doubling, source("s60")]))


@pytest.mark.parametrize(
    ("output", "words"),
    [("out.h5", "{stem}"), ("{stem}.h5", "is the input"), ("{stem}2.h5", "matches the input")],
)
def test_the_outputs_of_a_batch_may_not_collide(volproc, scan, output, words):
    write_dataset("in2.h5", random_data((2, 3)))
    text = HEAD.replace("in.h5", "in*.h5") + TAIL.replace("out.h5", output)
    assert words in refusal(volproc, text)


def test_a_stack_is_not_implied_for_an_operand(volproc, scan):
    """With as many files as slices, it would broadcast one file's image over another's slices."""
    text = steps('op = "add", dataset = "/data"').replace('"in.h5"', '"i*.h5"\njoin = "stack"')
    assert "a source with 'join'" in refusal(volproc, text)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("angle", "KEY=VALUE"),
        ("step.2.angle=3", "has 1 of them"),
        ("step.0.angle=3", "counted from 1"),
        ("step.tlit.angle=3", "did you mean 'tilt'"),
        ("step.tilt.angel=3", "did you mean 'angle'"),
        ("step.1.angle=3,5", "angle = 30"),
        ("step.1.angle=", "finite number"),
        ("output.file=", "text"),
        ("input.file.name=a", "one value"),
        ("ouput.file=a.h5", "did you mean 'output'"),
    ],
)
def test_a_bad_override_is_named(volproc, scan, setting, words):
    text = steps('op = "rotate", angle = 1, name = "tilt"')
    message = refusal(volproc, text, "--set", setting)
    assert f"--set {setting}: " in message
    assert words in message


@pytest.mark.parametrize("name", ["step", "broadcast"])
def test_many_ranks_refuse_once(volproc, scan, name):
    text, *words = BAD_JOBS[name]
    on_backend = ("--set", f"run.backend={volproc.backend}")
    assert refusal(volproc, text, *on_backend, command=(), ranks=3).count(words[0]) == 1


def test_an_output_larger_than_the_disk_is_refused(volproc, scan):
    half_a_petabyte = steps('op = "pad", width = [[0, 65000]]')
    on_backend = ("--set", f"run.backend={volproc.backend}")
    assert "free" in refusal(volproc, half_a_petabyte, *on_backend, command=())
