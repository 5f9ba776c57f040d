// The device's coders for Zarr and TIFF: Blosc buffers against c-blosc, the gzip wrapper against
// libdeflate, TIFF's predictor, and chunks of zeros that are omitted.
#include "core/blosc_format.h"
#include "tests/unit/coding_oracle.h"
#include "tests/unit/coding_rig.h"

#include <blosc.h>
#include <libdeflate.h>
#include <string.h>

enum { MOST_BYTES = 2 * BLOSC_BLOCK_BYTES + 8000 };

static const DType TYPES[] = {DTYPE_U8, DTYPE_U16, DTYPE_U32, DTYPE_U64};
static _Alignas(16) uint8_t voxels[MOST_BYTES], decoded[MOST_BYTES], stored[MOST_BYTES + 1000];

// Noise that nothing shrinks up to `noise_bytes`, and then runs with a little noise in them.
static void fill_voxels(int64_t noise_bytes) {
    uint64_t state = 1;
    for (int64_t i = 0; i < MOST_BYTES; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        uint64_t value = i % 8 == 0 && i / 3000 % 2 ? state >> 61 : (uint64_t)(i % 4 + i / 70000);
        voxels[i] = (uint8_t)(i < noise_bytes ? state >> 56 : value);
    }
}

static ChunkCoding coding_of(StreamKind stream, DType type, int64_t bytes) {
    return row_coding(stream, type, bytes / dtype_size(type));
}

// Returns the size of the first chunk's stream.
static size_t check_encoding(void **state, const ChunkCoding *coding, int64_t count) {
    Blob streams[3];
    size_t bytes = (size_t)coding_chunk_bytes(coding);
    rig_encode_chunks(state, coding, voxels, count, streams);
    for (int64_t i = 0; i < count; i++) {
        assert_true(cores_decode(coding, (Bytes){streams[i].data, streams[i].size}, decoded));
        assert_memory_equal(decoded, voxels + (size_t)i * bytes, bytes);
    }
    blobs_free(streams, count);
    return streams[0].size;
}

static void blosc_buffers_of_any_size_are_encoded(void **state) {
    static const int64_t sizes[] = {8, 1000, 65536, 70008, BLOSC_BLOCK_BYTES + 8, MOST_BYTES};
    fill_voxels(0);
    for (int i = 0; i < COUNT_OF(sizes); i++)
        for (int t = 0; t < COUNT_OF(TYPES); t++) {
            ChunkCoding coding = coding_of(STREAM_BLOSC_ZSTD, TYPES[t], sizes[i]);
            coding.is_shuffled = (i + t) % 4 != 0;
            size_t size = check_encoding(state, &coding, min_i64(3, MOST_BYTES / sizes[i]));
            assert_true(sizes[i] < 65536 || (int64_t)size < sizes[i] / 3);
        }
}

static void a_blosc_block_that_does_not_shrink_is_stored(void **state) {
    fill_voxels(BLOSC_BLOCK_BYTES);
    ChunkCoding coding = coding_of(STREAM_BLOSC_ZSTD, DTYPE_U16, MOST_BYTES);
    coding.is_shuffled = true;
    assert_in_range(check_encoding(state, &coding, 1), BLOSC_BLOCK_BYTES, 1.4 * BLOSC_BLOCK_BYTES);
    // Among these sizes is the one whose frame is just as long as its plain bytes.
    memset(voxels, 7, 100);
    for (int64_t bytes = 10; bytes < 20; bytes++) {
        coding = coding_of(STREAM_BLOSC_ZSTD, DTYPE_U8, bytes);
        assert_int_equal(check_encoding(state, &coding, 2), 24 + min_i64(bytes, 14));
    }
}

static bool device_decodes(void **state, const ChunkCoding *coding, size_t size) {
    bool is_declined;
    rig_decode_chunks(state, coding, decoded, 1, &(Blob){stored, size}, &is_declined);
    if (!is_declined)
        assert_memory_equal(decoded, voxels, (size_t)coding_chunk_bytes(coding));
    return !is_declined;
}

