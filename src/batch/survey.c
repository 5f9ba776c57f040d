#include "src/batch/survey.h"

#include "core/path.h"
#include "src/batch/guards.h"
#include "src/batch/matches.h"
#include "src/batch/overlaps.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Replaces a text that belongs to a job by a copy in the table. It may be NULL.
static bool keep_text(FileUse *file_use, const char **text, Error *error) {
    return !*text || (*text = arena_printf(&file_use->arena, error, "%s", *text));
}

static bool add_write(FileUse *file_use, FileWrite write, Error *error) {
    if (!write.path)
        return true;
    FileWrite *writes = memory_grow(file_use->writes, file_use->write_count,
                                    &file_use->write_capacity, sizeof *writes, error);
    if (!writes)
        return false;
    file_use->writes = writes;
    write.place = path_canonical(write.path, &file_use->arena, error);
    write.path = arena_printf(&file_use->arena, error, "%s", write.path);
    if (!write.place || !write.path || !keep_text(file_use, &write.slice_name, error))
        return false;
    write.exists = access(write.path, F_OK) == 0;
    write.is_kept = write.is_kept && write.exists;
    writes[file_use->write_count++] = write;
    return true;
}

static int compare_writes(const void *first, const void *second) {
    const FileWrite *a = first, *b = second;
    int order = strcmp(a->place, b->place);
    if (order != 0)
        return order;
    return a->output_number != b->output_number
               ? (a->output_number > b->output_number) - (a->output_number < b->output_number)
               : (int)a->kind - (int)b->kind;
}

// The inputs of a batch often read one operand, whose pattern is then matched only once.
static FileRead *share_or_add_read(FileUse *file_use, FileRead *previous, const NamedData *name,
                                   Error *error) {
    if (previous && strcmp(previous->name.file, name->file) == 0)
        return previous;
    FileRead *read = arena_new(&file_use->arena, 1, sizeof *read, error);
    if (!read)
        return NULL;
    read->name = *name;
    bool ok = keep_text(file_use, &read->name.file, error) &&
              keep_text(file_use, &read->name.dataset, error) &&
              keep_text(file_use, &read->name.neighbour, error);
    return ok ? read : NULL;
}

// `previous` is the output before this one of the same job, or NULL.
static bool name_reads(FileUse *file_use, PlannedOutput *planned, const PlannedOutput *previous,
                       const Job *single, Error *error) {
    NamedFiles files = {0};
    bool ok =
        sources_list_files(single, &files, error) &&
        (planned->reads = arena_new(&file_use->arena, files.count, sizeof(FileRead *), error));
    for (size_t i = 0; ok && i < files.count; i++) {
        planned->reads[i] = share_or_add_read(file_use, previous ? previous->reads[i] : NULL,
                                              &files.name[i], error);
        ok = planned->reads[i] != NULL;
    }
    planned->read_count = (int)files.count;
    free(files.name);
    return ok;
}

static bool add_output(FileUse *file_use, const Request *request, int job, const char *input,
                       const Job *single, Error *error) {
    int64_t number = file_use->output_count;
    PlannedOutput *outputs = memory_grow(file_use->outputs, (size_t)number,
                                         &file_use->output_capacity, sizeof *outputs, error);
    if (!outputs)
        return false;
    file_use->outputs = outputs;
    const OutputSettings *output = job_output_settings(single);
    FileWrite file = {.path = output->file,
                      .kind = WRITE_OUTPUT,
                      .output_number = number,
                      .is_kept = request->skips_existing,
                      .is_folder = format_traits(output->format)->is_folder,
                      .slice_name = output->slice_name};
    FileWrite preview = {.path = output->preview, .kind = WRITE_PREVIEW, .output_number = number};
    if (!add_write(file_use, file, error))
        return false;
    outputs[file_use->output_count++] = (PlannedOutput){
        .job = job, .input = input, .file = file_use->writes[file_use->write_count - 1].path};
    const PlannedOutput *previous =
        number > 0 && outputs[number - 1].job == job ? &outputs[number - 1] : NULL;
    return add_write(file_use, preview, error) &&
           name_reads(file_use, &outputs[number], previous, single, error);
}

static bool find_places(FileUse *file_use, FileRead *read, Error *error) {
    Arena *arena = &file_use->arena;
    Names files = {0};
    bool ok = read->name.is_joined
                  ? matches_for_join(file_use, read->name.file, &files, arena, error)
                  : names_add(&files, read->name.file, arena, error);
    ok = ok && (read->files = arena_new(arena, files.count, sizeof *read->files, error)) &&
         (read->places = arena_new(arena, files.count, sizeof *read->places, error));
    for (size_t i = 0; ok && i < files.count; i++) {
        read->files[read->file_count++] = files.name[i];
        ok = (read->places[i] = path_canonical(files.name[i], arena, error));
    }
    free(files.name);
    return ok;
}

// A job's joins are matched once its own outputs are listed, since the later inputs of a batch
// would find the outputs of the earlier ones.
static bool add_job(FileUse *file_use, const Request *request, int job, Error *error) {
    int64_t first = file_use->output_count;
    Names inputs = {0};
    bool ok = matches_for_job(file_use, file_use->jobs[job], &inputs, &file_use->arena, error);
    for (size_t i = 0; ok && i < inputs.count; i++) {
        Job *single = job_for_input(file_use->jobs[job], inputs.name[i], error);
        ok = single && add_output(file_use, request, job, inputs.name[i], single, error);
        job_free(single);
    }
    free(inputs.name);
    if (ok)
        qsort(file_use->writes, file_use->write_count, sizeof(FileWrite), compare_writes);
    for (int64_t number = first; ok && number < file_use->output_count; number++) {
        const PlannedOutput *planned = &file_use->outputs[number];
        for (int i = 0; ok && i < planned->read_count; i++)
            ok = planned->reads[i]->places || find_places(file_use, planned->reads[i], error);
    }
    return ok;
}

bool survey_files(Job *const *jobs, const Request *request, ReadContext *reading, FileUse *file_use,
                  Error *error) {
    file_use->jobs = jobs;
    FileWrite report = {.path = request->report, .kind = WRITE_REPORT, .output_number = NO_OUTPUT};
    bool ok = add_write(file_use, report, error);
    for (int job = 0; ok && job < request->job_count; job++)
        ok = add_job(file_use, request, job, error);
    return ok && overlaps_find(file_use, reading, error) && guards_check(file_use, request, error);
}
