#include "src/execute/workspace.h"

#include "src/execute/numa.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 // Linux 5.14; older C libraries do not name it.
#endif

// How much new host memory one task faults in.
enum { FAULTING_BYTES = 4 << 20 };

static DType term_type(const BufferNeeds *needs, int term) {
    return needs->graph->nodes[needs->pass->terms[term].node].type;
}

// Only what is read, and the finished block, pass through host buffers.
static int64_t host_buffer_bytes(const BufferNeeds *needs, int term) {
    const Term *used = &needs->pass->terms[term];
    if (!used->is_leaf && term < needs->pass->term_count - 1)
        return 0;
    int64_t bytes = extent_voxels(used->extent) * dtype_size(term_type(needs, term));
    bool is_last = term == needs->pass->term_count - 1;
    return max_i64(round_up(bytes, HOST_BUFFER_UNIT), term_stored_buffer_bytes(used)) +
           (is_last ? needs->pass->encoding.added_host_bytes : 0);
}

static int64_t host_bytes_before(const BufferNeeds *needs, int term) {
    int64_t bytes = 0;
    for (int earlier = 0; earlier < term; earlier++)
        bytes += host_buffer_bytes(needs, earlier);
    return bytes;
}

static bool needs_backend_buffer(const BufferNeeds *needs, int term) {
    if (needs->resources->on_device)
        return pass_uses_backend(needs->pass);
    return host_buffer_bytes(needs, term) == 0;
}

// The host buffers lie one slot after another. If the slots share the last term's buffer, it lies
// in the last slot. A `term` of term_count gives the end of them all.
static int64_t host_offset(const BufferNeeds *needs, int slot, int term) {
    const Pass *pass = needs->pass;
    int own_terms = pass->term_count - (term_is_shared(pass, pass->term_count - 1) ? 1 : 0);
    int owner = term < own_terms ? slot : needs->slots - 1;
    return owner * host_bytes_before(needs, own_terms) + host_bytes_before(needs, term);
}

char *workspace_host_buffer(const Workspace *space, const BufferNeeds *needs, int slot, int term) {
    if (host_buffer_bytes(needs, term) == 0)
        return NULL;
    return space->host + host_offset(needs, slot, term);
}

const Buffer *workspace_buffer(const Workspace *space, const BufferNeeds *needs, int slot,
                               int term) {
    bool has_one = needs_backend_buffer(needs, term);
    int owner = term_is_shared(needs->pass, term) ? 0 : slot;
    return has_one ? &space->buffers[owner * needs->pass->term_count + term] : NULL;
}

const Buffer *workspace_totals(const Workspace *space, const BufferNeeds *needs, int term) {
    bool has_one = extent_voxels(needs->pass->terms[term].totals) > 0;
    return has_one ? &space->buffers[needs->slots * needs->pass->term_count + term] : NULL;
}

static int64_t by_product_host_bytes(const BufferNeeds *needs) {
    int64_t extent[AXES];
    pass_by_product_extent(needs->pass, extent);
    DType type = term_type(needs, needs->pass->term_count - 1);
    return round_up(extent_voxels(extent) * dtype_size(type), HOST_BUFFER_UNIT);
}

// The by-products lie behind the terms' buffers. A `slot` past the last gives the end of them all.
static int64_t by_product_host_offset(const BufferNeeds *needs, int slot) {
    return host_offset(needs, needs->slots - 1, needs->pass->term_count) +
           slot * by_product_host_bytes(needs);
}

char *workspace_by_product_host(const Workspace *space, const BufferNeeds *needs, int slot) {
    return space->host + by_product_host_offset(needs, slot);
}

static int first_scratch_index(const BufferNeeds *needs) {
    return (needs->slots + 1) * needs->pass->term_count;
}

static int first_by_product_index(const BufferNeeds *needs) {
    return first_scratch_index(needs) + needs->slots;
}

const Buffer *workspace_by_product_buffer(const Workspace *space, const BufferNeeds *needs,
                                          int slot) {
    return needs->resources->on_device ? &space->buffers[first_by_product_index(needs) + slot]
                                       : NULL;
}

char *workspace_coder_scratch(const Workspace *space, const BufferNeeds *needs, int slot) {
    return space->buffers[first_scratch_index(needs) + slot].data;
}

char *workspace_encoding_area(const Workspace *space, const BufferNeeds *needs, int slot) {
    int last = needs->pass->term_count - 1;
    return workspace_host_buffer(space, needs, slot, last) + host_buffer_bytes(needs, last) -
           needs->pass->encoding.area_bytes;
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
} HostRange;

