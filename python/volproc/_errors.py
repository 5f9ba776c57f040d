"""The exceptions and the warning that volproc raises."""

from typing import Any


class Error(Exception):
    """The base of volproc's exceptions. Its message gives the cause, and then a remedy."""

    __module__ = "volproc"
    report: dict[str, Any] | None = None
    """The report of a run that got as far as making one."""


class Failed(Error):
    """Something failed during the work. What was finished is kept for the next run."""

    __module__ = "volproc"


class Refused(Error):
    """The job or an argument is wrong, and no work was done."""

    __module__ = "volproc"


class Stopped(Error):
    """The run was stopped in order, as by Ctrl-C. The same job continues it."""

    __module__ = "volproc"


class VolprocWarning(UserWarning):
    """The work goes on, but the user should know."""

    __module__ = "volproc"


ERROR_OF_STATUS: dict[int, type[Error]] = {1: Failed, 2: Refused, 75: Stopped}
