// The search halves the whole volume, each time along the axis where that costs least, and then
// improves the best shape on that path by trading length between axes.
#include "src/plan/blocks.h"

#include "src/plan/strips.h"
#include "src/plan/tuning.h"

#include <math.h>
#include <string.h>

enum { MAX_ROUNDS = 8, SEEN_SIZE = 512 };

// The path ends once its shapes cost this much more than the best.
#define PATH_END_RATIO 1.5

// What a shape must gain to displace one found earlier, which is cut along slower axes.
#define LEAST_GAIN 0.002

typedef struct {
    const Planner *planner;
    Pass *pass;
    int64_t unit[AXES];  // Every length is a multiple of this, or the whole.
    int64_t grain[AXES]; // A multiple of the unit that suits the input's chunks.
    Choice best;
    uint64_t seen[SEEN_SIZE]; // Hashes of some shapes that were priced.
} Search;

Footprint pass_set_block(const Planner *planner, Pass *pass, const int64_t block[AXES]) {
    memcpy(pass->block, block, sizeof pass->block);
    pass->block_count = box_tile_count(&pass->whole, pass->block);
    pass_bound_extents(planner, pass);
    pass_choose_strips(planner, pass);
    return pass_footprint(planner, pass);
}

static void pass_unit(const Planner *planner, const Pass *pass, int64_t unit[AXES]) {
    const Storage *storage = &planner->graph->storage;
    for (int axis = 0; axis < AXES; axis++)
        unit[axis] = pass->kind == PASS_OUTPUT && storage->chunked ? storage->chunk[axis] : 1;
}

Footprint pass_least_footprint(const Planner *planner, Pass *pass) {
    int64_t unit[AXES];
    pass_unit(planner, pass, unit);
    return pass_set_block(planner, pass, unit);
}

static Cost search_price(Search *search, const int64_t block[AXES], const Footprint *footprint) {
    Cost cost = pass_cost(search->planner, search->pass, footprint);
    if (cost.slots > 0 && cost.seconds < search->best.cost.seconds * (1 - LEAST_GAIN)) {
        memcpy(search->best.block, block, sizeof search->best.block);
        search->best.cost = cost;
    }
    return cost;
}

static bool search_has_seen(Search *search, const int64_t block[AXES]) {
    uint64_t hash = 0;
    for (int axis = 0; axis < AXES; axis++)
        hash = (hash + (uint64_t)block[axis]) * UINT64_C(0x9e3779b97f4a7c15);
    uint64_t *entry = &search->seen[(hash >> 40) % SEEN_SIZE];
    bool is_seen = *entry == hash;
    *entry = hash;
    return is_seen;
}

static void search_try(Search *search, const int64_t block[AXES]) {
    if (search_has_seen(search, block))
        return;
    Footprint footprint = pass_set_block(search->planner, search->pass, block);
    if (footprint_slots(&footprint, search->planner->resources, 1) > 0)
        search_price(search, block, &footprint);
}

// The length, in whole `unit`s, that cuts an axis most evenly into pieces of about `wanted`.
static int64_t even_length(int64_t length, double wanted, int64_t unit) {
    int64_t units = divide_up(length, unit);
    double pieces = round((double)units * (double)unit / fmax(wanted, (double)unit));
    return min_i64(length, divide_up(units, max_i64(1, (int64_t)pieces)) * unit);
}

static int64_t search_length(const Search *search, int axis, double wanted) {
    bool fills_grain = wanted > 0.7 * (double)search->grain[axis];
    return even_length(search->pass->whole.count[axis], wanted,
                       fills_grain ? search->grain[axis] : search->unit[axis]);
}

static int64_t search_halve(const Search *search, int axis, int64_t length) {
    int64_t half = search_length(search, axis, (double)length / 2);
    return half < length ? half : round_up(divide_up(length, 2), search->unit[axis]);
}

