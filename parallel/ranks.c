#include "parallel/ranks.h"

#include "core/clock.h"

#include <stdlib.h>
#include <string.h>

// MPI counts in ints, so a larger broadcast is sent in parts of this size.
enum { LARGEST_BROADCAST = 1 << 30 };

bool mpi_io_reports_failures(void) {
#ifdef OPEN_MPI
    return getenv("OMPI_MCA_fcoll") && getenv("OMPI_MCA_fbtl_posix_write_datasieving");
#else
    return true;
#endif
}

void ranks_fatal(const Ranks *ranks, const Error *error) {
    ranks->callbacks->fatal(ranks->callbacks->user, error);
    abort(); // The callback has broken its promise not to return.
}

void ranks_check(const Ranks *ranks, int code, const char *what) {
    if (code == MPI_SUCCESS)
        return;
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    (void)MPI_Error_string(code, reason, &length);
    Error error = {0};
    (void)error_fail(&error, "MPI failed while %s: %s; run the same command again to continue",
                     what, reason);
    ranks_fatal(ranks, &error);
}

// Ranks that are in step finish within microseconds, so it spins briefly before it starts to nap.
void ranks_await(const Ranks *ranks, MPI_Request *request, const char *what) {
    const double spin_seconds = 1e-4;
    const struct timespec nap = {.tv_nsec = 100000};
    double began = clock_seconds();
    for (int done = 0;;) {
        ranks_check(ranks, MPI_Test(request, &done, MPI_STATUS_IGNORE), what);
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
    ranks_check(ranks,
                MPI_Iallreduce(&mine, &first_failed, 1, MPI_INT, MPI_MIN, ranks->comm, &request),
                what);
    ranks_await(ranks, &request, what);
    if (first_failed == ranks->size)
        return true;
    ranks_check(ranks, MPI_Bcast(error, sizeof *error, MPI_BYTE, first_failed, ranks->comm), what);
    return false;
}

void ranks_broadcast(const Ranks *ranks, void *data, size_t size, const char *what) {
    for (size_t done = 0; ranks->size > 1 && done < size; done += LARGEST_BROADCAST) {
        int count = size - done < LARGEST_BROADCAST ? (int)(size - done) : LARGEST_BROADCAST;
        ranks_check(ranks, MPI_Bcast((char *)data + done, count, MPI_BYTE, 0, ranks->comm), what);
    }
}

void ranks_combine(const Ranks *ranks, int64_t *values, int count, MPI_Op operation,
                   const char *what) {
    if (ranks->size == 1)
        return;
    MPI_Request request;
    ranks_check(
        ranks,
        MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, operation, ranks->comm, &request),
        what);
    ranks_await(ranks, &request, what);
}

void ranks_exchange(const Ranks *ranks, const void *own, int size, void *all, const char *what) {
    if (ranks->size == 1)
        memcpy(all, own, (size_t)size);
    else
        ranks_check(ranks, MPI_Allgather(own, size, MPI_BYTE, all, size, MPI_BYTE, ranks->comm),
                    what);
}
