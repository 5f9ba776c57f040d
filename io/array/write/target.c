#include "io/array/write/target.h"

#include "io/file/file.h"
#include "io/file/transfer.h"

#include <string.h>

// Fewer bytes than this are written faster than their pages are mapped.
enum { LEAST_MAPPED_BATCH = 64 << 10 };

// The address of these bytes of the file, ready to be filled, or NULL if pwrite() must do it.
static char *claim_mapped(const BatchTarget *target, int64_t offset, int64_t bytes) {
    if (!target->mapping->base || bytes < LEAST_MAPPED_BATCH)
        return NULL;
    huge_claim(target->huge, target->mapping, offset, bytes);
    bool is_allocated = file_allocate(target->file.descriptor, offset, bytes) == 0;
    return is_allocated ? mapping_claim(target->mapping, offset, bytes) : NULL;
}

bool target_store(const BatchTarget *target, const EncodedBatch *batch, int64_t offset,
                  Error *error) {
    const UncachedFile *file = &target->file;
    if (target->method == WRITE_UNCACHED && batch->bytes >= LEAST_UNCACHED_RUN_BYTES) {
        // Writes that need no new room can run side by side. If there is none, the write says so.
        (void)file_allocate(file->descriptor, offset, batch->bytes);
        return uncached_write(file, batch->data, batch->bytes, offset, error);
    }
    char *mapped = claim_mapped(target, offset, batch->bytes);
    if (!mapped)
        return transfer_write(file->descriptor, batch->data, batch->bytes, offset, file->path,
                              error);
    memcpy(mapped, batch->data, (size_t)batch->bytes);
    mapping_drop(target->mapping, offset, batch->bytes);
    return true;
}
