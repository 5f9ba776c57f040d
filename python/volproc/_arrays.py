"""apply(): a job's steps on arrays in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _native as native
from ._kinds import NUMPY, Kind, kind_of
from ._native import TYPE_NAMES, encode, library
from ._session import Progress, Session
from ._steps import name_functions
from ._toml import job_text

Step = Mapping[str, Any]


def type_name(dtype: Any) -> str:
    """A name that NumPy does not know is left to the library, which knows "same"."""
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    try:
        return str(np.dtype(dtype).name)
    except TypeError:
        return str(dtype)


def execute(session: Session, application: native.Application, kind: Kind, like: Any) -> Any:
    """The caller's own allocator makes the result and the scratch memory, and keeps them in the
    order of the stream. So the scratch may be freed while kernels still wait to use it."""
    session.call(library.volproc_prepare, application)
    output = application.output
    result = kind.empty(output.shape[: output.ndim], TYPE_NAMES[output.type], like)
    application.output = kind.describe(result)
    if application.scratch_bytes:
        scratch = kind.empty([application.scratch_bytes], "uint8", like)
        application.scratch = kind.describe(scratch).data
    session.call(library.volproc_apply, application)
    return result


def apply(
    array: Any,
    steps: Step | Sequence[Step],
    sources: Mapping[str, Any] | None = None,
    dtype: Any = None,
    *,
    run: Mapping[str, Any] | None = None,
    progress: Progress = True,
) -> Any:
    """Applies steps to a NumPy, CuPy or PyTorch array, and returns a new one of the same kind.

    `steps` are dicts, as in a job. `sources` are further arrays, which steps use by name. `dtype`
    is as output.dtype, and `run` as the [run] table. `progress` is as for run().

    An array on a GPU is used where it lies, in the order of the current stream. One on the host
    goes through a GPU block by block, if there is one.
    """
    kind = kind_of(array) or NUMPY
    job = {
        "step": [steps] if isinstance(steps, Mapping) else list(steps),
        "output": None if dtype is None else {"dtype": type_name(dtype)},
        "run": run,
    }
    with kind.selecting(array), Session(progress, is_resumable=False) as session:
        array = kind.adopt(array, array)
        operands = {name: kind.adopt(source, array) for name, source in (sources or {}).items()}
        described = [native.Source(encode(k), kind.describe(v)) for k, v in operands.items()]
        application = native.Application(
            encode(job_text(name_functions(job, session.functions))),
            kind.describe(array),
            (native.Source * len(described))(*described),
            len(described),
            kind.place(array),
        )
        if application.place.on_device:  # It only queues work, so there is nothing to stop.
            return execute(session, application, kind, array)
        with session.stopping_on_interrupt():
            return execute(session, application, kind, array)
