// What a kind of step, such as `rotate`, provides: its keys, and a function that lowers it. To add
// one, define a StepKind and list it in registry.c. All of this is pure, and runs on the thread
// that parses the job or builds its graph.
#pragma once

#include "src/job/keys.h"

typedef struct Flow Flow;

// In rising order of what they do to values.
typedef enum {
    STEP_MOVES,     // Reorders, skips or pads voxels, and changes none.
    STEP_RESAMPLES, // Interpolates between voxels. The output still keeps the input's type.
    STEP_SELECTS,   // Picks among values and bounds, so the result keeps the input's type.
    STEP_COMPUTES,  // The result has the working type.
} StepEffect;

typedef struct {
    const char *name;
    StepEffect effect;
    // The effect of a step whose keys decide it, in place of `effect`. May be NULL.
    StepEffect (*effect_of)(const Value *step);
    bool needs_float64; // The whole job is then computed in float64.
    int variant;        // Tells apart the steps that share `lower`.
    const Key *keys;
    // Refuses what `keys` cannot express, as far as no input is needed. May be NULL.
    bool (*check)(const Value *step, Error *error);
    // Whether the constants that the step works out from its keys suit float32. It may be NULL,
    // since keys that hold one KEY_VOXEL are checked anyway.
    bool (*suits_float32)(const Value *step);
    // Appends the step to a flow.
    bool (*lower)(Flow *flow, const Value *step, Error *error);
} StepKind;

// Refuses a step of an unknown kind, or with wrong keys. This is the StepCheck for job_parse().
bool step_check(Value *step, Error *error);

// The kind of a step that has been checked.
const StepKind *step_kind(const Value *step);

static inline StepEffect step_effect(const Value *step) {
    const StepKind *kind = step_kind(step);
    return kind->effect_of ? kind->effect_of(step) : kind->effect;
}
