#include "src/batch/overlaps.h"

#include "core/path.h"
#include "io/array/trace.h"

#include <string.h>
#include <unistd.h>

// The comparison of one read with all writes.
typedef struct {
    FileUse *file_use;
    FileRead *read;
    int job; // The reader's.
    Error *error;
} Comparison;

static bool comes_later(const Comparison *comparison, const FileWrite *write) {
    return comparison->file_use->outputs[write->output_number].job > comparison->job;
}

// The report is left out: it is written after the last read, and replaces only a report.
static bool is_output(const FileWrite *write) {
    return write && write->kind != WRITE_REPORT;
}

static bool add_overlap(const Comparison *comparison, Overlap found) {
    FileRead *read = comparison->read;
    if (!is_output(found.write) ||
        (read->last_overlap && read->last_overlap->write == found.write &&
         read->last_overlap->kind == found.kind))
        return true;
    Arena *arena = &comparison->file_use->arena;
    Overlap *overlap = arena_new(arena, 1, sizeof *overlap, comparison->error);
    found.path = overlap ? arena_printf(arena, comparison->error, "%s", found.path) : NULL;
    if (!found.path)
        return false;
    *overlap = found;
    *(read->last_overlap ? &read->last_overlap->next : &read->overlaps) = overlap;
    read->last_overlap = overlap;
    return true;
}

static bool compare_named(const Comparison *comparison, const char *path, const char *place) {
    const FileUse *file_use = comparison->file_use;
    bool ok = add_overlap(comparison, (Overlap){file_use_find_write(file_use, place), path,
                                                .kind = OVERLAP_NAMED}) &&
              add_overlap(comparison, (Overlap){file_use_find_write_around(file_use, place), path,
                                                .kind = OVERLAP_NESTED});
    Path within = path_printf("%s/", place);
    for (size_t i = file_use_first_write_from(file_use, within.text);
         ok && i < file_use->write_count &&
         strncmp(file_use->writes[i].place, within.text, strlen(within.text)) == 0;
         i++)
        ok = add_overlap(comparison, (Overlap){&file_use->writes[i], path, .kind = OVERLAP_NESTED});
    return ok;
}

// The `note` of a FileTracer. A file that only a later job will bring about is none of the
// reader's, just as a join does not match it. Nor is one that a kept folder lacks.
static bool note_hidden(void *user, const char *path) {
    const Comparison *comparison = user;
    Arena arena = {0};
    const char *place = path_canonical(path, &arena, comparison->error);
    const FileWrite *same = place ? file_use_find_write(comparison->file_use, place) : NULL;
    const FileWrite *write =
        same || !place ? same : file_use_find_write_around(comparison->file_use, place);
    arena_free(&arena);
    if (!is_output(write) || write->is_kept ||
        (comes_later(comparison, write) && access(path, F_OK) != 0))
        return false;
    // A numbered series would have no end if every name in a new folder were said to exist.
    return add_overlap(comparison,
                       (Overlap){write, path, .kind = same ? OVERLAP_HIDDEN : OVERLAP_NESTED}) &&
           same && !comes_later(comparison, write);
}

// What the run itself writes refers to no other file, whatever an older file of that name did.
static bool trace_read(Comparison *comparison, ReadContext *reading) {
    const FileRead *read = comparison->read;
    const FileTracer tracer = {comparison, note_hidden};
    for (size_t i = 0; i < read->file_count && comparison->error->status == STATUS_DONE; i++) {
        const FileWrite *write = file_use_find_write(comparison->file_use, read->places[i]);
        if (!is_output(write) || write->is_kept)
            trace_files(reading, read->files[i], read->name.dataset, read->name.neighbour, &tracer);
    }
    return comparison->error->status == STATUS_DONE;
}

static bool compare_read(Comparison *comparison, bool traces, ReadContext *reading) {
    FileRead *read = comparison->read;
    if (read->has_been_compared)
        return true;
    read->has_been_compared = true;
    for (size_t i = 0; i < read->file_count; i++)
        if (!compare_named(comparison, read->files[i], read->places[i]))
            return false;
    return !traces || trace_read(comparison, reading);
}

// Whether the run may replace an older file or folder that some input could refer to. A lone
// output that is a file is left to src/execute/preflight.h, which sees the inputs once they are
// open.
static bool may_replace(const FileUse *file_use) {
    for (size_t i = 0; i < file_use->write_count; i++) {
        const FileWrite *write = &file_use->writes[i];
        if (is_output(write) && write->exists && !write->is_kept &&
            (file_use->output_count > 1 || write->is_folder))
            return true;
    }
    return false;
}

// The first job waits for no other, so a batch that replaces nothing opens no input here.
bool overlaps_find(FileUse *file_use, ReadContext *reading, Error *error) {
    bool replaces = may_replace(file_use);
    for (int64_t number = 0; number < file_use->output_count; number++) {
        const PlannedOutput *planned = &file_use->outputs[number];
        for (int i = 0; i < planned->read_count; i++)
            if (!compare_read(&(Comparison){file_use, planned->reads[i], planned->job, error},
                              replaces || planned->job > 0, reading))
                return false;
    }
    return true;
}
