#include "io/formats/raw/read.h"

#include "io/array/read/catalog.h"
#include "io/array/read/lone_array.h"

#include <inttypes.h>

static bool refuse_undescribed(const char *path, Error *error) {
    return error_refuse(error,
                        "'%s' is taken for raw voxels, which do not say what they are; give "
                        "'shape' and 'dtype' in the job's [input] or source, like shape = [100, "
                        "512, 512] and dtype = \"uint16\"",
                        path);
}

static bool list(const char *path, struct Listing *listing, Error *error) {
    (void)listing;
    return refuse_undescribed(path, error);
}

// A file of any other size has another shape or type, and would be read as nonsense.
static bool probe(Catalog *catalog, Source *source, Error *error) {
    const StatedLayout *stated = &catalog->stated;
    if (!lone_array_open(catalog, source, error))
        return false;
    if (stated->shape.rank == 0)
        return refuse_undescribed(source->path, error);
    source->shape = stated->shape;
    source->type = stated->type;
    source->swapped = stated->is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) &&
                      dtype_size(source->type) > 1;
    if (!source_check_size(source, error))
        return false;
    lone_array_place(source, stated->offset);
    return source->file->size == stated->offset + source->stored_bytes ||
           error_refuse(error,
                        "'%s' has %" PRId64 " bytes, but %s voxels of %s take %" PRId64 " after an "
                        "offset of %" PRId64 "; correct 'shape', 'dtype' or 'offset'",
                        source->path, source->file->size, shape_text(&source->shape).text,
                        dtype_name(source->type), source->stored_bytes, stated->offset);
}

// The file holds one array, which has no name.
static const char *resolve_scratch(const char *path, const char *dataset, Arena *arena,
                                   Error *error) {
    (void)path, (void)dataset, (void)arena, (void)error;
    return "";
}

// The file is not watched for changes, since its writer is ours and still has it open.
static bool probe_scratch(Catalog *catalog, Source *source, Error *error) {
    InputFile *file = arena_new(&catalog->arena, 1, sizeof *file, error);
    if (!file)
        return false;
    *file = (InputFile){.path = source->path, .size = SIZE_UNWATCHED};
    source->file = file;
    lone_array_place(source, 0);
    return source_open_file(source, error);
}

const FormatReading raw_reading = {
    .list = list, .resolve = lone_array_resolve, .match = lone_array_match, .probe = probe};

const FormatReading scratch_reading = {.resolve = resolve_scratch, .probe = probe_scratch};
