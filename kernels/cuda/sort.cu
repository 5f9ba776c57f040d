// The `sort` path makes ranked lines, and finds the medians of lines. A block sorts a few lines in
// shared memory with a bitonic network. An *item* is a voxel's key followed by its place in the
// line, so no two are equal, and the network's result is that of a stable sort.
//
// A thread takes a *group* of 16 items into its registers, which does four steps of the network for
// each trip through shared memory.
#include "kernels/cuda/fragment.cuh"
#include "kernels/cuda/sort_frame.h"
#include "kernels/sort.h"

#include <stdlib.h>

enum { GROUP_BITS = 4, GROUP = 1 << GROUP_BITS, BATCH = 8 };

// Lines are added to a block until it has this many items. Three such blocks fit an H100's
// multiprocessor if the items have 8 bytes.
enum { USUAL_ITEMS = 8192 };

struct SortArguments {
    CellGrid grid;
    Tail tail;
    SortOrder order;
    bool finds_median;
    bool reads_along_lines; // The source's voxels are nearer to each other that way than across.
    int length, first;      // `first` is the target's first index along the sorted axis.
    int length_bits;        // A line is padded to this power of two,
    int lines_bits;         // and a block has this power of two of lines.
};

// Keys of up to 32 bits make one integer with their place.
template <typename KeyType, typename Both> struct alignas(sizeof(Both)) ShortItem {
    using Key = KeyType;
    Key place, bits;

    DEVICE_INLINE ShortItem make(Key key, int place) {
        return {(Key)place, key};
    }
    __device__ __forceinline__ Key key() const {
        return bits;
    }
    __device__ __forceinline__ Both whole() const {
        Both both;
        memcpy(&both, this, sizeof both);
        return both;
    }
    DEVICE_INLINE void exchange(ShortItem &low, ShortItem &high) {
        Both a = low.whole(), b = high.whole();
        Both least = a < b ? a : b, most = a < b ? b : a;
        memcpy(&low, &least, sizeof least);
        memcpy(&high, &most, sizeof most);
    }
};

// It is held in 32-bit parts, since alignment would otherwise cost a third more shared memory.
struct LongItem {
    using Key = uint64_t;
    uint32_t place, bits, upper_bits;

    DEVICE_INLINE LongItem make(Key key, int place) {
        return {(uint32_t)place, (uint32_t)key, (uint32_t)(key >> 32)};
    }
    __device__ __forceinline__ Key key() const {
        return (Key)upper_bits << 32 | bits;
    }
    DEVICE_INLINE void exchange(LongItem &low, LongItem &high) {
        LongItem a = low, b = high;
        bool is_ordered = (a.key() < b.key()) | ((a.key() == b.key()) & (a.place < b.place));
        low = is_ordered ? a : b;
        high = is_ordered ? b : a;
    }
};

// A gap after each group keeps threads that hold neighbouring groups on different banks.
SHARED_INLINE int item_slot(int number) {
    return number + (number >> GROUP_BITS);
}

