// The steps gaussian_filter, uniform_filter, minimum_filter and maximum_filter. Each works along
// one axis after the other, so it becomes a few stages of one or two axes each.
#include "src/steps/separable.h"

#include "kernels/separable.h"
#include "src/steps/window.h"

enum { DEFAULT_TRUNCATE = 4, MAX_RADIUS = MAX_SEPARABLE_SIZE / 2 };

// A filter over any number of axes.
typedef struct {
    Window window;
    Separable separable;
    const Value *cval; // NULL means zero.
} Filter;

// Lists the axes of each stage, from the last stage to the first. Pairs are formed from the end, so
// that a volume is filtered across its planes first. The planes of a block's halo then need no
// other work.
static int filter_group_axes(const Window *window, Window stages[AXES], const Shape *shape) {
    int count = 0;
    bool has_room = false;
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        int size = window->size[axis];
        if (size == 1)
            continue;
        bool joins = has_room && size <= MAX_PAIRED_SIZE;
        if (!joins)
            stages[count++] = window_start(shape, window->mode);
        stages[count - 1].size[axis] = size;
        // A window that wraps needs whole axes, and a block may have room for only one.
        has_room = !joins && size <= MAX_PAIRED_SIZE && window->mode != MODE_WRAP;
    }
    return count;
}

// A mean of an even image adds the same number again and again, so its roundings all lean one way.
// Over a long window in float32, that would change the last digit of a 16-bit voxel.
static bool recipe_needs_float64(const Recipe *recipe) {
    enum { LONGEST_FLOAT32_MEAN = 64 };
    for (int axis = 0; axis < AXES; axis++)
        if (recipe->window.size[axis] > LONGEST_FLOAT32_MEAN && recipe->separable.decay[axis] == 1)
            return recipe->separable.combiner == SEPARABLE_WEIGH;
    return false;
}

static bool flow_filter(Flow *flow, const Filter *filter, Error *error) {
    Shape shape = flow->shape;
    Window windows[AXES];
    int count = filter_group_axes(&filter->window, windows, &shape);
    if (count == 0)
        return true;
    if (filter->separable.combiner == SEPARABLE_WEIGH && flow->label != LABEL_NONE)
        return value_refuse(flow->step, error,
                            "the data is of %s type, and smoothing would blend its labels into "
                            "others; to treat them as numbers, first multiply by 1",
                            flow->label == LABEL_BOOL ? "bool" : "enum");
    if (!flow_mark_missing(flow, error))
        return false;
    while (count-- > 0) {
        Stage *stage =
            flow_open(flow, PRIMITIVE_SEPARABLE, &shape, step_kind(flow->step)->name, error);
        if (!stage)
            return false;
        stage->recipe.window = windows[count];
        stage->recipe.separable = filter->separable;
        stage->recipe.fill = filter->cval ? (double)filter->cval->number : 0;
        if (recipe_needs_float64(&stage->recipe))
            stage->recipe.working = DTYPE_F64;
    }
    return true;
}

// SciPy's rule.
static double gaussian_radius(double sigma, double truncate) {
    return floor(truncate * sigma + 0.5);
}

// The radius must be within MAX_RADIUS.
static void filter_set_gaussian(Filter *filter, int axis, double sigma, double truncate) {
    int radius = (int)gaussian_radius(sigma, truncate);
    if (radius == 0)
        return;
    double decay = exp(-0.5 / (sigma * sigma)), sum = 0;
    for (int distance = -radius; distance <= radius; distance++)
        sum += separable_weight(1, decay, distance);
    filter->window.size[axis] = 2 * radius + 1;
    filter->separable.decay[axis] = decay;
    filter->separable.peak[axis] = 1 / sum;
}

static bool gaussian_lower(Flow *flow, const Value *step, Error *error) {
    double sigma[AXES];
    if (!filter_widths_read(flow, "sigma", 0, sigma, error))
        return false;
    Filter filter = {.separable.combiner = SEPARABLE_WEIGH};
    filter.window = window_read_mode(flow, &filter.cval);
    for (int axis = 0; axis < AXES; axis++)
        filter_set_gaussian(&filter, axis, sigma[axis],
                            table_number(step, "truncate", DEFAULT_TRUNCATE));
    return flow_filter(flow, &filter, error);
}

