"""A real one-node Slurm. It has its own network and process namespaces, so it meets no other
Slurm, and all of its processes end with it. Its GPUs are stand-ins, which Slurm only deals out.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

from harness import TIMEOUT

PROGRAMS = ("munged", "mungekey", "slurmctld", "slurmd", "sbatch", "ip", "unshare", "nsenter")
UNSHARE = ("unshare", "--net", "--pid", "--mount-proc", "--kill-child")
GPUS = 4

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={node}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={state}/munge.socket
StateSaveLocation={state}
SlurmdSpoolDir={state}
TmpFS={state}
SlurmctldPidFile={state}/slurmctld.pid
SlurmdPidFile={state}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MailProg=/bin/true
GresTypes=gpu
NodeName={node} NodeAddr=127.0.0.1 CPUs=32 Gres=gpu:{gpus}
PartitionName=main Nodes=ALL Default=YES State=UP
"""

# The namespaces' first process. It ends when its standard input closes, also if pytest is killed.
START = """\
set -e
ip link set lo up
ip address add 127.0.0.2/8 dev lo # getaddrinfo wants an address besides 127.0.0.1.
mungekey --create --keyfile=munge.key
munged --force --key-file=$PWD/munge.key --socket=$PWD/munge.socket --pid-file=$PWD/munged.pid \\
  --log-file=$PWD/munged.log --seed-file=$PWD/munge.seed
slurmctld -D -c &
slurmd -D &
echo started
read -r
"""


def obstacle():
    """Why no cluster can start here, or None."""
    if os.geteuid() != 0:
        return "starting Slurm needs root"
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        return f"install slurm-wlm, munge and iproute2: no {', '.join(missing)} here"
    trial = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True, check=False)
    return f"this machine makes no namespaces: {trial.stderr}" if trial.returncode else None


class Cluster(contextlib.AbstractContextManager):
    def __init__(self, state):
        self.state = state
        node = socket.gethostname().split(".")[0]
        (state / "slurm.conf").write_text(CONFIGURATION.format(node=node, state=state, gpus=GPUS))
        (state / "gres.conf").write_text(f"Name=gpu File={state}/gpu[0-{GPUS - 1}]\n")
        for gpu in range(GPUS):
            (state / f"gpu{gpu}").symlink_to(os.devnull)
        self.settings = {
            "SLURM_CONF": str(state / "slurm.conf"),
            # These are named after job and process numbers, which clusters have in common.
            "OMPI_MCA_orte_tmpdir_base": str(state),
            "OMPI_MCA_btl_vader_backing_directory": str(state),
        }
        with open(state / "daemons.log", "w") as log:
            self.holder = subprocess.Popen(
                [*UNSHARE, "bash", "-c", START],
                cwd=state,
                env=self.environment(os.environ),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def __exit__(self, *_):
        self.holder.communicate(timeout=TIMEOUT)

    def environment(self, base):
        """`base`, without what would lead to another cluster or change how jobs are submitted."""
        foreign = ("SLURM", "SBATCH_", "SRUN_", "SQUEUE_", "CUDA_VISIBLE_DEVICES")
        return {k: v for k, v in base.items() if not k.startswith(foreign)} | self.settings

    def await_start(self):
        assert self.holder.stdout.readline(), self.log()
        self.wait_until(lambda: self.run("sinfo", "-h", "-o%t", status=None).stdout == "idle\n")

    def log(self):
        return (self.state / "daemons.log").read_text(errors="replace")[-3000:]

    def run(self, *words, env=os.environ, status=0):
        """Runs a command inside the cluster, in the working directory."""
        spaces = Path(f"/proc/{self.holder.pid}/ns")
        enter = [f"--net={spaces}/net", f"--mount={spaces}/mnt", f"--pid={spaces}/pid_for_children"]
        result = subprocess.run(
            ["nsenter", *enter, f"--wd={Path.cwd()}", *map(str, words)],
            env=self.environment(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            check=False,
        )
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    def wait_until(self, condition, pause=0.1):
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            assert time.monotonic() < deadline, f"the condition never held:\n{self.log()}"
            time.sleep(pause)

    def states(self, job):
        """Of a job, or of each task of an array."""
        listed = self.run("squeue", "--noheader", "--array", "--states=all", "-o%T", f"-j{job}")
        return listed.stdout.split()

    def await_end(self, job):
        """Returns the final states."""
        self.wait_until(lambda: not {"PENDING", "RUNNING", "COMPLETING"} & {*self.states(job)})
        return self.states(job)
