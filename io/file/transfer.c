#include "io/file/transfer.h"

#include "core/box.h"
#include "core/memory.h"
#include "io/file/file_error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Some file systems mishandle a single transfer of 2 GiB.
enum { LARGEST_TRANSFER = 1 << 30 };

static bool fail_read(ssize_t result, int64_t offset, const char *path, Error *error) {
    if (result < 0)
        return error_fail(error, "cannot read '%s': %s", path, strerror(errno));
    return error_fail(error,
                      "cannot read '%s': it ends before byte %" PRId64
                      ", so it was truncated; restore the file and run again",
                      path, offset + 1);
}

bool transfer_read(int file, void *data, int64_t bytes, int64_t offset, const char *path,
                   Error *error) {
    for (int64_t done = 0; done < bytes;) {
        size_t wanted = (size_t)min_i64(bytes - done, LARGEST_TRANSFER);
        ssize_t got = pread(file, (char *)data + done, wanted, offset + done);
        if (got > 0)
            done += got;
        else if (got == 0 || errno != EINTR)
            return fail_read(got, offset + done, path, error);
    }
    return true;
}

bool transfer_write(int file, const void *data, int64_t bytes, int64_t offset, const char *path,
                    Error *error) {
    for (int64_t done = 0; done < bytes;) {
        size_t wanted = (size_t)min_i64(bytes - done, LARGEST_TRANSFER);
        ssize_t put = pwrite(file, (const char *)data + done, wanted, offset + done);
        int code = put < 0 ? errno : EIO;
        if (put > 0)
            done += put;
        else if (code != EINTR)
            return file_error_write(path, code, error);
    }
    return true;
}

void *transfer_load(int file, const char *path, size_t *size, Error *error) {
    struct stat status;
    if (fstat(file, &status) != 0) {
        error_set(error, STATUS_FAILED, "cannot read '%s': %s", path, strerror(errno));
        return NULL;
    }
    *size = (size_t)status.st_size;
    void *bytes = memory_new(*size, 1, error);
    if (bytes && transfer_read(file, bytes, status.st_size, 0, path, error))
        return bytes;
    free(bytes);
    return NULL;
}
