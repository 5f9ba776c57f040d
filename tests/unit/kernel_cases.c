#include "tests/unit/kernel_cases.h"

#include "kernels/voxel.h"
#include "tests/unit/formula_cases.h"
#include "tests/unit/median_cases.h"
#include "tests/unit/separable_cases.h"
#include "tests/unit/sort_cases.h"
#include "tests/unit/warp_cases.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_SOURCE_VOXELS = 400000 };

View *kernel_view(Kernel *kernel, int which) {
    View *named[] = {&kernel->target, &kernel->source, &kernel->positions[0], &kernel->positions[1],
                     &kernel->positions[2]};
    return which < CASE_OPERAND ? named[which] : &kernel->operand[which - CASE_OPERAND];
}

bool index_advance(int64_t index[AXES], const Box *box) {
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        if (++index[axis] < box->start[axis] + box->count[axis])
            return true;
        index[axis] = box->start[axis];
    }
    return false;
}

static DType choose_type(Dice *dice) {
    if (dice_chance(dice, 0.4))
        return (DType)dice_range(dice, 0, DTYPE_COUNT - 1);
    return DICE_PICK(dice, DType, DTYPE_F32, DTYPE_F32, DTYPE_U16, DTYPE_U8);
}

// Mostly one of the last three.
static int choose_axis(Dice *dice) {
    return dice_range(dice, dice_chance(dice, 0.85) ? AXES - 3 : 0, LAST_AXIS);
}

static Box choose_box(Dice *dice) {
    static const int64_t most[][AXES] = {
        {3, 3, 3, 4, 4, 5},     {1, 1, 1, 6, 9, 20},    {1, 2, 2, 5, 12, 24},
        {1, 1, 1, 18, 18, 50},  {1, 1, 1, 3, 40, 150},  {1, 1, 1, 40, 3, 150},
        {1, 1, 1, 1, 3, 3000},  {1, 1, 2, 18, 40, 4},   {1, 1, 1, 1, 90, 90},
        {1, 1, 1, 4, 150, 300}, {1, 1, 1, 150, 4, 300}, {1, 1, 1, 100, 100, 18},
        {1, 1, 1, 48, 48, 80}};
    bool is_large = dice_chance(dice, 0.05);
    const int64_t *limit = most[is_large ? dice_range(dice, 9, 12) : dice_range(dice, 0, 8)];
    int unit = DICE_PICK(dice, int, 1, 1, 4, 16);
    int offset = DICE_PICK(dice, int, 0, 0, 0, 0, 7, 7, 100, 1000000);
    Box box;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t count = dice_range(dice, is_large ? divide_up(limit[axis], 2) : 1, limit[axis]);
        box.count[axis] = limit[axis] >= 20 ? round_up(count, unit) : count;
        box.start[axis] = dice_range(dice, 0, offset);
    }
    return box;
}

static void choose_ops(Dice *dice, Recipe *recipe) {
    recipe->op_count = DICE_PICK(dice, int, 0, 0, 0, 0, 1, 1, 1, 1, 2, 3, 5, MAX_SHORT_OPS);
    bool after_log = false;
    for (int i = 0; i < recipe->op_count; i++) {
        Op *op = &recipe->op[i];
        op->code = dice_chance(dice, 0.3) ? OP_ADD : (OpCode)dice_range(dice, OP_ADD, OP_MISSING);
        op->code = after_log ? OP_MULTIPLY : op->code;
        op->value = DICE_PICK(dice, double, 0, 1, -1, 0.5, 100, 0.1, -3.7, 255);
        op->operand = NO_OPERAND;
        after_log |= op->code == OP_LOG;
        if (after_log || op->code > OP_DIVIDE || dice_chance(dice, 0.3))
            continue;
        op->operand = recipe->operand_count < MAX_SHORT_OPERANDS
                          ? recipe->operand_count++
                          : dice_range(dice, 0, MAX_SHORT_OPERANDS - 1);
    }
}

static void choose_values(Dice *dice, Kernel *kernel, bool copies_bits) {
    Recipe *recipe = &kernel->recipe;
    DType source = kernel->source.type = choose_type(dice);
    recipe->copies_bits = copies_bits;
    recipe->working = dice_chance(dice, 0.75) ? DTYPE_F32 : DTYPE_F64;
    recipe->counts_losses = dice_chance(dice, 0.7);
    recipe->fill = DICE_PICK(dice, double, 0, 0, 7, -2.25, NAN, INFINITY);
    LossCounts ignored = {0};
    recipe->fill_bits = encode_f64(source, recipe->fill, dtype_nan_bits(source), &ignored);
    DType other = choose_type(dice);
    DType target = copies_bits ? source : DICE_PICK(dice, DType, source, recipe->working, other);
    kernel->target.type = target;
    recipe->nan_bits =
        dice_chance(dice, 0.7) ? dtype_nan_bits(target) : encode_f64(target, -9, 0, &ignored);
    if (!copies_bits)
        choose_ops(dice, recipe);
}

