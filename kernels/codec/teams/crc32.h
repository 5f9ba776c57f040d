// The CRC-32 of a chunk's plain bytes, as the gzip wrapper (RFC 1952) has it, found by a whole
// team.
//
// A CRC is the remainder of a polynomial over the bits, and remainders add by exclusive or. So each
// thread takes every n-th word, which keeps a warp's loads together, and counts the others as
// zeros.
#pragma once

#include "kernels/codec/team.h"

// The highest bit of a word stands for x^0.
#define CRC_ONE 0x80000000U
#define CRC_POLYNOMIAL 0xedb88320U

typedef struct {
    // Each byte of a word, times the power of x that takes it to the thread's next word.
    uint32_t advance[4][256];
    uint32_t sum;
} CrcShared;

TEAM_FUNCTION uint32_t crc_times_x(uint32_t remainder) {
    return remainder >> 1 ^ (remainder & 1 ? CRC_POLYNOMIAL : 0);
}

TEAM_FUNCTION uint32_t crc_multiply(uint32_t a, uint32_t b) {
    uint32_t product = 0;
    for (; a; a <<= 1, b = crc_times_x(b))
        product ^= a & CRC_ONE ? b : 0;
    return product;
}

// What a remainder is multiplied by when so many words of zeros follow it.
TEAM_FUNCTION uint32_t crc_of_zero_words(uint32_t words) {
    uint32_t power = CRC_ONE, square = CRC_POLYNOMIAL; // That is the remainder of x^32.
    for (; words; words /= 2, square = crc_multiply(square, square))
        power = words % 2 ? crc_multiply(power, square) : power;
    return power;
}

TEAM_FUNCTION uint32_t crc_share(const AliasedU32 *words, uint32_t count, uint32_t thread,
                                 uint32_t threads, const CrcShared *shared) {
    uint32_t share = thread == 0 ? ~words[0] : words[thread], at = thread + threads;
    for (; at < count; at += threads)
        share = words[at] ^ shared->advance[0][share & 0xff] ^
                shared->advance[1][share >> 8 & 0xff] ^ shared->advance[2][share >> 16 & 0xff] ^
                shared->advance[3][share >> 24];
    return crc_multiply(share, crc_of_zero_words(count - (at - threads)));
}

// Called between phases. `plain` is aligned.
TEAM_FUNCTION uint32_t team_crc32(const uint8_t *plain, uint32_t bytes, CrcShared *shared,
                                  int threads) {
    uint32_t words = bytes / 4, step = crc_of_zero_words((uint32_t)threads);
    EACH_THREAD(t, threads) {
        for (int i = t; i < 4 * 256; i += threads)
            shared->advance[i / 256][i % 256] =
                crc_multiply((uint32_t)(i % 256) << 8 * (i / 256), step);
        if (t == 0)
            shared->sum = words == 0 ? ~0U : 0;
    }
    EACH_THREAD(t, threads) {
        if ((uint32_t)t < words)
            atomic_xor(&shared->sum, crc_share((const AliasedU32 *)plain, words, (uint32_t)t,
                                               (uint32_t)threads, shared));
    }
    uint32_t sum = shared->sum;
    for (uint32_t at = 4 * words; at < bytes; at++) {
        sum ^= plain[at];
        for (int bit = 0; bit < 8; bit++)
            sum = crc_times_x(sum);
    }
    return ~sum;
}
