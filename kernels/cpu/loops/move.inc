// The loops that copy bits between patches, as a part of loops.c. There is one each for rows that
// are straight, flipped, broadcast or of every second voxel, one for transposes, and a general one.

// A row of fewer voxels is not worth a vector loop.
enum { SHORT_ROW = 8 };

// A transpose prefetches this many columns ahead of the one that it is reading.
enum { COLUMNS_AHEAD = 16 };

SHARED_INLINE void move_row(int size, char *restrict to, int64_t to_step, const char *restrict from,
                            int64_t from_step, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        bits_store(to + i * to_step, size, bits_load(from + i * from_step, size));
}

SHARED_INLINE void move_rows(int size, Patch to, int64_t to_step, Patch from, int64_t from_step) {
    for (int64_t row = 0; row < to.rows; row++)
        move_row(size, to.data + row * to.pitch, to_step, from.data + row * from.pitch, from_step,
                 to.columns);
}

SHARED_INLINE Patch patch_transposed(Patch patch) {
    return (Patch){patch.data, patch.type, patch.rows, patch.columns, patch.pitch, patch.step};
}

SHARED_INLINE Patch patch_upside_down(Patch patch) {
    patch.data += (patch.rows - 1) * patch.pitch;
    patch.pitch = -patch.pitch;
    return patch;
}

#ifdef __SSE2__
#include "kernels/cpu/loops/transpose_x86.inc"
#else
enum { BLOCK_WIDTH = 16, BLOCK_HEIGHT = 16 };

SHARED_INLINE void transpose_block(int size, char *to, int64_t pitch, const char *from,
                                   int64_t step) {
    for (int64_t row = 0; row < BLOCK_HEIGHT / size; row++)
        move_row(size, to + row * pitch, size, from + row * size, step, BLOCK_WIDTH / size);
}
#endif

// A transpose reads short runs that are far apart, which the hardware's prefetcher does not
// foresee.
SHARED_INLINE void bytes_prefetch(const char *first, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(first + at);
    __builtin_prefetch(first + bytes - 1);
}

// Copies a patch with contiguous columns to one with contiguous rows, in small blocks. The last
// block in each direction is moved back to overlap the one before it, so that none is partial.
SHARED_INLINE void transpose(int size, Patch to, Patch from) {
    int64_t width = BLOCK_WIDTH / size, height = BLOCK_HEIGHT / size;
    for (int64_t x = 0; x < to.columns; x += width) {
        int64_t column = min_i64(x, to.columns - width);
        int64_t asked = x ? x + COLUMNS_AHEAD : 0;
        for (; asked < min_i64(x + width + COLUMNS_AHEAD, to.columns); asked++)
            bytes_prefetch(from.data + asked * from.step, to.rows * size);
        for (int64_t y = 0; y < to.rows; y += height) {
            int64_t row = min_i64(y, to.rows - height);
            transpose_block(size, to.data + row * to.pitch + column * size, to.pitch,
                            from.data + column * from.step + row * size, from.step);
        }
    }
}

SHARED_INLINE void move_sized(int size, Patch to, Patch from) {
    bool is_wide = to.step == size && to.columns >= SHORT_ROW;
    bool transposes = to.step == size && (from.pitch == size || from.pitch == -size) &&
                      to.columns * size >= BLOCK_WIDTH && to.rows * size >= BLOCK_HEIGHT;
    if (is_wide && from.step == size) {
        move_rows(size, to, size, from, size);
    } else if (is_wide && from.step == -size) {
        move_rows(size, to, size, from, -size);
    } else if (is_wide && from.step == 0) {
        move_rows(size, to, size, from, 0);
    } else if (is_wide && from.step == 2 * (int64_t)size) {
        move_rows(size, to, size, from, 2 * (int64_t)size);
    } else if (transposes) {
        transpose(size, from.pitch < 0 ? patch_upside_down(to) : to,
                  from.pitch < 0 ? patch_upside_down(from) : from);
    } else {
        if (to.columns < SHORT_ROW && to.rows > to.columns) {
            to = patch_transposed(to);
            from = patch_transposed(from);
        }
        move_rows(size, to, to.step, from, from.step);
    }
}

static void move(const Patch *to, const Patch *from) {
    SWITCH_SIZE(dtype_size(to->type), move_sized, *to, *from)
}
