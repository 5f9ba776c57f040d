#include "io/array/read/fetch.h"

#include "io/file/transfer.h"

#include <unistd.h>

bool fetcher_close(Fetcher *fetcher, Error *error) {
    if (!fetcher->other_file)
        return true;
    bool ok = file_check_unchanged(fetcher->other_file, fetcher->other_descriptor, error);
    (void)close(fetcher->other_descriptor);
    fetcher->other_file = NULL;
    return ok;
}

static bool open_other(Fetcher *fetcher, const InputFile *file, Error *error) {
    if (fetcher->other_file == file)
        return true;
    if (!fetcher_close(fetcher, error))
        return false;
    fetcher->other_descriptor = file_open_to_read(file, error);
    if (fetcher->other_descriptor < 0)
        return false;
    fetcher->other_file = file;
    return true;
}

bool fetcher_read(Fetcher *fetcher, const InputFile *file, void *data, int64_t bytes,
                  int64_t offset, Error *error) {
    bool is_own = file == fetcher->source->file;
    if (!is_own && !open_other(fetcher, file, error))
        return false;
    UncachedFile from = {is_own ? fetcher->source->open.descriptor : fetcher->other_descriptor,
                         fetcher->alignment, file->path};
    return from.alignment.page > 0
               ? uncached_read(&from, data, bytes, offset, error)
               : transfer_read(from.descriptor, data, bytes, offset, file->path, error);
}
