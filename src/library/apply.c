// The library's calls on arrays in memory: volproc_prepare() and volproc_apply(). They use neither
// files nor MPI, and keep nothing from one call to the next.
#include "core/clock.h"
#include "src/execute/device_arrays.h"
#include "src/execute/host_arrays.h"
#include "src/execute/losses.h"
#include "src/execute/machine.h"
#include "src/library/added_steps.h"
#include "src/library/array_job.h"
#include "src/library/arrays.h"

#include <inttypes.h>
#include <string.h>

enum { SCRATCH_ALIGNMENT = 16 };

// One of the two calls, while it runs.
typedef struct {
    ArrayJob arrays;
    VolprocApplication *to_prepare; // NULL for volproc_apply().
    const Backend *backend;         // These two are set for arrays on a device.
    Queue *queue;
    Pool *pool; // Only the simulated GPU needs one.
    Warnings warnings;
} ApplyCall;

static bool open_queue(ApplyCall *call, Error *error) {
    const VolprocPlace *place = &call->arrays.application->place;
    if (machine_simulates_gpu()) {
        call->backend = backend_simulated();
        return (call->pool = pool_start(1, error)) &&
               (call->queue = call->backend->queue_open(call->pool, error));
    }
    if (!(call->backend = backend_cuda()))
        return error_refuse(error, "the arrays are on a GPU, but this volproc was built without "
                                   "CUDA; build it where nvcc is on the path, or copy them to the "
                                   "host");
    return call->backend->select(place->device, error) &&
           (call->queue = call->backend->queue_borrow(place->stream, error));
}

// The output's type, shape and dense strides, and the scratch memory that making it takes.
static bool find_needs(const ArrayJob *arrays, VolprocArray *output, int64_t *scratch_bytes,
                       Error *error) {
    const Graph *graph = &arrays->graph;
    const Node *node = graph_output(graph);
    Box whole = shape_box(&node->shape);
    View dense = view_dense(NULL, node->type, &whole);
    *output = array_of_view(&dense, node->shape.rank);
    if (graph->keeps_labels)
        output->type = VOLPROC_BOOL;
    *scratch_bytes = 0;
    return !arrays->application->place.on_device ||
           device_arrays_scratch_bytes(graph, scratch_bytes, error);
}

static bool check_prepared(const ArrayJob *arrays, Error *error) {
    const VolprocApplication *given = arrays->application;
    VolprocArray output;
    int64_t scratch_bytes = 0;
    if (!find_needs(arrays, &output, &scratch_bytes, error))
        return false;
    if (!given->output.data || given->output.type != output.type ||
        given->output.ndim != output.ndim ||
        memcmp(given->output.shape, output.shape, (size_t)output.ndim * sizeof(int64_t)) != 0)
        return error_refuse(error, "the output has no data, or another shape or type than the "
                                   "steps give; call volproc_prepare(), and then allocate it");
    if (scratch_bytes > 0 && (!given->scratch || given->scratch_bytes < scratch_bytes ||
                              (uintptr_t)given->scratch % SCRATCH_ALIGNMENT != 0))
        return error_refuse(error,
                            "the steps need %" PRId64 " bytes of aligned scratch memory; call "
                            "volproc_prepare(), and then allocate it",
                            scratch_bytes);
    return array_check(&given->output, "the output array", error);
}

static bool apply_on_device(ApplyCall *call, Error *error) {
    ArrayJob *arrays = &call->arrays;
    const VolprocApplication *given = arrays->application;
    DeviceArrays device = {.backend = call->backend,
                           .queue = call->queue,
                           .device = given->place.device,
                           .datasets = arrays->datasets,
                           .output = array_view(&given->output),
                           .scratch = given->scratch,
                           .warnings = &call->warnings};
    return device_arrays_run(&arrays->graph, &device, error);
}

// A job warns when it finds no GPU. Arrays are often small and many, so that would be a nuisance.
static BackendChoice choose_quietly(BackendChoice choice) {
    bool lacks_gpu = choice == BACKEND_AUTO &&
                     (!backend_cuda() || backend_cuda()->count_devices(&(Error){0}) == 0);
    return lacks_gpu ? BACKEND_CPU : choice;
}

static bool apply_on_host(VolprocSession *session, ApplyCall *call, Error *error) {
    ArrayJob *arrays = &call->arrays;
    const RunSettings *run = job_run_settings(arrays->job);
    View output = array_view(&arrays->application->output);
    Losses losses = {0};
    Context context;
    bool ok =
        context_start(&context, MPI_COMM_NULL, &(ContextSettings){.callbacks = session->callbacks},
                      error) &&
        context_begin_run(&context, choose_quietly(run->backend), clock_seconds(), error) &&
        host_arrays_run(&context, &arrays->graph, run, arrays->datasets, &output, &losses, error);
    context_flush_warnings(&context);
    if (ok)
        losses_warn(&losses, output.type, job_output_settings(arrays->job), &call->warnings);
    return context_end(&context, error) && ok;
}

static bool prepare_or_apply(VolprocSession *session, ApplyCall *call, Error *error) {
    ArrayJob *arrays = &call->arrays;
    FunctionFinder functions = added_steps_finder(session);
    if (!array_job_make(arrays, &functions, &call->warnings, error))
        return false;
    if (call->to_prepare)
        return find_needs(arrays, &call->to_prepare->output, &call->to_prepare->scratch_bytes,
                          error);
    warnings_flush(&call->warnings);
    return check_prepared(arrays, error) &&
           (arrays->application->place.on_device
                ? open_queue(call, error) && apply_on_device(call, error)
                : apply_on_host(session, call, error));
}

static void work_on_arrays(VolprocSession *session, void *arguments) {
    ApplyCall *call = arguments;
    (void)prepare_or_apply(session, call, &session->error);
    if (call->queue)
        (void)call->backend->queue_close(call->queue, &session->error);
    pool_stop(call->pool);
    warnings_flush(&call->warnings);
    array_job_free(&call->arrays);
}

// Its warnings are discarded, since volproc_apply() gives the same ones.
VolprocStatus volproc_prepare(VolprocSession *session, VolprocApplication *application) {
    ApplyCall call = {.arrays.application = application, .to_prepare = application};
    return session_call(session, work_on_arrays, &call);
}

VolprocStatus volproc_apply(VolprocSession *session, const VolprocApplication *application) {
    ApplyCall call = {.arrays.application = application, .warnings.callbacks = &session->callbacks};
    return session_call(session, work_on_arrays, &call);
}
