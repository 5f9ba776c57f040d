// The last steps of encoding: each chunk's fragments are joined into one stream, in host memory.
// The device writes there itself, because only it knows yet how many bytes there are to copy.
#include "kernels/codec/teams/copy_share.h"

// A few teams are enough to fill the bus to the host. More would only keep other kernels waiting.
enum { THREADS = 256, MOST_JOINING_TEAMS = 64 };

typedef struct {
    uint32_t offset[THREADS];
} FragmentOffsets;

TEAM_FUNCTION void measure_fragments(const CodingTask *task, int64_t chunk,
                                     FragmentOffsets *shared) {
    StreamFragment *fragments = task_fragment(task, chunk, 0);
    int64_t count = task_fragment_count(task);
    bool is_omitted = task->coding.omits_zeros && !task->chunks[chunk].is_nonzero;
    uint32_t total = 0;
    for (int64_t first = 0; first < count; first += THREADS) {
        EACH_THREAD(t, THREADS) {
            if (is_omitted && first + t < count)
                fragments[first + t].bytes = 0;
            shared->offset[t] = first + t < count ? fragments[first + t].bytes : 0;
        }
        uint32_t bytes = team_prefix_sum(shared->offset, THREADS);
        EACH_THREAD(t, THREADS) {
            if (first + t < count)
                fragments[first + t].offset = total + shared->offset[t];
        }
        total += bytes;
    }
    EACH_THREAD(t, THREADS) {
        if (t == 0)
            task->chunks[chunk].bytes = total;
    }
}

static int64_t one_team(const CodingTask *task) {
    (void)task;
    return 1;
}

// Chunks follow each other with no gap, so that the host can write many of them at once.
TEAM_FUNCTION void place_chunks(const CodingTask *task, int64_t team, FragmentOffsets *shared) {
    (void)team;
    uint32_t total = 0;
    for (int64_t first = 0; first < task->count; first += THREADS) {
        StoredChunk *chunks = task->chunks + first;
        EACH_THREAD(t, THREADS) {
            shared->offset[t] = first + t < task->count ? (uint32_t)chunks[t].bytes : 0;
        }
        uint32_t bytes = team_prefix_sum(shared->offset, THREADS);
        EACH_THREAD(t, THREADS) {
            if (first + t < task->count)
                chunks[t].offset = total + shared->offset[t];
        }
        total += bytes;
    }
}

// Each warp takes fragments of its own, since those of sparse data are only a few bytes long.
enum { WARP_THREADS = 32, TEAM_WARPS = THREADS / WARP_THREADS };

SHARED_INLINE int64_t count_joining_teams(const CodingTask *task) {
    int64_t fragments = task->count * task_fragment_count(task);
    return min_i64(MOST_JOINING_TEAMS, divide_up(fragments, TEAM_WARPS));
}

TEAM_FUNCTION void join_fragments(const CodingTask *task, int64_t team, NothingShared *shared) {
    (void)shared;
    int64_t per_chunk = task_fragment_count(task), warps = count_joining_teams(task) * TEAM_WARPS;
    EACH_THREAD(t, THREADS) {
        for (int64_t n = team * TEAM_WARPS + t / WARP_THREADS; n < task->count * per_chunk;
             n += warps) {
            int64_t chunk = n / per_chunk;
            const StreamFragment *fragment = task_fragment(task, chunk, n % per_chunk);
            copy_share(task->stored + task->chunks[chunk].offset + fragment->offset,
                       task_fragment_data(task, chunk, n % per_chunk), fragment->bytes,
                       t % WARP_THREADS, WARP_THREADS);
        }
    }
}

TEAM_KERNEL(measure_fragments, FragmentOffsets, THREADS, one_team_a_chunk);
TEAM_KERNEL(place_chunks, FragmentOffsets, THREADS, one_team);
TEAM_KERNEL(join_fragments, NothingShared, THREADS, count_joining_teams);
