#include "kernels/cuda/tail.h"

#include "kernels/bits.h"

bool kernel_is_wide(const Kernel *kernel) {
    const Recipe *recipe = &kernel->recipe;
    return recipe->copies_bits ? dtype_size(kernel->target.type) == 8
                               : recipe->working == DTYPE_F64;
}

uint64_t tail_word(const Tail *tail, double value) {
    return tail->is_wide ? bits_of_double(value) : bits_of_float((float)value);
}

// Halves round away from zero, so an integer type's maximum plus 0.5 is just out of range, and so
// is its minimum less 0.5. Subtracting 1 from a float's bits gives its neighbour towards zero. For
// a float type, clearing the lowest set bit of the quiet NaN gives infinity.
static void tail_set_range(Tail *tail, DType type) {
    if (dtype_is_float(type)) {
        uint64_t quiet_nan = dtype_nan_bits(type);
        tail->infinity = quiet_nan & (quiet_nan - 1);
        return;
    }
    tail->lowest = tail_word(tail, (double)dtype_min(type) - 0.5) - 1;
    tail->highest = tail_word(tail, (double)dtype_max(type) + 0.5) - 1;
}

bool tail_make(const Kernel *kernel, const Frame *frame, const CellGrid *grid, Tail *tail) {
    const Recipe *recipe = &kernel->recipe;
    if (!tail_is_short(recipe))
        return false;
    *tail = (Tail){.view_count = frame->view_count,
                   .is_wide = kernel_is_wide(kernel),
                   .copies_bits = recipe->copies_bits,
                   .op_count = recipe->op_count,
                   .nan_bits = recipe->nan_bits};
    tail->fill = recipe->copies_bits ? recipe->fill_bits : tail_word(tail, recipe->fill);
    tail_set_range(tail, kernel->target.type);
    for (int i = 0; i < recipe->op_count; i++) {
        tail->op[i].code = recipe->op[i].code;
        tail->op[i].operand = recipe->op[i].operand;
        tail->op[i].value = tail_word(tail, recipe->op[i].value);
    }
    int word_size = tail->is_wide ? 8 : 4;
    for (int view = 0; view < frame->view_count; view++) {
        tail->views[view] = cell_view_make(frame, grid, view);
        bool is_reduced = view == VIEW_SOURCE && recipe->primitive == PRIMITIVE_REDUCE;
        if (tail->views[view].size > word_size && !is_reduced)
            return false;
    }
    DType type = kernel->target.type;
    return recipe->copies_bits || dtype_is_float(type) || dtype_size(type) < word_size;
}
