#include "src/bench/bench.h"

#include <string.h>

typedef struct {
    const BenchSettings *settings;
    const BenchListener *listener;
    Rig rig;
    Arena arena;
    Measurement copy; // The current suite's baseline. It is zero until the suite has begun.
    int row_count;
} Bench;

static bool is_selected(const BenchSettings *settings, Text name) {
    for (int i = 0; i < settings->only_count; i++)
        if (strcasestr(name.text, settings->only[i]))
            return true;
    return settings->only_count == 0;
}

static bool is_wanted(const Bench *bench, const Suite *suite, const char *what) {
    return is_selected(bench->settings, suite_label(suite, what));
}

static void bench_record(Bench *bench, const Measurement *measured) {
    BenchRow row = {.measured = measured,
                    .gb_per_s = measurement_gb_per_s(measured),
                    .copies = measured->seconds / bench->copy.seconds};
    row.share = (double)measured->bytes / (double)bench->copy.bytes / row.copies;
    bench->listener->kernel_row(bench->listener->context, &row);
    bench->row_count++;
}

// Sets up a suite and times its copy, unless that has been done. It is called before each wanted
// case, so a suite that has none costs no memory or time.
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
    for (const Case *spec = suite->cases; spec < suite->cases + suite->count; spec++) {
        Measurement row;
        if (!is_wanted(bench, suite, case_name(spec).text))
            continue;
        if (!bench_begin_suite(bench, suite, error) ||
            !measure_case(&bench->rig, spec, &bench->arena, &row, error))
            return false;
        bench_record(bench, &row);
    }
    bool has_pcie = !bench->rig.backend->uses_host_memory;
    return !has_pcie || suite->type != DTYPE_F32 || bench_transfers(bench, suite, error);
}

static bool bench_codecs(Bench *bench, Error *error) {
    CodecRig rig = {.rig = &bench->rig, .shape = bench->settings->batch};
    bool ok = rig_release_buffers(&bench->rig, error);
    for (int number = 0; ok && number < CODEC_CASES; number++) {
        CodecCase spec = codec_case(number);
        if (!is_selected(bench->settings, codec_case_name(&spec)) ||
            !codec_case_is_possible(&rig, &spec))
            continue;
        CodecRow row;
        ok = measure_codec(&rig, &spec, &row, error);
        if (ok)
            bench->listener->codec_row(bench->listener->context, &row);
        else
            error_prefix(error, "%s: ", codec_case_name(&spec).text);
        bench->row_count++;
    }
    return codec_rig_close(&rig, error) && ok;
}

bool bench_run(const BenchSettings *settings, const BenchListener *listener, Error *error) {
    Bench bench = {.settings = settings,
                   .listener = listener,
                   .rig = {.backend = settings->backend, .repeats = settings->repeats}};
    Suite suite;
    bool ok = rig_open(&bench.rig, settings->threads, error);
    for (int number = 0; ok && number < SUITES; number++) {
        suite_make(&suite, number, &settings->shape);
        ok = bench_suite(&bench, &suite, error);
    }
    ok = ok && bench_codecs(&bench, error);
    ok = rig_close(&bench.rig, error) && ok;
    arena_free(&bench.arena);
    if (ok && bench.row_count == 0)
        return error_refuse(error,
                            "no case has '%s' in its name; `volproc bench --shape 8,8,8` lists "
                            "them all",
                            settings->only[0]);
    return ok;
}
