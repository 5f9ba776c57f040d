#include "src/bench/bench.h"

#include "src/bench/measure.h"
#include "src/report/json_parts.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const BenchSettings *settings;
    Rig rig;
    Arena arena;
    Measurement copy; // The suite's yardstick.
    json_t *rows;
    int row_count, wrong_count;
} Bench;

static bool is_wanted(const Bench *bench, const Suite *suite, const char *what) {
    const BenchSettings *settings = bench->settings;
    Text name = suite_label(suite, what);
    for (int i = 0; i < settings->only_count; i++)
        if (strcasestr(name.text, settings->only[i]))
            return true;
    return settings->only_count == 0;
}

static void print_heading(const BenchSettings *settings) {
    printf("%s, ", settings->device.model);
    if (settings->backend->uses_host_memory)
        printf("%d thread%s, ", settings->threads, plural(settings->threads));
    printf("%s voxels, best of at most %d runs\n\n", shape_text(&settings->shape).text,
           settings->repeats);
    printf("%-48s %9s %8s %7s %6s  %s\n", "case", "ms", "GB/s", "copies", "share", "result");
}

static void bench_record(Bench *bench, const Measurement *row) {
    double rate = 1e-9 * (double)row->bytes / row->seconds;
    double copies = row->seconds / bench->copy.seconds;
    double share = (double)row->bytes / (double)bench->copy.bytes / copies;
    bool is_wrong = row->fault.text[0] != '\0';
    bench->wrong_count += is_wrong;
    if (bench->settings->wants_json) {
        json_t *json = json_pack("{ss ss so ss? sI sf sf sf sf ss?}",                       //
                                 "name", row->name.text, "dtype", dtype_name(row->type),    //
                                 "shape", shape_json(&row->shape), "job", row->job,         //
                                 "bytes", (json_int_t)row->bytes, "ms", 1e3 * row->seconds, //
                                 "gb_per_s", rate, "copies", copies, "share", share,        //
                                 "fault", is_wrong ? row->fault.text : NULL);
        bench->rows = array_with(bench->rows, json);
    } else {
        if (bench->row_count == 0)
            print_heading(bench->settings);
        printf("%-48s %9.3f %8.1f", row->name.text, 1e3 * row->seconds, rate);
        if (row->job)
            printf(" %7.2f %5.0f%%  %s%s", copies, 100 * share, is_wrong ? "WRONG: " : "right",
                   row->fault.text);
        printf("\n");
        (void)fflush(stdout); // main() looks for errors.
    }
    bench->row_count++;
}

// Does nothing if the suite has begun. So one with no wanted case costs no memory or time.
static bool bench_begin_suite(Bench *bench, const Suite *suite, Error *error) {
    if (bench->copy.bytes)
        return true;
    if (!rig_begin_suite(&bench->rig, suite, error) ||
        !measure_copy(&bench->rig, &bench->copy, error))
        return false;
    bench_record(bench, &bench->copy);
    return true;
}

static bool bench_transfers(Bench *bench, const Suite *suite, Error *error) {
    static const struct {
        const char *name;
        Phase direction;
    } transfers[] = {{"PCIe upload", PHASE_UPLOAD}, {"PCIe download", PHASE_DOWNLOAD}};
    for (int i = 0; i < COUNT_OF(transfers); i++) {
        Measurement row;
        if (!is_wanted(bench, suite, transfers[i].name))
            continue;
        if (!bench_begin_suite(bench, suite, error) ||
            !measure_transfer(&bench->rig, transfers[i].name, transfers[i].direction, &row, error))
            return false;
        bench_record(bench, &row);
    }
    return true;
}

static bool bench_suite(Bench *bench, const Suite *suite, Error *error) {
    bench->copy = (Measurement){0};
    if (is_wanted(bench, suite, "copy") && !bench_begin_suite(bench, suite, error))
        return false;
    for (const Case *job = suite->cases; job < suite->cases + suite->count; job++) {
        Measurement row;
        if (!is_wanted(bench, suite, case_name(job).text))
            continue;
        if (!bench_begin_suite(bench, suite, error) ||
            !measure_case(&bench->rig, job, &bench->arena, &row, error))
            return false;
        bench_record(bench, &row);
    }
    bool has_link = !bench->rig.backend->uses_host_memory;
    return !has_link || suite->type != DTYPE_F32 || bench_transfers(bench, suite, error);
}

static bool print_json(const Bench *bench, Error *error) {
    const BenchSettings *settings = bench->settings;
    json_t *json = json_pack("{si ss ss so si si so sO}",                                //
                             "format", 1, "version", VOLPROC_VERSION,                    //
                             "backend", settings->backend->name,                         //
                             "device", text_json(settings->device.model),                //
                             "threads", settings->threads, "repeats", settings->repeats, //
                             "shape", shape_json(&settings->shape), "cases", bench->rows);
    return json_print(json, stdout) ||
           error_fail(error, "out of host memory for the timings; ask for more memory");
}

static bool bench_conclude(const Bench *bench, Error *error) {
    if (bench->row_count == 0)
        return error_refuse(error,
                            "no case has '%s' in its name; `volproc bench --shape 8,8,8` lists "
                            "them all",
                            bench->settings->only[0]);
    if (bench->settings->wants_json && !print_json(bench, error))
        return false;
    return bench->wrong_count == 0 ||
           error_fail(error,
                      "%d of the cases gave a wrong result; do not trust jobs on this back end, "
                      "and report this output",
                      bench->wrong_count);
}

bool bench_run(const BenchSettings *settings, Error *error) {
    Bench bench = {.settings = settings,
                   .rig = {.backend = settings->backend, .repeats = settings->repeats},
                   .rows = json_array()};
    Suite suite;
    bool ok = rig_open(&bench.rig, settings->threads, error);
    for (int number = 0; ok && number < SUITES; number++) {
        suite_make(&suite, number, &settings->shape);
        ok = bench_suite(&bench, &suite, error);
    }
    ok = rig_close(&bench.rig, error) && ok && bench_conclude(&bench, error);
    json_decref(bench.rows);
    arena_free(&bench.arena);
    return ok;
}
