#include "src/batch/guards.h"

#include "core/path.h"
#include "src/job/output_name.h"
#include "src/job/placeholders.h"
#include "src/job/tables.h"

#include <string.h>

// The key that names an output or its preview, for the file and line of a message.
static const Value *key_of(const FileUse *file_use, const FileWrite *write) {
    const Job *job = file_use->jobs[file_use->outputs[write->output_number].job];
    return table_find(table_find(job_tree(job), "output"),
                      write->kind == WRITE_PREVIEW ? "preview" : "file");
}

// Whether adding this placeholder to a name would give two inputs different outputs.
static bool tells_apart(const char *placeholder, const Value *name, const char *one,
                        const char *other, Error *error) {
    Arena arena = {0};
    const char *a = placeholders_fill(placeholder, one, &arena, error);
    const char *b = placeholders_fill(placeholder, other, &arena, error);
    bool differ = a && b && strcmp(a, b) != 0;
    arena_free(&arena);
    return differ && !strstr(name->text, placeholder);
}

static bool refuse_collision(const Value *name, const char *one, const char *other,
                             const char *path, Error *error) {
    const char *advice =
        tells_apart("{stem}", name, one, other, error)
            ? "put {stem} in the name, or set input.join to make one input of all"
        : tells_apart("{parent}", name, one, other, error)
            ? "put {parent} in the name, or set input.join to make one input of all"
            : "no further placeholder tells them apart, so give them separate runs and output "
              "folders";
    return value_refuse(name, error, "the outputs for '%s' and '%s' collide, as both are '%s'; %s",
                        one, other, path, advice);
}

// The report sorts first among the writes to one place, so `second` belongs to an output.
static bool refuse_written_twice(const FileUse *file_use, const FileWrite *first,
                                 const FileWrite *second, Error *error) {
    const PlannedOutput *outputs = file_use->outputs;
    if (first->output_number != NO_OUTPUT && first->output_number != second->output_number &&
        outputs[first->output_number].job == outputs[second->output_number].job)
        return refuse_collision(key_of(file_use, second), outputs[first->output_number].input,
                                outputs[second->output_number].input, second->path, error);
    return value_refuse(key_of(file_use, second), error,
                        "this run would write '%s' twice; give each output, preview and report "
                        "its own name",
                        second->path);
}

// Any other write that is named like a folder is refused later, with a message that says so.
static bool makes_folder(const FileUse *file_use, const FileWrite *write) {
    if (write->kind != WRITE_OUTPUT)
        return false;
    const Job *job = file_use->jobs[file_use->outputs[write->output_number].job];
    return format_traits(output_name_format(table_find(job_tree(job), "output")))->is_folder;
}

// A folder is made or replaced whole, so nothing else may be written into it.
static bool check_apart(const FileUse *file_use, const FileWrite *write, Error *error) {
    const FileWrite *folder = file_use_find_write_around(file_use, write->place);
    return !folder || !makes_folder(file_use, folder) ||
           value_refuse(key_of(file_use, folder), error,
                        "this run would write '%s' inside its output '%s'; put it beside that",
                        write->path, folder->path);
}

static bool check_written_once(const FileUse *file_use, Error *error) {
    const FileWrite *writes = file_use->writes;
    for (size_t i = 0; i < file_use->write_count; i++) {
        if (i > 0 && strcmp(writes[i - 1].place, writes[i].place) == 0)
            return refuse_written_twice(file_use, &writes[i - 1], &writes[i], error);
        if (!check_apart(file_use, &writes[i], error))
            return false;
    }
    return true;
}

// The outputs of one job are made in no fixed order, so none may read another.
static bool check_within_job(const FileUse *file_use, const PlannedOutput *reader,
                             const FileRead *read, const Overlap *overlap, Error *error) {
    const FileWrite *write = overlap->write;
    const PlannedOutput *writer = &file_use->outputs[write->output_number];
    if (overlap->kind == OVERLAP_NESTED)
        return write->is_kept ||
               value_refuse(key_of(file_use, write), error,
                            "the job reads '%s' and writes '%s', and one lies inside the other; "
                            "write to another folder",
                            overlap->path, write->path);
    bool is_input = overlap->kind == OVERLAP_NAMED && read == reader->reads[0] &&
                    !path_is_pattern(read->name.file);
    if (is_input && writer == reader)
        return value_refuse(key_of(file_use, write), error,
                            "the output '%s' is the input '%s', which would be lost; write to "
                            "another file",
                            write->path, reader->input);
    if (is_input)
        return value_refuse(key_of(file_use, write), error,
                            "'%s' is an output for '%s', and also matches the input pattern; write "
                            "to another folder, or narrow the pattern",
                            write->path, writer->input);
    if (writer == reader && write->is_folder && write->exists && !write->is_kept)
        return value_refuse(key_of(file_use, write), error,
                            "the job reads from '%s' through '%s', and would replace it; write to "
                            "another folder, or narrow the pattern",
                            write->path, read->name.file);
    // A join is opened before its output is begun, so its pattern may match that output's name. If
    // a file has that name by then, preflight_paths() refuses it.
    return writer == reader || write->is_kept ||
           value_refuse(key_of(file_use, write), error,
                        "'%s' is an output for '%s', and the same job reads it as '%s' for '%s'; "
                        "write to another folder, or narrow the pattern",
                        write->path, writer->input, read->name.file, reader->input);
}

// Checks a file that the output `number` reads and that the run writes.
static bool check_read(const FileUse *file_use, const Request *request, int64_t number,
                       const FileRead *read, const Overlap *overlap, Error *error) {
    const FileWrite *write = overlap->write;
    const PlannedOutput *reader = &file_use->outputs[number],
                        *writer = &file_use->outputs[write->output_number];
    if (writer->job == reader->job)
        return check_within_job(file_use, reader, read, overlap, error);
    if (write->is_kept)
        return true;
    Path route = strcmp(read->name.file, write->path) == 0
                     ? (Path){""}
                     : path_printf(" (through '%s')", read->name.file);
    // A run that replaced its own input would, when continued, apply its steps a second time.
    if (writer->job > reader->job)
        return value_refuse(
            key_of(file_use, write), error,
            "'%s' is read by %s%s, and a later job would write it; write to another "
            "file, or name the jobs in the other order",
            write->path, request->job_files[reader->job], route.text);
    return shard_of_output(write->output_number, request) == shard_of_output(number, request) ||
           error_refuse(error,
                        "%s reads '%s'%s, which an earlier job writes, and shards do not wait for "
                        "each other; run the two jobs apart",
                        request->job_files[reader->job], write->path, route.text);
}

static bool check_output(const FileUse *file_use, const Request *request, int64_t number,
                         Error *error) {
    const PlannedOutput *planned = &file_use->outputs[number];
    for (int i = 0; i < planned->read_count; i++) {
        const FileRead *read = planned->reads[i];
        for (const Overlap *overlap = read->overlaps; overlap; overlap = overlap->next)
            if (!check_read(file_use, request, number, read, overlap, error))
                return false;
    }
    return true;
}

bool guards_check(const FileUse *file_use, const Request *request, Error *error) {
    bool ok = check_written_once(file_use, error);
    for (int64_t number = 0; ok && number < file_use->output_count; number++)
        ok = check_output(file_use, request, number, error);
    return ok;
}
