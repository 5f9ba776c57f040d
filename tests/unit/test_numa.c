#include "core/path.h"
#include "core/pool.h"
#include "src/execute/numa.h"

#include <ftw.h>
#include <linux/mempolicy.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

// Each test has an empty folder that stands in for /sys.
static Path sysfs;

static int make_sysfs(void **state) {
    (void)state;
    sysfs = path_printf("sysfs.XXXXXX");
    return mkdtemp(sysfs.text) ? 0 : -1;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_sysfs(void **state) {
    (void)state;
    return nftw(sysfs.text, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *line) {
    Path path = path_printf("%s/%s", sysfs.text, name);
    for (char *slash = path.text; (slash = strchr(slash + 1, '/'));)
        (void)mkdir(path_printf("%.*s", (int)(slash - path.text), path.text).text, 0700);
    FILE *file = fopen(path.text, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", line);
    assert_int_equal(fclose(file), 0);
}

// As on POWER9, whose nodes are numbered with gaps and include memory that has no cores.
static void a_layout_with_gaps_is_read(void **state) {
    (void)state;
    put("devices/system/node/online", "0,8-9");
    put("devices/system/node/node0/cpulist", "0-3,8-11");
    put("devices/system/node/node0/distance", "10 40 80");
    put("devices/system/node/node8/cpulist", "4-7,12");
    put("devices/system/node/node8/distance", "40 10 70");
    put("devices/system/node/node9/cpulist", "");
    put("devices/system/node/node9/distance", "80 70 10");
    NumaLayout layout;
    numa_read_layout(sysfs.text, &layout);
    assert_int_equal(layout.nodes, 1 | 1 << 8 | 1 << 9);
    assert_int_equal(layout.distance[0][8], 40);
    assert_int_equal(layout.distance[9][8], 70);
    for (int core = 0; core < 14; core++) {
        const NumaSet expected[] = {1, 1, 1, 1, 256, 256, 256, 256, 1, 1, 1, 1, 256, 0};
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(core, &one);
        assert_int_equal(numa_nodes_of_cores(&layout, &one), expected[core]);
    }
}

static void a_hidden_or_partial_layout_is_unknown(void **state) {
    (void)state;
    NumaLayout layout;
    numa_read_layout(sysfs.text, &layout);
    assert_int_equal(layout.nodes, 0);
    put("devices/system/node/online", "0-1");
    put("devices/system/node/node0/cpulist", "0-3");
    put("devices/system/node/node0/distance", "10 21");
    numa_read_layout(sysfs.text, &layout);
    assert_int_equal(layout.nodes, 0);
}

static void a_card_is_found_by_its_address(void **state) {
    (void)state;
    put("bus/pci/devices/0000:3b:00.0/numa_node", "3");
    put("bus/pci/devices/0000:af:00.0/numa_node", "-1");
    assert_int_equal(numa_node_of_device(sysfs.text, "0000:3B:00.0"), 3);
    assert_int_equal(numa_node_of_device(sysfs.text, "0000:AF:00.0"), NUMA_UNKNOWN);
    assert_int_equal(numa_node_of_device(sysfs.text, "0000:01:00.0"), NUMA_UNKNOWN);
}

static bool note_cores(const void *context, int64_t index, Error *error) {
    (void)index, (void)error;
    return sched_getaffinity(0, sizeof(cpu_set_t), *(cpu_set_t *const *)context) == 0;
}

static void only_the_workers_are_confined(void **state) {
    (void)state;
    cpu_set_t allowed, one, found, *found_by_task = &found;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    Error error = {0};
    Pool *pool = pool_start(2, &error);
    assert_non_null(pool);
    const cpu_set_t *choices[] = {&one, &allowed};
    for (int i = 0; i < COUNT_OF(choices); i++) {
        cpu_set_t granted;
        TaskGroup group = {0};
        assert_true(pool_confine(pool, choices[i], &granted));
        assert_true(pool_submit(pool, &group, note_cores, (const void *)&found_by_task,
                                sizeof(cpu_set_t *), 1, &error));
        assert_true(pool_wait(pool, &group, &error));
        assert_true(CPU_EQUAL(&found, choices[i]) && CPU_EQUAL(&granted, choices[i]));
        assert_int_equal(sched_getaffinity(0, sizeof found, &found), 0);
        assert_true(CPU_EQUAL(&found, &allowed));
    }
    pool_stop(pool);
}

// The policy that a fresh mapping has after asking for this node, or -1 if Linux will not say.
static int policy_after_preferring(int node) {
    enum { BYTES = 1 << 16 };
    char *data = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(data, MAP_FAILED);
    numa_prefer_node(data, BYTES, node);
    memset(data, 1, BYTES);
    int policy = -1;
    (void)syscall(SYS_get_mempolicy, &policy, NULL, 0UL, data, (unsigned long)MPOL_F_ADDR);
    assert_int_equal(munmap(data, BYTES), 0);
    return policy;
}

static void memory_prefers_a_node_unless_the_user_has_a_policy(void **state) {
    (void)state;
    int policy = -1;
    unsigned long first_node = 1;
    if (syscall(SYS_get_mempolicy, &policy, NULL, 0UL, NULL, 0UL) != 0 || policy != MPOL_DEFAULT ||
        syscall(SYS_set_mempolicy, MPOL_INTERLEAVE, &first_node, 2UL) != 0) {
        print_message("Memory policies are forbidden here, or one is already in force.\n");
        skip();
    }
    assert_int_equal(policy_after_preferring(0), MPOL_DEFAULT);
    assert_int_equal(syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0UL), 0);
    assert_int_equal(policy_after_preferring(0), MPOL_PREFERRED);
    assert_int_equal(policy_after_preferring(NUMA_UNKNOWN), MPOL_DEFAULT);
    assert_int_equal(policy_after_preferring(MOST_NUMA_NODES - 1), MPOL_DEFAULT); // It is absent.
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_layout_with_gaps_is_read, make_sysfs, remove_sysfs),
        cmocka_unit_test_setup_teardown(a_hidden_or_partial_layout_is_unknown, make_sysfs,
                                        remove_sysfs),
        cmocka_unit_test_setup_teardown(a_card_is_found_by_its_address, make_sysfs, remove_sysfs),
        cmocka_unit_test(only_the_workers_are_confined),
        cmocka_unit_test(memory_prefers_a_node_unless_the_user_has_a_policy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
