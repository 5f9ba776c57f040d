#include "io/array/write/spread/put.h"

#include "io/array/write/spread/grid.h"
#include "io/array/write/spread/shards.h"
#include "io/file/file.h"
#include "io/file/file_error.h"
#include "io/file/transfer.h"

#include <errno.h>
#include <fcntl.h>

// A killed run may have left a torn file for this chunk, if its back end rounded some value to
// other than zero.
bool spread_leave_out(const PartialArray *array, int64_t chunk, Error *error) {
    return !array->setup.is_continued || array->shards ||
           file_remove(grid_file_path(array, chunk).text, error);
}

static bool write_own_file(const PartialArray *array, int64_t number, const EncodedBatch *chunk,
                           Error *error) {
    Path path = grid_file_path(array, number);
    int descriptor = grid_file_create(array, &path, O_WRONLY | O_TRUNC);
    if (descriptor < 0)
        return file_error_write(path.text, errno, error);
    bool ok = transfer_write(descriptor, chunk->data, chunk->bytes, 0, path.text, error);
    return file_close(descriptor, ok, path.text, error);
}

// Stores chunks that all belong to the file of this number.
static bool put_in_file(const PartialArray *array, int64_t number, const EncodedBatch *batch,
                        Error *error) {
    if (batch->bytes == 0)
        return spread_leave_out(array, batch->chunks[0].number, error);
    int64_t home = 0, offset = 0;
    return (array->shards ? shards_append(array->shards, number, batch, &home, &offset, error)
                          : write_own_file(array, number, batch, error)) &&
           array_journal_batch(array, batch, home, offset, error);
}

static int64_t file_of_chunk(const ArraySpec *array, const EncodedChunk *chunk) {
    return grid_file_holding(array, array_chunk_box(array, chunk->number).start);
}

bool spread_put(const PartialArray *array, const EncodedBatch *batch, Error *error) {
    const ArraySpec *spec = &array->file.array;
    const char *data = batch->data;
    for (int64_t i = 0; i < batch->count;) {
        EncodedBatch run = {.data = data, .chunks = &batch->chunks[i]};
        int64_t number = file_of_chunk(spec, run.chunks);
        do {
            run.bytes += batch->chunks[i++].bytes;
            run.count++;
        } while (i < batch->count && file_of_chunk(spec, &batch->chunks[i]) == number);
        if (!put_in_file(array, number, &run, error))
            return false;
        data += run.bytes;
    }
    return true;
}