static size_t gzip_voxels(int64_t bytes) {
    struct libdeflate_compressor *gzip = libdeflate_alloc_compressor(4);
    size_t size = libdeflate_gzip_compress(gzip, voxels, (size_t)bytes, stored, sizeof stored);
    libdeflate_free_compressor(gzip);
    return size;
}

static void the_gzip_wrapper_has_the_crc_of_any_length(void **state) {
    static const int64_t sizes[] = {1, 3, 4, 7, 2044, 2048, 2053, 4096, 100001};
    fill_voxels(3000);
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        ChunkCoding coding = coding_of(STREAM_GZIP_MEMBER, DTYPE_U8, sizes[i]);
        (void)check_encoding(state, &coding, 2);
        assert_true(device_decodes(state, &coding, gzip_voxels(sizes[i])));
    }
}

static void a_wrong_gzip_wrapper_is_declined(void **state) {
    fill_voxels(100);
    ChunkCoding coding = coding_of(STREAM_GZIP_MEMBER, DTYPE_U16, 5000);
    size_t size = gzip_voxels(5000);
    const size_t places[] = {0, 2, 3, 50, size - 8, size - 5, size - 4, size - 1};
    for (int i = 0; i < COUNT_OF(places); i++) {
        stored[places[i]] ^= 8;
        assert_false(device_decodes(state, &coding, size));
        stored[places[i]] ^= 8;
    }
    const size_t lengths[] = {0, 10, 18, size - 1, size + 1};
    for (int i = 0; i < COUNT_OF(lengths); i++)
        assert_false(device_decodes(state, &coding, lengths[i]));
}

static size_t blosc_voxels(const ChunkCoding *coding, const char *compressor, int level,
                           int shuffle, size_t block_bytes) {
    int size = blosc_compress_ctx(level, shuffle, (size_t)dtype_size(coding->type),
                                  (size_t)coding_chunk_bytes(coding), voxels, stored, sizeof stored,
                                  compressor, block_bytes, 1);
    assert_true(size > 0);
    return (size_t)size;
}

// Level 0 copies the bytes. The others give split and unsplit blocks, a short last block, and
// streams that were stored as they are.
static void what_c_blosc_makes_is_decoded(void **state) {
    static const struct {
        int64_t bytes;
        int level, shuffle;
        size_t block_bytes;
    } cases[] = {{64, 5, 1, 0},     {150000, 0, 1, 0},     {16384, 5, 1, 0},
                 {600008, 1, 1, 0}, {300000, 5, 0, 65536}, {150000, 5, 1, 1 << 10}};
    fill_voxels(70000);
    for (int i = 0; i < COUNT_OF(cases); i++)
        for (int t = 0; t < 2 * COUNT_OF(TYPES); t++) {
            ChunkCoding coding = coding_of(t % 2 ? STREAM_BLOSC_ZLIB : STREAM_BLOSC_LZ4,
                                           TYPES[t / 2], cases[i].bytes);
            size_t size = blosc_voxels(&coding,
                                       t % 2   ? "zlib"
                                       : t % 4 ? "lz4hc"
                                               : "lz4",
                                       cases[i].level, cases[i].shuffle, cases[i].block_bytes);
            if (!device_decodes(state, &coding, size))
                fail_msg("case %d, %d was declined", i, t);
        }
}

static void blosc_that_is_beyond_the_device_is_declined(void **state) {
    fill_voxels(0);
    ChunkCoding coding = coding_of(STREAM_BLOSC_LZ4, DTYPE_U16, 20000);
    assert_false(
        device_decodes(state, &coding, blosc_voxels(&coding, "lz4", 5, BLOSC_BITSHUFFLE, 0)));
    assert_false(device_decodes(state, &coding, blosc_voxels(&coding, "blosclz", 5, 1, 0)));
    assert_false(device_decodes(state, &coding, blosc_voxels(&coding, "zlib", 5, 1, 0)));
    ChunkCoding wider = coding_of(STREAM_BLOSC_LZ4, DTYPE_U32, 20000);
    assert_false(device_decodes(state, &coding, blosc_voxels(&wider, "lz4", 5, 1, 0)));
}

