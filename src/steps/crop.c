// The crop step, which is a move: it only changes the map of the flow's link.
#include "src/steps/flow.h"
#include "src/steps/region.h"

#include <inttypes.h>

// Built from the slowest axis on: `inner` and `outer` are the next axes before and after the crop.
typedef struct {
    const Shape *before;
    Shape after;
    Map map;
    int inner, outer;
} Crop;

static void crop_slice(Crop *crop, const RegionItem *slice) {
    int inner = crop->inner++, outer = crop->outer++;
    crop->after.length[outer] =
        slice_resolve(slice, crop->before->length[inner], &crop->map.offset[inner]);
    crop->map.axis[inner] = outer;
    crop->map.step[inner] = slice->step;
}

static bool crop_index(Crop *crop, int64_t index, const Value *text, Error *error) {
    int64_t length = crop->before->length[crop->inner];
    if (index < -length || index >= length)
        return value_refuse(text, error,
                            "index %" PRId64 " is outside axis %d of data of shape %s; use 0 to "
                            "%" PRId64,
                            index, crop->inner - shape_first_axis(crop->before),
                            shape_text(crop->before).text, length - 1);
    crop->map.offset[crop->inner++] = index < 0 ? index + length : index;
    return true;
}

static bool crop_lower(Flow *flow, const Value *step, Error *error) {
    const Value *text = table_find(step, "region");
    Region region;
    if (!region_parse(text, &region, error) ||
        !shape_check_rank(&flow->shape, text, region.axes_named, error))
        return false;
    int unnamed = flow->shape.rank - region.axes_named, rank = unnamed + region.axes_made;
    if (rank > AXES)
        return value_refuse(text, error,
                            "the result would have %d axes, and 6 is the most; remove "
                            "a None",
                            rank);
    Crop crop = {.before = &flow->shape,
                 .after = {rank, {1, 1, 1, 1, 1, 1}},
                 .inner = shape_first_axis(&flow->shape),
                 .outer = AXES - rank};
    for (const RegionItem *item = region.item; item < region.item + region.count; item++) {
        if (item->kind == ITEM_INDEX && !crop_index(&crop, item->start, text, error))
            return false;
        if (item->kind == ITEM_SLICE)
            crop_slice(&crop, item);
        if (item->kind == ITEM_NEW_AXIS)
            crop.outer++;
        for (int i = 0; item->kind == ITEM_ELLIPSIS && i < unnamed; i++)
            crop_slice(&crop, item);
    }
    if (extent_voxels(crop.after.length) == 0)
        return value_refuse(text, error,
                            "region \"%.200s\" of data of shape %s is empty, with shape %s; a "
                            "slice runs from its start up to, and without, its stop",
                            text->text, shape_text(&flow->shape).text,
                            shape_text(&crop.after).text);
    return flow_move(flow, &crop.map, &crop.after, error);
}

static bool crop_check(const Value *step, Error *error) {
    Region region;
    return region_parse(table_find(step, "region"), &region, error);
}

static const Key crop_keys[] = {
    {"region", KEY_TEXT, .required = true, .example = "\"10:-10, ..., ::2\""},
    {0},
};

const StepKind step_crop = {"crop", STEP_MOVES, .keys = crop_keys, .check = crop_check,
                            .lower = crop_lower};