// Returns the cost of the new shape, which is infinite if there is none.
static Cost search_halve_cheapest(Search *search, int64_t block[AXES]) {
    Cost cheapest = {.seconds = INFINITY};
    int64_t chosen[AXES];
    memcpy(chosen, block, sizeof chosen);
    for (int axis = 0; axis < AXES; axis++) {
        if (block[axis] <= search->unit[axis])
            continue;
        int64_t half[AXES];
        memcpy(half, block, sizeof half);
        half[axis] = search_halve(search, axis, block[axis]);
        Footprint footprint = pass_set_block(search->planner, search->pass, half);
        Cost cost = search_price(search, half, &footprint);
        if (cost.seconds < cheapest.seconds * (1 - LEAST_GAIN)) {
            cheapest = cost;
            memcpy(chosen, half, sizeof chosen);
        }
    }
    memcpy(block, chosen, sizeof chosen);
    return cheapest;
}

static void search_descend(Search *search) {
    int64_t block[AXES];
    memcpy(block, search->pass->whole.count, sizeof block);
    search_try(search, block);
    for (;;) {
        double seconds = search_halve_cheapest(search, block).seconds;
        if (isinf(seconds) || seconds > PATH_END_RATIO * search->best.cost.seconds)
            return;
    }
}

// Tries one new length, alone and with each other axis making up for it.
static void search_trade(Search *search, const int64_t from[AXES], int axis, int64_t length) {
    if (length == from[axis])
        return;
    int64_t block[AXES];
    memcpy(block, from, sizeof block);
    block[axis] = length;
    search_try(search, block);
    for (int other = 0; other < AXES; other++) {
        if (other == axis || search->pass->whole.count[other] == 1)
            continue;
        double wanted = (double)from[other] * (double)from[axis] / (double)length;
        block[other] = search_length(search, other, wanted);
        search_try(search, block);
        block[other] = from[other];
    }
}

// The length nearest `length` that gives a block count which the ranks share equally.
static int64_t search_shared_length(const Search *search, const int64_t block[AXES], int axis) {
    const Box *whole = &search->pass->whole;
    int64_t across = divide_up(whole->count[axis], block[axis]);
    int64_t count = box_tile_count(whole, block);
    int64_t pieces = divide_up(round_up(count, search->planner->resources->ranks), count / across);
    return min_i64(whole->count[axis],
                   round_up(divide_up(whole->count[axis], pieces), search->unit[axis]));
}

static void search_vary_axis(Search *search, int axis) {
    static const double factors[] = {0.25, 0.5, 0.8, 1.25, 2, 4};
    int64_t from[AXES];
    memcpy(from, search->best.block, sizeof from);
    for (int i = 0; i < COUNT_OF(factors); i++)
        search_trade(search, from, axis,
                     search_length(search, axis, (double)from[axis] * factors[i]));
    search_trade(search, from, axis, search->pass->whole.count[axis]);
    search_trade(search, from, axis, search->unit[axis]);
    search_trade(search, from, axis, search_shared_length(search, from, axis));
}

static void search_refine(Search *search) {
    double before = INFINITY;
    for (int round = 0; round < MAX_ROUNDS && search->best.cost.seconds < before; round++) {
        before = search->best.cost.seconds;
        for (int axis = 0; axis < AXES; axis++)
            if (search->pass->whole.count[axis] > search->unit[axis])
                search_vary_axis(search, axis);
    }
}

static bool choose_whole_if_small(const Planner *planner, Pass *pass, Choice *choice) {
    Footprint footprint = pass_set_block(planner, pass, pass->whole.count);
    bool is_small = footprint.slot_host <= SMALL_PASS_BYTES || planner->resources->wants_one_block;
    if (planner->resources->ranks > 1 || !is_small ||
        footprint_slots(&footprint, planner->resources, 1) == 0)
        return false;
    *choice = (Choice){.cost = pass_cost(planner, pass, &footprint), .is_small = true};
    memcpy(choice->block, pass->block, sizeof choice->block);
    return true;
}

Choice pass_choose_block(const Planner *planner, Pass *pass) {
    Search search = {.planner = planner, .pass = pass, .best.cost.seconds = INFINITY};
    Footprint least = pass_least_footprint(planner, pass);
    if (footprint_slots(&least, planner->resources, 1) == 0 ||
        choose_whole_if_small(planner, pass, &search.best))
        return search.best;
    pass_unit(planner, pass, search.unit);
    pass_grain(planner, pass, search.grain);
    for (int axis = 0; axis < AXES; axis++)
        search.grain[axis] = round_up(search.grain[axis], search.unit[axis]);
    search_descend(&search);
    search_refine(&search);
    return search.best;
}
