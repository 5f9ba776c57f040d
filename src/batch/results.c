#include "src/batch/results.h"

#include "core/clock.h"
#include "core/json.h"

#include <inttypes.h>
#include <stdlib.h>

static void add_ranges(Message *entries, const Graph *graph) {
    json_t *ranges = json_array();
    for (; graph; graph = graph->next)
        ranges = array_with_ranges(ranges, graph->ranges);
    char *text = json_text(ranges, JSON_COMPACT);
    if (text)
        message_add_text(entries, text);
    else
        error_set(&entries->error, STATUS_FAILED, "out of host memory for the report");
    free(text);
}

void results_add(Results *results, int64_t number, const ItemRun *run, const Error *error) {
    Message *entries = &results->entries;
    message_add(entries, &number, sizeof number);
    message_add(entries, &run->output.figures, sizeof run->output.figures);
    message_add_text(entries, run->item->output);
    message_add_text(entries, run->item->input);
    message_add_text(entries, run->job ? job_text(run->job) : "");
    message_add_text(entries, run->output.figures.status == OUTPUT_FAILED ? error->message : "");
    add_ranges(entries, &run->output.inputs.graph);
}

static int64_t take_entry(const char **at, OutputRecord *record) {
    int64_t number = 0;
    message_take(at, &number, sizeof number);
    message_take(at, &record->figures, sizeof record->figures);
    record->file = message_take_text(at);
    record->input = message_take_text(at);
    record->job = message_take_text(at);
    record->error = message_take_text(at);
    record->ranges = message_take_text(at);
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

bool results_gather(Results *results, const Context *context, Error *error) {
    const Ranks *all = &context->ranks.all;
    message_add(&results->ranks, &context->record, sizeof context->record);
    if (!message_gather(&results->ranks, all, error) ||
        !message_gather(&results->entries, all, error) ||
        !ranks_agree(all, all->rank > 0 || sort_entries(results, error), error))
        return false;
    results->has_report = all->rank == 0;
    if (results->has_report)
        results->report = (Report){.backend = context->device.backend->name,
                                   .wall_seconds = clock_seconds() - context->began,
                                   .ranks = (const void *)results->ranks.data,
                                   .rank_count = all->size,
                                   .outputs = results->outputs,
                                   .output_count = results->output_count};
    return true;
}

int64_t results_count_failures(const Results *results) {
    int64_t failed = 0;
    for (int64_t i = 0; i < results->output_count; i++)
        failed += results->outputs[i].figures.status == OUTPUT_FAILED;
    return failed;
}

bool results_check(const Results *results, Error *error) {
    int64_t failed = results_count_failures(results);
    return failed == 0 || error_fail(error,
                                     "%" PRId64 " of %" PRId64
                                     " outputs failed; mend the causes above, and run %s",
                                     failed, results->output_count,
                                     results->keeps_receipts || results->skips_existing
                                         ? "the same command again"
                                         : "again with --skip-existing");
}

void results_free(Results *results) {
    message_free(&results->entries);
    message_free(&results->ranks);
    free(results->outputs);
}
