// The search halves the whole volume, each time along the axis where that costs least, and then
// improves the best shape on that path by trading length between axes. It may be given too
// little allowance to finish, so it tries any hints first, and always keeps the best shape so far.
#include "src/plan/blocks.h"

#include "src/plan/counting.h"
#include "src/plan/decoding.h"
#include "src/plan/encoding.h"
#include "src/plan/parts.h"
#include "src/plan/strips.h"
#include "src/plan/tuning.h"
#include "src/steps/grain.h"

#include <math.h>
#include <string.h>

// Refining goes over all axes at most MAX_ROUNDS times. SEEN_SIZE shapes are remembered, so that
// few are priced twice.
enum { MAX_ROUNDS = 8, SEEN_SIZE = 512 };

// A quick search takes few enough samples that its allowance pays for about this many shapes.
enum { QUICK_SHAPES = 64 };

// Halving ends once its shapes cost this many times the best so far.
#define PATH_END_RATIO 1.5

// The share of the cost that a shape must save to displace one found earlier. Earlier shapes are
// cut along slower axes, which gives longer runs in a file.
#define LEAST_GAIN 0.002

typedef struct {
    const Planner *planner;
    Pass *pass;
    const SearchEffort *effort;
    int64_t visits;
    int samples;         // Blocks that each shape is cache on.
    int64_t unit[AXES];  // Every length is a multiple of this, or the whole.
    int64_t grain[AXES]; // A multiple of the unit that suits the input's chunks.
    bool can_obey;       // The smallest block does not defy the choice of where codecs run.
    BlockChoice best;
    uint64_t seen[SEEN_SIZE]; // Hashes of some shapes that were cache.
} BlockSearch;

PassMemory pass_set_block(const Planner *planner, Pass *pass, const int64_t block[AXES]) {
    memcpy(pass->block, block, sizeof pass->block);
    pass->block_count = box_tile_count(&pass->whole, pass->block);
    pass->defies_choice = false;
    pass->encoding = (DeviceEncoding){0};
    pass->counting_bytes = 0;
    pass_clear_decoding(pass);
    pass_choose_parts(planner, pass);
    pass_choose_strips(planner, pass);
    pass_choose_encoding(planner, pass);
    pass_choose_decoding(planner, pass);
    pass_choose_counting(planner, pass);
    return pass_memory(planner, pass);
}

// The smallest block of a pass. The output's blocks must hold whole chunks, and whole bins of
// any by-product.
static void pass_unit(const Planner *planner, const Pass *pass, int64_t unit[AXES]) {
    const Storage *storage = &planner->graph->storage;
    for (int axis = 0; axis < AXES; axis++)
        unit[axis] = pass->kind == PASS_OUTPUT && storage->chunked ? storage->chunk[axis] : 1;
    for (int axis = 0; pass_has_by_product(pass) && axis < AXES; axis++) {
        int64_t factor = planner->graph->by_product->reduce.factor[axis];
        unit[axis] = min_i64(factor * grain_in_steps(unit[axis], factor), pass->whole.count[axis]);
    }
}

PassMemory pass_least_memory(const Planner *planner, Pass *pass) {
    int64_t unit[AXES];
    pass_unit(planner, pass, unit);
    return pass_set_block(planner, pass, unit);
}

static bool search_is_spent(const BlockSearch *search) {
    return search->visits >= search->effort->allowance;
}

static bool search_is_over(const BlockSearch *search) {
    return search_is_spent(search) && search->best.cost.slots > 0;
}

static PassMemory search_set_block(BlockSearch *search, const int64_t block[AXES]) {
    search->visits += search->pass->term_count;
    PassMemory memory = pass_set_block(search->planner, search->pass, block);
    search->pass->defies_choice &= search->can_obey;
    return memory;
}

static Cost search_price(BlockSearch *search, const int64_t block[AXES], const PassMemory *memory) {
    search->visits += pass_cost_visits(search->pass, search->samples);
    Cost cost = pass_cost(search->planner, search->pass, memory, search->samples);
    if (cost.slots > 0 && cost.seconds < search->best.cost.seconds * (1 - LEAST_GAIN)) {
        memcpy(search->best.block, block, sizeof search->best.block);
        search->best.cost = cost;
    }
    return cost;
}

