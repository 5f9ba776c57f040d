// The device's zstd encoder, judged by libzstd.
#include "tests/unit/coding_rig.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { SEGMENT = 64 << 10, ROW = 128 };

typedef enum {
    CONSTANT,
    TWO_BYTES,
    NOISE,
    BELL,         // Like the low bytes of a scan.
    STEEP,        // Its best Huffman code is longer than zstd allows.
    EVEN_WEIGHTS, // All weights that are stored are the same.
    SPARSE,
    SHORT_RUNS, // As many sequences as a block can have.
    ANY_RUNS,   // Runs and noise of every length that has a symbol.
    LABELS,
    PATTERNS
} Pattern;

static int any_length(unsigned *seed) {
    return 1 + rand_r(seed) % (1 << rand_r(seed) % 16);
}

static uint8_t next_byte(Pattern pattern, const uint8_t *bytes, int i, unsigned *seed) {
    int random = rand_r(seed) >> 4;
    switch (pattern) {
    case CONSTANT: return 7;
    case TWO_BYTES: return random % 2 ? 200 : 3;
    case BELL: return (uint8_t)(random % 64 + random / 64 % 64 + random / 4096 % 130);
    case STEEP: return (uint8_t)(__builtin_ctz(random | 1 << 20) * 12 + i % 2);
    case EVEN_WEIGHTS: return i % 4 ? (uint8_t)((i - i / 4) % 192) : 192;
    case SPARSE: return random % 100 == 0;
    case SHORT_RUNS: return i % 5 ? bytes[i - 1] : (uint8_t)random;
    case LABELS: // Each row is the one before, with a few of its borders moved.
        if (i < ROW)
            return (uint8_t)(i / 19 * 37);
        return bytes[random % 16 ? i - ROW : i - ROW + (random / 16 % 2 || i == ROW ? 1 : -1)];
    default: return (uint8_t)random;
    }
}

static uint8_t *make_bytes(Pattern pattern, int count, unsigned seed) {
    uint8_t *bytes = malloc((size_t)count);
    assert_non_null(bytes);
    for (int i = 0; i < count; i++)
        bytes[i] = next_byte(pattern, bytes, i, &seed);
    for (int i = 0; pattern == ANY_RUNS && i < count; i += any_length(&seed) / 4) {
        int length = (int)min_i64(any_length(&seed), count - i);
        memset(bytes + i, bytes[i], (size_t)length);
        i += length;
    }
    return bytes;
}

// Encodes one chunk, which libzstd must give back, and returns the stream's size. Every way of
// running the encoder must give the stream that the host gives.
static size_t round_trip(void **state, const ChunkCoding *coding, const uint8_t *voxels) {
    size_t bytes = (size_t)coding_chunk_bytes(coding), size = (size_t)dtype_size(coding->type);
    Box box = {0};
    memcpy(box.count, coding->chunk, sizeof box.count);
    View view = view_dense((void *)voxels, coding->type, &box);
    Blob stream;
    rig_encode_view(state, coding, &view, &stream);
    assert_int_equal(ZSTD_getFrameContentSize(stream.data, stream.size), bytes);
    assert_int_equal(ZSTD_findFrameCompressedSize(stream.data, stream.size), stream.size);
    uint8_t *plain = malloc(bytes);
    assert_non_null(plain);
    size_t decoded = ZSTD_decompress(plain, bytes, stream.data, stream.size);
    if (decoded != bytes)
        fail_msg("%zu bytes: %s", bytes, ZSTD_getErrorName(decoded));
    for (size_t i = 0; i < bytes; i++)
        if (plain[coding->is_shuffled ? i % size * (bytes / size) + i / size : i] != voxels[i])
            fail_msg("byte %zu of %zu is wrong", i, bytes);
    if (strcmp(*state, "host") != 0) {
        Blob expected;
        rig_encode_view(&(void *){"host"}, coding, &view, &expected);
        assert_int_equal(stream.size, expected.size);
        assert_memory_equal(stream.data, expected.data, stream.size);
        free(expected.data);
    }
    free(plain);
    free(stream.data);
    return stream.size;
}

static ChunkCoding image_coding(DType type, int rows, int row_voxels) {
    ChunkCoding coding = row_coding(STREAM_ZSTD, type, row_voxels);
    coding.chunk[LAST_AXIS - 1] = rows;
    return coding;
}

