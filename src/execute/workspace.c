#include "src/execute/workspace.h"

#include "src/execute/numa.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 // Linux 5.14; older C libraries do not name it.
#endif

enum { FAULTING_BYTES = 4 << 20 };

static DType term_type(const Demand *demand, int term) {
    return demand->graph->nodes[demand->pass->terms[term].node].type;
}

static int64_t host_buffer_bytes(const Demand *demand, int term) {
    const Term *used = &demand->pass->terms[term];
    if (!used->is_leaf && term < demand->pass->term_count - 1)
        return 0;
    int64_t bytes = extent_voxels(used->extent) * dtype_size(term_type(demand, term));
    return round_up(bytes, HOST_BUFFER_UNIT);
}

static int64_t host_bytes_before(const Demand *demand, int term) {
    int64_t bytes = 0;
    for (int earlier = 0; earlier < term; earlier++)
        bytes += host_buffer_bytes(demand, earlier);
    return bytes;
}

static bool needs_backend_buffer(const Demand *demand, int term) {
    if (demand->resources->on_device)
        return demand->pass->term_count > 1;
    return host_buffer_bytes(demand, term) == 0;
}

// Host buffers lie slot after slot. Where slots share the last term's, only the last slot has one.
static int64_t host_offset(const Demand *demand, int slot, int term) {
    const Pass *pass = demand->pass;
    int own_terms = pass->term_count - (term_is_shared(pass, pass->term_count - 1) ? 1 : 0);
    int owner = term < own_terms ? slot : demand->slots - 1;
    return owner * host_bytes_before(demand, own_terms) + host_bytes_before(demand, term);
}

char *workspace_host_buffer(const Workspace *space, const Demand *demand, int slot, int term) {
    if (host_buffer_bytes(demand, term) == 0)
        return NULL;
    return space->host + host_offset(demand, slot, term);
}

const Buffer *workspace_buffer(const Workspace *space, const Demand *demand, int slot, int term) {
    bool has_one = needs_backend_buffer(demand, term);
    int owner = term_is_shared(demand->pass, term) ? 0 : slot;
    return has_one ? &space->buffers[owner * demand->pass->term_count + term] : NULL;
}

const Buffer *workspace_totals(const Workspace *space, const Demand *demand, int term) {
    bool has_one = extent_voxels(demand->pass->terms[term].totals) > 0;
    return has_one ? &space->buffers[demand->slots * demand->pass->term_count + term] : NULL;
}

static bool release_host(Workspace *space, Pool *pool, Error *error) {
    bool ok = pool_wait(pool, &space->faulting, error);
    if (space->is_pinned)
        ok = space->backend->unpin(space->host, error) && ok;
    if (space->host && munmap(space->host, (size_t)space->host_bytes) != 0)
        ok = error_fail(error, "cannot free host buffers: %s", strerror(errno));
    space->host = NULL;
    space->host_bytes = 0;
    space->is_pinned = false;
    return ok;
}

static bool release_buffers(Workspace *space, Error *error) {
    bool ok = true;
    for (int i = 0; i < space->buffer_count; i++)
        if (space->buffers[i].data)
            ok = space->backend->release(&space->buffers[i], error) && ok;
    free(space->buffers);
    space->buffers = NULL;
    space->buffer_count = 0;
    space->buffer_bytes = 0;
    return ok;
}

typedef struct {
    char *data;
    int64_t bytes;
} Span;

// Pinning would fault the pages in on one thread, several times slower.
static bool fault_in(const void *context, int64_t index, Error *error) {
    (void)error;
    const Span *span = context;
    int64_t first = index * FAULTING_BYTES;
    size_t bytes = (size_t)min_i64(FAULTING_BYTES, span->bytes - first);
    (void)madvise(span->data + first, bytes, MADV_POPULATE_WRITE); // Or the first use does it.
    return true;
}

static bool map_host(Workspace *space, int64_t bytes, Pool *pool, Error *error) {
    char *data =
        mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return error_fail(error,
                          "out of host memory for %s of voxel buffers: %s; lower "
                          "run.host_memory, or ask for more memory",
                          size_text(bytes).text, strerror(errno));
    (void)madvise(data, (size_t)bytes, MADV_HUGEPAGE); // Small pages are only slower.
    numa_prefer_node(data, (size_t)bytes, space->numa_node);
    space->host = data;
    space->host_bytes = bytes;
    Span span = {data, bytes};
    return pool_submit(pool, &space->faulting, fault_in, &span, sizeof span,
                       divide_up(bytes, FAULTING_BYTES), error);
}

