// Sizes, and which changes make a job another job.
#include "src/job/job.h"
#include "src/job/keys.h"
#include "src/steps/step.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

static const char JOB[] =
    "input = {file = 'a.h5'}\n"
    "source.dark = {steps = [{op = 'mean', axis = 0}]}\n"
    "step = [{op = 'shift', by = [1, 2], order = 0}, {op = 'add', source = 'dark'}]\n"
    "output = {file = 'b.h5', dtype = 'uint8'}\n";

static uint64_t fingerprint_with(const char *set) {
    Error error = {0};
    Job *job = job_parse("job.toml", JOB, strlen(JOB), &set, set ? 1 : 0, step_check, &error);
    Job *single = job ? job_for_input(job, "a.h5", &error) : NULL;
    assert_string_equal(error.message, "");
    uint64_t fingerprint = job_fingerprint(single);
    job_free(single);
    job_free(job);
    return fingerprint;
}

static void spelling_and_running_leave_the_fingerprint(void **state) {
    (void)state;
    const char *sets[] = {"run.threads=3",
                          "output.preview=b.png",
                          "output.file=./b.h5",
                          "output.dtype=UINT8",
                          "step.1.name=nudge",
                          "step.1.by=[1.0, 2e0]",
                          "step.1={order = 0, by = [1, 2], op = 'Shift'}"};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        assert_true(fingerprint_with(sets[i]) == fingerprint_with(NULL));
}

static void all_that_decides_the_contents_changes_the_fingerprint(void **state) {
    (void)state;
    const char *sets[] = {"input.dataset=/b",         "input.missing=0",
                          "step.1.by=[2, 1]",         "step.1.by=[1, 2.0000000000000004]",
                          "step.2.op=subtract",       "source.dark.steps.1.axis=1",
                          "source.dark.file=c.h5",    "output.dtype=int8",
                          "output.compression=gzip",  "output.dataset=/b",
                          "output.copy=/measurement", "output.follow./theta=0"};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        assert_true(fingerprint_with(sets[i]) != fingerprint_with(NULL));
}

static void sizes_have_binary_and_decimal_units(void **state) {
    (void)state;
    const struct {
        const char *text;
        int64_t bytes;
    } sizes[] = {{"512MiB", 536870912}, {"8GB", 8000000000}, {"8G", 8589934592},
                 {"1.5 kib", 1536},     {"100", 100},        {"2 TB", 2000000000000}};
    int64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_true(size_parse(sizes[i].text, &bytes));
        assert_int_equal(bytes, sizes[i].bytes);
    }
    const char *bad[] = {"", "GB", "0", "-1GB", "1,5GB", "nan", "0x10", "1 GBs", "9999999PiB"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(size_parse(bad[i], &bytes));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spelling_and_running_leave_the_fingerprint),
        cmocka_unit_test(all_that_decides_the_contents_changes_the_fingerprint),
        cmocka_unit_test(sizes_have_binary_and_decimal_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
