"""run(), plan() and info(): what the command does with files."""

import ctypes
import os
import sys
from collections.abc import Mapping
from typing import Any

from . import _native as native
from ._errors import Refused
from ._native import encode, library
from ._session import Progress, Session
from ._steps import check_override, name_functions
from ._toml import job_text, override_text

Path = str | os.PathLike[str]
Job = Path | Mapping[str, Any]


def native_job(job: Job, overrides: Mapping[str, Any] | None, session: Session) -> native.Job:
    sets = [encode(override_text(key, value)) for key, value in (overrides or {}).items()]
    result = native.Job(sets=(ctypes.c_char_p * len(sets))(*sets), set_count=len(sets))
    if isinstance(job, Mapping):
        result.text = encode(job_text(name_functions(job, session.functions)))
    else:
        result.file = encode(os.fsdecode(job))
    for key in overrides or ():
        check_override(key, session.functions)
    return result


def use_comm(session: Session, comm: Any) -> None:
    """A handle means something only to the MPI that made it."""
    mpi = sys.modules.get("mpi4py.MPI")
    if not mpi or not isinstance(comm, mpi.Intracomm):
        raise Refused(f"comm must be an intracommunicator from mpi4py, not {comm!r:.80}")
    theirs, ours = mpi.Get_library_version().rstrip("\0"), native.mpi_version()
    if theirs != ours:
        raise Refused(
            f"mpi4py uses {theirs.splitlines()[0]:.40}, but volproc was built with "
            f"{ours.splitlines()[0]:.40}; install both with the same MPI"
        )
    library.volproc_set_comm(session.handle, comm.py2f())


def run(
    job: Job,
    set: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    comm: Any = None,
    *,
    skip_existing: bool = False,
    progress: Progress = True,
) -> dict[str, Any]:
    """Runs a job, and returns its report.

    `job` is the path of a job file, or a dict with the same tables. `set` overrides keys, as in
    {"step.1.angle": 45}. All ranks of `comm`, a communicator from mpi4py, must make the same call.
    Without one, all the ranks that were launched do. `progress` may be False, or a function that
    takes a label and the share that is done.

    Raises Refused, Failed or Stopped. After the last two, the same call continues the work.
    """
    with Session(progress) as session, session.stopping_on_interrupt():
        request = native_job(job, set, session)
        request.overwrite, request.skip_existing = overwrite, skip_existing
        if comm is not None:
            use_comm(session, comm)
        report: dict[str, Any] = session.call(library.volproc_run, request)
    return report


def plan(job: Job, set: Mapping[str, Any] | None = None, ranks: int = 1) -> dict[str, Any]:
    """Checks a job, and returns what `volproc plan --json` prints. It reads no voxel."""
    with Session() as session, session.stopping_on_interrupt():
        request = native_job(job, set, session)
        forecast: dict[str, Any] = session.call(library.volproc_plan, request, ranks)
    return forecast


def info(file: Path) -> dict[str, Any]:
    """Returns what `volproc info --json` prints about a file or folder."""
    with Session() as session, session.stopping_on_interrupt():
        contents: dict[str, Any] = session.call(library.volproc_info, encode(os.fsdecode(file)))
    return contents
