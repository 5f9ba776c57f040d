"""An input to fill, and a way to run steps on it."""

import contextlib

import h5py
import pytest

from harness import job


@pytest.fixture
def source(volproc):
    """in.h5, open for the test to fill."""
    with h5py.File("in.h5", "w") as file:
        yield file


@pytest.fixture
def run(volproc, source):
    """Runs steps on in.h5. Returns the output, open, and the warnings."""
    with contextlib.ExitStack() as stack:

        def run(*steps, file="in.h5", at="/data", ranks=1, input=None, **output):
            source.close()
            name = output.setdefault("name", f"out{next(volproc.numbers)}.h5")
            output |= {"name": None, "file": name}
            input = {"file": file, "dataset": at, **(input or {})}
            warnings = volproc.run(job(steps, input, output), ranks=ranks).stderr
            assert "HDF5-DIAG" not in warnings
            return stack.enter_context(h5py.File(name)), warnings

        yield run
