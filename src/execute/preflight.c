#include "src/execute/preflight.h"

#include "core/path.h"
#include "io/formats/registry.h"
#include "src/execute/array_specs.h"
#include "src/report/preview.h"

#include <unistd.h>

bool preflight_paths(const OutputSettings *settings, const Inputs *inputs, Error *error) {
    Path partial = path_printf("%s.partial", settings->file);
    bool lacks_folder = settings->preview && settings->makes_preview_folder &&
                        access(path_folder(settings->preview).text, F_OK) != 0;
    return inputs_check_distinct(inputs, settings->file, "output.file", error) &&
           inputs_check_distinct(inputs, partial.text, "the partial output", error) &&
           (!settings->preview || lacks_folder || preview_check_path(settings->preview, error));
}

bool preflight_output(const Job *job, const Inputs *inputs, Error *error) {
    Arena arena = {0};
    const ArraySpec *arrays = array_specs_make(job, &inputs->graph, &arena, error);
    bool ok = arrays && preflight_paths(job_output_settings(job), inputs, error) &&
              output_writer_check_metadata(format_of_output(job_output_settings(job)->format),
                                           arrays, graph_array_count(&inputs->graph), error);
    arena_free(&arena);
    return ok;
}
