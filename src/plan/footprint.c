#include "src/plan/footprint.h"

#include "core/compressors.h"

#include <math.h>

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

Footprint pass_footprint(const Planner *planner, const Pass *pass) {
    Footprint footprint = {.chunk_staging = chunk_staging(planner, pass)};
    bool on_device = planner->resources->on_device;
    for (int i = 0; i < pass->term_count; i++) {
        const Term *term = &pass->terms[i];
        DType type = planner->graph->nodes[term->node].type;
        bool is_shared = term_is_shared(pass, i);
        double *host = is_shared ? &footprint.shared_host : &footprint.slot_host;
        double *device = is_shared ? &footprint.shared_device : &footprint.slot_device;
        if (term->is_leaf || i == pass->term_count - 1) {
            double bytes = dense_bytes(type, term->extent);
            *host += bytes;
            footprint.largest_buffer = fmax(footprint.largest_buffer, bytes);
        } else if (!on_device) {
            *host += pitched_bytes(type, term->extent);
        }
        if (on_device && pass->term_count > 1)
            *device += pitched_bytes(type, term->extent);
        if (extent_voxels(term->totals) > 0)
            *(on_device ? device : host) += pitched_bytes(DTYPE_F64, term->totals);
    }
    return footprint;
}

static double counted_staging(double staging) {
    return fmax(0, staging - FREE_STAGING_BYTES);
}

static double host_buffer_bytes(const Footprint *footprint, int slots) {
    return footprint->shared_host + slots * footprint->slot_host;
}

double footprint_least_host(const Footprint *footprint) {
    return host_buffer_bytes(footprint, 1) + counted_staging(footprint->chunk_staging);
}

int footprint_slots(const Footprint *footprint, const Resources *resources, int most) {
    double host = (double)resources->host_bytes - counted_staging(footprint->chunk_staging);
    double device = (double)resources->device_bytes - footprint->shared_device;
    double slots = fmin(most, (host - footprint->shared_host) / footprint->slot_host);
    if (footprint->slot_device > 0)
        slots = fmin(slots, device / footprint->slot_device);
    return (int)fmax(0, slots);
}

double footprint_staging(const Footprint *footprint, const Resources *resources, int slots) {
    double wanted = footprint->chunk_staging * CHUNKS_A_THREAD * resources->threads;
    double spare = (double)resources->host_bytes - host_buffer_bytes(footprint, slots);
    return FREE_STAGING_BYTES + fmin(counted_staging(wanted), spare);
}

void pass_set_slots(const Planner *planner, Pass *pass, int slots) {
    Footprint footprint = pass_footprint(planner, pass);
    double staging = footprint_staging(&footprint, planner->resources, slots);
    pass->slots = slots;
    pass->staging_bytes = (int64_t)staging;
    pass->host_bytes = (int64_t)(host_buffer_bytes(&footprint, slots) + counted_staging(staging));
    pass->device_bytes = (int64_t)(footprint.shared_device + slots * footprint.slot_device);
}
