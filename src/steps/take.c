// The take step, which keeps some indices of one axis: those listed, those not dropped, or those
// where another dataset has certain values. Evenly spaced indices become a move, and others a
// table.
#include "core/pattern.h"
#include "src/job/tables.h"
#include "src/steps/flow.h"
#include "src/steps/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_EQUALS = 256 };

typedef struct {
    int axis;
    int64_t length; // Of the axis, before the step.
    int64_t *indices;
    int64_t count;
} TakenIndices;

static bool index_read(const Value *list, int place, int64_t length, int64_t *index, Error *error) {
    *index = list_integer(list, place);
    if (*index < -length || *index >= length)
        return value_refuse(list_at(list, place), error,
                            "index %" PRId64 " is outside an axis of length %" PRId64
                            "; use 0 to %" PRId64 ", or check 'axis'",
                            *index, length, length - 1);
    *index += *index < 0 ? length : 0;
    return true;
}

static bool select_listed(TakenIndices *taken, const Value *list, Error *error) {
    for (int i = 0; i < list->count; i++)
        if (!index_read(list, i, taken->length, &taken->indices[taken->count++], error))
            return false;
    return true;
}

static bool select_undropped(TakenIndices *taken, const Value *list, Error *error) {
    int64_t *is_dropped = taken->indices; // Overwritten only behind the reading point.
    for (int i = 0; i < list_count(list); i++) {
        int64_t index;
        if (!index_read(list, i, taken->length, &index, error))
            return false;
        is_dropped[index] = true;
    }
    for (int64_t index = 0; index < taken->length; index++)
        if (!is_dropped[index])
            taken->indices[taken->count++] = index;
    if (taken->count == 0)
        return value_refuse(list, error, "'drop' leaves the axis empty; keep at least one index");
    return true;
}

// It is in the file, or the joined files, of the data. A bare name is in the data's group too. The
// tiles of a mosaic each have such a list, and the first one's counts.
static bool where_name(Flow *flow, const Value *where, DatasetName *name, Error *error) {
    Lowering *lowering = flow->lowering;
    int dataset;
    if (!lowering_open_table(lowering, flow->table, &dataset, error))
        return false;
    const char *data = lowering->graph->datasets[dataset]->dataset;
    int group_length = strchr(where->text, '/') ? 0 : (int)(basename(data) - data);
    *name = tables_dataset_name(lowering->root, flow->table);
    name->dataset =
        arena_printf(&lowering->graph->arena, error, "%.*s%s", group_length, data, where->text);
    name->stated = (StatedLayout){0};
    if (name->join == JOIN_MOSAIC)
        *name = (DatasetName){lowering->graph->datasets[dataset]->file, .dataset = name->dataset};
    else if (!dataset_name_spans_files(name) && !pattern_has_wildcards(where->text))
        name->join = JOIN_NONE;
    return name->dataset != NULL;
}

// Of several names, the first that is there counts. To pass over one that merely cannot be read
// would silently take other frames. If none is there, the last gives the message.
static bool where_open_first(Flow *flow, const Value *names, int *dataset, Error *error) {
    const Prober *prober = flow->lowering->prober;
    for (int i = 0;; i++) {
        const Value *where = list_at(names, i);
        DatasetName name;
        if (!where_name(flow, where, &name, error))
            return false;
        if (i == list_count(names) - 1 || !prober->finds ||
            prober->finds(prober->context, &name, error))
            return lowering_open(flow->lowering, &name, where, dataset, error);
        if (error->status != STATUS_DONE) {
            (void)value_locate(where, error);
            return false;
        }
    }
}

// Opens the dataset that the step's `file` or `where` names.
static bool list_open(Flow *flow, const Value *step, int *dataset, Error *error) {
    const Value *file = table_find(step, "file");
    if (!file)
        return where_open_first(flow, table_find(step, "where"), dataset, error);
    DatasetName name = {.file = file->text, .dataset = table_text(step, "where", NULL)};
    return lowering_open(flow->lowering, &name, file, dataset, error);
}

// The length of a dataset that is one row or one column, and otherwise 0.
static int64_t list_length(const Shape *shape) {
    int64_t longest = 1;
    for (int axis = 0; axis < AXES; axis++)
        longest = max_i64(longest, shape->length[axis]);
    return extent_voxels(shape->length) == longest ? longest : 0;
}

static double *list_load(Lowering *lowering, const Value *place, int dataset, Error *error) {
    int64_t count = extent_voxels(lowering->graph->datasets[dataset]->shape.length);
    double *values = lowering_reserve(lowering, place, count, sizeof *values, error);
    if (!values || lowering->prober->load(lowering->prober->context, dataset, values, error))
        return values;
    (void)value_locate(place, error);
    return NULL;
}

