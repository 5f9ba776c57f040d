#include "io/array/read/source.h"

#include <inttypes.h>
#include <stdio.h>

bool source_check_size(const Source *source, Error *error) {
    double bytes = dtype_size(source->type);
    for (int axis = 0; axis < AXES; axis++)
        bytes *= (double)max_i64(1, source->shape.length[axis]);
    return bytes <= 0x1p60 || error_refuse(error, "'%s' in '%s' is larger than the limit of 1 EiB",
                                           source->dataset, source->path);
}

int64_t source_spare_bytes(const Source *source, const Box *chunk) {
    int64_t spare = 0, stride = dtype_size(source->type);
    for (int axis = LAST_AXIS; source->has_short_edges && axis >= 0; axis--) {
        int64_t overhang = chunk->start[axis] + chunk->count[axis] - source->shape.length[axis];
        spare += max_i64(0, overhang) * stride;
        stride *= chunk->count[axis];
    }
    return spare;
}

bool source_open_file(Source *source, Error *error) {
    return open_file_use(&source->open, source->file, error);
}

bool source_check_unchanged(const Source *source, Error *error) {
    return file_check_unchanged(source->file, source->open.descriptor, error);
}

bool source_fail_chunk(const Source *source, const InputFile *file, const Box *box,
                       const char *problem, const char *cause, Error *error) {
    if (!source_check_unchanged(source, error))
        return false;
    Text corner = {""};
    for (int axis = AXES - source->shape.rank, used = 0; axis < AXES; axis++)
        used += snprintf(corner.text + used, sizeof corner.text - (size_t)used, "%s%" PRId64,
                         used ? ", " : "", box->start[axis]);
    return error_fail(error, "in '%s', the chunk of '%s' at (%s) %s: %s; %s", file->path,
                      source->dataset, corner.text, problem, cause,
                      cause == FAULT_NO_MEMORY ? "lower run.host_memory or run.threads"
                                               : "restore the file from a good copy");
}
