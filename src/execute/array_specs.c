#include "src/execute/array_specs.h"

#include "io/formats/registry.h"
#include "src/job/stated.h"

#include <string.h>

const char *array_specs_first_name(const Job *job, const Graph *graph) {
    const OutputSettings *settings = job_output_settings(job);
    if (job_is_for_each(job))
        return graph->name;
    if (settings->format != FORMAT_HDF5)
        return NULL;
    const char *of_input = graph->datasets[0]->dataset;
    if (settings->dataset)
        return settings->dataset;
    // In other formats an array may have no name, or be the root.
    return of_input[strspn(of_input, "/")] ? of_input : "/data";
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

static bool metadata_describe(const Job *job, const Graph *graph, Arena *arena, MetadataSpec *spec,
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

// An array that is made of a by-product has the metadata of the array before it.
const ArraySpec *array_specs_make(const Job *job, const Graph *graph, Arena *arena, Error *error) {
    ArraySpec *arrays = arena_new(arena, (size_t)graph_array_count(graph), sizeof *arrays, error);
    MetadataSpec *metadata = NULL;
    for (ArraySpec *array = arrays; arrays && graph; graph = graph->next) {
        if (!metadata && (!(metadata = arena_new(arena, 1, sizeof *metadata, error)) ||
                          !metadata_describe(job, graph, arena, metadata, error)))
            return NULL;
        *array++ =
            (ArraySpec){.dataset = graph->name ? graph->name : array_specs_first_name(job, graph),
                        .shape = graph_output(graph)->shape,
                        .type = graph_output(graph)->type,
                        .axes = graph->axes,
                        .storage = graph->storage,
                        .metadata = metadata};
        metadata = graph->by_product ? metadata : NULL;
    }
    return arrays;
}
