#include "tests/unit/sort_cases.h"

#include "kernels/sort.h"
#include "tests/unit/window_cases.h"

// The reference reads a whole line many times for each voxel, so cases must be small.
enum { MOST_SAMPLES = 150000, MOST_LINE_VOXELS = 20000 };

static int64_t choose_length(Dice *dice, SortResult result) {
    if (dice_chance(dice, 0.03))
        return MAX_SORTED_LENGTH + (result == SORT_MEDIAN ? dice_range(dice, 0, 2) : 0);
    return dice_range(dice, 1, DICE_PICK(dice, int, 4, 40, 40, 300, 2500));
}

// Ranks are stored in the data's type, which must have room for them.
static void choose_types(Dice *dice, Kernel *kernel) {
    Recipe *recipe = &kernel->recipe;
    if (recipe->sort.result == SORT_MEDIAN) {
        recipe->copies_bits = false;
        return;
    }
    if (dtype_size(kernel->source.type) == 1)
        kernel->source.type = DICE_PICK(dice, DType, DTYPE_I16, DTYPE_F16, DTYPE_F64);
    if (recipe->sort.result == SORT_RANKED) {
        recipe->copies_bits = true;
        recipe->counts_losses = false;
        recipe->op_count = recipe->operand_count = 0;
    }
    if (recipe->copies_bits)
        kernel->target.type = kernel->source.type;
}

void choose_sort(Dice *dice, Kernel *kernel) {
    Recipe *recipe = &kernel->recipe;
    Sort *sort = &recipe->sort;
    Box *box = &kernel->target.box;
    recipe->primitive = PRIMITIVE_SORT;
    sort->result = (SortResult)dice_range(dice, SORT_RANKED, SORT_MEDIAN);
    sort->axis = dice_range(dice, 2, LAST_AXIS - (sort->result != SORT_MEDIAN));
    sort->length = choose_length(dice, sort->result);
    choose_types(dice, kernel);
    for (int axis = 0; axis < AXES; axis++)
        recipe->window.size[axis] = 1;
    if (sort->result == SORT_UNDONE)
        recipe->window.size[LAST_AXIS] = dice_range(dice, 1, DICE_PICK(dice, int, 8, 25, 25, 90));
    box->count[sort->axis] = 1;
    int size = recipe->window.size[LAST_AXIS];
    choose_window_place(dice, kernel, max_i64(1, MOST_LINE_VOXELS / sort->length) * size);
    // A stripe is filtered in the mode `reflect`, whose samples lie within a window of each voxel.
    recipe->window.mode = MODE_REFLECT;
    Box whole = {.count = {0}}, cover = window_cover(&recipe->window, box);
    memcpy(whole.count, recipe->window.length, sizeof whole.count);
    cover.count[LAST_AXIS] += size % 2 == 0;
    kernel->source.box = box_intersect(&cover, &whole);
    kernel->source.box.start[sort->axis] = 0;
    kernel->source.box.count[sort->axis] = sort->length * (sort->result == SORT_UNDONE ? 2 : 1);

    int64_t length = sort_result_length(sort);
    int64_t cost = box_voxels(box) * (sort->result == SORT_RANKED ? sort->length / 8 + 1 : size);
    int64_t count = min_i64(length, max_i64(2, MOST_SAMPLES / cost));
    box->count[sort->axis] = dice_chance(dice, 0.7) ? count : dice_range(dice, 1, count);
    box->start[sort->axis] = dice_range(dice, 0, length - box->count[sort->axis]);
}

void sort_source_finish(Dice *dice, const Kernel *kernel) {
    const Sort *sort = &kernel->recipe.sort;
    const View *source = &kernel->source;
    int size = dtype_size(source->type);
    bool removes_nans = dice_chance(dice, 0.6);
    for (int64_t number = 0; number < box_voxels(&source->box); number++) {
        Box voxel = box_tile(&source->box, (int64_t[AXES]){1, 1, 1, 1, 1, 1}, number);
        char *at = view_at(source, voxel.start);
        if (dice_chance(dice, 0.2) || (removes_nans && isnan(load_f64(source->type, at))))
            bits_store(at, size, DICE_PICK(dice, uint64_t, 0, key_order(source->type).sign, 77));
        if (voxel.start[sort->axis] >= sort->length)
            bits_store(at, size, (uint64_t)dice_range(dice, 0, sort->length - 1));
    }
}
