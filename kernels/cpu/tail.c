#include "kernels/cpu/tail.h"

#include "kernels/cpu/patch_iterator.h"

// The order of the views in a PatchIterator.
enum { TO, FROM, FIRST_OPERAND };

// Whether the rows are contiguous, and long enough for a vector loop. Any other patch is converted
// by way of a dense copy, which can be treated as one long row.
static bool patch_suits_vectors(const Patch *patch) {
    return patch->step == dtype_size(patch->type) && patch->columns >= 16;
}

static Patch dense_patch_like(void *memory, DType type, const Patch *like) {
    return patch_dense(memory, type, like->columns, like->rows);
}

static Patch patch_as_row(const Patch *dense) {
    return patch_dense(dense->data, dense->type, dense->columns * dense->rows, 1);
}

void patch_load(const Worker *worker, const Patch *to, const Patch *from) {
    if (to->type == from->type) {
        worker->loops->move(to, from);
        return;
    }
    const RealLoops *real = worker_loops(worker, to->type);
    if (patch_suits_vectors(from) && patch_suits_vectors(to)) {
        real->decode(to, from);
        return;
    }
    Patch raw = dense_patch_like(worker->memory->raw, from->type, from);
    worker->loops->move(&raw, from);
    bool is_dense = to->step == dtype_size(to->type) && to->pitch == to->columns * to->step;
    Patch decoded = is_dense ? *to : dense_patch_like(worker->memory->patch, to->type, to);
    Patch raw_row = patch_as_row(&raw), decoded_row = patch_as_row(&decoded);
    real->decode(&decoded_row, &raw_row);
    if (!is_dense)
        worker->loops->move(to, &decoded);
}

void view_load(const Worker *worker, const View *to, const View *from) {
    PatchIterator iterator;
    iterator_begin(&iterator, (View[]){[TO] = *to, [FROM] = *from}, 2, PATCH_VOXELS);
    do
        patch_load(worker, &iterator.patch[TO], &iterator.patch[FROM]);
    while (iterator_advance(&iterator));
}

static void tail_copy_bits(Worker *worker, const PatchIterator *iterator) {
    const Patch *to = &iterator->patch[TO];
    bool counts = worker->kernel->recipe.counts_losses && dtype_is_float(to->type);
    // A transpose goes by way of a dense copy. Done straight to the target, it would keep many
    // cache lines partly written at once.
    bool is_direct = !iterator->transposes && (!counts || patch_suits_vectors(to));
    Patch raw = dense_patch_like(worker->memory->raw, to->type, to), row = patch_as_row(&raw);
    worker->loops->move(is_direct ? to : &raw, &iterator->patch[FROM]);
    if (counts)
        worker->losses.non_finite += worker->loops->count_non_finite(is_direct ? to : &row);
    if (!is_direct)
        worker->loops->move(to, &raw);
}

static void tail_store(Worker *worker, const Patch *to, const void *values) {
    const Recipe *recipe = &worker->kernel->recipe;
    bool is_direct = patch_suits_vectors(to);
    Patch raw = dense_patch_like(worker->memory->raw, to->type, to), row = patch_as_row(&raw);
    worker_loops(worker, recipe->working)
        ->encode(is_direct ? to : &row, values, recipe->nan_bits, &worker->losses);
    if (!is_direct)
        worker->loops->move(to, &raw);
}

// The op's argument for each voxel of the patch, or NULL if it is a constant.
static const void *tail_argument(Worker *worker, const PatchIterator *iterator, const Op *op) {
    if (op->operand == NO_OPERAND)
        return NULL;
    if (op->operand >= FIRST_SHELF)
        return worker->memory->shelves[op->operand - FIRST_SHELF];
    Patch argument = dense_patch_like(worker->memory->argument, worker->kernel->recipe.working,
                                      &iterator->patch[TO]);
    patch_load(worker, &argument, &iterator->patch[FIRST_OPERAND + op->operand]);
    return argument.data;
}

static void tail_compute(Worker *worker, const PatchIterator *iterator) {
    const Recipe *recipe = &worker->kernel->recipe;
    const Patch *to = &iterator->patch[TO];
    Patch values = dense_patch_like(worker->memory->patch, recipe->working, to);
    patch_load(worker, &values, &iterator->patch[FROM]);
    for (const Op *op = recipe->op; op < recipe->op + recipe->op_count; op++)
        worker_loops(worker, recipe->working)
            ->apply(op, values.data, tail_argument(worker, iterator, op),
                    worker->memory->shelves[op->shelf], to->columns * to->rows);
    tail_store(worker, to, values.data);
}

void tail_run(Worker *worker, const View *values) {
    const Kernel *kernel = worker->kernel;
    View views[MAX_ITERATED_VIEWS];
    views[TO] = view_part(&kernel->target, &values->box);
    views[FROM] = *values;
    for (int i = 0; i < kernel->recipe.operand_count; i++)
        views[FIRST_OPERAND + i] = view_part(&kernel->operand[i], &values->box);
    bool copies_bits = kernel->recipe.copies_bits;
    int64_t voxels = tail_is_short(&kernel->recipe) ? PATCH_VOXELS : LONG_PATCH_VOXELS;
    PatchIterator iterator;
    iterator_begin(&iterator, views, FIRST_OPERAND + kernel->recipe.operand_count,
                   copies_bits ? PATCH_BYTES / 2 / dtype_size(values->type) : voxels);
    do
        (copies_bits ? tail_copy_bits : tail_compute)(worker, &iterator);
    while (iterator_advance(&iterator));
}