static bool select_filed(TakenIndices *taken, Flow *flow, const Value *step, Error *error) {
    const Value *file = table_find(step, "file");
    Lowering *lowering = flow->lowering;
    int dataset;
    if (!list_open(flow, step, &dataset, error))
        return false;
    const Shape *shape = &lowering->graph->datasets[dataset]->shape;
    taken->count = list_length(shape);
    if (taken->count == 0)
        return value_refuse(file, error,
                            "'%.200s' has shape %s; give the indices as one row or one column",
                            file->text, shape_text(shape).text);
    const double *values = list_load(lowering, file, dataset, error);
    taken->indices =
        values ? lowering_reserve(lowering, step, taken->count, sizeof(int64_t), error) : NULL;
    for (int64_t i = 0; taken->indices && i < taken->count; i++) {
        double index = values[i] < 0 ? values[i] + (double)taken->length : values[i];
        if (values[i] != floor(values[i]) || index < 0 || index >= (double)taken->length)
            return value_refuse(file, error,
                                "'%.200s' has %.15g, which is not an index of an axis of length "
                                "%" PRId64 "; use whole numbers from 0, or check 'axis'",
                                file->text, values[i], taken->length);
        taken->indices[i] = (int64_t)index;
    }
    return taken->indices != NULL;
}

// Orders numbers as usual, and puts NaN after all of them and equal to itself.
static int compare_values(const void *one, const void *other) {
    double a = *(const double *)one, b = *(const double *)other;
    if (isnan(a) || isnan(b))
        return !isnan(b) - !isnan(a);
    return (a > b) - (a < b);
}

// Takes each index whose value is in the list, as a dataset of this type would store it. There may
// be millions of values, so the list is sorted first.
static void select_equal(TakenIndices *taken, const double *values, const Value *list, DType type) {
    double wanted[MAX_EQUALS];
    size_t count = (size_t)list_count(list);
    for (int i = 0; i < list_count(list); i++)
        wanted[i] = (double)number_rounded(list_at(list, i)->number, type);
    qsort(wanted, count, sizeof *wanted, compare_values);
    for (int64_t index = 0; index < taken->length; index++)
        if (bsearch(&values[index], wanted, count, sizeof *wanted, compare_values))
            taken->indices[taken->count++] = index;
}

static void warn_if_reordered(const Flow *flow, int axis, const char *name) {
    const AxisOrigin *origin = &flow->lineage.origin[axis];
    if (origin->positions || origin->first != 0 || origin->step != 1)
        warnings_add(flow->lowering->warnings,
                     "take compares '%.200s' as it is stored, but an earlier step has moved that "
                     "axis; put take first if the two should stay in step",
                     name);
}

static double origin_position(const AxisOrigin *origin, int64_t index) {
    return origin->positions ? origin->positions[index]
                             : origin->first + origin->step * (double)index;
}

// Whether the steps so far have only moved voxels, and have kept some of the `length` indices that
// the axis had. A dataset of that length can then follow them.
static bool axis_was_picked_from(Flow *flow, const TakenIndices *taken, int64_t length,
                                 Error *error) {
    const AxisOrigin *origin = &flow->lineage.origin[taken->axis];
    int data;
    if (!flow->lineage.values_copied || origin->input_axis < 0 ||
        !lowering_open_table(flow->lowering, flow->table, &data, error) ||
        flow->lowering->graph->datasets[data]->shape.length[origin->input_axis] != length)
        return false;
    for (int64_t i = 0; i < taken->length; i++) {
        double position = origin_position(origin, i);
        if (position != floor(position) || position < 0 || position >= (double)length)
            return false;
    }
    return true;
}

static double *values_follow(Flow *flow, const TakenIndices *taken, const double *stored,
                             Error *error) {
    double *values =
        lowering_reserve(flow->lowering, flow->step, taken->length, sizeof *values, error);
    for (int64_t i = 0; values && i < taken->length; i++)
        values[i] = stored[(int64_t)origin_position(&flow->lineage.origin[taken->axis], i)];
    return values;
}

