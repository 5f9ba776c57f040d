#include "io/array/read/catalog.h"

#include "core/hash.h"
#include "io/array/format_reading.h"
#include "io/array/read/composite.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

// Repeats come close together, as with the datasets of one file, and one that slips by does no
// harm. Searching further back would make a join of many files take quadratic time.
enum { RECENT_FILES = 64 };

static const InputFile *find_recent(const Catalog *catalog, const struct stat *status) {
    const InputFile *file = catalog->newest_file;
    for (int age = 0; file && age < RECENT_FILES; age++, file = file->older)
        if (file->device == status->st_dev && file->inode == status->st_ino)
            return file;
    return NULL;
}

static const InputFile *add_new_file(Catalog *catalog, const char *path, const struct stat *status,
                                     Error *error) {
    InputFile *file = arena_new(&catalog->arena, 1, sizeof *file, error);
    const char *copy = file ? arena_printf(&catalog->arena, error, "%s", path) : NULL;
    if (!copy)
        return NULL;
    *file = input_file_describe(copy, status);
    file->older = catalog->newest_file;
    uint64_t hash = hash_add(catalog->fingerprint, &file->size, sizeof file->size);
    hash = hash_add(hash, &file->modified.tv_sec, sizeof file->modified.tv_sec);
    catalog->fingerprint = hash_add(hash, &file->modified.tv_nsec, sizeof file->modified.tv_nsec);
    catalog->newest_file = file;
    return file;
}

const InputFile *catalog_add_seen_file(Catalog *catalog, const char *path,
                                       const struct stat *status, Error *error) {
    const InputFile *known = find_recent(catalog, status);
    return known ? known : add_new_file(catalog, path, status, error);
}

const InputFile *catalog_add_file(Catalog *catalog, const char *path, Error *error) {
    struct stat status;
    if (stat(path, &status) != 0) {
        error_set(error, STATUS_REFUSED, "cannot open '%s': %s", path, strerror(errno));
        return NULL;
    }
    return catalog_add_seen_file(catalog, path, &status, error);
}

Source *catalog_add_source(Catalog *catalog, Error *error) {
    Source *source = arena_new(&catalog->arena, 1, sizeof *source, error);
    if (!source)
        return NULL;
    *source = (Source){.older = catalog->newest_source,
                       .open = {.cache = &catalog->context->open_files, .descriptor = -1},
                       .chunk = {1, 1, 1, 1, 1, 1}};
    catalog->newest_source = source;
    return source;
}

Source *catalog_add_dataset(Catalog *catalog, const Format *format, const char *path,
                            const char *dataset, Error *error) {
    Source *source = catalog_add_source(catalog, error);
    if (!source)
        return NULL;
    source->format = format;
    source->path = arena_printf(&catalog->arena, error, "%s", path);
    source->dataset = arena_printf(&catalog->arena, error, "%s", dataset);
    catalog->fingerprint = hash_add(catalog->fingerprint, dataset, strlen(dataset) + 1);
    return source->path && source->dataset ? source : NULL;
}

void catalog_close(Catalog *catalog) {
    for (Source *source = catalog->newest_source; source; source = source->older) {
        open_file_close(&source->open);
        if (source->format_state && source->format->reading->release)
            source->format->reading->release(source);
        composite_free(source->composite);
    }
    arena_free(&catalog->arena);
}
