#include "src/run/ledger.h"

#include <stdlib.h>
#include <string.h>

void ledger_add(Ledger *ledger, int64_t number, const Item *item, const Output *output,
                const Error *error) {
    Parcel *entries = &ledger->entries;
    parcel_add(entries, &number, sizeof number);
    parcel_add(entries, &output->figures, sizeof output->figures);
    parcel_add_text(entries, item->output);
    parcel_add_text(entries, item->input);
    parcel_add_text(entries, output->job ? job_text(output->job) : "");
    parcel_add_text(entries, output->figures.status == OUTPUT_FAILED ? error->message : "");
}

static int64_t take_entry(const char **at, OutputRecord *record) {
    int64_t number = 0;
    parcel_take(at, &number, sizeof number);
    parcel_take(at, &record->figures, sizeof record->figures);
    record->file = parcel_take_text(at);
    record->input = parcel_take_text(at);
    record->job = parcel_take_text(at);
    record->error = parcel_take_text(at);
    return number;
}

static bool sort_entries(Ledger *ledger, Error *error) {
    const char *end = ledger->entries.data + ledger->entries.size;
    OutputRecord record;
    int64_t places = 0;
    for (const char *at = ledger->entries.data; at < end;)
        places = max_i64(places, take_entry(&at, &record) + 1);
    OutputRecord *outputs = ledger->outputs = memory_new((size_t)places, sizeof record, error);
    if (!outputs)
        return false;
    for (const char *at = ledger->entries.data; at < end;) {
        int64_t number = take_entry(&at, &record);
        outputs[number] = record;
    }
    for (int64_t i = 0; i < places; i++) // A stop leaves gaps.
        if (outputs[i].file)
            outputs[ledger->output_count++] = outputs[i];
    return true;
}

static bool gather_warnings(Engine *engine, Error *error) {
    const Ranks *all = &engine->world->all;
    Parcel lines = {0};
    if (all->rank > 0)
        parcel_add(&lines, engine->warnings.text + engine->warnings.printed,
                   strlen(engine->warnings.text + engine->warnings.printed));
    bool ok = parcel_gather(&lines, all, error);
    for (size_t at = 0; ok && all->rank == 0 && at < lines.size;) {
        const char *line = lines.data + at;
        int length = (int)((const char *)memchr(line, '\n', lines.size - at) - line);
        warnings_add(&engine->warnings, "%.*s", length, line);
        at += (size_t)length + 1;
    }
    parcel_free(&lines);
    engine_print_warnings(engine);
    return ok;
}

bool ledger_gather(Ledger *ledger, Engine *engine, Error *error) {
    const Ranks *all = &engine->world->all;
    parcel_add(&ledger->ranks, &engine->record, sizeof engine->record);
    return gather_warnings(engine, error) && parcel_gather(&ledger->ranks, all, error) &&
           parcel_gather(&ledger->entries, all, error) &&
           ranks_agree(all, all->rank > 0 || sort_entries(ledger, error), error);
}

Report ledger_report(const Ledger *ledger, const Engine *engine, double wall_seconds) {
    return (Report){.backend = engine->device.backend->name,
                    .wall_seconds = wall_seconds,
                    .ranks = (const void *)ledger->ranks.data,
                    .rank_count = engine->world->all.size,
                    .outputs = ledger->outputs,
                    .output_count = ledger->output_count};
}

void ledger_free(Ledger *ledger) {
    parcel_free(&ledger->entries);
    parcel_free(&ledger->ranks);
    free(ledger->outputs);
}
