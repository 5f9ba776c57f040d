#include "io/array/read/rows.h"

#include "io/codec/shuffle.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// A view as equal rows, each as long as its strides allow.
typedef struct {
    int64_t tile[AXES];
    int64_t count, length, stride;
} ViewRows;

static ViewRows view_rows(const View *view) {
    ViewRows rows = {.tile = {1, 1, 1, 1, 1, 1}, .length = 1, .stride = dtype_size(view->type)};
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        if (view->box.count[axis] == 1)
            continue;
        if (rows.length == 1)
            rows.stride = view->stride[axis];
        if (view->stride[axis] != rows.length * rows.stride)
            break;
        rows.tile[axis] = view->box.count[axis];
        rows.length *= view->box.count[axis];
    }
    rows.count = box_voxels(&view->box) / rows.length;
    return rows;
}

bool view_is_dense(const View *view) {
    ViewRows rows = view_rows(view);
    return rows.count == 1 && rows.stride == dtype_size(view->type);
}

// Two axes of a copy: rows lie along one in the target, and along the other in the origin.
typedef struct {
    int64_t rows, columns;
    int64_t to_row, to_column, from_column; // Strides. The origin's rows are one voxel apart.
} Transposition;

// A band of columns reads few enough cache lines of the origin that all stay until they are used
// up, even where their addresses are a power of two apart.
SHARED_INLINE void transpose_plane(char *to, const char *from, Transposition plane, int width) {
    enum { BAND = 8 };
    int64_t first = 0;
    for (; plane.to_column == width && first + BAND <= plane.columns; first += BAND)
        for (int64_t row = 0; row < plane.rows; row++) {
            char band[BAND * sizeof(uint64_t)];
            for (int64_t i = 0; i < BAND; i++)
                memcpy(band + i * width, from + (first + i) * plane.from_column + row * width,
                       (size_t)width);
            memcpy(to + row * plane.to_row + first * width, band, (size_t)BAND * (size_t)width);
        }
    for (; first < plane.columns; first++)
        for (int64_t row = 0; row < plane.rows; row++)
            memcpy(to + row * plane.to_row + first * plane.to_column,
                   from + first * plane.from_column + row * width, (size_t)width);
}

static void transpose_any_plane(char *to, const char *from, Transposition plane, int width) {
    switch (width) {
    case 1: transpose_plane(to, from, plane, 1); break;
    case 2: transpose_plane(to, from, plane, 2); break;
    case 4: transpose_plane(to, from, plane, 4); break;
    default: transpose_plane(to, from, plane, 8); break;
    }
}

// A cubic chunk lands in its block as thousands of short rows that lie far apart. An ordinary store
// first fetches its cache line, and the processor cannot foresee these. Non-temporal stores of
// whole lines fetch nothing, which saves a quarter of the time to read 64^3 chunks of Blosc-zstd.
// Returns false, and copies nothing, if the views are not of that kind.
static bool stream_short_rows(const View *to, const View *from) {
#ifdef __SSE2__
    enum { LINE = 64, LONGEST_ROW = 8 * LINE, FEWEST_ROWS = 1024 };
    const int64_t *count = to->box.count, width = dtype_size(to->type);
    int64_t row_bytes = count[LAST_AXIS] * width, addresses = (int64_t)(uintptr_t)to->data;
    for (int axis = 0; axis < LAST_AXIS; axis++)
        addresses |= count[axis] > 1 ? to->stride[axis] : 0;
    if ((addresses | row_bytes) % LINE != 0 || row_bytes > LONGEST_ROW ||
        to->stride[LAST_AXIS] != width || from->stride[LAST_AXIS] != width ||
        view_rows(to).count < FEWEST_ROWS)
        return false;

    const int down = LAST_AXIS - 1;
    const int64_t plane[AXES] = {1, 1, 1, 1, count[down], count[LAST_AXIS]};
    Box at = to->box;
    do {
        char *target = view_at(to, at.start);
        const char *origin = view_at(from, at.start);
        for (int64_t row = 0; row < plane[down]; row++)
            for (int64_t i = 0; i < row_bytes; i += sizeof(__m128i))
                _mm_stream_si128(
                    (__m128i *)(target + row * to->stride[down] + i),
                    _mm_loadu_si128((const __m128i *)(origin + row * from->stride[down] + i)));
    } while (next_tile(&to->box, plane, at.start));
    _mm_sfence(); // Other threads may not see such stores otherwise.
    return true;
#else
    (void)to, (void)from;
    return false;
#endif
}

void view_gather(const View *to, const View *from) {
    const Box *box = &to->box;
    int width = dtype_size(to->type), across = LAST_AXIS, down = 0;
    while (across > 0 && box->count[across] == 1)
        across--;
    while (down < across && (box->count[down] == 1 || from->stride[down] != width))
        down++;
    if (down == across) {
        if (!stream_short_rows(to, from))
            view_copy(to, from, box);
        return;
    }
    Transposition plane = {box->count[down], box->count[across], to->stride[down],
                           to->stride[across], from->stride[across]};
    int64_t tile[AXES] = {1, 1, 1, 1, 1, 1};
    tile[down] = plane.rows;
    tile[across] = plane.columns;
    Box at = *box;
    do
        transpose_any_plane(view_at(to, at.start), view_at(from, at.start), plane, width);
    while (next_tile(box, tile, at.start));
}

void view_swap_bytes(const View *view) {
    ViewRows rows = view_rows(view);
    Box at = view->box;
    do
        swap_bytes(view_at(view, at.start), rows.length, dtype_size(view->type), rows.stride);
    while (next_tile(&view->box, rows.tile, at.start));
}

// A dense row is filled by doubling what has been filled so far.
static void fill_row(char *row, const ViewRows *rows, const char *value, int64_t width) {
    int64_t singly = rows->stride == width ? 1 : rows->length;
    for (int64_t i = 0; i < singly; i++)
        memcpy(row + i * rows->stride, value, (size_t)width);
    for (int64_t done = singly; done < rows->length; done *= 2)
        memcpy(row + done * width, row, (size_t)(min_i64(done, rows->length - done) * width));
}

// Dense rows after the first are copies of it.
void view_fill(const View *view, const char *value) {
    ViewRows rows = view_rows(view);
    int64_t width = dtype_size(view->type);
    fill_row(view->data, &rows, value, width);
    for (Box at = view->box; next_tile(&view->box, rows.tile, at.start);) {
        if (rows.stride == width)
            memcpy(view_at(view, at.start), view->data, (size_t)(rows.length * width));
        else
            fill_row(view_at(view, at.start), &rows, value, width);
    }
}
