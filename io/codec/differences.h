// TIFF's predictor 2, as the encoder applies it, on any thread.
#pragma once

#include <stdint.h>

// Stores each of `count` integers less the one before it, modulo its range. The first of each row
// is stored as it is. `width` is 1, 2, 4 or 8.
void take_differences(const void *restrict in, void *restrict out, int64_t count, int64_t row,
                      int width);
