#include "src/batch/results.h"

#include <stdlib.h>
#include <string.h>

void results_add(Results *results, int64_t number, const Item *item, const Output *output,
                 const Error *error) {
    Message *entries = &results->entries;
    message_add(entries, &number, sizeof number);
    message_add(entries, &output->figures, sizeof output->figures);
    message_add_text(entries, item->output);
    message_add_text(entries, item->input);
    message_add_text(entries, output->job ? job_text(output->job) : "");
    message_add_text(entries, output->figures.status == OUTPUT_FAILED ? error->message : "");
}

static int64_t take_entry(const char **at, OutputRecord *record) {
    int64_t number = 0;
    message_take(at, &number, sizeof number);
    message_take(at, &record->figures, sizeof record->figures);
    record->file = message_take_text(at);
    record->input = message_take_text(at);
    record->job = message_take_text(at);
    record->error = message_take_text(at);
    return number;
}

static bool sort_entries(Results *results, Error *error) {
    const char *end = results->entries.data + results->entries.size;
    OutputRecord record;
    int64_t places = 0;
    for (const char *at = results->entries.data; at < end;)
        places = max_i64(places, take_entry(&at, &record) + 1);
    OutputRecord *outputs = results->outputs = memory_new((size_t)places, sizeof record, error);
    if (!outputs)
        return false;
    for (const char *at = results->entries.data; at < end;) {
        int64_t number = take_entry(&at, &record);
        outputs[number] = record;
    }
    for (int64_t i = 0; i < places; i++) // A stop leaves gaps.
        if (outputs[i].file)
            outputs[results->output_count++] = outputs[i];
    return true;
}

static bool gather_warnings(Engine *engine, Error *error) {
    const Ranks *all = &engine->world->all;
    Message lines = {0};
    if (all->rank > 0)
        message_add(&lines, engine->warnings.text + engine->warnings.printed,
                    strlen(engine->warnings.text + engine->warnings.printed));
    bool ok = message_gather(&lines, all, error);
    for (size_t at = 0; ok && all->rank == 0 && at < lines.size;) {
        const char *line = lines.data + at;
        int length = (int)((const char *)memchr(line, '\n', lines.size - at) - line);
        warnings_add(&engine->warnings, "%.*s", length, line);
        at += (size_t)length + 1;
    }
    message_free(&lines);
    engine_print_warnings(engine);
    return ok;
}

bool results_gather(Results *results, Engine *engine, Error *error) {
    const Ranks *all = &engine->world->all;
    message_add(&results->ranks, &engine->record, sizeof engine->record);
    return gather_warnings(engine, error) && message_gather(&results->ranks, all, error) &&
           message_gather(&results->entries, all, error) &&
           ranks_agree(all, all->rank > 0 || sort_entries(results, error), error);
}

Report results_report(const Results *results, const Engine *engine, double wall_seconds) {
    return (Report){.backend = engine->device.backend->name,
                    .wall_seconds = wall_seconds,
                    .ranks = (const void *)results->ranks.data,
                    .rank_count = engine->world->all.size,
                    .outputs = results->outputs,
                    .output_count = results->output_count};
}

void results_free(Results *results) {
    message_free(&results->entries);
    message_free(&results->ranks);
    free(results->outputs);
}
