#include "src/cli/bench_output.h"

#include "core/version.h"
#include "src/report/json_parts.h"

#include <stdio.h>

typedef struct {
    const BenchSettings *settings;
    bool wants_json;
    json_t *rows, *codec_rows;
    int row_count, codec_row_count, wrong_count;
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

static void print_codec_heading(const BenchOutput *output) {
    const BenchSettings *settings = output->settings;
    printf("%s%s, %d thread%s, codecs on %s voxels, best of at most %d runs\n\n",
           output->row_count ? "\n" : "", settings->device.model, settings->threads,
           plural(settings->threads), shape_text(&settings->batch).text, settings->repeats);
    printf("%-48s %9s %8s %7s %6s  %s\n", "case", "ms", "GB/s", "ratio", "size", "result");
}

static double codec_ratio(const CodecRow *row) {
    return (double)row->measured.bytes / (double)max_i64(row->stored_bytes, 1);
}

static double codec_size(const CodecRow *row) {
    return (double)row->stored_bytes / (double)row->cores_bytes;
}

static void print_codec_row(const CodecRow *row) {
    const Measurement *measured = &row->measured;
    printf("%-48s %9.3f %8.2f %7.2f %6.3f  %s%s\n", measured->name.text, 1e3 * measured->seconds,
           measurement_gb_per_s(measured), codec_ratio(row), codec_size(row),
           measurement_is_wrong(measured) ? "WRONG: " : "right", measured->fault.text);
    (void)fflush(stdout);
}

static json_t *codec_row_json(const CodecRow *row) {
    const Measurement *measured = &row->measured;
    return json_pack("{ss ss ss ss ss ss so sI sI sf sf sf sf ss?}",                             //
                     "name", measured->name.text, "on", row->spec.is_on_device ? "gpu" : "cpu",  //
                     "direction", row->spec.encodes ? "encode" : "decode",                       //
                     "codec", row->spec.codec->name, "data", row->spec.specimen->name,           //
                     "dtype", dtype_name(measured->type), "shape", shape_json(&measured->shape), //
                     "bytes", (json_int_t)measured->bytes,                                       //
                     "stored_bytes", (json_int_t)row->stored_bytes, "ms",
                     1e3 * measured->seconds,                                               //
                     "gb_per_s", measurement_gb_per_s(measured), "ratio", codec_ratio(row), //
                     "size", codec_size(row),                                               //
                     "fault", measurement_is_wrong(measured) ? measured->fault.text : NULL);
}

static void take_codec_row(void *context, const CodecRow *row) {
    BenchOutput *output = context;
    if (output->wants_json) {
        output->codec_rows = array_with(output->codec_rows, codec_row_json(row));
    } else {
        if (output->codec_row_count == 0)
            print_codec_heading(output);
        print_codec_row(row);
    }
    output->codec_row_count++;
    output->wrong_count += measurement_is_wrong(&row->measured);
}

static bool print_json(const BenchOutput *output, Error *error) {
    const BenchSettings *settings = output->settings;
    json_t *json = json_pack("{si ss ss so si si so sO sO}",                               //
                             "format", 1, "version", VOLPROC_VERSION,                      //
                             "backend", settings->backend->name,                           //
                             "device", text_json(settings->device.model),                  //
                             "threads", settings->threads, "repeats", settings->repeats,   //
                             "shape", shape_json(&settings->shape), "cases", output->rows, //
                             "codecs", output->codec_rows);
    return json_print(json, stdout) ||
           error_fail(error, "out of host memory for the timings; ask for more memory");
}

bool bench_run_and_print(const BenchSettings *settings, bool wants_json, Error *error) {
    BenchOutput output = {.settings = settings,
                          .wants_json = wants_json,
                          .rows = json_array(),
                          .codec_rows = json_array()};
    BenchListener listener = {&output, take_row, take_codec_row};
    bool ok = bench_run(settings, &listener, error) && (!wants_json || print_json(&output, error));
    json_decref(output.rows);
    json_decref(output.codec_rows);
    return ok && (output.wrong_count == 0 ||
                  error_fail(error,
                             "%d of the cases gave a wrong result; do not trust jobs on this back "
                             "end, and report this output",
                             output.wrong_count));
}
