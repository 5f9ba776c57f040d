// The picture shows the slices side by side, all at one scale and one contrast.
#include "src/report/preview.h"

#include "core/memory.h"
#include "src/report/side_file.h"
#include "src/report/slice.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

static const SideFileKind PREVIEW_FILE = {"preview", "\x89PNG"};

// In pixels: the least for the volume's longest side and for any side, and the gap between slices.
enum { LEAST_LONG_SIDE = 256, LEAST_SIDE = 8, GAP = 8 };

// A picture with no more distinct values than this is taken to show labels.
enum { MOST_LABELS = 64 };

// Greys come first in the palette, and show the values.
enum { GREYS = 254, COLOUR_NAN = GREYS, COLOUR_BACKGROUND, COLOURS };

typedef struct {
    Slice slice[3];
    int slice_count;
    int width, height;
    double *values; // Those of all the slices.
    size_t value_count;
    double black, white;
} Picture;

// Chooses the last three axes that are longer than 1, or else two axes for a single slice. Returns
// how many it chose.
static int shape_shown_axes(const Shape *shape, int axes[3]) {
    int spare = 3, count = 0;
    bool shown[AXES] = {false};
    for (int axis = LAST_AXIS; axis >= 0 && spare > 0; axis--)
        if ((shown[axis] = shape->length[axis] > 1))
            spare--;
    for (int axis = 0; spare > 1; axis++)
        if (!shown[axis])
            shown[axis] = true, spare--;
    for (int axis = 0; axis < AXES; axis++)
        if (shown[axis])
            axes[count++] = axis;
    return count;
}

// A small volume is magnified a whole number of times.
static double pixels_per_voxel(int64_t longest) {
    return longest > SLICE_MOST_PIXELS ? SLICE_MOST_PIXELS / (double)longest
                                       : (double)divide_up(LEAST_LONG_SIDE, longest);
}

static void picture_add_slice(Picture *picture, const Shape *shape, int down, int across,
                              double scale) {
    Slice *slice = &picture->slice[picture->slice_count];
    *slice = (Slice){.axis = {down, across}};
    for (int side = 0; side < 2; side++)
        slice->pixels[side] =
            (int)max_i64(LEAST_SIDE, llround(scale * (double)shape->length[slice->axis[side]]));
    picture->width += slice->pixels[1] + (picture->slice_count++ ? GAP : 0);
    picture->height = (int)max_i64(picture->height, slice->pixels[0]);
    picture->value_count += (size_t)slice->pixels[0] * (size_t)slice->pixels[1];
}

static void picture_lay_out(Picture *picture, const Shape *shape) {
    int axes[3];
    int count = shape_shown_axes(shape, axes);
    int64_t longest = 1;
    for (int i = 0; i < count; i++)
        longest = max_i64(longest, shape->length[axes[i]]);
    for (int down = count - 2; down >= 0; down--)
        for (int across = count - 1; across > down; across--)
            picture_add_slice(picture, shape, axes[down], axes[across], pixels_per_voxel(longest));
}

static bool picture_read(Picture *picture, Reader *reader, const Workers *workers, Error *error) {
    double *values = picture->values = memory_new(picture->value_count, sizeof *values, error);
    for (int i = 0; values && i < picture->slice_count; i++) {
        Slice *slice = &picture->slice[i];
        slice->values = values;
        if (!slice_read(slice, reader, workers, error))
            return false;
        values += slice->pixels[0] * slice->pixels[1];
    }
    return values != NULL;
}

