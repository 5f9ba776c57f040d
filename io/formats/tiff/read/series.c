#include "io/formats/tiff/read/series.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// What became of one way to read the file. If it does not apply, the next way is tried.
typedef enum { SERIES_FAILED, SERIES_FOUND, SERIES_OTHER } SeriesOutcome;

// The axes that count pages, with the slowest first.
typedef struct {
    int count;
    int64_t length[AXES];
    Axis axis[AXES];
} OuterAxes;

static SeriesOutcome found_if(bool ok) {
    return ok ? SERIES_FOUND : SERIES_FAILED;
}

static const char *path_of(const TiffSeries *series) {
    return series->input.file->path;
}

static SeriesOutcome pass_over(TiffSeries *series, const char *kind, const char *reason) {
    (void)snprintf(series->ignored.text, sizeof(Text), "its %.20s is ignored, since %.115s", kind,
                   reason);
    return SERIES_OTHER;
}

void series_warn(const TiffSeries *series, Warnings *warnings) {
    if (series->ignored.text[0])
        warnings_add(warnings, "'%.900s' is read as a plain stack of pages: %s", path_of(series),
                     series->ignored.text);
    if (series->has_more_images)
        warnings_add(warnings, "'%.900s' holds several images, and only the first is read",
                     path_of(series));
}

// Like tifffile, it leaves out an axis of length 1.
static void add_axis(OuterAxes *axes, int64_t length, Axis axis) {
    if (length == 1)
        return;
    axes->length[axes->count] = length;
    axes->axis[axes->count++] = axis;
}

// Pages have at most three axes, and no convention has more than three others.
static void set_shape(TiffSeries *series, OuterAxes axes) {
    int outer_count = axes.count;
    for (int i = 0; i < PAGE_AXES; i++) {
        bool is_kept = series->page.length[i] > 1 || i == PAGE_Y || i == PAGE_X;
        if (is_kept)
            axes.length[axes.count++] = series->page.length[i];
    }
    series->layout.shape = shape_make(axes.count, axes.length);
    memcpy(&series->layout.axes.axis[AXES - axes.count], axes.axis,
           (size_t)outer_count * sizeof(Axis));
}

// Finds the page's axes among the last of a shape, which may have more or fewer of length 1.
static bool place_page(TiffSeries *series, const Shape *shape) {
    int axis = LAST_AXIS, first = AXES - shape->rank;
    for (int i = PAGE_AXES - 1; i >= 0; i--) {
        int64_t length = series->page.length[i];
        while (length > 1 && axis >= first && shape->length[axis] == 1)
            axis--;
        bool is_there = axis >= first && shape->length[axis] == length &&
                        (length > 1 || i == PAGE_Y || i == PAGE_X);
        if (!is_there && length > 1)
            return false;
        series->layout.of_page[i] = is_there ? axis-- : -1;
    }
    return true;
}

// Sets the shape and the names of all axes, given those that count pages.
static void finish_axes(TiffSeries *series, const OuterAxes *outer) {
    set_shape(series, *outer);
    (void)place_page(series, &series->layout.shape);
    calibration_name_page(&series->layout);
}

static bool list_pages(TiffSeries *series, bool is_one_stack, Error *error) {
    series->directories.count = 0;
    return tiff_list_directories(&series->input, is_one_stack ? &series->first : NULL,
                                 &series->directories, error);
}

static bool read_page_at(const TiffSeries *series, int64_t offset, TiffPage *page, Error *error) {
    TiffDirectory directory;
    return tiff_read_directory(&series->input, offset, &directory, error) &&
           page_read(&series->input, &directory, page, error);
}

