#include "kernels/cpu/bricks.h"

#include "kernels/cpu/primitives.h"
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
    [PRIMITIVE_SEPARABLE] = {separable_plan, separable_run},
    [PRIMITIVE_RESAMPLE] = {resample_plan, resample_run},
    [PRIMITIVE_WARP] = {warp_plan, warp_run},
    [PRIMITIVE_REDUCE] = {reduce_plan, reduce_run},
    [PRIMITIVE_VOTE] = {vote_plan, vote_run},
    [PRIMITIVE_SORT] = {sort_plan, sort_run},
    [PRIMITIVE_MEDIAN] = {median_plan, median_run},
};

static pthread_key_t memory_key;
static bool has_memory_key;

static void memory_key_create(void) {
    has_memory_key = pthread_key_create(&memory_key, free) == 0;
}

// A thread allocates its memory when it first needs it, and keeps it until it ends. It is too large
// to put on the stack, whose default size is small on some systems.
static WorkerMemory *memory_of_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (pthread_once(&once, memory_key_create) != 0 || !has_memory_key)
        return NULL;
    WorkerMemory *memory = pthread_getspecific(memory_key);
    if (memory)
        return memory;
    memory = aligned_alloc(_Alignof(WorkerMemory), sizeof(WorkerMemory));
    if (memory && pthread_setspecific(memory_key, memory) == 0)
        return memory;
    free(memory);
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
    Worker worker = {loops, kernel, bricks, memory_of_thread(), recipe_fill_bits(&kernel->recipe),
                     {0, 0}};
    if (!worker.memory)
        return error_fail(error,
                          "out of host memory for a thread's %s of scratch; lower "
                          "run.threads, or ask for more memory",
                          size_text(sizeof(WorkerMemory)).text);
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
