// The loops that pass over every byte of a chunk while it is encoded or decoded, written so that
// compilers vectorise them. The workers call them, but any thread may.
#pragma once

#include <stddef.h>
#include <stdint.h>

// From `width` planes of `count` bytes to `count` elements of `width` bytes.
void unshuffle_bytes(const uint8_t *restrict in, uint8_t *restrict out, size_t count, size_t width);

// From 8 * `width` planes of `count` bits to the same. `count` is a multiple of 8, and `spare` is
// as large as the result.
void unshuffle_bits(const uint8_t *restrict in, uint8_t *restrict out, uint8_t *restrict spare,
                    size_t count, size_t width);

// The reverses of those two, for a `width` of 1, 2, 4 or 8.
void shuffle_bytes(const uint8_t *restrict in, uint8_t *restrict out, size_t count, size_t width);
void shuffle_bits(const uint8_t *restrict in, uint8_t *restrict out, uint8_t *restrict spare,
                  size_t count, size_t width);

// Reverses the bytes of each of `count` elements, which lie `stride` bytes apart.
void swap_bytes(char *data, int64_t count, int width, int64_t stride);

// The Fletcher checksum of big-endian 16-bit words. An odd last byte is padded with zero.
uint32_t fletcher32(const uint8_t *data, size_t size);
