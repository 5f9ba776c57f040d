// Random kernels on every back end, against the reference in kernels/voxel.h, and the tests of
// kernel_paths.h.
//
// Usage: test_kernels [PATTERN [CASES [FIRST_SEED]]], as in `test_kernels 'cuda_plane' 1 417`.
#include "kernels/backend.h"
#include "kernels/cpu/bricks.h"
#include "kernels/voxel.h"
#include "tests/unit/formula_cases.h"
#include "tests/unit/kernel_cases.h"
#include "tests/unit/kernel_paths.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/sysinfo.h>

#include <cmocka.h>

enum { MOST_FAILURES_SHOWN = 3 };

static int case_count = USUAL_CASE_COUNT, first_seed = 0;

typedef struct {
    char name[32];
    const Backend *backend; // NULL in a build without it.
    Family family;
    Pool *pool;
    Queue *queue;
    Error error;
} Trial;

// The whole of the target's array, padding included.
typedef struct {
    char *bytes;
    Losses losses;
} Result;

#define MUST(trial, call)                                                                          \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s", (trial)->error.message);                                                \
    } while (0)

static Trial *trial_begin(void **state) {
    Trial *trial = *state;
    if (!trial->backend || trial->backend->count_devices(&trial->error) == 0) {
        print_message("skipped: %s\n",
                      trial->backend ? trial->error.message : "built without CUDA");
        skip();
        __builtin_unreachable(); // cmocka does not declare that it jumps.
    }
    MUST(trial, trial->backend->select(0, &trial->error));
    MUST(trial, trial->pool = pool_start((int)min_i64(16, get_nprocs() + 1), &trial->error));
    MUST(trial, trial->queue = trial->backend->queue_open(trial->pool, &trial->error));
    return trial;
}

static int trial_end(void **state) {
    Trial *trial = *state;
    bool ok = !trial->queue || trial->backend->queue_close(trial->queue, &trial->error);
    pool_stop(trial->pool);
    return ok ? 0 : -1;
}

static QueueTotals trial_finish(Trial *trial) {
    QueueTotals totals = {0};
    bool idle = false;
    MUST(trial, trial->backend->poll(trial->queue, true, &idle, &totals, &trial->error));
    assert_true(idle);
    return totals;
}

static Buffer trial_allocate(Trial *trial, const View *view) {
    Buffer buffer = {.layout = buffer_layout(view->type, view->box.count)};
    MUST(trial, trial->backend->allocate(&buffer, &trial->error));
    return buffer;
}

static View bytes_view(char *data, int64_t bytes) {
    return view_dense(data, DTYPE_U8, &(Box){.count = {1, 1, 1, 1, 1, bytes}});
}

// A copy of the target as it is before the kernel runs. Also points the kernel's target at it.
static Result result_begin(const KernelCase *made, Kernel *kernel) {
    const Array *array = &made->array[CASE_TARGET];
    Result result = {0};
    if (posix_memalign((void **)&result.bytes, 512, (size_t)array->bytes) != 0)
        abort();
    memcpy(result.bytes, array->data, (size_t)array->bytes);
    *kernel = made->kernel;
    kernel->target.data = result.bytes + (kernel->target.data - array->data);
    return result;
}

typedef struct {
    Kernel kernel;
    int64_t tile[AXES];
    _Atomic int64_t *saturated, *non_finite;
} PlainRun;

static bool plain_task(const void *context, int64_t number, Error *error) {
    (void)error;
    const PlainRun *run = context;
    Box box = box_tile(&run->kernel.target.box, run->tile, number);
    LossCounts losses = {0};
    int64_t index[AXES];
    index_copy(index, box.start);
    do
        voxel_run(&run->kernel, index, &losses);
    while (index_advance(index, &box));
    *run->saturated += losses.saturated;
    *run->non_finite += losses.non_finite;
    return true;
}

// On all cores, since it takes most of the test's time.
static Result run_plain(Trial *trial, const KernelCase *made) {
    _Atomic int64_t saturated = 0, non_finite = 0;
    PlainRun run = {.saturated = &saturated, .non_finite = &non_finite};
    Result result = result_begin(made, &run.kernel);
    box_slab_tile(&run.kernel.target.box, 2048, run.tile);
    TaskGroup group = {0};
    MUST(trial, pool_submit(trial->pool, &group, plain_task, &run, sizeof run,
                            box_tile_count(&run.kernel.target.box, run.tile), &trial->error));
    MUST(trial, pool_wait(trial->pool, &group, &trial->error));
    if (run.kernel.recipe.counts_losses)
        result.losses = (Losses){saturated, non_finite};
    return result;
}

