"""Makes one call go wrong on one rank, by preloading faults.c."""

import re
from pathlib import Path

from preload import library

MARKER = Path("fault.fired")


def fault(rank, action="fail", **choice):
    """A run's environment. `choice`: list, site, or call with file, worker, skip."""
    settings = {"rank": rank, "action": action, **choice}
    return {
        "LD_PRELOAD": library("faults"),
        **{f"FAULT_{key.upper()}": v for key, v in settings.items()},
    }


def errors(result):
    assert "HDF5-DIAG" not in result.stderr
    return re.findall(r"^volproc: error: (.*)", result.stderr, re.MULTILINE)


def only_error(result):
    """The one message that a failed run may print."""
    assert len(errors(result)) == 1, result.stderr
    return errors(result)[0]
