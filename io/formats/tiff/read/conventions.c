#include "io/formats/tiff/read/conventions.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// What became of one way to read the file. If it does not apply, the next way is tried.
typedef enum { SERIES_FAILED, SERIES_FOUND, SERIES_OTHER } SeriesOutcome;

typedef SeriesOutcome (*Convention)(TiffSeries *series, const char *description, Error *error);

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

static SeriesOutcome calibrated(TiffSeries *series, const Calibration *calibration, Error *error) {
    return found_if(
        calibration_apply(&series->layout, calibration, &series->input, &series->first, error));
}

static SeriesOutcome find_shaped_pages(TiffSeries *series, const ShapedDescription *shaped,
                                       Error *error) {
    series->page_count = extent_voxels(shaped->shape.length) * dtype_size(series->page.type) /
                         page_bytes(&series->page);
    if (series->page_count > 1 && (shaped->has_one_directory || series_lacks_directories(series))) {
        series->has_more_images = series->first.next != 0;
        return found_if(series_take_bare_pages(series, error));
    }
    if (!series_list_pages(series, false, error))
        return SERIES_FAILED;
    int64_t found = (int64_t)series->directories.count;
    if (found == 1 && series->page_count > 1)
        return pass_over(series, "shape", "there is only one page");
    series->has_more_images = found > series->page_count;
    return found_if(found >= series->page_count ||
                    error_refuse(error,
                                 "'%s' is incomplete: its shape of %s needs %" PRId64
                                 " pages, and it has %" PRId64 "; restore it from a good copy",
                                 path_of(series), shape_text(&shaped->shape).text,
                                 series->page_count, found));
}

static SeriesOutcome try_shaped(TiffSeries *series, const char *text, Error *error) {
    ShapedDescription shaped;
    if (!shaped_parse(text, &shaped, error))
        return error->status == STATUS_DONE ? SERIES_OTHER : SERIES_FAILED;
    if (shaped.shape.rank > AXES)
        return found_if(
            error_refuse(error, "'%s' has more than the limit of %d axes", path_of(series), AXES));
    series->layout = (TiffLayout){.shape = shaped.shape, .axes = shaped.axes};
    if (shape_voxels(&shaped.shape) > 0x1p56 || !layout_place_page(&series->layout, &series->page))
        return pass_over(series, "shape", "it does not fit the pages");
    SeriesOutcome outcome = find_shaped_pages(series, &shaped, error);
    if (outcome != SERIES_FOUND)
        return outcome;
    return series_check_last_page(series, true, error)
               ? calibrated(series, &shaped.calibration, error)
               : SERIES_FAILED;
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
    if (!ome->is_set && ome->plane_count > 1 && series->first.next == 0)
        return pass_over(series, KIND, "there is only one page");
    TiffPage first_page = series->page;
    if (!ome->is_set && !series_order_by_map(series, error))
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
        outer_axes_add(&outer, ome->length[ome->order[i]], ome->axis[ome->order[i]]);
    series->layout = layout_of_pages(outer, &series->page);
    calibration_take_ome(&series->layout, ome);
    return found_if(series_check_last_page(series, false, error));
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
        outer_axes_add(&axes,
                       *letter == 't'   ? imagej->frames
                       : *letter == 'z' ? imagej->slices
                                        : imagej_channel_pages(imagej, page),
                       axis_named((char[]){*letter, 0}));
    return axes;
}

// Beyond 4 GB, ImageJ writes only the first directory. Its count of `images` may be stale, so that
// is used only if the axes give none, and if the file has room for so many.
static bool find_imagej_pages(TiffSeries *series, int64_t described, int64_t images, Error *error) {
    if (series_lacks_directories(series)) {
        bool fits = images > 0 && images <= series_room(series, series->input.file->size);
        series->page_count = described == 1 && fits ? images : described;
        return series_take_bare_pages(series, error);
    }
    if (!series_list_pages(series, true, error))
        return false;
    series->page_count = (int64_t)series->directories.count;
    if (described > 1 && described < series->page_count) {
        series->page_count = described;
        series->has_more_images = true;
    }
    return series_check_last_page(series, true, error);
}

static SeriesOutcome try_imagej(TiffSeries *series, const char *text, Error *error) {
    ImagejDescription imagej;
    if (!imagej_parse(text, &imagej))
        return SERIES_OTHER;
    OuterAxes outer = imagej_axes(&imagej, &series->page);
    double count = 1;
    for (int i = 0; i < outer.count; i++)
        count *= (double)outer.length[i];
    if (count < 1 || count > INT32_MAX)
        return pass_over(series, "ImageJ description", "its counts are invalid");
    if (!find_imagej_pages(series, (int64_t)count, imagej.images, error))
        return SERIES_FAILED;
    if (series->page_count != (int64_t)count) {
        if (count > 1 && !series->is_member)
            (void)pass_over(series, "count of images", "there are fewer pages");
        outer.count = 0;
        outer_axes_add(&outer, series->page_count, (Axis){0});
    }
    series->layout = layout_of_pages(outer, &series->page);
    Axis *planes = layout_page_axis(&series->layout, PAGE_PLANES);
    if (planes && imagej.channels == series->page.length[PAGE_PLANES])
        *planes = axis_named("c");
    return calibrated(series, &imagej.calibration, error);
}

// MetaMorph's STK files have one directory, with a tag that has a value for each page.
static bool find_plain_pages(TiffSeries *series, Error *error) {
    series->page_count = series->first.stk_planes.count;
    if (series->page_count > 1 && series->page.contiguous_at == 0)
        return error_refuse(error,
                            "'%s' is a compressed MetaMorph stack; save it again with ImageJ",
                            path_of(series));
    if (series->page_count > 1)
        return series_take_bare_pages(series, error);
    if (!series_list_pages(series, true, error))
        return false;
    series->page_count = (int64_t)series->directories.count;
    return series_check_last_page(series, false, error);
}

// An LSM file's pages may also count positions, which get the unnamed axis.
static SeriesOutcome read_plain(TiffSeries *series, Error *error) {
    LsmInfo lsm = {0};
    TagValues tag = series->first.lsm_info;
    if ((tag.count > 0 && !lsm_read(&series->input, tag, &lsm, error)) ||
        !find_plain_pages(series, error))
        return SERIES_FAILED;
    bool is_lsm = lsm.frames > 0 && series->page_count % (lsm.frames * lsm.slices) == 0;
    int64_t frames = is_lsm ? lsm.frames : 1, slices = is_lsm ? lsm.slices : 1;
    OuterAxes outer = {0};
    outer_axes_add(&outer, series->page_count / frames / slices, (Axis){0});
    outer_axes_add(&outer, frames, axis_named("t"));
    outer_axes_add(&outer, slices, axis_named("z"));
    series->layout = layout_of_pages(outer, &series->page);
    if (is_lsm)
        calibration_take_lsm(&series->layout, &lsm);
    Calibration none = calibration_unknown();
    return is_lsm ? SERIES_FOUND : calibrated(series, &none, error);
}

bool series_read(TiffSeries *series, Error *error) {
    static const Convention CONVENTIONS[] = {try_shaped, try_ome, try_imagej};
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
    for (int way = 0; way < COUNT_OF(CONVENTIONS); way++)
        for (int i = 0; i < 2 && outcome == SERIES_OTHER; i++)
            outcome = CONVENTIONS[way](series, texts[i], error);
    return (outcome == SERIES_OTHER ? read_plain(series, error) : outcome) == SERIES_FOUND;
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
