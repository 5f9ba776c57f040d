// Runs the device's LZ4 and bitshuffle-LZ4 decoders, and its Fletcher32 check, on the host.
// Whatever the device decodes, the cores must decode to the same voxels.
//
// An input is: a byte of options, two bytes for the number of voxels, and then the payload. Few
// random payloads would have valid framing, so the options can supply that.
#include "tests/fuzz/device_decoding.h"

enum { OPTION_BYTES = 3, FRAMING_OF_ONE_BLOCK = 16 };

// The two bits that are left out choose the type.
enum {
    OPTION_IS_BLOCK = 1,
    OPTION_CHECKSUM = 2,
    OPTION_LZ4 = 16,
    OPTION_PLAIN = 32,
    OPTION_BACKWARDS = 64
};

static void decode_block(const ChunkCoding *coding, Bytes block, uint8_t *voxels) {
    uint8_t *stream = allocate(FRAMING_OF_ONE_BLOCK + (int64_t)block.size);
    const size_t numbers[] = {0, (size_t)coding_chunk_bytes(coding), 1 << 20, block.size};
    for (int i = 0; i < FRAMING_OF_ONE_BLOCK; i++)
        stream[i] = (uint8_t)(numbers[i / 4] >> (24 - 8 * (i % 4)));
    memcpy(stream + FRAMING_OF_ONE_BLOCK, block.data, block.size);
    (void)decode_both_ways(coding, (Bytes){stream, FRAMING_OF_ONE_BLOCK + block.size}, voxels);
    free(stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const DType types[] = {DTYPE_U8, DTYPE_U16, DTYPE_U32, DTYPE_U64};
    if (size <= OPTION_BYTES)
        return 0;
    int options = data[0];
    ChunkCoding coding = {.type = types[options >> 2 & 3],
                          .chunk = {1, 1, 1, 1, 1, 1 + (data[1] << 8 | data[2]) % 4096},
                          .stream = options & OPTION_LZ4     ? STREAM_LZ4
                                    : options & OPTION_PLAIN ? STREAM_PLAIN
                                                             : STREAM_BITSHUFFLE_LZ4,
                          .has_fletcher32 = options & OPTION_CHECKSUM};
    teams_run_backwards = options & OPTION_BACKWARDS;
    Bytes payload = {data + OPTION_BYTES, size - OPTION_BYTES};
    uint8_t *voxels = allocate(coding_chunk_bytes(&coding));
    if (options & OPTION_IS_BLOCK)
        decode_block(&coding, payload, voxels);
    else
        (void)decode_both_ways(&coding, payload, voxels);
    free(voxels);
    return 0;
}