static void choose_padding(Dice *dice, Box *held) {
    for (int axis = 0; axis < AXES; axis++) {
        if (held->count[axis] < 3 || dice_chance(dice, 0.3))
            continue;
        int before = dice_range(dice, -2, held->count[axis] / 2);
        held->start[axis] += before;
        held->count[axis] -= before + dice_range(dice, -2, held->count[axis] / 2);
    }
    if (dice_chance(dice, 0.1))
        *held = (Box){0};
}

// Grows the box along one axis to hold a sample. It starts with a count of zero there.
static void box_include(Box *box, int axis, int64_t sample) {
    if (sample == INDEX_OF_FILL)
        return;
    int64_t end = box->count[axis] ? box->start[axis] + box->count[axis] : 0;
    box->start[axis] = box->count[axis] ? min_i64(box->start[axis], sample) : sample;
    box->count[axis] = max_i64(end, sample + 1) - box->start[axis];
}

static void choose_prefilter(Dice *dice, Kernel *kernel) {
    Prefilter *filter = &kernel->recipe.prefilter;
    int axis = filter->axis = choose_axis(dice);
    filter->mode = (Mode)dice_range(dice, MODE_CONSTANT, MODE_MIRROR);
    bool has_margin = filter->mode == MODE_NEAREST || filter->mode == MODE_GRID_CONSTANT;
    filter->margin = has_margin ? PREFILTER_REACH : 0;
    int64_t start = kernel->target.box.start[axis], end = start + kernel->target.box.count[axis];
    filter->length = max_i64(1, end - 2 * filter->margin) + DICE_PICK(dice, int, 0, 0, 5, 40);
    kernel->source.box.count[axis] = 0;
    for (int64_t at = start - PREFILTER_REACH; at < end + PREFILTER_REACH; at++)
        box_include(&kernel->source.box, axis,
                    mode_extend(filter->mode, at - filter->margin, filter->length));
}

static void matrix_turn(Dice *dice, Resample *resample, int a, int b) {
    double any = dice_real(dice, -180, 180);
    double angle = DICE_PICK(dice, double, 30, 30, 1, 45, 89, 90, -0.3, any, any) * M_PI / 180;
    for (int row = 0; row < resample->axis_count; row++) {
        double *line = resample->matrix[row], first = line[a];
        line[a] = first * cos(angle) - line[b] * sin(angle);
        line[b] = first * sin(angle) + line[b] * cos(angle);
    }
}

static void choose_matrix(Dice *dice, Resample *resample) {
    int count = resample->axis_count;
    bool zooms = dice_chance(dice, 0.3), turns = dice_chance(dice, 0.7);
    for (int row = 0; row < count; row++)
        resample->matrix[row][row] = zooms ? DICE_PICK(dice, double, 0.5, 2, 0.37, 1.3, -1, 5) : 1;
    for (int a = 0; turns && a < count; a++)
        for (int b = a + 1; b < count; b++)
            if (count == 2 || dice_chance(dice, 0.8))
                matrix_turn(dice, resample, a, b);
    if (dice_chance(dice, 0.15)) {
        int row = dice_range(dice, 0, count - 1), column = dice_range(dice, 0, count - 1);
        resample->matrix[row][column] = DICE_PICK(dice, double, 0, 0.7, -1.9);
    }
}

// Takes the middle of the target's box near to the same place in the source.
static void choose_offsets(Dice *dice, Resample *resample, const Box *box) {
    double jitter = DICE_PICK(dice, double, 0, 0, 0, 1, 1, 10, 10, 300);
    for (int row = 0; row < resample->axis_count; row++) {
        int64_t end = box->start[resample->axis[row]] + box->count[resample->axis[row]];
        resample->length[row] = max_i64(1, end + DICE_PICK(dice, int, 0, 0, 0, -3, 9, 200));
        resample->offset[row] = round(4 * dice_real(dice, -jitter, jitter)) / 4;
        for (int column = 0; column < resample->axis_count; column++) {
            int axis = resample->axis[column];
            double middle = (double)box->start[axis] + (double)(box->count[axis] - 1) / 2;
            resample->offset[row] += ((row == column) - resample->matrix[row][column]) * middle;
        }
    }
}

