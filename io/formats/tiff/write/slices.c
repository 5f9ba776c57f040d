#include "io/formats/tiff/write/slices.h"

#include "core/numbered_name.h"
#include "io/array/write/appender.h"
#include "io/array/write/spread/older_folder.h"
#include "io/formats/tiff/write/outline.h"

static Path file_name(const ArrayFile *array, int64_t number) {
    return numbered_name_fill(array->output->slice_name, number);
}

static void *open_outline(const ArrayFile *array, int64_t *offset, Error *error) {
    TiffOutline *outline = tiff_outline_of_slice(&array->array, error);
    *offset = outline ? outline->offset : 0;
    return outline;
}

static void close_outline(void *outline) {
    tiff_outline_free(outline);
}

static bool write_outline(const SpreadFile *file, Error *error) {
    return file->chunks ? tiff_outline_write_index(file->outline, file->chunks, file->descriptor,
                                                   file->path, error)
                        : tiff_outline_write(file->outline, file->descriptor, file->path, error);
}

// An older output may have had more slices, or have padded their numbers differently.
static bool check_entry(const void *context, const FolderEntry *entry, Error *error) {
    const OutputSpec *spec = context;
    return (entry->kind == ENTRY_FILE && numbered_name_matches(spec->slice_name, entry->name)) ||
           older_folder_refuse(spec->file, entry->path, spec->slice_name, error);
}

static bool check_replaceable(const OutputSpec *spec, Error *error) {
    return older_folder_visit(spec->file, check_entry, spec, error);
}

static const FolderWriting folder_writing = {.file_name = file_name,
                                             .open_outline = open_outline,
                                             .close_outline = close_outline,
                                             .write_outline = write_outline,
                                             .check_replaceable = check_replaceable};
const FormatWriting tiff_slices_writing = {.put = appender_put, .folder = &folder_writing};
