#include "core/error.h"
#include "src/cli/commands.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static int dispatch(int argc, char **argv) {
    static const struct {
        const char *name;
        int (*run)(int argc, char **argv);
    } commands[] = {{"plan", command_plan},
                    {"info", command_info},
                    {"synth", command_synth},
                    {"bench", command_bench},
                    {"scaling", command_scaling}};
    for (int i = 0; argc > 1 && i < COUNT_OF(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    return command_run(argc, argv);
}

int main(int argc, char **argv) {
    int status = dispatch(argc, argv);
    if (status == STATUS_DONE && (fflush(stdout) != 0 || ferror(stdout))) {
        Error error = {0};
        error_set(&error, STATUS_FAILED, "cannot write to standard output: %s", strerror(errno));
        return error_print(&error);
    }
    return status;
}
