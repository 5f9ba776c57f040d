#include "src/cli/bench_output.h"

#include "src/report/json_parts.h"

#include <stdio.h>

typedef struct {
    const BenchSettings *settings;
    bool wants_json;
    json_t *rows;
    int row_count, wrong_count;
} BenchOutput;

static void print_heading(const BenchSettings *settings) {
    printf("%s, ", settings->device.model);
    if (settings->backend->uses_host_memory)
        printf("%d thread%s, ", settings->threads, plural(settings->threads));
    printf("%s voxels, best of at most %d runs\n\n", shape_text(&settings->shape).text,
           settings->repeats);
    printf("%-48s %9s %8s %7s %6s  %s\n", "case", "ms", "GB/s", "copies", "share", "result");
}

static void print_row(const BenchRow *row) {
    const Measurement *measured = row->measured;
    printf("%-48s %9.3f %8.1f", measured->name.text, 1e3 * measured->seconds, row->gb_per_s);
    if (measured->job)
        printf(" %7.2f %5.0f%%  %s%s", row->copies, 100 * row->share,
               measurement_is_wrong(measured) ? "WRONG: " : "right", measured->fault.text);
    printf("\n");
    (void)fflush(stdout); // A failed write is reported when the program ends.
}

static json_t *row_json(const BenchRow *row) {
    const Measurement *measured = row->measured;
    return json_pack("{ss ss so ss? sI sf sf sf sf ss?}",                                   //
                     "name", measured->name.text, "dtype", dtype_name(measured->type),      //
                     "shape", shape_json(&measured->shape), "job", measured->job,           //
                     "bytes", (json_int_t)measured->bytes, "ms", 1e3 * measured->seconds,   //
                     "gb_per_s", row->gb_per_s, "copies", row->copies, "share", row->share, //
                     "fault", measurement_is_wrong(measured) ? measured->fault.text : NULL);
}

static void take_row(void *context, const BenchRow *row) {
    BenchOutput *output = context;
    if (output->wants_json) {
        output->rows = array_with(output->rows, row_json(row));
    } else {
        if (output->row_count == 0)
            print_heading(output->settings);
        print_row(row);
    }
    output->row_count++;
    output->wrong_count += measurement_is_wrong(row->measured);
}

static bool print_json(const BenchOutput *output, Error *error) {
    const BenchSettings *settings = output->settings;
    json_t *json = json_pack("{si ss ss so si si so sO}",                                //
                             "format", 1, "version", VOLPROC_VERSION,                    //
                             "backend", settings->backend->name,                         //
                             "device", text_json(settings->device.model),                //
                             "threads", settings->threads, "repeats", settings->repeats, //
                             "shape", shape_json(&settings->shape), "cases", output->rows);
    return json_print(json, stdout) ||
           error_fail(error, "out of host memory for the timings; ask for more memory");
}

bool bench_run_and_print(const BenchSettings *settings, bool wants_json, Error *error) {
    BenchOutput output = {.settings = settings, .wants_json = wants_json, .rows = json_array()};
    bool ok = bench_run(settings, take_row, &output, error) &&
              (!wants_json || print_json(&output, error));
    json_decref(output.rows);
    return ok && (output.wrong_count == 0 ||
                  error_fail(error,
                             "%d of the cases gave a wrong result; do not trust jobs on this back "
                             "end, and report this output",
                             output.wrong_count));
}
