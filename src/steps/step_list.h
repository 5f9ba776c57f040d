// Lowers a list of steps: the job's own, or those of a source. graph_build() calls this for the
// job's list, and a step that names a source calls it again for that source.
#pragma once

#include "src/steps/flow.h"

// The strongest effect among the steps from `first` up to, and without, `end`.
StepEffect steps_effect(const Value *steps, int first, int end);

// What the output's type would be after steps of that effect on data of the `stored` type.
DType output_type_after(const Lowering *lowering, DType stored, StepEffect effect);

// Starts a flow at the dataset of `table`, which is [input] or a source, and applies its steps.
bool steps_lower(Lowering *lowering, const Value *table, Flow *flow, Error *error);

// One of the job's sources as an operand. It is lowered at its first use.
bool source_operand(Lowering *lowering, const Value *source, Operand *operand, Error *error);

// The operand that a step names with `dataset` or `source`.
bool step_operand(Lowering *lowering, const Value *step, Operand *operand, Error *error);

// Makes the operand's link start from the indices of `shape`, as NumPy broadcasts. `place` is the
// key that names the operand.
bool operand_broadcast(Operand *operand, const Shape *shape, const Value *place, Error *error);
