#include "io/codec/shuffle.h"

#include "core/portable.h"

#include <byteswap.h>
#include <string.h>

// The loader picks the version that this node's processor runs. The variants in kernels/cpu cannot
// serve here, since this layer does not lie above that one.
#if defined(__x86_64__) && !defined(__clang__)
#define VECTOR_CLONES __attribute__((target_clones("avx2", "default")))
#else
#define VECTOR_CLONES
#endif

SHARED_INLINE void interleave(const uint8_t *restrict in, uint8_t *restrict out, size_t count,
                              size_t width) {
    for (size_t i = 0; i < count; i++)
        for (size_t plane = 0; plane < width; plane++)
            out[i * width + plane] = in[plane * count + i];
}

VECTOR_CLONES void unshuffle_bytes(const uint8_t *restrict in, uint8_t *restrict out, size_t count,
                                   size_t width) {
    switch (width) {
    case 1: memcpy(out, in, count); break;
    case 2: interleave(in, out, count, 2); break;
    case 4: interleave(in, out, count, 4); break;
    case 8: interleave(in, out, count, 8); break;
    default: interleave(in, out, count, width);
    }
}

// Trades the bits of `b` under `mask` for those of `a` that lie `shift` higher.
SHARED_INLINE void trade_bits(uint8_t *a, uint8_t *b, int shift, uint8_t mask) {
    uint8_t differing = (uint8_t)((*a >> shift) ^ *b) & mask;
    *b ^= differing;
    *a ^= (uint8_t)(differing << shift);
}

// Transposes an 8 x 8 matrix of bits, in three rounds of trades.
SHARED_INLINE void transpose_matrix(uint8_t row[8]) {
    for (size_t i = 0; i < 4; i++)
        trade_bits(&row[i], &row[i + 4], 4, 0x0f);
    for (size_t i = 0; i < 4; i++)
        trade_bits(&row[i + (i & 2)], &row[i + (i & 2) + 2], 2, 0x33);
    for (size_t i = 0; i < 4; i++)
        trade_bits(&row[2 * i], &row[2 * i + 1], 1, 0x55);
}

// From 8 planes of bits, each of `columns` bytes, to the bytes that they were taken from.
VECTOR_CLONES static void join_bit_planes(const uint8_t *restrict in, uint8_t *restrict out,
                                          size_t columns) {
    for (size_t column = 0; column < columns; column++) {
        uint8_t row[8];
        for (size_t i = 0; i < 8; i++)
            row[i] = in[i * columns + column];
        transpose_matrix(row);
        for (size_t i = 0; i < 8; i++)
            out[8 * column + i] = row[i];
    }
}

void unshuffle_bits(const uint8_t *restrict in, uint8_t *restrict out, uint8_t *restrict spare,
                    size_t count, size_t width) {
    for (size_t plane = 0; plane < width; plane++)
        join_bit_planes(in + plane * count, (width == 1 ? out : spare) + plane * count, count / 8);
    if (width > 1)
        unshuffle_bytes(spare, out, count, width);
}

// Splitting into planes goes through a small array. A compiler cannot tell that the planes of `out`
// lie apart, and would not vectorise a loop that stored to them all.
enum { RUN = 128 };

SHARED_INLINE void deinterleave(const uint8_t *restrict in, uint8_t *restrict out, size_t count,
                                size_t width) {
    size_t done = 0;
    for (uint8_t planes[8][RUN]; done + RUN <= count; done += RUN) {
        for (size_t i = 0; i < RUN; i++)
            for (size_t plane = 0; plane < width; plane++)
                planes[plane][i] = in[(done + i) * width + plane];
        for (size_t plane = 0; plane < width; plane++)
            memcpy(out + plane * count + done, planes[plane], RUN);
    }
    for (; done < count; done++)
        for (size_t plane = 0; plane < width; plane++)
            out[plane * count + done] = in[done * width + plane];
}

