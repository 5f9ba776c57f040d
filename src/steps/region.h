// NumPy's basic indexing, as text: "10:-10, ..., ::2".
#pragma once

#include "core/box.h"
#include "src/job/tree.h"

typedef enum { TERM_INDEX, TERM_SLICE, TERM_ELLIPSIS, TERM_NEW_AXIS } RegionTermKind;

typedef struct {
    RegionTermKind kind;
    bool has_start, has_stop;
    int64_t start, stop, step; // An index is its start.
} RegionTerm;

// There is always exactly one ellipsis: at the end, if none was written.
typedef struct {
    RegionTerm term[2 * AXES + 1];
    int count;
    int axes_named; // By indices and slices.
    int axes_made;  // By slices and new axes.
} Region;

bool region_parse(const Value *text, Region *region, Error *error);

// How many indices a slice picks from an axis, and the first of them.
int64_t slice_resolve(const RegionTerm *slice, int64_t length, int64_t *first);
