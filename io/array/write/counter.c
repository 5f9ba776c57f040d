#include "io/array/write/counter.h"

#include "io/file/file.h"
#include "io/file/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool fail_sharing(const char *path, Error *error) {
    return error_fail(error,
                      "cannot share '%s' between the ranks: %s; let them use one /dev/shm, or, "
                      "for an HDF5 output, set output.io to \"collective\"",
                      path, strerror(errno));
}

// Completes `path`. The value is written and not stored through the mapping, so that a full
// /dev/shm is an error and not a SIGBUS.
static bool create_file(char *path, long long value, Error *error) {
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return fail_sharing(path, error);
    return file_close(file, transfer_write(file, &value, sizeof value, 0, path, error), path,
                      error);
}

static atomic_llong *map_file(const char *path, Error *error) {
    int file = open(path, O_RDWR | O_CLOEXEC);
    void *counter = MAP_FAILED;
    if (file >= 0)
        counter = mmap(NULL, sizeof(atomic_llong), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (counter == MAP_FAILED)
        (void)fail_sharing(path, error);
    if (file >= 0)
        (void)close(file); // Nothing was written through it.
    return counter == MAP_FAILED ? NULL : counter;
}

atomic_llong *counter_open(const Ranks *ranks, long long value, Error *error) {
    char path[] = "/dev/shm/volproc-XXXXXX";
    atomic_llong *counter = NULL;
    bool ok = ranks_agree(ranks, ranks->rank != 0 || create_file(path, value, error), error);
    if (ok) {
        ranks_broadcast(ranks, path, sizeof path, "sharing memory between ranks");
        counter = map_file(path, error);
        ok = ranks_agree(ranks, counter != NULL, error);
    }
    if (ranks->rank == 0)
        (void)unlink(path); // The mappings outlive the name. At worst eight bytes are left behind.
    if (ok)
        return counter;
    counter_close(counter);
    return NULL;
}

void counter_close(atomic_llong *counter) {
    if (counter)
        (void)munmap(counter, sizeof *counter); // A whole mapping: this cannot fail.
}
