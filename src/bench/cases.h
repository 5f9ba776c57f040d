// Lists the jobs that `volproc bench` times, and gives each its name and its text. They all work on
// volumes of three axes. These are pure functions, which the rest of src/bench calls.
#pragma once

#include "core/box.h"
#include "core/dtype.h"
#include "core/memory.h"

// The volumes' three axes are the last of the AXES that every box has.
enum { RANK = 3, FIRST_AXIS = AXES - RANK, MAX_CASES = 96 };

typedef enum { MOVE_NONE, MOVE_FLIP, MOVE_ROT90, MOVE_TRANSPOSE } CaseMove;
// A rotation lies in the plane of two axes, or is oblique: about the direction [1, 1, 1].
typedef enum { ROTATION_NONE, ROTATION_PLANE, ROTATION_OBLIQUE } CaseRotation;

typedef struct StepCase StepCase;

// One job: a move, then a rotation, then the addition of a second volume. Each may be absent.
typedef struct {
    const StepCase *step; // If this is set, it is the whole job.
    CaseMove move;
    int axes[RANK]; // Of the move: one for a flip, two for rot90 and three for a transpose.
    CaseRotation rotation;
    int plane[2], degrees, order;
    bool adds;
} Case;

// How a suite lays out its rows. The two with an odd width show what padding the rows is worth.
typedef enum {
    ROWS_AS_GIVEN, // Pitched, as a job's buffers are.
    ROWS_ODD_PITCHED,
    ROWS_ODD_UNPADDED,
} RowLayout;

// Cases that share their input buffers, and are compared with the same plain copy.
typedef struct {
    DType type;
    RowLayout rows;
    Shape shape;
    Case cases[MAX_CASES];
    int count;
} Suite;

// A case that is one step with an expected value of its own, such as a filter. Each family of steps
// lists its cases in a file of its own, and cases.c names those lists.
struct StepCase {
    const char *name; // NULL ends a list.
    const char *toml; // The step, as an inline table.
    // The expected value of a voxel, in float64, from code that shares nothing with the kernels.
    double (*voxel)(const Suite *suite, const StepCase *step, const int64_t index[RANK]);
    int size[RANK]; // These two are for `voxel`.
    double parameter;
    bool is_exact; // The step picks voxels, so nothing is rounded.
};

extern const StepCase separable_cases[], median_cases[], formula_cases[], sort_cases[],
    warp_cases[];

// The source that gives a step its positions, as a line of TOML. It is empty for most steps.
const char *warp_case_source(const StepCase *step);

enum { SUITES = 5 };

// Makes one of the SUITES, by its number, for volumes of about this shape.
void suite_make(Suite *suite, int number, const Shape *shape);

// The name of a row of results, such as "flip 2 float32" where `what` is "flip 2".
Text suite_label(const Suite *suite, const char *what);
Text case_name(const Case *spec);

// The job in TOML. It reads /data, and adds /other, whose first slice a step may name as `flat`.
char *case_job(const Case *spec, Arena *arena, Error *error);
