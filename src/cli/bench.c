// `volproc bench`: reads its options, has src/bench time the kernels, and prints the results.
#include "core/warnings.h"
#include "src/bench/rig.h"
#include "src/cli/bench_output.h"
#include "src/cli/commands.h"
#include "src/cli/console.h"
#include "src/cli/options.h"
#include "src/execute/machine.h"

#include <stdlib.h>
#include <strings.h>

static const char USAGE[] =
    "Usage: volproc bench [OPTION]...\n\n"
    "Times the kernels that jobs run, on random data, and checks samples of each result.\n"
    "GB/s counts each input and the result once. `copies` is the time over that of a plain copy\n"
    "of the volume, and `share` is the rate over the copy's.\n\n"
    "Then it times the codecs on a batch of frames, each a chunk, and checks every voxel. There\n"
    "GB/s counts the plain voxels, `ratio` is their size over the stored size, and `size` is the\n"
    "stored size over what the cores' encoder makes. Run it without mpirun.";

enum { CPU_SIDE = 256, GPU_SIDE = 1024, LEAST_SIDE = 8, MOST_SIDE = 1 << 17, DEFAULT_REPEATS = 7 };

enum { DEFAULT_BATCH_FRAMES = 32, MOST_BATCH_VOXELS = 128 << 20 };

typedef struct {
    const char *backend, *shape, *threads, *repeats;
    Repeats only;
} Words;

static bool choose_backend(const char *name, const Backend **backend, Error *error) {
    *backend = backend_cpu();
    if (strcasecmp(name, "cpu") == 0)
        return true;
    bool insists = strcasecmp(name, "cuda") == 0;
    if (!insists && strcasecmp(name, "auto") != 0)
        return error_refuse(error, "--backend takes auto, cuda or cpu, not '%s'", name);
    Error lack = {0};
    if (!backend_cuda())
        error_set(&lack, STATUS_REFUSED, "this volproc was built without CUDA");
    else if (backend_cuda()->count_devices(&lack) > 0)
        *backend = backend_cuda();
    if (lack.status == STATUS_DONE)
        return true;
    if (insists)
        return error_refuse(error, "no GPU was found: %s; use --backend cpu", lack.message);
    Warnings warnings = {.callbacks = &CONSOLE_LOG};
    warnings_add(&warnings, "running on the CPU, since no GPU was found: %s", lack.message);
    warnings_flush(&warnings);
    return true;
}

static bool read_shape(const char *text, Shape *shape, Error *error) {
    if (!option_shape("shape", text, shape, error))
        return false;
    for (int axis = FIRST_AXIS; axis < AXES; axis++)
        if (shape->length[axis] < LEAST_SIDE || shape->length[axis] > MOST_SIDE)
            return error_refuse(error, "--shape takes three lengths from %d to %d, not '%s'",
                                LEAST_SIDE, MOST_SIDE, text);
    return true;
}

// The default loses slices until it fits.
static bool choose_shape(const char *text, BenchSettings *settings, Error *error) {
    bool on_host = settings->backend->uses_host_memory;
    int64_t room =
        on_host ? machine_host_budget(1) : machine_device_budget(settings->device.memory_bytes, 1);
    int64_t side = on_host ? CPU_SIDE : GPU_SIDE;
    Shape *shape = &settings->shape;
    *shape = shape_make(RANK, (const int64_t[]){side, side, side});
    if (text && !read_shape(text, shape, error))
        return false;
    while (!text && rig_bytes(shape) > room && shape->length[FIRST_AXIS] > LEAST_SIDE)
        shape->length[FIRST_AXIS] /= 2;
    return rig_bytes(shape) <= room ||
           error_refuse(
               error, "volumes of %s need %s, and there is room for %s; give a smaller --shape",
               shape_text(shape).text, size_text(rig_bytes(shape)).text, size_text(room).text);
}

// A shape that was meant for the kernels may be far larger than any block of a job, so it is cut.
static Shape choose_batch(const Shape *shape, bool is_given) {
    Box whole = shape_box(shape);
    if (!is_given)
        whole.count[FIRST_AXIS] = min_i64(whole.count[FIRST_AXIS], DEFAULT_BATCH_FRAMES);
    int64_t lengths[AXES];
    box_slab_tile(&whole, MOST_BATCH_VOXELS, lengths);
    return shape_make(RANK, box_tile(&whole, lengths, 0).count + FIRST_AXIS);
}

static bool settings_read(const Words *words, BenchSettings *settings, Error *error) {
    int64_t threads = machine_cores(), repeats = DEFAULT_REPEATS;
    if ((words->threads && !option_integer("threads", words->threads, 1, 1024, &threads, error)) ||
        (words->repeats && !option_integer("repeats", words->repeats, 1, 1000, &repeats, error)))
        return false;
    settings->threads = (int)threads;
    settings->repeats = (int)repeats;
    settings->only = words->only.value;
    settings->only_count = words->only.count;
    if (!choose_backend(words->backend, &settings->backend, error) ||
        !settings->backend->describe(0, &settings->device, error) ||
        !choose_shape(words->shape, settings, error))
        return false;
    settings->batch = choose_batch(&settings->shape, words->shape != NULL);
    return true;
}

int command_bench(int argc, char **argv) {
    Words words = {.backend = "auto"};
    BenchSettings settings = {0};
    bool wants_json = false;
    const Option options[] = {
        {"backend", "NAME", "auto, cuda or cpu (auto)", .text = &words.backend},
        {"shape", "Z,Y,X",
         "of the volumes (1024 cubed on a GPU, else 256) and the batch (32 frames)",
         .text = &words.shape},
        {"threads", "N", "for the CPU's kernels and codecs (all cores); 1 gives CPU time",
         .text = &words.threads},
        {"only", "TEXT", "run the cases with this in their name; may be repeated",
         .repeats = &words.only},
        {"repeats", "N", "take the best of this many runs, or fewer if they are slow (7)",
         .text = &words.repeats},
        {"json", NULL, "print JSON, with each case's job", .flag = &wants_json}};
    const Syntax syntax = {USAGE, options, COUNT_OF(options)};
    Error error = {0};
    Arguments arguments;
    if (!options_parse(&syntax, argc, argv, &arguments, &error))
        return error_print(&error);
    if (arguments.wants_help)
        return options_print_help(&syntax);
    if (arguments.count > 0) {
        error_set(&error, STATUS_REFUSED, "bench takes only options, not '%s'; see --help",
                  arguments.word[0]);
        return error_print(&error);
    }
    bool ok = settings_read(&words, &settings, &error) &&
              bench_run_and_print(&settings, wants_json, &error);
    return ok ? STATUS_DONE : error_print(&error);
}
