#include "src/batch/matches.h"

#include "core/path.h"
#include "src/batch/receipt.h"
#include "src/job/placeholders.h"
#include "src/job/sources.h"
#include "src/job/tables.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// The search for a pattern's matches among the outputs that do not exist yet.
typedef struct {
    const FileUse *file_use;
    Names *files;
    Arena *arena;
} PatternSearch;

// Adds the absent outputs whose place is `start` followed by a match of `pattern`. They are named
// with `spelling` in place of `start`, as glob() will name them once they exist.
static bool add_absent(const PatternSearch *search, const char *start, const char *spelling,
                       const char *pattern, Error *error) {
    const FileUse *file_use = search->file_use;
    Path prefix = path_printf("%s%.*s", start, (int)strcspn(pattern, "*?[\\"), pattern);
    for (size_t i = file_use_first_write_from(file_use, prefix.text); i < file_use->write_count;
         i++) {
        const FileWrite *write = &file_use->writes[i];
        if (strncmp(write->place, prefix.text, strlen(prefix.text)) != 0)
            break;
        const char *rest = write->place + strlen(start);
        struct stat status;
        if (write->kind == WRITE_OUTPUT && fnmatch(pattern, rest, FNM_PATHNAME | FNM_PERIOD) == 0 &&
            lstat(write->place, &status) != 0 &&
            !names_add(search->files, path_printf("%s%s", spelling, rest).text, search->arena,
                       error))
            return false;
    }
    return true;
}

// `folder` is empty or ends in a slash.
static bool add_absent_in(const PatternSearch *search, const char *folder, const char *pattern,
                          Error *error) {
    const char *place = path_canonical(path_printf("%s.", folder).text, search->arena, error);
    return place && add_absent(search, path_printf("%s/", place[1] ? place : "").text, folder,
                               pattern, error);
}

// A run makes no folders, so those that the pattern leads to can be listed at the start.
static bool add_future_matches(const PatternSearch *search, const char *pattern, Error *error) {
    const char *name = basename(pattern);
    Path folder_pattern = path_printf("%.*s", (int)(name - pattern), pattern);
    Names folders = {0};
    bool ok = pattern_has_wildcards(folder_pattern.text)
                  ? pattern_list(folder_pattern.text, true, &folders, search->arena, error)
                  : names_add(&folders, folder_pattern.text, search->arena, error);
    for (size_t i = 0; ok && i < folders.count; i++)
        ok = add_absent_in(search, folders.name[i], name, error);
    free(folders.name);
    // An output whose folder is missing will fail, and a join must not go ahead without it. The
    // place of such an output is its path as written.
    return ok && add_absent(search, "", "", pattern, error);
}

static void sort_without_repeats(Names *names) {
    names_sort(names);
    size_t kept = 0;
    for (size_t i = 0; i < names->count; i++)
        if (kept == 0 || strcmp(names->name[kept - 1], names->name[i]) != 0)
            names->name[kept++] = names->name[i];
    names->count = kept;
}

// A name such as scan[1].h5 is no pattern if the file exists, or if the run will make it.
static bool list_matches(const PatternSearch *search, const char *pattern, Error *error) {
    const char *place = path_canonical(pattern, search->arena, error);
    if (!place)
        return false;
    if (!path_is_pattern(pattern) || file_use_find_write(search->file_use, place))
        return names_add(search->files, pattern, search->arena, error);
    if (!pattern_list(pattern, false, search->files, search->arena, error) ||
        !add_future_matches(search, pattern, error))
        return false;
    sort_without_repeats(search->files);
    return true;
}

// A folder that cannot be listed fails only the outputs that read from it, when they are opened.
bool matches_for_join(const FileUse *file_use, const char *pattern, Names *files, Arena *arena,
                      Error *error) {
    Error cause = {0};
    return list_matches(&(PatternSearch){file_use, files, arena}, pattern, &cause) ||
           cause.status == STATUS_REFUSED || error_fail(error, "%s", cause.message);
}

// Sorted sets of places, which decide whether a match of a batch's pattern is one of its inputs.
typedef struct {
    Names matched;  // All the matches.
    Names operands; // What the job names as an operand or a source.
    Names begun;    // The outputs and previews that an interrupted run of this job began.
} InputFilter;

static bool add_place(Names *places, const char *path, Arena *arena, Error *error) {
    const char *place = path ? path_canonical(path, arena, error) : NULL;
    return place && names_add(places, place, arena, error);
}

