"""Job files as people save and type them, the job that an output records, and what fuses."""

import json
import os
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pytest

from cases import step
from harness import (
    REPOSITORY,
    assert_same_bits,
    job,
    random_data,
    read_dataset,
    toml_text,
    write_dataset,
)

DATA = random_data((4, 5, 6), "uint16")
FLIP = [step("flip", axis=0)]


def recorded_job(file, dataset="/data"):
    with h5py.File(file) as handle:
        text = handle[dataset].attrs["volproc_job"]
    return text.decode() if isinstance(text, bytes) else text


def plan(volproc, *arguments):
    result = volproc.run("plan", "--json", *arguments)
    return json.loads(result.stdout), result.stderr


def test_a_job_means_the_same_however_it_is_saved(volproc):
    write_dataset("in.h5", DATA)
    steps = [step("crop", region="1:, ::-1"), step("rot90", k=2)]
    text = toml_text(job(steps, output={"file": "{name}.h5", "dtype": "int32"}))
    forms = {
        "windows": "\ufeff# Größe\r\n" + text.replace("\n", "\r\n"),
        "unended": text.rstrip(),
        "indented": text.replace("\n", " \n\t").replace(" = ", "="),
        "capitals": text.replace("rot90", "Rot90").replace("int32", "INT32"),
        "floats": text.replace("k = 2", "k = 2.0"),
        "bracketed": text.replace('"1:, ::-1"', "'[1 :,::-1, ]'"),
    }
    for name, form in forms.items():
        Path(f"{name}.toml").write_bytes(form.replace("{name}", name).encode())
    volproc.run(*(f"{name}.toml" for name in forms), "--set", f"run.backend={volproc.backend}")
    expected = np.rot90(DATA[1:, ::-1], 2, (1, 2)).astype("int32")
    for name in forms:
        assert_same_bits(read_dataset(f"{name}.h5"), expected, name)


def test_overrides_take_values_as_a_shell_gives_them(volproc):
    write_dataset("007", DATA, "/1e5")
    steps = [step("multiply", value=1), step("add", value=0, name="bias"), step("flip", axis=0)]
    settings = [
        "input.file=007",
        "input.dataset=1e5",
        "step.1.value=.5",
        "step.bias.value=010",
        "step.3.axis=[1, 2]",
        "output.file=a=b #1.h5",
        "output.dtype=float64",
    ]
    volproc.run(job(steps), *(word for setting in settings for word in ("--set", setting)))
    assert_same_bits(read_dataset("a=b #1.h5", "/1e5"), DATA[:, ::-1, ::-1] * 0.5 + 10)


def test_the_recorded_job_keeps_text_as_text_and_reruns(volproc):
    odd = "a \"b\" \\ 'é' %s%n $(x) # [y]\t{stem}\n[run]"
    write_dataset(f"scans/{odd}.h5", DATA, f"/{odd[:20]}")
    write_dataset(f"{odd}_dark.h5", DATA[0])
    tables = job(
        [step("subtract", source=odd, name=odd), step("multiply", value=0.1 + 0.2)],
        input={"file": "scans/*.h5"},
        output={"file": "{parent}-{stem}-{{parent}}.h5", "dataset": "/data"},
        source={odd: {"file": "{stem}_dark.h5"}},
    )
    output = f"scans-{odd}-{{parent}}.h5"
    result = volproc.run(tables, "--set", "output.dtype=float64")
    expected = (DATA - DATA[0].astype(float)) * (0.1 + 0.2)
    assert_same_bits(read_dataset(output), expected)
    text = recorded_job(output)
    assert result.outputs[output]["job"] == text
    assert tomllib.loads(text)["step"] == tables["step"]
    assert tomllib.loads(text)["input"]["file"] == f"scans/{odd}.h5"

    os.remove(output)
    Path("again.toml").write_text(text, encoding="utf-8")
    volproc.run("again.toml")
    assert_same_bits(read_dataset(output), expected)
    assert recorded_job(output) == text


def test_a_name_that_toml_cannot_hold_runs_with_a_warning(volproc):
    write_dataset(os.fsdecode(b"caf\xe9.h5"), DATA)
    assert "not UTF-8" in volproc.run(job(FLIP, input="caf*.h5")).stderr
    assert_same_bits(read_dataset("out.h5"), DATA[::-1])


def test_a_source_defaults_to_the_inputs_files(volproc):
    darks = random_data((4, 5, 6), "uint8")
    for number in range(2):
        write_dataset(f"part{number}.h5", DATA[2 * number : 2 * number + 2])
        write_dataset(f"part{number}.h5", darks[2 * number : 2 * number + 2], "/dark")
    sources = {"dark": {"dataset": "/dark", "steps": [step("max", axis=0)]}, "own": {"steps": FLIP}}
    steps = [step("subtract", source="dark"), step("add", source="own")]
    parts = {"file": "part*.h5", "dataset": "/data", "join": "concatenate"}
    volproc.run(job(steps, parts, source=sources))
    assert_same_bits(read_dataset("out.h5"), DATA.astype("float32") - darks.max(0) + DATA[::-1])


def test_a_job_near_the_limit_of_steps_runs(volproc):
    write_dataset("in.h5", DATA)
    steps = [step("shift", by=[1], mode="reflect"), step("add", value=0.5)] * 499
    volproc.run(job([step("add", source="all")], source={"all": {"steps": steps}}))
    assert_same_bits(read_dataset("out.h5"), DATA.astype("float32") + shifted(DATA, 499) + 249.5)


def shifted(array, times):
    return array[..., np.maximum(np.arange(array.shape[-1]) - times, 0)]


@pytest.mark.parametrize(
    ("name", "kernel"),
    [
        ("example", "flip + rotate + add"),
        ("sinograms", "subtract + divide + clip + log + multiply"),
    ],
)
def test_pointwise_steps_and_moves_share_a_kernel(volproc, name, kernel):
    for dataset in ("/data", "/exchange/data", "/exchange/data_dark", "/exchange/data_white"):
        write_dataset("in.h5", DATA, dataset)
    write_dataset("in.h5", np.arange(4.0), "/exchange/theta")
    shown, _ = plan(volproc, REPOSITORY / f"jobs/{name}.toml", "--set", "input.file=in.h5")
    on_the_data = [label for label in shown["passes"][-1]["kernels"] if "mean" not in label]
    assert [label.removesuffix(" + transpose") for label in on_the_data] == [kernel]


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        (job([step("rotate", angle=30)]), "1 x 1"),
        (job(source={"dark": {}}), "[source.dark] has no effect"),
        (job(output={"file": "out.h5", "level": 3}), "without output.compression"),
        (
            job(output={"file": "out.h5", "level": 30, "compression": "bitshuffle-lz4"}),
            "no effect on bitshuffle-lz4",
        ),
    ],
)
def test_what_has_no_effect_gets_a_warning(volproc, tables, words):
    write_dataset("in.h5", DATA[..., None, None])
    assert words in plan(volproc, tables)[1]
