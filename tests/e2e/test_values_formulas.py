"""The formula step: its values, its indices among moves, its sources and its refusals."""

import itertools
import json
import random

import numpy as np
import pytest

from cases import NUMBER_TYPES, SPLIT, WHOLE, Case, check_cases, outputs_of, run_cases, step
from harness import job, random_data, read_dataset, write_dataset
from reference import is_wide
from reference_formula import formula_in_type

SHAPE = (7, 19, 23)
SPECIAL = [0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, 2, -3, 7, 100, 1e-42, 1e30, -3e38]
SPECIAL += [np.inf, -np.inf, np.nan]
FLOATS = ["float32", "float64"]
MASK = "where(hypot(y - (ny - 1) / 2, x - (nx - 1) / 2) < 0.48 * nx, -log(v / flat), 0)"


def formula(text):
    return step("formula", text=text)


def case_with(data, steps, **sources):
    steps = [formula(steps)] if isinstance(steps, str) else steps
    tables = {name: {"dataset": f"/{name}"} for name in sources}
    return Case(data, steps, sources=tables, datasets=sources)


def check_formulas(volproc, texts, data, places=0, partitions=(WHOLE,), **sources):
    """Each is within that many last places of NumPy's answer in the working type."""
    dtype = np.dtype("float64" if is_wide(data.dtype) else "float32")
    cases = [case_with(data, text, **sources) for text in texts]
    for text, output in zip(texts, outputs_of(volproc, cases, partitions)):
        assert output.dtype == dtype
        limits, wanted = np.finfo(dtype), formula_in_type(text, data, dtype, **sources)
        tolerances = places * limits.eps, places * limits.smallest_subnormal
        np.testing.assert_allclose(output, wanted, *tolerances, err_msg=text)


@pytest.mark.parametrize("dtype", FLOATS)
def test_every_operation_on_every_pair_of_special_values(volproc, dtype):
    row = np.array(SPECIAL, dtype)
    data = np.repeat(row[:, None], len(row), 1)
    binary = [
        f"A {op} B" for op in ["+", "-", "*", "/", "%", "<", "<=", ">", ">=", "==", "!=", "&", "|"]
    ]
    binary += ["minimum(A, B)", "maximum(A, B)", "where(A, B, 3)", "where(A, 3, B)"]
    sides = [("v", "w"), ("w", "(v > 0)")]
    exact = [text.replace("A", a).replace("B", b) for text in binary for a, b in sides]
    exact += [
        f"{name}(v)"
        for name in ["abs", "sqrt", "floor", "ceil", "round", "isnan", "isfinite", "-", "+", "~"]
    ]
    exact += ["v ** 2", "v ** -1", "clip(v, w, 2)", "clip(v, -1, nan)", "1 / (v % -2)", "1 / -v"]
    check_formulas(volproc, exact, data, w=row)
    rounded = [f"{name}(v)" for name in ["exp", "log", "log10", "sin", "cos"]]
    rounded += ["v ** w", "2 ** v", "arctan2(v, w)", "hypot(v, w)"]
    check_formulas(volproc, rounded, data, places=4, w=row)


def test_log_exp_and_hypot_are_within_a_last_place_of_the_truth(volproc):
    anywhere = np.arange(1, 0x7F800000, 9973, dtype=np.uint32).view(np.float32)
    near_one = np.linspace(0.5, 2, 100_000, dtype=np.float32)
    powers = np.linspace(-104, 88.72, 200_000, dtype=np.float32)
    trials = [("log(v)", anywhere), ("log(v)", near_one), ("exp(v)", powers)]
    trials += [("exp(v)", near_one - 1), ("hypot(v / 2, v / 8)", anywhere[4000:])]
    outputs = outputs_of(volproc, [case_with(data, text) for text, data in trials])
    for (text, data), output in zip(trials, outputs):
        truth = formula_in_type(text, data, np.float64)
        places = abs(output - truth) / np.spacing(abs(truth).astype(np.float32))
        assert places.max() < (1.5 if "hypot" in text else 1.1), text