// The least that any plan could give: just the samples that some voxel reads.
static Box resample_needs(const Resample *resample, const Box *target) {
    Box needs = *target, walked = {.count = {1, 1, 1, 1, 1, 1}};
    for (int row = 0; row < resample->axis_count; row++) {
        int axis = resample->axis[row];
        walked.start[axis] = target->start[axis];
        walked.count[axis] = target->count[axis];
        needs.count[axis] = 0;
    }
    int64_t slack = position_slack(resample->mode, resample->order), index[AXES];
    index_copy(index, walked.start);
    do {
        bool is_outside = false;
        for (int row = 0; row < resample->axis_count; row++)
            is_outside |= position_is_outside(position_of(resample, row, index),
                                              resample->length[row], slack);
        for (int row = 0; !is_outside && row < resample->axis_count; row++) {
            int64_t first = position_first_tap(position_of(resample, row, index), resample->order);
            for (int tap = 0; tap <= resample->order; tap++)
                box_include(&needs, resample->axis[row],
                            mode_extend(resample->mode, first + tap, resample->length[row]));
        }
    } while (index_advance(index, &walked));
    return needs;
}

static void choose_resample(Dice *dice, Kernel *kernel, int axis_count) {
    Resample *resample = &kernel->recipe.resample;
    bool chosen[AXES] = {false};
    while (resample->axis_count < axis_count) {
        int axis = choose_axis(dice);
        resample->axis_count += !chosen[axis];
        chosen[axis] = true;
    }
    for (int axis = 0, row = 0; axis < AXES; axis++)
        if (chosen[axis])
            resample->axis[row++] = axis;
    resample->order = kernel->recipe.copies_bits ? 0 : DICE_PICK(dice, int, 0, 1, 1, 1, 1, 3, 3);
    resample->mode =
        dice_chance(dice, 0.6) ? (Mode)dice_range(dice, MODE_CONSTANT, MODE_MIRROR) : MODE_CONSTANT;
    if (resample->order == 3 && dice_chance(dice, 0.8))
        kernel->source.type = kernel->recipe.working;
    choose_matrix(dice, resample);
    choose_offsets(dice, resample, &kernel->target.box);
    kernel->source.box = resample_needs(resample, &kernel->target.box);
}

// As a pass asks for it: plain float64 totals, with nothing done to them afterwards.
static void choose_running_totals(Kernel *kernel) {
    Recipe *recipe = &kernel->recipe;
    recipe->reduce.adds_to_target = true;
    recipe->reduce.divisor = 1;
    recipe->op_count = recipe->operand_count = 0;
    recipe->working = kernel->target.type = DTYPE_F64;
    recipe->nan_bits = dtype_nan_bits(DTYPE_F64);
}

static void choose_reduce(Dice *dice, Kernel *kernel) {
    Reduce *reduce = &kernel->recipe.reduce;
    *reduce = (Reduce){.factor = {1, 1, 1, 1, 1, 1}};
    reduce->reducer = DICE_PICK(dice, Reducer, REDUCE_SUM, REDUCE_SUM, REDUCE_MIN, REDUCE_MAX);
    reduce->divisor = reduce->reducer == REDUCE_SUM ? DICE_PICK(dice, double, 1, 8, 27) : 1;
    bool bins = dice_chance(dice, 0.5);
    for (int i = dice_range(dice, 1, 3); i > 0; i--) {
        int axis = choose_axis(dice);
        reduce->factor[axis] =
            bins ? DICE_PICK(dice, int, 2, 2, 3, 4) : DICE_PICK(dice, int, 5, 16, 64, 300);
        if (!bins)
            kernel->target.box.count[axis] = dice_range(dice, 1, 2);
    }
    for (int axis = 0; axis < AXES; axis++) {
        int64_t factor = reduce->factor[axis];
        int64_t short_by = dice_chance(dice, 0.2) ? dice_range(dice, 0, factor - 1) : 0;
        kernel->source.box.start[axis] = kernel->target.box.start[axis] * factor;
        kernel->source.box.count[axis] = kernel->target.box.count[axis] * factor - short_by;
    }
}

// As for a level of a pyramid: whole bins of short integers, two voxels long on the last axis.
static void choose_halving(Dice *dice, Kernel *kernel) {
    Reduce *reduce = &kernel->recipe.reduce;
    kernel->source.type = (DType)dice_range(dice, DTYPE_U8, DTYPE_I16);
    reduce->divisor = reduce->reducer == REDUCE_SUM ? DICE_PICK(dice, double, 1, 8) : 1;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t factor = axis == LAST_AXIS || (axis >= AXES - 3 && dice_chance(dice, 0.7)) ? 2 : 1;
        reduce->factor[axis] = factor;
        kernel->source.box.start[axis] = kernel->target.box.start[axis] * factor;
        kernel->source.box.count[axis] = kernel->target.box.count[axis] * factor;
    }
}

