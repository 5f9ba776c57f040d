"""One job across two hosts, made of network namespaces with their own names and MPI over TCP."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import Process, assert_same_bits, job, random_data, read_dataset, write_dataset

pytestmark = pytest.mark.cluster

ADDRESSES = {"alpha": "10.77.0.1", "beta": "10.77.0.2"}


def ip(*words):
    subprocess.run(["ip", *words], check=True, capture_output=True)


@pytest.fixture
def namespaces():
    """Each host's namespace. They reach each other and nothing else."""
    if os.geteuid() != 0 or not shutil.which("ip"):
        pytest.skip("making network namespaces needs root and iproute2")
    names = {host: f"volproc-{os.getpid()}-{host}" for host in ADDRESSES}
    try:
        ip("netns", "add", names["alpha"])
    except subprocess.CalledProcessError as refusal:
        pytest.skip(f"this machine makes no network namespaces: {refusal.stderr.decode()}")
    try:
        ip("netns", "add", names["beta"])
        peer = ("peer", "name", "wire", "netns", names["beta"])
        ip("-n", names["alpha"], "link", "add", "wire", "type", "veth", *peer)
        for host, name in names.items():
            ip("-n", name, "addr", "add", f"{ADDRESSES[host]}/24", "dev", "wire")
            ip("-n", name, "link", "set", "wire", "up")
            ip("-n", name, "link", "set", "lo", "up")
        yield names
    finally:
        for name in names.values():
            subprocess.run(["ip", "netns", "delete", name], capture_output=True, check=False)


@pytest.fixture
def run_on_both(volproc, namespaces):
    # What ssh would do: enter the host at an address, and run the rest as a shell command.
    agent = volproc.folder / "enter-host"
    hosts = {ADDRESSES[host]: (host, name) for host, name in namespaces.items()}
    agent.write_text(
        f"#!{sys.executable}\nimport os, sys\nhost, name = {hosts!r}[sys.argv[1]]\n"
        "command = f'hostname {host}; ' + ' '.join(sys.argv[2:])\n"
        "os.execvp('ip', ['ip', 'netns', 'exec', name, 'unshare', '--uts', 'sh', '-c', command])\n"
    )
    agent.chmod(0o755)
    environment = volproc.environment(
        {
            "OMPI_MCA_plm": "rsh",
            "OMPI_MCA_plm_rsh_agent": agent,
            "OMPI_MCA_btl": "self,tcp",
            "OMPI_MCA_btl_tcp_if_include": "wire",
            "OMPI_MCA_oob_tcp_if_include": "wire",
        }
    )

    def run(*jobs):
        places = f"{ADDRESSES['alpha']}:2,{ADDRESSES['beta']}:3"
        launch = ["mpirun", "-np", "5", "--host", places, str(volproc.binary)]
        words = ["--report", "report.json", *map(volproc.write_job, jobs)]
        command = [str(agent), ADDRESSES["alpha"], "exec", *launch, *words]
        process = Process(command, volproc.folder, environment, Path("report.json"))
        volproc.processes.append(process)
        return process.wait()

    return run


def test_two_hosts_write_one_file(run_on_both):
    data = random_data((23, 40, 37), "uint16")
    write_dataset("in.h5", data, chunks=(1, 40, 37), compression="gzip")
    steps = [{"op": "flip", "axis": 0}, {"op": "transpose", "axes": [1, 0, 2]}]
    outputs = [
        {"file": "collective.h5", "io": "collective"},
        {"file": "direct.h5", "io": "direct"},
        {"file": "gzip.h5", "compression": "gzip", "chunks": [2, 23, 37]},
    ]
    result = run_on_both(*(job(steps, output=o, run={"host_memory": "24KiB"}) for o in outputs))

    for output in outputs:
        assert_same_bits(read_dataset(output["file"]), np.swapaxes(data[::-1], 0, 1))
    places = [(rank["host"], rank["node_rank"]) for rank in result.report["per_rank"]]
    assert places == [("alpha", 0), ("alpha", 1), ("beta", 0), ("beta", 1), ("beta", 2)]
    assert all(rank["blocks"] > 0 for rank in result.report["per_rank"])
    assert result.outputs["collective.h5"]["io"] == "collective"
    assert result.outputs["direct.h5"]["io"] == "direct"
