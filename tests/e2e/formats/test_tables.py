"""Tables read alike however they were saved, and what is ambiguous is refused by its line."""

from pathlib import Path

import numpy as np
import pytest

from cases import step
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset

VALUES = np.array([[0, 1.5, -2], [1, 0.125, 3e-7]])

SPELLINGS = [
    "0,1.5,-2\n1,0.125,3e-7\n",
    "0;1.5;-2\n1;0.125;3e-7",
    "0\t1.5\t-2\n1\t0.125\t3e-7\n",
    "  0   1.5  -2 \n  1 \t 0.125  3E-07\n",
    "0\t1.5\t-2\n1 0.125 3e-7\n",
    "0, +1.50, -2.,\n1, .125, 3e-7,\n",
    "0;1,5;-2\n1;0,125;3,0E-07\n",
    "0\t1,5\t-2\n1\t0,125\t3e-7\n",
    '"0","1,5","-2"\n"1","0,125","3e-7"\n',
    "\ufeff0,1.5,\N{MINUS SIGN}2\r\n1,0.125,3e-7\r\n",
    "0,1.5,-2\r1,0.125,3e-7\r",
    "frame,dy (µm),dx\n0,1.5,-2\n1,0.125,3e-7\n",
    "Scan 12, of 2024-05-01;;\n;;\nframe;dy;dx\n0;1,5;-2\n;;\n\n1;0,125;3e-7\n;;\n",
    "Shifts of 12\n0 1.5 -2\n1 0.125 3e-7\n",
    "2024-05-01\n-----\n0,1.5,-2\n1,0.125,3e-7\n",
    "# a comment; with, separators\n0,1.5,-2 # the first\n  #1,2,3\n1,0.125,3e-7\n",
    "frame,dy,dx\n-,px,px\n0,1.5,-2\n1,0.125,3e-7\n",
    ",a,b,c\n,0,1.5,-2\n,1,0.125,3e-7\n",
]

OTHERS = [
    ("7\n", [[7]]),
    ("angle\n0\n0.5\n", [[0], [0.5]]),
    ("angle;\n0,5;\n1,25;\n", [[0.5], [1.25]]),
    ("1,5\n2,25\n", [[1, 5], [2, 25]]),
    ("y,x\n1,5\n2,25\n", [[1, 5], [2, 25]]),
    ("1,234;5\n", [[1.234, 5]]),
    ("nan inf\n-Inf NaN\n", [[np.nan, np.inf], [-np.inf, np.nan]]),
]


def test_every_spelling_gives_the_same_values(volproc):
    cases = [(text, VALUES) for text in SPELLINGS] + OTHERS
    names = [f"{i}.{['csv', 'TSV', 'txt'][i % 3]}" for i in range(len(cases))]
    for name, (text, _) in zip(names, cases):
        Path(name).write_bytes(text.encode())
    volproc.run(*(job([], {"file": name}, f"{name}.h5") for name in names))
    for name, (text, expected) in zip(names, cases):
        assert_same_bits(read_dataset(f"{name}.h5"), np.array(expected, float), text)


def test_numpys_text_keeps_every_bit_on_several_ranks(volproc):
    data = random_data((300, 70), "float64") ** 9
    np.savetxt("in.txt", data, header="made by NumPy")
    steps = [step("transpose", axes=[1, 0])]
    volproc.run(job(steps, {"file": "in.txt"}, run={"host_memory": "96KiB"}), ranks=3)
    assert_same_bits(read_dataset("out.h5"), data.T)
    assert "300 x 70" in volproc.run("info", "in.txt").stdout


REFUSED = [
    ("1,2\n3\n", "line 2: it has 1 number, but line 1 has 2"),
    ("1,2\r\n\r\n3,x\r\n", "line 3: 'x' is not a number"),
    ("1,,3\n", "line 1: it has an empty cell"),
    (",2,3\n1,2,\n", "line 2: its empty cells"),
    ("1,2x\n3,4\n", "line 1: '2x' is not a number"),
    ("a,b\nNA,2\n3,4\n", "line 2: 'NA' is not a number"),
    ("dark,2\n3,4\n", "line 1: 'dark' is not a number"),
    ("1,2\n#N/A,4\n", "line 2: '#N/A' is not a number"),
    ("1\n0x10\n", "line 2: '0x10' is not a number"),
    ("1,5 2,5\n3,5 4,5\n", "line 1: '5 2' is ambiguous"),
    ("1\n1,5\n", "line 2: '1,5' is ambiguous"),
    ("angle\n0,5\n1,5\n", "line 2: '0,5' is ambiguous"),
    ("1,5\n2,05\n", "line 2: '2,05' is ambiguous"),
    ("1.5;2\n3;4,5\n", "line 2: '4,5' is ambiguous, since line 1 has '1.5'"),
    ("1\t2\n1,234\t5\n", "line 2: '1,234' is ambiguous"),
    ("1;2\n1.234,5;5\n", "line 2: '1.234,5' is ambiguous"),
    ("1;2\n3,4\n", "line 2: it has 1 number"),
    ("name,dy\nfirst,2\n", "line 2: 'first' is not a number"),
    ("only,words\n", "has no row of numbers"),
    ("", "has no row of numbers"),
    ("1\0,\0002\0", "save it as UTF-8"),
]


@pytest.mark.parametrize(("text", "words"), REFUSED)
def test_what_is_unclear_is_refused_by_its_line(volproc, text, words):
    Path("bad.csv").write_bytes(text.encode())
    message = volproc.run("info", "bad.csv", status=2).stderr
    assert words in message and "'bad.csv'" in message


def test_a_table_serves_as_an_operand_and_for_take(volproc):
    data = random_data((5, 2, 3))
    write_dataset("in.h5", data)
    Path("gain.csv").write_text(SPELLINGS[0])
    Path("order.txt").write_text("frame\n4\n0\n-2\n4\n")
    Path("keys.txt").write_text("0 2 0 1 0\n")
    per_frame = {"keys": {"file": "keys.txt", "steps": [step("crop", region="0, :, None, None")]}}
    volproc.run(
        job([step("multiply", file="gain.csv")], output="product.h5"),
        job([step("add", source="keys")], output="sum.h5", source=per_frame),
        job([step("take", file="order.txt")], output="listed.h5"),
        job([step("take", file="keys.txt", equals=0)], output="equal.h5"),
    )
    assert_same_bits(read_dataset("product.h5"), data * VALUES)
    assert_same_bits(read_dataset("sum.h5"), data + np.array([0.0, 2, 0, 1, 0])[:, None, None])
    assert_same_bits(read_dataset("listed.h5"), data[[4, 0, -2, 4]])
    assert_same_bits(read_dataset("equal.h5"), data[[0, 2, 4]])


@pytest.mark.parametrize(
    ("text", "words"),
    [("0\n5\n", "5, which is not an index"), ("0.5\n", "0.5, which"), ("0 1\n2 3\n", "one row or")],
)
def test_a_table_of_bad_indices_is_refused(volproc, text, words):
    write_dataset("in.h5", random_data((5, 2, 3)))
    Path("order.txt").write_text(text)
    assert words in volproc.run(job([step("take", file="order.txt")]), status=2).stderr
