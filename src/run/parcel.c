#include "src/run/parcel.h"

#include "core/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(Parcel *parcel, size_t size) {
    if (size > INT_MAX)
        return error_fail(&parcel->error, "the batch's names and jobs pass 2 GiB; use --shard");
    char *data = memory_grow(parcel->data, size, &parcel->capacity, 1, &parcel->error);
    if (data)
        parcel->data = data;
    return data != NULL;
}

void parcel_add(Parcel *parcel, const void *data, size_t size) {
    if (parcel->error.status != STATUS_DONE || !reserve(parcel, parcel->size + size))
        return;
    memcpy(parcel->data + parcel->size, data, size);
    parcel->size += size;
}

void parcel_add_text(Parcel *parcel, const char *text) {
    parcel_add(parcel, text, strlen(text) + 1);
}

void parcel_free(Parcel *parcel) {
    free(parcel->data);
    *parcel = (Parcel){0};
}

bool parcel_agree(const Parcel *parcel, const Ranks *ranks, Error *error) {
    bool ok = parcel->error.status == STATUS_DONE;
    if (!ok)
        error_set(error, parcel->error.status, "%s", parcel->error.message);
    return ranks_agree(ranks, ok, error);
}

bool parcel_broadcast(Parcel *parcel, const Ranks *ranks, Error *error) {
    const char *what = "sending the job to all ranks";
    int size = (int)parcel->size;
    MPI_Request request;
    mpi_check(MPI_Ibcast(&size, 1, MPI_INT, 0, ranks->comm, &request), what);
    mpi_await(&request, what);
    (void)reserve(parcel, (size_t)size);
    if (!parcel_agree(parcel, ranks, error))
        return false;
    parcel->size = (size_t)size;
    mpi_check(MPI_Bcast(parcel->data, size, MPI_BYTE, 0, ranks->comm), what);
    return true;
}

// On rank 0: makes room for all, and gives the offset of each rank's bytes.
static size_t lay_out(Parcel *parcel, const int *sizes, int *offsets, int ranks) {
    size_t total = 0;
    for (int rank = 0; rank < ranks; rank++) {
        offsets[rank] = (int)total;
        total += (size_t)sizes[rank];
    }
    return reserve(parcel, total) ? total : 0;
}

bool parcel_gather(Parcel *parcel, const Ranks *ranks, Error *error) {
    const char *what = "gathering the report";
    bool is_root = ranks->rank == 0;
    int size = (int)parcel->size;
    int *sizes = memory_new(2 * (size_t)ranks->size, sizeof *sizes, &parcel->error);
    bool ok = parcel_agree(parcel, ranks, error) && sizes;
    if (ok) {
        mpi_check(MPI_Gather(&size, 1, MPI_INT, sizes, 1, MPI_INT, 0, ranks->comm), what);
        if (is_root)
            parcel->size = lay_out(parcel, sizes, sizes + ranks->size, ranks->size);
        ok = parcel_agree(parcel, ranks, error);
    }
    if (ok)
        mpi_check(MPI_Gatherv(is_root ? MPI_IN_PLACE : parcel->data, size, MPI_BYTE, parcel->data,
                              sizes, sizes + ranks->size, MPI_BYTE, 0, ranks->comm),
                  what);
    free(sizes);
    return ok;
}

void parcel_take(const char **at, void *data, size_t size) {
    memcpy(data, *at, size);
    *at += size;
}

const char *parcel_take_text(const char **at) {
    const char *text = *at;
    *at += strlen(text) + 1;
    return text;
}
