#include "io/array/reader.h"

#include "core/hash.h"
#include "io/array/read/context.h"
#include "io/array/read/mosaic.h"
#include "io/file/open_files.h"
#include "io/file/transfer.h"
#include "io/formats/hdf5/input_driver.h"
#include "io/formats/hdf5/read/links.h"

#include <stdlib.h>
#include <sys/stat.h>

struct Reader {
    Catalog catalog;
    Source *source;
    DatasetInfo info;
};

static void describe(Reader *reader, const Source *first, Join join) {
    const Source *source = reader->source;
    reader->info =
        (DatasetInfo){.file = first->holder,
                      .dataset = first->dataset,
                      .join = join,
                      .members = source->members,
                      .shape = source->shape,
                      .type = source->type,
                      .label = source->label,
                      .filtered = source->filtered,
                      .stored_bytes = source->stored_bytes,
                      .staging_bytes = source->staging_bytes,
                      .fingerprint = hash_add(reader->catalog.fingerprint, source->shape.length,
                                              sizeof source->shape.length)};
    for (int axis = 0; axis < AXES; axis++)
        reader->info.chunk[axis] =
            max_i64(1, min_i64(source->chunk[axis], source->shape.length[axis]));
}

static Reader *open_named(ReadContext *context, const DatasetName *name, Warnings *warnings,
                          Error *error) {
    Reader *reader = memory_new(1, sizeof *reader, error);
    if (!reader)
        return NULL;
    Catalog *catalog = &reader->catalog;
    *catalog = (Catalog){
        .warnings = warnings, .fingerprint = HASH_START, .heeds_locks = context->heeds_locks};
    const Source *first = NULL;
    if (name->join == JOIN_NONE) {
        const char *dataset = dataset_resolve(name->file, name->dataset, &catalog->arena, error);
        reader->source = dataset ? source_open(catalog, name->file, dataset, NULL, 0, error) : NULL;
        first = reader->source;
    } else {
        reader->source = join_open(catalog, name, &first, error);
    }
    if (!input_driver_check(reader->source != NULL, error)) {
        reader_close(reader);
        return NULL;
    }
    describe(reader, first, name->join);
    return reader;
}

static bool open_raw(Reader *reader, const char *path, const Shape *shape, DType type,
                     Error *error) {
    Arena *arena = &reader->catalog.arena;
    Source *source = reader->source = source_new(&reader->catalog, error);
    InputFile *file = arena_new(arena, 1, sizeof *file, error);
    const char *copy = arena_printf(arena, error, "%s", path);
    if (!source || !file || !copy)
        return false;
    *file = (InputFile){.path = copy, .size = -1};
    source->file = file;
    source->holder = copy;
    source->dataset = "";
    source->kind = SOURCE_CONTIGUOUS;
    source->shape = *shape;
    source->type = type;
    source->stored_bytes = extent_voxels(shape->length) * dtype_size(type);
    describe(reader, source, JOIN_NONE);
    return handles_open(source, false, error);
}

Reader *reader_open(ReadContext *context, const ReadRequest *request, Warnings *warnings,
                    Error *error) {
    if (!request->format)
        return open_named(context, &request->name, warnings, error);
    Reader *reader = memory_new(1, sizeof *reader, error);
    if (reader && !open_raw(reader, request->name.file, &request->shape, request->type, error)) {
        reader_close(reader);
        return NULL;
    }
    return reader;
}

void reader_close(Reader *reader) {
    if (reader)
        catalog_close(&reader->catalog);
    free(reader);
}

const DatasetInfo *reader_info(const Reader *reader) {
    return &reader->info;
}

bool reader_start(Reader *reader, const View *into, const Workers *workers, TaskGroup *group,
                  Error *error) {
    Reading reading = {*workers, group};
    return input_driver_check(source_start(reader->source, into, &reading, error), error);
}

bool reader_load(Reader *reader, double *values, Error *error) {
    Staging staging = STAGING_INITIALIZER;
    Workers workers = {pool_start(1, error), &staging};
    if (!workers.pool)
        return false;
    TaskGroup group = {0};
    Box whole = shape_box(&reader->info.shape);
    View packed = view_dense(values, reader->info.type, &whole);
    bool ok = reader_start(reader, &packed, &workers, &group, error);
    ok = pool_wait(workers.pool, &group, error) && ok;
    pool_stop(workers.pool);
    if (ok && H5Tconvert(hdf5_type_of(packed.type), H5T_NATIVE_DOUBLE, (size_t)box_voxels(&whole),
                         values, NULL, H5P_DEFAULT) < 0)
        return error_fail(error, "cannot convert '%s' in '%s' to float64: %s", reader->info.dataset,
                          reader->info.file, hdf5_cause().text);
    return ok;
}

bool reader_uses_file(const Reader *reader, const char *path, Error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return posix_doubt(path, error);
    for (const InputFile *file = reader->catalog.newest_file; file; file = file->older)
        if (file->device == status.st_dev && file->inode == status.st_ino)
            return true;
    return false;
}

bool reader_check_unchanged(const Reader *reader, Error *error) {
    for (const InputFile *file = reader->catalog.newest_file; file; file = file->older)
        if (!file_check_unchanged(file, -1, error))
            return false;
    return true;
}

bool reader_drop_cache(const Reader *reader, Error *error) {
    for (const InputFile *file = reader->catalog.newest_file; file; file = file->older)
        if (!file_drop_cache(file, error))
            return false;
    return true;
}
