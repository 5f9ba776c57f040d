#include "io/array/read/cell_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_before(const struct timespec *a, const struct timespec *b) {
    return a->tv_sec != b->tv_sec ? a->tv_sec < b->tv_sec : a->tv_nsec < b->tv_nsec;
}

// A file that is dated in the future came from a machine with a wrong clock, and is not new.
static bool is_newer_than_grid(const FileGrid *grid, const struct timespec *modified) {
    const struct timespec *opened = &grid->opened;
    struct timespec now;
    return opened->tv_sec != 0 && is_before(opened, modified) && timespec_get(&now, TIME_UTC) &&
           !is_before(&now, modified);
}

// Only a sample of a grid's files counts in the fingerprint. The next run might not notice this
// change, and would then join the work so far to voxels of another version. Always false.
static bool void_work(Error *error) {
    error->voids_work = true;
    return false;
}

static bool fail_changed(const char *path, const char *how, Error *error) {
    return file_fail_changed(path, how, error) || void_work(error);
}

// A link is followed only at a second try, so that a broken one is not taken for an absent file.
// Opening a pipe would wait for its writer without O_NONBLOCK, which means nothing to a file.
static bool open_descriptor(CellFile *file, Error *error) {
    int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
    file->descriptor = open(file->path.text, flags | O_NOFOLLOW);
    if (file->descriptor < 0 && errno == ENOENT && file->source->grid->may_lack_files)
        return true;
    bool is_link = file->descriptor < 0 && errno == ELOOP;
    if (is_link)
        file->descriptor = open(file->path.text, flags);
    return file->descriptor >= 0 || error_fail(error, "cannot open '%s'%s: %s", file->path.text,
                                               is_link ? ", which is a link" : "", strerror(errno));
}

bool cell_file_open(CellFile *open, const Source *source, const Box *cell, Error *error) {
    open->source = source;
    open->cell = *cell;
    open->path = file_grid_path(source, cell);
    open->file = (InputFile){.path = open->path.text, .size = SIZE_UNWATCHED};
    if (!open_descriptor(open, error))
        return false;
    if (open->descriptor < 0)
        return true;
    struct stat status;
    if (fstat(open->descriptor, &status) != 0)
        return error_fail(error, "cannot read '%s': %s", open->path.text, strerror(errno));
    open->file = input_file_describe(open->path.text, &status);
    if (!open->file.is_regular)
        return error_fail(error, "cannot read '%s': it is not a file; restore it from a good copy",
                          open->path.text);
    return !is_newer_than_grid(source->grid, &status.st_mtim) ||
           fail_changed(open->path.text, "changed", error);
}

// Removing a file dates the nearest folder above it that is left.
static bool check_folder_is_old(const FileGrid *grid, const char *path, Error *error) {
    Path folder = path_folder(path);
    struct stat status;
    if (!grid->owns_folder || grid->opened.tv_sec == 0 ||
        strlen(folder.text) < strlen(grid->folder))
        return true;
    if (stat(folder.text, &status) != 0)
        return errno == ENOENT
                   ? check_folder_is_old(grid, folder.text, error)
                   : error_fail(error, "cannot examine '%s': %s", folder.text, strerror(errno));
    return !is_newer_than_grid(grid, &status.st_mtim) ||
           fail_changed(folder.text, "changed", error);
}

bool cell_file_check_absent(const CellFile *open, Path *checked, Error *error) {
    Path folder = path_folder(open->path.text);
    if (strcmp(folder.text, checked->text) == 0)
        return true;
    *checked = folder;
    return check_folder_is_old(open->source->grid, open->path.text, error);
}

bool cell_file_check_same(const CellFile *open, const InputFile *earlier, Error *error) {
    if (open->descriptor < 0)
        return fail_changed(open->path.text, "removed", error);
    return file_check_same(earlier, &open->file, error) || void_work(error);
}

static FileIndex *index_single_chunk(const CellFile *open, Error *error) {
    FileIndex *index = file_index_new(1, error);
    if (!index)
        return NULL;
    memcpy(index->chunk, open->cell.count, sizeof index->chunk);
    index->chain = open->source->chain;
    index->swapped = open->source->swapped;
    index->places[0] = (StoredPlace){0, open->file.size};
    return index;
}

static FileIndex *make_index(const CellFile *open, int64_t number, Error *error) {
    const FileGrid *grid = open->source->grid;
    FileIndex *index =
        grid->index ? grid->index(open->source, &open->file, open->descriptor, &open->cell, error)
                    : index_single_chunk(open, error);
    if (!index)
        return NULL;
    index->grid = grid->serial;
    index->cell = number;
    index->file = open->file;
    index->file.path = NULL;
    if (grid->index)
        index_cache_add(grid->indices, index);
    return index;
}

FileIndex *cell_file_index(const CellFile *open, Error *error) {
    const FileGrid *grid = open->source->grid;
    int64_t number = file_grid_number(open->source, &open->cell);
    FileIndex *index = grid->index ? index_cache_find(grid->indices, grid->serial, number) : NULL;
    if (!index)
        return make_index(open, number, error);
    if (cell_file_check_same(open, &index->file, error))
        return index;
    file_index_release(index);
    return NULL;
}

bool cell_file_close(CellFile *open, bool ok, Error *error) {
    if (open->descriptor < 0)
        return ok;
    Error change;
    change.status = STATUS_DONE;
    bool is_unchanged = file_check_unchanged(&open->file, open->descriptor, &change);
    (void)close(open->descriptor);
    if (is_unchanged)
        return ok;
    *error = change;
    return void_work(error);
}
