// Measured on libdeflate 1.14 and zstd 1.5.4. tests/unit/test_compressors.c checks the zstd figures
// against the library that volproc is built with.
#include "core/compressors.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

static int64_t gzip_state_bytes(int level) {
    return (int64_t)KIB * (level <= 1 ? 208 : 664);
}

// zstd sizes its tables by the level, and cuts them down for a chunk that could not fill them.
static int64_t zstd_state_bytes(int level, int64_t chunk_bytes) {
    // The size of the tables for a large chunk, at levels 1 to 22.
    static const double most_mib[] = {0.6, 0.8, 1.3, 2.6, 3.6, 3.6, 6.6, 6.6, 13,  25,  25,
                                      49,  33,  49,  65,  34,  50,  50,  82,  162, 322, 650};
    // For a small chunk, the tables grow with the window: its size, rounded up to a power of two.
    enum { BYTES_PER_WINDOW_BYTE = 17, FIXED_BYTES = 1152 * KIB };
    int64_t window = 1;
    while (window < chunk_bytes)
        window *= 2;
    double most = most_mib[min_i64(max_i64(level, 1), COUNT_OF(most_mib)) - 1];
    return min_i64((int64_t)(most * MIB), BYTES_PER_WINDOW_BYTE * window + FIXED_BYTES);
}

int64_t compressor_state_bytes(const Storage *storage, int64_t chunk_bytes) {
    switch (storage->compression) {
    case COMPRESSION_GZIP: return gzip_state_bytes(storage->level);
    case COMPRESSION_ZSTD: return zstd_state_bytes(storage->level, chunk_bytes);
    case COMPRESSION_BITSHUFFLE_LZ4: // Its tables are small, and lie on the stack.
    case COMPRESSION_NONE: break;
    }
    return 0;
}
