// The device's gzip encoder makes streams that zlib and libdeflate both read, and small ones.
#include "tests/unit/coding_rig.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { SEGMENT = 32 << 10, MOST_BYTES = 1 << 20, ROW = 200 };

static uint8_t plain[MOST_BYTES], back[MOST_BYTES];

typedef void Filler(int bytes, unsigned *seed);

static void fill_zeros(int bytes, unsigned *seed) {
    (void)seed;
    memset(plain, 0, (size_t)bytes);
}

static void fill_noise(int bytes, unsigned *seed) {
    for (int i = 0; i < bytes; i++)
        plain[i] = (uint8_t)(rand_r(seed) >> 8);
}

// Noise of a random width, on a random level.
static void fill_narrow_noise(int bytes, unsigned *seed) {
    int width = 1 + rand_r(seed) % 128, level = rand_r(seed);
    for (int i = 0; i < bytes; i++)
        plain[i] = (uint8_t)(level % 256 + rand_r(seed) % width + rand_r(seed) % width);
}

static void fill_sparse_counts(int bytes, unsigned *seed) {
    for (int i = 0; i < bytes; i++)
        plain[i] = rand_r(seed) % 100 ? 0 : (uint8_t)(1 + rand_r(seed) % 3);
}

// Runs of any length up to two segments, of which most are short.
static void fill_runs(int bytes, unsigned *seed) {
    int scale = 1 + rand_r(seed) % 17;
    for (int i = 0; i < bytes;) {
        int length = (int)min_i64(bytes - i, 1 + rand_r(seed) % (1 << rand_r(seed) % scale));
        memset(plain + i, rand_r(seed), (size_t)length);
        i += length;
    }
}

// Regions whose edges wander a little from one row to the next.
static void fill_labels(int bytes, unsigned *seed) {
    for (int i = 0; i < bytes; i++)
        plain[i] = i < ROW              ? (uint8_t)(i / 17 * 7)
                   : rand_r(seed) % 200 ? plain[i - ROW]
                                        : plain[i - 1];
}

// Counts that grow like Fibonacci's numbers ask for the longest codes that there are: here 19 bits.
// Other bytes come between them, so that there are no runs.
static void fill_skewed(int bytes, unsigned *seed) {
    (void)seed;
    for (int i = 0, value = 0, count = 1, before = 1, left = 1; i < bytes; i++) {
        plain[i] = (uint8_t)(i % 3 == 2 ? 255 : value);
        if (i % 3 == 2 || --left > 0)
            continue;
        left = count + before;
        before = count;
        count = left;
        value++;
    }
}

static Filler *const FILLERS[] = {fill_zeros, fill_noise,  fill_narrow_noise, fill_sparse_counts,
                                  fill_runs,  fill_labels, fill_skewed};

// Both libraries must use up the stream, and give back the chunk.
static void assert_inflates(const Blob *stream, const uint8_t *wanted, size_t bytes) {
    uLong written = bytes, used = stream->size;
    memset(back, 0x5a, bytes);
    assert_int_equal(uncompress2(back, &written, stream->data, &used), Z_OK);
    assert_true(written == bytes && used == stream->size && memcmp(back, wanted, bytes) == 0);

    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    assert_non_null(decompressor);
    memset(back, 0x5a, bytes);
    assert_int_equal(
        libdeflate_zlib_decompress(decompressor, stream->data, stream->size, back, bytes, NULL),
        LIBDEFLATE_SUCCESS);
    assert_true(memcmp(back, wanted, bytes) == 0);
    libdeflate_free_decompressor(decompressor);
}

// Encodes `plain` as `count` chunks of `rows` rows, and returns the size of their streams. They
// must be the very bytes that the host makes with its threads in order.
static size_t check_chunks(void **state, DType type, int count, int rows, int row_voxels) {
    ChunkCoding coding = row_coding(STREAM_GZIP, type, row_voxels);
    coding.chunk[LAST_AXIS - 1] = rows;
    Box box = {.count = {1, 1, 1, 1, (int64_t)count * rows, row_voxels}};
    View view = view_dense(plain, type, &box);
    size_t bytes = (size_t)coding_chunk_bytes(&coding), total = 0;
    Blob streams[count], expected[count];
    rig_encode_view(state, &coding, &view, streams);
    rig_encode_view(&(void *){"host"}, &coding, &view, expected);
    for (int i = 0; i < count; i++) {
        assert_inflates(&streams[i], plain + i * bytes, bytes);
        assert_int_equal(streams[i].size, expected[i].size);
        assert_true(memcmp(streams[i].data, expected[i].data, expected[i].size) == 0);
        total += streams[i].size;
    }
    blobs_free(streams, count);
    blobs_free(expected, count);
    return total;
}

