#include "io/formats/tiff/read/layout.h"

#include <string.h>

void outer_axes_add(OuterAxes *outer, int64_t length, Axis axis) {
    if (length == 1)
        return;
    outer->length[outer->count] = length;
    outer->axis[outer->count++] = axis;
}

// A page always has y and x, and has planes or samples only where there are several.
static bool page_has_axis(const TiffPage *page, int page_axis) {
    return page->length[page_axis] > 1 || page_axis == PAGE_Y || page_axis == PAGE_X;
}

TiffLayout layout_of_pages(OuterAxes outer, const TiffPage *page) {
    int rank = outer.count;
    for (int i = 0; i < PAGE_AXES; i++)
        if (page_has_axis(page, i))
            outer.length[rank++] = page->length[i];
    TiffLayout layout = {.shape = shape_make(rank, outer.length)};
    memcpy(&layout.axes.axis[AXES - rank], outer.axis, (size_t)outer.count * sizeof(Axis));
    (void)layout_place_page(&layout, page);
    return layout;
}

static void name_page_axes(TiffLayout *layout) {
    static const char *const NAMES[PAGE_AXES] = {"s", "y", "x", "s"};
    for (int i = 0; i < PAGE_AXES; i++) {
        Axis *axis = layout_page_axis(layout, i);
        if (axis && !axis->name[0] && axis->size == 0 && !layout_named_axis(layout, NAMES[i]))
            *axis = axis_named(NAMES[i]);
    }
}

bool layout_place_page(TiffLayout *layout, const TiffPage *page) {
    const Shape *shape = &layout->shape;
    int axis = LAST_AXIS, first = AXES - shape->rank;
    for (int i = PAGE_AXES - 1; i >= 0; i--) {
        int64_t length = page->length[i];
        while (length > 1 && axis >= first && shape->length[axis] == 1)
            axis--;
        bool is_there = page_has_axis(page, i) && axis >= first && shape->length[axis] == length;
        if (!is_there && length > 1)
            return false;
        layout->of_page[i] = is_there ? axis-- : -1;
    }
    name_page_axes(layout);
    return true;
}

Axis *layout_page_axis(TiffLayout *layout, int page_axis) {
    return layout->of_page[page_axis] < 0 ? NULL : &layout->axes.axis[layout->of_page[page_axis]];
}

Axis *layout_named_axis(TiffLayout *layout, const char *name) {
    int axis = axes_find(&layout->axes, name);
    return axis < 0 ? NULL : &layout->axes.axis[axis];
}
