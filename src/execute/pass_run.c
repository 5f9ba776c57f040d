#include "src/execute/pass_run.h"

#include "core/clock.h"

// On the CPU back end, the back end's buffers are host memory too.
static void record_peak_memory(Context *context, const BufferNeeds *needs) {
    const Workspace *space = &context->workspace;
    bool on_device = needs->resources->on_device;
    RankRecord *record = &context->record;
    record->peak_host_bytes =
        max_i64(record->peak_host_bytes, space->host_bytes + (on_device ? 0 : space->buffer_bytes));
    if (on_device)
        record->peak_device_bytes = max_i64(record->peak_device_bytes, space->buffer_bytes);
}

bool pass_run_prepare_host(const PassRun *run, Error *error) {
    Context *context = run->context;
    double began = clock_seconds();
    staging_set_limit(&context->staging, run->needs.pass->staging_bytes);
    bool ok =
        workspace_prepare_host(&context->workspace, &run->needs, context->workers.pool, error);
    if (ok)
        record_peak_memory(context, &run->needs);
    context_account(context, PHASE_ALLOCATE, clock_seconds() - began, 0);
    return ok;
}

static bool await_device(Context *context, Error *error) {
    double began = clock_seconds();
    bool started = device_await(&context->device, error);
    context_account(context, PHASE_STARTUP, clock_seconds() - began, 0);
    return started;
}

bool pass_run_prepare_backend(const PassRun *run, bool *are_new, Error *error) {
    Context *context = run->context;
    if (!await_device(context, error))
        return false;
    Workspace *space = &context->workspace;
    double began = clock_seconds();
    uint64_t range = space->backend->range_begin("allocate");
    bool ok = workspace_prepare_backend(space, &run->needs, context->workers.pool, are_new, error);
    space->backend->range_end(range);
    context_account(context, PHASE_ALLOCATE, clock_seconds() - began, 0);
    record_peak_memory(context, &run->needs);
    return ok;
}

void pass_run_drain_queues(const PassRun *run, Error *error) {
    const Workspace *space = &run->context->workspace;
    QueueTotals totals = {0};
    for (int i = 0; i < space->queue_count; i++) {
        bool idle = false;
        (void)space->backend->poll(space->queues[i], true, &idle, &totals, error);
    }
    context_account(run->context, PHASE_ZERO, totals.seconds[PHASE_ZERO], 0);
}
