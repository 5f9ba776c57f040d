"""Acts at an exact file call of one rank, so that no test has to race a run.

    volproc.run(job, env=interpose("write *.partial", at=3, signal=SIGKILL), status=None)

A call is matched, as a shell pattern, in the form "CALL PATH". The calls are read (by the main
thread), fetch (a worker's read), write, allocate, resize, sync, remove, rename, and "map pages".
A call on a file that is open with O_DIRECT has "direct " before its name.
"""

from pathlib import Path

from preload import library


def interpose(call=None, at=1, rank=0, **settings):
    """The environment for a run. At the `at`-th matching call of `rank`, and before it is made:

    signal    is raised
    errno     is the result of this call and of all later matches
    gate      is a file to create; the call waits until the test removes it

    And throughout:

    log       is a file that lists the rank's matching calls
    no_locks  makes the file system one that has no locks
    apart     makes each rank believe that it has a node to itself

    And for an HDF5 that behaves unlike today's:

    hdf5_buffers    makes it write each chunk from a copy, and not from the caller's buffer
    hdf5_miscounts  makes it give a wrong size for each chunk in an index
    """
    settings |= {"call": call, "at": at, "rank": rank}
    return {"LD_PRELOAD": library("interpose")} | {
        f"INTERPOSE_{name.upper()}": int(value) if isinstance(value, int) else value
        for name, value in settings.items()
        if value is not None and value is not False
    }


def pieces(output="out.h5"):
    """The names of the output and all its pieces."""
    return sorted(path.name for path in Path().glob(f"{output}*"))
