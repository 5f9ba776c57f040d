#include "io/codec/crc32c.h"

#include <pthread.h>

#define REVERSED_POLYNOMIAL UINT32_C(0x82f63b78)

enum { STEP = 16 }; // So many bytes are taken at once, through a table each.

// remainders[n][b] is the remainder of the byte b, followed by n zero bytes.
static uint32_t remainders[STEP][256];

static void fill_remainders(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t sum = byte;
        for (int zeros = 0; zeros < STEP; zeros++) {
            for (int bit = 0; bit < 8; bit++)
                sum = sum >> 1 ^ (sum & 1 ? REVERSED_POLYNOMIAL : 0);
            remainders[zeros][byte] = sum;
        }
    }
}

uint32_t crc32c(const void *data, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, fill_remainders);
    const uint8_t *bytes = data;
    uint32_t sum = UINT32_MAX;
    for (; size >= STEP; size -= STEP, bytes += STEP) {
        uint32_t next = 0;
        for (int i = 4; i < STEP; i++)
            next ^= remainders[STEP - 1 - i][bytes[i]];
        for (int i = 0; i < 4; i++)
            next ^= remainders[STEP - 1 - i][(sum >> 8 * i & 255) ^ bytes[i]];
        sum = next;
    }
    for (size_t i = 0; i < size; i++)
        sum = sum >> 8 ^ remainders[0][(sum & 255) ^ bytes[i]];
    return ~sum;
}
