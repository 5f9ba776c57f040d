#include "parallel/ranks.h"

#include "core/clock.h"

#include <stdio.h>
#include <stdlib.h>

void mpi_check(int code, const char *what) {
    if (code == MPI_SUCCESS)
        return;
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    (void)MPI_Error_string(code, reason, &length);
    fprintf(stderr,
            "volproc: error: MPI failed while %s: %s; run the same command again to continue\n",
            what, reason);
    (void)MPI_Abort(MPI_COMM_WORLD, STATUS_FAILED);
    _Exit(STATUS_FAILED);
}

void mpi_await(MPI_Request *request, const char *what) {
    const double spin_seconds = 1e-4;
    const struct timespec nap = {.tv_nsec = 100000};
    double began = clock_seconds();
    for (int done = 0;;) {
        mpi_check(MPI_Test(request, &done, MPI_STATUS_IGNORE), what);
        if (done)
            return;
        if (clock_seconds() - began > spin_seconds)
            (void)nanosleep(&nap, NULL); // A signal only shortens the nap.
    }
}

bool ranks_all_ok(const Ranks *ranks, bool ok, Error *error) {
    if (ranks->size == 1)
        return ok;
    const char *what = "agreeing on errors";
    int mine = ok ? ranks->size : ranks->rank, first_failed = 0;
    MPI_Request request;
    mpi_check(MPI_Iallreduce(&mine, &first_failed, 1, MPI_INT, MPI_MIN, ranks->comm, &request),
              what);
    mpi_await(&request, what);
    if (first_failed == ranks->size)
        return true;
    mpi_check(MPI_Bcast(error, sizeof *error, MPI_BYTE, first_failed, ranks->comm), what);
    return false;
}