// Workers fault new memory in side by side. Pinning would do it on one thread, several times
// slower.
static bool fault_in(const void *context, int64_t index, Error *error) {
    (void)error;
    const HostRange *range = context;
    int64_t first = index * FAULTING_BYTES;
    size_t bytes = (size_t)min_i64(FAULTING_BYTES, range->bytes - first);
    (void)madvise(range->data + first, bytes, MADV_POPULATE_WRITE); // If not, first use does it.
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
    HostRange range = {data, bytes};
    return pool_submit(pool, &space->faulting, fault_in, &range, sizeof range,
                       divide_up(bytes, FAULTING_BYTES), error);
}

// Memory from an earlier pass is kept if it is enough, and exceeds the need by at most half of what
// the plan leaves spare of the budget. It is half because the host buffers and the back end's may
// both draw on the host's budget.
static bool may_keep(int64_t held, int64_t needed, int64_t spare) {
    return held >= needed && held - needed <= spare / 2;
}

static int64_t spare_host_bytes(const BufferNeeds *needs) {
    return needs->resources->host_bytes - needs->pass->host_bytes;
}

static int buffer_list_length(const BufferNeeds *needs) {
    return first_by_product_index(needs) + needs->slots;
}

// Gives the layout for an entry of Workspace.buffers. Returns false if the pass needs no buffer
// there.
static bool layout_at(const BufferNeeds *needs, int index, BufferLayout *layout) {
    const Pass *pass = needs->pass;
    if (index >= first_by_product_index(needs)) {
        int64_t extent[AXES];
        pass_by_product_extent(pass, extent);
        *layout = buffer_layout(term_type(needs, pass->term_count - 1), extent);
        return needs->resources->on_device && pass_has_by_product(pass);
    }
    if (index >= first_scratch_index(needs)) {
        *layout = (BufferLayout){LAST_AXIS, pass_coder_scratch_bytes(pass), 1, 1};
        return layout->row_bytes > 0;
    }
    int slot = index / pass->term_count, term = index % pass->term_count;
    if (slot == needs->slots) {
        *layout = buffer_layout(DTYPE_F64, pass->terms[term].totals);
        return extent_voxels(pass->terms[term].totals) > 0;
    }
    *layout = buffer_layout(term_type(needs, term), pass->terms[term].extent);
    return needs_backend_buffer(needs, term) && (slot == 0 || !term_is_shared(pass, term));
}

static bool buffer_holds(const Buffer *buffer, const BufferLayout *wanted) {
    const BufferLayout *held = &buffer->layout;
    return buffer->data && held->row_bytes >= wanted->row_bytes &&
           held->rows * held->slices >= wanted->rows * wanted->slices;
}

// Whether the back end's buffers from an earlier pass will do. It fits their layouts to this pass
// on the way.
static bool reuse_buffers(Workspace *space, const BufferNeeds *needs) {
    int64_t needed = 0;
    for (int i = 0; i < buffer_list_length(needs); i++) {
        BufferLayout wanted;
        if (!layout_at(needs, i, &wanted))
            continue;
        if (i >= space->buffer_count || !buffer_holds(&space->buffers[i], &wanted))
            return false;
        space->buffers[i].layout.row_axis = wanted.row_axis;
        needed += buffer_layout_bytes(&wanted);
    }
    const Resources *resources = needs->resources;
    int64_t spare = resources->on_device ? resources->device_bytes - needs->pass->device_bytes
                                         : spare_host_bytes(needs);
    return may_keep(space->buffer_bytes, needed, spare);
}

bool workspace_prepare_host(Workspace *space, const BufferNeeds *needs, Pool *pool, Error *error) {
    if (!reuse_buffers(space, needs) && !release_buffers(space, error))
        return false;
    int64_t needed = by_product_host_offset(needs, needs->slots);
    if (may_keep(space->host_bytes, needed, spare_host_bytes(needs)))
        return true;
    return release_host(space, pool, error) && map_host(space, needed, pool, error);
}

static bool allocate_buffers(Workspace *space, const BufferNeeds *needs, Error *error) {
    int count = buffer_list_length(needs);
    space->buffers = memory_new((size_t)count, sizeof(Buffer), error);
    if (!space->buffers)
        return false;
    space->buffer_count = count;
    for (int i = 0; i < count; i++) {
        Buffer *buffer = &space->buffers[i];
        if (!layout_at(needs, i, &buffer->layout))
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

bool workspace_prepare_backend(Workspace *space, const BufferNeeds *needs, Pool *pool,
                               bool *are_new, Error *error) {
    *are_new = space->buffers == NULL;
    return (!*are_new || allocate_buffers(space, needs, error)) &&
           open_queues(space, needs->slots, pool, error) && pin_host(space, pool, error);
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
