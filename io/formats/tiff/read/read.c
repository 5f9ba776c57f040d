#include "io/formats/tiff/read/read.h"

#include "io/array/listing.h"
#include "io/array/read/composite.h"
#include "io/array/read/lone_array.h"
#include "io/file/file.h"
#include "io/file/peek.h"
#include "io/formats/tiff/read/conventions.h"
#include "io/formats/tiff/read/folder.h"
#include "io/formats/tiff/read/probe.h"

#include <stdlib.h>
#include <unistd.h>

static bool recognises(const FileHead *head, Error *error) {
    return head->is_folder ? folder_has_slices(head->path, error) : tiff_has_signature(head->bytes);
}

static const char *storage_text(const Source *source, Arena *arena, Error *error) {
    Shape chunk = shape_make(source->shape.rank, source->chunk + AXES - source->shape.rank);
    if (extent_voxels(source->chunk) > 1)
        return arena_printf(arena, error, "chunks %s", shape_text(&chunk).text);
    return source->kind == SOURCE_CONTIGUOUS ? "contiguous" : "contiguous pages";
}

// The filters are those of the first page.
static bool list_source(const Source *source, Listing *listing, Error *error) {
    Arena *arena = &listing->arena;
    TiffSeries first = {.is_member = true};
    const InputFile *file =
        source->composite ? source->composite->pieces[0].source->file : source->file;
    ListedDataset *entry = listing->entry = memory_new(1, sizeof *entry, error);
    if (entry && series_read_file(&first, file, error)) {
        listing->count = listing->capacity = 1;
        if (first.ome.run_count > 0)
            listing->format = "ome-tiff";
        *entry = (ListedDataset){
            .name = listing->chosen,
            .is_dataset = true,
            .holds_voxels = true,
            .rank = source->shape.rank,
            .shape = arena_printf(arena, error, "%s", shape_text(&source->shape).text),
            .type = page_type_name(&first.page),
            .storage = storage_text(source, arena, error),
            .filters = arena_printf(arena, error, "%s", page_codecs_text(&first.page).text),
            .bytes = extent_voxels(source->shape.length) * dtype_size(source->type),
            .stored_bytes = source->stored_bytes};
    }
    series_free(&first);
    return error->status == STATUS_DONE;
}

static bool list(const char *path, Listing *listing, Error *error) {
    static const Format format = {.name = "tiff", .reading = &tiff_reading};
    const char *name = lone_array_resolve(path, NULL, &listing->arena, error);
    listing->chosen = name;
    Warnings unsaid = {0};
    Catalog catalog = {.context = read_context_new(NULL, false, error), .warnings = &unsaid};
    Source *source =
        catalog.context ? catalog_add_dataset(&catalog, &format, path, name, error) : NULL;
    bool ok = source && tiff_probe(&catalog, source, error) && list_source(source, listing, error);
    catalog_close(&catalog);
    read_context_free(catalog.context);
    return ok;
}

// A file that is refused is simply not an output.
static const char *read_job_of_file(const char *path, Arena *arena, Error *error) {
    Error problem = {0};
    Catalog catalog = {0};
    TiffInput input;
    TiffDirectory first;
    const InputFile *file = catalog_add_file(&catalog, path, &problem);
    int descriptor = file && file->is_regular ? file_open_to_read(file, &problem) : -1;
    bool has_job = descriptor >= 0 && tiff_input_start(&input, file, descriptor, &problem) &&
                   tiff_read_directory(&input, input.first_directory, &first, &problem) &&
                   first.job.count > 0;
    const char *job = has_job ? tiff_read_text(&input, first.job, arena, &problem) : NULL;
    if (descriptor >= 0)
        (void)close(descriptor);
    catalog_close(&catalog);
    if (problem.status == STATUS_FAILED)
        error_set(error, STATUS_FAILED, "%s", problem.message);
    return job;
}

// Every slice of an output holds the job.
static const char *read_job(const char *path, const char *dataset, Arena *arena, Error *error) {
    (void)dataset;
    if (!file_is_folder(path, error))
        return error->status == STATUS_DONE ? read_job_of_file(path, arena, error) : NULL;
    Names slices = {0};
    const char *job = folder_list_slices(path, &slices, arena, error)
                          ? read_job_of_file(slices.name[0], arena, error)
                          : NULL;
    free(slices.name);
    return job;
}

const FormatReading tiff_reading = {.recognises = recognises,
                                    .list = list,
                                    .resolve = lone_array_resolve,
                                    .match = lone_array_match,
                                    .read_job = read_job,
                                    .probe = tiff_probe,
                                    .shares_findings = true,
                                    .probe_stack = tiff_probe_stack};
