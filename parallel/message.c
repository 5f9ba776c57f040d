#include "parallel/message.h"

#include "core/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(Message *message, size_t size) {
    if (size > INT_MAX)
        return error_fail(&message->error, "the batch's names and jobs pass 2 GiB; use --shard");
    char *data = memory_grow(message->data, size, &message->capacity, 1, &message->error);
    if (data)
        message->data = data;
    return data != NULL;
}

void message_add(Message *message, const void *data, size_t size) {
    if (message->error.status != STATUS_DONE || !reserve(message, message->size + size))
        return;
    memcpy(message->data + message->size, data, size);
    message->size += size;
}

void message_add_text(Message *message, const char *text) {
    message_add(message, text, strlen(text) + 1);
}

void message_free(Message *message) {
    free(message->data);
    *message = (Message){0};
}

bool message_agree(const Message *message, const Ranks *ranks, Error *error) {
    bool ok = message->error.status == STATUS_DONE;
    if (!ok)
        error_set(error, message->error.status, "%s", message->error.message);
    return ranks_agree(ranks, ok, error);
}

bool message_broadcast(Message *message, const Ranks *ranks, Error *error) {
    const char *what = "sending the job to all ranks";
    int size = (int)message->size;
    MPI_Request request;
    ranks_check(ranks, MPI_Ibcast(&size, 1, MPI_INT, 0, ranks->comm, &request), what);
    ranks_await(ranks, &request, what);
    (void)reserve(message, (size_t)size);
    if (!message_agree(message, ranks, error))
        return false;
    message->size = (size_t)size;
    ranks_broadcast(ranks, message->data, message->size, what);
    return true;
}

// On rank 0: makes room for all, and gives the offset of each rank's bytes.
static size_t lay_out(Message *message, const int *sizes, int *offsets, int ranks) {
    size_t total = 0;
    for (int rank = 0; rank < ranks; rank++) {
        offsets[rank] = (int)total;
        total += (size_t)sizes[rank];
    }
    return reserve(message, total) ? total : 0;
}

bool message_gather(Message *message, const Ranks *ranks, Error *error) {
    const char *what = "gathering the report";
    bool is_root = ranks->rank == 0;
    int size = (int)message->size;
    int *sizes = memory_new(2 * (size_t)ranks->size, sizeof *sizes, &message->error);
    bool ok = message_agree(message, ranks, error) && sizes;
    if (ok) {
        ranks_check(ranks, MPI_Gather(&size, 1, MPI_INT, sizes, 1, MPI_INT, 0, ranks->comm), what);
        if (is_root)
            message->size = lay_out(message, sizes, sizes + ranks->size, ranks->size);
        ok = message_agree(message, ranks, error);
    }
    if (ok)
        ranks_check(ranks,
                    MPI_Gatherv(is_root ? MPI_IN_PLACE : message->data, size, MPI_BYTE,
                                message->data, sizes, sizes + ranks->size, MPI_BYTE, 0,
                                ranks->comm),
                    what);
    free(sizes);
    return ok;
}

void message_take(const char **at, void *data, size_t size) {
    memcpy(data, *at, size);
    *at += size;
}

const char *message_take_text(const char **at) {
    const char *text = *at;
    *at += strlen(text) + 1;
    return text;
}
