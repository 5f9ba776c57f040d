#include "src/plan/pass_memory.h"

#include "core/compressors.h"
#include "core/mosaic.h"

#include <math.h>

// Staging has room for this many chunks for each thread, if the budget allows, so that no thread
// waits for its next.
enum { CHUNKS_A_THREAD = 2 };

// Past this, no budget holds a buffer and its exact size could overflow.
#define HUGE_BUFFER_BYTES 1e17

static double dense_bytes(DType type, const int64_t extent[AXES]) {
    double bytes = (double)extent_voxels(extent) * dtype_size(type);
    return ceil(bytes / HOST_BUFFER_UNIT) * HOST_BUFFER_UNIT;
}

static double pitched_bytes(DType type, const int64_t extent[AXES]) {
    if (dense_bytes(type, extent) > HUGE_BUFFER_BYTES)
        return dense_bytes(type, extent);
    BufferLayout layout = buffer_layout(type, extent);
    return (double)buffer_layout_bytes(&layout);
}

// A chunk that is compressed holds its plain bytes, its encoded bytes and the compressor's tables.
static double encoding_bytes(const Storage *storage, DType type) {
    double chunk = dense_bytes(type, storage->chunk);
    if (storage->compression == COMPRESSION_NONE)
        return chunk;
    return 2 * chunk + (double)compressor_state_bytes(storage, (int64_t)chunk);
}

static double chunk_staging(const Planner *planner, const Pass *pass) {
    const Graph *graph = planner->graph;
    double most = 0;
    if (pass->kind == PASS_OUTPUT && graph->storage.chunked)
        most = encoding_bytes(&graph->storage, graph_output(graph)->type);
    for (int i = 0; i < pass->term_count; i++) {
        const DatasetInfo *dataset = term_dataset(planner, pass, i);
        if (dataset)
            most = fmax(most, (double)dataset->staging_bytes);
    }
    return most;
}

static void add_by_product(PassMemory *memory, const Planner *planner, const Pass *pass) {
    DType type = graph_output(planner->graph)->type;
    int64_t extent[AXES];
    pass_by_product_extent(pass, extent);
    memory->slot_host += dense_bytes(type, extent);
    if (planner->resources->on_device)
        memory->slot_device += pitched_bytes(type, extent);
}

PassMemory pass_memory(const Planner *planner, const Pass *pass) {
    PassMemory memory = {.chunk_staging = chunk_staging(planner, pass)};
    bool on_device = planner->resources->on_device;
    for (int i = 0; i < pass->term_count; i++) {
        const Term *term = &pass->terms[i];
        DType type = planner->graph->nodes[term->node].type;
        bool is_shared = term_is_shared(pass, i);
        double *host = is_shared ? &memory.shared_host : &memory.slot_host;
        double *device = is_shared ? &memory.shared_device : &memory.slot_device;
        if (term->is_leaf || i == pass->term_count - 1) {
            double bytes = dense_bytes(type, term->extent);
            *host += fmax(bytes, (double)term_stored_buffer_bytes(term));
            memory.largest_buffer = fmax(memory.largest_buffer, bytes);
        } else if (!on_device) {
            *host += pitched_bytes(type, term->extent);
        }
        if (term->mosaic)
            memory.slot_staging += mosaic_extra_staging(term->mosaic, extent_voxels(term->extent));
        if (i == pass->term_count - 1)
            *host += (double)pass->encoding.added_host_bytes;
        if (on_device && pass_uses_backend(pass))
            *device += pitched_bytes(type, term->extent);
        if (extent_voxels(term->totals) > 0)
            *(on_device ? device : host) += pitched_bytes(DTYPE_F64, term->totals);
    }
    if (pass_has_by_product(pass))
        add_by_product(&memory, planner, pass);
    memory.slot_host += memory.slot_staging;
    memory.slot_device += (double)pass_coder_scratch_bytes(pass);
    return memory;
}

static double counted_staging(double staging) {
    return fmax(0, staging - FREE_STAGING_BYTES);
}

static double host_buffer_bytes(const PassMemory *memory, int slots) {
    return memory->shared_host + slots * memory->slot_host;
}

double pass_memory_least_host(const PassMemory *memory) {
    return host_buffer_bytes(memory, 1) + counted_staging(memory->chunk_staging);
}

int pass_memory_slots(const PassMemory *memory, const Resources *resources, int most) {
    double host = (double)resources->host_bytes - counted_staging(memory->chunk_staging);
    double device = (double)resources->device_bytes - memory->shared_device;
    double slots = fmin(most, (host - memory->shared_host) / memory->slot_host);
    if (memory->slot_device > 0)
        slots = fmin(slots, device / memory->slot_device);
    return (int)fmax(0, slots);
}

double pass_memory_staging(const PassMemory *memory, const Resources *resources, int slots) {
    double wanted = memory->chunk_staging * CHUNKS_A_THREAD * resources->threads;
    double spare = (double)resources->host_bytes - host_buffer_bytes(memory, slots);
    return FREE_STAGING_BYTES + fmin(counted_staging(wanted), spare);
}

void pass_set_slots(const Planner *planner, Pass *pass, int slots) {
    PassMemory memory = pass_memory(planner, pass);
    double staging = pass_memory_staging(&memory, planner->resources, slots);
    pass->slots = slots;
    pass->staging_bytes = (int64_t)(staging + slots * memory.slot_staging);
    pass->host_bytes = (int64_t)(host_buffer_bytes(&memory, slots) + counted_staging(staging));
    pass->device_bytes = (int64_t)(memory.shared_device + slots * memory.slot_device);
}

int pass_useful_slots(const Planner *planner, const Pass *pass, int most) {
    const Resources *resources = planner->resources;
    PassMemory memory = pass_memory(planner, pass);
    return pass_memory_slots(&memory, resources,
                             (int)min_i64(most, pass_rank_parts(pass, resources->ranks)));
}
