#include "src/steps/region.h"

#include "src/job/limits.h"

#include <stdlib.h>
#include <string.h>

static bool skip_word(const char **at, const char *word) {
    *at += strspn(*at, " \t\r\n");
    if (strncmp(*at, word, strlen(word)) != 0)
        return false;
    *at += strlen(word);
    return true;
}

// Slices clamp their bounds, so a number past any length may as well be just past it.
static bool read_number(const char **at, int64_t *number) {
    char *end;
    int64_t read = strtoll(*at, &end, 10);
    if (end == *at)
        return false;
    *at = end;
    *number = max_i64(-2 * MAX_VOXELS, min_i64(read, 2 * MAX_VOXELS));
    return true;
}

static bool term_parse(const char **at, RegionItem *item) {
    *item = (RegionItem){.kind = ITEM_INDEX, .step = 1};
    if (skip_word(at, "...")) {
        item->kind = ITEM_ELLIPSIS;
        return true;
    }
    if (skip_word(at, "None")) {
        item->kind = ITEM_NEW_AXIS;
        return true;
    }
    item->has_start = read_number(at, &item->start);
    if (!skip_word(at, ":"))
        return item->has_start;
    item->kind = ITEM_SLICE;
    item->has_stop = read_number(at, &item->stop);
    if (skip_word(at, ":"))
        read_number(at, &item->step);
    return true;
}

static bool region_refuse(const Value *text, const char *cause, Error *error) {
    return value_refuse(text, error,
                        "region \"%.200s\" %s; write it as NumPy's indices, like "
                        "\"10:-10, ..., ::2\"",
                        text->text, cause);
}

// Returns what is wrong with adding the item, or NULL.
static const char *region_add(Region *region, const RegionItem *item, bool *has_ellipsis) {
    if (item->step == 0)
        return "has a step of zero";
    if (item->kind == ITEM_ELLIPSIS && *has_ellipsis)
        return "has '...' twice";
    *has_ellipsis |= item->kind == ITEM_ELLIPSIS;
    region->axes_named += item->kind == ITEM_INDEX || item->kind == ITEM_SLICE;
    region->axes_made += item->kind == ITEM_NEW_AXIS || item->kind == ITEM_SLICE;
    if (region->axes_named > AXES || region->axes_made > AXES)
        return "has more than 6 axes";
    region->item[region->count++] = *item;
    return NULL;
}

bool region_parse(const Value *text, Region *region, Error *error) {
    *region = (Region){0};
    const char *at = text->text;
    bool has_ellipsis = false, bracketed = skip_word(&at, "[");
    RegionItem item;
    for (bool more = true; more && term_parse(&at, &item); more = skip_word(&at, ",")) {
        const char *fault = region_add(region, &item, &has_ellipsis);
        if (fault)
            return region_refuse(text, fault, error);
    }
    if (region->count == 0 || (bracketed && !skip_word(&at, "]")) ||
        at[strspn(at, " \t\r\n")] != '\0')
        return region_refuse(text, "is not whole numbers and slices between commas", error);
    if (!has_ellipsis)
        region->item[region->count++] = (RegionItem){.kind = ITEM_ELLIPSIS, .step = 1};
    return true;
}

static int64_t bound_resolve(int64_t bound, int64_t length, int64_t step) {
    int64_t lowest = step > 0 ? 0 : -1;
    return max_i64(lowest, min_i64(bound < 0 ? bound + length : bound, length + lowest));
}

int64_t slice_resolve(const RegionItem *slice, int64_t length, int64_t *first) {
    int64_t step = slice->step, far = step > 0 ? 2 * MAX_VOXELS : -2 * MAX_VOXELS;
    *first = bound_resolve(slice->has_start ? slice->start : -far, length, step);
    int64_t stop = bound_resolve(slice->has_stop ? slice->stop : far, length, step);
    return divide_up(max_i64(0, step > 0 ? stop - *first : *first - stop), llabs(step));
}
