// Checks the Fletcher32 checksum that follows a stream of any kind, and declines the chunk if it
// does not match. The stream is read as big-endian 16-bit words, with a zero after an odd last
// byte.
//
// The checksum's low half is the sum of the words. Its high half weights each word by its place
// from the end. Both are taken modulo 65535, so threads can add up their shares in any order.
#include "kernels/codec/team.h"

enum { THREADS = 1024, PIECE_WORDS = 16, MODULUS = 65535 };

typedef struct {
    uint32_t low, high;
} FletcherSums;

// HDF5 carries an overflow around to the lowest bit, so only a sum of zeros is zero.
TEAM_FUNCTION uint32_t fold_sum(uint64_t sum) {
    return sum ? (uint32_t)((sum - 1) % MODULUS) + 1 : 0;
}

// The sums of one whole piece, as if the stream ended with it.
TEAM_FUNCTION FletcherSums sum_piece(const uint8_t *piece) {
    FletcherSums sums = {0, 0};
    TEAM_UNROLL
    for (int pair = 0; pair < PIECE_WORDS / 2; pair++) {
        uint32_t bytes = load_unaligned_u32(piece + 4 * pair);
        uint32_t words = (bytes & 0x00ff00ff) << 8 | (bytes >> 8 & 0x00ff00ff);
        sums.high += sums.low += words & 0xffff;
        sums.high += sums.low += words >> 16;
    }
    return sums;
}

TEAM_FUNCTION FletcherSums sum_share(const uint8_t *stream, uint32_t bytes, uint32_t thread) {
    uint32_t words = (bytes + 1) / 2, in_pieces = bytes / 2 / PIECE_WORDS * PIECE_WORDS;
    uint64_t low = 0, high = 0;
    for (uint32_t word = PIECE_WORDS * thread; word < in_pieces; word += PIECE_WORDS * THREADS) {
        FletcherSums piece = sum_piece(stream + 2 * word);
        low += piece.low;
        high += piece.high + (uint64_t)piece.low * ((words - word - PIECE_WORDS) % MODULUS);
    }
    uint32_t word = in_pieces + thread;
    if (word < words) {
        uint32_t value =
            stream[2 * word] * 256U + (2 * word + 1 < bytes ? stream[2 * word + 1] : 0);
        low += value;
        high += (uint64_t)value * (words - word);
    }
    FletcherSums sums = {fold_sum(low), fold_sum(high)};
    return sums;
}

TEAM_FUNCTION void fletcher32_check(const CodingTask *task, int64_t chunk, FletcherSums *shared) {
    const uint8_t *stream = task->stored + task->chunks[chunk].offset;
    int64_t bytes = task_stream_bytes(task, chunk);
    if (bytes < 0 || bytes > INT32_MAX) {
        team_decline(task, chunk);
        return;
    }
    EACH_THREAD(t, THREADS) {
        if (t == 0)
            shared->low = shared->high = 0;
    }
    EACH_THREAD(t, THREADS) {
        FletcherSums share = sum_share(stream, (uint32_t)bytes, (uint32_t)t);
        atomic_add(&shared->low, share.low);
        atomic_add(&shared->high, share.high);
    }
    uint32_t sum = fold_sum(shared->high) << 16 | fold_sum(shared->low);
    // HDF5 before 1.6.3 swapped the bytes of each half.
    uint32_t swapped = (sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff);
    uint32_t stored = load_unaligned_u32(stream + bytes);
    if (stored != sum && stored != swapped)
        team_decline(task, chunk);
}

TEAM_KERNEL(fletcher32_check, FletcherSums, THREADS, one_team_a_chunk);
