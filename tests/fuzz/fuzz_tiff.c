// Opens arbitrary bytes as a TIFF file, and reads all its voxels if there are few. Whatever is
// refused must come with a message.
#include "io/array/reader.h"
#include "io/formats/registry.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_VOXELS = 1 << 14, MOST_STAGING_BYTES = 1 << 20 };

static const char PATH[] = "input.tif";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    FILE *file = fopen(PATH, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
    (void)libtiff_set_handlers(NULL);
    static double values[MOST_VOXELS];
    Error error = {0};
    Warnings warnings = {0};
    ReadContext *context = read_context_new(format_of_input, false, &error);
    ReadRequest request = {.name.file = PATH, .format = &format_tiff};
    Reader *reader = reader_open(context, &request, &warnings, &error);
    bool ok = reader != NULL;
    if (ok && shape_voxels(&reader_info(reader)->shape) <= MOST_VOXELS &&
        reader_info(reader)->staging_bytes <= MOST_STAGING_BYTES)
        ok = reader_load(reader, values, &error);
    if (ok != (error.status == STATUS_DONE))
        abort();
    reader_close(reader);
    read_context_free(context);
    return 0;
}