static void damaged_blosc_framing_is_declined_unless_the_cores_agree(void **state) {
    static uint8_t expected[4096];
    fill_voxels(0);
    for (int is_zlib = 0; is_zlib < 2; is_zlib++) {
        ChunkCoding coding =
            coding_of(is_zlib ? STREAM_BLOSC_ZLIB : STREAM_BLOSC_LZ4, DTYPE_U16, sizeof expected);
        Blob buffer = {stored, blosc_voxels(&coding, is_zlib ? "zlib" : "lz4", 5, 1, 0)};
        assert_false(device_decodes(state, &coding, buffer.size - 1));
        assert_false(device_decodes(state, &coding, BLOSC_HEADER_BYTES - 1));
        for (int bit = 0; bit < 8 * (BLOSC_HEADER_BYTES + 2 * BLOSC_NUMBER_BYTES); bit++) {
            bool is_declined;
            stored[bit / 8] ^= (uint8_t)(1 << bit % 8);
            rig_decode_chunks(state, &coding, decoded, 1, &buffer, &is_declined);
            assert_true(is_declined ||
                        (cores_decode(&coding, (Bytes){stored, buffer.size}, expected) &&
                         memcmp(decoded, expected, sizeof expected) == 0));
            stored[bit / 8] ^= (uint8_t)(1 << bit % 8);
        }
    }
}

static uint64_t voxel_at(const uint8_t *bytes, int64_t index, int size) {
    uint64_t value = 0;
    memcpy(&value, bytes + index * size, (size_t)size);
    return value;
}

static void differences_start_anew_in_each_row(void **state) {
    static const int64_t widths[] = {1, 5, 8, 131};
    enum { ROWS = 11 };
    fill_voxels(MOST_BYTES);
    for (int i = 0; i < COUNT_OF(widths) * COUNT_OF(TYPES); i++) {
        int64_t width = widths[i / 4];
        int size = dtype_size(TYPES[i % 4]);
        ChunkCoding coding = {
            TYPES[i % 4], {1, 1, 1, 1, ROWS, width}, STREAM_ZSTD, .has_differences = true};
        View view = view_dense(voxels, coding.type, &(Box){.count = {1, 1, 1, 1, ROWS, width}});
        Blob stream;
        rig_encode_view(state, &coding, &view, &stream);
        assert_true(cores_decode(&coding, (Bytes){stream.data, stream.size}, decoded));
        for (int64_t at = 0; at < ROWS * width; at++) {
            uint64_t before = at % width ? voxel_at(voxels, at - 1, size) : 0;
            assert_int_equal(voxel_at(decoded, at, size),
                             (voxel_at(voxels, at, size) - before) & dtype_max(coding.type));
        }
        free(stream.data);
    }
}

static void only_chunks_of_zeros_are_omitted(void **state) {
    enum { BYTES = 100004 };
    static const StreamKind kinds[] = {STREAM_BLOSC_ZSTD, STREAM_GZIP_MEMBER, STREAM_ZSTD};
    memset(voxels, 0, sizeof voxels);
    voxels[2 * BYTES - 1] = 0x80; // As a float, that is -0.
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        ChunkCoding coding = coding_of(kinds[i], DTYPE_F32, BYTES);
        coding.omits_zeros = true;
        Blob streams[3];
        rig_encode_chunks(state, &coding, voxels, 3, streams);
        assert_int_equal(streams[0].size + streams[2].size, 0);
        assert_true(cores_decode(&coding, (Bytes){streams[1].data, streams[1].size}, decoded));
        assert_memory_equal(decoded, voxels + BYTES, BYTES);
        blobs_free(streams, 3);
    }
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        CODING_TESTS(blosc_buffers_of_any_size_are_encoded),
        CODING_TESTS(a_blosc_block_that_does_not_shrink_is_stored),
        CODING_TESTS(the_gzip_wrapper_has_the_crc_of_any_length),
        CODING_TESTS(a_wrong_gzip_wrapper_is_declined),
        CODING_TESTS(what_c_blosc_makes_is_decoded),
        CODING_TESTS(blosc_that_is_beyond_the_device_is_declined),
        CODING_TESTS(damaged_blosc_framing_is_declined_unless_the_cores_agree),
        CODING_TESTS(differences_start_anew_in_each_row),
        CODING_TESTS(only_chunks_of_zeros_are_omitted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
