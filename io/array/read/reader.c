#include "io/array/reader.h"

#include "core/hash.h"
#include "core/heading.h"
#include "core/sign.h"
#include "io/array/format_reading.h"
#include "io/array/read/device_coding.h"
#include "io/array/read/dispatch.h"
#include "io/array/read/file_grid.h"
#include "io/array/read/join.h"
#include "io/array/read/mosaic/panels.h"
#include "io/array/read/mosaic/place.h"
#include "io/file/file_error.h"
#include "kernels/maths.h"

#include <stdlib.h>
#include <sys/stat.h>

struct Reader {
    Catalog catalog;
    Source *source;
    DatasetInfo info;
    ChunkCoding coding;
    bool may_bypass_cache;
};

static bool describe(Reader *reader, Join join, Error *error) {
    const Source *source = reader->source;
    const Format *format = source->format
                               ? source->format
                               : catalog_find_format(&reader->catalog, source->path, error);
    if (!format)
        return false;
    Shape stored = source->shape;
    for (int axis = 0; axis < AXES; axis++)
        stored.length[axis] += source->padding[axis];
    reader->info = (DatasetInfo){
        .file = source->path,
        .dataset = source->dataset,
        .format = format->name,
        .join = join,
        .members = source->members,
        .mosaic = source->placed ? &source->placed->layout : NULL,
        .shape = source->shape,
        .type = source->has_other_sign ? sign_other_type(source->type) : source->type,
        .stored_type = source->type,
        .has_other_sign = source->has_other_sign,
        .is_padded = extent_voxels(stored.length) != extent_voxels(source->shape.length),
        .odd_member = source->odd_member,
        .label = source->label,
        .heading = source->heading,
        .filtered = source->filtered,
        .stored_bytes = source->stored_bytes,
        .staging_bytes = source->staging_bytes,
        .fingerprint = hash_add(reader->catalog.fingerprint, stored.length, sizeof stored.length)};
    for (int axis = 0; axis < AXES; axis++)
        reader->info.chunk[axis] =
            max_i64(1, min_i64(source->chunk[axis], source->shape.length[axis]));
    for (int axis = AXES - source->shape.rank; axis < AXES; axis++)
        reader->info.axes.axis[axis] = source->axes.axis[axis];
    if (device_coding_of_source(source, &reader->coding))
        reader->info.coding = &reader->coding;
    return true;
}

// Only the reader's description changes. Its sources go on delivering the bits that they store.
static bool apply_stated_type(DatasetInfo *info, const StatedLayout *stated, Error *error) {
    if (!stated->has_type)
        return true;
    if (dtype_size(stated->type) != dtype_size(info->type))
        return error_refuse(error,
                            "'%s' holds %s, whose bits cannot be read as %s; an input's dtype must "
                            "be as wide as the stored type. To convert, set output.dtype",
                            info->file, dtype_name(info->type), dtype_name(stated->type));
    info->has_other_sign &= stated->type == info->type;
    info->type = stated->type;
    info->label = LABEL_NONE;
    return true;
}

// A mosaic computes its voxels, and so gives them the view's own type. Any other source gives the
// bits that it stores.
static bool start_source(Source *source, const View *into, const ReadCall *call, Error *error) {
    if (source->kind == SOURCE_MOSAIC)
        return panels_start(source, into, call, error);
    View stored = *into;
    stored.type = source->type;
    return dispatch_read(source, &stored, call, error);
}

static bool read_source(Source *source, const View *into, Error *error) {
    Staging staging = STAGING_INITIALIZER;
    TaskGroup group = {0};
    ReadCall call = {.workers = {pool_start(1, error), &staging}, .group = &group};
    if (!call.workers.pool)
        return false;
    bool ok = start_source(source, into, &call, error);
    ok = pool_wait(call.workers.pool, &group, error) && ok;
    pool_stop(call.workers.pool);
    return ok;
}

static bool load_values(Source *source, DType type, double *values, Error *error) {
    Box whole = shape_box(&source->shape);
    View packed = view_dense(values, type, &whole);
    bool ok = read_source(source, &packed, error);
    // The voxels are widened in place from the last one back, so that none is overwritten unread.
    for (int64_t i = box_voxels(&whole) - 1; ok && i >= 0; i--)
        values[i] = load_f64(type, packed.data + i * dtype_size(type));
    return ok;
}

static Source *open_single(Catalog *catalog, const ReadRequest *request, Error *error) {
    const char *path = request->name.file;
    const Format *format = catalog_find_format(catalog, path, error);
    if (!format)
        return NULL;
    const char *dataset =
        format->reading->resolve(path, request->name.dataset, &catalog->arena, error);
    Source *source = dataset ? catalog_add_dataset(catalog, format, path, dataset, error) : NULL;
    if (!source)
        return NULL;
    source->shape = request->shape;
    source->type = request->type;
    return format->reading->probe(catalog, source, error) ? source : NULL;
}

