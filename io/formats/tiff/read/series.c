#include "io/formats/tiff/read/series.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *path_of(const TiffSeries *series) {
    return series->input.file->path;
}

void series_warn(const TiffSeries *series, Warnings *warnings) {
    if (series->ignored.text[0])
        warnings_add(warnings, "'%.900s' is read as a plain stack of pages: %s", path_of(series),
                     series->ignored.text);
    if (series->has_more_images)
        warnings_add(warnings, "'%.900s' holds several images, and only the first is read",
                     path_of(series));
}

bool series_list_pages(TiffSeries *series, bool is_one_stack, Error *error) {
    series->directories.count = 0;
    return tiff_list_directories(&series->input, is_one_stack ? &series->first : NULL,
                                 &series->directories, error);
}

static bool read_page_at(const TiffSeries *series, int64_t offset, TiffPage *page, Error *error) {
    TiffDirectory directory;
    return tiff_read_directory(&series->input, offset, &directory, error) &&
           page_read(&series->input, &directory, page, error);
}

int64_t series_room(const TiffSeries *series, int64_t end) {
    int64_t start = series->page.contiguous_at;
    return start > 0 ? (end - start) / page_bytes(&series->page) : 0;
}

bool series_take_bare_pages(TiffSeries *series, Error *error) {
    int64_t room = series_room(series, series->input.file->size);
    series->is_contiguous = true;
    return room >= series->page_count ||
           error_refuse(error,
                        "'%s' is truncated: it holds %" PRId64 " of its %" PRId64
                        " pages; restore it from a good copy",
                        path_of(series), room, series->page_count);
}

// A page that was cut out of a stack may keep the stack's description. Its directory then comes
// after it, or else the file ends with it.
bool series_lacks_directories(const TiffSeries *series) {
    int64_t start = series->page.contiguous_at;
    return series->first.next == 0 && start > series->first.offset &&
           start + page_bytes(&series->page) < series->input.file->size;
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

bool series_order_by_map(TiffSeries *series, Error *error) {
    OmeImage *ome = &series->ome;
    DirectoryList *pages = &series->directories;
    bool ok = series_list_pages(series, false, error);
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

bool series_check_page(const TiffPage *page, const char *path, int64_t number,
                       const TiffPage *model, const char *model_path, Error *error) {
    return pages_agree(page, model) ||
           error_refuse(error,
                        "page %" PRId64 " of '%s' is %s, but the first of '%s' is %s; the pages of "
                        "a stack must have one shape and type",
                        number, path, page_text(page).text, model_path, page_text(model).text);
}

// ImageJ and tifffile put all pages' voxels end to end, and the further directories behind them.
// Where the last page lies just so, no other needs a look. The last is also the one that a file
// has lost if it was cut short.
bool series_check_last_page(TiffSeries *series, bool may_be_contiguous, Error *error) {
    int64_t last = series->page_count - 1, start = series->page.contiguous_at;
    TiffPage page = series->page;
    if (series->is_set || series->is_contiguous)
        return true;
    const int64_t *directory = series->directories.offset;
    if (last > 0 &&
        !(read_page_at(series, directory[last], &page, error) &&
          series_check_page(&page, path_of(series), last, &series->page, path_of(series), error)))
        return false;
    series->is_contiguous = last == 0
                                ? start > 0
                                : may_be_contiguous && series_room(series, directory[1]) > last &&
                                      page.contiguous_at == start + last * page_bytes(&page);
    return true;
}

void series_free(TiffSeries *series) {
    free(series->ome.runs);
    free(series->directories.offset);
    arena_free(&series->arena);
}
