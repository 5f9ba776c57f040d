#include "io/array/read/lone_array.h"

#include "io/array/listing.h"
#include "io/array/read/catalog.h"
#include "io/array/reader.h"

#include <fnmatch.h>
#include <string.h>

static const char NAME[] = "/data";

static bool refuse_name(const char *path, const char *dataset, Error *error) {
    return error_refuse(error,
                        "'%s' has no dataset '%s', since it holds just one array; remove "
                        "'dataset', or name another 'file'",
                        path, dataset);
}

const char *lone_array_resolve(const char *path, const char *dataset, Arena *arena, Error *error) {
    (void)arena;
    bool is_ours = !dataset || strcmp(dataset + strspn(dataset, "/"), NAME + 1) == 0;
    return is_ours || refuse_name(path, dataset, error) ? NAME : NULL;
}

bool lone_array_match(const char *path, const char *pattern, Names *matches, Arena *arena,
                      Error *error) {
    return fnmatch(pattern + strspn(pattern, "/"), NAME + 1, 0) == 0
               ? names_add(matches, NAME, arena, error)
               : refuse_name(path, pattern, error);
}

static bool list_info(const DatasetInfo *info, const char *storage, Listing *listing,
                      Error *error) {
    const char *shape = arena_printf(&listing->arena, error, "%s", shape_text(&info->shape).text);
    if (!shape || !(listing->entry = memory_new(1, sizeof *listing->entry, error)))
        return false;
    int64_t bytes = extent_voxels(info->shape.length) * dtype_size(info->type);
    *listing->entry = (ListedDataset){.name = NAME,
                                      .is_dataset = true,
                                      .holds_voxels = bytes > 0,
                                      .rank = info->shape.rank,
                                      .shape = shape,
                                      .type = dtype_name(info->type),
                                      .storage = storage,
                                      .filters = "",
                                      .bytes = bytes,
                                      .stored_bytes = info->stored_bytes};
    listing->count = listing->capacity = 1;
    listing->chosen = NAME;
    return true;
}

bool lone_array_list(const Format *format, const char *path, const char *storage, Listing *listing,
                     Error *error) {
    ReadContext *context = read_context_new(NULL, false, error);
    ReadRequest request = {.name.file = path, .format = format};
    Warnings unshown = {0};
    Reader *reader = context ? reader_open(context, &request, &unshown, error) : NULL;
    bool ok = reader && list_info(reader_info(reader), storage, listing, error);
    reader_close(reader);
    read_context_free(context);
    return ok;
}

bool lone_array_add_file(Catalog *catalog, Source *source, Error *error) {
    source->file = catalog_add_file(catalog, source->path, error);
    if (source->file && !source->file->is_regular)
        return error_refuse(error, "'%s' is not a regular file; name one", source->path);
    return source->file != NULL;
}

bool lone_array_open(Catalog *catalog, Source *source, Error *error) {
    return lone_array_add_file(catalog, source, error) && source_open_file(source, error);
}

void lone_array_place(Source *source, int64_t offset) {
    source->kind = SOURCE_CONTIGUOUS;
    source->stored_bytes = extent_voxels(source->shape.length) * dtype_size(source->type);
    source->segments = (Segment){source->file, offset, source->stored_bytes, NULL};
}
