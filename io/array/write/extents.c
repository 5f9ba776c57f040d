#include "io/array/write/extents.h"

#include "core/box.h"
#include "core/memory.h"
#include "core/path.h"
#include "io/file/file.h"
#include "io/file/file_error.h"
#include "io/file/stripes.h"
#include "io/file/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

// Two parts of the file stay unused for each extent: its end, if the next batch of chunks does not
// fit there, and the gap before the stripe on which it starts. An extent is at least this many
// times as large as a batch and as a stripe, so that each of the two wastes at most a sixteenth.
enum { LEAST_EXTENT_UNITS = 16 };

// The log starts with this, and goes on with the size of each claim.
typedef struct {
    int64_t stripe, first_offset;
} LogHeader;

struct Extents {
    Path path;
    int log;
    int64_t stripe, expected_chunks;

    pthread_mutex_t lock; // Guards the rest. A default mutex has no failures to check.
    int64_t log_read;     // The claims up to this offset in the log have been added up,
    int64_t claimed_end;  // and reach to here in the file.
    int64_t next, end;    // What is left of this rank's latest extent.
    int64_t bytes_taken, chunks_taken;
};

bool extents_create_log(const char *log_path, const char *data_path, int64_t data_bytes,
                        Error *error) {
    struct stat status;
    if (stat(data_path, &status) != 0)
        return file_error_write(data_path, errno, error);
    // GPFS locks whole blocks, and gives their size where Lustre gives no more than a hint.
    int64_t stripe = stripes_of(data_path, data_bytes).bytes;
    LogHeader header = {stripe > 0 ? stripe : max_i64(1, status.st_blksize), status.st_size};
    int log = file_open(log_path, O_WRONLY | O_CREAT | O_TRUNC, error);
    return log >= 0 &&
           file_close(log, transfer_write(log, &header, sizeof header, 0, log_path, error),
                      log_path, error);
}

Extents *extents_open(const char *log_path, int64_t expected_chunks, Error *error) {
    Extents *extents = memory_new(1, sizeof *extents, error);
    if (!extents)
        return NULL;
    *extents = (Extents){.path = path_printf("%s", log_path),
                         .log = file_open(log_path, O_RDWR | O_APPEND, error),
                         .expected_chunks = expected_chunks,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .log_read = sizeof(LogHeader)};
    LogHeader header;
    if (extents->log < 0 ||
        !transfer_read(extents->log, &header, sizeof header, 0, log_path, error)) {
        extents_close(extents);
        return NULL;
    }
    extents->stripe = header.stripe;
    extents->claimed_end = header.first_offset;
    return extents;
}

// A claim of whole stripes starts on a stripe, so that no two nodes contend for one's lock.
static bool add_up_claims(Extents *extents, int64_t log_end, Error *error) {
    int64_t sizes[512];
    while (extents->log_read < log_end) {
        int64_t bytes = min_i64(sizeof sizes, log_end - extents->log_read);
        if (!transfer_read(extents->log, sizes, bytes, extents->log_read, extents->path.text,
                           error))
            return false;
        extents->log_read += bytes;
        for (int64_t i = 0; i < bytes / (int64_t)sizeof *sizes; i++) {
            int64_t alignment = sizes[i] % extents->stripe == 0 ? extents->stripe : 1;
            extents->claimed_end = round_up(extents->claimed_end, alignment) + sizes[i];
        }
    }
    return true;
}

// After an append, the file's position is the end of what was appended. A position between two
// claims would mean that another rank's was cut short.
static bool claim(Extents *extents, int64_t bytes, int64_t *offset, Error *error) {
    ssize_t written = TEMP_FAILURE_RETRY(write(extents->log, &bytes, sizeof bytes));
    off_t log_end = written < 0 ? -1 : lseek(extents->log, 0, SEEK_CUR);
    if (log_end < 0 || written != sizeof bytes || log_end % sizeof bytes != 0)
        return file_error_write(extents->path.text, log_end < 0 ? errno : ENOSPC, error);
    if (!add_up_claims(extents, log_end, error))
        return false;
    *offset = extents->claimed_end - bytes;
    return true;
}

// Extents grow with what the rank has written, so that claims are few. They stay under half of what
// it has yet to write, so that little is left unused at the end. Where that leaves no room for a
// whole extent, the answer is 0.
static int64_t next_extent_bytes(const Extents *extents, int64_t batch_bytes) {
    int64_t least = LEAST_EXTENT_UNITS * max_i64(batch_bytes, extents->stripe);
    double chunk_bytes = (double)extents->bytes_taken / (double)extents->chunks_taken;
    double half_left = chunk_bytes * (double)(extents->expected_chunks - extents->chunks_taken) / 2;
    if (half_left < (double)least)
        return 0;
    return round_up(min_i64(max_i64(least, extents->bytes_taken / 4), (int64_t)half_left),
                    extents->stripe);
}

static bool take_locked(Extents *extents, int64_t bytes, int64_t *offset, Error *error) {
    if (extents->end - extents->next < bytes) {
        int64_t size = next_extent_bytes(extents, bytes);
        if (size == 0)
            return claim(extents, bytes, offset, error);
        if (!claim(extents, size, &extents->next, error))
            return false;
        extents->end = extents->next + size;
    }
    *offset = extents->next;
    extents->next += bytes;
    return true;
}

bool extents_take(Extents *extents, int64_t bytes, int64_t chunks, int64_t *offset, Error *error) {
    pthread_mutex_lock(&extents->lock);
    extents->bytes_taken += bytes;
    extents->chunks_taken += chunks;
    bool ok = take_locked(extents, bytes, offset, error);
    pthread_mutex_unlock(&extents->lock);
    return ok;
}

void extents_close(Extents *extents) {
    if (extents && extents->log >= 0)
        (void)close(extents->log); // The log has done its work, so a late failure loses nothing.
    free(extents);
}
