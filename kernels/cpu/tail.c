// Loads, ops and stores between views of any layout, a patch at a time.
#include "kernels/cpu/walk.h"
#include "kernels/cpu/worker.h"

// The places of views in a walk.
enum { TO, FROM, FIRST_OPERAND };

// Other patches pass through dense scratch, where they are one long row.
static bool patch_suits_vectors(const Patch *patch) {
    return patch->step == dtype_size(patch->type) && patch->columns >= 16;
}

static Patch patch_in_scratch(void *scratch, DType type, const Patch *like) {
    return patch_dense(scratch, type, like->columns, like->rows);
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
    Patch raw = patch_in_scratch(worker->scratch->raw, from->type, from);
    worker->loops->move(&raw, from);
    bool is_dense = to->step == dtype_size(to->type) && to->pitch == to->columns * to->step;
    Patch decoded = is_dense ? *to : patch_in_scratch(worker->scratch->patch, to->type, to);
    Patch raw_row = patch_as_row(&raw), decoded_row = patch_as_row(&decoded);
    real->decode(&decoded_row, &raw_row);
    if (!is_dense)
        worker->loops->move(to, &decoded);
}

void view_load(const Worker *worker, const View *to, const View *from) {
    Walk walk;
    walk_begin(&walk, (View[]){[TO] = *to, [FROM] = *from}, 2, PATCH_VOXELS);
    do
        patch_load(worker, &walk.patch[TO], &walk.patch[FROM]);
    while (walk_advance(&walk));
}

static void tail_copy_bits(Worker *worker, const Walk *walk) {
    const Patch *to = &walk->patch[TO];
    bool counts = worker->kernel->recipe.counts_losses && dtype_is_float(to->type);
    // Transposing straight to the target would write many of its cache lines a piece at a time.
    bool is_direct = !walk->transposes && (!counts || patch_suits_vectors(to));
    Patch raw = patch_in_scratch(worker->scratch->raw, to->type, to), row = patch_as_row(&raw);
    worker->loops->move(is_direct ? to : &raw, &walk->patch[FROM]);
    if (counts)
        worker->losses.non_finite += worker->loops->count_non_finite(is_direct ? to : &row);
    if (!is_direct)
        worker->loops->move(to, &raw);
}

static void tail_store(Worker *worker, const Patch *to, const void *values) {
    const Recipe *recipe = &worker->kernel->recipe;
    bool is_direct = patch_suits_vectors(to);
    Patch raw = patch_in_scratch(worker->scratch->raw, to->type, to), row = patch_as_row(&raw);
    worker_loops(worker, recipe->working)
        ->encode(is_direct ? to : &row, values, recipe->nan_bits, &worker->losses);
    if (!is_direct)
        worker->loops->move(to, &raw);
}

static void tail_compute(Worker *worker, const Walk *walk) {
    const Recipe *recipe = &worker->kernel->recipe;
    const Patch *to = &walk->patch[TO];
    Patch values = patch_in_scratch(worker->scratch->patch, recipe->working, to);
    Patch argument = patch_in_scratch(worker->scratch->argument, recipe->working, to);
    patch_load(worker, &values, &walk->patch[FROM]);
    for (const Op *op = recipe->op; op < recipe->op + recipe->op_count; op++) {
        if (op->operand != NO_OPERAND)
            patch_load(worker, &argument, &walk->patch[FIRST_OPERAND + op->operand]);
        worker_loops(worker, recipe->working)
            ->apply(op, values.data, op->operand == NO_OPERAND ? NULL : argument.data,
                    to->columns * to->rows);
    }
    tail_store(worker, to, values.data);
}

void tail_run(Worker *worker, const View *values) {
    const Kernel *kernel = worker->kernel;
    View views[MAX_WALKED];
    views[TO] = view_part(&kernel->target, &values->box);
    views[FROM] = *values;
    for (int i = 0; i < kernel->recipe.operand_count; i++)
        views[FIRST_OPERAND + i] = view_part(&kernel->operand[i], &values->box);
    bool copies_bits = kernel->recipe.copies_bits;
    Walk walk;
    walk_begin(&walk, views, FIRST_OPERAND + kernel->recipe.operand_count,
               copies_bits ? PATCH_BYTES / 2 / dtype_size(values->type) : PATCH_VOXELS);
    do
        (copies_bits ? tail_copy_bits : tail_compute)(worker, &walk);
    while (walk_advance(&walk));
}
