"""Fixtures for the library that lies beside the binary, and for the Python package over it."""

import importlib
import os
import sys
import textwrap
from pathlib import Path

import pytest

from harness import REPOSITORY, Volproc, is_sanitized


@pytest.fixture(scope="session")
def shared_library(binary):
    path = binary.with_name("libvolproc.so")
    if not path.exists():
        pytest.skip("needs libvolproc.so beside the binary")
    return path


@pytest.fixture(scope="session")
def package_environment(shared_library):
    if is_sanitized(shared_library):
        pytest.skip("Python cannot load a sanitized library")
    if not (REPOSITORY / "python").is_dir():
        pytest.skip("needs the source of the Python package")
    return {"VOLPROC_LIBRARY": str(shared_library), "PYTHONPATH": str(REPOSITORY / "python")}


@pytest.fixture(scope="session")
def package(package_environment):
    """The package in this process. It must run no job here, since that would start MPI."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOLPROC_LIBRARY", package_environment["VOLPROC_LIBRARY"])
        patch.syspath_prepend(package_environment["PYTHONPATH"])
        return importlib.import_module("volproc")


class Python(Volproc):
    """Runs Python, with the package, in place of the binary."""

    def script(self, text, **options):
        """The script finds `volproc` imported, and RUN set to the [run] table under test."""
        start = f"import volproc\nRUN = {{'backend': '{self.backend}'}}\n"
        (self.folder / "script.py").write_text(start + textwrap.dedent(text))
        return self.run("script.py", report=False, **options)

    def command(self, *arguments, **options):
        return self.run("-m", "volproc", *arguments, report=False, **options)


@pytest.fixture
def python(package_environment, backend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in package_environment.items():
        monkeypatch.setenv(name, value, prepend=os.pathsep if name == "PYTHONPATH" else None)
    with Python(Path(sys.executable), backend, tmp_path) as runner:
        yield runner