// Calls `visit` with the line and the place of each of the block's items, a batch at a time, and
// hands it what `fetch` gave for that item. All fetches of a batch are then in flight together.
template <typename Fetch, typename Visit>
DEVICE_INLINE void items_visit(const SortArguments &sort, bool along_lines, Fetch fetch,
                               Visit visit) {
    int count = 1 << (sort.length_bits + sort.lines_bits);
    int line_shift = along_lines ? sort.length_bits : 0;
    int place_shift = along_lines ? 0 : sort.lines_bits;
    auto line = [&](int number) { return number >> line_shift & ((1 << sort.lines_bits) - 1); };
    auto place = [&](int number) { return number >> place_shift & ((1 << sort.length_bits) - 1); };
#pragma unroll 1
    for (int first = threadIdx.x; first < count; first += BATCH * THREADS) {
        decltype(fetch(0, 0)) fetched[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            fetched[i] = fetch(line(first + i * THREADS), place(first + i * THREADS));
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (first + i * THREADS < count)
                visit(line(first + i * THREADS), place(first + i * THREADS), fetched[i]);
    }
}

// This is sort_key(), in the width of the key.
template <typename Key> DEVICE_INLINE Key key_make(const SortOrder &order, Key bits) {
    Key key = bits ^ (Key)(bits & (Key)order.keys.sign ? order.keys.negative : order.keys.positive);
    if (key < (Key)order.keys.least || key > (Key)order.keys.greatest)
        return (Key)order.nan;
    return key + ((Key)order.zero != 0 && key == (Key)(order.zero - 1));
}

// The padding has the greatest key and the highest places, so it comes last.
template <typename Item>
DEVICE_INLINE void items_load(const SortArguments &sort, const Cell &cell, Item *items) {
    using Key = typename Item::Key;
    const CellView &source = sort.tail.views[VIEW_SOURCE];
    const char *corner = cell_address(source, cell);
    auto fetch = [&](int line, int place) -> Key {
        const char *at = corner + min(line, cell.extent[LANE] - 1) * source.stride[LANE] +
                         min(place, sort.length - 1) * source.stride[LINE];
        return sizeof(Key) == 2 && source.size == 1 ? global_load<uint8_t>(at)
                                                    : global_load<Key>(at);
    };
    items_visit(sort, sort.reads_along_lines, fetch, [&](int line, int place, Key bits) {
        Key key = place < sort.length ? key_make(sort.order, bits) : (Key)-1;
        items[item_slot((line << sort.length_bits) + place)] = Item::make(key, place);
    });
}

// Compares each item with the one whose number differs in the bits of MASK.
template <int MASK, typename Item> DEVICE_INLINE void group_step(Item (&group)[GROUP]) {
#pragma unroll
    for (int i = 0; i < GROUP; i++)
        if (i < (i ^ MASK))
            Item::exchange(group[i], group[i ^ MASK]);
}

// Sorts each run of RUN_LENGTH items, by merging its sorted halves.
template <int RUN_LENGTH, int... MASKS, typename Item>
DEVICE_INLINE void group_merge(Item (&group)[GROUP]) {
    group_step<RUN_LENGTH - 1>(group);
    (group_step<MASKS>(group), ...);
}

// One trip through shared memory, while runs of 2^run_bits items are being sorted. A group's items
// lie 2^shift apart. Every other run of a line must fall, so its groups are taken in reverse.
template <typename Item, typename Work>
DEVICE_INLINE void groups_visit(const SortArguments &sort, Item *items, int run_bits, int shift,
                                Work work) {
    int groups = 1 << (sort.length_bits + sort.lines_bits - GROUP_BITS);
#pragma unroll 1
    for (int number = threadIdx.x; number < groups; number += THREADS) {
        int first = (number >> shift << (shift + GROUP_BITS)) + (number & ((1 << shift) - 1));
        bool falls = run_bits < sort.length_bits && first >> run_bits & 1;
        Item *start = items + item_slot(first + (falls ? (GROUP - 1) << shift : 0));
        int direction = falls ? -1 : 1;
        Item group[GROUP];
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            group[i] = start[direction * item_slot(i << shift)];
        work(group);
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            start[direction * item_slot(i << shift)] = group[i];
    }
    __syncthreads();
}

template <typename Item> DEVICE_INLINE void items_sort(const SortArguments &sort, Item *items) {
    groups_visit(sort, items, GROUP_BITS, 0, [](Item(&group)[GROUP]) {
        group_merge<2>(group);
        group_merge<4, 1>(group);
        group_merge<8, 2, 1>(group);
        group_merge<16, 4, 2, 1>(group);
    });
#pragma unroll 1
    for (int run_bits = GROUP_BITS + 1; run_bits <= sort.length_bits; run_bits++)
#pragma unroll 1
        for (int left = run_bits; left > 0;) {
            int steps = (left - 1) % GROUP_BITS + 1;
            groups_visit(sort, items, run_bits, left - GROUP_BITS, [=](Item(&group)[GROUP]) {
                group_step<8>(group);
                if (steps > 1)
                    group_step<4>(group);
                if (steps > 2)
                    group_step<2>(group);
                if (steps > 3)
                    group_step<1>(group);
            });
            left -= steps;
        }
}

// Once a key is stored, its item has room for the rank of the voxel whose place is the item's own.
template <typename Item>
DEVICE_INLINE void ranked_store(const SortArguments &sort, const Cell &cell, Item *items) {
    using Key = typename Item::Key;
    const CellView &target = sort.tail.views[VIEW_TARGET];
    const KeyOrder &order = sort.order.keys;
    char *corner = cell_address(target, cell);
    auto item = [&](int line, int place) -> Item & {
        return items[item_slot((line << sort.length_bits) + place)];
    };
    auto store = [&](int line, int place, int half, Key bits) {
        int index = half * sort.length + place - sort.first;
        if (line < cell.extent[LANE] && place < sort.length && index >= 0 &&
            index < cell.extent[LINE])
            global_store(corner + line * target.stride[LANE] + index * target.stride[LINE], bits);
    };
    items_visit(
        sort, true, [&](int line, int rank) { return item(line, rank).key(); },
        [&](int line, int rank, Key key) {
            store(line, rank, 0,
                  key ^ (Key)(key & (Key)order.sign ? order.positive : order.negative));
        });
    __syncthreads();
    items_visit(
        sort, true, [&](int line, int rank) { return (int)item(line, rank).place; },
        [&](int line, int rank, int place) { item(line, place).bits = rank; });
    __syncthreads();
    items_visit(
        sort, true, [&](int line, int place) { return item(line, place).bits; },
        [&](int line, int place, Key rank) { store(line, place, 1, rank); });
}

template <typename Word>
DEVICE_INLINE void median_store(const Tail &tail, const Cell &cell, int line, double median,
                                LossCounts &losses) {
    Fragment<Word, 1, 1> fragment = {{word_of((RealOf<Word>)median)}, 1};
    fragment_finish(fragment, tail, cell, line, 0, 0, losses);
}

template <typename Item>
DEVICE_INLINE void medians_store(const SortArguments &sort, const Cell &cell, const Item *items,
                                 LossCounts &losses) {
#pragma unroll 1
    for (int line = threadIdx.x; line < cell.extent[LANE]; line += THREADS) {
        auto key = [&](int rank) {
            return items[item_slot((line << sort.length_bits) + rank)].key();
        };
        double median = sorted_median(sort.tail.views[VIEW_SOURCE].type, key((sort.length - 1) / 2),
                                      key(sort.length / 2), key(sort.length - 1));
        if (sort.tail.is_wide)
            median_store<uint64_t>(sort.tail, cell, line, median, losses);
        else
            median_store<uint32_t>(sort.tail, cell, line, median, losses);
    }
}

template <typename Item>
static __global__ void __launch_bounds__(THREADS, resident_blocks<typename Item::Key>(3))
    sort_run(const __grid_constant__ SortArguments sort, Counters *counters) {
    Item *items = shared_array<Item>();
    Cell cell = grid_cell(sort.grid, blockIdx.x);
    items_load(sort, cell, items);
    __syncthreads();
    items_sort(sort, items);
    LossCounts losses = {};
    if (sort.finds_median)
        medians_store(sort, cell, items, losses);
    else
        ranked_store(sort, cell, items);
    losses_report(losses, counters);
}

// The axis other than the sorted one along which the source's voxels are nearest to each other.
static int lane_axis_choose(const Kernel *kernel) {
    int sorted = kernel->recipe.sort.axis, nearest = (sorted + 1) % AXES;
    const View *source = &kernel->source;
    for (int axis = 0; axis < AXES; axis++)
        if (axis != sorted && kernel->target.box.count[axis] > 1 &&
            (kernel->target.box.count[nearest] == 1 ||
             llabs(source->stride[axis]) < llabs(source->stride[nearest])))
            nearest = axis;
    return nearest;
}

template <typename Item> static bool launch_items(const Kernel *kernel, Launch *launch) {
    const Sort *recipe = &kernel->recipe.sort;
    const View *source = &kernel->source;
    int lane_axis = lane_axis_choose(kernel);
    SortArguments sort = {};
    sort.order = sort_order(source->type);
    sort.finds_median = recipe->result == SORT_MEDIAN;
    sort.reads_along_lines = llabs(source->stride[recipe->axis]) < llabs(source->stride[lane_axis]);
    sort.length = (int)recipe->length;
    sort.first = (int)kernel->target.box.start[recipe->axis];
    sort.length_bits = GROUP_BITS;
    while (1 << sort.length_bits < sort.length)
        sort.length_bits++;
    auto bytes = [&](int lines_bits) {
        return item_slot(1 << (sort.length_bits + lines_bits)) * (int)sizeof(Item);
    };
    while (1 << (sort.length_bits + sort.lines_bits) < USUAL_ITEMS &&
           1 << sort.lines_bits < kernel->target.box.count[lane_axis] &&
           bytes(sort.lines_bits + 1) <= launch->shared_limit)
        sort.lines_bits++;
    return bytes(sort.lines_bits) <= launch->shared_limit &&
           sort_cells_make(kernel, lane_axis, 1 << sort.lines_bits, &sort.grid, &sort.tail) &&
           launch_set(launch, sort_run<Item>, sort, sort.grid.total, bytes(sort.lines_bits));
}

bool launch_sort(const Kernel *kernel, Launch *launch) {
    const Recipe *recipe = &kernel->recipe;
    if (recipe->primitive != PRIMITIVE_SORT || recipe->sort.result == SORT_UNDONE ||
        recipe->sort.length > MAX_SORTED_LENGTH)
        return false;
    int size = dtype_size(kernel->source.type);
    return size == 8   ? launch_items<LongItem>(kernel, launch)
           : size == 4 ? launch_items<ShortItem<uint32_t, uint64_t>>(kernel, launch)
                       : launch_items<ShortItem<uint16_t, uint32_t>>(kernel, launch);
}
