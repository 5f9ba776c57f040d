// The `unsort` path filters ranked lines and undoes their sort. A block has a run of neighbouring
// lines. Each thread first finds the run's medians at one rank, with the networks of the `span`
// path, and leaves them in shared memory. Then it looks up the run's voxels at one place, by their
// ranks. Threads lie along the lines both times, which is how a job stores them.
#include "kernels/cuda/fragment.cuh"
#include "kernels/cuda/sort_frame.h"
#include "kernels/cuda/span.cuh"
#include "kernels/median.h"

struct UnsortArguments {
    CellGrid grid;
    Tail tail;
    KeyOrder order;
    uint64_t nan;
    int length, first; // `first` is the target's first index along the sorted axis.
    int size;          // Of the window.
    int64_t first_column,
        columns; // Along the last axis: the target's start, and the data's length.
};

// Voxels of 2 bytes share the code for those of 4, since the networks take long to compile.
template <typename Key>
DEVICE_INLINE Key voxel_load(const UnsortArguments &unsort, const char *at) {
    if (!IS_WIDE<Key> && unsort.tail.views[VIEW_SOURCE].size == 2)
        return global_load<uint16_t>(at);
    return global_load<Key>(at);
}

// For each place under the run's windows, the offset of its line from the cell's first. The places
// beyond a short run repeat its last, since the source need not hold them.
DEVICE_INLINE void offsets_tabulate(const UnsortArguments &unsort, const Cell &cell,
                                    int64_t *offset) {
    int64_t first = unsort.first_column + (int64_t)cell.index[LANE] * unsort.grid.extent[LANE];
    for (int i = threadIdx.x; i < unsort.size + RUN - 1; i += THREADS) {
        int64_t column = first - unsort.size / 2 + min(i, unsort.size + cell.extent[LANE] - 2);
        offset[i] = (mode_extend(MODE_REFLECT, column, unsort.columns) - first) *
                    unsort.tail.views[VIEW_SOURCE].stride[LANE];
    }
}

// For a window that is too long for a network.
template <typename Key, typename Read>
DEVICE_INLINE Key window_search(Read read, int first, int size) {
    RankSearch search = {size / 2, 0, (Key)-1};
    while (search.low < search.high) {
        Sweep sweep = search_next_sweep(&search);
        for (int i = 0; i < size; i++)
            sweep_see(&sweep, read(first + i));
        search_narrow(&search, &sweep);
    }
    return (Key)search.low;
}

// Finds the run's medians at one rank, whose voxel in the cell's first line is `at`.
template <typename Key>
DEVICE_INLINE void run_filter(const UnsortArguments &unsort, const char *at, const int64_t *offset,
                              int lines, Key *medians) {
    const KeyOrder &order = unsort.order;
    Key sign = order.sign, negative = order.negative, positive = order.positive;
    Key least = order.least, span = order.greatest - order.least, furthest = 0, middle[RUN];
    auto read = [&](int place) {
        Key bits = voxel_load<Key>(unsort, at + offset[place]);
        Key key = bits ^ (bits & sign ? negative : positive);
        furthest = max(furthest, key - least);
        return key;
    };
    auto put = [&](int line, Key key) {
        medians[line * unsort.length] = key ^ (key & sign ? positive : negative);
    };
    if (unsort.size - (RUN - 1) <= LONGEST_CORE<Key>) {
        span_select(read, unsort.size, middle);
#pragma unroll
        for (int line = 0; line < RUN; line++)
            if (line < lines)
                put(line, middle[line]);
    } else {
#pragma unroll 1
        for (int line = 0; line < lines; line++)
            put(line, window_search<Key>(read, line, unsort.size));
    }
    if (furthest <= span)
        return;
#pragma unroll 1
    for (int place = 0; place < unsort.size + lines - 1; place++)
        if (read(place) - least > span)
            for (int line = max(0, place - unsort.size + 1); line <= min(place, lines - 1); line++)
                medians[line * unsort.length] = (Key)unsort.nan;
}

