// The `span` path finds medians along one axis, with the selection networks of span.cuh.
#include "kernels/cuda/median.cuh"
#include "kernels/cuda/span.cuh"

template <int ALONG> struct Span {
    static constexpr int AXIS = ALONG, BLOCKS = 3;
    static constexpr bool PAIRS = true;

    template <typename Read, typename Key>
    DEVICE_INLINE void select(const MedianCell &work, Read read_at, Key (&middle)[RUN]) {
        auto read = [&](int place) {
            return read_at(place * (AXIS == LANE ? 1 : work.step[LINE]));
        };
        span_select(read, work.size[AXIS], middle);
    }
};

bool launch_span(const Kernel *kernel, Launch *launch) {
    MedianCell work;
    if (!median_cell_make(kernel, launch->shared_limit, true, &work) ||
        work.median.replaces == REPLACES_MISSING)
        return false;
    int size = work.size[work.run_axis];
    int longest = work.tail.is_wide ? LONGEST_CORE<uint64_t> : LONGEST_CORE<uint32_t>;
    if (size != window_voxels(&kernel->recipe.window) || size - (RUN - 1) > longest)
        return false;
    return work.run_axis == LANE ? median_launch<Span<LANE>>(launch, work)
                                 : median_launch<Span<LINE>>(launch, work);
}
