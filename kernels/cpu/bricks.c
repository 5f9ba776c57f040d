#include "kernels/cpu/worker.h"
#include "kernels/maths.h"

#include <pthread.h>
#include <stdlib.h>

static const struct {
    void (*plan)(const Kernel *kernel, Bricks *bricks);
    void (*run)(Worker *worker, const Box *brick);
} primitives[] = {
    [PRIMITIVE_COPY] = {copy_plan, copy_run},
    [PRIMITIVE_TAKE] = {copy_plan, copy_run},
    [PRIMITIVE_PREFILTER] = {prefilter_plan, prefilter_run},
    [PRIMITIVE_RESAMPLE] = {resample_plan, resample_run},
    [PRIMITIVE_REDUCE] = {reduce_plan, reduce_run},
};

static pthread_key_t scratch_key;
static bool has_scratch_key;

static void scratch_key_create(void) {
    has_scratch_key = pthread_key_create(&scratch_key, free) == 0;
}

// A thread keeps its scratch until it ends. That is too much for a stack of the smallest default.
static Scratch *scratch_of_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (pthread_once(&once, scratch_key_create) != 0 || !has_scratch_key)
        return NULL;
    Scratch *scratch = pthread_getspecific(scratch_key);
    if (scratch)
        return scratch;
    scratch = aligned_alloc(_Alignof(Scratch), sizeof(Scratch));
    if (scratch && pthread_setspecific(scratch_key, scratch) == 0)
        return scratch;
    free(scratch);
    return NULL;
}

static uint64_t recipe_fill_bits(const Recipe *recipe) {
    if (recipe->copies_bits)
        return recipe->fill_bits;
    return recipe->working == DTYPE_F32 ? bits_of_float((float)recipe->fill)
                                        : bits_of_double(recipe->fill);
}

Bricks bricks_plan(const Kernel *kernel) {
    Bricks bricks = {.tile = {1, 1, 1, 1, 1, 1}, .group = {1, 1, 1, 1, 1, 1}, .lane_axis = NO_AXIS};
    primitives[kernel->recipe.primitive].plan(kernel, &bricks);
    bricks.count = box_tile_count(&kernel->target.box, bricks.tile);
    return bricks;
}

bool bricks_run(const Loops *loops, const Kernel *kernel, const Bricks *bricks, int64_t first,
                int64_t end, Losses *losses, Error *error) {
    Worker worker = {loops, kernel, bricks, scratch_of_thread(), recipe_fill_bits(&kernel->recipe),
                     {0, 0}};
    if (!worker.scratch)
        return error_fail(error,
                          "out of host memory for a thread's %s of scratch; lower "
                          "run.threads, or ask for more memory",
                          size_text(sizeof(Scratch)).text);
    for (int64_t number = first; number < end; number++) {
        Box brick = box_tile(&kernel->target.box, bricks->tile, number);
        primitives[kernel->recipe.primitive].run(&worker, &brick);
    }
    if (kernel->recipe.counts_losses) {
        losses->saturated += worker.losses.saturated;
        losses->non_finite += worker.losses.non_finite;
    }
    return true;
}
