"""Processes large volumes on GPUs or CPUs, from file to file or in memory.

This is a thin layer over libvolproc. docs/python.md introduces it.
"""

from ._arrays import apply
from ._errors import Error, Failed, Refused, Stopped, VolprocWarning
from ._jobs import info, plan, run
from ._native import library as _library

__all__ = [
    "Error",
    "Failed",
    "Refused",
    "Stopped",
    "VolprocWarning",
    "apply",
    "info",
    "plan",
    "run",
]
__version__: str = _library.volproc_version().decode()