// The table becomes one of the files behind the mosaic, so it is guarded and fingerprinted as they
// are.
static bool load_positions(Catalog *catalog, Placing *placing, Error *error) {
    Source *table = open_single(catalog, &(ReadRequest){.name.file = placing->table}, error);
    if (!table) {
        error_prefix(error, "'positions': ");
        return false;
    }
    int64_t rows = table->shape.length[LAST_AXIS - 1], columns = table->shape.length[LAST_AXIS];
    if (table->shape.rank != 2 || rows == 0 || columns < 2 || columns > MOST_PLACED_AXES)
        return error_refuse(error,
                            "the positions in '%s' have the shape %s; give a row for each tile, "
                            "with just y and x, or z, y and x",
                            placing->table, shape_text(&table->shape).text);
    heading_check_axes(table->heading, (int)columns, placing->table, catalog->warnings);
    size_t count = (size_t)(rows * columns);
    double *values = arena_new(&catalog->arena, count, sizeof *values, error);
    if (!values || !load_values(table, table->type, values, error))
        return false;
    placing->positions = values;
    placing->rows = rows;
    placing->columns = (int)columns;
    catalog->fingerprint = hash_add(catalog->fingerprint, values, count * sizeof *values);
    return true;
}

// What the request says of the format and the layout does not hold for a table of positions.
static Source *open_source(Catalog *catalog, const ReadRequest *request, Error *error) {
    DatasetName name = request->name;
    if (name.placing.table && !load_positions(catalog, &name.placing, error))
        return NULL;
    catalog->format = request->format;
    catalog->stated = name.stated;
    return name.join == JOIN_NONE ? open_single(catalog, request, error)
                                  : join_open(catalog, &name, error);
}

Reader *reader_open(ReadContext *context, const ReadRequest *request, Warnings *warnings,
                    Error *error) {
    Reader *reader = memory_new(1, sizeof *reader, error);
    if (!reader)
        return NULL;
    Catalog *catalog = &reader->catalog;
    *catalog = (Catalog){.context = context, .warnings = warnings, .fingerprint = HASH_START};
    reader->source = open_source(catalog, request, error);
    if (!reader->source || !describe(reader, request->name.join, error) ||
        !apply_stated_type(&reader->info, &request->name.stated, error) ||
        (reader->info.mosaic &&
         !mosaic_set_meaning(reader->source, &reader->info, warnings, error))) {
        reader_close(reader);
        return NULL;
    }
    return reader;
}

static bool file_holds(ReadContext *context, const char *path, const char *dataset, Arena *arena,
                       Error *error) {
    const Format *format = context->find_format(path, error);
    if (format && format->reading->holds)
        return format->reading->holds(path, dataset, error);
    return format && format->reading->resolve(path, dataset, arena, &(Error){0});
}

bool reader_finds(ReadContext *context, const DatasetName *name, Error *error) {
    Arena arena = {0};
    Names files = {0};
    bool is_found = false;
    (void)(name->join == JOIN_NONE ? names_add(&files, name->file, &arena, error)
                                   : join_list_files(name, &files, &arena, error));
    for (size_t i = 0; !is_found && error->status == STATUS_DONE && i < files.count; i++)
        is_found = file_holds(context, files.name[i], name->dataset, &arena, error);
    free(files.name);
    arena_free(&arena);
    return is_found;
}

void reader_close(Reader *reader) {
    if (reader)
        catalog_close(&reader->catalog);
    free(reader);
}

void reader_close_files(Reader *reader) {
    for (Source *source = reader->catalog.newest_source; source; source = source->older)
        open_file_close(&source->open);
}

const DatasetInfo *reader_info(const Reader *reader) {
    return &reader->info;
}

void reader_bypass_cache(Reader *reader, bool is_wanted) {
    reader->may_bypass_cache = is_wanted;
}

bool reader_start(Reader *reader, const View *into, const Workers *workers, TaskGroup *group,
                  Error *error) {
    ReadCall call = {
        .workers = *workers, .group = group, .may_bypass_cache = reader->may_bypass_cache};
    return start_source(reader->source, into, &call, error);
}

bool reader_list_chunks(Reader *reader, const View *into, ChunkList *list, Error *error) {
    list->may_bypass_cache = reader->may_bypass_cache;
    return start_source(reader->source, into, &(ReadCall){.list = list}, error);
}

bool reader_read(Reader *reader, const View *into, Error *error) {
    return read_source(reader->source, into, error);
}

bool reader_load(Reader *reader, double *values, Error *error) {
    DType type = reader->info.mosaic ? DTYPE_F64 : reader->info.type;
    return load_values(reader->source, type, values, error);
}

bool reader_uses_file(const Reader *reader, const char *path, Error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return file_error_stat(path, error);
    for (const InputFile *file = reader->catalog.newest_file; file; file = file->older)
        if (file->device == status.st_dev && file->inode == status.st_ino)
            return true;
    for (const Source *source = reader->catalog.newest_source; source; source = source->older)
        if (source->grid && file_grid_uses(source, path))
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
    for (const Source *source = reader->catalog.newest_source; source; source = source->older)
        if (source->grid && !file_grid_drop_cache(source, error))
            return false;
    return true;
}

const char *provenance_read_job(ReadContext *context, const char *file, const char *dataset,
                                Arena *arena, Error *error) {
    const Format *format = context->find_format(file, error);
    return format && format->reading->read_job
               ? format->reading->read_job(file, dataset, arena, error)
               : NULL;
}
