// Encodes arbitrary voxels with each of the device's encoders, run on the host, and decodes the
// stream with the cores' decoders. Every buffer has its exact size, so that the sanitizers see any
// step outside it.
//
// An input is: the kind of stream, a byte of flags, two bytes of row length, and then a recipe for
// the voxels. A short recipe can so make a chunk of several segments, with long runs.
#include "io/codec/differences.h"
#include "kernels/codec/host.h"
#include "tests/unit/coding_oracle.h"

#include <stdlib.h>
#include <string.h>

enum { HEADER_BYTES = 4, STEP_BYTES = 3, MOST_BYTES = BLOSC_BLOCK_BYTES + (128 << 10) };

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
    int64_t bytes = coding_chunk_bytes(coding);
    uint8_t *expected = memcpy(allocate(bytes), voxels, (size_t)bytes), *decoded = allocate(bytes);
    if (coding->has_differences)
        take_differences(voxels, expected, box_voxels(&box), box.count[LAST_AXIS],
                         dtype_size(coding->type));
    bool is_omitted =
        coding->omits_zeros && voxels[0] == 0 && memcmp(voxels, voxels + 1, (size_t)bytes - 1) == 0;
    if (!host_encode(&batch, &(Error){0}) || is_omitted != (chunk.bytes == 0))
        abort();
    if (!is_omitted &&
        (!cores_decode(coding, (Bytes){batch.stored, (size_t)chunk.bytes}, decoded) ||
         memcmp(decoded, expected, (size_t)bytes) != 0))
        abort();
    free(expected);
    free(decoded);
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
                          .is_shuffled = data[1] & 4,
                          .has_differences = data[1] & 16,
                          .omits_zeros = data[1] & 32};
    teams_run_backwards = data[1] & 8;
    if (coding_can_encode(&coding))
        round_trip(&coding, voxels);
    return 0;
}
