"""`volproc scaling` on reports with known figures, and whole studies under mpirun."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import REPOSITORY, TIMEOUT, Process, job, random_data, toml_text, write_dataset

SCRIPTS = REPOSITORY / "slurm"


def write_report(ranks, seconds, name=None, busy=None, output=None, rank=None, **top):
    """A run that moves 8 GB. The dicts and `top` replace fields of the report."""
    busy = busy or [{"read": seconds / 2, "kernel": seconds / 4}] * ranks
    done = {"status": "done", "input": "in.h5", "input_shape": [8, 9], "io": "direct"}
    done |= {"job": toml_text(job()), "bytes_read": 6e9, "bytes_written": 2e9}
    usual = {"host": "n01", "threads": 4, "cores": 4}
    report = {"format": 1, "version": "0.1.0", "backend": "cuda"}
    report |= {
        "ranks": ranks,
        "wall_seconds": seconds,
        "outputs": [done | (output or {})],
        "phases": {phase: {"max": max(own[phase] for own in busy)} for phase in busy[0]},
        "per_rank": [
            usual | {"device": f"GPU-{number}", "seconds": own} | (rank or {})
            for number, own in enumerate(busy)
        ],
    }
    name = name or f"{ranks}-{seconds}.json"
    Path(name).write_text(json.dumps(report | top))
    return name


def parse(text):
    return [*csv.DictReader(io.StringIO(text))]


def column(rows, name):
    return [float(row[name]) for row in rows]


def test_strong_scaling_from_medians(volproc):
    times = {2: [10, 9, 30], 4: [6, 7], 16: [2.5]}
    names = [write_report(ranks, each) for ranks in times for each in times[ranks]]
    result = volproc.run("scaling", "--csv", *reversed(names))
    rows, medians = parse(result.stdout), np.array([*map(np.median, times.values())])
    expected = {
        "ranks": [*times],
        "runs": [3, 2, 1],
        "seconds": medians,
        "min_seconds": [9, 6, 2.5],
        "max_seconds": [30, 7, 2.5],
        "gb_per_s": [np.median(8 / np.array(each)) for each in times.values()],
        "speedup": medians[0] / medians,
        "efficiency": medians[0] / medians / [1, 2, 8],
        "phase_read": medians / 2,
    }
    for name, values in expected.items():
        assert column(rows, name) == pytest.approx(values, rel=1e-5), name
    assert result.stderr == ""
    last_line = volproc.run("scaling", *names).stdout.splitlines()[-1]
    assert last_line.split() == ["16", "1", "2.500", "3.20", "4.00", "50%", "0%", "read", "-"]


def test_weak_scaling_wants_equal_voxels_a_rank(volproc):
    runs = [(1, 4, 8), (4, 5, 32), (8, 8, 32)]
    names = [
        write_report(r, s, output={"input_shape": [z, 9], "input": f"{z}"}) for r, s, z in runs
    ]
    rows = parse(volproc.run("scaling", "--weak", "--csv", *names).stdout)
    assert (column(rows, "efficiency"), column(rows, "speedup")) == ([1, 0.8, 0.5], [1, 3.2, 4])
    assert [row["flags"] for row in rows] == ["", "", "size"]
    assert "pass --weak" in volproc.run("scaling", *names).stderr


def test_imbalance_and_the_phase_that_limits(volproc):
    busy = [{"read": 1, "write": 1, "startup": 2}, {"read": 1, "write": 5, "startup": 0}]
    (row,) = parse(volproc.run("scaling", "--csv", write_report(2, 7, busy=busy)).stdout)
    assert (float(row["imbalance"]), row["limiting_phase"]) == (6 / 4 - 1, "write")


def test_what_would_mislead_is_flagged_and_explained(volproc):
    changes = [
        ("", {}),
        ("", {"output": {"job": toml_text(job(output="other.h5"))}}),
        ("job", {"output": {"job": toml_text(job([{"op": "log"}]))}}),
        ("input", {"output": {"input": "other.h5"}}),
        ("size", {"output": {"input_shape": [9, 8]}}),
        ("backend", {"backend": "cpu", "rank": {"device": "cpu"}}),
        ("threads cores", {"rank": {"threads": 1, "cores": 1}}),
        ("version io", {"version": "9", "output": {"io": "collective"}}),
        ("shared-gpu", {"rank": {"device": "GPU-0"}}),
        ("resumed", {"output": {"blocks_resumed": 1}}),
    ]
    names = [write_report(ranks, 1, **change) for ranks, (_, change) in enumerate(changes, 1)]
    result = volproc.run("scaling", "--csv", *names)
    assert [row["flags"] for row in parse(result.stdout)] == [flags for flags, _ in changes]
    for name, (flags, _) in zip(names[1:], changes[1:]):
        assert result.stderr.count(f" {name} ") == len(flags.split())


def test_unfinished_runs_are_left_out(volproc):
    stopped = write_report(2, 1, output={"status": "stopped"})
    result = volproc.run("scaling", "--csv", write_report(1, 1), stopped)
    assert column(parse(result.stdout), "ranks") == [1]
    assert f"{stopped} is left out" in result.stderr
    assert "no report is of a finished run" in volproc.run("scaling", stopped, status=2).stderr


def test_names_stay_text_in_csv(volproc):
    inputs = ["=1+1", "+a", "-a", "@a", 'a,"b"\nc', "é" * 300]
    names = [
        write_report(r, 1, f"={r},.json", output={"input": i}) for r, i in enumerate(inputs, 1)
    ]
    rows = parse(volproc.run("scaling", "--csv", *names).stdout)
    assert [row["input"] for row in rows] == [f"'{text}" for text in inputs[:4]] + inputs[4:]
    assert [row["report"] for row in rows] == [f"'{name}" for name in names]


def test_files_that_are_no_reports_are_refused(volproc):
    Path("cut.json").write_text(Path(write_report(1, 1)).read_text()[:50])
    Path("list.json").write_text("[1]")
    causes = {
        "absent.json": "cannot open the report 'absent.json'",
        ".": "Is a directory",
        "cut.json": "'cut.json' is not a volproc report",
        "list.json": "'list.json' is not a volproc report",
        write_report(1, 0): "must be positive",
        write_report(1, 2, format=2): "of format 2",
    }
    for name, cause in causes.items():
        result = volproc.run("scaling", "1-1.json", name, status=2)
        assert (cause in result.stderr, result.stdout) == (True, ""), name
    assert "no report given" in volproc.run("scaling", status=2).stderr


@pytest.fixture
def study(volproc):
    def run(*words, status=0):
        changes = {"PATH": f"{volproc.binary.parent}:{os.environ['PATH']}"}
        process = Process(
            [str(SCRIPTS / "scaling-study"), "--backend", volproc.backend, *words],
            volproc.folder,
            volproc.environment(changes),
            None,
        )
        volproc.processes.append(process)
        return process.wait(status)

    return run


def real_flags(rows):
    return {flag for row in rows for flag in row["flags"].split()} - {"shared-gpu"}


def test_a_weak_study_makes_its_inputs_and_can_be_drawn(study):
    result = study("--weak", "--ranks=2,1", "--repeats=1", "--shape=4,16,16", "--folder=my study")
    assert "Weak scaling against 1 rank" in result.stdout
    rows = parse(Path("my study/scaling.csv").read_text())
    assert (column(rows, "ranks"), real_flags(rows)) == ([1, 2], set())
    (output,) = json.loads(Path("my study/ranks2-run1.json").read_text())["outputs"]
    assert output["input_shape"] == [8, 16, 16]
    assert not [*Path("my study").glob("*.h5*")]

    pytest.importorskip("matplotlib", reason="drawing needs matplotlib")
    plot = [sys.executable, SCRIPTS / "plot_scaling.py", "my study/scaling.csv", "plot.svg"]
    subprocess.run([*plot, "--title", "$1 a rank$"], check=True, timeout=TIMEOUT)
    drawn = Path("plot.svg").read_text()
    assert all(f"<!-- {text} -->" in drawn for text in ("$1 a rank$", "ideal", "read", "100%"))


def test_a_strong_study_of_a_given_job_and_input(volproc, study):
    write_dataset("scan.h5", random_data((6, 8, 8)), "/frames")
    name = volproc.write_job(job([{"op": "sum", "axis": 0}], {"file": "x", "dataset": "/frames"}))
    study("--ranks=1,2", "--repeats=2", "--job", name, "--input=scan.h5", "--folder=study")
    rows = parse(Path("study/scaling.csv").read_text())
    assert (column(rows, "runs"), real_flags(rows)) == ([2, 2], set())
    assert json.loads(Path(rows[1]["report"]).read_text())["outputs"][0]["shape"] == [8, 8]
    assert Path("scan.h5").exists()


def test_a_bad_study_says_why(study):
    write_dataset("used/phantom.h5", [1])
    causes = {
        ("--ranks=1,x",): "--ranks takes a list",
        ("--weak", "--input=a.h5"): "put {ranks} in --input",
        ("--folder=used",): "is not empty",
        ("--job=absent.toml",): "no job file",
    }
    for words, cause in causes.items():
        assert cause in study(*words, status=2).stderr
    assert "absent.h5" in study("--input=absent.h5", status=1).stderr
