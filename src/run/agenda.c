#include "src/run/agenda.h"

#include "core/path.h"
#include "core/pattern.h"

#include <stdlib.h>
#include <string.h>

static bool parse_job(Agenda *agenda, const Request *request, const Ranks *ranks, Error *error) {
    const char *name = request->job_files[agenda->job_count];
    Parcel text = {0};
    if (ranks->rank == 0) {
        size_t length = 0;
        const char *read = job_read(name, &agenda->arena, &length, &text.error);
        if (read)
            parcel_add(&text, read, length + 1);
    }
    Job *job = NULL;
    if (parcel_broadcast(&text, ranks, error))
        job = job_parse(name, text.data, text.size - 1, request->sets, request->set_count, error);
    parcel_free(&text);
    agenda->jobs[agenda->job_count++] = job;
    return ranks_agree(ranks, job != NULL, error);
}

static bool choose_backend(Agenda *agenda, const Request *request, Error *error) {
    int chooser = 0;
    for (int i = 0; i < agenda->job_count; i++) {
        BackendChoice choice = job_run_settings(agenda->jobs[i])->backend;
        if (choice == BACKEND_AUTO || choice == agenda->backend)
            continue;
        if (agenda->backend != BACKEND_AUTO)
            return error_refuse(error,
                                "%s and %s ask for different back ends, and one run has one; run "
                                "them apart, or add --set run.backend=auto",
                                request->job_files[chooser], request->job_files[i]);
        agenda->backend = choice;
        chooser = i;
    }
    return true;
}

typedef struct {
    Names written, read;                  // Canonical.
    size_t written_earlier, read_earlier; // So many belong to earlier jobs, and are sorted.
    bool is_sharded;
    Arena *arena;
} Paths;

static bool is_among_first(const Names *names, size_t count, const char *name) {
    return names_hold(&(Names){.name = names->name, .count = count}, name);
}

static void begin_job(Paths *paths) {
    names_sort(&paths->written);
    names_sort(&paths->read);
    paths->written_earlier = paths->written.count;
    paths->read_earlier = paths->read.count;
}

static bool add_read(Paths *paths, const char *path, Error *error) {
    const char *canonical = path_canonical(path, paths->arena, error);
    if (!canonical)
        return false;
    if (paths->is_sharded && is_among_first(&paths->written, paths->written_earlier, canonical))
        return error_refuse(error,
                            "one job reads '%s', which an earlier job writes, and shards do not "
                            "wait for each other; run the two jobs apart",
                            path);
    return names_add(&paths->read, canonical, paths->arena, error);
}

// A run that replaced its own input would, when continued, apply its steps a second time.
static bool add_written(Paths *paths, const char *path, Error *error) {
    const char *canonical = path ? path_canonical(path, paths->arena, error) : NULL;
    if (!canonical)
        return !path;
    if (is_among_first(&paths->read, paths->read_earlier, canonical))
        return error_refuse(error,
                            "'%s' is the input of one job, and a later job would write it; write "
                            "to another file, or name the jobs in the other order",
                            path);
    return names_add(&paths->written, canonical, paths->arena, error);
}

static bool add_paths(Paths *paths, const Job *job, const char *input, Error *error) {
    Job *single = job_for_input(job, input, error);
    bool ok = single && add_read(paths, input, error) &&
              add_written(paths, job_output_settings(single)->file, error) &&
              add_written(paths, job_output_settings(single)->preview, error);
    job_free(single);
    return ok;
}

static bool check_written_once(Names *paths, Error *error) {
    names_sort(paths);
    for (size_t i = 1; i < paths->count; i++)
        if (strcmp(paths->name[i - 1], paths->name[i]) == 0)
            return error_refuse(error,
                                "this run would write '%s' twice; give each output, preview and "
                                "report its own name",
                                paths->name[i]);
    return true;
}

// On rank 0. Lists each input after its job's number.
static void find_inputs(Agenda *agenda, const Request *request) {
    Error *error = &agenda->inputs.error;
    Paths paths = {.is_sharded = request->shard_count > 1, .arena = &agenda->arena};
    bool ok = add_written(&paths, request->report, error);
    int64_t seen = 0;
    for (int job = 0; ok && job < agenda->job_count; job++) {
        begin_job(&paths);
        const char **files = NULL;
        int64_t count = 0;
        ok = job_find_inputs(agenda->jobs[job], &agenda->arena, &files, &count, error);
        for (int64_t i = 0; ok && i < count; i++) {
            ok = add_paths(&paths, agenda->jobs[job], files[i], error);
            if (seen++ % request->shard_count != request->shard)
                continue;
            parcel_add(&agenda->inputs, &job, sizeof job);
            parcel_add_text(&agenda->inputs, files[i]);
        }
    }
    if (ok)
        (void)check_written_once(&paths.written, error);
    free(paths.written.name);
    free(paths.read.name);
}

static bool list_items(Agenda *agenda, Error *error) {
    size_t capacity = 0;
    const char *end = agenda->inputs.data + agenda->inputs.size;
    for (const char *at = agenda->inputs.data; at < end;) {
        Item *items =
            memory_grow(agenda->items, (size_t)agenda->item_count, &capacity, sizeof *items, error);
        if (!items)
            return false;
        agenda->items = items;
        int job = 0;
        parcel_take(&at, &job, sizeof job);
        items[agenda->item_count++] = (Item){agenda->jobs[job], parcel_take_text(&at)};
    }
    return true;
}

bool agenda_make(const Request *request, const Ranks *ranks, Agenda *agenda, Error *error) {
    agenda->jobs = arena_new(&agenda->arena, (size_t)request->job_count, sizeof(Job *), error);
    if (!ranks_agree(ranks, agenda->jobs != NULL, error))
        return false;
    while (agenda->job_count < request->job_count)
        if (!parse_job(agenda, request, ranks, error))
            return false;
    agenda->is_batch = agenda->job_count > 1 || job_is_batch(agenda->jobs[0]);
    if (!choose_backend(agenda, request, error))
        return false;
    if (ranks->rank == 0)
        find_inputs(agenda, request);
    return parcel_broadcast(&agenda->inputs, ranks, error) &&
           ranks_agree(ranks, list_items(agenda, error), error);
}

void agenda_free(Agenda *agenda) {
    for (int i = 0; i < agenda->job_count; i++)
        job_free(agenda->jobs[i]);
    free(agenda->items);
    parcel_free(&agenda->inputs);
    arena_free(&agenda->arena);
}
