// `volproc info`: describes the datasets of files and folders of any format.
#include "io/array/reader.h"
#include "src/cli/commands.h"
#include "src/cli/console.h"
#include "src/cli/contents.h"
#include "src/cli/environment.h"
#include "src/cli/options.h"
#include "src/report/json_parts.h"

#include <stdio.h>
#include <string.h>

// A listing has neither axes, nor a missing filter, virtual source or external file. The table
// shows the axes of images only, so it need not open the thousands of small datasets in a NeXus
// file.
static bool is_worth_opening(const ListedDataset *entry, bool wants_json) {
    return entry->holds_voxels &&
           (wants_json || entry->rank > 1 || entry->stored_bytes < 0 || *entry->filters);
}

static bool open_dataset(ReadContext *reading, FileContents *contents, size_t index,
                         Warnings *warnings, Error *error) {
    OpenedDataset *opened = &contents->opened[index];
    ReadRequest request = {
        .name = {.file = contents->path, .dataset = contents->listing.entry[index].name}};
    Error trouble = {0};
    Reader *reader = reader_open(reading, &request, warnings, &trouble);
    if (!reader) {
        warnings_add(warnings, "%s", trouble.message);
        opened->trouble = arena_printf(&contents->listing.arena, error, "%s", trouble.message);
        return opened->trouble != NULL;
    }
    const DatasetInfo *info = reader_info(reader);
    *opened = (OpenedDataset){.was_opened = true, .shape = info->shape, .axes = info->axes};
    memcpy(opened->chunk, info->chunk, sizeof opened->chunk);
    reader_close(reader);
    return true;
}

static bool find_contents(ReadContext *reading, FileContents *contents, bool wants_json,
                          Warnings *warnings, Error *error) {
    Listing *listing = &contents->listing;
    if (!listing_read(reading, contents->path, listing, error))
        return false;
    contents->opened = arena_new(&listing->arena, listing->count, sizeof *contents->opened, error);
    bool ok = contents->opened != NULL;
    for (size_t i = 0; ok && i < listing->count; i++)
        ok = !is_worth_opening(&listing->entry[i], wants_json) ||
             open_dataset(reading, contents, i, warnings, error);
    return ok;
}

static int show_file(ReadContext *reading, const char *path, bool wants_json) {
    Error error = {0};
    FileContents contents = {.path = path};
    Warnings warnings = {.callbacks = &CONSOLE_LOG};
    bool ok = find_contents(reading, &contents, wants_json, &warnings, &error);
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