static int double_compare(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

// Black and white are the values half a percent in from each end. The very lowest and highest are
// often fill, such as a rotation's corners or a detector's mask, so they do not count towards that.
// Labels keep their whole range, since each must get its own grey.
static void picture_set_contrast(Picture *picture, const double *sorted, size_t count) {
    size_t distinct = 1, first = 0, last = count - 1;
    for (size_t i = 1; i < count; i++)
        distinct += sorted[i] != sorted[i - 1];
    if (distinct > MOST_LABELS) {
        while (sorted[first] == sorted[0])
            first++;
        while (sorted[last] == sorted[count - 1])
            last--;
        size_t tail = (last - first) / 200;
        if (sorted[first + tail] < sorted[last - tail])
            first += tail, last -= tail;
    }
    picture->black = sorted[first];
    picture->white = sorted[last];
}

static bool picture_find_contrast(Picture *picture, Error *error) {
    double *finite = memory_new(picture->value_count, sizeof *finite, error);
    if (!finite)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < picture->value_count; i++)
        if (isfinite(picture->values[i]))
            finite[count++] = picture->values[i];
    qsort(finite, count, sizeof *finite, double_compare);
    if (count > 0)
        picture_set_contrast(picture, finite, count);
    free(finite);
    return true;
}

// The values are halved so that even the largest doubles have a finite difference.
// A uniform picture is mid-grey.
static uint8_t picture_colour(const Picture *picture, double value) {
    if (isnan(value))
        return COLOUR_NAN;
    double share = (value / 2 - picture->black / 2) / (picture->white / 2 - picture->black / 2);
    return (uint8_t)lround((GREYS - 1) * (isnan(share) ? 0.5 : fmin(fmax(share, 0), 1)));
}

static void picture_paint(const Picture *picture, uint8_t *pixels) {
    memset(pixels, COLOUR_BACKGROUND, (size_t)picture->width * (size_t)picture->height);
    for (int i = 0; i < picture->slice_count; i++) {
        const Slice *slice = &picture->slice[i];
        for (int row = 0; row < slice->pixels[0]; row++)
            for (int column = 0; column < slice->pixels[1]; column++)
                pixels[row * picture->width + column] =
                    picture_colour(picture, slice->values[row * slice->pixels[1] + column]);
        pixels += slice->pixels[1] + GAP;
    }
}

static bool picture_write(const Picture *picture, const char *path, Error *error) {
    uint8_t palette[COLOURS][3] = {
        [COLOUR_NAN] = {220, 40, 160}, [COLOUR_BACKGROUND] = {40, 60, 90}};
    for (int grey = 0; grey < GREYS; grey++)
        memset(palette[grey], (grey * 255 + GREYS / 2) / (GREYS - 1), 3);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)picture->width,
                       .height = (png_uint_32)picture->height,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .colormap_entries = COLOURS};
    png_alloc_size_t area = PNG_IMAGE_SIZE(image), size = PNG_IMAGE_PNG_SIZE_MAX(image);
    uint8_t *pixels = memory_new(area + size, 1, error);
    if (!pixels)
        return false;
    picture_paint(picture, pixels);
    bool written = png_image_write_to_memory(&image, pixels + area, &size, 0, pixels, 0, palette)
                       ? side_file_write(&PREVIEW_FILE, path, pixels + area, size, error)
                       : error_fail(error, "cannot encode '%s': %s", path, image.message);
    free(pixels);
    return written;
}

bool preview_check_path(const char *png, Error *error) {
    return side_file_check(&PREVIEW_FILE, png, error);
}

static bool preview_make(ReadContext *reading, const ReadRequest *request, const char *png,
                         const Workers *workers, Error *error) {
    Warnings unshown = {0}; // They would be advice about an input, which this file is not.
    Reader *reader = reader_open(reading, request, &unshown, error);
    if (!reader)
        return false;
    Picture picture = {0};
    picture_lay_out(&picture, &reader_info(reader)->shape);
    bool written = picture_read(&picture, reader, workers, error) &&
                   picture_find_contrast(&picture, error) && picture_write(&picture, png, error);
    free(picture.values);
    reader_close(reader);
    return written;
}

bool preview_write(ReadContext *reading, const ReadRequest *request, const char *png,
                   const Workers *workers, Error *error) {
    Error cause = {0};
    return preview_make(reading, request, png, workers, &cause) ||
           error_fail(error, "'%s' is complete, but has no preview: %s", request->name.file,
                      cause.message);
}
