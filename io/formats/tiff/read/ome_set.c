#include "io/formats/tiff/read/ome_set.h"

#include "core/path.h"
#include "io/formats/tiff/read/probe_once.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const InputFile *file;
    DirectoryList directories; // Empty unless the file has been listed.
} SetFile;

typedef struct {
    Catalog *catalog;
    const TiffSeries *series;
    SetFile *files; // One for each name, so at most as many as there are runs.
    size_t file_count;
    SetFile **file_of_run;
} OmeSet;

static int compare_file_names(const void *a, const void *b) {
    const char *x = (*(PlaneRun *const *)a)->file, *y = (*(PlaneRun *const *)b)->file;
    return strcmp(x ? x : "", y ? y : "");
}

static const InputFile *add_member(const OmeSet *set, const char *name, Error *error) {
    const InputFile *own = set->series->input.file;
    if (!name)
        return own;
    const InputFile *file = catalog_add_file(
        set->catalog, path_printf("%s/%s", path_folder(own->path).text, name).text, error);
    if (file && !file->is_regular)
        error_set(error, STATUS_REFUSED, "'%s' is not a file", file->path);
    if (error->status == STATUS_DONE)
        return file;
    error_prefix(error, "the OME-TIFF '%s' needs all the files of its set", own->path);
    return NULL;
}

// All these runs name the same file.
static bool add_file(OmeSet *set, PlaneRun **runs, size_t count, Error *error) {
    SetFile *member = &set->files[set->file_count++];
    member->file = add_member(set, runs[0]->file, error);
    bool needs_list = false, ok = member->file != NULL;
    for (size_t i = 0; i < count; i++) {
        set->file_of_run[runs[i] - set->series->ome.runs] = member;
        needs_list |=
            runs[i]->count == 0 || runs[i]->first_page + runs[i]->count > MOST_UNLISTED_PAGES;
    }
    ok = ok && (!needs_list ||
                directories_list_once(set->catalog, member->file, &member->directories, error));
    for (size_t i = 0; ok && needs_list && i < count; i++)
        ok = series_fit_run(runs[i], (int64_t)member->directories.count, member->file->path, error);
    return ok;
}

// The runs of one file may be far apart, as when each channel has a file.
static bool add_files(OmeSet *set, const OmeImage *ome, Error *error) {
    PlaneRun **sorted = memory_new(ome->run_count, sizeof(PlaneRun *), error);
    if (!sorted)
        return false;
    for (size_t i = 0; i < ome->run_count; i++)
        sorted[i] = &ome->runs[i];
    qsort((void *)sorted, ome->run_count, sizeof(PlaneRun *), compare_file_names);
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < ome->run_count; first = end) {
        while (end < ome->run_count && compare_file_names(&sorted[first], &sorted[end]) == 0)
            end++;
        ok = add_file(set, sorted + first, end - first, error);
    }
    free((void *)sorted);
    return ok;
}

static bool address_pages(const OmeSet *set, const OmeImage *ome, PageAddress *pages,
                          Error *error) {
    const PlaneRun **map = ome_map_planes(ome, set->series->input.file->path, error);
    for (int64_t i = 0; map && i < ome->plane_count; i++) {
        const SetFile *member = set->file_of_run[map[i] - ome->runs];
        int64_t number = map[i]->first_page + i - map[i]->first_plane;
        pages[i] =
            (PageAddress){member->file, number,
                          member->directories.count ? member->directories.offset[number] : 0};
    }
    bool ok = map != NULL;
    free((void *)map);
    return ok;
}

bool ome_set_find_pages(Catalog *catalog, TiffSeries *series, PageAddress *pages,
                        int64_t *stored_bytes, Error *error) {
    const OmeImage *ome = &series->ome;
    OmeSet set = {.catalog = catalog,
                  .series = series,
                  .files = arena_new(&series->arena, ome->run_count, sizeof(SetFile), error),
                  .file_of_run =
                      arena_new(&series->arena, ome->run_count, sizeof(SetFile *), error)};
    bool ok = set.files && set.file_of_run && add_files(&set, ome, error) &&
              address_pages(&set, ome, pages, error);
    *stored_bytes = 0;
    for (size_t i = 0; i < set.file_count; i++) {
        *stored_bytes += ok ? set.files[i].file->size : 0;
        free(set.files[i].directories.offset);
    }
    return ok;
}
