"""Makes one call go wrong on one rank, by preloading faults.c."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

MARKER = Path("fault.fired")


def build_library(folder, name="faults"):
    if not shutil.which("cc"):
        pytest.skip(f"needs a C compiler to build {name}.c")
    library = folder / f"{name}.so"
    source = Path(__file__).with_name(f"{name}.c")
    # At -O2 the wrappers end in tail calls, so LeakSanitizer still sees who allocated.
    flags = ["-shared", "-fPIC", "-O2", "-U_FORTIFY_SOURCE", "-pthread"]
    subprocess.run(["cc", *flags, source, "-o", library, "-ldl"], check=True)
    return library


def fault(library, rank, action="fail", **choice):
    """A run's environment. `choice`: list, site, or call with file, worker, skip."""
    settings = {"rank": rank, "action": action, **choice}
    return {"LD_PRELOAD": library, **{f"FAULT_{key.upper()}": v for key, v in settings.items()}}


def errors(result):
    assert "HDF5-DIAG" not in result.stderr
    return re.findall(r"^volproc: error: (.*)", result.stderr, re.MULTILINE)


def only_error(result):
    """The one message that a failed run may print."""
    assert len(errors(result)) == 1, result.stderr
    return errors(result)[0]
