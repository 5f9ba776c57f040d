"""What volproc sets in the environment, and what it does when it cannot print."""

import errno
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose

DATA = random_data((6, 7, 8))
FLIP = job([{"op": "flip", "axis": 0}])
# The harness tunes Open MPI itself, which would hide what volproc does.
UNTUNED = dict.fromkeys(
    ["OMPI_MCA_pml", "OMPI_MCA_btl", "OMPI_MCA_ess_singleton_isolated", "HWLOC_COMPONENTS"]
)
# Open MPI then prints each parameter that is not at its default, and where it was set.
SHOW_PARAMETERS = {"OMPI_MCA_mpi_show_mca_params": "file,enviro"}


@pytest.fixture(autouse=True)
def input_file(volproc):
    write_dataset("in.h5", DATA)


def configure(site="", user=""):
    """The environment of a run whose Open MPI has these configuration files."""
    for name, text in [("etc/openmpi-mca-params.conf", site), (".openmpi/mca-params.conf", user)]:
        Path(name).parent.mkdir()
        Path(name).write_text(text + "\n")
    return (
        UNTUNED | SHOW_PARAMETERS | {"OPAL_SYSCONFDIR": Path("etc").resolve(), "HOME": Path.cwd()}
    )


def parameter(result, name):
    found = re.search(rf"\] {name}=(\S*)", result.stderr)
    return found and found[1]


@pytest.mark.parametrize(
    ("site", "user", "expected"),
    [
        ("# pml = cm", "", "ob1"),
        ("pml = ^ucx\nbtl = ^uct,openib,ofi", "", "ob1"),
        ("pml = ob1,cm", "", "ob1"),
        ("pml = ^ucx\npml_ob1_priority = 99", "", "^ucx"),
        ("pml = ^ucx\nmtl = psm2", "", "^ucx"),
        ("pml = ^ucx", "  btl=self,tcp  ", "^ucx"),
        ("pml = ^ucx\nbtl = ^vader,sm,uct,openib,ofi", "", "^ucx"),
    ],
)
def test_ob1_is_chosen_only_where_the_configuration_allows_it(volproc, site, user, expected):
    assert parameter(volproc.run(FLIP, env=configure(site, user)), "pml") == expected
    assert_same_bits(read_dataset("out.h5"), DATA[::-1])


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_site_that_allows_only_ucx_can_run(volproc, ranks):
    site = "pml = ucx\nbtl = ^self,vader,sm,tcp,uct,openib,ofi\n"
    environment = configure(site) | {"UCX_TLS": "self,posix"}
    # Open MPI otherwise uses UCX only where it finds a fast network.
    environment |= dict.fromkeys(
        ["OMPI_MCA_opal_common_ucx_tls", "OMPI_MCA_opal_common_ucx_devices"], "any"
    )
    forced = environment | {"OMPI_MCA_pml": "ucx"}
    if volproc.run("synth", "probe.h5", "--shape=2,2,2", env=forced, status=None).status:
        pytest.skip("needs an Open MPI that can use UCX")
    assert parameter(volproc.run(FLIP, ranks=ranks, env=environment), "pml") == "ucx"
    assert_same_bits(read_dataset("out.h5"), DATA[::-1])


def test_a_file_of_the_users_choice_is_not_overridden(volproc):
    Path("mine.conf").write_text("pml = ^ucx\n")
    chosen = {"OMPI_MCA_mca_base_param_files": Path("mine.conf").resolve()}
    assert parameter(volproc.run(FLIP, env=configure() | chosen), "pml") == "^ucx"


def test_runs_without_a_launcher_share_no_temporary_folder(volproc):
    """In a shared one, a run that ends removes the folder from under a run that starts."""
    temporary = Path("tmp").resolve()
    temporary.mkdir()
    environment = UNTUNED | {"TMPDIR": temporary, "OMPI_MCA_orte_tmpdir_base": temporary}
    runs = []
    for gate in (Path("gate0"), Path("gate1")):
        held = interpose("fetch */in.h5", gate=gate.name)
        runs.append(volproc.start(FLIP, "--set", f"output.file={gate}.h5", env=environment | held))
        runs[-1].wait_until(gate.exists)
    assert [folder.name.split(".")[0] for folder in temporary.iterdir()] == ["volproc"] * 2
    for number, run in enumerate(runs):
        os.remove(f"gate{number}")
        run.wait()
    assert not list(temporary.iterdir())


def test_a_closed_pipe_leaves_no_temporary_folder(volproc):
    """As when the summary is piped into a program that has ended."""
    temporary = Path("tmp").resolve()
    temporary.mkdir()
    environment = UNTUNED | {"TMPDIR": temporary, "OMPI_MCA_orte_tmpdir_base": temporary}
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        volproc.run(FLIP, env=environment, stdout=pipe, status=-signal.SIGPIPE)
    assert not list(temporary.iterdir())
    assert_same_bits(read_dataset("out.h5"), DATA[::-1])


PRINTING_COMMANDS = [
    ["job.toml"],
    ["--help"],
    ["--version"],
    ["plan", "job.toml"],
    ["plan", "--json", "job.toml"],
    ["info", "in.h5"],
    ["synth", "phantom.h5", "--shape=4,4,4"],
    ["bench", "--backend=cpu", "--shape=8,8,8", "--repeats=1", "--only=flip"],
    ["bench", "--backend=cpu", "--shape=8,8,8", "--repeats=1", "--json"],
    ["scaling", "report.json"],
]


@pytest.mark.parametrize("words", PRINTING_COMMANDS, ids=" ".join)
def test_a_full_standard_output_gets_its_cause(volproc, words):
    volproc.write_job(FLIP, "job.toml")
    if "report.json" in words:
        volproc.run("job.toml", "--report", "report.json")
    with open("/dev/full", "w") as full:
        result = volproc.run(*words, stdout=full, status=1, report=False)
    assert result.stderr.count("error: ") == 1
    assert f"standard output: {os.strerror(errno.ENOSPC)}" in result.stderr


def test_a_closed_standard_output_gets_its_cause_and_costs_no_data(volproc):
    closing = ("sh", "-c", 'exec "$@" >&-', "-")
    result = volproc.run(FLIP, wrapper=closing, stdout=subprocess.DEVNULL, status=1)
    assert f"standard output: {os.strerror(errno.EBADF)}" in result.stderr
    assert_same_bits(read_dataset("out.h5"), DATA[::-1])


def test_no_library_is_loaded_from_the_working_directory(volproc):
    Path("libm.so.6").write_text("A file of this name among someone's data.")
    volproc.run(FLIP)
    assert_same_bits(read_dataset("out.h5"), DATA[::-1])