static const char *fill_name(const Value *name, const char *input, Arena *arena, Error *error) {
    const char *path = placeholders_fill(name->text, input, arena, error);
    if (!path)
        (void)value_locate(name, error);
    return path;
}

static bool add_begun(InputFilter *filter, const Job *job, const char *input, Arena *arena,
                      Error *error) {
    const Value *output = table_find(job_tree(job), "output");
    const Value *preview = table_find(output, "preview");
    const char *file = fill_name(table_find(output, "file"), input, arena, error);
    if (!file || !receipt_read(file).exists)
        return file != NULL;
    return add_place(&filter->begun, file, arena, error) &&
           (!preview ||
            add_place(&filter->begun, fill_name(preview, input, arena, error), arena, error));
}

static bool filter_fill(InputFilter *filter, const Job *job, const Names *matches, Arena *arena,
                        Error *error) {
    NamedFiles files = {0};
    bool ok = sources_list_files(job, &files, error);
    for (size_t i = 1; ok && i < files.count; i++)
        ok = add_place(&filter->operands, files.name[i].file, arena, error);
    free(files.name);
    for (size_t i = 0; ok && i < matches->count; i++)
        ok = add_place(&filter->matched, matches->name[i], arena, error) &&
             add_begun(filter, job, matches->name[i], arena, error);
    names_sort(&filter->matched);
    names_sort(&filter->operands);
    names_sort(&filter->begun);
    return ok;
}

// Whether an earlier job's output merely lands among this job's inputs. So it is with `*.h5` to
// `{stem}_a.h5` followed by `*.h5` to `{stem}_b.h5`, and with a mean dark field that is put beside
// the scans. A file that was there before the run began is a match like any other.
static bool lands_among_inputs(const FileUse *file_use, const InputFilter *filter,
                               const FileWrite *write) {
    const PlannedOutput *maker = &file_use->outputs[write->output_number];
    struct stat status;
    if (lstat(write->place, &status) == 0 && !receipt_read(maker->file).name_was_free)
        return false;
    const FileRead *origin = maker->reads[0];
    return write->kind == WRITE_PREVIEW || names_hold(&filter->operands, write->place) ||
           (origin->place_count > 0 && names_hold(&filter->matched, origin->places[0]));
}

// With `*.h5` to `{stem}_out.h5`, a stopped batch finds its own outputs among the matches, and
// with `*` their partial files too, whose names are NAME.partial*. Neither kind is an input.
static bool is_input(const FileUse *file_use, const InputFilter *filter, const char *place) {
    const char *suffix = strstr(basename(place), ".partial");
    Path owner = path_printf("%.*s", suffix ? (int)(suffix - place) : PATH_MAX, place);
    if (names_hold(&filter->begun, place) || names_hold(&filter->begun, owner.text) ||
        (suffix && file_use_find_write(file_use, owner.text)))
        return false;
    const FileWrite *write = file_use_find_write(file_use, place);
    return !write || write->kind == WRITE_REPORT || !lands_among_inputs(file_use, filter, write);
}

// Drops the matches that are not inputs. If nothing would be left, all the matches stay, and the
// guards say what is wrong with them.
static bool keep_inputs(const FileUse *file_use, const Job *job, Names *matches, Error *error) {
    Arena arena = {0};
    InputFilter filter = {0};
    bool ok = filter_fill(&filter, job, matches, &arena, error);
    size_t kept = 0;
    for (size_t i = 0; ok && i < matches->count; i++) {
        const char *place = path_canonical(matches->name[i], &arena, error);
        ok = place != NULL;
        if (ok && is_input(file_use, &filter, place))
            matches->name[kept++] = matches->name[i];
    }
    if (kept > 0)
        matches->count = kept;
    free(filter.matched.name);
    free(filter.operands.name);
    free(filter.begun.name);
    arena_free(&arena);
    return ok;
}

bool matches_for_job(const FileUse *file_use, const Job *job, Names *inputs, Arena *arena,
                     Error *error) {
    const Value *file = table_find(table_find(job_tree(job), "input"), "file");
    if (!job_is_batch(job))
        return names_add(inputs, file->text, arena, error);
    if (!list_matches(&(PatternSearch){file_use, inputs, arena}, file->text, error) ||
        (inputs->count == 0 && !pattern_refuse_unmatched(file->text, error)))
        return value_locate(file, error);
    return keep_inputs(file_use, job, inputs, error);
}
