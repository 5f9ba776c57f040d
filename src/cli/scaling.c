// `volproc scaling`: prints a table of speed-up and efficiency from the reports of several runs.
#include "src/cli/commands.h"
#include "src/cli/console.h"
#include "src/cli/options.h"
#include "src/cli/study_table.h"

static const char USAGE[] =
    "Usage: volproc scaling [--weak] [--csv] REPORT...\n\n"
    "Tabulates speed-up and efficiency from files that --report wrote. Runs on the same number of\n"
    "ranks are repeats, and their median counts. Runs that are not comparable are flagged.";

static bool scaling_print(const Arguments *arguments, bool is_weak, bool wants_csv, Error *error) {
    if (arguments->count == 0)
        return error_refuse(error, "no report given; run `volproc scaling REPORT...`");
    Study study = {.is_weak = is_weak};
    Arena arena = {0};
    Warnings warnings = {.callbacks = &CONSOLE_LOG};
    bool made = study_make(&study, arguments->word, arguments->count, &arena, &warnings, error);
    warnings_flush(&warnings);
    if (made)
        (wants_csv ? study_print_csv : study_print_table)(&study, stdout);
    arena_free(&arena);
    return made;
}

int command_scaling(int argc, char **argv) {
    bool is_weak = false, wants_csv = false;
    const Option options[] = {
        {"weak", NULL, "the input grows with the ranks, so the ideal time is constant",
         .flag = &is_weak},
        {"csv", NULL, "print CSV, with each phase's seconds", .flag = &wants_csv}};
    const Syntax syntax = {USAGE, options, COUNT_OF(options)};
    Error error = {0};
    Arguments arguments;
    if (!options_parse(&syntax, argc, argv, &arguments, &error))
        return error_print(&error);
    if (arguments.wants_help)
        return options_print_help(&syntax);
    return scaling_print(&arguments, is_weak, wants_csv, &error) ? STATUS_DONE
                                                                 : error_print(&error);
}
