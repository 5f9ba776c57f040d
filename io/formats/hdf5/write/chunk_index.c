#include "io/formats/hdf5/write/chunk_index.h"

#include "core/memory.h"
#include "io/array/write/file_copy.h"
#include "io/file/file.h"
#include "io/file/transfer.h"
#include "io/formats/hdf5/write/audit.h"
#include "io/formats/hdf5/write/output_driver.h"
#include "io/formats/hdf5/write/ranges.h"

#include <fcntl.h>
#include <stdlib.h>

// Puts one chunk into the dataset's index.
typedef bool (*AddChunk)(const ChunkSource *source, const ChunkPlace *place, OutputDriver *driver,
                         hid_t dataset, Error *error);

static bool adopt_chunk(const ChunkSource *source, const ChunkPlace *place, OutputDriver *driver,
                        hid_t dataset, Error *error) {
    hsize_t corner[AXES];
    chunk_source_corner(source, place, corner);
    return output_driver_adopt_chunk(driver, dataset, corner, place->offset, place->bytes,
                                     source->spare, error);
}

static bool copy_chunk(const ChunkSource *source, const ChunkPlace *place, OutputDriver *driver,
                       hid_t dataset, Error *error) {
    hsize_t corner[AXES];
    chunk_source_corner(source, place, corner);
    size_t bytes = (size_t)place->bytes;
    return (transfer_read(source->descriptor, source->spare, place->bytes, place->offset,
                          source->file->path.text, &driver->io_failure) &&
            H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, corner, bytes, source->spare) >= 0) ||
           output_driver_fail(driver, error);
}

static bool add_chunks(const ChunkSource *source, AddChunk add, OutputDriver *driver,
                       Error *error) {
    hid_t root = output_driver_open(driver, error);
    if (root < 0)
        return false;
    hid_t dataset = H5Dopen2(root, source->file->array.dataset, H5P_DEFAULT);
    bool ok = dataset >= 0 ? ranges_write(dataset, &source->file->array, error)
                           : output_driver_fail(driver, error);
    for (int64_t i = 0; ok && i < source->chunks->count; i++)
        ok = add(source, &source->chunks->places[i], driver, dataset, error) &&
             driver->io_failure.status == STATUS_DONE;
    ok = (dataset < 0 || H5Dclose(dataset) >= 0 || output_driver_fail(driver, error)) && ok;
    return output_driver_close(driver, root, ok, error);
}

// Builds, syncs and audits the index of the driver's file. A failed system call goes into `error`.
// If HDF5 itself does not do as expected, that goes into `defect`, and `error` is left alone.
static bool build_index(const ChunkSource *source, AddChunk add, OutputDriver *driver,
                        Error *defect, Error *error) {
    if (add_chunks(source, add, driver, defect))
        return file_sync(driver->descriptor, driver->path, error) &&
               audit_index(source, driver->path, defect, error);
    return driver->io_failure.status != STATUS_DONE && output_driver_fail(driver, error);
}

static bool index_in_place(const ChunkSource *source, Error *defect, Error *error) {
    OutputDriver driver = {.descriptor = source->descriptor,
                           .path = source->file->path.text,
                           .kept_start = source->chunks->start,
                           .kept_end = source->chunks->end};
    return build_index(source, adopt_chunk, &driver, defect, error);
}

static bool fill_fresh_file(const ChunkSource *source, OutputDriver *driver, Error *error) {
    const ArrayFile *file = source->file;
    FileCopy head = {.from = file->head.text,
                     .bytes = source->chunks->start,
                     .to = driver->path,
                     .to_descriptor = driver->descriptor};
    Error defect = {0};
    if ((file->index > 0 || file_copy(&head, file->workers, error)) &&
        build_index(source, copy_chunk, driver, &defect, error))
        return true;
    return error_fail(error,
                      "%s; please report this, and meanwhile write without chunks and compression",
                      defect.message); // Unless a system call has failed, whose error stays.
}

static bool rebuild(const ChunkSource *source, Error *error) {
    const char *path = source->file->rebuilt.text;
    int flags = source->file->index == 0 ? O_RDWR | O_CREAT | O_TRUNC : O_RDWR;
    OutputDriver driver = {.descriptor = file_open(path, flags, error), .path = path};
    bool ok = driver.descriptor >= 0 && fill_fresh_file(source, &driver, error);
    if (file_close(driver.descriptor, ok, path, error))
        return true;
    (void)file_remove(path, error); // It would only take up room that the next run needs.
    return false;
}

static void *new_spare(const PlacedChunks *chunks, Error *error) {
    int64_t largest = 0;
    for (int64_t i = 0; i < chunks->count; i++)
        largest = max_i64(largest, chunks->places[i].bytes);
    return memory_new((size_t)largest, 1, error);
}

bool hdf5_index_chunks(const ArrayFile *file, int descriptor, const PlacedChunks *chunks,
                       bool *must_rebuild, Error *error) {
    ChunkSource source = {file, descriptor, chunks, new_spare(chunks, error)};
    Error defect = {0};
    bool ok = source.spare && index_in_place(&source, &defect, error);
    if (!ok && error->status == STATUS_DONE) {
        warnings_add(file->warnings,
                     "%s, so the chunks are copied into a new file, which takes twice the disk "
                     "space; please report this",
                     defect.message);
        ok = *must_rebuild = true;
    }
    free(source.spare);
    return ok;
}

bool hdf5_rebuild_chunks(const ArrayFile *file, int descriptor, const PlacedChunks *chunks,
                         Error *error) {
    ChunkSource source = {file, descriptor, chunks, new_spare(chunks, error)};
    bool ok = source.spare && rebuild(&source, error);
    free(source.spare);
    return ok;
}