// The sizes lie around those at which a header's format or the number of blocks changes.
static void every_pattern_and_size_round_trips(void **state) {
    static const int sizes[] = {1,   2,    3,    5,    23,   24,    31,    32,      65,
                                300, 1023, 1024, 4095, 4096, 16383, 16384, SEGMENT, SEGMENT + 1};
    for (Pattern pattern = 0; pattern < PATTERNS; pattern++)
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            uint8_t *bytes = make_bytes(pattern, sizes[i], (unsigned)i);
            ChunkCoding coding = row_coding(STREAM_ZSTD, DTYPE_U8, sizes[i]);
            round_trip(state, &coding, bytes);
            free(bytes);
        }
}

// Blocks of all types follow each other, so one that relied on an earlier one would go wrong.
static void mixed_chunks_of_every_type_round_trip(void **state) {
    static const DType types[] = {DTYPE_U8, DTYPE_U16, DTYPE_F32, DTYPE_F64};
    for (unsigned number = 0, seed = 1; number < 24; number++) {
        DType type = types[number % 4];
        int row_bytes = number % 3 ? ROW : 8 * (1 + rand_r(&seed) % 40);
        int rows = 1 + rand_r(&seed) % (4 * SEGMENT / row_bytes), count = rows * row_bytes;
        ChunkCoding coding = image_coding(type, rows, row_bytes / dtype_size(type));
        coding.is_shuffled = number / 4 % 2;
        uint8_t *bytes = make_bytes(LABELS, count, seed);
        for (int at = 0; at < count; at += any_length(&seed)) {
            int length = (int)min_i64(4 * any_length(&seed), count - at);
            uint8_t *part = make_bytes(rand_r(&seed) % PATTERNS, length, seed);
            memcpy(bytes + at, part, (size_t)length);
            free(part);
            at += length;
        }
        round_trip(state, &coding, bytes);
        free(bytes);
    }
}

// Rows may be longer than a block, or than the window, beyond which no match may reach.
static void long_rows_are_matched_within_the_window(void **state) {
    enum { WINDOW = 512 << 10 };
    for (int row = WINDOW; row <= WINDOW + 1; row++) {
        uint8_t *bytes = make_bytes(NOISE, 2 * row, 1);
        memcpy(bytes + row, bytes, (size_t)row);
        ChunkCoding coding = image_coding(DTYPE_U8, 2, row);
        size_t size = round_trip(state, &coding, bytes);
        assert_int_equal(size < WINDOW + 1000, row == WINDOW);
        free(bytes);
    }
}

static void chunks_of_a_batch_are_independent(void **state) {
    enum { CHUNKS = 5, BYTES = SEGMENT + 77 };
    uint8_t *bytes = make_bytes(ANY_RUNS, CHUNKS * BYTES, 1), *plain = malloc(BYTES);
    ChunkCoding coding = row_coding(STREAM_ZSTD, DTYPE_U8, BYTES);
    Blob streams[CHUNKS];
    rig_encode_chunks(state, &coding, bytes, CHUNKS, streams);
    for (int i = 0; i < CHUNKS; i++) {
        assert_int_equal(ZSTD_decompress(plain, BYTES, streams[i].data, streams[i].size), BYTES);
        assert_memory_equal(plain, bytes + i * BYTES, BYTES);
    }
    blobs_free(streams, CHUNKS);
    free(bytes);
    free(plain);
}

static void streams_are_about_as_small_as_those_of_level_1(void **state) {
    static const Pattern patterns[] = {TWO_BYTES, NOISE, BELL, STEEP, SPARSE, SHORT_RUNS, LABELS};
    enum { BYTES = 2 * SEGMENT, ROOM = ZSTD_COMPRESSBOUND(BYTES) };
    ChunkCoding coding = image_coding(DTYPE_U8, BYTES / ROW, ROW);
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        uint8_t *bytes = make_bytes(patterns[i], BYTES, 1), *stream = malloc(ROOM);
        size_t ours = round_trip(state, &coding, bytes);
        size_t theirs = ZSTD_compress(stream, ROOM, bytes, BYTES, 1);
        if (100 * ours > 106 * theirs)
            fail_msg("pattern %d takes %zu bytes, and %zu in libzstd", patterns[i], ours, theirs);
        free(bytes);
        free(stream);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CODING_TESTS(every_pattern_and_size_round_trips),
        CODING_TESTS(mixed_chunks_of_every_type_round_trip),
        CODING_TESTS(long_rows_are_matched_within_the_window),
        CODING_TESTS(chunks_of_a_batch_are_independent),
        CODING_TESTS(streams_are_about_as_small_as_those_of_level_1)};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
