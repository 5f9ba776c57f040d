"""The library inside a C program that has an MPI and an HDF5 of its own. host.c has the checks."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import (
    REPOSITORY,
    Volproc,
    assert_same_bits,
    is_sanitized,
    job,
    need_hdf5plugin,
    random_data,
    read_dataset,
    write_dataset,
)


def build_host(library, folder):
    packages = ["pkg-config", "--cflags", "--libs", "hdf5-openmpi", "jansson", "libtiff-4"]
    if not shutil.which("mpicc") or not shutil.which("pkg-config"):
        pytest.skip("needs mpicc and pkg-config")
    found = subprocess.run(packages, capture_output=True, text=True)
    if found.returncode or not (REPOSITORY / "include").is_dir():
        pytest.skip("needs include/volproc.h, and Debian's headers of HDF5, Jansson and libtiff")
    flags = [f"-I{REPOSITORY}/include", library, f"-Wl,-rpath,{library.parent}"]
    flags += ["-fsanitize=address,undefined"] * is_sanitized(library)
    source = Path(__file__).with_name("host.c")
    command = ["mpicc", source, "-o", folder / "host", *flags, *found.stdout.split()]
    subprocess.run(command, check=True)
    return folder / "host"


def test_host_keeps_its_mpi_hdf5_signals_and_environment(shared_library, backend, tmp_path):
    need_hdf5plugin()
    zarr = pytest.importorskip("zarr")
    data = random_data((40, 50, 60))
    write_dataset(tmp_path / "in.h5", data)
    steps = [{"op": "flip", "axis": 0}, {"op": "function", "call": "late", "args": {"gain": 2.0}}]
    output = {"file": "out.h5", "chunks": [1, 50, 60]}
    budgets = {"host_memory": "160KiB", "device_memory": "160KiB", "threads": 1}
    with Volproc(build_host(shared_library, tmp_path), backend, tmp_path) as host:
        host.write_job(job(steps, output=output, run=budgets), "job.toml")
        result = host.run(
            ranks=3, env={"BACKEND": f"run.backend={backend}", "OMPI_MCA_fcoll": None}
        )
    assert result.stdout == result.stderr == ""
    for name in "out.h5", "packed.h5", "together.h5":
        assert_same_bits(read_dataset(tmp_path / name), data[::-1], name)
    assert_same_bits(zarr.open_array(tmp_path / "out.zarr")[...], data[::-1])
    assert_same_bits(read_dataset(tmp_path / "later.h5"), data[::-1].astype("float16"))
