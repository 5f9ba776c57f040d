#include "src/library/arrays.h"

#include <inttypes.h>

_Static_assert((int)VOLPROC_BOOL == DTYPE_COUNT && (int)VOLPROC_FLOAT16 == DTYPE_F16 &&
                   (int)VOLPROC_MAX_AXES == AXES,
               "the public types must follow core/dtype.h");

static DType array_dtype(const VolprocArray *array) {
    return array->type == VOLPROC_BOOL ? DTYPE_U8 : (DType)array->type;
}

VolprocArray array_of_view(const View *view, int rank) {
    VolprocArray array = {.data = view->data, .type = (VolprocType)view->type, .ndim = rank};
    for (int i = 0; i < rank; i++) {
        array.shape[i] = view->box.count[AXES - rank + i];
        array.strides[i] = view->stride[AXES - rank + i];
    }
    return array;
}

bool array_check(const VolprocArray *array, const char *name, Error *error) {
    if ((unsigned)array->type > VOLPROC_BOOL)
        return error_refuse(error, "%.100s has the unknown type %d; use a VolprocType", name,
                            (int)array->type);
    if (array->ndim < 0 || array->ndim > AXES)
        return error_refuse(error, "%.100s has %d axes, and volproc takes up to %d; reshape it",
                            name, array->ndim, AXES);
    int size = dtype_size(array_dtype(array));
    bool is_aligned = (uintptr_t)array->data % (uintptr_t)size == 0;
    for (int i = 0; i < array->ndim; i++) {
        if (array->shape[i] < 1)
            return error_refuse(error, "%.100s is empty: its axis %d has length %" PRId64, name, i,
                                array->shape[i]);
        is_aligned &= array->shape[i] == 1 || array->strides[i] % size == 0;
    }
    return is_aligned || error_refuse(error,
                                      "the voxels of %.100s are not aligned to their size; give "
                                      "strides in bytes, or copy the array",
                                      name);
}

// An axis of length 1 keeps the stride of C order, since its own means nothing.
View array_view(const VolprocArray *array) {
    Shape shape = shape_make(array->ndim, array->shape);
    Box whole = shape_box(&shape);
    View view = view_dense(array->data, array_dtype(array), &whole);
    for (int i = 0; i < array->ndim; i++)
        if (array->shape[i] > 1)
            view.stride[AXES - array->ndim + i] = array->strides[i];
    return view;
}