// Memory kept from before may exceed the plan's by half of what the budget has to spare: host and
// back end buffers can both draw on the host's.
static bool may_keep(int64_t held, int64_t needed, int64_t spare) {
    return held >= needed && held - needed <= spare / 2;
}

static int64_t spare_host_bytes(const Demand *demand) {
    return demand->resources->host_bytes - demand->pass->host_bytes;
}

static int buffer_places(const Demand *demand) {
    return (demand->slots + 1) * demand->pass->term_count;
}

// The layout of the buffer at a place in the workspace's list. False if none is needed there.
static bool layout_at(const Demand *demand, int place, BufferLayout *layout) {
    const Pass *pass = demand->pass;
    int slot = place / pass->term_count, term = place % pass->term_count;
    if (slot == demand->slots) {
        *layout = buffer_layout(DTYPE_F64, pass->terms[term].totals);
        return extent_voxels(pass->terms[term].totals) > 0;
    }
    *layout = buffer_layout(term_type(demand, term), pass->terms[term].extent);
    return needs_backend_buffer(demand, term) && (slot == 0 || !term_is_shared(pass, term));
}

static bool buffer_holds(const Buffer *buffer, const BufferLayout *wanted) {
    const BufferLayout *held = &buffer->layout;
    return buffer->data && held->row_bytes >= wanted->row_bytes &&
           held->rows * held->slices >= wanted->rows * wanted->slices;
}

static bool reuse_buffers(Workspace *space, const Demand *demand) {
    int64_t needed = 0;
    for (int i = 0; i < buffer_places(demand); i++) {
        BufferLayout wanted;
        if (!layout_at(demand, i, &wanted))
            continue;
        if (i >= space->buffer_count || !buffer_holds(&space->buffers[i], &wanted))
            return false;
        space->buffers[i].layout.row_axis = wanted.row_axis;
        needed += buffer_layout_bytes(&wanted);
    }
    const Resources *resources = demand->resources;
    int64_t spare = resources->on_device ? resources->device_bytes - demand->pass->device_bytes
                                         : spare_host_bytes(demand);
    return may_keep(space->buffer_bytes, needed, spare);
}

bool workspace_prepare_host(Workspace *space, const Demand *demand, Pool *pool, Error *error) {
    if (!reuse_buffers(space, demand) && !release_buffers(space, error))
        return false;
    int64_t needed = host_offset(demand, demand->slots - 1, demand->pass->term_count);
    if (may_keep(space->host_bytes, needed, spare_host_bytes(demand)))
        return true;
    return release_host(space, pool, error) && map_host(space, needed, pool, error);
}

static bool allocate_buffers(Workspace *space, const Demand *demand, Error *error) {
    int count = buffer_places(demand);
    space->buffers = memory_new((size_t)count, sizeof(Buffer), error);
    if (!space->buffers)
        return false;
    space->buffer_count = count;
    for (int i = 0; i < count; i++) {
        Buffer *buffer = &space->buffers[i];
        if (!layout_at(demand, i, &buffer->layout))
            continue;
        if (!space->backend->allocate(buffer, error))
            return false;
        space->buffer_bytes += buffer->pitch * buffer->layout.rows * buffer->layout.slices;
    }
    return true;
}

static bool open_queues(Workspace *space, int count, Pool *pool, Error *error) {
    size_t capacity = (size_t)space->queue_count;
    while (space->queue_count < count) {
        Queue **queues = memory_grow(space->queues, (size_t)space->queue_count, &capacity,
                                     sizeof(Queue *), error);
        if (!queues)
            return false;
        space->queues = queues;
        queues[space->queue_count] = space->backend->queue_open(pool, error);
        if (!queues[space->queue_count])
            return false;
        space->queue_count++;
    }
    return true;
}

static bool pin_host(Workspace *space, Pool *pool, Error *error) {
    if (space->is_pinned || space->backend->uses_host_memory)
        return true;
    space->is_pinned = pool_wait(pool, &space->faulting, error) &&
                       space->backend->pin(space->host, space->host_bytes, error);
    return space->is_pinned;
}

bool workspace_prepare_backend(Workspace *space, const Demand *demand, Pool *pool, bool *fresh,
                               Error *error) {
    *fresh = space->buffers == NULL;
    return (!*fresh || allocate_buffers(space, demand, error)) &&
           open_queues(space, demand->slots, pool, error) && pin_host(space, pool, error);
}

bool workspace_release(Workspace *space, Pool *pool, Error *error) {
    bool ok = true;
    for (int i = 0; i < space->queue_count; i++)
        ok = space->backend->queue_close(space->queues[i], error) && ok;
    free(space->queues);
    space->queues = NULL;
    space->queue_count = 0;
    ok = release_buffers(space, error) && ok;
    return release_host(space, pool, error) && ok;
}
