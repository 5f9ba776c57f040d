#include "io/codec/differences.h"

// Each width gets a vectorised loop of its own. The encoder's buffers need not be aligned.
#define DIFFERENCES_OF_BITS(bits)                                                                  \
    do {                                                                                           \
        typedef uint##bits##_t __attribute__((aligned(1), may_alias)) Unaligned;                   \
        const Unaligned *from = in;                                                                \
        Unaligned *to = out;                                                                       \
        for (int64_t first = 0; first < count; first += row) {                                     \
            to[first] = from[first];                                                               \
            for (int64_t i = first + 1; i < first + row; i++)                                      \
                to[i] = (Unaligned)(from[i] - from[i - 1]);                                        \
        }                                                                                          \
    } while (0)

void take_differences(const void *restrict in, void *restrict out, int64_t count, int64_t row,
                      int width) {
    switch (width) {
    case 1: DIFFERENCES_OF_BITS(8); break;
    case 2: DIFFERENCES_OF_BITS(16); break;
    case 4: DIFFERENCES_OF_BITS(32); break;
    default: DIFFERENCES_OF_BITS(64);
    }
}
