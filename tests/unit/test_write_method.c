// The choice of how ranks write one file, for file systems that the other tests cannot have.
#include "io/array/write/method.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void nodes_never_share_pages_unguarded(void **state) {
    (void)state;
    const bool plain = false, chunked = true;
    const struct {
        WriteConditions conditions;
        WriteMethod method;
    } cases[] = {
        {{IO_AUTO, plain, true, 1 << 30, DISK_IN_PLACE, .one_node = true}, WRITE_MAPPED},
        {{IO_AUTO, plain, true, 1 << 30, DISK_OTHER, .one_node = true}, WRITE_PLAIN},
        {{IO_AUTO, plain, true, 1 << 30, DISK_PARALLEL, .one_node = false}, WRITE_PLAIN},
        {{IO_AUTO, plain, true, 1 << 30, DISK_OTHER, .continued = true}, WRITE_COLLECTIVE},
        {{IO_AUTO, plain, true, 1 << 30, DISK_NFS, .one_node = false}, WRITE_LOCKED},
        {{IO_DIRECT, plain, true, 1 << 30, DISK_IN_PLACE, .one_node = false}, WRITE_LOCKED},
        {{IO_AUTO, chunked, true, 1 << 30, DISK_PARALLEL, .one_node = false}, WRITE_EXTENTS},
        {{IO_AUTO, chunked, true, 1 << 30, DISK_NFS, .one_node = false}, WRITE_SPOOLED},
        {{IO_COLLECTIVE, chunked, true, 1 << 30, DISK_OTHER, .continued = false}, WRITE_COLLECTIVE},
        {{IO_COLLECTIVE, chunked, true, 1 << 30, DISK_OTHER, .continued = true}, WRITE_SPOOLED},
        // A format that cannot write collectively.
        {{IO_COLLECTIVE, plain, false, 1 << 30, DISK_OTHER, .one_node = false}, WRITE_LOCKED}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(write_method_choose(&cases[i].conditions), cases[i].method);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(nodes_never_share_pages_unguarded)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
