// `volproc plan`: checks a job and shows how it would run, without MPI, a GPU or any voxel.
#include "src/cli/commands.h"
#include "src/cli/console.h"
#include "src/cli/options.h"
#include "src/describe/forecast_job.h"
#include "src/process/environment.h"
#include "src/report/json_parts.h"

typedef struct {
    const char *ranks, *node_ranks;
    bool wants_json;
    Repeats sets;
} PlanOptions;

static bool print_forecast(void *user, const Forecast *forecast, Error *error) {
    const PlanOptions *options = user;
    if (options->wants_json)
        return json_print(forecast_json(forecast), stdout) ||
               error_fail(error, "out of host memory for the plan; ask for more memory");
    forecast_print(forecast, stdout);
    return true;
}

static bool plan_file(const char *path, PlanOptions *options, const FunctionFinder *functions,
                      Error *error) {
    int64_t ranks = 0, node_ranks = 0;
    if (!option_integer("ranks", options->ranks, 1, MAX_FORECAST_RANKS, &ranks, error) ||
        (options->node_ranks &&
         !option_integer("ranks-per-node", options->node_ranks, 1, ranks, &node_ranks, error)))
        return false;
    const Request request = {.job_files = &path,
                             .job_count = 1,
                             .functions = functions,
                             .sets = options->sets.value,
                             .set_count = options->sets.count,
                             .shard_count = 1};
    const ForecastSettings settings = {(int)ranks, (int)node_ranks, &CONSOLE_LOG, print_forecast,
                                       options};
    ReadContext *reading = environment_start_reading(error);
    bool ok = reading && forecast_job(reading, &request, &settings, error);
    read_context_free(reading);
    return ok;
}

int command_plan(int argc, char **argv, const FunctionFinder *functions) {
    PlanOptions settings = {.ranks = "1"};
    const Option options[] = {
        {"ranks", "N", "plan for this many ranks (1)", .text = &settings.ranks},
        {"ranks-per-node", "N", "that share a node like this one (up to 8)",
         .text = &settings.node_ranks},
        {"set", "KEY=VALUE", "override a key of the job", .repeats = &settings.sets},
        {"json", NULL, "print the plan as JSON", .flag = &settings.wants_json}};
    Syntax syntax = {"Usage: volproc plan JOB.toml [OPTION]...\n\n"
                     "Checks a job and shows its plan. Reads no voxels and needs no GPU.",
                     options, COUNT_OF(options)};
    Error error = {0};
    Arguments arguments;
    if (!options_parse(&syntax, argc, argv, &arguments, &error))
        return error_print(&error);
    if (arguments.wants_help)
        return options_print_help(&syntax);
    bool ok = arguments.count == 1 ? plan_file(arguments.word[0], &settings, functions, &error)
                                   : error_refuse(&error, "plan takes one job file; see --help");
    return ok ? STATUS_DONE : error_print(&error);
}
