#include "src/cli/progress.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

// Lets time pass, and checks what an update then adds to a log.
static void expect_logged(Progress *progress, double seconds, double share, const char *expected) {
    progress->began -= seconds;
    progress->shown_at -= seconds;
    FILE *log = tmpfile();
    int saved = dup(STDERR_FILENO);
    assert_true(log && saved >= 0 && dup2(fileno(log), STDERR_FILENO) >= 0);
    progress_update(progress, share);
    assert_true(dup2(saved, STDERR_FILENO) >= 0 && close(saved) == 0);
    char logged[200] = "";
    assert_true(pread(fileno(log), logged, sizeof logged - 1, 0) >= 0 && fclose(log) == 0);
    assert_string_equal(logged, expected);
}

static void lines_in_a_log_grow_rarer(void **state) {
    (void)state;
    Progress progress = progress_begin("out.h5", 0);
    expect_logged(&progress, 2, 0, "");
    expect_logged(&progress, 3598, 0.5, "volproc: out.h5: 50% after 1 h 00 min, ETA 1 h 00 min\n");
    expect_logged(&progress, 300, 0.6, "");
    progress_end(&progress);
}

static void work_of_earlier_runs_does_not_count_as_speed(void **state) {
    (void)state;
    Progress progress = progress_begin("out.h5", 0.5);
    expect_logged(&progress, 7230, 0.5, "volproc: out.h5: 50% after 2 h 00 min, ETA unknown\n");
    expect_logged(&progress, 3600, 0.75, "volproc: out.h5: 75% after 3 h 00 min, ETA 3 h 00 min\n");
    progress_end(&progress);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_in_a_log_grow_rarer),
        cmocka_unit_test(work_of_earlier_runs_does_not_count_as_speed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
