// Reads a view as the vectors of an aligned target need it, whatever its alignment and direction.
// Each is cut from the one or two aligned vectors that hold it.
#pragma once

#include "kernels/cuda/vector.cuh"

enum { STREAM_LINES = 2 };

struct Stream {
    Walk walk;
    bool reverses;
    uint32_t byte_order; // Within a word, as __byte_perm() takes it.
};

// Cells of one vector by STREAM_LINES. False unless all views run along the target's vectors.
static inline bool stream_grid(const Frame *frame, Grid *grid) {
    int size = dtype_size(frame->type[VIEW_TARGET]);
    for (int view = VIEW_SOURCE; view < frame->view_count; view++)
        if (frame->type[view] != frame->type[VIEW_TARGET] ||
            llabs(frame->axes[LANE].stride[view]) != size)
            return false;
    const int extent[CELL_AXES] = {VECTOR_BYTES / size, STREAM_LINES, 1};
    return target_takes_vectors(frame) && grid_make(frame, extent, grid);
}

static inline Stream stream_make(const Frame *frame, const Grid *grid, int view) {
    Walk walk = walk_make(frame, grid, view);
    bool reverses = walk.stride[LANE] < 0;
    return {walk, reverses,
            !reverses || walk.size >= 4 ? 0x3210U
            : walk.size == 2            ? 0x1032U
                                        : 0x0123U};
}

// What a thread has asked memory for.
struct Fetched {
    uint4 pair[STREAM_LINES][2];
    int skip[STREAM_LINES];
};

DEVICE_INLINE Fetched stream_fetch(const Stream &stream, const Cell &cell) {
    int size = stream.walk.size, bytes = cell.extent[LANE] * size;
    // Only vectors that hold a wanted byte are read: those from `first` to `end`, counted from the
    // lowest address.
    int first = stream.reverses ? VECTOR_BYTES - bytes : 0, end = first + bytes;
    const char *lowest = walk_cell(stream.walk, cell) - (stream.reverses ? VECTOR_BYTES - size : 0);
    Fetched fetched = {};
#pragma unroll
    for (int line = 0; line < STREAM_LINES; line++, lowest += stream.walk.stride[LINE]) {
        int skip = fetched.skip[line] = (int)((uintptr_t)lowest % VECTOR_BYTES);
        if (line < cell.extent[LINE] && skip + first < VECTOR_BYTES)
            fetched.pair[line][0] = global_load<uint4>(lowest - skip);
        if (line < cell.extent[LINE] && skip + end > VECTOR_BYTES)
            fetched.pair[line][1] = global_load<uint4>(lowest - skip + VECTOR_BYTES);
    }
    return fetched;
}

// The 16 bytes that start `skip` bytes into a pair of vectors. Registers cannot be indexed, so the
// words move by two places and then by one.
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

DEVICE_INLINE void stream_vector(const Stream &stream, const Fetched &fetched, int line,
                                 uint32_t (&word)[VECTOR_WORDS]) {
    vector_cut(fetched.pair[line], fetched.skip[line], stream.byte_order, word);
    if (stream.reverses)
        vector_reverse_words(word, stream.walk.size);
}
