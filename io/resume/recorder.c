#include "io/resume/recorder.h"

#include "core/memory.h"
#include "core/periodic.h"
#include "io/file/transfer.h"
#include "io/resume/partial_files.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double JOURNAL_SECONDS = 1, LEAST_SECONDS = 1e-3, MOST_SECONDS = 1e6;

typedef struct {
    char *bytes;
    size_t size, capacity;
} Batch;

struct Recorder {
    const Array *array;
    JournalKey key;
    PeriodicThread periodic;

    pthread_mutex_t lock; // Over these two.
    Batch waiting;
    Error failure;

    pthread_mutex_t storing; // Over the rest, and over every sync.
    int journal;             // Opened when there is first something to append.
    int64_t journal_end;
};

static bool check_health(Recorder *recorder, Error *error) {
    pthread_mutex_lock(&recorder->lock);
    bool ok = recorder->failure.status == STATUS_DONE ||
              error_fail(error, "%s", recorder->failure.message);
    pthread_mutex_unlock(&recorder->lock);
    return ok;
}

static bool add_record(Recorder *recorder, const Record *record, Error *error) {
    pthread_mutex_lock(&recorder->lock);
    Batch *batch = &recorder->waiting;
    char *bytes = memory_grow(batch->bytes, batch->size + record->size, &batch->capacity, 1, error);
    if (bytes) {
        memcpy(bytes + batch->size, record->bytes, record->size);
        batch->bytes = bytes;
        batch->size += record->size;
    }
    pthread_mutex_unlock(&recorder->lock);
    return bytes && check_health(recorder, error);
}

bool recorder_add_box(Recorder *recorder, const Box *box, const Losses *losses, Error *error) {
    Record record = journal_box(&recorder->key, box, losses);
    return add_record(recorder, &record, error);
}

bool recorder_add_chunk(Recorder *recorder, const ChunkPlace *place, Error *error) {
    Record record = journal_chunk(&recorder->key, place);
    return add_record(recorder, &record, error);
}

static bool append(Recorder *recorder, const void *bytes, size_t size, const char *path,
                   Error *error) {
    int64_t offset = recorder->journal_end;
    recorder->journal_end += (int64_t)size;
    return posix_write(recorder->journal, bytes, (int64_t)size, offset, path, error);
}

// The state and the pieces' names are synced only now, so that a short run pays for neither.
static bool open_journal(Recorder *recorder, const char *path, Error *error) {
    const char *output = recorder->array->output;
    if (!disk_sync_path(piece_state(output).text, error) ||
        !disk_sync_path(path_folder(output).text, error))
        return false;
    recorder->journal = disk_open(path, O_WRONLY, error);
    if (recorder->journal < 0)
        return false;
    recorder->journal_end = lseek(recorder->journal, 0, SEEK_END);
    if (recorder->journal_end < 0)
        return posix_fail_write(path, errno, error);
    Record header = journal_header(&recorder->key);
    return recorder->journal_end > 0 || append(recorder, header.bytes, header.size, path, error);
}

static bool sync_array(Recorder *recorder, Error *error) {
    return disk_sync(recorder->array->file, recorder->array->path.text, error);
}

static bool store_batch(Recorder *recorder, const Batch *batch, Error *error) {
    const Array *array = recorder->array;
    Path path = piece_journal(array->output, array->number, array->ranks->rank);
    return sync_array(recorder, error) &&
           (recorder->journal >= 0 || open_journal(recorder, path.text, error)) &&
           append(recorder, batch->bytes, batch->size, path.text, error) &&
           disk_sync(recorder->journal, path.text, error);
}

static bool store_waiting(Recorder *recorder, Error *error) {
    pthread_mutex_lock(&recorder->lock);
    Batch batch = recorder->waiting;
    recorder->waiting = (Batch){0};
    pthread_mutex_unlock(&recorder->lock);
    bool ok = batch.size == 0 || store_batch(recorder, &batch, error);
    free(batch.bytes);
    return ok;
}

static bool store_in_turn(Recorder *recorder, bool (*store)(Recorder *, Error *), Error *error) {
    Error failure = {0};
    pthread_mutex_lock(&recorder->storing);
    if (check_health(recorder, &failure) && !store(recorder, &failure)) {
        pthread_mutex_lock(&recorder->lock);
        recorder->failure = failure;
        pthread_mutex_unlock(&recorder->lock);
    }
    pthread_mutex_unlock(&recorder->storing);
    return check_health(recorder, error);
}

bool recorder_flush(Recorder *recorder, Error *error) {
    return store_in_turn(recorder, store_waiting, error);
}

bool recorder_sync(Recorder *recorder, Error *error) {
    periodic_stop(&recorder->periodic);
    return store_in_turn(recorder, sync_array, error);
}

static bool flush_in_background(void *recorder) {
    Error kept_by_recorder = {0};
    return recorder_flush(recorder, &kept_by_recorder);
}

double recorder_period(void) {
    const char *wish = getenv("VOLPROC_JOURNAL_SECONDS");
    double seconds = wish ? strtod(wish, NULL) : 0;
    return seconds > 0 ? fmax(LEAST_SECONDS, fmin(seconds, MOST_SECONDS)) : JOURNAL_SECONDS;
}

Recorder *recorder_open(const Array *array, Error *error) {
    Recorder *recorder = memory_new(1, sizeof *recorder, error);
    if (!recorder)
        return NULL;
    *recorder = (Recorder){.array = array,
                           .key = array_journal_key(array, array->ranks->rank),
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .storing = PTHREAD_MUTEX_INITIALIZER,
                           .journal = -1};
    if (array->method == METHOD_COLLECTIVE || periodic_start(&recorder->periodic, recorder_period(),
                                                             flush_in_background, recorder, error))
        return recorder;
    free(recorder);
    return NULL;
}

void recorder_close(Recorder *recorder) {
    if (!recorder)
        return;
    periodic_stop(&recorder->periodic);
    if (recorder->journal >= 0)
        (void)close(recorder->journal); // Every append was synced.
    free(recorder->waiting.bytes);
    free(recorder);
}
