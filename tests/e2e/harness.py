"""Writes inputs and jobs, runs volproc on them, and reads what it made.

def test_flip(volproc):
    write_dataset("in.h5", data)
    result = volproc.run(job([{"op": "flip", "axis": 0}]), ranks=3)
    assert_same_bits(read_dataset("out.h5"), data[::-1])
    assert result.report["ranks"] == 3
"""

import contextlib
import ctypes.util
import functools
import itertools
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pytest

from preload import library

REPOSITORY = Path(__file__).resolve().parents[2]
DATA_FOLDER = Path(os.environ.get("VOLPROC_TEST_DATA", REPOSITORY.parent / "shared/data")).resolve()
TIMEOUT = float(os.environ.get("VOLPROC_TEST_TIMEOUT", 120))

# The caller's environment wins over these.
DEFAULT_ENVIRONMENT = {
    # Any number of ranks on one machine, also in a container, under Open MPI 4 or 5.
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    # Probing for fabrics and devices, and a lone rank's daemon, are most of a start.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_ess_singleton_isolated": "1",
    "HWLOC_COMPONENTS": "-gl,-opencl,-pci,-linuxio,-x86",
    "HWLOC_PLUGINS_PATH": "/nonexistent",
    # Open MPI would load these components, and then not use them.
    "OMPI_MCA_coll": "^adapt,han,inter,monitoring,sm,sync",
    "OMPI_MCA_errmgr": "^default_tool",
    "OMPI_MCA_osc": "^monitoring,pt2pt,rdma,ucx",
    "OMPI_MCA_schizo": "^flux,jsm",
    "OMPI_MCA_shmem": "^posix,sysv",
    "OMPI_MCA_state": "^novm,tool",
    "ASAN_OPTIONS": "exitcode=99:malloc_context_size=8"
    ":allocator_may_return_null=1:verify_asan_link_order=0"
    f":suppressions='{Path(__file__).with_name('asan.supp')}':print_suppressions=0",
    "LSAN_OPTIONS": f"suppressions='{Path(__file__).with_name('lsan.supp')}':print_suppressions=0",
    "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
}
WRAPPER = shlex.split(os.environ.get("VOLPROC_TEST_WRAPPER", ""))
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|: runtime error: ")
SUBCOMMANDS = ("plan", "info", "synth", "bench", "scaling")


def real_file(name):
    """The path of a file written by another program. Skips the test where it is absent."""
    if not (DATA_FOLDER / name).exists():
        pytest.skip(f"{name} is not here: set VOLPROC_TEST_DATA to the folder of real files")
    return DATA_FOLDER / name


def need_hdf5plugin():
    return pytest.importorskip("hdf5plugin", reason="h5py needs hdf5plugin for this codec")


def write_dataset(file, data, dataset="/data", attrs=None, **options):
    """Adds a dataset to a new or existing file. Options are h5py's: chunks, compression..."""
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(file, "a") as handle:
        handle.create_dataset(dataset, data=data, **options).attrs.update(attrs or {})


def read_dataset(file, dataset="/data"):
    with h5py.File(file, "r") as handle:
        return handle[dataset][...]


def random_data(shape, dtype="float32", seed=0):
    """Noise: over an integer type's whole range, or between -100 and 100."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind == "f":
        return rng.uniform(-100, 100, shape).astype(dtype)
    limits = np.iinfo(dtype)
    native = dtype.newbyteorder("=")
    return rng.integers(limits.min, limits.max, shape, native, endpoint=True).astype(dtype)


def assert_same_bits(actual, expected, label=""):
    """Same shape, type and bits, NaN and the sign of zero included. Byte order may differ."""
    actual, expected = (
        np.asarray(array, array.dtype.newbyteorder("="), order="C") for array in (actual, expected)
    )
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), label
    bits = f"u{actual.itemsize}"
    differs = actual.view(bits) != expected.view(bits)
    if differs.any():
        wrong = np.argwhere(differs)
        at = tuple(wrong[0].tolist())
        raise AssertionError(
            f"{label}: {len(wrong)} of {actual.size} voxels differ, "
            f"first at {at}: {actual[at]}, expected {expected[at]}"
        )


def job(steps=(), input="in.h5", output="out.h5", **tables):
    """A job as a dict. `input` and `output` are file names or whole tables."""
    input = input if isinstance(input, dict) else {"file": input, "dataset": "/data"}
    output = output if isinstance(output, dict) else {"file": output}
    return {"input": input, "step": list(steps), "output": output, **tables}


def toml_value(value):
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return "{" + ", ".join(toml_pairs(value)) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    if isinstance(value, float):
        return repr(value)
    return json.dumps(str(value) if isinstance(value, Path) else value, ensure_ascii=False)


def toml_key(key):
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else toml_value(key)


def toml_pairs(table):
    return [f"{toml_key(k)} = {toml_value(v)}" for k, v in table.items() if v is not None]


def toml_text(tables):
    """A job's dict as TOML. Keys whose value is None are left out."""
    lines = []
    for name, content in tables.items():
        if isinstance(content, list):
            sections = [(f"[[{name}]]", table) for table in content]
        elif name == "source":
            sections = [(f"[source.{toml_key(key)}]", table) for key, table in content.items()]
        else:
            sections = [(f"[{name}]", content)]
        for header, table in sections:
            lines += [header, *toml_pairs(table), ""]
    return "\n".join(lines)


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    report: dict | None

    @property
    def outputs(self):
        """The report's outputs by file name."""
        return {output["file"]: output for output in self.report["outputs"]}


