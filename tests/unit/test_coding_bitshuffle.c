// The device's encoder of bitshuffle-LZ4, whose streams the LZ4 library must read.
#include "io/codec/shuffle.h"
#include "tests/unit/coding_oracle.h"
#include "tests/unit/lz4_streams.h"

#include <string.h>

// Returns the stream, once the cores and the device have both given the voxels back from it. The
// device's decoder is the stricter about the end of a block.
static Blob round_trip(void **state, const ChunkCoding *coding, const Blob *voxels) {
    Blob stream;
    rig_encode_chunks(state, coding, voxels->data, 1, &stream);
    uint8_t *back = calloc(2, voxels->size);
    assert_non_null(back);
    assert_true(cores_decode(coding, (Bytes){stream.data, stream.size}, back));
    assert_memory_equal(back, voxels->data, voxels->size);
    bool is_declined;
    rig_decode_chunks(state, coding, back + voxels->size, 1, &stream, &is_declined);
    assert_false(is_declined);
    assert_memory_equal(back + voxels->size, voxels->data, voxels->size);
    free(back);
    return stream;
}

// Lengths lie on both sides of a column, of the shortest block with a match, and of a block.
static void chunks_of_any_length_round_trip(void **state) {
    static const int64_t lengths[] = {1, 7, 8, 9, 16, 24, 43, 1023, 1025, 2055, 4104, 8192, 8199};
    for (int number = 0; number < SAMPLE_KINDS * COUNT_OF(lengths); number++) {
        Dice dice = dice_seeded((uint64_t)number);
        DType type = DICE_PICK(&dice, DType, DTYPE_U8, DTYPE_U16, DTYPE_U32, DTYPE_U64);
        int64_t count = lengths[number / SAMPLE_KINDS];
        ChunkCoding coding = row_coding(STREAM_BITSHUFFLE_LZ4, type, count);
        Blob voxels = sample_voxels((SampleKind)(number % SAMPLE_KINDS), type, count, &dice);
        blobs_free((Blob[]){round_trip(state, &coding, &voxels), voxels}, 2);
    }
}

// The voxels are chosen so that their bit planes are the pasted bytes.
static void matches_of_every_length_and_distance_round_trip(void **state) {
    enum { BLOCKS = 24, BLOCK_BYTES = 8192 };
    Dice dice = dice_seeded(1);
    Blob planes = sample_voxels(SAMPLE_PASTED, DTYPE_U8, (int64_t)BLOCKS * BLOCK_BYTES, &dice);
    Blob voxels = {malloc(planes.size), planes.size};
    assert_non_null(voxels.data);
    for (size_t at = 0; at < planes.size; at += BLOCK_BYTES)
        unshuffle_bits(planes.data + at, voxels.data + at, NULL, BLOCK_BYTES, 1);
    ChunkCoding coding = row_coding(STREAM_BITSHUFFLE_LZ4, DTYPE_U8, (int64_t)voxels.size);
    blobs_free((Blob[]){round_trip(state, &coding, &voxels), voxels, planes}, 3);
}

static void streams_are_about_as_small_as_the_librarys(void **state) {
    for (int number = 0; number < 2 * SAMPLE_KINDS; number++) {
        Dice dice = dice_seeded((uint64_t)number);
        DType type = number < SAMPLE_KINDS ? DTYPE_U16 : DTYPE_U32;
        ChunkCoding coding = row_coding(STREAM_BITSHUFFLE_LZ4, type, 20000);
        Blob voxels = sample_voxels((SampleKind)(number % SAMPLE_KINDS), type, 20000, &dice);
        Blob stream = round_trip(state, &coding, &voxels);
        Blob reference = reference_stream(&coding, voxels.data, (Lz4Settings){8192, false});
        assert_memory_equal(stream.data, reference.data, 12);
        assert_in_range(stream.size, 1, reference.size * 106 / 100);
        blobs_free((Blob[]){voxels, stream, reference}, 3);
    }
}

// Threads share hash tables, and the order in which they get there must not show.
static void a_stream_does_not_depend_on_the_order_of_threads(void **state) {
    enum { CHUNKS = 3, VOXELS = 10000 };
    Dice dice = dice_seeded(1);
    ChunkCoding coding = row_coding(STREAM_BITSHUFFLE_LZ4, DTYPE_U16, VOXELS);
    Blob voxels = sample_voxels(SAMPLE_SMOOTH, DTYPE_U16, (int64_t)CHUNKS * VOXELS, &dice);
    Blob streams[2][CHUNKS];
    rig_encode_chunks(state, &coding, voxels.data, CHUNKS, streams[0]);
    rig_encode_chunks(&(void *){"host"}, &coding, voxels.data, CHUNKS, streams[1]);
    for (int i = 0; i < CHUNKS; i++) {
        assert_int_equal(streams[0][i].size, streams[1][i].size);
        assert_memory_equal(streams[0][i].data, streams[1][i].data, streams[0][i].size);
        blobs_free((Blob[]){streams[0][i], streams[1][i]}, 2);
    }
    free(voxels.data);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CODING_TESTS(chunks_of_any_length_round_trip),
        CODING_TESTS(matches_of_every_length_and_distance_round_trip),
        CODING_TESTS(streams_are_about_as_small_as_the_librarys),
        CODING_TESTS(a_stream_does_not_depend_on_the_order_of_threads)};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