static void chunks_of_awkward_sizes_round_trip(void **state) {
    static const int sizes[] = {1,  2,   3,    4,           17,      64,
                                65, 259, 4096, SEGMENT - 1, SEGMENT, SEGMENT + 1};
    unsigned seed = 1;
    for (int kind = 0; kind < (int)COUNT_OF(FILLERS); kind++)
        for (int i = 0; i < (int)COUNT_OF(sizes); i++) {
            FILLERS[kind](2 * sizes[i], &seed);
            (void)check_chunks(state, DTYPE_U8, 2, 1, sizes[i]);
        }
}

// The voxel's size and the row's length give the distances of the matches.
static void chunks_of_any_type_and_row_round_trip(void **state) {
    static const DType types[] = {DTYPE_U8, DTYPE_U16, DTYPE_F32, DTYPE_F64};
    for (unsigned number = 0; number < 56; number++) {
        unsigned seed = number;
        DType type = types[number % 4];
        int row = number % 3 ? ROW / dtype_size(type) : 1 + rand_r(&seed) % 40;
        int row_bytes = row * dtype_size(type), rows = 1 + rand_r(&seed) % (70000 / row_bytes);
        FILLERS[number % COUNT_OF(FILLERS)](rows * row_bytes, &seed);
        (void)check_chunks(state, type, 1, rows, row);
    }
}

// A run is cut into matches of 3 to 258 bytes.
static void runs_of_every_length_round_trip(void **state) {
    int bytes = 0;
    for (int length = 1; length < 530; bytes += length++)
        memset(plain + bytes, length, (size_t)length);
    (void)check_chunks(state, DTYPE_U8, 1, 1, bytes);
}

static void rows_at_the_edge_of_the_window_round_trip(void **state) {
    for (int row = SEGMENT - 1; row <= SEGMENT + 1; row++) {
        fill_noise(row, &(unsigned){1});
        memcpy(plain + row, plain, (size_t)row);
        size_t size = check_chunks(state, DTYPE_U8, 1, 2, row);
        assert_true(row > SEGMENT ? size > 2 * SEGMENT : size < SEGMENT + 400);
    }
}

// Segments that hold one value share a block, wherever they start and end.
static void blank_segments_round_trip(void **state) {
    static const int marks[] = {0, SEGMENT - 1, 3 * SEGMENT, 8 * SEGMENT - 1, 10 * SEGMENT - 1};
    for (int i = 0; i < (int)COUNT_OF(marks); i++) {
        memset(plain, 7, 11 * SEGMENT);
        plain[marks[i]] = 9;
        (void)check_chunks(state, DTYPE_U8, 1, 1, 10 * SEGMENT + i % 3);
    }
}

static void streams_are_about_as_small_as_those_of_libdeflate(void **state) {
    static Filler *const fillers[] = {fill_zeros, fill_noise, fill_narrow_noise, fill_sparse_counts,
                                      fill_labels};
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1);
    assert_non_null(compressor);
    for (int kind = 0; kind < (int)COUNT_OF(fillers); kind++) {
        int rows = kind == 0 ? MOST_BYTES / ROW : 1000;
        fillers[kind](rows * ROW, &(unsigned){1});
        size_t peer =
            libdeflate_zlib_compress(compressor, plain, (size_t)rows * ROW, back, sizeof back);
        assert_in_range(check_chunks(state, DTYPE_U8, 1, rows, ROW), 1, peer * 106 / 100);
    }
    libdeflate_free_compressor(compressor);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CODING_TESTS(chunks_of_awkward_sizes_round_trip),
        CODING_TESTS(chunks_of_any_type_and_row_round_trip),
        CODING_TESTS(runs_of_every_length_round_trip),
        CODING_TESTS(rows_at_the_edge_of_the_window_round_trip),
        CODING_TESTS(blank_segments_round_trip),
        CODING_TESTS(streams_are_about_as_small_as_those_of_libdeflate)};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
