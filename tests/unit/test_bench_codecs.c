// Runs the codec benchmark on the simulated device, which the command line cannot choose.
#include "src/bench/bench.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

typedef struct {
    int rows, wrong;
} Tally;

static void take_row(void *context, const CodecRow *row) {
    Tally *tally = context;
    tally->rows++;
    tally->wrong += measurement_is_wrong(&row->measured);
}

static Tally run_cases(const Backend *backend, const char *only) {
    Shape shape = shape_make(RANK, (const int64_t[]){3, 37, 131});
    BenchSettings settings = {.backend = backend,
                              .shape = shape,
                              .batch = shape,
                              .threads = 2,
                              .repeats = 1,
                              .only = &only,
                              .only_count = 1};
    Tally tally = {0};
    Error error = {0};
    if (!bench_run(&settings, &(BenchListener){.context = &tally, .codec_row = take_row}, &error))
        fail_msg("%s", error.message);
    return tally;
}

static void every_coder_of_the_device_is_right(void **state) {
    (void)state;
    int coders = 0;
    for (int i = 0; i < STREAM_KINDS; i++) {
        ChunkCoding coding = {.type = DTYPE_U16, .chunk = {1, 1, 1, 1, 37, 131}, .stream = i};
        coders += coding_can_decode(&coding) + coding_can_encode(&coding);
    }
    Tally tally = run_cases(backend_simulated(), "GPU ");
    assert_int_equal(tally.rows, SPECIMENS * coders);
    assert_int_equal(tally.wrong, 0);
}

static bool do_nothing(Queue *queue, const DeviceBatch *batch, Error *error) {
    (void)queue, (void)batch, (void)error;
    return true;
}

static void an_idle_device_cannot_borrow_the_result_of_the_cores(void **state) {
    (void)state;
    Backend idle = *backend_simulated();
    idle.decode = idle.encode = do_nothing;
    Tally tally = run_cases(&idle, "code shuffle, counts");
    assert_int_equal(tally.rows, 4);
    assert_int_equal(tally.wrong, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_coder_of_the_device_is_right),
        cmocka_unit_test(an_idle_device_cannot_borrow_the_result_of_the_cores)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