template <typename Word, typename Key>
DEVICE_INLINE void cell_store(const UnsortArguments &unsort, const Cell &cell, const Key *medians,
                              LossCounts &losses) {
    const Tail &tail = unsort.tail;
    const CellView &source = tail.views[VIEW_SOURCE];
    const char *ranks =
        cell_address(source, cell) + (unsort.length + unsort.first) * source.stride[LINE];
    // Two neighbouring threads take the two quads of a run, so that they store whole sectors.
    int lane = threadIdx.x % 2 * QUAD;
    constexpr int PLACES = 4;
#pragma unroll 1
    for (int place = threadIdx.x / 2 * PLACES; place < cell.extent[LINE];
         place += THREADS / 2 * PLACES) {
        Fragment<Word, QUAD, PLACES> fragment = {};
        fragment.set_extent(cell.extent[LANE] - lane, cell.extent[LINE] - place);
        char *corner = (char *)ranks + lane * source.stride[LANE] + place * source.stride[LINE];
        fragment_visit(fragment, source, corner, [&](int i, const char *at) {
            fragment.word[i] =
                (Word)medians[(lane + i % QUAD) * unsort.length + voxel_load<Key>(unsort, at)];
        });
        if (!tail.copies_bits)
            words_decode(fragment.word, source.type);
        fragment_finish(fragment, tail, cell, lane, place, 0, losses);
    }
}

template <typename Key>
static __global__ void __launch_bounds__(THREADS, resident_blocks<Key>(3))
    unsort_run(const __grid_constant__ UnsortArguments unsort, Counters *counters) {
    int64_t *offset = shared_array<int64_t>();
    Key *medians = (Key *)(offset + unsort.size + RUN - 1);
    const CellView &source = unsort.tail.views[VIEW_SOURCE];
    Cell cell = grid_cell(unsort.grid, blockIdx.x);
    offsets_tabulate(unsort, cell, offset);
    __syncthreads();
    const char *corner = cell_address(source, cell);
#pragma unroll 1
    for (int rank = threadIdx.x; rank < unsort.length; rank += THREADS)
        run_filter(unsort, corner + rank * source.stride[LINE], offset, cell.extent[LANE],
                   medians + rank);
    __syncthreads();
    LossCounts losses = {};
    if (IS_WIDE<Key> || unsort.tail.is_wide)
        cell_store<uint64_t>(unsort, cell, medians, losses);
    else
        cell_store<uint32_t>(unsort, cell, medians, losses);
    losses_report(losses, counters);
}

bool launch_unsort(const Kernel *kernel, Launch *launch) {
    const Recipe *recipe = &kernel->recipe;
    if (recipe->primitive != PRIMITIVE_SORT || recipe->sort.result != SORT_UNDONE)
        return false;
    DType type = kernel->source.type;
    UnsortArguments unsort;
    unsort.order = key_order(type);
    unsort.nan = dtype_nan_bits(type);
    unsort.length = (int)recipe->sort.length;
    unsort.first = (int)kernel->target.box.start[recipe->sort.axis];
    unsort.size = recipe->window.size[LAST_AXIS];
    unsort.first_column = kernel->target.box.start[LAST_AXIS];
    unsort.columns = recipe->window.length[LAST_AXIS];
    int size = dtype_size(type) == 8 ? 8 : 4, lines = RUN;
    auto bytes = [&] {
        return (unsort.size + RUN - 1) * (int)sizeof(int64_t) + lines * unsort.length * size;
    };
    while (lines > 1 && bytes() > launch->shared_limit)
        lines /= 2;
    auto *function = size == 8 ? unsort_run<uint64_t> : unsort_run<uint32_t>;
    return bytes() <= launch->shared_limit &&
           sort_cells_make(kernel, LAST_AXIS, lines, &unsort.grid, &unsort.tail) &&
           launch_set(launch, function, unsort, unsort.grid.total, bytes());
}