def read_back(stream):
    return os.pread(stream.fileno(), os.fstat(stream.fileno()).st_size, 0).decode(errors="replace")


class Process:
    """A running volproc, or the mpirun that started its ranks."""

    def __init__(self, command, folder, environment, report, **options):
        self.command, self.report = command, report
        self.stdout, self.stderr = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        # Launchers that start and end at once race over a shared session folder.
        self.session = tempfile.TemporaryDirectory(prefix="mpi", ignore_cleanup_errors=True)
        environment = {"OMPI_MCA_orte_tmpdir_base": self.session.name, **environment}
        streams = {"stdin": subprocess.DEVNULL, "stdout": self.stdout, "stderr": self.stderr}
        self.popen = subprocess.Popen(command, cwd=folder, env=environment, **(streams | options))

    def running(self):
        return self.popen.poll() is None

    def rank_pids(self):
        """The ranks that have started so far: mpirun's children, or the lone process."""
        if "mpirun" not in self.command:
            return [self.popen.pid]
        pids = []
        for status in Path("/proc").glob("[0-9]*/status"):
            with contextlib.suppress(OSError):
                if f"\nPPid:\t{self.popen.pid}\n" in status.read_text():
                    pids.append(int(status.parent.name))
        return sorted(pids)

    def send_signal(self, number):
        self.popen.send_signal(number)

    def kill(self):
        """SIGKILL for the ranks and their launcher."""
        if self.running():
            for pid in self.rank_pids():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self.popen.kill()
            self.popen.wait()

    def wait_until(self, condition, timeout=TIMEOUT):
        """Returns once condition() holds. Fails if the process ends first."""
        deadline = time.monotonic() + timeout
        while not condition():
            assert self.running(), f"ended before the condition held:\n{read_back(self.stderr)}"
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.005)

    def wait(self, status=0, timeout=TIMEOUT):
        """Fails on a hang, a sanitizer's report, or another exit status (None takes any)."""
        try:
            self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            pytest.fail(f"still running after {timeout} s:\n{read_back(self.stderr)}")
        stdout, stderr = read_back(self.stdout), read_back(self.stderr)
        actual = self.popen.returncode
        if SANITIZER_REPORT.search(stderr) or status not in (None, actual):
            command = " ".join(self.command)[:300]
            printed = (stdout[:3000] if WRAPPER else "") + stderr[-6000:]
            raise AssertionError(f"{command}\nexit {actual}, expected {status}:\n{printed}")
        has_report = self.report and self.report.exists()
        report = json.loads(self.report.read_text()) if has_report else None
        return Result(actual, stdout, stderr, report)

    def close(self):
        self.kill()
        self.stdout.close()
        self.stderr.close()
        self.session.cleanup()


@functools.cache
def is_sanitized(binary):
    return b"__asan_init" in Path(binary).read_bytes()


@functools.cache
def leak_libraries():
    # MPI_Finalize would unload PMIx, and then its leaks have no name to suppress them by.
    return f"{library('mpi_leaks')} {ctypes.util.find_library('pmix') or ''}"


class Volproc(contextlib.AbstractContextManager):
    """Runs one binary on one back end, with `folder` as its working directory."""

    def __init__(self, binary, backend, folder):
        self.binary, self.backend, self.folder = binary, backend, folder
        self.numbers = itertools.count()
        self.processes = []

    def __exit__(self, *_):
        for process in self.processes:
            process.close()

    def write_job(self, tables, name=None):
        """Writes a job that runs on the back end under test, and returns its name."""
        name = name or f"job{next(self.numbers)}.toml"
        tables = tables | {"run": {"backend": self.backend, **tables.get("run", {})}}
        (self.folder / name).write_text(toml_text(tables), encoding="utf-8")
        return name

    def environment(self, changes=None):
        """A run's environment. A change to None removes the variable."""
        merged = DEFAULT_ENVIRONMENT | dict(os.environ) | {"VOLPROC_POISON": "1"} | (changes or {})
        if is_sanitized(self.binary):
            merged["LD_PRELOAD"] = f"{merged.get('LD_PRELOAD') or ''} {leak_libraries()}".strip()
        return {name: str(value) for name, value in merged.items() if value is not None}

    def start(self, *arguments, ranks=1, env=None, wrapper=(), report=True, **options):
        """Starts volproc. A dict among the arguments is written out as a job file.

        One rank runs without mpirun. `wrapper` goes before the binary on each rank. A run of jobs
        gets a --report unless `report` is false. Other options go to subprocess.Popen.
        """
        words = [self.write_job(a) if isinstance(a, dict) else str(a) for a in arguments]
        report_path = None
        if report and words and words[0] not in SUBCOMMANDS and "--report" not in words:
            report_path = self.folder / f"report{next(self.numbers)}.json"
            at = words[0] == "convert"
            words[at:at] = ["--report", str(report_path)]
        launcher = ["mpirun", "-np", str(ranks)] if ranks > 1 else []
        command = [*launcher, *map(str, wrapper), *WRAPPER, str(self.binary), *words]
        process = Process(command, self.folder, self.environment(env), report_path, **options)
        self.processes.append(process)
        return process

    def run(self, *arguments, status=0, timeout=TIMEOUT, env=None, **options):
        """start(), then wait() for this exit status."""
        # mpirun otherwise sleeps for a second after a rank exits with anything but 0.
        env = {"OMPI_MCA_odls_base_sigkill_timeout": "0", **(env or {})}
        return self.start(*arguments, env=env, **options).wait(status, timeout)