static void choose_vote(Dice *dice, Kernel *kernel) {
    Reduce *reduce = &kernel->recipe.reduce;
    *reduce = (Reduce){.factor = {1, 1, 1, 1, 1, 1}};
    for (int i = dice_range(dice, 1, 3); i > 0; i--)
        reduce->factor[choose_axis(dice)] = DICE_PICK(dice, int, 2, 2, 3, 5);
    for (int axis = 0; axis < AXES; axis++) {
        kernel->source.box.start[axis] *= reduce->factor[axis];
        kernel->source.box.count[axis] *= reduce->factor[axis];
    }
}

static void choose_primitive(Dice *dice, Kernel *kernel, Family family) {
    Recipe *recipe = &kernel->recipe;
    if (family == FAMILY_MOVE || family == FAMILY_POINTWISE) {
        if (dice_chance(dice, 0.25))
            choose_padding(dice, &kernel->source.box);
    } else if (family == FAMILY_FORMULA) {
        choose_long_tail(dice, recipe);
    } else if (family == FAMILY_TAKE) {
        recipe->primitive = PRIMITIVE_TAKE;
        recipe->take_axis = choose_axis(dice);
        kernel->source.box.start[recipe->take_axis] = dice_range(dice, 0, 9);
        kernel->source.box.count[recipe->take_axis] += dice_range(dice, 0, 4);
    } else if (family == FAMILY_PREFILTER) {
        recipe->primitive = PRIMITIVE_PREFILTER;
        choose_prefilter(dice, kernel);
    } else if (family == FAMILY_SEPARABLE) {
        choose_separable(dice, kernel);
    } else if (family == FAMILY_REDUCE) {
        recipe->primitive = PRIMITIVE_REDUCE;
        choose_reduce(dice, kernel);
        if (dice_chance(dice, 0.2))
            choose_running_totals(kernel);
        else if (dice_chance(dice, 0.4))
            choose_halving(dice, kernel);
    } else if (family == FAMILY_VOTE) {
        recipe->primitive = PRIMITIVE_VOTE;
        choose_vote(dice, kernel);
    } else if (family == FAMILY_SORT) {
        choose_sort(dice, kernel);
    } else if (family == FAMILY_WARP) {
        choose_warp(dice, kernel);
    } else if (family == FAMILY_MEDIAN) {
        choose_median(dice, kernel);
    } else {
        recipe->primitive = PRIMITIVE_RESAMPLE;
        choose_resample(dice, kernel, 1 + (int)family - FAMILY_LINE);
    }
}

// The sum or difference of two volumes of short integers, in their own type.
static void choose_short_sum(Dice *dice, Kernel *kernel) {
    Recipe *recipe = &kernel->recipe;
    kernel->source.type = kernel->target.type = (DType)dice_range(dice, DTYPE_U8, DTYPE_I16);
    recipe->op_count = recipe->operand_count = 1;
    recipe->op[0] = (Op){.code = DICE_PICK(dice, OpCode, OP_ADD, OP_SUBTRACT), .operand = 0};
    recipe->nan_bits = 0;
}

static Kernel choose_kernel(Dice *dice, Family family) {
    Kernel kernel = {0};
    kernel.source.box = kernel.target.box = choose_box(dice);
    bool picks = family == FAMILY_TAKE || family == FAMILY_VOTE || family == FAMILY_MEDIAN ||
                 family == FAMILY_SORT;
    bool may_copy_bits =
        picks || family == FAMILY_WARP || (family >= FAMILY_LINE && family <= FAMILY_VOLUME);
    double share = picks ? 0.6 : 0.15;
    choose_values(dice, &kernel,
                  family == FAMILY_MOVE || (may_copy_bits && dice_chance(dice, share)));
    if (family == FAMILY_POINTWISE && dice_chance(dice, 0.45))
        choose_short_sum(dice, &kernel);
    choose_primitive(dice, &kernel, family);
    return kernel;
}

static Array make_indices(Dice *dice, Kernel *kernel) {
    int axis = kernel->recipe.take_axis;
    ArrayStyle style = {true, 0.2, {true, true, true, true, true, true}};
    style.broadcast[axis] = false;
    kernel->indices = (View){.type = DTYPE_I64, .box = kernel->target.box};
    Array array = array_lay_out(dice, &style, &kernel->indices);
    const Box *held = &kernel->source.box;
    for (int64_t i = 0; i < kernel->target.box.count[axis]; i++)
        *(int64_t *)(kernel->indices.data + i * kernel->indices.stride[axis]) =
            held->start[axis] + dice_range(dice, 0, held->count[axis] - 1);
    return array;
}

