#include "io/resume/journal.h"

#include "core/memory.h"
#include "core/periodic.h"
#include "io/file/file.h"
#include "io/file/file_error.h"
#include "io/file/transfer.h"
#include "io/resume/partial_files.h"
#include "io/resume/words.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The usual period, and the limits on what VOLPROC_JOURNAL_SECONDS may ask for.
static const double JOURNAL_SECONDS = 1, LEAST_SECONDS = 1e-3, MOST_SECONDS = 1e6;

typedef struct {
    char *bytes;
    size_t size, capacity;
} WaitingRecords;

struct Journal {
    const char *output;
    Path path;
    JournalKey key;
    ArraySync sync;
    PeriodicThread periodic;

    pthread_mutex_t lock; // Guards the next two. It is never held while the disk works.
    WaitingRecords waiting;
    Error failure;

    pthread_mutex_t storing; // Guards the rest, and keeps two syncs from overlapping.
    int file;                // -1 until there is first something to append.
    int64_t end;
};

static JournalKey make_key(const JournalledArray *array, int64_t rank) {
    uint64_t identity = hash_word(array->layout, array->state->run);
    identity = hash_word(hash_word(identity, (uint64_t)array->number), (uint64_t)rank);
    if (partial_is_scratch(array->number))
        identity = hash_numbering(hash_word(identity, array->token));
    return (JournalKey){identity, rank, array->whole, array->chunk_count};
}

static bool cut_file(int file, size_t bytes, const char *path, Error *error) {
    return file_resize(file, (int64_t)bytes, path, error) && file_sync(file, path, error);
}

static bool read_one(const JournalledArray *array, int64_t rank, StoredWork *work, Error *error) {
    Path path = partial_journal(array->output, array->number, rank);
    int file = file_open(path.text, O_RDWR | O_CREAT, error);
    if (file < 0)
        return false;
    JournalKey key = make_key(array, rank);
    size_t size = 0, valid = 0;
    void *bytes = transfer_load(file, path.text, &size, error);
    bool ok = bytes && records_parse(&key, bytes, size, work, &valid, error) &&
              (valid == size || cut_file(file, valid, path.text, error));
    free(bytes);
    return file_close(file, ok, path.text, error);
}

bool journal_read_all(const JournalledArray *array, StoredWork *work, Error *error) {
    for (int64_t rank = 0; rank < array->state->ranks; rank++)
        if (!read_one(array, rank, work, error))
            return false;
    return true;
}

static bool clear_one(const char *path, Error *error) {
    if (file_size(path, error) == 0 || error->status != STATUS_DONE)
        return error->status == STATUS_DONE;
    int file = file_open(path, O_WRONLY | O_CREAT, error);
    return file >= 0 && file_close(file, cut_file(file, 0, path, error), path, error);
}

bool journal_clear_all(const JournalledArray *array, Error *error) {
    for (int64_t rank = 0; rank < array->state->ranks; rank++)
        if (!clear_one(partial_journal(array->output, array->number, rank).text, error))
            return false;
    return true;
}

static bool check_no_failure(Journal *journal, Error *error) {
    pthread_mutex_lock(&journal->lock);
    bool ok =
        journal->failure.status == STATUS_DONE || error_fail(error, "%s", journal->failure.message);
    pthread_mutex_unlock(&journal->lock);
    return ok;
}

static bool add_record(Journal *journal, const JournalRecord *record, Error *error) {
    pthread_mutex_lock(&journal->lock);
    WaitingRecords *waiting = &journal->waiting;
    char *bytes =
        memory_grow(waiting->bytes, waiting->size + record->size, &waiting->capacity, 1, error);
    if (bytes) {
        memcpy(bytes + waiting->size, record->bytes, record->size);
        waiting->bytes = bytes;
        waiting->size += record->size;
    }
    pthread_mutex_unlock(&journal->lock);
    return bytes && check_no_failure(journal, error);
}

bool journal_add_chunk(Journal *journal, const ChunkPlace *place, Error *error) {
    JournalRecord record = records_chunk(&journal->key, place);
    return add_record(journal, &record, error);
}

static bool append(Journal *journal, const void *bytes, size_t size, Error *error) {
    int64_t offset = journal->end;
    journal->end += (int64_t)size;
    return transfer_write(journal->file, bytes, (int64_t)size, offset, journal->path.text, error);
}