static Result run_backend(Trial *trial, const KernelCase *made) {
    const Backend *backend = trial->backend;
    Kernel kernel;
    Result result = result_begin(made, &kernel);
    kernel = made->kernel;
    Buffer buffers[CASE_VIEWS] = {0};
    for (int which = 0; which < CASE_VIEWS; which++) {
        const Array *array = &made->array[which];
        if (!array->data)
            continue;
        View bytes = bytes_view(array->data, array->bytes), *view = kernel_view(&kernel, which);
        buffers[which] = trial_allocate(trial, &bytes);
        // As in a job: a wide read may take in the padding beside a row.
        MUST(trial, backend->fill(trial->queue, &buffers[which], ARRAY_POISON, &trial->error));
        MUST(trial, backend->upload(trial->queue, &buffers[which], &bytes, &trial->error));
        view->data = buffers[which].data + (view->data - array->data);
    }
    MUST(trial, backend->launch(trial->queue, &kernel, &trial->error));
    View bytes = bytes_view(result.bytes, made->array[CASE_TARGET].bytes);
    MUST(trial, backend->download(trial->queue, &bytes, &buffers[CASE_TARGET], &trial->error));
    result.losses = trial_finish(trial).losses;
    for (int which = 0; which < CASE_VIEWS; which++)
        if (buffers[which].data)
            MUST(trial, backend->release(&buffers[which], &trial->error));
    return result;
}

static Result run_variant(Trial *trial, const KernelCase *made, const Variant *variant) {
    Kernel kernel;
    Result result = result_begin(made, &kernel);
    Bricks bricks = bricks_plan(&kernel);
    MUST(trial, bricks_run(variant->loops, &kernel, &bricks, 0, bricks.count, &result.losses,
                           &trial->error));
    return result;
}

static bool recipe_calls_library(const Recipe *recipe) {
    for (int i = 0; i < recipe->op_count; i++)
        if (op_calls_library(recipe->op[i].code, recipe->working))
            return true;
    return false;
}

// Within a few last places of the working type, and one of the target's.
static bool is_near(const Kernel *kernel, double got, double expected) {
    DType type = kernel->target.type;
    double share = type == DTYPE_F16                                          ? 0x1p-10
                   : type == DTYPE_F32 || kernel->recipe.working == DTYPE_F32 ? 0x1p-20
                                                                              : 0x1p-49;
    double unit = type == DTYPE_F16 ? 0x1p-24 : dtype_is_float(type) ? 0 : 1;
    return fabs(got - expected) <= share * fabs(expected) + unit;
}

static void print_place(const KernelCase *made, int64_t byte) {
    const View *target = &made->kernel.target;
    int64_t index[AXES];
    index_copy(index, target->box.start);
    while (view_at(target, index) != made->array[CASE_TARGET].data + byte)
        if (!index_advance(index, &target->box)) {
            printf("  in padding, at byte %" PRId64 "\n", byte);
            return;
        }
    printf("  at index");
    for (int axis = 0; axis < AXES; axis++)
        printf(" %" PRId64, index[axis]);
    printf("\n");
}

// The first byte of the first voxel that differs, or -1.
static int64_t find_difference(const KernelCase *made, const Result *got, const Result *expected,
                               bool is_exact) {
    DType type = made->kernel.target.type;
    int64_t bytes = made->array[CASE_TARGET].bytes;
    int size = dtype_size(type);
    if (memcmp(got->bytes, expected->bytes, (size_t)bytes) == 0)
        return -1;
    for (int64_t at = 0; at < bytes; at += size) {
        const char *a = got->bytes + at, *b = expected->bytes + at;
        if (bits_load(a, size) != bits_load(b, size) &&
            (is_exact || !is_near(&made->kernel, load_f64(type, a), load_f64(type, b))))
            return at;
    }
    return -1;
}

// Frees what it got.
static bool result_matches(const char *runner, const KernelCase *made, Result got,
                           const Result *expected, bool is_exact) {
    int64_t at = find_difference(made, &got, expected, is_exact);
    bool same_losses = got.losses.saturated == expected->losses.saturated &&
                       got.losses.non_finite == expected->losses.non_finite;
    if (at >= 0 || !same_losses) {
        kernel_case_print(made);
        printf("  %s: saturated %" PRId64 " for %" PRId64 ", non-finite %" PRId64 " for %" PRId64
               "\n",
               runner, got.losses.saturated, expected->losses.saturated, got.losses.non_finite,
               expected->losses.non_finite);
    }
    if (at >= 0) {
        DType type = made->kernel.target.type;
        printf("  %.17g for %.17g", load_f64(type, got.bytes + at),
               load_f64(type, expected->bytes + at));
        print_place(made, at);
    }
    free(got.bytes);
    return at < 0 && same_losses;
}

