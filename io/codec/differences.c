#include "io/codec/differences.h"

// Each type gets a vectorised loop of its own. The encoder's
// buffers need not be aligned.
#define TAKE_DIFFERENCES(Integer)                                                                  \
    do {                                                                                           \
        typedef Integer __attribute__((aligned(1), may_alias)) Unaligned;                          \
        const Unaligned *from = in;                                                                \
        Unaligned *to = out;                                                                       \
        for (int64_t first = 0; first < count; first += row) {                                     \
            to[first] = from[first];                                                               \
            for (int64_t i = first + 1; i < first + row; i++)                                      \
                to[i] = (Integer)(from[i] - from[i - 1]);                                          \
        }                                                                                          \
    } while (0)

void take_differences(const void *restrict in, void *restrict out, int64_t count, int64_t row,
                      int width) {
    switch (width) {
    case 1: TAKE_DIFFERENCES(uint8_t); break;
    case 2: TAKE_DIFFERENCES(uint16_t); break;
    case 4: TAKE_DIFFERENCES(uint32_t); break;
    default: TAKE_DIFFERENCES(uint64_t);
    }
}
