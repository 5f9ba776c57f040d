// The loops behind the codecs that work on each row of an image alone, which are TIFF's predictors
// and its packed samples. codec_decode() calls them, on any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t pixels, samples; // In a row, and in a pixel.
    int bits;               // Of a stored sample.
    bool is_swapped;        // Integer differences are stored in the other byte order.
} ImageRows;

// Each decodes one row into elements of `width` bytes, in this machine's byte order.
void row_add_up_integers(ImageRows rows, size_t width, const uint8_t *in, uint8_t *out);
void row_add_up_floats(ImageRows rows, size_t width, const uint8_t *in, uint8_t *out);
void row_unpack_bits(ImageRows rows, size_t width, const uint8_t *in, uint8_t *out);
