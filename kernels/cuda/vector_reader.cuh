// Reads a view in vectors of 16 bytes that match the aligned vectors of the target, for the `move`
// and `packed` paths. The view may be misaligned or reversed. Each vector is cut, in registers,
// from the one or two aligned vectors that hold its bytes.
#pragma once

#include "kernels/cuda/vector.cuh"

// A thread reads a vector from each of this many lines, so that several loads are in flight at
// once.
enum { READER_LINES = 2 };

struct VectorReader {
    CellView view;
    bool reverses;
    uint32_t byte_order; // Within a word, as __byte_perm() takes it.
};

// Makes cells of one vector by READER_LINES, on the host. Returns false unless the target's rows
// are aligned, and all views have its type and are contiguous along them.
static inline bool reader_grid(const Frame *frame, CellGrid *grid) {
    int size = dtype_size(frame->type[VIEW_TARGET]);
    for (int view = VIEW_SOURCE; view < frame->view_count; view++)
        if (frame->type[view] != frame->type[VIEW_TARGET] ||
            llabs(frame->axes[LANE].stride[view]) != size)
            return false;
    const int extent[CELL_AXES] = {VECTOR_BYTES / size, READER_LINES, 1};
    return target_takes_vectors(frame) && grid_make(frame, extent, grid);
}

static inline VectorReader reader_make(const Frame *frame, const CellGrid *grid, int which) {
    CellView view = cell_view_make(frame, grid, which);
    bool reverses = view.stride[LANE] < 0;
    return {view, reverses,
            !reverses || view.size >= 4 ? 0x3210U
            : view.size == 2            ? 0x1032U
                                        : 0x0123U};
}

// The aligned vectors that a thread has loaded, and how many bytes of each pair precede its own.
struct Fetched {
    uint4 pair[READER_LINES][2];
    int skip[READER_LINES];
};

DEVICE_INLINE Fetched reader_fetch(const VectorReader &reader, const Cell &cell) {
    int size = reader.view.size, bytes = cell.extent[LANE] * size;
    // Only vectors that hold a wanted byte are read: those from `first` to `end`, counted from the
    // lowest address.
    int first = reader.reverses ? VECTOR_BYTES - bytes : 0, end = first + bytes;
    const char *lowest =
        cell_address(reader.view, cell) - (reader.reverses ? VECTOR_BYTES - size : 0);
    Fetched fetched = {};
#pragma unroll
    for (int line = 0; line < READER_LINES; line++, lowest += reader.view.stride[LINE]) {
        int skip = fetched.skip[line] = (int)((uintptr_t)lowest % VECTOR_BYTES);
        if (line < cell.extent[LINE] && skip + first < VECTOR_BYTES)
            fetched.pair[line][0] = global_load<uint4>(lowest - skip);
        if (line < cell.extent[LINE] && skip + end > VECTOR_BYTES)
            fetched.pair[line][1] = global_load<uint4>(lowest - skip + VECTOR_BYTES);
    }
    return fetched;
}

// Takes the 16 bytes that start `skip` bytes into a pair of vectors. Registers cannot be indexed by
// a variable, so the words are shifted by two places or none, then by one or none, and last by
// bytes.
DEVICE_INLINE void vector_cut(const uint4 (&pair)[2], uint32_t skip, uint32_t byte_order,
                              uint32_t (&word)[VECTOR_WORDS]) {
    uint32_t from[] = {pair[0].x, pair[0].y, pair[0].z, pair[0].w,
                       pair[1].x, pair[1].y, pair[1].z, pair[1].w};
#pragma unroll
    for (int i = 0; i < 6; i++)
        from[i] = skip & 8 ? from[i + 2] : from[i];
#pragma unroll
    for (int i = 0; i < 5; i++)
        from[i] = skip & 4 ? from[i + 1] : from[i];
#pragma unroll
    for (int i = 0; i < VECTOR_WORDS; i++)
        word[i] = __byte_perm(from[i], from[i + 1], byte_order + 0x1111 * (skip & 3));
}

DEVICE_INLINE void vector_reverse_words(uint32_t (&word)[VECTOR_WORDS], int size) {
    uint32_t a = word[0], b = word[1], c = word[2], d = word[3];
    word[0] = size == 8 ? c : d;
    word[1] = size == 8 ? d : c;
    word[2] = size == 8 ? a : b;
    word[3] = size == 8 ? b : a;
}

DEVICE_INLINE void reader_vector(const VectorReader &reader, const Fetched &fetched, int line,
                                 uint32_t (&word)[VECTOR_WORDS]) {
    vector_cut(fetched.pair[line], fetched.skip[line], reader.byte_order, word);
    if (reader.reverses)
        vector_reverse_words(word, reader.view.size);
}
