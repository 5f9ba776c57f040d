#include "io/formats/zarr/read/array.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// An array with no axes has the one key "c", or "0" where keys have no prefix.
Path zarr_array_key(const ZarrArray *array, const Box *cell) {
    Path key = path_printf("%s", array->has_key_prefix ? "c" : array->shape.rank ? "" : "0");
    int used = array->has_key_prefix;
    for (int axis = AXES - array->shape.rank; axis < AXES; axis++)
        used += snprintf(key.text + used, sizeof key.text - (size_t)used, "%.*s%" PRId64, used > 0,
                         &array->separator, cell->start[axis] / array->cell[axis]);
    return key;
}

bool zarr_array_find_cell(const ZarrArray *array, const char *key, Box *cell) {
    const char *rest = key;
    *cell = (Box){0};
    memcpy(cell->count, array->cell, sizeof cell->count);
    for (int axis = AXES - array->shape.rank; axis < AXES; axis++) {
        rest += strcspn(rest, "0123456789");
        int64_t place = strtoll(rest, NULL, 10);
        rest += strspn(rest, "0123456789");
        if (place >= divide_up(array->shape.length[axis], array->cell[axis]))
            return false;
        cell->start[axis] = place * array->cell[axis];
    }
    return strcmp(zarr_array_key(array, cell).text, key) == 0;
}
