#include "src/steps/packing.h"

#include "src/steps/chunk_layers.h"
#include "src/steps/interval.h"

#include <stdlib.h>

// A table may come back to a chunk that it has left, as a roll does. The chunk is read again for
// that, which keeps the boxes small, as long as no more than one in this many is.
enum { LAYERS_A_RETURN = 8 };

// A take's table on its way to being packed.
typedef struct {
    const int64_t *indices;
    int64_t count;
    ChunkLayers layers;
    int64_t *places; // The new table. At first it holds the number of each entry's cell.
    int64_t cells;
} Packing;

static int64_t layer_of(const ChunkLayers *layers, int64_t index) {
    return (index + layers->phase) / layers->depth;
}

static int64_t entry_layer(const Packing *packing, int64_t entry) {
    return layer_of(&packing->layers, packing->indices[entry]);
}

// The range of the steps, in layers, from each entry of the table to the next. It includes zero.
static Interval table_steps(const Packing *packing) {
    Interval steps = {0, 0};
    for (int64_t i = 1, before = entry_layer(packing, 0); i < packing->count; i++) {
        int64_t layer = entry_layer(packing, i);
        steps = interval_with(steps, layer - before);
        before = layer;
    }
    return steps;
}

static int compare_indices(const void *one, const void *other) {
    int64_t a = *(const int64_t *)one, b = *(const int64_t *)other;
    return (a > b) - (a < b);
}

// Returns how many different values there are, and leaves those at the front in ascending order.
static int64_t sort_unique(int64_t *values, int64_t count) {
    qsort(values, (size_t)count, sizeof *values, compare_indices);
    int64_t unique = 1;
    for (int64_t i = 1; i < count; i++)
        if (values[i] != values[unique - 1])
            values[unique++] = values[i];
    return unique;
}

// Gives each of the layers in `used` one cell, in the order in which the table comes to them.
static bool share_cells(Packing *packing, const int64_t *used, int64_t used_count, Arena *arena,
                        Error *error) {
    int64_t *ends = arena_new(arena, (size_t)used_count, sizeof *ends, error); // A cell, plus 1.
    packing->cells = 0;
    for (int64_t i = 0; ends && i < packing->count; i++) {
        int64_t layer = entry_layer(packing, i);
        const int64_t *at = bsearch(&layer, used, (size_t)used_count, sizeof *at, compare_indices);
        if (ends[at - used] == 0)
            ends[at - used] = ++packing->cells;
        packing->places[i] = ends[at - used] - 1;
    }
    return ends != NULL;
}

// Gives each visit of the table to a layer a cell of its own.
static void number_visits(Packing *packing) {
    for (int64_t i = 0, before = -1; i < packing->count; i++) {
        int64_t layer = entry_layer(packing, i);
        packing->cells += layer != before;
        packing->places[i] = packing->cells - 1;
        before = layer;
    }
}

// If the table comes back to its layers too often, all visits to a layer must share one cell.
static bool limit_returns(Packing *packing, Error *error) {
    Arena arena = {0};
    int64_t *visited = arena_new(&arena, (size_t)packing->cells, sizeof *visited, error);
    if (!visited)
        return false;
    for (int64_t i = 0; i < packing->count; i++)
        visited[packing->places[i]] = entry_layer(packing, i);
    int64_t used = sort_unique(visited, packing->cells);
    bool ok = packing->cells - used <= used / LAYERS_A_RETURN ||
              share_cells(packing, visited, used, &arena, error);
    arena_free(&arena);
    return ok;
}

// A cell stays within its layer. All cells have the same width, so that the packed axis has a
// regular grid of chunks for the planner to fit its blocks to.
static bool place_cells(const Packing *packing, Arena *arena, Picks *picks, Error *error) {
    const ChunkLayers *layers = &packing->layers;
    int64_t *places = packing->places, width = 1;
    int64_t *starts = arena_new(arena, (size_t)packing->cells, sizeof *starts, error);
    if (!starts)
        return false;
    for (int64_t cell = 0; cell < packing->cells; cell++)
        starts[cell] = INT64_MAX;
    for (int64_t i = 0; i < packing->count; i++)
        starts[places[i]] = min_i64(starts[places[i]], packing->indices[i]);
    for (int64_t i = 0; i < packing->count; i++)
        width = max_i64(width, packing->indices[i] - starts[places[i]] + 1);
    for (int64_t cell = 0; cell < packing->cells; cell++) {
        int64_t end = (layer_of(layers, starts[cell]) + 1) * layers->depth - layers->phase;
        starts[cell] = min_i64(starts[cell], end - width);
    }
    for (int64_t i = 0; i < packing->count; i++)
        places[i] = places[i] * width + packing->indices[i] - starts[places[i]];
    *picks = (Picks){.cells = packing->cells, .width = width, .starts = starts};
    return true;
}

static Picks place_range(const Packing *packing) {
    Interval all = {packing->indices[0], packing->indices[0]};
    for (int64_t i = 0; i < packing->count; i++)
        all = interval_with(all, packing->indices[i]);
    for (int64_t i = 0; i < packing->count; i++)
        packing->places[i] = packing->indices[i] - all.first;
    return picks_range(all.first, all.last - all.first + 1);
}

bool take_pack(Graph *graph, const int *users, const Stage *take, int axis, Picks *picks,
               Error *error) {
    Node *table = &graph->nodes[take->input[INPUT_INDICES].node];
    Packing packing = {.indices = table->table,
                       .count = table->shape.length[LAST_AXIS],
                       .layers = link_layers(graph, users, &take->input[INPUT_SOURCE], axis)};
    packing.places = arena_new(&graph->arena, (size_t)packing.count, sizeof(int64_t), error);
    if (!packing.places)
        return false;
    table->table = packing.places;
    Interval steps = table_steps(&packing);
    // Packing gains nothing if the table walks through neighbouring layers in one direction.
    if (packing.layers.is_blocked || steps.last - steps.first <= 1) {
        *picks = place_range(&packing);
        return true;
    }
    number_visits(&packing);
    bool may_return = steps.first < 0 && steps.last > 0;
    return (!may_return || limit_returns(&packing, error)) &&
           place_cells(&packing, &graph->arena, picks, error);
}
