// Voxels reach their places in chunks and come back, for any type, shape, crop and shuffle.
#include "kernels/codec/host.h"
#include "tests/unit/coding_rig.h"

#include <stdlib.h>
#include <string.h>

enum { CASES = 120, MOST_CHUNKS = 256, MOST_VOXELS = 1 << 16 };

static ChunkCoding draw_coding(unsigned *seed, Box *box) {
    static const DType types[] = {DTYPE_U8, DTYPE_U16, DTYPE_F32, DTYPE_F64};
    ChunkCoding coding = row_coding(STREAM_PLAIN, types[rand_r(seed) % 4], 1);
    coding.is_shuffled = rand_r(seed) % 2;
    *box = (Box){.count = {1, 1, 1, 1, 1, 1}};
    for (int axis = 3; axis < AXES; axis++) {
        int64_t length = coding.chunk[axis] = 1 + rand_r(seed) % (axis == LAST_AXIS ? 70 : 18);
        box->start[axis] = rand_r(seed) % (2 * length);
        box->count[axis] = 1 + rand_r(seed) % (length * 7 / 5);
    }
    return coding;
}

// The chunk's bytes as the format defines them, worked out a voxel at a time.
static void assert_holds(const ChunkCoding *coding, const Box *chunk, const View *view,
                         const Blob *stream) {
    int64_t size = dtype_size(coding->type), voxels = box_voxels(chunk);
    assert_int_equal(stream->size, voxels * size);
    for (int64_t i = 0; i < voxels; i++) {
        Box voxel = box_tile(chunk, (int64_t[]){1, 1, 1, 1, 1, 1}, i);
        Box held = box_intersect(&voxel, &view->box);
        for (int64_t byte = 0; byte < size; byte++) {
            uint8_t wanted = box_voxels(&held) ? (uint8_t)view_at(view, voxel.start)[byte] : 0;
            if (stream->data[coding->is_shuffled ? byte * voxels + i : i * size + byte] != wanted)
                fail_msg("byte %d of voxel %d is wrong", (int)byte, (int)i);
        }
    }
}

static void chunks_round_trip(void **state) {
    static uint64_t sent[MOST_VOXELS], back[MOST_VOXELS];
    for (unsigned number = 0; number < CASES; number++) {
        unsigned seed = number;
        Box box;
        ChunkCoding coding = draw_coding(&seed, &box);
        int64_t size = dtype_size(coding.type), bytes = box_voxels(&box) * size;
        for (int64_t i = 0; i < bytes; i++)
            ((uint8_t *)sent)[i] = (uint8_t)rand_r(&seed);
        View from = view_dense(sent, coding.type, &box), to = view_dense(back, coding.type, &box);
        Box grid = box_round_out(&box, coding.chunk);
        int64_t count = box_tile_count(&grid, coding.chunk);
        Blob streams[MOST_CHUNKS];
        rig_encode_view(state, &coding, &from, streams);
        for (int64_t i = 0; i < count; i++) {
            Box chunk = box_tile(&grid, coding.chunk, i);
            assert_holds(&coding, &chunk, &from, &streams[i]);
        }

        bool is_declined[MOST_CHUNKS];
        coding.is_swapped = rand_r(&seed) % 2;
        rig_decode_view(state, &coding, &to, streams, is_declined);
        assert_null(memchr(is_declined, true, (size_t)count));
        for (int64_t i = 0; i < bytes; i++)
            if (((uint8_t *)back)[coding.is_swapped ? i ^ (size - 1) : i] != ((uint8_t *)sent)[i])
                fail_msg("byte %d of case %u is wrong", (int)i, number);
        blobs_free(streams, count);
    }
}

// The view holds the whole chunk, whose bytes are all 1, and starts as zeros.
static void assert_only_untrimmed(const View *view, const StoredChunk *chunk) {
    int64_t size = dtype_size(view->type);
    for (int64_t i = 0; i < box_voxels(&view->box) * size; i++) {
        Box voxel = box_tile(&view->box, (int64_t[]){1, 1, 1, 1, 1, 1}, i / size);
        bool is_wanted = true;
        for (int axis = 0; axis < AXES; axis++)
            is_wanted &= voxel.start[axis] >= chunk->trim_before[axis] &&
                         voxel.start[axis] < view->box.count[axis] - chunk->trim_after[axis];
        assert_int_equal(view->data[i], is_wanted);
    }
}

static void what_is_trimmed_off_a_chunk_is_left_alone(void **state) {
    (void)state;
    static _Alignas(16) uint64_t stored[MOST_VOXELS], back[MOST_VOXELS], scratch[2 * MOST_VOXELS];
    memset(stored, 1, sizeof stored);
    for (unsigned number = 0; number < CASES; number++) {
        unsigned seed = number;
        Box box;
        StoredChunk chunk = {0};
        DeviceBatch batch = {draw_coding(&seed, &box), .chunks = &chunk, .count = 1,
                             .stored = (uint8_t *)stored, .scratch = (char *)scratch};
        for (int axis = 0; axis < AXES; axis++) {
            int side = (int)batch.coding.chunk[axis];
            box.start[axis] = 0;
            box.count[axis] = side;
            chunk.trim_before[axis] = rand_r(&seed) % side;
            chunk.trim_after[axis] = rand_r(&seed) % (side - chunk.trim_before[axis]);
        }
        batch.stored_bytes = chunk.bytes = coding_chunk_bytes(&batch.coding);
        batch.voxels = view_dense(memset(back, 0, (size_t)chunk.bytes), batch.coding.type, &box);
        assert_true(host_decode(&batch, &(Error){0}));
        assert_only_untrimmed(&batch.voxels, &chunk);
    }
}

static void a_chunk_of_the_wrong_size_is_declined(void **state) {
    uint8_t stored[9] = {0}, voxels[3][8];
    ChunkCoding coding = row_coding(STREAM_PLAIN, DTYPE_U8, 8);
    bool is_declined[3];
    rig_decode_chunks(state, &coding, voxels, 3, (Blob[]){{stored, 7}, {stored, 8}, {stored, 9}},
                      is_declined);
    assert_true(is_declined[0] && !is_declined[1] && is_declined[2]);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {CODING_TESTS(chunks_round_trip),
                                       cmocka_unit_test(what_is_trimmed_off_a_chunk_is_left_alone),
                                       CODING_TESTS(a_chunk_of_the_wrong_size_is_declined)};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
