// Runs the device's decoders of Blosc buffers on the host. Whatever they decode, the cores must
// decode to the same voxels.
//
// An input is a byte of options and then the buffer. The chunk takes its size from the buffer's
// header, and the header is given the buffer's true size, so that changes get past those checks.
#include "core/blosc_format.h"
#include "tests/fuzz/device_decoding.h"

#include <endian.h>

// The two lowest bits choose the type.
enum { OPTION_ZLIB = 4, OPTION_BACKWARDS = 8, OPTION_KEEP_SIZE = 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const DType types[] = {DTYPE_U8, DTYPE_U16, DTYPE_U32, DTYPE_U64};
    if (size <= BLOSC_HEADER_BYTES)
        return 0;
    int options = data[0];
    uint8_t *buffer = memcpy(allocate((int64_t)size - 1), data + 1, size - 1);
    uint32_t stored_bytes = htole32((uint32_t)size - 1);
    if (!(options & OPTION_KEEP_SIZE))
        memcpy(buffer + BLOSC_HEADER_BYTES - sizeof stored_bytes, &stored_bytes,
               sizeof stored_bytes);
    DType type = types[options % 4];
    int64_t count = max_i64(1, (buffer[4] | buffer[5] << 8) / dtype_size(type));
    ChunkCoding coding = {.type = type,
                          .chunk = {1, 1, 1, 1, 1, count},
                          .stream = options & OPTION_ZLIB ? STREAM_BLOSC_ZLIB : STREAM_BLOSC_LZ4};
    teams_run_backwards = options & OPTION_BACKWARDS;
    uint8_t *voxels = allocate(coding_chunk_bytes(&coding));
    (void)decode_both_ways(&coding, (Bytes){buffer, size - 1}, voxels);
    free(voxels);
    free(buffer);
    return 0;
}