def test_precedence_is_pythons(volproc):
    texts = ["-v ** 2", "2 ** -(x % 3)", "2 ** 3 ** 2 + v", "v - x - y", "v / 3 / 7 * z % 5"]
    texts += ["(v > 0) | (x > 9) & (y > 9)", "~(v > 0) & (x > 9)", "(v > 0) + (x > 3) * 2"]
    texts += [
        "-9 < v <= 50 != x",
        "(0 < v) < x",
        "v + 1 > 2 * x",
        "- - + v",
        "1e-3 * v + .5 - 2.E+1",
    ]
    texts += ["nz * 10000 + ny * 100 + nx + pi", "v", "(v +\n\t1)"]
    check_formulas(volproc, texts, random_data(SHAPE))


def random_formula(rng, depth):
    if depth == 0 or rng.random() < 0.1:
        return rng.choice(["v", "v", "x", "y", "z", "a", "b", "c", "d", "e", "nx", "2", "0.3"])
    forms = [
        f"({{}} {op} {{}})"
        for op in ["+", "+", "-", "-", "*", "/", "%", "<", "<=", ">", ">=", "==", "!="]
    ]
    forms += ["where({} > 9, {}, {})", "where({}, {}, {})", "abs({})", "-{}", "floor({})"]
    return rng.choice(forms).format(*(random_formula(rng, depth - 1) for _ in range(3)))


def test_random_formulas_over_all_operands(volproc):
    rng = random.Random(0)
    shapes = [SHAPE, SHAPE[1:], (7, 1, 1), (23,), ()]
    types = ["float32", "uint8", "int16", "float16", "float32"]
    sources = dict(zip("abcde", map(random_data, shapes, types, itertools.count(1))))
    texts = [random_formula(rng, 4) for _ in range(40)] + ["a + b - c * d + e * x - y * z + v"]
    check_formulas(volproc, texts, random_data(SHAPE), partitions=(WHOLE, SPLIT), **sources)


def test_a_masked_correction_of_every_type(volproc):
    flat = abs(random_data(SHAPE[1:], seed=1))
    cases = [case_with(random_data(SHAPE, dtype), MASK, flat=flat) for dtype in NUMBER_TYPES]
    cases += [Case(random_data(SHAPE), [formula("abs(v) * x")], {"dtype": t}) for t in NUMBER_TYPES]
    check_cases(volproc, cases)


def test_indices_stay_right_among_other_steps(volproc):
    place = formula("where(v > 0, 10000 * z + 100 * y + x, -nz * ny - nx)")
    others = [
        step("flip", axis=[0, 2]),
        step("transpose", axes=[2, 0, 1]),
        step("crop", region="1:6:2, ::-3, 4:"),
        step("take", axis=2, indices=[20, 1, 1, 7]),
        step("pad", width=[[1, 0], [2, 3], [0, 4]]),
        step("shift", by=[1, -2], order=0),
        step("bin", factor=[2, 3]),
        step("rescale"),
        formula("v - x * y"),
    ]
    pipelines = [steps for other in others for steps in ([place, other], [other, place, other])]
    pipelines[7].pop()  # The take's indices do not fit its own result.
    pipelines += [[place, step("crop", region="3, 5")], [place] * 12]
    cases = [Case(random_data(SHAPE), steps) for steps in pipelines]
    cases += [Case(random_data((2, 3, *SHAPE)), [place]), Case(random_data((50,)), [formula("x")])]
    check_cases(volproc, cases)


def test_a_source_may_have_a_formula_and_widens_the_job(volproc):
    data, gain = random_data(SHAPE), random_data(SHAPE[1:], "int32")
    sources = {"odd": {"dataset": "/gain", "steps": [formula("(v + x) % 2 * gain")]}}
    sources["gain"] = {"dataset": "/gain"}
    case = Case(data, [formula("v + odd")], sources=sources, datasets={"gain": gain})
    (outcome,), result = run_cases(volproc, [case])
    wide = gain.astype(np.float64)
    np.testing.assert_array_equal(outcome.data, data + (wide + np.arange(23)) % 2 * wide)
    assert "no effect" not in result.stderr


def test_missing_values_and_extreme_constants(volproc):
    data = np.array([1, 65535, 3], np.uint16)
    marked = Case(data, [formula("where(isnan(v), -1, v)")], input={"missing": 65535})
    outputs = outputs_of(volproc, [marked, case_with(data, "v * 10 ** -50 * 1e50")])
    np.testing.assert_array_equal(outputs, [[1, -1, 3], [1, 65535, 3]])


