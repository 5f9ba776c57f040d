#include "io/array/read/file_grid.h"

#include "core/hash.h"
#include "io/array/read/chunked.h"
#include "io/file/disk.h"
#include "io/file/file_error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Every rank looks at this many files, however many there are. Partial outputs store a fingerprint
// of them, so the choice must not change.
enum { SAMPLED_CELLS = 64 };

static Box all_cells(const Source *source) {
    Box whole = shape_box(&source->shape);
    return box_round_out(&whole, source->grid->cell);
}

int64_t file_grid_count(const Source *source) {
    Box all = all_cells(source);
    return extent_voxels(source->shape.length) == 0 ? 0 : box_tile_count(&all, source->grid->cell);
}

Box file_grid_cell(const Source *source, int64_t number) {
    Box all = all_cells(source);
    return box_tile(&all, source->grid->cell, number);
}

int64_t file_grid_number(const Source *source, const Box *cell) {
    int64_t number = 0;
    for (int axis = 0; axis < AXES; axis++)
        number = number * divide_up(source->shape.length[axis], cell->count[axis]) +
                 cell->start[axis] / cell->count[axis];
    return number;
}

Path file_grid_path(const Source *source, const Box *cell) {
    Path name = source->grid->name(source, cell);
    return source->grid->folder ? path_printf("%s/%s", source->grid->folder, name.text) : name;
}

// The first cell and the last are samples. Each other is one of its own stretch of the cells, but
// not at an even step, which might find only the empty edge of a volume.
static int64_t sampled_cell(int64_t sample, int64_t samples, int64_t cells) {
    int64_t least = cells / samples, longer = cells % samples;
    int64_t first = sample * least + min_i64(sample, longer), length = least + (sample < longer);
    if (sample == 0 || sample == samples - 1)
        return sample == 0 ? 0 : cells - 1;
    return first + (int64_t)((hash_word(HASH_START, (uint64_t)sample) >> 16) % (uint64_t)length);
}

// Gives the size of what it has added to the catalog, which is 0 if nothing is there.
static bool watch_if_present(Catalog *catalog, const char *path, int64_t *size, Error *error) {
    bool is_present = access(path, F_OK) == 0;
    if (!is_present && !file_error_is_absent(errno))
        return file_error_stat(path, error);
    catalog->fingerprint = hash_word(catalog->fingerprint, is_present);
    const InputFile *file = is_present ? catalog_add_file(catalog, path, error) : NULL;
    *size = file ? file->size : 0;
    return file || !is_present;
}

// A folder's time changes when any file in it is added, removed or replaced by renaming, so each
// folder that is watched stands for all its files.
static bool watch_samples(Catalog *catalog, Source *source, Error *error) {
    const FileGrid *grid = source->grid;
    int64_t cells = file_grid_count(source), samples = min_i64(cells, SAMPLED_CELLS), size = 0;
    double bytes = 0;
    bool ok = true;
    for (int64_t i = 0; ok && i < samples; i++) {
        Box cell = file_grid_cell(source, sampled_cell(i, samples, cells));
        Path path = file_grid_path(source, &cell);
        ok = (!grid->owns_folder ||
              watch_if_present(catalog, path_folder(path.text).text, &size, error)) &&
             watch_if_present(catalog, path.text, &size, error);
        bytes += (double)size;
    }
    bytes *= (double)cells / (double)max_i64(1, samples);
    source->stored_bytes = bytes < 0x1p62 ? (int64_t)bytes : INT64_C(1) << 62;
    return ok;
}

// A task's buffer is taken before any chunk's size is known, and noise grows a little when it is
// compressed.
static int64_t staging_bytes(const Source *source) {
    int64_t bytes = extent_voxels(source->chunk) > 1 ? chunked_staging_bytes(source) : 0;
    return bytes > 0 ? bytes + (int64_t)source->chain.chunk_bytes / 128 + 256 : 0;
}

bool file_grid_attach(Catalog *catalog, Source *source, const FileGrid *grid, Error *error) {
    FileGrid *copy = arena_new(&catalog->arena, 1, sizeof *copy, error);
    if (!copy)
        return false;
    *copy = *grid;
    copy->indices = catalog->context->indices;
    copy->serial = index_cache_new_grid(copy->indices);
    if (!disk_is_networked(grid->folder ? grid->folder : source->file->path))
        (void)timespec_get(&copy->opened, TIME_UTC);
    source->kind = SOURCE_FILE_GRID;
    source->grid = copy;
    source->staging_bytes = staging_bytes(source);
    return !grid->folder || watch_samples(catalog, source, error);
}

// What follows `folder` and a slash in `path`. It is empty if the two are one, and NULL if the path
// lies elsewhere.
static const char *path_below(const char *folder, const char *path) {
    size_t length = strlen(folder);
    if (strncmp(folder, path, length) != 0)
        return NULL;
    return path[length] == '/' ? path + length + 1 : path[length] ? NULL : "";
}

bool file_grid_uses(const Source *source, const char *path) {
    char folder[PATH_MAX], other[PATH_MAX];
    if (!source->grid->folder || !realpath(source->grid->folder, folder) || !realpath(path, other))
        return false;
    const char *name = path_below(folder, other);
    if (path_below(other, folder) || (name && source->grid->owns_folder))
        return true;
    for (int64_t i = 0, count = name ? file_grid_count(source) : 0; i < count; i++) {
        Box cell = file_grid_cell(source, i);
        if (strcmp(source->grid->name(source, &cell).text, name) == 0)
            return true;
    }
    return false;
}

bool file_grid_drop_cache(const Source *source, Error *error) {
    int64_t count = source->grid->folder ? file_grid_count(source) : 0;
    for (int64_t i = 0; i < count; i++) {
        Box cell = file_grid_cell(source, i);
        Path path = file_grid_path(source, &cell);
        if (access(path.text, F_OK) == 0 &&
            !file_drop_cache(&(InputFile){.path = path.text}, error))
            return false;
    }
    return true;
}
