// Encodes arbitrary voxels with each of the device's encoders, run on the host, and decodes the
// stream with the cores' decoders. Every buffer has its exact size, so that the sanitizers see any
// step outside it.
//
// An input is: the kind of stream, a byte of flags, two bytes of row length, and then a recipe for
// the voxels. A short recipe can so make a chunk of several segments, with long runs.
#include "io/codec/chain.h"
#include "kernels/codec/host.h"

#include <stdlib.h>
#include <string.h>

enum { HEADER_BYTES = 4, STEP_BYTES = 3, MOST_BYTES = 320 << 10 };

static void *allocate(int64_t bytes) {
    void *memory = malloc((size_t)max_i64(1, bytes));
    if (!memory)
        abort();
    return memory;
}

// Each step appends a stretch: one value, a copy of what came earlier, or noise of some width.
static int64_t follow_recipe(const uint8_t *recipe, size_t size, int64_t row_bytes,
                             uint8_t *voxels) {
    int64_t bytes = 0;
    unsigned seed = 0;
    for (const uint8_t *step = recipe; step + STEP_BYTES <= recipe + size; step += STEP_BYTES) {
        int kind = step[0] % 4, scale = step[0] < 248 ? 0 : step[0] / 4 % 8 + 1, value = step[2];
        int64_t end = min_i64(MOST_BYTES, bytes + ((1 + step[1]) << scale));
        int64_t distance = kind == 1 ? 1 + value : row_bytes;
        for (; bytes < end; bytes++)
            voxels[bytes] = kind == 3                       ? (uint8_t)(rand_r(&seed) % (1 + value))
                            : kind > 0 && bytes >= distance ? voxels[bytes - distance]
                                                            : (uint8_t)value;
    }
    return bytes;
}

static CodecChain chain_for(const ChunkCoding *coding) {
    static const CodecKind kinds[STREAM_KINDS] = {[STREAM_GZIP] = CODEC_ZLIB,
                                                  [STREAM_ZSTD] = CODEC_ZSTD,
                                                  [STREAM_LZ4] = CODEC_LZ4,
                                                  [STREAM_BITSHUFFLE_LZ4] = CODEC_BITSHUFFLE};
    size_t size = (size_t)dtype_size(coding->type);
    CodecChain chain = {.chunk_bytes = (size_t)coding_chunk_bytes(coding)};
    if (coding->is_shuffled)
        chain.codec[chain.count++] = (Codec){.kind = CODEC_SHUFFLE, .element_bytes = size};
    if (coding->stream != STREAM_PLAIN)
        chain.codec[chain.count++] = (Codec){kinds[coding->stream], size, 0, CODEC_LZ4};
    return chain;
}

static void round_trip(const ChunkCoding *coding, uint8_t *voxels) {
    Box box = {0};
    memcpy(box.count, coding->chunk, sizeof box.count);
    StoredChunk chunk = {0};
    DeviceBatch batch = {.coding = *coding,
                         .voxels = view_dense(voxels, coding->type, &box),
                         .chunks = &chunk,
                         .count = 1,
                         .stored = allocate(coding_bound(coding)),
                         .stored_bytes = coding_bound(coding),
                         .scratch = allocate(encoding_scratch_bytes(coding, 1))};
    CodecChain chain = chain_for(coding);
    uint8_t *scratch = allocate((int64_t)chain_scratch_bytes(&chain));
    const uint8_t *decoded;
    if (!host_encode(&batch, &(Error){0}) ||
        chain_decode(&chain, 0, (Bytes){batch.stored, (size_t)chunk.bytes}, scratch, NULL,
                     &decoded) ||
        memcmp(decoded, voxels, chain.chunk_bytes) != 0)
        abort();
    free(scratch);
    free(batch.scratch);
    free(batch.stored);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const DType types[] = {DTYPE_U8, DTYPE_U16, DTYPE_F32, DTYPE_F64};
    static _Alignas(16) uint8_t voxels[MOST_BYTES];
    if (size < HEADER_BYTES)
        return 0;
    int64_t row = 1 + (data[2] << 8 | data[3]) % 5000, voxel_bytes = dtype_size(types[data[1] % 4]);
    int64_t count =
        follow_recipe(data + HEADER_BYTES, size - HEADER_BYTES, row * voxel_bytes, voxels) /
        voxel_bytes;
    if (count == 0)
        return 0;
    row = min_i64(row, count);
    ChunkCoding coding = {.type = types[data[1] % 4],
                          .chunk = {1, 1, 1, 1, count / row, row},
                          .stream = data[0] % STREAM_KINDS,
                          .is_shuffled = data[1] & 4};
    teams_run_backwards = data[1] & 8;
    if (coding_can_encode(&coding))
        round_trip(&coding, voxels);
    return 0;
}
