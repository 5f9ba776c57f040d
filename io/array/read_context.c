#include "io/array/read_context.h"

#include "core/memory.h"
#include "io/array/read/file_index.h"

#include <stdlib.h>

ReadContext *read_context_new(FormatFinder find_format, bool heeds_locks, Error *error) {
    ReadContext *context = memory_new(1, sizeof *context, error);
    IndexCache *indices = context ? index_cache_new(error) : NULL;
    if (!indices) {
        free(context);
        return NULL;
    }
    *context = (ReadContext){find_format, heeds_locks, OPEN_FILES_INITIALIZER, indices, NULL};
    return context;
}

void read_context_free(ReadContext *context) {
    if (context)
        index_cache_free(context->indices);
    free(context);
}

bool read_context_check_files(ReadContext *context, Error *error) {
    return open_files_check(&context->open_files, error);
}
