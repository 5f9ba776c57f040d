#include "io/array/read_context.h"

#include "core/memory.h"

#include <stdlib.h>

ReadContext *read_context_new(FormatFinder find_format, bool heeds_locks, Error *error) {
    ReadContext *context = memory_new(1, sizeof *context, error);
    if (context)
        *context = (ReadContext){find_format, heeds_locks, OPEN_FILES_INITIALIZER};
    return context;
}

void read_context_free(ReadContext *context) {
    free(context);
}

bool read_context_check_files(ReadContext *context, Error *error) {
    return open_files_check(&context->open_files, error);
}
