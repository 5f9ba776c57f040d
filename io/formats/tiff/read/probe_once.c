#include "io/formats/tiff/read/probe_once.h"

#include "io/array/findings.h"

#include <string.h>
#include <unistd.h>

static const char SERIES[] = "TIFF series", DIRECTORIES[] = "TIFF directories";

static void add_directories(Findings *findings, const InputFile *file, const DirectoryList *list) {
    findings_add(findings, DIRECTORIES, file->path, list->offset,
                 list->count * sizeof *list->offset);
}

static bool copy_directories(const void *found, size_t size, DirectoryList *list, Error *error) {
    if (size == 0)
        return true;
    if (!(list->offset = memory_new(size, 1, error)))
        return false;
    memcpy(list->offset, found, size);
    list->count = list->capacity = size / sizeof *list->offset;
    return true;
}

// A set's map holds pointers. Only one file of a set is read for it, so each rank does that itself.
static void add_series(Findings *findings, const TiffSeries *series) {
    if (series->is_set)
        return;
    TiffSeries plain = *series;
    plain.ome = (OmeImage){0};
    plain.directories = (DirectoryList){0};
    plain.arena = (Arena){0};
    findings_add(findings, SERIES, series->input.file->path, &plain, sizeof plain);
    add_directories(findings, series->input.file, &series->directories);
}

bool series_read_once(const Catalog *catalog, TiffSeries *series, const InputFile *file,
                      Error *error) {
    Findings *findings = catalog->context->findings;
    size_t size = 0;
    const void *plain = findings_take(findings, SERIES, file->path, &size);
    const void *offsets = plain ? findings_take(findings, DIRECTORIES, file->path, &size) : NULL;
    if (offsets) {
        memcpy(series, plain, sizeof *series);
        series->input.file = file;
        return copy_directories(offsets, size, &series->directories, error);
    }
    if (!series_read_file(series, file, error))
        return false;
    add_series(findings, series);
    return true;
}

bool directories_list_once(const Catalog *catalog, const InputFile *file, DirectoryList *list,
                           Error *error) {
    Findings *findings = catalog->context->findings;
    size_t size = 0;
    const void *offsets = findings_take(findings, DIRECTORIES, file->path, &size);
    if (offsets)
        return copy_directories(offsets, size, list, error);
    int descriptor = file_open_to_read(file, error);
    if (descriptor < 0)
        return false;
    TiffInput input;
    bool ok = tiff_input_start(&input, file, descriptor, error) &&
              tiff_list_directories(&input, NULL, list, error);
    (void)close(descriptor);
    if (ok)
        add_directories(findings, file, list);
    return ok;
}
