#include "io/array/write/spread/grid.h"

#include "io/file/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

int64_t grid_file_count(const ArraySpec *array) {
    Box whole = shape_box(&array->shape);
    return box_tile_count(&whole, array->storage.per_file);
}

Box grid_file_box(const ArraySpec *array, int64_t number) {
    Box whole = shape_box(&array->shape);
    return box_tile(&whole, array->storage.per_file, number);
}

int64_t grid_file_holding(const ArraySpec *array, const int64_t index[AXES]) {
    int64_t number = 0;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t length = array->storage.per_file[axis];
        number = number * divide_up(array->shape.length[axis], length) + index[axis] / length;
    }
    return number;
}

int64_t grid_chunks_a_file(const ArraySpec *array) {
    return extent_voxels(array->storage.per_file) / extent_voxels(array->storage.chunk);
}

int64_t grid_chunk_position(const ArraySpec *array, int64_t chunk) {
    const Storage *storage = &array->storage;
    Box box = array_chunk_box(array, chunk);
    int64_t position = grid_file_holding(array, box.start);
    for (int axis = 0; axis < AXES; axis++) {
        int64_t across = storage->per_file[axis] / storage->chunk[axis];
        position = position * across + box.start[axis] / storage->chunk[axis] % across;
    }
    return position;
}

Path grid_file_path(const PartialArray *array, int64_t number) {
    return path_printf("%s/%s", array->file.path.text,
                       array->format->folder->file_name(&array->file, number).text);
}

// The array's own folder is never made here. If it has been removed, so has some of the output.
int grid_file_create(const PartialArray *array, const Path *path, int flags) {
    flags |= O_CREAT | O_CLOEXEC;
    int descriptor = open(path->text, flags, 0666);
    if (descriptor >= 0 || errno != ENOENT)
        return descriptor;
    errno = file_make_folders_to(path->text, strlen(array->file.path.text) + 1);
    return errno == 0 ? open(path->text, flags, 0666) : -1;
}

bool grid_fail_removed(const PartialArray *array, Error *error) {
    return error_fail(error,
                      "files were removed from '%s' during the run; run the same command again",
                      array->file.path.text);
}
