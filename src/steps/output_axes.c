#include "src/steps/output_axes.h"

#include "core/tiff_page.h"
#include "src/job/stated.h"

#include <string.h>

// The order that a format demands of its axes.
typedef struct {
    const char *title; // NULL if it demands none.
    // The letters of each group stand together, in the order in which their axes came.
    const char *groups[AXES];
    bool holds_rgb; // The samples of a pixel may stay last, as the axis s.
} FormatOrder;

static FormatOrder order_of(const Flow *flow, OutputFormat format) {
    const Value *output = table_find(flow->lowering->root, "output");
    DType type = flow->lowering->output_type;
    Compression compression = (Compression)table_integer(output, "compression", COMPRESSION_NONE);
    if (format == FORMAT_OME_ZARR)
        return (FormatOrder){"OME-Zarr", {"t", "c", "zyx"}, false};
    if (format == FORMAT_OME_TIFF)
        return (FormatOrder){"OME-TIFF", {"tcz", "yx", "s"}, true};
    if (format == FORMAT_TIFF && compression == COMPRESSION_NONE && tiff_imagej_holds(type, 1))
        return (FormatOrder){
            "ImageJ's TIFF", {"t", "z", "c", "yx", "s"}, tiff_imagej_holds(type, 3)};
    return (FormatOrder){0};
}

// The letter of time or of a channel, or 0 for any other axis, which is then taken for space.
static char letter_of_kind(const FormatOrder *order, const Axis *axis, int64_t length) {
    bool is_rgb = order->holds_rgb && strcmp(axis->name, "s") == 0 && (length == 3 || length == 4);
    return axis->kind == AXIS_TIME ? 't' : axis->kind != AXIS_CHANNEL ? '\0' : is_rgb ? 's' : 'c';
}

// An image needs two axes of space. Where the steps have left fewer, as in a kymograph, the last of
// the others stand in.
static int make_room_for_image(char letter[AXES], int first) {
    int spaces = 0;
    for (int axis = first; axis < AXES; axis++)
        spaces += letter[axis] == '\0';
    for (int axis = LAST_AXIS; axis >= first && spaces < 2; axis--)
        if (letter[axis] != '\0') {
            letter[axis] = '\0';
            spaces++;
        }
    return spaces;
}

// Gives each axis the letter that it has in the output. Of two axes that would have the same, one
// of length 1 is left out, and keeps no letter. False if the axes do not fit the order.
static bool letters_assign(const FormatOrder *order, const Axes *axes, const Shape *shape,
                           char letter[AXES]) {
    int first = shape_first_axis(shape);
    for (int axis = first; axis < AXES; axis++)
        letter[axis] = letter_of_kind(order, &axes->axis[axis], shape->length[axis]);
    int spaces = make_room_for_image(letter, first);
    if (spaces > 3)
        return false;
    for (int axis = first; axis < AXES; axis++)
        if (letter[axis] == '\0')
            letter[axis] = "xyz"[--spaces];
    for (int axis = first; axis < AXES; axis++)
        for (int other = first; other < axis; other++) {
            if (letter[axis] == '\0' || letter[other] != letter[axis])
                continue;
            if (shape->length[other] > 1 && shape->length[axis] > 1)
                return false;
            letter[shape->length[other] == 1 ? other : axis] = '\0';
        }
    return true;
}

static bool refuse_axes(const Flow *flow, const FormatOrder *order, const Axes *axes,
                        Error *error) {
    const Value *output = table_find(flow->lowering->root, "output");
    const Value *stated = table_find(output, "axes");
    int rank = flow->shape.rank;
    return value_refuse(stated ? stated : table_find(output, "file"), error,
                        "%s holds one axis of time (t), one of channels (c) and three of space, "
                        "but the result, of shape %s, has the axes %s; say which is which with "
                        "'axes' in [input] or [output], like axes = \"%s\"%s",
                        order->title, shape_text(&flow->shape).text, axes_text(axes, rank).text,
                        rank == 4 ? "tzyx" : "tczyx", rank > 5 ? ", after taking one away" : "");
}

// Lists the axes in the order's sequence, and returns how many there are.
static int sequence_of(const FormatOrder *order, const char letter[AXES], int sequence[AXES]) {
    int count = 0;
    for (int group = 0; group < AXES && order->groups[group]; group++)
        for (int axis = 0; axis < AXES; axis++)
            if (letter[axis] != '\0' && strchr(order->groups[group], letter[axis]))
                sequence[count++] = axis;
    return count;
}

static bool arrange(Flow *flow, const FormatOrder *order, Axes *axes, Error *error) {
    char letter[AXES] = {0};
    if (!letters_assign(order, axes, &flow->shape, letter))
        return refuse_axes(flow, order, axes, error);
    int sequence[AXES];
    Shape shape = {sequence_of(order, letter, sequence), {1, 1, 1, 1, 1, 1}};
    Map map = {0};
    Axes arranged = {0};
    for (int i = 0; i < shape.rank; i++) {
        int from = sequence[i], to = shape_first_axis(&shape) + i;
        const Axis *axis = &axes->axis[from];
        map.axis[from] = to;
        map.step[from] = 1;
        shape.length[to] = flow->shape.length[from];
        arranged.axis[to] = axis_renamed(axis, (char[]){letter[from], '\0'});
        if (!axis_may_be_space(axis) && axis->kind != arranged.axis[to].kind)
            warnings_add(flow->lowering->warnings,
                         "%s has no other place for the axis '%s', so it becomes %c", order->title,
                         axis->name, letter[from]);
    }
    *axes = arranged;
    flow->step = NULL;
    return flow_move(flow, &map, &shape, error);
}

static void warn_of_losses(const Flow *flow, OutputFormat format) {
    const Lowering *lowering = flow->lowering;
    const DatasetInfo *input = lowering->graph->datasets[0];
    bool states_sizes = table_find(flow->table, "voxel_size") ||
                        table_find(table_find(lowering->root, "output"), "voxel_size");
    if (input->odd_member && !states_sizes)
        warnings_add(lowering->warnings,
                     "'%s' differs from the join's earlier members in the names or voxel sizes of "
                     "its axes, so the join has none that hold for all; check that the members "
                     "belong together, "
                     "and set 'voxel_size' in [input]",
                     input->odd_member);
    if (lowering->keeps_labels && flow->label == LABEL_ENUM && format != FORMAT_HDF5)
        warnings_add(lowering->warnings,
                     "%s has no enum type, so the output holds the numbers without their names",
                     format_traits(format)->title);
}

bool output_axes_settle(Flow *flow, OutputFormat format, Error *error) {
    Lowering *lowering = flow->lowering;
    Axes *axes = &lowering->graph->axes;
    *axes = lineage_move_axes(&flow->lineage, &flow->start_axes, &flow->shape);
    if (!stated_axes_apply(table_find(lowering->root, "output"), &flow->shape, axes,
                           lowering->warnings, error))
        return false;
    warn_of_losses(flow, format);
    // A result with too few axes for its format is refused when its storage is chosen.
    FormatOrder order = order_of(flow, format);
    return !order.title || flow->shape.rank < 2 || arrange(flow, &order, axes, error);
}
