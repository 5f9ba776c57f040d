// Lists the stored chunks behind a box, and fetches their bytes without decoding them, so that a
// device can do that (kernels/codec/coding.h). A slot fills a list through reader_list_chunks(),
// and then has the workers fetch it. All calls are for the main thread, and none is collective.
//
// A list is all or nothing. If any voxel of the box comes from something other than a stored chunk
// with the batch's coding, or if the chunks do not fit, the list is *unusable*. Nothing has been
// read by then, and the caller reads the whole box in the ordinary way.
#pragma once

#include "core/workers.h"
#include "kernels/codec/coding.h"

typedef struct {
    // The caller sets the batch's coding, `chunks` and `stored`, and how much those two can hold.
    // Its `voxels` must be a dense view of the box. That only names places, and is never written.
    DeviceBatch batch;
    int64_t most_chunks, most_stored_bytes;
    Pool *pool; // It sets this too, for files that must be opened to find their chunks.

    bool is_unusable;
    bool may_bypass_cache;      // As its reader may.
    struct StoredRange *ranges; // Where the stored bytes lie, in the batch's order.
    size_t range_count, range_capacity;
} ChunkList;

// Starts to fill the batch's stored bytes, as tasks of `group`. The list may be freed at once.
bool chunk_list_fetch(const ChunkList *list, const Workers *workers, TaskGroup *group,
                      Error *error);

// The batch stays valid.
void chunk_list_free(ChunkList *list);
