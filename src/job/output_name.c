#include "src/job/output_name.h"

#include "core/numbered_name.h"

#include <string.h>

OutputFormat output_name_format(const Value *output) {
    const char *file = table_text(output, "file", "");
    OutputFormat format =
        (OutputFormat)table_integer(output, "format", output_format_of_name(file));
    return format == FORMAT_TIFF && numbered_name_find(file) ? FORMAT_TIFF_SLICES : format;
}

static bool check_slice_name(const Value *file, Error *error) {
    const char *name = basename(file->text);
    return (numbered_name_find(file->text) >= name && numbered_name_is_valid(name)) ||
           value_refuse(file, error,
                        "'%.200s' must have {index} just once, after its last slash, and may pad "
                        "it only with zeros; write it like \"slices/s_{index:05}.tif\"",
                        file->text);
}

// The folder is renamed when it is whole, so its path must end in its own name.
static bool check_folder_name(const Value *file, const char *folder, Error *error) {
    const char *name = basename(folder);
    return (*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0) ||
           value_refuse(file, error,
                        "'%.200s' makes many files, which need a new folder of their own; name "
                        "one, as in \"slices/s_{index:05}.tif\" or \"volume.zarr\"",
                        file->text);
}

bool output_name_read(const Value *output, Arena *arena, OutputSettings *settings, Error *error) {
    const Value *file = table_find(output, "file");
    settings->format = output_name_format(output);
    settings->file = file->text;
    if (!format_traits(settings->format)->is_folder)
        return true;
    size_t length = strlen(file->text);
    if (settings->format == FORMAT_TIFF_SLICES) {
        if (!check_slice_name(file, error))
            return false;
        settings->slice_name = basename(file->text);
        length -= strlen(settings->slice_name);
    }
    while (length > 0 && file->text[length - 1] == '/')
        length--;
    settings->file = arena_printf(arena, error, "%.*s", (int)length, file->text);
    return settings->file && check_folder_name(file, settings->file, error);
}
