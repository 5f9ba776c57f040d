// The "stream" of a chunk that is not compressed, though it may be shuffled or have a checksum.
#include "kernels/codec/coders.h"
#include "kernels/codec/team.h"

enum { THREADS = 256, SEGMENT_BYTES = 32 << 10 };

TEAM_FUNCTION void copy_words(uint8_t *to, const uint8_t *from, int64_t start, int64_t end) {
    EACH_THREAD(t, THREADS) {
        for (int64_t at = start + 4 * t; at < end; at += 4 * THREADS)
            *(AliasedU32 *)(to + at) = load_unaligned_u32(from + at);
    }
}

static int64_t count_decoding_teams(const CodingTask *task) {
    return task->count * divide_up(task->chunk_bytes, SEGMENT_BYTES);
}

TEAM_FUNCTION void verbatim_decode(const CodingTask *task, int64_t team, NothingShared *shared) {
    (void)shared;
    int64_t chunk = team % task->count, start = team / task->count * SEGMENT_BYTES;
    if (task_stream_bytes(task, chunk) != task->chunk_bytes)
        team_decline(task, chunk);
    else
        copy_words(task_plain(task, chunk), task->stored + task->chunks[chunk].offset, start,
                   min_i64(task->chunk_bytes, start + SEGMENT_BYTES));
}

TEAM_FUNCTION void verbatim_encode(const CodingTask *task, int64_t team, NothingShared *shared) {
    (void)shared;
    int64_t chunk = team / task->segment_count, segment = team % task->segment_count;
    int64_t bytes = min_i64(SEGMENT_BYTES, task->chunk_bytes - segment * SEGMENT_BYTES);
    copy_words(task_fragment_data(task, chunk, segment + 1),
               task_plain(task, chunk) + segment * SEGMENT_BYTES, 0, bytes);
    EACH_THREAD(t, THREADS) {
        if (t == 0)
            task_fragment(task, chunk, segment + 1)->bytes = (uint32_t)bytes;
        if (t < 2 && segment == 0) // There is neither a header nor a trailer.
            task_fragment(task, chunk, t * (task->segment_count + 1))->bytes = 0;
    }
}

TEAM_KERNEL(verbatim_decode, NothingShared, THREADS, count_decoding_teams);
TEAM_KERNEL(verbatim_encode, NothingShared, THREADS, one_team_a_segment);

#ifndef __CUDACC__
const StreamDecoder verbatim_decoder = {.kernel = {KERNEL_verbatim_decode}};
const StreamEncoder verbatim_encoder = {
    {KERNEL_verbatim_encode}, SEGMENT_BYTES, SEGMENT_BYTES, NULL};
#endif