static bool case_passes(Trial *trial, int seed) {
    KernelCase made = kernel_case_make(trial->family, seed);
    Result expected = run_plain(trial, &made);
    bool is_exact = trial->backend == backend_cpu() || !recipe_calls_library(&made.kernel.recipe);
    bool ok = result_matches(trial->name, &made, run_backend(trial, &made), &expected, is_exact);
    // The back end itself ran the best variant.
    Variant variants[MAX_VARIANTS];
    int others = trial->backend == backend_cpu() ? variants_supported(variants) - 1 : 0;
    for (int i = 0; ok && i < others; i++)
        ok = result_matches(variants[i].name, &made, run_variant(trial, &made, &variants[i]),
                            &expected, true);
    free(expected.bytes);
    kernel_case_free(&made);
    return ok;
}

static void kernels_give_the_plain_paths_bits(void **state) {
    Trial *trial = trial_begin(state);
    int failures = 0;
    for (int i = 0; i < case_count && failures < MOST_FAILURES_SHOWN; i++)
        failures += !case_passes(trial, first_seed + i);
    assert_int_equal(failures, 0);
}

// Fills a pitched buffer, uploads a smaller box into it, copies it, and reads all of the copy back.
static void queues_work_in_order(void **state) {
    enum { SLICES = 5, ROWS = 300, WIDTH = 1027, SHORT_WIDTH = 1001 };
    static uint16_t sent[SLICES][ROWS][SHORT_WIDTH], back[SLICES][ROWS][WIDTH];
    Trial *trial = trial_begin(state);
    const Backend *backend = trial->backend;
    View from = view_dense(sent, DTYPE_U16, &(Box){.count = {1, 1, 1, SLICES, ROWS, SHORT_WIDTH}});
    View to = view_dense(back, DTYPE_U16, &(Box){.count = {1, 1, 1, SLICES, ROWS, WIDTH}});
    Dice dice = dice_seeded(0);
    array_scatter(&dice, &(Array){from.data, sizeof sent}, DTYPE_U16);
    Buffer first = trial_allocate(trial, &to), second = trial_allocate(trial, &to);

    MUST(trial, backend->fill(trial->queue, &first, 0x5c, &trial->error));
    MUST(trial, backend->upload(trial->queue, &first, &from, &trial->error));
    MUST(trial, backend->copy(trial->queue, &second, &first, &trial->error));
    MUST(trial, backend->download(trial->queue, &to, &second, &trial->error));
    QueueTotals totals = trial_finish(trial);
    assert_true(totals.seconds[PHASE_ZERO] > 0 && totals.seconds[PHASE_KERNEL] > 0);
    assert_true(trial_finish(trial).seconds[PHASE_KERNEL] == 0);
    for (int slice = 0; slice < SLICES; slice++)
        for (int row = 0; row < ROWS; row++) {
            assert_memory_equal(back[slice][row], sent[slice][row], sizeof sent[0][0]);
            assert_int_equal(back[slice][row][WIDTH - 1], 0x5c5c);
        }
    MUST(trial, backend->release(&first, &trial->error));
    MUST(trial, backend->release(&second, &trial->error));
}

int main(int argc, char **argv) {
    static const char *const subjects[FAMILY_COUNT + 1] = {
        "move", "pointwise", "take",      "prefilter", "line", "plane", "volume", "reduce",
        "vote", "median",    "separable", "formula",   "sort", "warp",  "queue"};
    static Trial trials[2 * COUNT_OF(subjects)];
    struct CMUnitTest tests[COUNT_OF(trials) + 2] = {
        [COUNT_OF(trials)] = {.name = "paths_ordinary",
                              .test_func = ordinary_kernels_take_their_fast_paths},
        {.name = "paths_random", .test_func = random_kernels_reach_every_path}};
    for (int i = 0; i < COUNT_OF(trials); i++) {
        Trial *trial = &trials[i];
        bool on_cpu = i < COUNT_OF(subjects);
        trial->backend = on_cpu ? backend_cpu() : backend_cuda();
        trial->family = (Family)(i % COUNT_OF(subjects));
        snprintf(trial->name, sizeof trial->name, "%s_%s", on_cpu ? "cpu" : "cuda",
                 subjects[trial->family]);
        tests[i] =
            (struct CMUnitTest){trial->name,
                                trial->family == FAMILY_COUNT ? queues_work_in_order
                                                              : kernels_give_the_plain_paths_bits,
                                NULL, trial_end, trial};
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    if (argc > 2)
        case_count = (int)strtol(argv[2], NULL, 10);
    if (argc > 3)
        first_seed = (int)strtol(argv[3], NULL, 10);
    printf("The CPU's variants are tested up to %s, the best that runs here.\n",
           variant_best().name);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
