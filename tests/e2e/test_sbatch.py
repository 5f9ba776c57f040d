"""What volproc.sbatch hands to srun, under versions and sites that stand-ins for Slurm imitate."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import REPOSITORY, TIMEOUT, random_data, write_dataset


def submit(folder, srun, arguments, mpi_default="none", **variables):
    """Runs the batch script with this shell code for srun, and returns what it prints."""
    programs = {
        "scontrol": f"echo 'MpiDefault              = {mpi_default}'; echo 'MpiParams = (null)'",
        "srun": srun,
        "volproc": "false",
    }
    for name, script in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    job = {"PATH": f"{folder}:{os.environ['PATH']}", "SLURM_JOB_ID": "1", "SLURM_NTASKS": "2"}
    return subprocess.check_output(
        ["bash", REPOSITORY / "slurm/volproc.sbatch", *arguments],
        env=job | variables,
        text=True,
        timeout=TIMEOUT,
    )


def srun_environment(folder, mpi_default="none", **variables):
    printed = submit(folder, "env", ["job.toml"], mpi_default, **variables)
    return dict(line.split("=", 1) for line in printed.splitlines())


@pytest.mark.parametrize(
    ("default", "expected"), [("none", "pmix"), ("(null)", "pmix"), ("cray_shasta", None)]
)
def test_pmix_is_chosen_only_where_the_site_has_no_default(tmp_path, default, expected):
    assert srun_environment(tmp_path, default).get("SLURM_MPI_TYPE") == expected
    assert srun_environment(tmp_path, default, SLURM_MPI_TYPE="pmi2")["SLURM_MPI_TYPE"] == "pmi2"


@pytest.mark.parametrize(("gpus", "is_kept"), [("0", False), ("1", True)])
def test_a_binding_of_no_gpus_a_task_is_dropped(tmp_path, gpus, is_kept):
    binding = {"SLURM_GPUS_PER_TASK": gpus, "SLURM_TRES_BIND": f"gres/gpu:per_task:{gpus}"}
    assert ("SLURM_TRES_BIND" in srun_environment(tmp_path, **binding)) == is_kept


def test_convert_runs_with_the_report_that_the_script_adds(volproc, tmp_path):
    data = random_data((3, 4, 5))
    write_dataset("in.h5", data)
    arguments = ["convert", "in.h5", "out.raw", "--set", "run.backend=cpu"]
    words = submit(tmp_path, 'shift 3; echo "$@"', arguments).split()
    volproc.run(*words, report=False)
    assert Path("out.raw").read_bytes() == data.tobytes()
    assert Path("volproc-1.json").exists()


def test_the_program_may_be_several_words(tmp_path):
    printed = submit(tmp_path, 'shift 2; echo "$@"', ["job.toml"], VOLPROC_PROGRAM="sh -m volproc")
    assert printed.endswith("/sh -m volproc --report volproc-1.json job.toml\n")