// ImageJ and tifffile put all pages' voxels end to end, and any further directories behind them.
// Those need not be read then, and beyond 4 GB there are none.
static bool find_contiguous(TiffSeries *series, Error *error) {
    int64_t start = series->page.contiguous_at, bytes = page_bytes(&series->page);
    int64_t next = series->first.next;
    if (start == 0 || series->first.offset > start || series->page_count == 1)
        return true;
    int64_t room = ((next ? next : series->input.file->size) - start) / bytes;
    TiffPage second;
    if (next == 0) {
        // A page that was cut out of a stack may keep its description, and then ends its file.
        bool is_lone_page = start + bytes == series->input.file->size;
        series->is_contiguous = !is_lone_page;
        return is_lone_page || room >= series->page_count ||
               error_refuse(error,
                            "'%s' is truncated: it holds %" PRId64 " of its %" PRId64
                            " pages; restore it from a good copy",
                            path_of(series), room, series->page_count);
    }
    if (room < series->page_count)
        return true;
    if (!read_page_at(series, next, &second, error))
        return false;
    series->is_contiguous =
        second.contiguous_at == start + bytes && pages_agree(&second, &series->page);
    return true;
}

static SeriesOutcome try_shaped(TiffSeries *series, const char *text, Error *error) {
    static const char KIND[] = "shape";
    ShapedDescription shaped;
    if (!shaped_parse(text, &shaped, error))
        return error->status == STATUS_DONE ? SERIES_OTHER : SERIES_FAILED;
    if (shaped.shape.rank > AXES)
        return found_if(
            error_refuse(error, "'%s' has more than the limit of %d axes", path_of(series), AXES));
    if (shape_voxels(&shaped.shape) > 0x1p56 || !place_page(series, &shaped.shape))
        return pass_over(series, KIND, "it does not fit the pages");
    series->page_count = extent_voxels(shaped.shape.length) * dtype_size(series->page.type) /
                         page_bytes(&series->page);
    if (!find_contiguous(series, error) ||
        (!series->is_contiguous && !list_pages(series, false, error)))
        return SERIES_FAILED;
    int64_t found = series->is_contiguous ? series->page_count : (int64_t)series->directories.count;
    if (found == 1 && series->page_count > 1)
        return pass_over(series, KIND, "there is only one page");
    if (found < series->page_count)
        return found_if(error_refuse(error,
                                     "'%s' is incomplete: its shape of %s needs %" PRId64
                                     " pages, and it has %" PRId64 "; restore it from a good copy",
                                     path_of(series), shape_text(&shaped.shape).text,
                                     series->page_count, found));
    series->has_more_images = found > series->page_count;
    series->layout.shape = shaped.shape;
    series->layout.axes = shaped.axes;
    calibration_name_page(&series->layout);
    return found_if(calibration_apply(&series->layout, &shaped.calibration, &series->input,
                                      &series->first, error));
}

bool series_fit_run(PlaneRun *run, int64_t page_count, const char *path, Error *error) {
    if (run->count == 0)
        run->count = max_i64(1, page_count - run->first_page);
    return run->first_page + run->count <= page_count ||
           error_refuse(error,
                        "'%s' is incomplete: the OME-XML needs %" PRId64
                        " pages of it, and it has %" PRId64 "; restore it from a good copy",
                        path, run->first_page + run->count, page_count);
}

// Puts the directories in the order of the planes, where all of those lie in this file.
static bool order_by_map(TiffSeries *series, Error *error) {
    OmeImage *ome = &series->ome;
    DirectoryList *pages = &series->directories;
    bool ok = list_pages(series, false, error);
    for (size_t i = 0; ok && i < ome->run_count; i++)
        ok = series_fit_run(&ome->runs[i], (int64_t)pages->count, path_of(series), error);
    const PlaneRun **map = ok ? ome_map_planes(ome, path_of(series), error) : NULL;
    size_t count = (size_t)ome->plane_count;
    int64_t *ordered = map ? memory_new(count, sizeof *ordered, error) : NULL;
    for (int64_t i = 0; ordered && i < ome->plane_count; i++)
        ordered[i] = pages->offset[map[i]->first_page + i - map[i]->first_plane];
    free((void *)map);
    if (!ordered)
        return false;
    free(pages->offset);
    *pages = (DirectoryList){ordered, count, count};
    return ordered[0] == series->first.offset ||
           read_page_at(series, ordered[0], &series->page, error);
}

static bool fits_ome(const TiffPage *page, const OmeImage *ome) {
    const int64_t *length = page->length;
    return length[PAGE_Y] == ome->length[OME_Y] && length[PAGE_X] == ome->length[OME_X] &&
           length[PAGE_PLANES] * length[PAGE_SAMPLES] == ome->samples;
}

