#include "io/formats/raw/write.h"

#include "io/file/file.h"

static bool create(const ArrayFile *file, bool appended, int64_t *offset, Error *error) {
    (void)appended; // Only chunks are.
    *offset = 0;
    return file_resize_path(file->path.text, array_bytes(&file->array), error);
}

const FormatWriting raw_writing = {.create = create};
