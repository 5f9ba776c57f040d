// Parses the region of a crop step, which is NumPy's basic indexing as text, such as "10:-10, ...,
// ::2". An item is what stands between two commas.
#pragma once

#include "core/box.h"
#include "src/job/tree.h"

typedef enum { ITEM_INDEX, ITEM_SLICE, ITEM_ELLIPSIS, ITEM_NEW_AXIS } RegionItemKind;

typedef struct {
    RegionItemKind kind;
    bool has_start, has_stop;
    int64_t start, stop, step; // An index is its start.
} RegionItem;

// There is always exactly one ellipsis: at the end, if none was written.
typedef struct {
    RegionItem item[2 * AXES + 1];
    int count;
    int axes_named; // By indices and slices.
    int axes_made;  // By slices and new axes.
} Region;

bool region_parse(const Value *text, Region *region, Error *error);

// How many indices a slice picks from an axis, and the first of them.
int64_t slice_resolve(const RegionItem *slice, int64_t length, int64_t *first);