static bool search_has_seen(BlockSearch *search, const int64_t block[AXES]) {
    uint64_t hash = 0;
    for (int axis = 0; axis < AXES; axis++)
        hash = (hash + (uint64_t)block[axis]) * UINT64_C(0x9e3779b97f4a7c15);
    uint64_t *entry = &search->seen[(hash >> 40) % SEEN_SIZE];
    bool is_seen = *entry == hash;
    *entry = hash;
    return is_seen;
}

static void search_try(BlockSearch *search, const int64_t block[AXES]) {
    if (search_is_over(search) || search_has_seen(search, block))
        return;
    PassMemory memory = search_set_block(search, block);
    if (pass_memory_slots(&memory, search->planner->resources, 1) > 0)
        search_price(search, block, &memory);
}

// The length, in whole `unit`s, that cuts an axis most evenly into pieces of about `wanted`.
static int64_t even_length(int64_t length, double wanted, int64_t unit) {
    int64_t units = divide_up(length, unit);
    double pieces = round((double)units * (double)unit / fmax(wanted, (double)unit));
    return min_i64(length, divide_up(units, max_i64(1, (int64_t)pieces)) * unit);
}

// A length near `wanted`. It is in whole grains, unless that would add more than about 40%.
static int64_t search_length(const BlockSearch *search, int axis, double wanted) {
    bool fills_grain = wanted > 0.7 * (double)search->grain[axis];
    return even_length(search->pass->whole.count[axis], wanted,
                       fills_grain ? search->grain[axis] : search->unit[axis]);
}

static int64_t search_halve(const BlockSearch *search, int axis, int64_t length) {
    int64_t half = search_length(search, axis, (double)length / 2);
    return half < length ? half : round_up(divide_up(length, 2), search->unit[axis]);
}

// Halves the block along the axis where that costs least, and returns the new shape's cost. It is
// infinite if the block cannot be cut.
static Cost search_halve_cheapest(BlockSearch *search, int64_t block[AXES]) {
    Cost cheapest = {.seconds = INFINITY};
    int64_t chosen[AXES];
    memcpy(chosen, block, sizeof chosen);
    for (int axis = 0; axis < AXES; axis++) {
        if (block[axis] <= search->unit[axis])
            continue;
        int64_t half[AXES];
        memcpy(half, block, sizeof half);
        half[axis] = search_halve(search, axis, block[axis]);
        PassMemory memory = search_set_block(search, half);
        Cost cost = search_price(search, half, &memory);
        if (cost.seconds < cheapest.seconds * (1 - LEAST_GAIN)) {
            cheapest = cost;
            memcpy(chosen, half, sizeof chosen);
        }
    }
    memcpy(block, chosen, sizeof chosen);
    return cheapest;
}

static void search_descend(BlockSearch *search) {
    int64_t block[AXES];
    memcpy(block, search->pass->whole.count, sizeof block);
    search_try(search, block);
    while (!search_is_spent(search)) {
        double seconds = search_halve_cheapest(search, block).seconds;
        if (isinf(seconds) || seconds > PATH_END_RATIO * search->best.cost.seconds)
            return;
    }
}

// A hint may come from a pass of another shape, or with another unit.
static void search_adapt_hint(const BlockSearch *search, const BlockChoice *hint,
                              int64_t block[AXES]) {
    for (int axis = 0; axis < AXES; axis++)
        block[axis] = min_i64(search->pass->whole.count[axis],
                              round_up(max_i64(1, hint->block[axis]), search->unit[axis]));
}

static void search_try_hints(BlockSearch *search) {
    for (int i = 0; i < MAX_HINTS; i++) {
        if (!search->effort->hints[i])
            continue;
        int64_t block[AXES];
        search_adapt_hint(search, search->effort->hints[i], block);
        search_try(search, block);
    }
}

// The axis that holds the most grains of those that can be cut, or -1 if none can.
static int search_longest_axis(const BlockSearch *search, const int64_t block[AXES]) {
    int longest = -1;
    double most = 0;
    for (int axis = 0; axis < AXES; axis++) {
        double grains = (double)block[axis] / (double)search->grain[axis];
        if (block[axis] > search->unit[axis] && grains > most) {
            longest = axis;
            most = grains;
        }
    }
    return longest;
}

