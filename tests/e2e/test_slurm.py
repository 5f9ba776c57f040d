"""The scripts in slurm/, on a real one-node Slurm. Its GPUs are stand-ins, so jobs use the CPU."""

import contextlib
import csv
import json
import os
import re
import shlex
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from cases import step
from harness import REPOSITORY, assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose
from slurm_cluster import Cluster, obstacle

pytestmark = pytest.mark.cluster

GATE = "gate"
SCRIPTS = REPOSITORY / "slurm"
DATA = random_data((12, 20, 30), "uint16")
FLIP = job([step("flip", axis=0)], run={"backend": "cpu"})

# What the scripts find on PATH. Each rank notes what Slurm gave it, and becomes volproc.
STAND_IN = """\
#!/bin/sh
rank=${{OMPI_COMM_WORLD_RANK:-$SLURM_PROCID}}
echo "$CUDA_VISIBLE_DEVICES" >"gpus-$rank"
echo "$SLURM_CPUS_PER_TASK" >"cores-$rank"
[ "${{SLURM_RESTART_COUNT:-0}}" = 0 ] || unset INTERPOSE_CALL
exec {binary} "$@"
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if reason := obstacle():
        pytest.skip(reason)
    with Cluster(tmp_path_factory.mktemp("slurm")) as started:
        started.await_start()
        yield started


@pytest.fixture
def submit(volproc, cluster):
    """Runs a command that submits jobs, and returns what it prints. A dict is a job file."""
    program = volproc.folder / "bin/volproc"
    program.parent.mkdir()
    program.write_text(STAND_IN.format(binary=shlex.quote(str(volproc.binary))))
    program.chmod(0o755)

    def submit(*words, **settings):
        words = [volproc.write_job(word) if isinstance(word, dict) else word for word in words]
        path = f"{program.parent}:{os.environ['PATH']}"
        return cluster.run(
            *words, env=volproc.environment({"PATH": path} | settings)
        ).stdout.strip()

    yield submit
    cluster.run("scancel", "--me")


def sbatch(flags):
    return ["sbatch", "--parsable", *flags.split(), SCRIPTS / "volproc.sbatch"]


def logs():
    return "".join(log.read_text() for log in Path().glob("slurm-*.out"))


def report_of(number):
    return json.loads(Path(f"volproc-{number}.json").read_text())


def noted(what):
    return [note.read_text().strip() for note in sorted(Path().glob(f"{what}-?"))]


@pytest.mark.parametrize(
    ("launcher", "flags", "gpus"),
    [
        (None, "", ["0"]),
        ("srun", "--ntasks=3 --gpus-per-task=1", ["0", "1", "2"]),
        ("srun", "--ntasks=3 --gpus-per-task=0 --gres=gpu:2", ["0,1"] * 3),
        ("mpirun", "--ntasks=2 --gpus-per-task=1", ["0,1"] * 2),
        ("mpirun", "--ntasks=3 --gres=gpu:3", ["0,1,2"] * 3),
    ],
    ids=str,
)
def test_ranks_get_their_gpus_and_cores(cluster, submit, launcher, flags, gpus):
    write_dataset("in.h5", DATA)
    number = submit(*sbatch(f"{flags} --cpus-per-task=2"), FLIP, VOLPROC_LAUNCHER=launcher)
    assert cluster.await_end(number) == ["COMPLETED"], logs()
    assert_same_bits(read_dataset("out.h5"), DATA[::-1])
    assert (report_of(number)["ranks"], noted("gpus")) == (len(gpus), gpus)
    if launcher != "mpirun":
        assert noted("cores") == ["2"] * len(gpus)


def test_a_refused_job_fails_and_is_not_requeued(cluster, submit):
    assert cluster.await_end(submit(*sbatch(""), FLIP)) == ["FAILED"]
    assert "in.h5" in logs()


@pytest.mark.parametrize(
    "command",
    [[SCRIPTS / "submit-array", 3, "--parsable"], sbatch("--array=1-5:2")],
    ids=["script", "sbatch"],
)
def test_an_array_makes_each_output_once(cluster, submit, command):
    for index in range(7):
        write_dataset(f"scans/{index}.h5", DATA + index)
    batch = FLIP | {"input": {"file": "scans/*.h5"}, "output": {"file": "{stem}.h5"}}
    assert cluster.await_end(submit(*command, batch)) == ["COMPLETED"] * 3, logs()
    reports = [json.loads(path.read_text()) for path in Path().glob("volproc-*.json")]
    shards = sorted([int(output["file"][0]) for output in each["outputs"]] for each in reports)
    assert shards == [[0, 3, 6], [1, 4], [2, 5]]
    for index in range(7):
        assert_same_bits(read_dataset(f"{index}.h5"), (DATA + index)[::-1])


def rank_processes(binary):
    """The folders in /proc of the ranks that run in the working directory."""
    ranks = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "exe").samefile(binary) and (process / "cwd").samefile("."):
                ranks.append(process)
    return ranks


def send(ranks, number):
    for process in ranks:
        os.kill(int(process.name), number)


def has_pending(process, number):
    mask = (process / "status").read_text().split("ShdPnd:")[1].split()[0]
    return int(mask, 16) >> (number - 1) & 1


def held_midway():
    """Ranks that have done some work wait while the gate exists."""
    return interpose("fetch */in.h5", at=50, gate=GATE)


@pytest.fixture
def long_job(volproc):
    """A job of thousands of blocks, and its result."""
    data = random_data((256, 256, 256), "uint8")
    write_dataset("in.h5", data)
    settings = {"backend": "cpu", "threads": 1, "host_memory": "32KiB"}
    return job([step("rot90"), step("flip", axis=0)], run=settings), np.rot90(data, 1, (1, 2))[::-1]


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_warned_job_requeues_itself_and_continues(cluster, submit, binary, long_job, launcher):
    tables, expected = long_job
    number = submit(
        *sbatch("--ntasks=2"), tables, "--overwrite", VOLPROC_LAUNCHER=launcher, **held_midway()
    )
    cluster.wait_until(Path(GATE).exists)
    ranks = rank_processes(binary)
    send(ranks, signal.SIGSTOP)  # So that the warning can be seen to arrive.
    cluster.wait_until(lambda: all("stopped" in (rank / "status").read_text() for rank in ranks))
    cluster.run("scancel", "--batch", "--signal=USR1", number)  # As the time limit does.
    cluster.wait_until(lambda: all(has_pending(process, signal.SIGUSR1) for process in ranks))
    send(ranks, signal.SIGCONT)
    os.remove(GATE)
    cluster.wait_until(lambda: cluster.states(number) not in (["RUNNING"], ["COMPLETING"]))
    assert cluster.states(number) == ["PENDING"], logs()
    assert report_of(number)["outputs"][0]["status"] == "stopped"
    assert not Path("out.h5").exists()

    # Slurm would wait two minutes. It fails a job that restarts in the second in which it ended.
    cluster.run("scontrol", "update", f"JobId={number}", "StartTime=now+2")
    assert cluster.await_end(number) == ["COMPLETED"], logs()
    assert_same_bits(read_dataset("out.h5"), expected)
    assert report_of(number)["outputs"][0]["blocks_resumed"] > 0
    assert "stopped by SIGUSR1" in logs()


def test_a_cancelled_job_stops_in_order_and_stays_cancelled(cluster, submit, long_job):
    number = submit(*sbatch("--ntasks=2"), long_job[0], **held_midway())
    cluster.wait_until(Path(GATE).exists)
    cluster.run("scancel", number)
    cluster.wait_until(lambda: re.search("STEP .* CANCELLED", logs()))
    time.sleep(1)  # SIGTERM follows that line at once.
    os.remove(GATE)
    assert cluster.await_end(number) == ["CANCELLED"], logs()
    assert "stopped by SIGTERM" in logs()


def test_requeues_are_limited(cluster, submit):
    write_dataset("in.h5", DATA)
    number = submit(*sbatch(""), FLIP, "--time-limit=0", VOLPROC_MOST_REQUEUES=0)
    assert cluster.await_end(number) == ["FAILED"]
    assert "not requeued after 0 times" in logs()


def test_a_scaling_study(submit):
    options = ["--ranks=1,3", "--repeats=1", "--threads=1", "--shape=6,16,16", "--backend=cpu"]
    printed = submit(SCRIPTS / "scaling-study", "--slurm", *options, "--folder=study")
    assert "Strong scaling against 1 rank" in printed
    with open("study/scaling.csv", newline="") as file:
        rows = [(row["ranks"], row["runs"], row["flags"]) for row in csv.DictReader(file)]
    assert rows == [("1", "1", ""), ("3", "1", "")]
    assert (noted("gpus"), noted("cores")) == ([""] * 3, ["1"] * 3)
