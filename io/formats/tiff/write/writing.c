#include "io/formats/tiff/write/writing.h"

#include "io/array/write/appender.h"
#include "io/file/file.h"
#include "io/file/stripes.h"
#include "io/formats/tiff/write/outline.h"

#include <fcntl.h>
#include <string.h>

// An OME-TIFF's image is named after its file.
static TiffOutline *outline_of_file(const ArrayFile *file, Error *error) {
    const OutputSpec *output = file->output;
    bool is_ome = output->format->writing == &ome_tiff_writing;
    return tiff_outline_of_array(&file->array,
                                 stripes_of(file->path.text, array_bytes(&file->array)).bytes,
                                 is_ome ? basename(output->file) : NULL, error);
}

// Whether the file must be a BigTIFF is known only once its strips are, so their head is blank.
static bool create(const ArrayFile *file, bool appended, int64_t *offset, Error *error) {
    if (appended)
        return file_resize_path(file->head.text, TIFF_HEADER_BYTES, error);
    const char *path = file->path.text;
    int descriptor = file_open(path, O_RDWR | O_CREAT, error);
    TiffOutline *outline = descriptor >= 0 ? outline_of_file(file, error) : NULL;
    bool ok = outline && tiff_outline_write(outline, descriptor, path, error) &&
              file_sync(descriptor, path, error);
    *offset = ok ? outline->offset : 0;
    tiff_outline_free(outline);
    return file_close(descriptor, ok, path, error);
}

static bool finish(const ArrayFile *file, int descriptor, const PlacedChunks *chunks,
                   bool *must_rebuild, Error *error) {
    const char *path = file->path.text;
    *must_rebuild = false;
    TiffOutline *outline = outline_of_file(file, error);
    bool ok = outline && tiff_outline_write_index(outline, chunks, descriptor, path, error) &&
              file_sync(descriptor, path, error);
    tiff_outline_free(outline);
    return ok;
}

const FormatWriting tiff_writing = {.create = create, .put = appender_put, .finish = finish};
const FormatWriting ome_tiff_writing = {.create = create, .put = appender_put, .finish = finish};
