#include "tests/unit/formula_cases.h"

#include "kernels/formula.h"

bool op_calls_library(OpCode code, DType working) {
    if (code == OP_LN || code == OP_EXP)
        return working == DTYPE_F64;
    return code == OP_LOG || code == OP_POWER || code == OP_ARCTAN2 || code == OP_LOG10 ||
           code == OP_SIN || code == OP_COS;
}

// Sums come often, since a long run of comparisons and bounds would leave little of the voxels.
static OpCode choose_code(Dice *dice, DType working, bool is_last) {
    OpCode code;
    do {
        OpCode any = (OpCode)dice_range(dice, OP_ADD, OP_WHERE_NOT);
        code = DICE_PICK(dice, OpCode, any, any, any, any, OP_ADD, OP_SHELVE, OP_WHERE);
    } while (!is_last && op_calls_library(code, working));
    return code;
}

// `shelves` counts those that hold something.
static int choose_argument(Dice *dice, Recipe *recipe, int shelves) {
    if (dice_chance(dice, 0.3))
        return NO_OPERAND;
    if (shelves > 0 && dice_chance(dice, 0.5))
        return FIRST_SHELF + dice_range(dice, 0, shelves - 1);
    return recipe->operand_count < MAX_OPERANDS ? recipe->operand_count++
                                                : dice_range(dice, 0, MAX_OPERANDS - 1);
}

void choose_long_tail(Dice *dice, Recipe *recipe) {
    recipe->operand_count = 0;
    recipe->op_count = DICE_PICK(dice, int, 1, 1, 1, 2, 2, 3, 3, 5, 5, 12, 12, MAX_OPS);
    // A last place must not decide whether a voxel saturates, or on which side of a half it lies.
    bool may_differ = !recipe->counts_losses;
    int shelves = 0;
    for (int i = 0; i < recipe->op_count; i++) {
        Op *op = &recipe->op[i];
        *op = (Op){choose_code(dice, recipe->working, may_differ && i + 1 == recipe->op_count),
                   NO_OPERAND,
                   .value = DICE_PICK(dice, double, 0, 1, -1, 0.5, 100, 0.1, -3.7, 255, 3)};
        if (op->code > OP_SHELVE && shelves == 0)
            op->code = OP_SHELVE;
        if (OP_HAS_ARGUMENT(op->code))
            op->operand = (int16_t)choose_argument(dice, recipe, shelves);
        if (op->code == OP_SHELVE && shelves < MAX_SHELVES)
            op->shelf = (int16_t)shelves++;
        else if (op->code >= OP_SHELVE)
            op->shelf = (int16_t)dice_range(dice, 0, shelves - 1);
    }
}
