// `volproc info`: describes the datasets of files and folders of any format.
#include "src/cli/commands.h"
#include "src/cli/console.h"
#include "src/cli/contents_table.h"
#include "src/cli/options.h"
#include "src/process/environment.h"
#include "src/report/json_parts.h"

#include <stdio.h>

static int show_file(ReadContext *reading, const char *path, bool wants_json) {
    Error error = {0};
    FileContents contents = {.path = path};
    Warnings warnings = {.callbacks = &CONSOLE_LOG};
    bool ok = contents_find(reading, &contents, wants_json, &warnings, &error);
    if (ok && wants_json)
        ok = json_print(contents_json(&contents), stdout) ||
             error_fail(&error, "out of host memory for the listing; ask for more memory");
    else if (ok)
        contents_print(&contents);
    (void)fflush(stdout); // Checked at exit.
    warnings_flush(&warnings);
    listing_free(&contents.listing);
    return ok ? STATUS_DONE : error_print(&error);
}

int command_info(int argc, char **argv) {
    bool wants_json = false;
    const Option options[] = {
        {"json", NULL, "print a JSON object for each file", .flag = &wants_json}};
    const Syntax syntax = {
        "Usage: volproc info FILE... [--json]\n\n"
        "Lists the shape, type, storage, filters, size and axes of each dataset\n"
        "in a file, a Zarr store or a folder of slices.",
        options, COUNT_OF(options)};
    Error error = {0};
    Arguments arguments;
    if (!options_parse(&syntax, argc, argv, &arguments, &error))
        return error_print(&error);
    if (arguments.wants_help)
        return options_print_help(&syntax);
    if (arguments.count == 0)
        error_set(&error, STATUS_REFUSED, "name a file: volproc info FILE");
    ReadContext *reading = arguments.count == 0 ? NULL : environment_start_reading(&error);
    if (!reading)
        return error_print(&error);
    int status = STATUS_DONE;
    for (int i = 0; i < arguments.count; i++) {
        if (arguments.count > 1 && !wants_json)
            printf("%s%s:\n", i ? "\n" : "", arguments.word[i]);
        int outcome = show_file(reading, arguments.word[i], wants_json);
        status = outcome == STATUS_DONE ? status : outcome;
    }
    read_context_free(reading);
    return status;
}
