// MRC headers. One that is accepted must describe voxels inside the file, and must mean the same
// once it has been written out again.
#include "io/formats/mrc/header.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void require(bool holds) {
    if (!holds)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const int64_t file_bytes = INT64_C(1) << 40;
    char header[MRC_HEADER_BYTES] = {0};
    memcpy(header, data, size < sizeof header ? size : sizeof header);
    (void)mrc_header_is_marked(header);
    MrcArray array, again;
    Error error = {0};
    if (!mrc_header_parse(header, file_bytes, "a.mrc", &array, &error)) {
        require(error.status == STATUS_REFUSED);
        return 0;
    }
    require(array.offset >= MRC_HEADER_BYTES &&
            array.offset + extent_voxels(array.shape.length) * dtype_size(array.type) <=
                file_bytes);
    for (const Axis *axis = array.axes.axis; axis < array.axes.axis + AXES; axis++)
        require(isfinite(axis->size) && axis->size >= 0 && isfinite(axis->origin));
    if (array.type == DTYPE_U8) // It is read, but never written.
        return 0;
    require(mrc_header_make(&array, &(MrcStatistics){0}, header, &error) &&
            mrc_header_parse(header, file_bytes, "a.mrc", &again, &error));
    require(again.type == array.type && again.shape.rank == array.shape.rank &&
            memcmp(again.shape.length, array.shape.length, sizeof array.shape.length) == 0);
    return 0;
}
