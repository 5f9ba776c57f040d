#include "io/array/read/context.h"

#include "io/file/open_files.h"

#include <stdlib.h>

ReadContext *read_context_new(FormatFinder find_format, bool heeds_locks, Error *error) {
    ReadContext *context = memory_new(1, sizeof *context, error);
    if (context)
        *context = (ReadContext){find_format, heeds_locks};
    return context;
}

void read_context_free(ReadContext *context) {
    free(context);
}

bool read_context_check_files(ReadContext *context, Error *error) {
    (void)context;
    return handles_check(error);
}
