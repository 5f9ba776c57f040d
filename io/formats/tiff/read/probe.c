#include "io/formats/tiff/read/probe.h"

#include "core/hash.h"
#include "core/path.h"
#include "io/array/read/join.h"
#include "io/file/file.h"
#include "io/formats/tiff/read/folder.h"
#include "io/formats/tiff/read/ome_set.h"
#include "io/formats/tiff/read/probe_once.h"

#include <stdlib.h>
#include <string.h>

static const InputFile *add_file(Catalog *catalog, const char *path, Error *error) {
    const InputFile *file = catalog_add_file(catalog, path, error);
    return file && (file->is_regular || error_refuse(error, "'%s' is not a file", path)) ? file
                                                                                         : NULL;
}

static void take_series(Catalog *catalog, Source *source, const TiffSeries *series) {
    series_warn(series, catalog->warnings);
    source->shape = series->layout.shape;
    source->axes = series->layout.axes;
    source->type = series->page.type;
    source->label = series->page.bits == 1 ? LABEL_BOOL : LABEL_NONE;
}

static bool attach_series(Catalog *catalog, Source *source, TiffSeries *series, Error *error) {
    const InputFile *file = series->input.file;
    take_series(catalog, source, series);
    if (!source_check_size(source, error))
        return false;
    if (series->is_contiguous) {
        source->kind = SOURCE_CONTIGUOUS;
        source->file = file;
        source->swapped = series->page.is_swapped;
        source->stored_bytes = series->page_count * page_bytes(&series->page);
        source->segments = (Segment){file, series->page.contiguous_at, source->stored_bytes, NULL};
        return true;
    }
    PageAddress *pages =
        arena_new(&catalog->arena, (size_t)series->page_count, sizeof *pages, error);
    if (!pages)
        return false;
    source->stored_bytes = file->size;
    for (int64_t i = 0; !series->is_set && i < series->page_count; i++)
        pages[i] = (PageAddress){file, i, series->directories.offset[i]};
    return (!series->is_set ||
            ome_set_find_pages(catalog, series, pages, &source->stored_bytes, error)) &&
           pages_attach(catalog, source, pages, series, false, error);
}

static bool probe_file(Catalog *catalog, Source *source, Error *error) {
    const InputFile *file = add_file(catalog, source->path, error);
    TiffSeries series = {.is_member = source->is_member};
    bool ok = file && series_read_once(catalog, &series, file, error) &&
              attach_series(catalog, source, &series, error);
    series_free(&series);
    return ok;
}

// The files' sizes are known without opening them, and an odd or truncated slice is most likely the
// smallest, the largest or the last. To refuse it now spares the user a run that fails halfway.
static bool check_likely_faults(const Catalog *catalog, Source *source, const PageAddress *pages,
                                int64_t count, Error *error) {
    const InputFile *smallest = pages[0].file, *largest = pages[0].file;
    for (int64_t i = 1; i < count; i++) {
        smallest = pages[i].file->size < smallest->size ? pages[i].file : smallest;
        largest = pages[i].file->size > largest->size ? pages[i].file : largest;
    }
    const InputFile *suspects[] = {smallest, largest, pages[count - 1].file};
    for (int i = 0; i < COUNT_OF(suspects); i++)
        if (suspects[i] != pages[0].file && !pages_check_slice(catalog, source, suspects[i], error))
            return false;
    return true;
}

// The names count in the fingerprint, since slices that trade names keep their sizes and times.
static bool add_slices(Catalog *catalog, Source *source, const Names *files, int64_t pages_each,
                       PageAddress *pages, Error *error) {
    source->stored_bytes = 0;
    for (size_t i = 0; i < files->count; i++) {
        const char *name = basename(files->name[i]);
        const InputFile *file = add_file(catalog, files->name[i], error);
        if (!file)
            return false;
        catalog->fingerprint = hash_add(catalog->fingerprint, name, strlen(name) + 1);
        source->stored_bytes += file->size;
        for (int64_t number = 0; number < pages_each; number++)
            *pages++ = (PageAddress){.file = file, .number = number};
    }
    return true;
}

static bool attach_stack(Catalog *catalog, Source *source, const Names *files,
                         const TiffSeries *first, Error *error) {
    take_series(catalog, source, first);
    if (source->shape.rank == AXES)
        return error_refuse(error, "a stack of '%s' would have more than %d axes", files->name[0],
                            AXES);
    source->shape.length[AXES - ++source->shape.rank] = (int64_t)files->count;
    int64_t count = (int64_t)files->count * first->page_count;
    PageAddress *pages = arena_new(&catalog->arena, (size_t)count, sizeof *pages, error);
    return pages && source_check_size(source, error) &&
           add_slices(catalog, source, files, first->page_count, pages, error) &&
           pages_attach(catalog, source, pages, first, true, error) &&
           check_likely_faults(catalog, source, pages, count, error);
}

// Folders and files of many pages are no slices. Each is probed, as in any join.
bool tiff_probe_stack(Catalog *catalog, Source *source, const Names *files, Error *error) {
    if (file_is_folder(files->name[0], error))
        return join_stack_files(catalog, source, files, error);
    if (error->status != STATUS_DONE)
        return false;
    const InputFile *file = add_file(catalog, files->name[0], error);
    TiffSeries first = {.is_member = true};
    bool ok = file && series_read_once(catalog, &first, file, error) &&
              (first.page_count > MOST_UNLISTED_PAGES
                   ? join_stack_files(catalog, source, files, error)
                   : attach_stack(catalog, source, files, &first, error));
    series_free(&first);
    return ok;
}

// Whether the folder's TIFF files are just those that an OME map names.
static bool is_whole_folder(const TiffSeries *series, const Names *slices, Arena *arena,
                            Error *error) {
    Names named = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < series->ome.run_count; i++) {
        const char *file = series->ome.runs[i].file;
        ok = names_add(&named, file ? file : basename(slices->name[0]), arena, error);
    }
    names_sort(&named);
    for (size_t i = 0; ok && i < slices->count; i++)
        ok = names_hold(&named, basename(slices->name[i]));
    free(named.name);
    return ok;
}

// A folder that holds one OME set and nothing else is that set, whose map knows the true axes.
static bool probe_slices(Catalog *catalog, Source *source, const Names *slices, Error *error) {
    const InputFile *file = add_file(catalog, slices->name[0], error);
    TiffSeries first = {0};
    bool ok = file && series_read_once(catalog, &first, file, error);
    if (ok && first.is_set && is_whole_folder(&first, slices, &first.arena, error)) {
        ok = attach_series(catalog, source, &first, error);
    } else if (ok) {
        slices_check_numbering(slices, catalog->warnings);
        ok = error->status == STATUS_DONE && tiff_probe_stack(catalog, source, slices, error);
    }
    series_free(&first);
    return ok;
}

bool tiff_probe(Catalog *catalog, Source *source, Error *error) {
    if (!file_is_folder(source->path, error))
        return error->status == STATUS_DONE && probe_file(catalog, source, error);
    Names slices = {0};
    Arena arena = {0};
    bool ok = folder_list_slices(source->path, &slices, &arena, error) &&
              probe_slices(catalog, source, &slices, error);
    free(slices.name);
    arena_free(&arena);
    return ok;
}
