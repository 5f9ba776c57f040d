#include "io/formats/raw/read.h"

#include "io/array/read/catalog.h"

// The file holds one array, which has no name.
static const char *resolve(const char *path, const char *dataset, Arena *arena, Error *error) {
    (void)path, (void)dataset, (void)arena, (void)error;
    return "";
}

// The file is not watched for changes, since its writer is ours and still has it open.
static bool probe(Catalog *catalog, Source *source, Error *error) {
    InputFile *file = arena_new(&catalog->arena, 1, sizeof *file, error);
    if (!file)
        return false;
    *file = (InputFile){.path = source->path, .size = SIZE_UNWATCHED};
    source->file = file;
    source->kind = SOURCE_CONTIGUOUS;
    source->stored_bytes = extent_voxels(source->shape.length) * dtype_size(source->type);
    source->segments = (Segment){.file = file, .size = source->stored_bytes};
    return source_open_file(source, error);
}

const FormatReading raw_reading = {.resolve = resolve, .probe = probe};