static bool gaussian_check(const Value *step, Error *error) {
    const Value *sigmas = table_find(step, "sigma");
    double truncate = table_number(step, "truncate", DEFAULT_TRUNCATE);
    if (truncate <= 0)
        return value_refuse(table_find(step, "truncate"), error,
                            "truncate = %g leaves no window; use a number above zero, like 4",
                            truncate);
    for (int i = 0; i < list_count(sigmas); i++) {
        double sigma = list_number(sigmas, i);
        if (sigma < 0)
            return value_refuse(
                sigmas, error, "a sigma of %g is negative; use 0 to leave an axis as it is", sigma);
        if (gaussian_radius(sigma, truncate) > MAX_RADIUS)
            return value_refuse(sigmas, error,
                                "a sigma of %g, truncated at %g, reaches %g voxels to each side, "
                                "and the limit is %d; bin the data first, or lower 'truncate'",
                                sigma, truncate, gaussian_radius(sigma, truncate), MAX_RADIUS);
    }
    return true;
}

bool flow_antialias(Flow *flow, const Value *factor, Mode default_mode, Error *error) {
    Mode mode = (Mode)table_integer(flow->step, "mode", default_mode);
    Filter filter = {window_start(&flow->shape, mode), .cval = table_find(flow->step, "cval")};
    for (int i = 0; i < factor->count; i++) {
        double sigma = fmax(0, (1 / list_number(factor, i) - 1) / 2);
        if (gaussian_radius(sigma, DEFAULT_TRUNCATE) > MAX_RADIUS)
            return value_refuse(factor, error,
                                "to antialias a zoom by %g would reach more than %d voxels to each "
                                "side, which is the limit; bin the data first",
                                list_number(factor, i), MAX_RADIUS);
        filter_set_gaussian(&filter, AXES - factor->count + i, sigma, DEFAULT_TRUNCATE);
    }
    return flow_filter(flow, &filter, error);
}

// A minimum or maximum may be cval itself, so the output's type must hold that.
static bool flow_check_picked_fill(Flow *flow, const Value *cval, Error *error) {
    if (!flow_check_fill(flow, cval, error))
        return false;
    if (cval && flow->label == LABEL_BOOL && cval->number != 0 && cval->number != 1)
        flow->lowering->keeps_labels &= flow->is_source;
    return true;
}

static bool sized_filter_lower(Flow *flow, const Value *step, Error *error) {
    Filter filter = {.separable.combiner = (Combiner)step_kind(step)->variant};
    if (!window_read(flow, &filter.window, &filter.cval, error) ||
        (filter.separable.combiner != SEPARABLE_WEIGH &&
         !flow_check_picked_fill(flow, filter.cval, error)))
        return false;
    for (int axis = 0; axis < AXES; axis++) {
        filter.separable.peak[axis] = 1.0 / filter.window.size[axis];
        filter.separable.decay[axis] = 1;
    }
    return flow_filter(flow, &filter, error);
}

static const Key gaussian_keys[] = {
    {"sigma", KEY_NUMBER, ONE_OR_UP_TO(AXES), .required = true, .example = "[0, 1.5, 1.5]"},
    {"truncate", KEY_NUMBER, .example = "4"},
    FILTER_MODE_KEYS,
    {0},
};

static const Key sized_keys[] = {FILTER_SIZE_KEY(MAX_SEPARABLE_SIZE), FILTER_MODE_KEYS, {0}};

const StepKind step_gaussian_filter = {"gaussian_filter", STEP_RESAMPLES, .keys = gaussian_keys,
                                       .check = gaussian_check, .lower = gaussian_lower};
const StepKind step_uniform_filter = {"uniform_filter", STEP_RESAMPLES, .variant = SEPARABLE_WEIGH,
                                      .keys = sized_keys, .lower = sized_filter_lower};
const StepKind step_minimum_filter = {"minimum_filter", STEP_SELECTS, .variant = SEPARABLE_MIN,
                                      .keys = sized_keys, .lower = sized_filter_lower};
const StepKind step_maximum_filter = {"maximum_filter", STEP_SELECTS, .variant = SEPARABLE_MAX,
                                      .keys = sized_keys, .lower = sized_filter_lower};
