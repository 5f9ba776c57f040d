"""What `cmake --install` and CPack give, used away from the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import ndimage

from harness import (
    REPOSITORY,
    SUBCOMMANDS,
    Volproc,
    is_sanitized,
    random_data,
    read_dataset,
    write_dataset,
)

INSTALLED = [
    "bin/volproc",
    "share/man/man1/volproc.1",
    "share/bash-completion/completions/volproc",
    "include/volproc.h",
    "share/volproc/jobs/example.toml",
    "share/volproc/slurm/volproc.sbatch",
    "share/doc/volproc/LICENSE",
]


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def build(binary):
    if not (binary.parent / "CPackConfig.cmake").exists() or is_sanitized(binary):
        pytest.skip("needs the CMake build folder of an unsanitized binary")
    return binary.parent


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", build, "--prefix", folder)
    return folder


def check_installation(prefix, backend, folder):
    assert [name for name in INSTALLED if not (prefix / name).is_file()] == []
    with Volproc(prefix / "bin/volproc", backend, folder) as installed:
        installed.run("synth", "phantom.h5", "--shape", "20,30,40")
        result = installed.run(prefix / "share/volproc/jobs/example.toml", ranks=2)
    with h5py.File(folder / "result.h5") as file:
        assert list(file["data"].shape) == result.outputs["result.h5"]["shape"]
        assert file["data"][...].std() > 0
    check_python_package(prefix / "lib/python3/dist-packages")


def check_python_package(folder):
    """It must find the library by itself."""
    script = (
        "import numpy, volproc\n"
        "flipped = volproc.apply(numpy.arange(3), {'op': 'flip', 'axis': 0})\n"
        "print(volproc.__path__[0], flipped)"
    )
    env = os.environ | {"PYTHONPATH": str(folder), "VOLPROC_LIBRARY": ""}
    printed = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert printed == f"{folder}/volproc [2 1 0]\n"


def test_installed_program_runs_the_example(prefix, backend, tmp_path):
    check_installation(prefix, backend, tmp_path)


def test_debian_package_runs_the_example(build, backend, tmp_path):
    if not shutil.which("dpkg-shlibdeps") or "conda" in (build / "CMakeCache.txt").read_text():
        pytest.skip("a .deb needs dpkg-dev, and a build against Debian's libraries")
    output_of("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("volproc_*.deb")
    (tarball,) = tmp_path.glob("volproc-*.tar.gz")
    assert "libhdf5-openmpi" in output_of("dpkg-deb", "--field", package, "Depends")
    assert "/bin/volproc\n" in output_of("tar", "-tf", tarball)
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    check_installation(tmp_path / "root/usr", backend, tmp_path)


@pytest.mark.parametrize(("chosen", "expected"), [(None, {"75", "80", "90"}), ("86", {"86"})])
def test_first_configure_needs_no_option(build, tmp_path, monkeypatch, chosen, expected):
    if ".cu" not in (build / "compile_commands.json").read_text():
        pytest.skip("needs a build with CUDA")
    monkeypatch.delenv("CUDAARCHS", raising=False)
    if chosen:
        monkeypatch.setenv("CUDAARCHS", chosen)
    output_of("cmake", "-S", REPOSITORY, "-B", tmp_path)
    commands = (tmp_path / "compile_commands.json").read_text()
    assert expected <= set(re.findall(r"\bsm_(\d+)", commands))


def test_man_page_names_every_option(prefix):
    page = (prefix / INSTALLED[1]).read_text().replace("\\-", "-")
    for command in ([], *([name] for name in ("convert", *SUBCOMMANDS))):
        help_text = output_of(prefix / "bin/volproc", *command, "--help")
        options = re.findall(r"^ +(--[a-z-]+)", help_text, re.MULTILINE)
        assert options
        assert [option for option in options if option not in page] == []


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--ov", "--overwrite"),
        ("plan --js", "--json"),
        ("conv", "convert"),
        ("convert --sk", "--skip-existing"),
        ("sc", "scaling scan.toml"),
        ("synth --compression b", "bitshuffle-lz4"),
        ("bench --backend c", "cuda cpu"),
    ],
)
def test_completion(prefix, tmp_path, monkeypatch, words, expected):
    monkeypatch.chdir(tmp_path)
    Path("scan.toml").touch()
    Path("scan.h5").touch()
    script = (
        f'. "$0/{INSTALLED[2]}"; COMP_WORDS=(volproc {words}); COMP_CWORD={len(words.split())}; '
        '_volproc "$0/bin/volproc"; echo "${COMPREPLY[@]}"'
    )
    assert output_of("bash", "-c", script, prefix).strip() == expected


@pytest.mark.parametrize("tool", ["cmake", "pkg-config"])
def test_example_builds_against_the_installed_library(prefix, backend, tmp_path, monkeypatch, tool):
    source = prefix / "share/volproc/examples"
    (library,) = prefix.glob("**/libvolproc.so.*.*.*")
    if tool == "cmake":
        output_of("cmake", "-S", source, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
        output_of("cmake", "--build", tmp_path)
    else:
        monkeypatch.setenv("PKG_CONFIG_PATH", str(library.parent / "pkgconfig"))
        flags = shlex.split(output_of("pkg-config", "--cflags", "--libs", "volproc"))
        flags += ["-std=c99", "-Wall", "-Wextra", "-Werror", f"-Wl,-rpath,{library.parent}"]
        output_of("cc", source / "rotate.c", "-o", tmp_path / "rotate", *flags)
    data = random_data((5, 20, 30))
    write_dataset(tmp_path / "in.h5", data)
    with Volproc(tmp_path / "rotate", backend, tmp_path) as example:
        printed = example.run("in.h5", "out.h5", report=False, ranks=2 if tool == "cmake" else 1)
        refusal = example.run("in.h5", "out.h5", report=False, status=2)
    expected = -ndimage.rotate(data, 30, axes=(1, 2), reshape=False, order=1)
    np.testing.assert_allclose(read_dataset(tmp_path / "out.h5"), expected, atol=1e-2)
    assert "-3 -6\n-2 -5\n-1 -4\n" in printed.stdout
    assert "out.h5" in refusal.stderr


def test_library_exports_only_its_header(prefix):
    (library,) = prefix.glob("**/libvolproc.so.*.*.*")
    header = (prefix / "include/volproc.h").read_text()
    declared = re.findall(r"^\w.*\b(volproc_\w+)\(", header, re.MULTILINE)
    exported = output_of("nm", "--dynamic", "--defined-only", "--format=posix", library)
    assert "volproc_run" in declared
    assert sorted(line.split()[0] for line in exported.splitlines()) == sorted(declared)


def test_configuring_names_all_missing_packages(build, tmp_path):
    absent = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("MPI", "HDF5", "TIFF")]
    command = ["cmake", "-S", REPOSITORY, "-B", tmp_path, *absent]
    printed = subprocess.run(command, capture_output=True, text=True).stderr
    assert "apt-get install libopenmpi-dev libtiff-dev libhdf5-openmpi-dev\n" in printed
