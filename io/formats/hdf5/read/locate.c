#include "io/formats/hdf5/read/locate.h"

#include "io/formats/hdf5/input_driver.h"
#include "io/formats/hdf5/read/state.h"

#include <stdlib.h>
#include <string.h>

// Some versions of HDF5 give a size of zero for an unwritten chunk, and others fail.
bool locate_size(hid_t dataset, const hsize_t *corner, int64_t *size) {
    hsize_t stored = 0;
    bool is_known = H5Dget_chunk_storage_size(dataset, corner, &stored) >= 0;
    *size = !is_known ? 0 : stored < INT64_MAX ? (int64_t)stored : INT64_MAX;
    return is_known || strstr(hdf5_cause().text, "storage is not allocated");
}

// HDF5 is asked to read the chunk, and the driver notes the address instead of reading. The buffer
// must be real in case HDF5 comes by the bytes in another way. It is not zeroed, so that it takes
// no memory unless that happens.
bool locate_bytes(hid_t dataset, const hsize_t *corner, LocatedChunk *chunk, Error *error) {
    void *unread = malloc((size_t)chunk->size);
    if (!unread)
        return error_fail(error,
                          "out of host memory for a chunk of %s; lower run.host_memory or "
                          "run.threads",
                          size_text(chunk->size).text);
    input_driver_intercept(unread, chunk->size);
    bool ok = hdf5_read_chunk(dataset, corner, unread, chunk->size, &chunk->skipped);
    chunk->offset = input_driver_end_intercept();
    free(unread);
    return ok;
}

static bool is_raw_edge(const Source *source, const Box *box) {
    if (!state_of(source)->has_raw_edges)
        return false;
    Box whole = shape_box(&source->shape), inside = box_intersect(&whole, box);
    return box_voxels(&inside) < box_voxels(box);
}

// A chunk whose entry in the index is unreadable or absurd is left to H5Dread(), which says why.
static bool locate_chunk(const Source *source, hid_t dataset, const Box *box, LocatedChunk *chunk,
                         Error *error) {
    hsize_t corner[AXES];
    hdf5_dims(box->start, source->shape.rank, corner);
    if (is_raw_edge(source, box) || !locate_size(dataset, corner, &chunk->size) ||
        chunk->size > source->file->size) {
        chunk->state = CHUNK_LIBRARY;
        return true;
    }
    if (chunk->size == 0) {
        chunk->state = CHUNK_ABSENT;
        return true;
    }
    if (!locate_bytes(dataset, corner, chunk, error))
        return source_fail_chunk(source, source->file, box, "cannot be read", hdf5_cause().text,
                                 error);
    chunk->state = chunk->offset == NO_ADDRESS ? CHUNK_LIBRARY : CHUNK_STORED;
    chunk->file = source->file;
    chunk->chain = &source->chain;
    return true;
}

bool locate_chunks(Source *source, ChunkBatch *batch, Error *error) {
    hid_t dataset = state_open_dataset(source, error);
    bool ok = dataset >= 0;
    for (int i = 0; ok && i < batch->count; i++) {
        Box box = chunk_batch_box(batch, &batch->chunk[i]);
        ok = locate_chunk(source, dataset, &box, &batch->chunk[i], error);
    }
    return ok;
}
