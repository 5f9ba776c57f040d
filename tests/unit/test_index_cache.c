// The cache of files' indices stays within its bound, and never frees an index that is in use.
#include "io/array/read/file_index.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MIB_OF_PLACES = (1 << 20) / sizeof(StoredPlace) };

static FileIndex *add_index(IndexCache *cache, uint64_t grid, int64_t cell, int64_t places) {
    FileIndex *index = file_index_new(places, &(Error){0});
    assert_non_null(index);
    index->grid = grid;
    index->cell = cell;
    index_cache_add(cache, index);
    return index;
}

static int count_cached(IndexCache *cache, uint64_t grid, int cells) {
    int count = 0;
    for (int cell = 0; cell < cells; cell++) {
        FileIndex *index = index_cache_find(cache, grid, cell);
        count += index != NULL;
        file_index_release(index);
    }
    return count;
}

static void test_the_headers_of_many_slices_all_stay(void **state) {
    (void)state;
    IndexCache *cache = index_cache_new(&(Error){0});
    uint64_t grid = index_cache_new_grid(cache), other = index_cache_new_grid(cache);
    for (int cell = 0; cell < 10000; cell++)
        file_index_release(add_index(cache, grid, cell, 16));
    assert_int_equal(count_cached(cache, grid, 10000), 10000);
    assert_int_equal(count_cached(cache, other, 10000), 0);
    index_cache_free(cache);
}

static void test_large_indices_make_way_for_each_other(void **state) {
    (void)state;
    IndexCache *cache = index_cache_new(&(Error){0});
    uint64_t grid = index_cache_new_grid(cache);
    FileIndex *held = add_index(cache, grid, 0, MIB_OF_PLACES);
    for (int cell = 1; cell < 100; cell++)
        file_index_release(add_index(cache, grid, cell, MIB_OF_PLACES));
    assert_in_range(count_cached(cache, grid, 100), 8, 16);
    file_index_release(add_index(cache, grid, 100, 20 * (int64_t)MIB_OF_PLACES));
    assert_int_equal(count_cached(cache, grid, 101), 1);
    assert_int_equal(held->users, 1);
    file_index_release(held);
    index_cache_free(cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_headers_of_many_slices_all_stay),
        cmocka_unit_test(test_large_indices_make_way_for_each_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
