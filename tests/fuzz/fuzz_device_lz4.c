// Runs the device's LZ4 and bitshuffle-LZ4 coders, and its Fletcher32 check, on the host. Whatever
// the device decodes, the cores must decode to the same voxels.
//
// An input is: a byte of options, two bytes for the number of voxels, and then the payload. Few
// random payloads would have valid framing, so the options can supply that.
#include "tests/fuzz/device_decoding.h"

enum { OPTION_BYTES = 3, FRAMING_OF_ONE_BLOCK = 16 };

typedef enum { PAYLOAD_STREAM, PAYLOAD_BLOCK, PAYLOAD_VOXELS, PAYLOAD_CHECKSUMMED } PayloadKind;

static void decode_block(const ChunkCoding *coding, Bytes block, uint8_t *voxels) {
    uint8_t *stream = allocate(FRAMING_OF_ONE_BLOCK + (int64_t)block.size);
    const size_t numbers[] = {0, (size_t)coding_chunk_bytes(coding), 1 << 20, block.size};
    for (int i = 0; i < FRAMING_OF_ONE_BLOCK; i++)
        stream[i] = (uint8_t)(numbers[i / 4] >> (24 - 8 * (i % 4)));
    memcpy(stream + FRAMING_OF_ONE_BLOCK, block.data, block.size);
    (void)decode_both_ways(coding, (Bytes){stream, FRAMING_OF_ONE_BLOCK + block.size}, voxels);
    free(stream);
}

// The pattern is repeated to fill the chunk.
static void round_trip(const ChunkCoding *coding, Bytes pattern, uint8_t *back) {
    int64_t bytes = coding_chunk_bytes(coding);
    uint8_t *voxels = allocate(bytes);
    for (size_t i = 0; i < (size_t)bytes; i++)
        voxels[i] = pattern.data[i % pattern.size];
    StoredChunk chunk = {0};
    DeviceBatch batch = batch_of_one(coding, voxels, &chunk);
    batch.stored_bytes = coding_bound(coding);
    batch.stored = allocate(batch.stored_bytes);
    batch.scratch = (char *)allocate(encoding_scratch_bytes(coding, 1));
    require(host_encode(&batch, &(Error){0}));
    require(decode_both_ways(coding, (Bytes){batch.stored, (size_t)chunk.bytes}, back));
    require(memcmp(voxels, back, (size_t)bytes) == 0);
    free(batch.scratch);
    free(batch.stored);
    free(voxels);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const DType types[] = {DTYPE_U8, DTYPE_U16, DTYPE_U32, DTYPE_U64};
    if (size <= OPTION_BYTES)
        return 0;
    PayloadKind kind = (PayloadKind)(data[0] & 3);
    ChunkCoding coding = {.type = types[data[0] >> 2 & 3],
                          .chunk = {1, 1, 1, 1, 1, 1 + (data[1] << 8 | data[2]) % 4096},
                          .stream = data[0] & 16 && kind != PAYLOAD_VOXELS ? STREAM_LZ4
                                                                           : STREAM_BITSHUFFLE_LZ4,
                          .has_fletcher32 = kind == PAYLOAD_CHECKSUMMED};
    if (coding.has_fletcher32 && data[0] & 32)
        coding.stream = STREAM_PLAIN;
    teams_run_backwards = data[0] & 64;
    Bytes payload = {data + OPTION_BYTES, size - OPTION_BYTES};
    uint8_t *voxels = allocate(coding_chunk_bytes(&coding));
    switch (kind) {
    case PAYLOAD_BLOCK: decode_block(&coding, payload, voxels); break;
    case PAYLOAD_VOXELS: round_trip(&coding, payload, voxels); break;
    default: (void)decode_both_ways(&coding, payload, voxels);
    }
    free(voxels);
    return 0;
}
