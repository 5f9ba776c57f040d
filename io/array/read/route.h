// Chooses how a run of a source's stored bytes is fetched: through the page cache on the workers,
// or straight from the disk on the pool's lane for that. Readers ask on the main thread, before
// they submit the tasks that fetch (see fetch.h).
#pragma once

#include "io/array/read/source.h"

typedef struct {
    Pool *pool;              // Where to submit the tasks.
    int64_t task_bytes;      // About how much each should fetch.
    DiskAlignment alignment; // For their Fetcher.
} FetchRoute;

// Changes a route through the cache into one past it, if that is better for this run and for others
// like it. It is only for reads that may bypass the cache. The source's file must be open.
bool route_past_cache(FetchRoute *route, Source *source, const Segment *run, Error *error);

// For a task that has opened a file by itself: the alignment for its Fetcher, which is all zero
// unless the run is better read past the cache.
DiskAlignment route_alignment(int descriptor, const Segment *run);
