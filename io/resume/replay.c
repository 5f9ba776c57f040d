#include "io/resume/replay.h"

#include "core/memory.h"
#include "io/resume/partial_files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static bool cut_journal(int file, size_t bytes, const char *path, Error *error) {
    return disk_resize(file, (int64_t)bytes, path, error) && disk_sync(file, path, error);
}

// Creates a journal that is absent, so that each rank finds its own ready to append to.
static bool read_journal(Replay *replay, const Array *array, int64_t rank, Error *error) {
    Path path = piece_journal(array->output, array->number, rank);
    int file = disk_open(path.text, O_RDWR | O_CREAT, error);
    if (file < 0)
        return false;
    JournalKey key = array_journal_key(array, rank);
    size_t size = 0, valid = 0;
    void *bytes = disk_load(file, path.text, &size, error);
    bool ok = bytes && journal_parse(&key, bytes, size, &replay->progress, &valid, error) &&
              (valid == size || cut_journal(file, valid, path.text, error));
    replay->found_bytes += size;
    free(bytes);
    return disk_close(file, ok, path.text, error);
}

bool replay_read(Replay *replay, const Array *array, Error *error) {
    replay->ends = memory_new((size_t)array->state->ranks + 1, sizeof *replay->ends, error);
    if (!replay->ends)
        return false;
    for (int64_t rank = 0; rank < array->state->ranks; rank++)
        if (!read_journal(replay, array, rank, error))
            return false;
    for (size_t i = 0; i < replay->progress.chunk_count; i++) {
        const ChunkPlace *place = &replay->progress.chunks[i];
        int64_t *end = &replay->ends[place->home];
        *end = max_i64(*end, place->offset + place->bytes);
    }
    return true;
}

bool replay_is_backed(const Replay *replay, const Array *array, Error *error) {
    const State *state = array->state;
    if (array->number != ARRAY_OUTPUT)
        return true; // Or its journals would not match its token.
    int64_t size = disk_size(array->path.text, error);
    if (!array->storage.chunked)
        return size == state->bytes;
    for (int64_t rank = 0; rank < state->ranks; rank++)
        if (max_i64(0, disk_size(piece_spool(array->output, rank).text, error)) <
            replay->ends[rank + 1])
            return false;
    return size >= replay->ends[0] &&
           disk_size(piece_head(array->output).text, error) == state->offset;
}

static bool empty_journal(const char *path, Error *error) {
    if (disk_size(path, error) == 0 || error->status != STATUS_DONE)
        return error->status == STATUS_DONE;
    int file = disk_open(path, O_WRONLY | O_CREAT, error);
    return file >= 0 && disk_close(file, cut_journal(file, 0, path, error), path, error);
}

bool replay_forget(Replay *replay, const Array *array, Error *error) {
    journalled_free(&replay->progress);
    memset(replay->ends, 0, ((size_t)array->state->ranks + 1) * sizeof *replay->ends);
    for (int64_t rank = 0; rank < array->state->ranks; rank++)
        if (!empty_journal(piece_journal(array->output, array->number, rank).text, error))
            return false;
    return true;
}

void replay_free(Replay *replay) {
    journalled_free(&replay->progress);
    free(replay->ends);
    replay->ends = NULL;
}
