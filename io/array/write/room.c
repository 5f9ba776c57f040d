#include "io/array/write/room.h"

#include "io/file/disk.h"
#include "io/file/file.h"

// The files of contiguous arrays are created with holes, so space that they are going to fill still
// counts as free.
static int64_t bytes_promised(const PartialArray *array, const char *folder) {
    const PartialArray *other = array->served;
    bool has_holes = other && !other->file.array.storage.chunked && !array_is_spread(other) &&
                     disk_is_shared_by(folder, other->file.path.text);
    return has_holes ? file_unallocated(other->file.path.text) : 0;
}

bool room_check(const PartialArray *array, int64_t needed, Error *error) {
    const ArrayFile *file = &array->file;
    Path folder = path_folder(file->path.text);
    needed += bytes_promised(array, folder.text);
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
