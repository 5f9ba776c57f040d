#include "io/codec/image_rows.h"

#include <byteswap.h>
#include <endian.h>
#include <string.h>

// Each type and byte order gets a loop of its own. Stored bytes need not be aligned.
#define ADD_UP(Integer, swap)                                                                      \
    do {                                                                                           \
        typedef __typeof__(Integer) __attribute__((aligned(1), may_alias)) Unaligned;              \
        const Unaligned *from = (const Unaligned *)in;                                             \
        Unaligned *to = (Unaligned *)out;                                                          \
        for (size_t sample = 0; sample < rows.samples; sample++) {                                 \
            Integer sum = 0;                                                                       \
            for (size_t i = sample; i < count; i += rows.samples)                                  \
                to[i] = sum += rows.is_swapped ? swap(from[i]) : from[i];                          \
        }                                                                                          \
    } while (0)

void row_add_up_integers(ImageRows rows, size_t width, const uint8_t *in, uint8_t *out) {
    size_t count = rows.pixels * rows.samples;
    switch (width) {
    case 1: ADD_UP(uint8_t, +); break;
    case 2: ADD_UP(uint16_t, bswap_16); break;
    case 4: ADD_UP(uint32_t, bswap_32); break;
    default: ADD_UP(uint64_t, bswap_64);
    }
}

// A row has its elements' most significant bytes first, whatever the file's byte order. The
// differences are between bytes, and run on from each plane of bytes into the next.
void row_add_up_floats(ImageRows rows, size_t width, const uint8_t *in, uint8_t *out) {
    size_t count = rows.pixels * rows.samples;
    for (size_t sample = 0; sample < rows.samples; sample++) {
        uint8_t sum = 0;
        for (size_t plane = 0; plane < width; plane++) {
            uint8_t *to = out + (BYTE_ORDER == BIG_ENDIAN ? plane : width - 1 - plane);
            for (size_t i = sample; i < count; i += rows.samples)
                to[i * width] = sum += in[plane * count + i];
        }
    }
}

// The most significant bit comes first.
void row_unpack_bits(ImageRows rows, size_t width, const uint8_t *in, uint8_t *out) {
    uint64_t held = 0;
    int held_bits = 0;
    for (size_t i = 0; i < rows.pixels * rows.samples; i++) {
        for (; held_bits < rows.bits; held_bits += 8)
            held = held << 8 | *in++;
        held_bits -= rows.bits;
        uint32_t value = (uint32_t)(held >> held_bits & ((UINT64_C(1) << rows.bits) - 1));
        if (width == 1)
            out[i] = (uint8_t)value;
        else if (width == 2)
            memcpy(out + 2 * i, &(uint16_t){(uint16_t)value}, 2);
        else
            memcpy(out + 4 * i, &value, 4);
    }
}
