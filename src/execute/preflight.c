#include "src/execute/preflight.h"

#include "core/path.h"
#include "io/formats/registry.h"
#include "src/job/stated.h"
#include "src/report/preview.h"

#include <string.h>
#include <unistd.h>

bool preflight_paths(const OutputSettings *settings, const Inputs *inputs, Error *error) {
    Path partial = path_printf("%s.partial", settings->file);
    bool lacks_folder = settings->preview && settings->makes_preview_folder &&
                        access(path_folder(settings->preview).text, F_OK) != 0;
    return inputs_check_distinct(inputs, settings->file, "output.file", error) &&
           inputs_check_distinct(inputs, partial.text, "the partial output", error) &&
           (!settings->preview || lacks_folder || preview_check_path(settings->preview, error));
}

// Turns the user's axes in output.follow into axes from 0 to 5. Building the graph has already
// refused any that the input lacks.
static Follower *list_followers(const OutputSettings *settings, int rank, Arena *arena,
                                Error *error) {
    Follower *followers =
        arena_new(arena, (size_t)settings->follow_count, sizeof *followers, error);
    for (int i = 0; followers && i < settings->follow_count; i++) {
        const FollowSetting *follow = &settings->follows[i];
        followers[i] = (Follower){follow->dataset,
                                  (int)follow->axis + (follow->axis < 0 ? AXES : AXES - rank)};
    }
    return followers;
}

// These keys name objects in one HDF5 file, to be put at the same paths in another.
static bool check_carried_objects(const OutputSettings *settings, const DatasetInfo *input,
                                  Error *error) {
    const char *key = settings->copy_count ? "copy" : settings->follow_count ? "follow" : NULL;
    return !key || strcmp(input->format, format_hdf5.name) == 0 ||
           error_refuse(error,
                        "output.%s takes objects from one HDF5 file to another, but '%s' has the "
                        "format %s; remove that key",
                        key, input->file, input->format);
}

bool preflight_metadata(const Job *job, const Graph *graph, Arena *arena, MetadataSpec *spec,
                        Error *error) {
    const OutputSettings *settings = job_output_settings(job);
    *spec = (MetadataSpec){
        .input = graph->datasets[0],
        .lineage = &graph->lineage,
        .keeps_labels = graph->keeps_labels,
        .keeps_other_sign = graph->keeps_other_sign,
        .has_stated_axes = stated_axes_exist(table_find(job_tree(job), "input")) ||
                           stated_axes_exist(table_find(job_tree(job), "output")),
        .copies = settings->copies,
        .copy_count = settings->copy_count,
        .followers = list_followers(settings, graph->datasets[0]->shape.rank, arena, error),
        .follower_count = settings->follow_count,
        .missing = settings->missing,
        .ranges = graph->ranges,
        .job_text = job_text(job)};
    return spec->followers && check_carried_objects(settings, graph->datasets[0], error);
}

bool preflight_output(const Job *job, const Inputs *inputs, Error *error) {
    Arena arena = {0};
    MetadataSpec spec;
    bool ok = preflight_metadata(job, &inputs->graph, &arena, &spec, error) &&
              preflight_paths(job_output_settings(job), inputs, error) &&
              output_writer_check_metadata(format_of_output(job_output_settings(job)->format),
                                           &spec, error);
    arena_free(&arena);
    return ok;
}