static SeriesOutcome try_ome(TiffSeries *series, const char *text, Error *error) {
    static const char KIND[] = "OME-XML";
    OmeImage *ome = &series->ome;
    if (!ome_is_xml(text))
        return SERIES_OTHER;
    if (!ome_parse(text, basename(path_of(series)), ome, &series->arena, error))
        return SERIES_FAILED;
    if (ome->problem.text[0])
        return series->is_member ? SERIES_OTHER : pass_over(series, KIND, ome->problem.text);
    if (ome->is_set && series->is_member)
        return SERIES_OTHER;
    TiffPage first_page = series->page;
    if (!ome->is_set && !order_by_map(series, error))
        return SERIES_FAILED;
    if (!fits_ome(&series->page, ome)) {
        series->page = first_page;
        return pass_over(series, KIND, "it does not fit the pages");
    }
    series->has_more_images = ome->image_count > 1;
    series->is_set = ome->is_set;
    series->page_count = ome->plane_count;
    OuterAxes outer = {0};
    for (int i = 0; i < OME_AXES - 2; i++)
        add_axis(&outer, ome->length[ome->order[i]], ome->axis[ome->order[i]]);
    finish_axes(series, &outer);
    calibration_take_ome(&series->layout, ome);
    return SERIES_FOUND;
}

// Writers disagree on whether the samples of a page count as channels, and as images.
static int64_t imagej_channel_pages(const ImagejDescription *imagej, const TiffPage *page) {
    bool are_samples = imagej->channels == page->length[PAGE_PLANES] ||
                       (imagej->channels == page->length[PAGE_SAMPLES] &&
                        imagej->images == imagej->frames * imagej->slices);
    return are_samples ? 1 : imagej->channels;
}

static OuterAxes imagej_axes(const ImagejDescription *imagej, const TiffPage *page) {
    OuterAxes axes = {0};
    for (const char *letter = imagej->order; *letter; letter++)
        add_axis(&axes,
                 *letter == 't'   ? imagej->frames
                 : *letter == 'z' ? imagej->slices
                                  : imagej_channel_pages(imagej, page),
                 axis_named((char[]){*letter, 0}));
    return axes;
}

// A stack may name no axis. `images` may be stale, so it counts only where there are no directories
// to count, and the file has room for that many.
static int64_t count_unnamed_images(const TiffSeries *series, int64_t images) {
    int64_t start = series->page.contiguous_at;
    bool fits = start > series->first.offset &&
                images <= (series->input.file->size - start) / page_bytes(&series->page);
    return series->first.next == 0 && fits ? max_i64(1, images) : 1;
}

static SeriesOutcome try_imagej(TiffSeries *series, const char *text, Error *error) {
    static const char KIND[] = "ImageJ description";
    ImagejDescription imagej;
    if (!imagej_parse(text, &imagej))
        return SERIES_OTHER;
    OuterAxes outer = imagej_axes(&imagej, &series->page);
    double count = 1;
    for (int i = 0; i < outer.count; i++)
        count *= (double)outer.length[i];
    if (count < 1 || count > INT32_MAX)
        return pass_over(series, KIND, "its counts are invalid");
    series->page_count = count > 1 ? (int64_t)count : count_unnamed_images(series, imagej.images);
    if (!find_contiguous(series, error) ||
        (!series->is_contiguous && !list_pages(series, true, error)))
        return SERIES_FAILED;
    if (!series->is_contiguous)
        series->page_count = (int64_t)series->directories.count;
    if (count > 1 && series->page_count != (int64_t)count) {
        if (!series->is_member)
            (void)pass_over(series, "count of images", "it differs from the number of pages");
        outer.count = 0;
    }
    if (outer.count == 0)
        add_axis(&outer, series->page_count, (Axis){0});
    finish_axes(series, &outer);
    int planes = series->layout.of_page[PAGE_PLANES];
    if (planes >= 0 && imagej.channels == series->page.length[PAGE_PLANES])
        series->layout.axes.axis[planes] = axis_named("c");
    return found_if(calibration_apply(&series->layout, &imagej.calibration, &series->input,
                                      &series->first, error));
}