// For when the allowance ran out before any shape fitted. It prices only the first shape that
// does. One always does, since the search is begun only if a single unit fits.
static void search_shrink_to_fit(BlockSearch *search) {
    int64_t block[AXES];
    memcpy(block, search->pass->whole.count, sizeof block);
    if (search->effort->hints[0])
        search_adapt_hint(search, search->effort->hints[0], block);
    for (int axis;
         search->best.cost.slots == 0 && (axis = search_longest_axis(search, block)) >= 0;) {
        block[axis] = search_halve(search, axis, block[axis]);
        PassMemory memory = search_set_block(search, block);
        if (pass_memory_slots(&memory, search->planner->resources, 1) > 0)
            search_price(search, block, &memory);
    }
}

// Tries one new length, alone and with each other axis making up for it.
static void search_trade(BlockSearch *search, const int64_t from[AXES], int axis, int64_t length) {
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
static int64_t search_shared_length(const BlockSearch *search, const int64_t block[AXES],
                                    int axis) {
    const Box *whole = &search->pass->whole;
    int64_t across = divide_up(whole->count[axis], block[axis]);
    int64_t count = box_tile_count(whole, block);
    int64_t pieces = divide_up(round_up(count, search->planner->resources->ranks), count / across);
    return min_i64(whole->count[axis],
                   round_up(divide_up(whole->count[axis], pieces), search->unit[axis]));
}

static void search_vary_axis(BlockSearch *search, int axis) {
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

static void search_refine(BlockSearch *search) {
    double before = INFINITY;
    for (int round = 0; round < MAX_ROUNDS && search->best.cost.seconds < before; round++) {
        before = search->best.cost.seconds;
        for (int axis = 0; axis < AXES; axis++)
            if (search->pass->whole.count[axis] > search->unit[axis] && !search_is_spent(search))
                search_vary_axis(search, axis);
    }
}

static bool search_take_whole_if_small(BlockSearch *search) {
    const Resources *resources = search->planner->resources;
    PassMemory memory = search_set_block(search, search->pass->whole.count);
    bool is_small = (memory.slot_host <= SMALL_PASS_BYTES && !search->pass->defies_choice) ||
                    resources->wants_one_block;
    if (resources->ranks > 1 || !is_small || pass_is_in_parts(search->pass) ||
        pass_memory_slots(&memory, resources, 1) == 0)
        return false;
    search_price(search, search->pass->whole.count, &memory);
    search->best.is_small = true;
    return true;
}

// How many blocks a quick search can afford to price each shape on. Whether a resampling reads
// strips depends on the shape, so this assumes that each one does.
static int quick_samples(const Planner *planner, const Pass *pass, int64_t allowance) {
    int64_t sample_visits = pass->term_count;
    for (int i = 0; i < pass->term_count; i++) {
        const Term *term = &pass->terms[i];
        if (!term->is_leaf && pass->terms[term_source(pass, i)].is_leaf &&
            node_has_affine_positions(&planner->graph->nodes[term->node]))
            sample_visits += STRIP_SAMPLES;
    }
    int64_t samples = allowance / QUICK_SHAPES / sample_visits;
    return (int)min_i64(SEARCH_SAMPLES, max_i64(LEAST_SAMPLES, samples));
}

static void search_run(BlockSearch *search) {
    pass_unit(search->planner, search->pass, search->unit);
    search->can_obey = true;
    PassMemory least = search_set_block(search, search->unit);
    search->can_obey = !search->pass->defies_choice;
    if (pass_memory_slots(&least, search->planner->resources, 1) == 0)
        return;
    if (search->effort->is_quick)
        search->samples = quick_samples(search->planner, search->pass, search->effort->allowance);
    if (search_take_whole_if_small(search))
        return;
    pass_grain(search->planner, search->pass, search->grain);
    for (int axis = 0; axis < AXES; axis++)
        search->grain[axis] = round_up(search->grain[axis], search->unit[axis]);
    search_try_hints(search);
    search_descend(search);
    search_shrink_to_fit(search);
    search_refine(search);
}

BlockChoice pass_choose_block(const Planner *planner, Pass *pass, const SearchEffort *effort,
                              int64_t *visits) {
    BlockSearch search = {.planner = planner,
                          .pass = pass,
                          .effort = effort,
                          .samples = SEARCH_SAMPLES,
                          .best.cost.seconds = INFINITY};
    search_run(&search);
    *visits += search.visits;
    return search.best;
}
