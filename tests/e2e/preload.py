"""Builds the C files beside this one into libraries for LD_PRELOAD."""

import atexit
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


@functools.cache
def library(name):
    """The path of NAME.c as a library, which lasts as long as this process."""
    if not shutil.which("cc"):
        pytest.skip(f"needs a C compiler to build {name}.c")
    folder = tempfile.mkdtemp(prefix=name)
    atexit.register(shutil.rmtree, folder)
    source, built = Path(__file__).with_name(f"{name}.c"), f"{folder}/{name}.so"
    # At -O2 the wrappers end in tail calls, so LeakSanitizer still sees who allocated.
    flags = ["-shared", "-fPIC", "-O2", "-U_FORTIFY_SOURCE", "-pthread"]
    subprocess.run(["cc", *flags, source, "-o", built, "-ldl"], check=True)
    return built
