#include "src/steps/picks.h"

int64_t picks_per_chunk(const Picks *picks, int64_t chunk) {
    return picks_are_range(picks) ? chunk : min_i64(picks->width, chunk);
}

// Makes the run start at `place` along one axis, and go on for as long as the indices do.
static void run_begin(const Picks picks[AXES], const Box *box, int axis, int64_t place, Box *run) {
    const Picks *along = &picks[axis];
    int64_t end = box->start[axis] + box->count[axis];
    int64_t next = picks_are_range(along) ? end : round_up(place + 1, along->width);
    while (next < end && picks_index(along, next) == picks_index(along, next - 1) + 1)
        next += along->width;
    run->start[axis] = place;
    run->count[axis] = min_i64(next, end) - place;
}

Box picks_first_run(const Picks picks[AXES], const Box *box) {
    Box run;
    for (int axis = 0; axis < AXES; axis++)
        run_begin(picks, box, axis, box->start[axis], &run);
    return run;
}

bool picks_next_run(const Picks picks[AXES], const Box *box, Box *run) {
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        int64_t next = run->start[axis] + run->count[axis];
        bool has_more = next < box->start[axis] + box->count[axis];
        run_begin(picks, box, axis, has_more ? next : box->start[axis], run);
        if (has_more)
            return true;
    }
    return false;
}

View picks_run_view(const Picks picks[AXES], const Shape *shape, const View *places,
                    const Box *run) {
    View view = view_part(places, run);
    for (int axis = 0; axis < AXES; axis++)
        view.box.start[axis] = picks_index(&picks[axis], run->start[axis]);
    Box whole = shape_box(shape), inside = box_intersect(&view.box, &whole);
    return view_part(&view, &inside);
}

double picks_most_runs(const Picks picks[AXES], const Box *box) {
    int64_t runs = 1;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t first = box->start[axis], last = first + box->count[axis] - 1;
        if (!picks_are_range(&picks[axis]))
            runs *= last / picks[axis].width - first / picks[axis].width + 1;
    }
    return (double)runs;
}
