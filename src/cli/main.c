// The program's entry. It picks the command by the first argument, and runs jobs if that names
// none.
#include "src/cli/commands.h"
#include "src/cli/console.h"
#include "src/cli/standard_output.h"

#include <string.h>

static int dispatch(int argc, char **argv) {
    static const struct {
        const char *name;
        int (*run)(int argc, char **argv);
    } commands[] = {{"convert", command_convert}, {"plan", command_plan},
                    {"info", command_info},       {"synth", command_synth},
                    {"bench", command_bench},     {"scaling", command_scaling}};
    for (int i = 0; argc > 1 && i < COUNT_OF(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    return command_run(argc, argv);
}

int main(int argc, char **argv) {
    Error error = {0};
    if (!standard_output_start(&error))
        return error_print(&error);
    int status = dispatch(argc, argv);
    // A command that has failed has already given its own cause.
    return standard_output_finish(&error) || status != STATUS_DONE ? status : error_print(&error);
}
