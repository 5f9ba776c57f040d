// `volproc JOB.toml...` and `volproc convert IN OUT`: turns the options into a request, runs it on
// all ranks, and shows the report.
#include "src/batch/run.h"

#include "core/clock.h"
#include "core/version.h"
#include "src/cli/commands.h"
#include "src/cli/launch.h"
#include "src/cli/options.h"
#include "src/cli/report_table.h"
#include "src/report/report.h"
#include "src/report/side_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "Flips, rotates, combines and converts volumes of any size, on GPUs or CPUs.\n\n"
    "Usage: [mpirun -np N] volproc [OPTION]... JOB.toml...\n"
    "       volproc convert IN OUT     copy a volume into another format\n"
    "       volproc plan JOB.toml      check a job and show how it would run\n"
    "       volproc info FILE          list a file's datasets\n"
    "       volproc synth FILE         write a test volume\n"
    "       volproc bench              time the kernels on this machine\n"
    "       volproc scaling REPORT...  tabulate a scaling study\n"
    "Each command has its own --help.\n\n"
    "Exit status: 0 done, 1 failed while running, 2 refused before any work,\n"
    "75 stopped in order (the same command continues).";

static const char CONVERT_USAGE[] =
    "Usage: [mpirun -np N] volproc convert IN OUT [OPTION]...\n\n"
    "Runs the job that has no step. IN is an HDF5, TIFF, MRC or raw file, a table, a\n"
    "Zarr store, a folder of TIFF slices, or a pattern in quotes. OUT's ending gives\n"
    "its format: .tif, .ome.tif, .zarr, .ome.zarr, .mrc, .raw, or else HDF5.\n\n"
    "  volproc convert slices/ volume.ome.zarr --set 'input.voxel_size=[2,0.5,0.5]'\n"
    "  volproc convert scan.h5 'slices/s_{index:05}.tif' --set input.dataset=/data\n"
    "  volproc convert 'scans/*.tif' '{stem}.h5' --set output.compression=zstd";

// Puts the arguments that are no options into the request.
typedef bool TakeWords(const Arguments *arguments, Request *request, Error *error);

typedef struct {
    Request request;
    Console console;
} RunOptions;

static bool parse_shard(const char *text, Request *request, Error *error) {
    char *slash = NULL, *end = NULL;
    request->shard = strtoll(text, &slash, 10);
    if (slash != text && *slash == '/')
        request->shard_count = strtoll(slash + 1, &end, 10);
    if (end && *end == '\0' && request->shard >= 0 && request->shard < request->shard_count)
        return true;
    return error_refuse(error, "--shard takes I/N with I from 0 to N - 1, such as 0/4, not '%s'",
                        text);
}

static bool parse_time_limit(const char *text, double began, Console *console, Error *error) {
    char *end = NULL;
    double seconds = strtod(text, &end);
    if (end == text || *end != '\0' || !(seconds >= 0))
        return error_refuse(error, "--time-limit takes seconds, such as 3600, not '%s'", text);
    console->has_deadline = true;
    console->deadline = began + seconds;
    return true;
}

static bool take_job_files(const Arguments *arguments, Request *request, Error *error) {
    request->job_files = (const char *const *)arguments->word;
    request->job_count = arguments->count;
    return arguments->count > 0 ||
           error_refuse(error, "no job file given; run `volproc JOB.toml`, or see volproc --help");
}

static bool take_two_files(const Arguments *arguments, Request *request, Error *error) {
    static const char *const job_name = "convert";
    if (arguments->count != 2)
        return error_refuse(
            error, "convert takes one input and one output, but got %d; %s", arguments->count,
            arguments->count > 2 ? "put a pattern in quotes, so that the shell leaves it alone"
                                 : "see volproc convert --help");
    request->job_files = &job_name;
    request->job_count = 1;
    request->input = arguments->word[0];
    request->output = arguments->word[1];
    return true;
}

static void deliver_report(void *run_options, const Results *results, Error *error) {
    const RunOptions *options = run_options;
    const char *path = options->request.report;
    if (!results->has_report)
        return;
    if (!options->console.is_quiet && !results->was_cut_short)
        report_print(&results->report, stdout);
    if (path && side_file_is_standard_output(path))
        (void)fflush(stdout); // main() reports a failure.
    if (path)
        (void)report_write(&results->report, path, error);
}

static bool run_and_report(Context *context, const void *run_options, Error *error) {
    const RunOptions *options = run_options;
    return run_request(context, &options->request, deliver_report, (void *)options, error);
}

static int run_jobs(const char *help, TakeWords *take_words, int argc, char **argv,
                    const FunctionFinder *functions) {
    RunOptions run = {
        .request = {.functions = functions, .shard_count = 1, .began = clock_seconds()}};
    Request *request = &run.request;
    Repeats sets = {0};
    const char *shard = NULL, *time_limit = NULL;
    bool wants_version = false;
    const Option options[] = {
        {"set", "KEY=VALUE", "override a key, such as input.file=a.h5 or step.2.angle=45",
         .repeats = &sets},
        {"report", "FILE", "write the timings as JSON", .text = &request->report},
        {"overwrite", NULL, "replace a finished output, or a partial one of another job",
         .flag = &request->overwrite},
        {"skip-existing", NULL, "pass over outputs whose names exist",
         .flag = &request->skips_existing},
        {"shard", "I/N", "take every Nth input of a batch, from the Ith (from 0)", .text = &shard},
        {"time-limit", "SECS", "stop in order after this long", .text = &time_limit},
        {"quiet", NULL, "print only warnings and errors", .flag = &run.console.is_quiet},
        {"version", NULL, "show the version", .flag = &wants_version}};
    const Syntax syntax = {help, options, COUNT_OF(options)};

    Error usage = {0};
    Arguments arguments = {0};
    bool parsed =
        console_catch_signals(&usage) && options_parse(&syntax, argc, argv, &arguments, &usage);
    if (parsed && arguments.wants_help)
        return options_print_help(&syntax);
    if (parsed && wants_version)
        return puts("volproc " VOLPROC_VERSION) >= 0 ? STATUS_DONE : STATUS_FAILED;
    (void)(parsed && take_words(&arguments, request, &usage) &&
           (!shard || parse_shard(shard, request, &usage)) &&
           (!time_limit || parse_time_limit(time_limit, request->began, &run.console, &usage)));
    request->sets = sets.value;
    request->set_count = sets.count;
    return launch(run_and_report, &run, &run.console, &usage);
}

int command_run(int argc, char **argv, const FunctionFinder *functions) {
    return run_jobs(USAGE, take_job_files, argc, argv, functions);
}

int command_convert(int argc, char **argv, const FunctionFinder *functions) {
    return run_jobs(CONVERT_USAGE, take_two_files, argc, argv, functions);
}
