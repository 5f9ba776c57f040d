// The memory that volproc reckons for a compressor is what the library takes, or a little more.
#include "core/compressors.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <zstd.h>

#include <cmocka.h>

static size_t zstd_state_after(int level, const char *chunk, size_t bytes) {
    char packed[4096]; // Zeros shrink to almost nothing.
    ZSTD_CCtx *context = ZSTD_createCCtx();
    assert_false(
        ZSTD_isError(ZSTD_compressCCtx(context, packed, sizeof packed, chunk, bytes, level)));
    size_t state = ZSTD_sizeof_CCtx(context);
    assert_int_equal(ZSTD_freeCCtx(context), 0);
    return state;
}

static void every_zstd_level_stays_within_its_bound(void **state) {
    (void)state;
    static const size_t sizes[] = {1000, 100 << 10, 256 << 10, 600 << 10, 1 << 20, 3 << 20};
    char *zeros = calloc(sizes[COUNT_OF(sizes) - 1], 1);
    assert_non_null(zeros);
    for (int level = 1; level <= 22; level++)
        for (int i = 0; i < COUNT_OF(sizes); i++) {
            Storage storage = {.compression = COMPRESSION_ZSTD, .level = level};
            size_t taken = zstd_state_after(level, zeros, sizes[i]);
            assert_in_range(compressor_state_bytes(&storage, (int64_t)sizes[i]), taken,
                            2 * taken + (3 << 20));
        }
    free(zeros);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_zstd_level_stays_within_its_bound)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
