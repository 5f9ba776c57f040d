#include "io/array/read/route.h"

enum {
    UNCACHED_TASK_BYTES = 4 << 20,
    // Looking into the cache takes system calls and small reads, so one answer serves this much.
    BYTES_AN_ANSWER = 8 << 20
};

DiskAlignment route_alignment(int descriptor, const Segment *run) {
    if (run->size < LEAST_UNCACHED_RUN_BYTES)
        return (DiskAlignment){0};
    DiskAlignment alignment = uncached_alignment(descriptor);
    bool is_cold = alignment.page > 0 && uncached_is_cold(descriptor, run->offset, run->size);
    return is_cold ? alignment : (DiskAlignment){0};
}

bool route_past_cache(FetchRoute *route, Source *source, const Segment *run, Error *error) {
    if (run->file != source->file || run->size < LEAST_UNCACHED_RUN_BYTES)
        return true;
    CacheAnswer *answer = &source->cache_answer;
    if (answer->bytes_left <= 0)
        *answer = (CacheAnswer){route_alignment(source->open.descriptor, run), BYTES_AN_ANSWER};
    answer->bytes_left -= run->size;
    if (answer->alignment.page > 0)
        *route = (FetchRoute){pool_lane(route->pool, LANE_DISK_READS, error), UNCACHED_TASK_BYTES,
                              answer->alignment};
    return route->pool != NULL;
}
