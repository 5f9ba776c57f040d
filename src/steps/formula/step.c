// The formula step, which compiles its text into ops and appends them to the open stage.
//
// An index is an operand like any other: a table of 0, 1, 2 and so on along its axis. Later moves,
// crops and narrowing therefore keep it right, and no kernel needs to know where its block lies.
#include "src/steps/formula/compile.h"
#include "src/steps/formula/parse.h"
#include "src/steps/step_list.h"

static bool indices_link(Flow *flow, const FormulaOperand *operand, Link *link, Error *error) {
    enum { EXACT_IN_FLOAT32 = 1 << 24 };
    Lowering *lowering = flow->lowering;
    int64_t length = flow->shape.length[operand->axis];
    DType type = lowering->working;
    void *indices = lowering_reserve(lowering, flow->step, length, (size_t)dtype_size(type), error);
    if (!indices)
        return false;
    for (int64_t i = 0; i < length; i++)
        if (type == DTYPE_F32)
            ((float *)indices)[i] = (float)i;
        else
            ((double *)indices)[i] = (double)i;
    if (type == DTYPE_F32 && length - 1 > EXACT_IN_FLOAT32)
        warnings_add(lowering->warnings,
                     "the formula's %c is computed as float32, which rounds indices beyond 2^24; "
                     "set output.dtype = \"float64\" to keep them exact",
                     *operand->token.start);
    return lowering_add_table(lowering, "indices", type, indices, length, operand->axis, link,
                              error);
}

static bool source_link(Flow *flow, const Formula *formula, const Value *source, Link *link,
                        Error *error) {
    Value name = *formula->text; // For messages.
    name.key = "source";
    name.text = source->key;
    Operand operand;
    if (!source_operand(flow->lowering, source, &operand, error) ||
        !operand_broadcast(&operand, &flow->shape, &name, error))
        return false;
    *link = operand.link;
    return true;
}

static bool formula_append(Flow *flow, const Formula *formula, Error *error) {
    Op ops[MAX_OPS];
    Link links[MAX_OPERANDS];
    int count;
    if (!formula_compile(formula, ops, &count, error))
        return false;
    for (int i = 0; i < formula->operand_count; i++) {
        const FormulaOperand *operand = &formula->operand[i];
        if (operand->source ? !source_link(flow, formula, operand->source, &links[i], error)
                            : !indices_link(flow, operand, &links[i], error))
            return false;
    }
    flow->lineage.values_rescaled = true;
    return flow_apply_tail(flow, &(TailPart){ops, count, links, formula->operand_count}, error);
}

static bool formula_lower(Flow *flow, const Value *step, Error *error) {
    Formula formula = {.text = table_find(step, "text")};
    Scope scope = {&flow->shape, table_find(flow->lowering->root, "source")};
    bool ok = formula_parse(&formula, &scope, error) && formula_append(flow, &formula, error);
    arena_free(&formula.arena);
    return ok;
}

static bool formula_check(const Value *step, Error *error) {
    Formula formula = {.text = table_find(step, "text")};
    bool ok = formula_parse(&formula, NULL, error);
    arena_free(&formula.arena);
    return ok;
}

static bool formula_suits_float32(const Value *step) {
    Formula formula = {.text = table_find(step, "text")};
    bool is_extreme = formula_parse(&formula, NULL, &(Error){0}) && formula.has_extreme_constant;
    arena_free(&formula.arena);
    return !is_extreme;
}

static const Key formula_keys[] = {
    {"text", KEY_TEXT, .required = true, .example = "\"where(v > 100, v, 0)\""},
    {0},
};

const StepKind step_formula = {"formula",
                               STEP_COMPUTES,
                               .keys = formula_keys,
                               .check = formula_check,
                               .suits_float32 = formula_suits_float32,
                               .lower = formula_lower};
