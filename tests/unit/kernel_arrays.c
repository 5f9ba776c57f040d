#include "tests/unit/kernel_arrays.h"

#include "kernels/maths.h"

static void swap(int *a, int *b) {
    int kept = *a;
    *a = *b;
    *b = kept;
}

static void permute(Dice *dice, int order[AXES]) {
    int first = dice_chance(dice, 0.8) ? AXES - 3 : 0;
    for (int place = LAST_AXIS; place > first; place--)
        swap(&order[place], &order[dice_range(dice, first, place)]);
}

static int64_t pad_row(Dice *dice, const ArrayStyle *style, int64_t row_bytes, int size) {
    if (dice_chance(dice, 0.4))
        return row_bytes;
    if (!style->tidy)
        return row_bytes + (int64_t)size * dice_range(dice, 1, 9);
    return round_up(row_bytes, row_bytes > 100 ? DICE_PICK(dice, int, 64, 512) : 16);
}

// Sets positive strides, and returns the bytes from the first voxel to the end of the last.
static int64_t choose_strides(Dice *dice, const ArrayStyle *style, View *view) {
    int order[AXES] = {0, 1, 2, 3, 4, 5};
    if (dice_chance(dice, style->moved))
        permute(dice, order);
    int size = dtype_size(view->type);
    int64_t stride = size, span = size;
    for (int place = LAST_AXIS; place >= 0; place--) {
        int axis = order[place];
        int64_t count = style->broadcast[axis] ? 1 : view->box.count[axis];
        if (!style->tidy && count > 1 && dice_chance(dice, 0.1))
            stride *= dice_range(dice, 2, 3);
        bool is_fixed = style->broadcast[axis] || (count == 1 && dice_chance(dice, 0.3));
        view->stride[axis] = is_fixed ? 0 : stride;
        span += (count - 1) * stride;
        stride *= count;
        if (place == LAST_AXIS || (!style->tidy && dice_chance(dice, 0.2)))
            stride = pad_row(dice, style, stride, size);
    }
    return span;
}

Array array_lay_out(Dice *dice, const ArrayStyle *style, View *view) {
    if (box_voxels(&view->box) == 0)
        return (Array){0};
    int64_t lead = style->tidy ? 0 : dtype_size(view->type) * dice_range(dice, 0, 17);
    Array array = {.bytes = lead + choose_strides(dice, style, view)};
    if (posix_memalign((void **)&array.data, 512, (size_t)array.bytes) != 0)
        abort();
    memset(array.data, ARRAY_POISON, (size_t)array.bytes);
    view->data = array.data + lead;
    bool flips = dice_chance(dice, style->moved);
    for (int axis = 0; flips && axis < AXES; axis++)
        if (dice_chance(dice, 0.5)) {
            view->data += (view->box.count[axis] - 1) * view->stride[axis];
            view->stride[axis] *= -1;
        }
    return array;
}

static double hard_value(Dice *dice) {
    return DICE_PICK(dice, double, NAN, INFINITY, -INFINITY, 0.0, -0.0, 0.5, -0.5, 2.5, 0.49999997F,
                     127.5, -128.5, 255.5, 32767.5, 65504, 65520, 65535.5, 8388609, 0x1p31, -0x1p31,
                     0x1p32, 0x1p63, -0x1p63, 0x1p64, 3e38, 1e300, 6e-8, 1e-40);
}

void array_scatter(Dice *dice, const Array *array, DType type) {
    int size = dtype_size(type);
    bool any_bits = dice_chance(dice, dtype_is_float(type) ? 0.1 : 0.5);
    double hard_share = DICE_PICK(dice, double, 0, 0, 0.002, 0.1);
    double most = DICE_PICK(dice, double, 1, 100, 300, 60000);
    double least = dtype_is_signed(type) && dice_chance(dice, 0.5) ? -most : 0;
    for (int64_t at = 0; at + size <= array->bytes; at += size) {
        LossCounts ignored = {0};
        double value =
            dice_chance(dice, hard_share) ? hard_value(dice) : dice_real(dice, least, most);
        bits_store(array->data + at, size,
                   any_bits ? dice_bits(dice)
                            : encode_f64(type, value, dtype_nan_bits(type), &ignored));
    }
}
