// volproc_main(), which is the whole command. It picks the command by the first argument, and runs
// jobs if that names none.
#include "src/cli/commands.h"
#include "src/cli/console.h"
#include "src/cli/standard_output.h"
#include "src/library/added_steps.h"

#include <string.h>

static int dispatch(int argc, char **argv, const FunctionFinder *functions) {
    static const struct {
        const char *name;
        int (*run)(int argc, char **argv);
        int (*run_job)(int argc, char **argv, const FunctionFinder *functions);
    } commands[] = {{"convert", .run_job = command_convert}, {"plan", .run_job = command_plan},
                    {"info", .run = command_info},           {"synth", .run = command_synth},
                    {"bench", .run = command_bench},         {"scaling", .run = command_scaling}};
    for (int i = 0; argc > 1 && i < COUNT_OF(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run ? commands[i].run(argc - 1, argv + 1)
                                   : commands[i].run_job(argc - 1, argv + 1, functions);
    return command_run(argc, argv, functions);
}

int volproc_main(VolprocSession *session, int argc, char **argv) {
    FunctionFinder functions = added_steps_finder(session);
    Error error = {0};
    if (!standard_output_start(&error))
        return error_print(&error);
    int status = dispatch(argc, argv, session ? &functions : NULL);
    // A command that has failed has already given its own cause.
    return standard_output_finish(&error) || status != STATUS_DONE ? status : error_print(&error);
}
