"""The command line, launchers, and the choice of a back end."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import assert_same_bits, job, random_data, read_dataset, write_dataset

FLIP = [{"op": "flip", "axis": 0}]
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
ONLY_RANK_0_SEES_A_GPU = (
    "sh",
    "-c",
    '[ "$OMPI_COMM_WORLD_RANK" = 0 ] || export CUDA_VISIBLE_DEVICES=; exec "$@"',
    "-",
)


@pytest.fixture
def data(volproc):
    values = random_data((6, 7, 8))
    write_dataset("in.h5", values)
    return values


def test_help_and_version(volproc):
    assert re.fullmatch(r"volproc \d+\.\d+\.\d+\n", volproc.run("--version").stdout)
    text = volproc.run("--help").stdout
    for word in ("--set", "--report", "--overwrite", "--shard", "--time-limit", "plan", "synth"):
        assert word in text


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "no job file"),
        (("--frobnicate", "a.toml"), "--frobnicate"),
        (("a.toml", "--set"), "needs a value"),
        (("--shard", "4/4", "a.toml"), "--shard"),
        (("--time-limit", "1h", "a.toml"), "seconds"),
        (("absent.toml",), "absent.toml"),
    ],
)
def test_bad_usage_is_refused(volproc, words, cause):
    assert cause in volproc.run(*words, status=2, report=False).stderr


def test_many_ranks_refuse_in_one_message(volproc):
    assert volproc.run("--frobnicate", ranks=3, status=2).stderr.count("volproc: ") == 1


def test_quiet_prints_nothing(volproc, data):
    result = volproc.run(job(FLIP), "--quiet")
    assert (result.stdout, result.stderr) == ("", "")
    assert_same_bits(read_dataset("out.h5"), data[::-1])


def test_job_on_standard_input_reaches_all_ranks(volproc, data):
    with open(volproc.write_job(job(FLIP))) as text:
        volproc.run("/dev/stdin", ranks=2, stdin=text)
    assert_same_bits(read_dataset("out.h5"), data[::-1])


def test_auto_says_once_that_it_runs_on_the_cpu(volproc, data):
    result = volproc.run(job(FLIP, run={"backend": "auto"}), ranks=2, env=NO_GPU)
    assert result.stderr.count("running on the CPU") == 1
    assert result.report["backend"] == "cpu"
    assert_same_bits(read_dataset("out.h5"), data[::-1])


def test_cuda_without_a_gpu_is_refused(volproc, data):
    result = volproc.run(job(FLIP, run={"backend": "cuda"}), ranks=2, env=NO_GPU, status=2)
    assert result.stderr.count("no GPU") == 1
    assert not list(Path().glob("out.h5*"))


@pytest.mark.gpu
def test_back_ends_are_never_mixed(volproc, data):
    options = {"ranks": 2, "wrapper": ONLY_RANK_0_SEES_A_GPU}
    assert "only 1 of 2 ranks" in volproc.run(job(FLIP), status=2, **options).stderr
    result = volproc.run(job(FLIP, run={"backend": "auto"}), **options)
    assert "only 1 of 2 ranks" in result.stderr
    assert [rank["device"] for rank in result.report["per_rank"]] == ["cpu", "cpu"]


def test_launcher_of_another_mpi_is_refused_by_one_copy(volproc, data):
    copies = [
        volproc.run(job(FLIP), env={"PMI_SIZE": 2, "PMI_RANK": rank}, status=2) for rank in (0, 1)
    ]
    assert "another MPI" in copies[0].stderr
    assert copies[1].stderr == ""
    assert not list(Path().glob("out.h5*"))


@pytest.mark.parametrize("alias", ["./in.h5", "soft.h5", "hard.h5"])
def test_output_that_is_the_input_is_refused(volproc, data, alias):
    Path("soft.h5").symlink_to("in.h5")
    Path("hard.h5").hardlink_to("in.h5")
    assert "input" in volproc.run(job(FLIP, output=alias), "--overwrite", status=2).stderr
    assert_same_bits(read_dataset("in.h5"), data)


@pytest.mark.parametrize("operand", ["out.h5", "out.h5.partial"])
def test_output_that_would_replace_an_operand_is_refused(volproc, data, operand):
    write_dataset(operand, data)
    add = [{"op": "add", "file": operand, "dataset": "/data"}]
    assert "same file" in volproc.run(job(add), "--overwrite", status=2).stderr
    assert_same_bits(read_dataset(operand), data)


@pytest.mark.parametrize("report", ["in.h5", "./out.h5"])
def test_report_never_replaces_data(volproc, data, report):
    volproc.run(job(FLIP), "--report", report, status=2)
    assert_same_bits(read_dataset("in.h5"), data)
    assert not list(Path().glob("out.h5*"))


def test_rank_confined_to_one_core_gets_a_hint(volproc, data):
    cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        pytest.skip("needs a second core to leave idle")
    command = ["mpirun", "-np", "1", "taskset", "-c", str(min(cores)), str(volproc.binary)]
    done = subprocess.run(
        [*command, volproc.write_job(job(FLIP))],
        env=volproc.environment(),
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    assert done.stderr.count("--bind-to none") == 1
    assert "--bind-to" not in volproc.run(job(FLIP), "--overwrite").stderr


def test_dropping_the_cache_changes_no_value(volproc, data):
    volproc.run(job(FLIP, run={"cache": "drop"}), ranks=2)
    assert_same_bits(read_dataset("out.h5"), data[::-1])