static Array make_operand(Dice *dice, Kernel *kernel, int operand, bool tidy) {
    ArrayStyle style = {tidy, 0.15, {false}};
    bool broadcasts = dice_chance(dice, 0.5);
    for (int axis = 0; axis < AXES; axis++)
        style.broadcast[axis] = broadcasts && dice_chance(dice, 0.4);
    DType type = dice_chance(dice, 0.5) ? kernel->source.type : choose_type(dice);
    kernel->operand[operand] = (View){.type = type, .box = kernel->target.box};
    Array array = array_lay_out(dice, &style, &kernel->operand[operand]);
    array_scatter(dice, &array, type);
    return array;
}

KernelCase kernel_case_make(Family family, int seed) {
    Dice dice = dice_seeded((uint64_t)family << 32 | (uint32_t)seed);
    KernelCase made = {.family = family, .seed = seed};
    Kernel *kernel = &made.kernel;
    do
        *kernel = choose_kernel(&dice, family);
    while (box_voxels(&kernel->source.box) > MOST_SOURCE_VOXELS);

    bool tidy = dice_chance(&dice, 0.6);
    ArrayStyle target = {tidy, 0.2, {false}};
    ArrayStyle source = {tidy, family == FAMILY_MOVE ? 0.7 : 0.35, {false}};
    source.broadcast[choose_axis(&dice)] = !tidy && seed % 16 == 0;
    made.array[CASE_TARGET] = array_lay_out(&dice, &target, &kernel->target);
    made.array[CASE_SOURCE] = array_lay_out(&dice, &source, &kernel->source);
    array_scatter(&dice, &made.array[CASE_SOURCE], kernel->source.type);
    if (kernel->recipe.reduce.adds_to_target)
        array_scatter(&dice, &made.array[CASE_TARGET], DTYPE_F64);
    if (family == FAMILY_SORT)
        sort_source_finish(&dice, kernel);
    if (family == FAMILY_TAKE)
        made.array[CASE_INDICES] = make_indices(&dice, kernel);
    if (family == FAMILY_WARP)
        make_positions(&dice, kernel, &made.array[CASE_INDICES]);
    for (int i = 0; i < kernel->recipe.operand_count; i++)
        made.array[CASE_OPERAND + i] = make_operand(&dice, kernel, i, tidy);
    return made;
}

void kernel_case_free(KernelCase *made) {
    for (int which = 0; which < CASE_VIEWS; which++)
        free(made->array[which].data);
}

static void view_print(const char *name, const View *view) {
    printf("  %s: %s at byte %d of 512, start+count*stride", name, dtype_name(view->type),
           (int)((uintptr_t)view->data % 512));
    for (int axis = 0; axis < AXES; axis++)
        printf(" %" PRId64 "+%" PRId64 "*%" PRId64, view->box.start[axis], view->box.count[axis],
               view->stride[axis]);
    printf("\n");
}

static void resample_print(const Resample *resample) {
    for (int row = 0; row < resample->axis_count; row++)
        printf("  order %d, mode %d, axis %d of length %" PRId64 ": %g + [%g %g %g]\n",
               resample->order, resample->mode, resample->axis[row], resample->length[row],
               resample->offset[row], resample->matrix[row][0], resample->matrix[row][1],
               resample->matrix[row][2]);
}

void kernel_case_print(const KernelCase *made) {
    const Recipe *recipe = &made->kernel.recipe;
    printf("seed %d: primitive %d, %s, fill %g, code/operand of ops:", made->seed,
           recipe->primitive, recipe->copies_bits ? "bits" : dtype_name(recipe->working),
           recipe->fill);
    for (int i = 0; i < recipe->op_count; i++)
        printf(" %d/%d", recipe->op[i].code, recipe->op[i].operand);
    printf("\n");
    resample_print(&recipe->resample);
    if (recipe->primitive == PRIMITIVE_PREFILTER)
        printf("  mode %d, axis %d of length %" PRId64 "\n", recipe->prefilter.mode,
               recipe->prefilter.axis, recipe->prefilter.length);
    view_print("target", &made->kernel.target);
    view_print("source", &made->kernel.source);
    for (int i = 0; i < recipe->operand_count; i++)
        view_print("operand", &made->kernel.operand[i]);
}
