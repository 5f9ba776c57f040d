#include "src/batch/work_list.h"

#include "src/steps/step.h"

#include "src/batch/survey.h"

#include <stdlib.h>

// Collective. Rank 0 reads a job file, and every rank parses the same bytes.
static Job *parse_job(const char *name, const Request *request, const Ranks *ranks, Arena *arena,
                      Error *error) {
    Message text = {0};
    if (ranks->rank == 0) {
        size_t length = 0;
        const char *read = request_job_text(request, name, arena, &length, &text.error);
        if (read)
            message_add(&text, read, length + 1);
    }
    Job *job = NULL;
    if (message_broadcast(&text, ranks, error))
        job = job_parse(name, text.data, text.size - 1, request->sets, request->set_count,
                        step_check, error);
    message_free(&text);
    return job;
}

// Collective.
static bool add_next_job(WorkList *work_list, const Request *request, const Ranks *ranks,
                         Error *error) {
    const char *name = request->job_files[work_list->job_count];
    Job *job = request->input ? job_of_files(name, request->input, request->output, request->sets,
                                             request->set_count, step_check, error)
                              : parse_job(name, request, ranks, &work_list->arena, error);
    work_list->jobs[work_list->job_count++] = job;
    return ranks_agree(ranks, job && job_bind_functions(job, request->functions, error), error);
}

static bool choose_backend(WorkList *work_list, const Request *request, Error *error) {
    int chooser = 0;
    for (int i = 0; i < work_list->job_count; i++) {
        BackendChoice choice = job_run_settings(work_list->jobs[i])->backend;
        if (choice == BACKEND_AUTO || choice == work_list->backend)
            continue;
        if (work_list->backend != BACKEND_AUTO)
            return error_refuse(error,
                                "%s and %s ask for different back ends, and one run has one; run "
                                "them apart, or add --set run.backend=auto",
                                request->job_files[chooser], request->job_files[i]);
        work_list->backend = choice;
        chooser = i;
    }
    return true;
}

// On rank 0. Finds this shard's outputs, and packs them to be sent to all ranks.
static void pack_items(WorkList *work_list, const Request *request, ReadContext *reading) {
    FileUse *file_use = &work_list->file_use;
    if (!survey_files(work_list->jobs, request, reading, file_use, &work_list->packed.error))
        return;
    for (int64_t number = 0; number < file_use->output_count; number++) {
        const PlannedOutput *planned = &file_use->outputs[number];
        if (shard_of_output(number, request) != request->shard)
            continue;
        message_add(&work_list->packed, &number, sizeof number);
        message_add(&work_list->packed, &planned->job, sizeof planned->job);
        message_add_text(&work_list->packed, planned->input);
        message_add_text(&work_list->packed, planned->file);
    }
}

static bool unpack_items(WorkList *work_list, Error *error) {
    size_t capacity = 0;
    const char *end = work_list->packed.data + work_list->packed.size;
    for (const char *at = work_list->packed.data; at < end;) {
        WorkItem *items = memory_grow(work_list->items, (size_t)work_list->item_count, &capacity,
                                      sizeof *items, error);
        if (!items)
            return false;
        work_list->items = items;
        WorkItem *item = &items[work_list->item_count++];
        int job = 0;
        message_take(&at, &item->output_number, sizeof item->output_number);
        message_take(&at, &job, sizeof job);
        item->job = work_list->jobs[job];
        item->input = message_take_text(&at);
        item->output = message_take_text(&at);
    }
    return true;
}

bool work_list_make(const Request *request, const Ranks *ranks, ReadContext *reading,
                    WorkList *work_list, Error *error) {
    work_list->jobs =
        arena_new(&work_list->arena, (size_t)request->job_count, sizeof(Job *), error);
    if (!ranks_agree(ranks, work_list->jobs != NULL, error))
        return false;
    while (work_list->job_count < request->job_count)
        if (!add_next_job(work_list, request, ranks, error))
            return false;
    work_list->is_batch = work_list->job_count > 1 || job_is_batch(work_list->jobs[0]);
    if (!choose_backend(work_list, request, error))
        return false;
    if (ranks->rank == 0)
        pack_items(work_list, request, reading);
    return message_broadcast(&work_list->packed, ranks, error) &&
           ranks_agree(ranks, unpack_items(work_list, error), error);
}

void work_list_free(WorkList *work_list) {
    file_use_free(&work_list->file_use);
    for (int i = 0; i < work_list->job_count; i++)
        job_free(work_list->jobs[i]);
    free(work_list->items);
    message_free(&work_list->packed);
    arena_free(&work_list->arena);
}
