"""What volproc.sbatch hands to srun, under versions and sites that stand-ins for Slurm imitate."""

import os
import subprocess

import pytest

from harness import REPOSITORY, TIMEOUT


def srun_environment(folder, mpi_default="none", **variables):
    programs = {
        "scontrol": f"echo 'MpiDefault              = {mpi_default}'; echo 'MpiParams = (null)'",
        "srun": "env",
        "volproc": "false",
    }
    for name, script in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    job = {"PATH": f"{folder}:{os.environ['PATH']}", "SLURM_JOB_ID": "1", "SLURM_NTASKS": "2"}
    printed = subprocess.check_output(
        ["bash", REPOSITORY / "slurm/volproc.sbatch", "job.toml"],
        env=job | variables,
        text=True,
        timeout=TIMEOUT,
    )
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
