// Puts the gzip wrapper (RFC 1952) around the deflate blocks that deflate.c has made of a chunk.
#include "kernels/codec/teams/crc32.h"

enum { THREADS = 512, HEADER_BYTES = 10, TRAILER_BYTES = 8 };

// The header says "deflate, no name, no time, fastest, unknown system".
TEAM_FUNCTION void gzip_wrap(const CodingTask *task, int64_t chunk, CrcShared *shared) {
    uint32_t bytes = (uint32_t)task->chunk_bytes;
    uint32_t checksum = team_crc32(task_plain(task, chunk), bytes, shared, THREADS);
    EACH_THREAD(t, THREADS) {
        if (t != 0)
            continue;
        int64_t last = task->segment_count + 1;
        AliasedU32 *header = (AliasedU32 *)task_fragment_data(task, chunk, 0);
        AliasedU32 *trailer = (AliasedU32 *)task_fragment_data(task, chunk, last);
        header[0] = 0x00088b1f;
        header[1] = 0;
        header[2] = 0xff04;
        trailer[0] = checksum;
        trailer[1] = bytes;
        task_fragment(task, chunk, 0)->bytes = HEADER_BYTES;
        task_fragment(task, chunk, last)->bytes = TRAILER_BYTES;
    }
}

TEAM_KERNEL(gzip_wrap, CrcShared, THREADS, one_team_a_chunk);