// Records are of no use unless the state and the names in the output's folder survive a power cut
// too. Those are synced only here, so that a run too short to journal pays for neither.
static bool open_for_appending(Journal *journal, Error *error) {
    if (!file_sync_path(partial_state(journal->output).text, error) ||
        !file_sync_path(path_folder(journal->output).text, error))
        return false;
    journal->file = file_open(journal->path.text, O_WRONLY, error);
    if (journal->file < 0)
        return false;
    journal->end = lseek(journal->file, 0, SEEK_END);
    if (journal->end < 0)
        return file_error_write(journal->path.text, errno, error);
    JournalRecord header = records_header(&journal->key);
    return journal->end > 0 || append(journal, header.bytes, header.size, error);
}

static bool sync_array(Journal *journal, Error *error) {
    return journal->sync.call(journal->sync.context, error);
}

static bool store_records(Journal *journal, const WaitingRecords *records, Error *error) {
    return sync_array(journal, error) &&
           (journal->file >= 0 || open_for_appending(journal, error)) &&
           append(journal, records->bytes, records->size, error) &&
           file_sync(journal->file, journal->path.text, error);
}

static bool store_waiting(Journal *journal, Error *error) {
    pthread_mutex_lock(&journal->lock);
    WaitingRecords records = journal->waiting;
    journal->waiting = (WaitingRecords){0};
    pthread_mutex_unlock(&journal->lock);
    bool ok = records.size == 0 || store_records(journal, &records, error);
    free(records.bytes);
    return ok;
}

// Runs `store` while no other thread does, and keeps its failure for all later calls.
static bool store_alone(Journal *journal, bool (*store)(Journal *, Error *), Error *error) {
    Error failure = {0};
    pthread_mutex_lock(&journal->storing);
    if (check_no_failure(journal, &failure) && !store(journal, &failure)) {
        pthread_mutex_lock(&journal->lock);
        journal->failure = failure;
        pthread_mutex_unlock(&journal->lock);
    }
    pthread_mutex_unlock(&journal->storing);
    return check_no_failure(journal, error);
}

bool journal_flush(Journal *journal, Error *error) {
    return store_alone(journal, store_waiting, error);
}

bool journal_sync_array(Journal *journal, Error *error) {
    periodic_stop(&journal->periodic);
    return store_alone(journal, sync_array, error);
}

static bool flush_in_background(void *journal) {
    Error kept_by_journal = {0};
    return journal_flush(journal, &kept_by_journal);
}

double journal_period(void) {
    const char *setting = getenv("VOLPROC_JOURNAL_SECONDS");
    double seconds = setting ? strtod(setting, NULL) : 0;
    return seconds > 0 ? fmax(LEAST_SECONDS, fmin(seconds, MOST_SECONDS)) : JOURNAL_SECONDS;
}

// The thread starts with the first box. An array that is one box is committed at once, so a batch
// of small files is spared a thread for each.
static bool start_flushing(Journal *journal, const Box *box, Error *error) {
    if (!journal->sync.in_background || journal->periodic.running ||
        box_voxels(box) == box_voxels(&journal->key.whole))
        return true;
    return periodic_start(&journal->periodic, journal_period(), flush_in_background, journal,
                          error);
}

bool journal_add_box(Journal *journal, const Box *box, const Losses *losses, Error *error) {
    JournalRecord record = records_box(&journal->key, box, losses);
    return add_record(journal, &record, error) && start_flushing(journal, box, error);
}

Journal *journal_open(const JournalledArray *array, int64_t rank, ArraySync sync, Error *error) {
    Journal *journal = memory_new(1, sizeof *journal, error);
    if (!journal)
        return NULL;
    *journal = (Journal){.output = array->output,
                         .path = partial_journal(array->output, array->number, rank),
                         .key = make_key(array, rank),
                         .sync = sync,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .storing = PTHREAD_MUTEX_INITIALIZER,
                         .file = -1};
    return journal;
}

void journal_close(Journal *journal) {
    if (!journal)
        return;
    periodic_stop(&journal->periodic);
    if (journal->file >= 0)
        (void)close(journal->file); // Every append was synced, so closing cannot lose one.
    free(journal->waiting.bytes);
    free(journal);
}
