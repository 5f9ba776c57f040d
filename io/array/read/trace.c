#include "io/array/trace.h"

#include "core/path.h"
#include "core/pattern.h"
#include "io/array/format_reading.h"
#include "io/array/read/catalog.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool catalog_has_path(const Catalog *catalog, const char *path) {
    const FileTracer *tracer = catalog->tracer;
    return (tracer && tracer->note(tracer->user, path)) || access(path, F_OK) == 0;
}

bool catalog_passes_over(const Catalog *catalog, const char *path) {
    const FileTracer *tracer = catalog->tracer;
    return tracer && (!*path || tracer->note(tracer->user, path));
}

static void probe(Catalog *catalog, const Format *format, const char *file, const char *dataset,
                  const char *neighbour) {
    Path name = neighbour
                    ? path_printf("%.*s%s", (int)(basename(dataset) - dataset), dataset, neighbour)
                    : path_printf("%s", dataset);
    Error ignored = {0};
    Source *source = catalog_add_dataset(catalog, format, file, name.text, &ignored);
    if (source)
        (void)format->reading->probe(catalog, source, &ignored);
}

void trace_files(ReadContext *context, const char *file, const char *dataset, const char *neighbour,
                 const FileTracer *tracer) {
    Warnings unsaid = {0};
    Catalog catalog = {.context = context, .warnings = &unsaid, .tracer = tracer};
    Error ignored = {0};
    const Format *format = context->find_format(file, &ignored);
    if (!format)
        return;
    if (dataset && pattern_has_wildcards(dataset) && format->reading->match) {
        Names datasets = {0};
        (void)format->reading->match(file, dataset, &datasets, &catalog.arena, &ignored);
        for (size_t i = 0; i < datasets.count; i++)
            probe(&catalog, format, file, datasets.name[i], neighbour);
        free(datasets.name);
    } else if ((dataset = format->reading->resolve(file, dataset, &catalog.arena, &ignored))) {
        probe(&catalog, format, file, dataset, neighbour);
    }
    for (const InputFile *found = catalog.newest_file; found; found = found->older)
        (void)tracer->note(tracer->user, found->path);
    catalog_close(&catalog);
}