static bool select_where(TakenIndices *taken, Flow *flow, const Value *step, Error *error) {
    const Value *where = table_find(step, table_find(step, "where") ? "where" : "file");
    const Value *equals = table_find(step, "equals");
    Lowering *lowering = flow->lowering;
    int dataset;
    if (!list_open(flow, step, &dataset, error))
        return false;
    const DatasetInfo *info = lowering->graph->datasets[dataset];
    const char *name = table_find(step, "where") ? info->dataset : info->file;
    bool follows = list_length(&info->shape) != taken->length;
    if (follows && !axis_was_picked_from(flow, taken, list_length(&info->shape), error))
        return value_refuse(
            where, error,
            "'%.200s' has shape %s, but axis %d of the data (shape %s) needs one "
            "value for each index; check 'axis', and take before any step that computes",
            name, shape_text(&info->shape).text, taken->axis - shape_first_axis(&flow->shape),
            shape_text(&flow->shape).text);
    for (int i = 0; i < list_count(equals) && !dtype_is_float(info->type); i++)
        if (fabsl(list_at(equals, i)->number) >= 0x1p53L)
            return value_refuse(equals, error,
                                "'equals' cannot tell whole numbers apart from 2^53 on; list the "
                                "places in 'indices' instead");
    double *values = list_load(lowering, where, dataset, error);
    if (values && follows)
        values = values_follow(flow, taken, values, error);
    if (!values)
        return false;
    select_equal(taken, values, equals, info->type);
    if (taken->count == 0)
        return value_refuse(equals, error,
                            "no value of '%.200s' is among those of 'equals', so the result is "
                            "empty; its first value is %g",
                            name, values[0]);
    if (!follows)
        warn_if_reordered(flow, taken->axis, name);
    return true;
}

// The distance between indices, or zero if it varies.
static int64_t taken_stride(const TakenIndices *taken) {
    int64_t stride = taken->count > 1 ? taken->indices[1] - taken->indices[0] : 1;
    for (int64_t i = 2; i < taken->count; i++)
        if (taken->indices[i] - taken->indices[i - 1] != stride)
            return 0;
    return stride;
}

static bool flow_take(Flow *flow, const TakenIndices *taken, Error *error) {
    Shape shape = flow->shape;
    shape.length[taken->axis] = taken->count;
    Map map = map_identity();
    map.offset[taken->axis] = taken->indices[0];
    map.step[taken->axis] = taken_stride(taken);
    if (map.step[taken->axis] != 0)
        return flow_move(flow, &map, &shape, error);
    if (!shape_check_size(&shape, flow->step, "this step's result", error) ||
        !lineage_take(&flow->lineage, taken->axis, taken->indices, taken->count, flow->lowering,
                      flow->step, error))
        return false;
    Stage *stage = flow_open_picking(flow, PRIMITIVE_TAKE, &shape, NULL, error);
    if (!stage)
        return false;
    stage->recipe.take_axis = taken->axis;
    return lowering_add_table(flow->lowering, "indices", DTYPE_I64, taken->indices, taken->count,
                              taken->axis, &stage->input[stage->input_count++], error);
}

static bool take_lower(Flow *flow, const Value *step, Error *error) {
    const Value *listed = table_find(step, "indices"), *dropped = table_find(step, "drop");
    const Value *axis = table_find(step, "axis");
    TakenIndices taken = {.axis = shape_first_axis(&flow->shape)};
    if (!shape_check_rank(&flow->shape, step, 1, error) ||
        (axis && !axis_read(axis, &flow->shape, &taken.axis, error)))
        return false;
    taken.length = flow->shape.length[taken.axis];
    if (table_find(step, "file") && !table_find(step, "equals"))
        return select_filed(&taken, flow, step, error) && flow_take(flow, &taken, error);
    taken.indices = lowering_reserve(flow->lowering, step, listed ? listed->count : taken.length,
                                     sizeof(int64_t), error);
    if (!taken.indices)
        return false;
    bool selected = listed    ? select_listed(&taken, listed, error)
                    : dropped ? select_undropped(&taken, dropped, error)
                              : select_where(&taken, flow, step, error);
    return selected && flow_take(flow, &taken, error);
}

static bool take_check(const Value *step, Error *error) {
    const Value *where = table_find(step, "where");
    if (where && where->kind == VALUE_LIST && (where->count == 0 || table_find(step, "file")))
        return value_refuse(where, error,
                            "a list in 'where' names datasets in the data's own file; give it at "
                            "least one, and with 'file' give a single name");
    if (table_find(step, "file"))
        return keys_check_apart(step, "file", "indices", error) &&
               keys_check_apart(step, "file", "drop", error);
    return keys_check_one_of(step, (const char *[]){"indices", "drop", "where"}, error) &&
           keys_check_together(step, "where", "equals", error) &&
           keys_check_together(step, "equals", "where", error);
}

static const Key take_keys[] = {
    {"axis", KEY_AXIS, .example = "0"},
    {"indices", KEY_INDEX, LIST_OF(1, 0), .example = "[0, 5, 7]"},
    {"drop", KEY_INDEX, .form = FORM_ONE_OR_LIST, .example = "[0, -1]"},
    {"where", KEY_TEXT, .form = FORM_ONE_OR_LIST, .example = "\"/entry/data/image_key\""},
    {"file", KEY_TEXT, .example = "\"frames.txt\""},
    {"equals", KEY_VOXEL, ONE_OR_UP_TO(MAX_EQUALS), .example = "0"},
    {0},
};

const StepKind step_take = {"take", STEP_MOVES, .keys = take_keys, .check = take_check,
                            .lower = take_lower};
