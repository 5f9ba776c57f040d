#include "io/array/read/fill.h"

#include "io/array/read/rows.h"

enum { FILL_TASK_BYTES = 4 << 20 };

typedef struct {
    View into;
    int64_t tile[AXES]; // What one task fills.
    const char *value;
} Filling;

static bool fill_tile(const void *context, int64_t index, Error *error) {
    (void)error;
    const Filling *filling = context;
    Box box = box_tile(&filling->into.box, filling->tile, index);
    View part = view_part(&filling->into, &box);
    view_fill(&part, filling->value);
    return true;
}

bool fill_start(const Source *source, const View *into, const ReadCall *call, Error *error) {
    Filling filling = {.into = *into, .value = source->fill};
    box_slab_tile(&into->box, FILL_TASK_BYTES / dtype_size(into->type), filling.tile);
    return pool_submit(call->workers.pool, call->group, fill_tile, &filling, sizeof filling,
                       box_tile_count(&into->box, filling.tile), error);
}
