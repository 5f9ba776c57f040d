// What the cores' encoder makes for Zarr and TIFF is read back by c-blosc and by libdeflate.
#include "core/blosc_format.h"
#include "io/codec/encoder.h"

#include <blosc.h>
#include <libdeflate.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_BYTES = 2 * BLOSC_BLOCK_BYTES + 4096 };

static _Alignas(8) uint8_t plain[MOST_BYTES], decoded[MOST_BYTES];

// Noise up to `noise_bytes`, which no compressor shrinks, and then a slow ramp.
static void fill_plain(int64_t noise_bytes) {
    uint64_t state = 1;
    for (int64_t i = 0; i < MOST_BYTES; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        plain[i] = (uint8_t)(i < noise_bytes ? state >> 56 : (uint64_t)(i % 8 * 3 + i / 500));
    }
}

// The caller frees the result.
static uint8_t *encode(const Encoding *encoding, size_t *bytes) {
    Error error = {0};
    Encoder encoder;
    void *workspace = malloc((size_t)encoder_workspace_bytes(encoding, 1));
    assert_true(encoder_open(&encoder, encoding, 1, workspace, "test", &error));
    memcpy(encoder_input_buffer(&encoder), plain, (size_t)encoding->chunk_bytes);
    assert_true(encoder_add(&encoder, 0, encoder_input_buffer(&encoder), &error));
    EncodedBatch batch = encoder_take_batch(&encoder);
    assert_in_range(batch.bytes, 1, encoding_bound(encoding));
    *bytes = (size_t)batch.bytes;
    uint8_t *stream = memcpy(malloc(*bytes), batch.data, *bytes);
    encoder_close(&encoder);
    free(workspace);
    return stream;
}

static size_t check_blosc(int64_t chunk_bytes, int width, bool shuffle, int level) {
    Encoding encoding = {chunk_bytes,      width, shuffle,
                         COMPRESSION_ZSTD, level, .framing = FRAMING_BLOSC};
    size_t bytes, claimed;
    uint8_t *stream = encode(&encoding, &bytes);
    assert_int_equal(blosc_cbuffer_validate(stream, bytes, &claimed), 0);
    assert_int_equal(blosc_decompress_ctx(stream, decoded, MOST_BYTES, 1), chunk_bytes);
    assert_memory_equal(decoded, plain, (size_t)chunk_bytes);
    free(stream);
    return bytes;
}

static void blosc_buffers_of_any_size_decode(void **state) {
    (void)state;
    static const int64_t sizes[] = {8,         136, 70000, BLOSC_BLOCK_BYTES, BLOSC_BLOCK_BYTES + 8,
                                    MOST_BYTES};
    fill_plain(BLOSC_BLOCK_BYTES);
    for (int i = 0; i < COUNT_OF(sizes); i++)
        for (int width = 1; width <= 8; width *= 2)
            (void)check_blosc(sizes[i], width, width != 4, 1);
}

static void a_short_last_block_fits_the_tables_of_every_level(void **state) {
    (void)state;
    memset(plain, 7, sizeof plain);
    for (int level = 1; level <= 22; level++)
        assert_in_range(check_blosc(BLOSC_BLOCK_BYTES + 16000, 2, true, level), 1, 400);
}

static void gzip_gets_the_wrapper_that_is_asked_for(void **state) {
    (void)state;
    fill_plain(3000);
    Encoding encoding = {9000, 2, false, COMPRESSION_GZIP, 1, .framing = FRAMING_GZIP};
    size_t bytes;
    uint8_t *stream = encode(&encoding, &bytes);
    struct libdeflate_decompressor *gzip = libdeflate_alloc_decompressor();
    assert_int_equal(libdeflate_gzip_decompress(gzip, stream, bytes, decoded, 9000, NULL), 0);
    assert_memory_equal(decoded, plain, 9000);
    libdeflate_free_decompressor(gzip);
    free(stream);
}

static void the_predictor_starts_anew_in_each_row(void **state) {
    (void)state;
    static const uint16_t rows[] = {5, 7, 6, 300, 44, 45},
                          differences[] = {5, 2, 65535, 300, 65280, 1};
    memcpy(plain, rows, sizeof rows);
    Encoding encoding = {sizeof rows, 2, false, COMPRESSION_GZIP, 1, .predicted_row = 3};
    size_t bytes;
    uint8_t *stream = encode(&encoding, &bytes);
    struct libdeflate_decompressor *zlib = libdeflate_alloc_decompressor();
    assert_int_equal(libdeflate_zlib_decompress(zlib, stream, bytes, decoded, sizeof rows, NULL),
                     0);
    assert_memory_equal(decoded, differences, sizeof differences);
    libdeflate_free_decompressor(zlib);
    free(stream);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blosc_buffers_of_any_size_decode),
        cmocka_unit_test(a_short_last_block_fits_the_tables_of_every_level),
        cmocka_unit_test(gzip_gets_the_wrapper_that_is_asked_for),
        cmocka_unit_test(the_predictor_starts_anew_in_each_row)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