def test_a_formula_costs_no_pass_and_fuses_where_it_can(volproc):
    write_dataset("in.h5", random_data(SHAPE))
    write_dataset("in.h5", random_data(SHAPE[1:]), "/flat")
    flip, turn = step("flip", axis=1), step("rotate", angle=30)
    pipelines = {
        "flip + formula + log + flip": [flip, formula(MASK), step("log"), flip],
        "rotate + formula": [turn, formula("clip(2 * v / flat - x, 0, 1)")],
        "formula": [turn, formula(MASK)],
    }
    for label, steps in pipelines.items():
        tables = job(steps, source={"flat": {"dataset": "/flat"}})
        plan = json.loads(volproc.run("plan", "--json", tables).stdout)
        (only_pass,) = plan["passes"]
        assert only_pass["kernels"][-1] == label


def test_an_output_may_not_replace_a_formulas_source(volproc):
    write_dataset("in.h5", random_data(SHAPE))
    write_dataset("flat.h5", np.ones(23))
    source = {"flat": {"file": "flat.h5", "dataset": "/data"}}
    volproc.run(
        job([formula("v / flat")], output="flat.h5", source=source), "--overwrite", status=2
    )
    assert read_dataset("flat.h5").shape == (23,)


REFUSALS = [
    ("v + * 2", "column 5 ('* 2'): a number, a name or '(' is expected"),
    ("(v + 1", "column 7: it ends where an operator or ')' is expected"),
    ("v +\n  $", "line 2, column 3"),
    ("v / flot", "column 5 ('flot'): there is no name 'flot'; did you mean 'flat'?"),
    ("1 + __import__(v)", "column 5 ('__import__(v)'): there is no function"),
    ("np.log(v)", "column 3 ('.log(v)'): an operator or the end is expected; write names without"),
    ("v ^ 2", "write ** for a power"),
    ("2 \N{MULTIPLICATION SIGN} v", "column 3: an operator or the end is expected; write it in"),
    ("2x", "column 1 ('2x'): this is no number"),
    ("0x10", "this is no number"),
    ("hypot(v)", "column 8 (')'): hypot takes 2 arguments"),
    ("round(v, 2)", "round takes 1 argument;"),
    ("v > 1 & v < 5", "column 7 ('& v < 5'): & takes comparisons or masks"),
    ("v > flat & v < 5", "column 10 ('& v < 5'): this binds more tightly"),
    ("v + z", "column 5 ('z'): the data's shape here"),
    ("v * pi", "rename [source.pi]"),
    ("v * wide", "source 'wide' has shape"),
    ("(" * 33 + "v" + ")" * 33, "nests more than 32 deep"),
    ("v" + " + 1" * 81, "more than 80 operations"),
    ("v" + " % (x + 1)" * 9, "more than 8 results at once"),
    ("v" + " " * 2000, "2001 characters, and the limit is 2000"),
    ("x + y + flat + s0 + s1 + s2 + s3 + s4 + s5", "column 41 ('s5'): it names more than 8"),
]


@pytest.mark.parametrize(("text", "message"), REFUSALS, ids=range(len(REFUSALS)))
def test_a_bad_formula_is_refused_with_its_column(volproc, text, message):
    write_dataset("in.h5", random_data((4, 5)))
    write_dataset("in.h5", random_data((6,)), "/wide")
    sources = {name: {"dataset": "/data"} for name in ["flat", "pi", *(f"s{i}" for i in range(6))]}
    tables = job([formula(text)], source=sources | {"wide": {"dataset": "/wide"}})
    assert message in volproc.run("plan", tables, status=2).stderr


def test_a_formula_at_its_limits_runs(volproc):
    texts = ["(" * 32 + "v" + ")" * 32, "v" + " + 1" * 80, "y" + " % (x + 1)" * 8, "v" + " " * 1999]
    check_formulas(volproc, texts, random_data(SHAPE))


def test_a_source_that_names_itself_is_refused(volproc):
    write_dataset("in.h5", random_data(SHAPE))
    tables = job([formula("a")], source={"a": {"steps": [formula("v + a")]}})
    assert "source 'a' depends on itself" in volproc.run(tables, status=2).stderr
