#include "src/execute/call.h"

#include "core/clock.h"
#include "src/job/functions.h"

#include <stdlib.h>

bool calls_check_backend(const Graph *graph, bool on_device, Error *error) {
    for (int i = 0; !on_device && i < graph->node_count; i++) {
        const Call *call = graph->nodes[i].stage.call;
        if (call && call->on_device)
            return error_refuse(error,
                                "the step that calls '%.200s' wants its arrays on a GPU, but this "
                                "runs on the CPU; use a GPU, or remove the step's 'arrays'",
                                call->function->name);
    }
    return true;
}

bool pass_has_call(const Pass *pass, bool counts_device_calls) {
    for (int term = 0; term < pass->term_count; term++) {
        const Call *call = term_stage(pass->graph, pass, term)->call;
        if (call && !pass->terms[term].is_leaf && (counts_device_calls || !call->on_device))
            return true;
    }
    return false;
}

static bool await_queue(const CallSite *site, QueueTotals *totals, Error *error) {
    bool idle = false;
    return site->backend->poll(site->queue, true, &idle, totals, error);
}

static bool run_function(const Call *call, const CallSite *site, const View *view,
                         QueueTotals *totals, Error *error) {
    FunctionBlock block = {.view = *view, .rank = call->shape.rank, .on_device = call->on_device};
    if (call->on_device) {
        block.device = site->device;
        block.stream = site->backend->stream_of ? site->backend->stream_of(site->queue) : NULL;
    }
    double began = clock_seconds();
    bool ok = call->function->run(call->function, &block, error);
    totals->seconds[PHASE_KERNEL] += clock_seconds() - began;
    return ok;
}

// The copy on the host counts as the function's own memory, which no budget covers.
static bool run_on_copy(const Call *call, const CallSite *site, QueueTotals *totals, Error *error) {
    const View *block = &site->block;
    void *data =
        memory_new((size_t)box_voxels(&block->box), (size_t)dtype_size(block->type), error);
    View copy = view_dense(data, block->type, &block->box);
    bool ok = data && site->backend->download(site->queue, &copy, site->buffer, error) &&
              await_queue(site, totals, error) && run_function(call, site, &copy, totals, error) &&
              site->backend->upload(site->queue, site->buffer, &copy, error);
    ok = await_queue(site, totals, error) && ok;
    free(data);
    return ok;
}

bool call_run(const Call *call, const CallSite *site, QueueTotals *totals, Error *error) {
    if (!call->on_device && !site->backend->uses_host_memory)
        return run_on_copy(call, site, totals, error);
    // Only a stream can keep the function's work in order with ours.
    return (site->backend->stream_of || await_queue(site, totals, error)) &&
           run_function(call, site, &site->block, totals, error);
}
