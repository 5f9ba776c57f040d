#include "io/array/write/room.h"

#include "io/file/disk.h"
#include "io/file/file.h"

// What the array still needs of its disk, if it does not compress.
static int64_t bytes_needed(const PartialArray *array, const StoredWork *work) {
    const ArraySpec *spec = &array->file.array;
    if (array_is_spread(array))
        return array_bytes(spec) - work->voxels * dtype_size(spec->type);
    if (!spec->storage.chunked)
        return work->voxels > 0 ? file_unallocated(array->file.path.text) : array_bytes(spec);
    int64_t chunks = max_i64(0, array_chunk_count(spec) - (int64_t)work->chunk_count);
    if (array->setup.method == WRITE_SPOOLED) // The commit makes a second copy of every chunk.
        chunks += array_chunk_count(spec);
    return chunks * array_chunk_bytes(spec);
}

// The files of contiguous arrays are created with holes, so space that they are going to fill still
// counts as free.
static int64_t bytes_promised(const PartialArray *array, const char *folder) {
    int64_t bytes = 0;
    for (const PartialArray *other = array->previous; other; other = other->previous)
        if (!other->file.array.storage.chunked && !array_is_spread(other) &&
            disk_is_shared_by(folder, other->file.path.text))
            bytes += file_unallocated(other->file.path.text);
    return bytes;
}

bool room_check(const PartialArray *array, const StoredWork *work, Error *error) {
    const ArrayFile *file = &array->file;
    Path folder = path_folder(file->path.text);
    int64_t needed = bytes_needed(array, work) + bytes_promised(array, folder.text);
    int64_t free_bytes = disk_free_bytes(folder.text);
    if (needed <= free_bytes)
        return true;
    if (file->array.storage.compression != COMPRESSION_NONE || array_omits_zeros(array)) {
        warnings_add(file->warnings, "'%s' fits only if its %s compress to the %s free on its disk",
                     file->output->file, size_text(needed).text, size_text(free_bytes).text);
        return true;
    }
    bool is_scratch = array_is_scratch(array);
    return error_refuse(error, "'%s' needs %s of disk space, and only %s is free; free some, or %s",
                        is_scratch ? file->path.text : file->output->file, size_text(needed).text,
                        size_text(free_bytes).text,
                        is_scratch ? "set run.scratch to another folder" : "write it elsewhere");
}
