#include "io/array/read/source.h"

#include "io/array/read/mosaic.h"
#include "io/codec/shuffle.h"
#include "io/file/open_files.h"

#include <string.h>

enum { FILL_TASK_BYTES = 4 << 20 };

Source *source_new(Catalog *catalog, Error *error) {
    Source *source = arena_new(&catalog->arena, 1, sizeof *source, error);
    if (!source)
        return NULL;
    *source = (Source){.older = catalog->newest_source,
                       .chunk = {1, 1, 1, 1, 1, 1},
                       .descriptor = -1,
                       .handle = H5I_INVALID_HID};
    catalog->newest_source = source;
    return source;
}

bool source_check_size(const Source *source, Error *error) {
    double bytes = dtype_size(source->type);
    for (int axis = 0; axis < AXES; axis++)
        bytes *= (double)max_i64(1, source->shape.length[axis]);
    return bytes <= 0x1p60 || error_refuse(error, "'%s' in '%s' is larger than the limit of 1 EiB",
                                           source->dataset, source->holder);
}

void catalog_close(Catalog *catalog) {
    for (Source *source = catalog->newest_source; source; source = source->older) {
        handles_close(source);
        mosaic_free(source->mosaic);
    }
    arena_free(&catalog->arena);
}

bool source_start(Source *source, const View *into, const Reading *reading, Error *error) {
    Box whole = shape_box(&source->shape);
    if (box_voxels(&into->box) == 0)
        return true;
    switch (source->kind) {
    case SOURCE_UNWRITTEN: return fill_start(source, into, reading, error);
    case SOURCE_CONTIGUOUS:
        return contiguous_start(source, &whole, source->offset, into, reading, error);
    case SOURCE_CHUNKED: return chunked_start(source, into, reading, error);
    case SOURCE_MOSAIC: return mosaic_start(source, into, reading, error);
    default: return library_read(source, into, reading, error);
    }
}

// A view as equal rows, each as long as its strides allow.
typedef struct {
    int64_t tile[AXES];
    int64_t count, length, stride;
} Rows;

static Rows view_rows(const View *view) {
    Rows rows = {.tile = {1, 1, 1, 1, 1, 1}, .length = 1, .stride = dtype_size(view->type)};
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

static char *row_start(const View *view, const Rows *rows, int64_t number) {
    Box row = box_tile(&view->box, rows->tile, number);
    return view_at(view, row.start);
}

bool view_is_dense(const View *view) {
    Rows rows = view_rows(view);
    return rows.count == 1 && rows.stride == dtype_size(view->type);
}

void view_swap_bytes(const View *view) {
    Rows rows = view_rows(view);
    for (int64_t i = 0; i < rows.count; i++)
        swap_bytes(row_start(view, &rows, i), rows.length, dtype_size(view->type), rows.stride);
}

typedef struct {
    View into;
    int64_t tile[AXES];
    char value[8];
} Filling;

static void fill_row(char *row, const Rows *rows, const char *value, int64_t width) {
    int64_t singly = rows->stride == width ? 1 : rows->length;
    for (int64_t i = 0; i < singly; i++)
        memcpy(row + i * rows->stride, value, (size_t)width);
    for (int64_t done = singly; done < rows->length; done *= 2)
        memcpy(row + done * width, row, (size_t)(min_i64(done, rows->length - done) * width));
}

static bool fill_tile(const void *context, int64_t index, Error *error) {
    (void)error;
    const Filling *filling = context;
    Box box = box_tile(&filling->into.box, filling->tile, index);
    View part = view_part(&filling->into, &box);
    Rows rows = view_rows(&part);
    for (int64_t i = 0; i < rows.count; i++)
        fill_row(row_start(&part, &rows, i), &rows, filling->value, dtype_size(part.type));
    return true;
}

bool fill_start(const Source *source, const View *into, const Reading *reading, Error *error) {
    Filling filling = {.into = *into};
    memcpy(filling.value, source->fill, sizeof filling.value);
    box_slab_tile(&into->box, FILL_TASK_BYTES / dtype_size(into->type), filling.tile);
    return pool_submit(reading->workers.pool, reading->group, fill_tile, &filling, sizeof filling,
                       box_tile_count(&into->box, filling.tile), error);
}