// MetaMorph's STK files have one directory, with a tag that has a value for each page.
static bool find_plain_pages(TiffSeries *series, Error *error) {
    series->page_count = max_i64(1, series->first.stk_planes.count);
    if (series->page_count > 1) {
        series->is_contiguous = true;
        int64_t start = series->page.contiguous_at;
        return (start > 0 && series->page_count <=
                                 (series->input.file->size - start) / page_bytes(&series->page)) ||
               error_refuse(error,
                            "'%s' is a MetaMorph stack that is compressed or truncated; save it "
                            "again with ImageJ",
                            path_of(series));
    }
    if (!list_pages(series, true, error))
        return false;
    series->page_count = (int64_t)series->directories.count;
    return true;
}

static bool read_plain(TiffSeries *series, Error *error) {
    LsmInfo lsm = {0};
    if (!find_plain_pages(series, error) ||
        (series->first.lsm_info.count > 0 &&
         !lsm_read(&series->input, series->first.lsm_info, &lsm, error)))
        return false;
    OuterAxes outer = {0};
    bool is_lsm = lsm.frames > 0 && series->page_count % (lsm.frames * lsm.slices) == 0;
    add_axis(&outer, series->page_count / (is_lsm ? lsm.frames * lsm.slices : 1), (Axis){0});
    add_axis(&outer, is_lsm ? lsm.frames : 1, axis_named("t"));
    add_axis(&outer, is_lsm ? lsm.slices : 1, axis_named("z"));
    finish_axes(series, &outer);
    if (is_lsm)
        calibration_take_lsm(&series->layout, &lsm);
    Calibration none = calibration_unknown();
    return is_lsm ||
           calibration_apply(&series->layout, &none, &series->input, &series->first, error);
}

bool series_check_page(const TiffPage *page, const char *path, int64_t number,
                       const TiffPage *model, const char *model_path, Error *error) {
    return pages_agree(page, model) ||
           error_refuse(error,
                        "page %" PRId64 " of '%s' is %s, but the first of '%s' is %s; the pages of "
                        "a stack must have one shape and type",
                        number, path, page_text(page).text, model_path, page_text(model).text);
}

// A file that was cut short has lost its last page, so that is worth a look before any work.
static bool check_last_page(TiffSeries *series, Error *error) {
    int64_t last = series->page_count - 1;
    TiffPage page;
    if (series->is_set || series->is_contiguous)
        return true;
    series->is_contiguous = last == 0 && series->page.contiguous_at > 0;
    return last == 0 ||
           (read_page_at(series, series->directories.offset[last], &page, error) &&
            series_check_page(&page, path_of(series), last, &series->page, path_of(series), error));
}

bool series_read(TiffSeries *series, Error *error) {
    static SeriesOutcome (*const WAYS[])(TiffSeries *, const char *,
                                         Error *) = {try_shaped, try_ome, try_imagej};
    const TiffInput *input = &series->input;
    if (!tiff_read_directory(input, input->first_directory, &series->first, error) ||
        !page_read(input, &series->first, &series->page, error))
        return false;
    const char *texts[2];
    for (int i = 0; i < 2; i++)
        if (!(texts[i] =
                  tiff_read_text(input, series->first.description[i], &series->arena, error)))
            return false;
    SeriesOutcome outcome = SERIES_OTHER;
    for (int way = 0; way < COUNT_OF(WAYS); way++)
        for (int i = 0; i < 2 && outcome == SERIES_OTHER; i++)
            outcome = WAYS[way](series, texts[i], error);
    return (outcome == SERIES_OTHER ? read_plain(series, error) : outcome == SERIES_FOUND) &&
           check_last_page(series, error);
}

bool series_read_file(TiffSeries *series, const InputFile *file, Error *error) {
    int descriptor = file_open_to_read(file, error);
    if (descriptor < 0)
        return false;
    bool ok =
        tiff_input_start(&series->input, file, descriptor, error) && series_read(series, error);
    (void)close(descriptor);
    series->input.descriptor = -1;
    return ok;
}

void series_free(TiffSeries *series) {
    free(series->ome.runs);
    free(series->directories.offset);
    arena_free(&series->arena);
}
