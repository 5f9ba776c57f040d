#include "src/run/agenda.h"

#include <stdlib.h>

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

// On rank 0. Packs this shard's products for all ranks.
static void pack_items(Agenda *agenda, const Request *request) {
    Footprint *footprint = &agenda->footprint;
    if (!footprint_make(agenda->jobs, request, footprint, &agenda->packed.error))
        return;
    for (int64_t number = 0; number < footprint->product_count; number++) {
        const Product *product = &footprint->products[number];
        if (product_shard(number, request) != request->shard)
            continue;
        parcel_add(&agenda->packed, &number, sizeof number);
        parcel_add(&agenda->packed, &product->job, sizeof product->job);
        parcel_add_text(&agenda->packed, product->input);
        parcel_add_text(&agenda->packed, product->output);
    }
}

static bool unpack_items(Agenda *agenda, Error *error) {
    size_t capacity = 0;
    const char *end = agenda->packed.data + agenda->packed.size;
    for (const char *at = agenda->packed.data; at < end;) {
        Item *items =
            memory_grow(agenda->items, (size_t)agenda->item_count, &capacity, sizeof *items, error);
        if (!items)
            return false;
        agenda->items = items;
        Item *item = &items[agenda->item_count++];
        int job = 0;
        parcel_take(&at, &item->product, sizeof item->product);
        parcel_take(&at, &job, sizeof job);
        item->job = agenda->jobs[job];
        item->input = parcel_take_text(&at);
        item->output = parcel_take_text(&at);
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
        pack_items(agenda, request);
    return parcel_broadcast(&agenda->packed, ranks, error) &&
           ranks_agree(ranks, unpack_items(agenda, error), error);
}

void agenda_free(Agenda *agenda) {
    footprint_free(&agenda->footprint);
    for (int i = 0; i < agenda->job_count; i++)
        job_free(agenda->jobs[i]);
    free(agenda->items);
    parcel_free(&agenda->packed);
    arena_free(&agenda->arena);
}