VECTOR_CLONES void shuffle_bytes(const uint8_t *restrict in, uint8_t *restrict out, size_t count,
                                 size_t width) {
    switch (width) {
    case 1: memcpy(out, in, count); break;
    case 2: deinterleave(in, out, count, 2); break;
    case 4: deinterleave(in, out, count, 4); break;
    default: deinterleave(in, out, count, 8);
    }
}

SHARED_INLINE void split_run(const uint8_t *restrict in, uint8_t *restrict out, size_t columns,
                             size_t run) {
    uint8_t planes[8][RUN];
    for (size_t column = 0; column < run; column++) {
        uint8_t row[8];
        for (size_t i = 0; i < 8; i++)
            row[i] = in[8 * column + i];
        transpose_matrix(row);
        for (size_t i = 0; i < 8; i++)
            planes[i][column] = row[i];
    }
    for (size_t i = 0; i < 8; i++)
        memcpy(out + i * columns, planes[i], run);
}

// The reverse of join_bit_planes().
VECTOR_CLONES static void split_bit_planes(const uint8_t *restrict in, uint8_t *restrict out,
                                           size_t columns) {
    size_t done = 0;
    for (; done + RUN <= columns; done += RUN)
        split_run(in + 8 * done, out + done, columns, RUN);
    if (done < columns)
        split_run(in + 8 * done, out + done, columns, columns - done);
}

void shuffle_bits(const uint8_t *restrict in, uint8_t *restrict out, uint8_t *restrict spare,
                  size_t count, size_t width) {
    if (width > 1)
        shuffle_bytes(in, spare, count, width);
    for (size_t plane = 0; plane < width; plane++)
        split_bit_planes((width == 1 ? in : spare) + plane * count, out + plane * count, count / 8);
}

SHARED_INLINE void swap_each(char *data, int64_t count, int width, int64_t stride) {
    for (int64_t i = 0; i < count; i++, data += stride) {
        union {
            uint16_t two;
            uint32_t four;
            uint64_t eight;
        } word;
        memcpy(&word, data, (size_t)width);
        if (width == 2)
            word.two = bswap_16(word.two);
        else if (width == 4)
            word.four = bswap_32(word.four);
        else
            word.eight = bswap_64(word.eight);
        memcpy(data, &word, (size_t)width);
    }
}

SHARED_INLINE void swap_row(char *data, int64_t count, int width, int64_t stride) {
    if (stride == width)
        swap_each(data, count, width, width);
    else
        swap_each(data, count, width, stride);
}

VECTOR_CLONES void swap_bytes(char *data, int64_t count, int width, int64_t stride) {
    switch (width) {
    case 2: swap_row(data, count, 2, stride); break;
    case 4: swap_row(data, count, 4, stride); break;
    case 8: swap_row(data, count, 8, stride); break;
    default: break;
    }
}

// Modulo 65535 with an end-around carry: only a sum of zeros is zero.
static uint64_t fold_carry(uint64_t sum) {
    return sum ? (sum - 1) % 65535 + 1 : 0;
}

VECTOR_CLONES uint32_t fletcher32(const uint8_t *data, size_t size) {
    enum { BATCH = 256 }; // Its weighted sum fits 32 bits.
    uint64_t low = 0, high = 0;
    for (size_t words = size / 2; words > 0;) {
        uint32_t count = words < BATCH ? (uint32_t)words : BATCH, plain = 0, weighted = 0;
        for (uint32_t weight = count; weight > 0; weight--, data += 2) {
            uint32_t word = (uint32_t)data[0] << 8 | data[1];
            plain += word;
            weighted += weight * word;
        }
        high = fold_carry(high + count * low + weighted);
        low = fold_carry(low + plain);
        words -= count;
    }
    if (size % 2) {
        low = fold_carry(low + ((uint64_t)data[0] << 8));
        high = fold_carry(high + low);
    }
    return (uint32_t)(high << 16 | low);
}
