// Runs the device's gzip decoder on the host. Whatever it decodes, the cores must decode to the
// same bytes.
//
// An input is: a byte whose two low bits set the order of the threads and the wrapper, two bytes
// for the size of the chunk, and then the stream.
#include "tests/fuzz/device_decoding.h"

#include <endian.h>
#include <libdeflate.h>

enum { OPTION_BYTES = 3, LONGEST_TRAILER = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < OPTION_BYTES + LONGEST_TRAILER)
        return 0;
    teams_run_backwards = data[0] & 1;
    int64_t bytes = 1 + (data[1] << 8 | data[2]);
    bool is_member = data[0] & 2;
    ChunkCoding coding = {.type = DTYPE_U8,
                          .chunk = {1, 1, 1, 1, 1, bytes},
                          .stream = is_member ? STREAM_GZIP_MEMBER : STREAM_GZIP};
    size -= OPTION_BYTES;
    uint8_t *stream = memcpy(allocate((int64_t)size), data + OPTION_BYTES, size);
    uint8_t *voxels = allocate(bytes);
    // Nearly every change spoils the checksum, which would hide a fault in the blocks that the
    // device overlooks. So it gets a second try, with the checksum of whatever it made the first
    // time.
    if (!decode_both_ways(&coding, (Bytes){stream, size}, voxels)) {
        uint32_t zlib[] = {htobe32(libdeflate_adler32(1, voxels, (size_t)bytes))};
        uint32_t gzip[] = {htole32(libdeflate_crc32(0, voxels, (size_t)bytes)),
                           htole32((uint32_t)bytes)};
        size_t trailer_bytes = is_member ? sizeof gzip : sizeof zlib;
        memcpy(stream + size - trailer_bytes, is_member ? gzip : zlib, trailer_bytes);
        (void)decode_both_ways(&coding, (Bytes){stream, size}, voxels);
    }
    free(voxels);
    free(stream);
    return 0;
}
