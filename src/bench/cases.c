#include "src/bench/cases.h"

#include "kernels/kernel.h"

#include <stdio.h>
#include <string.h>

static void suite_add(Suite *suite, Case spec) {
    suite->cases[suite->count++] = spec;
}

static const int PLANES[][2] = {{1, 2}, {0, 2}, {0, 1}};

static Case quarter_turn(const int plane[2]) {
    return (Case){.move = MOVE_ROT90, .axes = {plane[0], plane[1]}};
}

static Case plane_rotation(const int plane[2], int degrees, int order) {
    return (Case){.rotation = ROTATION_PLANE,
                  .plane = {plane[0], plane[1]},
                  .degrees = degrees,
                  .order = order};
}

static void suite_add_moves(Suite *suite) {
    static const int orders[][RANK] = {{0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    for (int axis = 0; axis < RANK; axis++)
        suite_add(suite, (Case){.move = MOVE_FLIP, .axes = {axis}});
    for (int i = 0; i < COUNT_OF(PLANES); i++)
        suite_add(suite, quarter_turn(PLANES[i]));
    for (int i = 0; i < COUNT_OF(orders); i++)
        suite_add(suite, (Case){.move = MOVE_TRANSPOSE,
                                .axes = {orders[i][0], orders[i][1], orders[i][2]}});
}

static void suite_add_rotations(Suite *suite, int degrees) {
    for (int i = 0; i < COUNT_OF(PLANES); i++)
        suite_add(suite, plane_rotation(PLANES[i], degrees, 1));
    if (suite->type != DTYPE_F32)
        return;
    suite_add(suite, (Case){.rotation = ROTATION_OBLIQUE, .degrees = degrees, .order = 1});
    suite_add(suite, plane_rotation(PLANES[0], degrees, 3));
    Case fused = plane_rotation(PLANES[0], degrees, 1);
    fused.move = MOVE_FLIP;
    fused.axes[0] = 2;
    fused.adds = true;
    suite_add(suite, fused);
}

static void suite_add_steps(Suite *suite) {
    static const StepCase *const lists[] = {separable_cases, median_cases, formula_cases,
                                            sort_cases, warp_cases};
    bool can_sort = suite->shape.length[FIRST_AXIS] <= MAX_SORTED_LENGTH;
    for (int i = 0; i < COUNT_OF(lists); i++)
        for (const StepCase *step = lists[i]; step->name; step++)
            if (can_sort || lists[i] != sort_cases)
                suite_add(suite, (Case){.step = step});
}

// Makes the width odd, so that unpadded rows are misaligned. One case of each kind is enough to
// show what that costs.
static void suite_make_odd(Suite *suite) {
    int64_t *width = &suite->shape.length[LAST_AXIS];
    *width += *width % 2 ? 0 : 3;
    suite_add(suite, (Case){.move = MOVE_FLIP, .axes = {2}});
    suite_add(suite, quarter_turn(PLANES[0]));
    suite_add(suite, (Case){.adds = true});
    suite_add(suite, plane_rotation(PLANES[0], 30, 1));
}

void suite_make(Suite *suite, int number, const Shape *shape) {
    static const DType types[SUITES] = {DTYPE_F32, DTYPE_U16, DTYPE_U8, DTYPE_F32, DTYPE_F32};
    static const RowLayout rows[SUITES] = {[3] = ROWS_ODD_PITCHED, [4] = ROWS_ODD_UNPADDED};
    static const int angles[] = {30, 1, 45, 89};
    *suite = (Suite){.type = types[number], .rows = rows[number], .shape = *shape};
    if (suite->rows != ROWS_AS_GIVEN) {
        suite_make_odd(suite);
        return;
    }
    suite_add_moves(suite);
    suite_add(suite, (Case){.adds = true});
    if (suite->type == DTYPE_U8)
        return;
    for (int i = 0; i < COUNT_OF(angles); i++)
        suite_add_rotations(suite, angles[i]);
    suite_add_steps(suite);
}

Text suite_label(const Suite *suite, const char *what) {
    static const char *const rows[] = {[ROWS_AS_GIVEN] = "",
                                       [ROWS_ODD_PITCHED] = ", odd width, pitched",
                                       [ROWS_ODD_UNPADDED] = ", odd width, unpadded"};
    Text label;
    snprintf(label.text, sizeof label.text, "%.100s %s%s", what, dtype_name(suite->type),
             rows[suite->rows]);
    return label;
}

// A step as a case's name gives it, and as its job does. Both are empty if there is no step.
typedef struct {
    char name[56], toml[100];
} StepText;

static StepText move_text(const Case *spec) {
    StepText step = {0};
    const int *axes = spec->axes;
    if (spec->move == MOVE_FLIP) {
        snprintf(step.name, sizeof step.name, "flip %d", axes[0]);
        snprintf(step.toml, sizeof step.toml, "{op = 'flip', axis = %d},", axes[0]);
    } else if (spec->move == MOVE_ROT90) {
        snprintf(step.name, sizeof step.name, "rot90 (%d,%d)", axes[0], axes[1]);
        snprintf(step.toml, sizeof step.toml, "{op = 'rot90', axes = [%d, %d]},", axes[0], axes[1]);
    } else if (spec->move == MOVE_TRANSPOSE) {
        snprintf(step.name, sizeof step.name, "transpose (%d,%d,%d)", axes[0], axes[1], axes[2]);
        snprintf(step.toml, sizeof step.toml, "{op = 'transpose', axes = [%d, %d, %d]},", axes[0],
                 axes[1], axes[2]);
    }
    return step;
}

static StepText rotation_text(const Case *spec) {
    StepText step = {0};
    const char *filter = spec->order == 3 ? " cubic" : "";
    const int *plane = spec->plane;
    if (spec->rotation == ROTATION_PLANE) {
        snprintf(step.name, sizeof step.name, "rotate %d (%d,%d)%s", spec->degrees, plane[0],
                 plane[1], filter);
        snprintf(step.toml, sizeof step.toml,
                 "{op = 'rotate', angle = %d, axes = [%d, %d], order = %d},", spec->degrees,
                 plane[0], plane[1], spec->order);
    } else if (spec->rotation == ROTATION_OBLIQUE) {
        snprintf(step.name, sizeof step.name, "rotate %d oblique%s", spec->degrees, filter);
        snprintf(step.toml, sizeof step.toml,
                 "{op = 'rotate', angle = %d, about = [1, 1, 1], order = %d},", spec->degrees,
                 spec->order);
    }
    return step;
}

Text case_name(const Case *spec) {
    Text name;
    snprintf(name.text, sizeof name.text, "%s%s%s%s%s",
             spec->step ? spec->step->name : move_text(spec).name,
             spec->move && spec->rotation ? " + " : "", rotation_text(spec).name,
             spec->adds && (spec->move || spec->rotation) ? " + " : "", spec->adds ? "add" : "");
    return name;
}

char *case_job(const Case *spec, Arena *arena, Error *error) {
    const char *flat =
        "source.flat = {dataset = '/other', steps = [{op = 'crop', region = '0'}]}\n";
    bool names_flat = spec->step && strstr(spec->step->toml, "flat");
    return arena_printf(arena, error,
                        "input = {file = 'noise.h5', dataset = '/data'}\n"
                        "step = [%s%s%s]\n"
                        "output = {file = 'result.h5', dtype = 'same'}\n%s%s",
                        spec->step ? spec->step->toml : move_text(spec).toml,
                        rotation_text(spec).toml,
                        spec->adds ? "{op = 'add', dataset = '/other'}," : "",
                        names_flat ? flat : "", warp_case_source(spec->step));
}
