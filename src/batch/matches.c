#include "src/batch/matches.h"

#include "core/path.h"
#include "src/batch/receipt.h"
#include "src/job/tables.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// The search for a pattern's matches among the outputs that the run is yet to write.
typedef struct {
    const FileUse *file_use;
    const char *pattern;
    bool is_join;
    Names *files;
    Arena *arena;
} PatternSearch;

// Whether the pattern could match something inside a folder that the run writes. Nobody knows yet
// what that will hold, but slices have a known ending, and a store has none.
static bool may_match_inside(const char *pattern, const FileWrite *folder) {
    const char *ending = pattern + strlen(pattern);
    while (ending > pattern && !strchr("*?]/}", ending[-1]))
        ending--;
    if (path_has_ending(pattern, "/"))
        return !folder->slice_name;
    const char *dot = strrchr(ending, '.');
    return !dot || (folder->slice_name && path_has_ending(folder->slice_name, dot));
}

// A join reads whatever it finds when its turn comes, so the folder itself stands for its files. A
// batch needs the list of its inputs at the start.
static bool add_entered(const PatternSearch *search, const FileWrite *folder, const char *name,
                        Error *error) {
    return search->is_join
               ? names_add(search->files, name, search->arena, error)
               : error_refuse(error,
                              "'%s' looks inside '%s', which an earlier job has yet to write; run "
                              "the two jobs apart, or name that folder as the input",
                              search->pattern, folder->path);
}

// Whether the first part of `rest`, in the folder `start`, is still to be made.
static bool starts_absent(const char *start, const char *rest) {
    struct stat status;
    return lstat(path_printf("%s%.*s", start, (int)strcspn(rest, "/"), rest).text, &status) != 0;
}

// Adds the outputs below an existing folder that `pattern`, the rest of the whole, will match. They
// are named as glob() will name them once they exist. `folder` is empty or ends in a slash.
static bool add_future_in(const PatternSearch *search, const char *folder, const char *pattern,
                          Error *error) {
    const FileUse *file_use = search->file_use;
    const char *place = path_canonical(path_printf("%s.", folder).text, search->arena, error);
    if (!place)
        return false;
    Path start = path_printf("%s/", place[1] ? place : "");
    Path prefix = path_printf("%s%.*s", start.text, (int)strcspn(pattern, "*?[\\/"), pattern);
    bool ok = true;
    for (size_t i = file_use_first_write_from(file_use, prefix.text);
         ok && i < file_use->write_count &&
         strncmp(file_use->writes[i].place, prefix.text, strlen(prefix.text)) == 0;
         i++) {
        const FileWrite *write = &file_use->writes[i];
        const char *rest = write->place + strlen(start.text);
        if (write->kind != WRITE_OUTPUT || write->is_kept)
            continue;
        Path name = path_printf("%s%s", folder, rest);
        if (pattern_takes(pattern, write->is_folder) && pattern_fits(pattern, rest))
            ok = !starts_absent(start.text, rest) ||
                 names_add(search->files, name.text, search->arena, error);
        else if (write->is_folder && pattern_enters(pattern, rest) &&
                 may_match_inside(pattern, write))
            ok = add_entered(search, write, name.text, error);
    }
    return ok;
}

// The run may make folders too, so the pattern is cut after each of its slashes in turn: what comes
// before is matched on the disk, through any links, and the rest against the outputs. A ** at the
// cut belongs to both.
static bool add_future_matches(const PatternSearch *search, Error *error) {
    const char *pattern = search->pattern;
    bool ok = true;
    for (const char *rest = pattern + strspn(pattern, "/"); ok && *rest;
         rest = path_next_part(rest)) {
        const char *cut = strncmp(rest, "**/", 3) == 0 ? path_next_part(rest) : rest;
        Names folders = {0};
        ok = pattern_list_folders(path_printf("%.*s", (int)(cut - pattern), pattern).text, &folders,
                                  search->arena, error);
        for (size_t i = 0; ok && i < folders.count; i++)
            ok = add_future_in(search, folders.name[i], rest, error);
        free(folders.name);
    }
    return ok;
}

// A name such as scan[1].h5 is no pattern if the file exists, or if the run will make it.
static bool list_matches(const PatternSearch *search, Error *error) {
    const char *pattern = search->pattern, *place = path_canonical(pattern, search->arena, error);
    if (!place)
        return false;
    if (!path_is_pattern(pattern) || file_use_find_write(search->file_use, place))
        return names_add(search->files, pattern, search->arena, error);
    if (!pattern_list(pattern, search->files, search->arena, error) ||
        (search->file_use->write_count > 0 && !add_future_matches(search, error)))
        return false;
    names_sort_distinct(search->files);
    return true;
}

// A folder that cannot be listed fails only the outputs that read from it, when they are opened.
bool matches_for_join(const FileUse *file_use, const char *pattern, Names *files, Arena *arena,
                      Error *error) {
    Error cause = {0};
    return list_matches(&(PatternSearch){file_use, pattern, true, files, arena}, &cause) ||
           cause.status == STATUS_REFUSED || error_fail(error, "%s", cause.message);
}

// Sorted sets of places, which decide whether a match of a batch's pattern is one of its inputs.
typedef struct {
    Names matched;  // All the matches.
    Names listed;   // Those that input.file names outright, beside its patterns.
    Names operands; // What the job names as an operand or a source.
    Names begun;    // The outputs and previews that an interrupted run of this job began.
} InputFilter;

static bool add_place(Names *places, const char *path, Arena *arena, Error *error) {
    const char *place = path ? path_canonical(path, arena, error) : NULL;
    return place && names_add(places, place, arena, error);
}

static bool add_begun(InputFilter *filter, const Job *job, const char *input, Arena *arena,
                      Error *error) {
    Job *single = job_for_input(job, input, error);
    if (!single)
        return false;
    const OutputSettings *output = job_output_settings(single);
    bool ok = !receipt_read(output->file).exists ||
              (add_place(&filter->begun, output->file, arena, error) &&
               (!output->preview || add_place(&filter->begun, output->preview, arena, error)));
    job_free(single);
    return ok;
}

static bool filter_fill(InputFilter *filter, const Job *job, const Names *matches, Arena *arena,
                        Error *error) {
    NamedFiles files = {0};
    bool ok = sources_list_files(job, &files, error);
    const Value *list = table_find(table_find(job_tree(job), "input"), "file");
    for (int i = 0; ok && i < list_count(list); i++)
        ok = add_place(&filter->listed, list_at(list, i)->text, arena, error);
    for (size_t i = 0; ok && i < files.count; i++)
        ok = !files.name[i].is_operand ||
             add_place(&filter->operands, files.name[i].file, arena, error);
    free(files.name);
    for (size_t i = 0; ok && i < matches->count; i++)
        ok = add_place(&filter->matched, matches->name[i], arena, error) &&
             add_begun(filter, job, matches->name[i], arena, error);
    names_sort(&filter->matched);
    names_sort(&filter->listed);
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
           (origin->file_count > 0 && names_hold(&filter->matched, origin->places[0]));
}

// With `*.h5` to `{stem}_out.h5`, a stopped batch finds its own outputs among the matches, and
// with `*` their partial files too, whose names are NAME.partial*.
static bool is_own_work(const FileUse *file_use, const InputFilter *filter, const char *place) {
    const char *suffix = strstr(basename(place), ".partial");
    Path owner = path_printf("%.*s", suffix ? (int)(suffix - place) : PATH_MAX, place);
    return names_hold(&filter->begun, place) || names_hold(&filter->begun, owner.text) ||
           (suffix && file_use_find_write(file_use, owner.text));
}

// Neither the batch's own work is an input, nor anything inside it.
static bool is_input(const FileUse *file_use, const InputFilter *filter, const char *place) {
    for (Path at = path_printf("%s", place); at.text[0] && at.text[1]; at = path_folder(at.text))
        if (is_own_work(file_use, filter, at.text))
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
        if (ok && (names_hold(&filter.listed, place) || is_input(file_use, &filter, place)))
            matches->name[kept++] = matches->name[i];
    }
    if (kept > 0)
        matches->count = kept;
    free(filter.matched.name);
    free(filter.listed.name);
    free(filter.operands.name);
    free(filter.begun.name);
    arena_free(&arena);
    return ok;
}

// A slash tells {stem} that the dot in a folder's name, as in rec_0.65um, begins no extension.
static bool mark_folder(const FileUse *file_use, const char **input, Arena *arena, Error *error) {
    if (!strchr(basename(*input), '.') || path_has_ending(*input, ".zarr"))
        return true;
    struct stat status;
    bool is_folder = false;
    if (stat(*input, &status) == 0) {
        is_folder = S_ISDIR(status.st_mode);
    } else {
        const char *place = path_canonical(*input, arena, error);
        const FileWrite *write = place ? file_use_find_write(file_use, place) : NULL;
        is_folder = write && write->is_folder;
    }
    if (is_folder)
        *input = arena_printf(arena, error, "%s/", *input);
    return error->status == STATUS_DONE;
}

// `file` is input.file, or one item of its list.
static bool add_batch_matches(const FileUse *file_use, const Value *file, Names *inputs,
                              Arena *arena, Error *error) {
    Names matches = {0};
    bool ok = list_matches(&(PatternSearch){file_use, file->text, false, &matches, arena}, error) &&
              (matches.count > 0 || pattern_refuse_unmatched(file->text, error));
    for (size_t i = 0; ok && i < matches.count; i++)
        ok = names_add(inputs, matches.name[i], arena, error);
    free(matches.name);
    return ok || value_locate(file, error);
}

bool matches_for_job(const FileUse *file_use, const Job *job, Names *inputs, Arena *arena,
                     Error *error) {
    const Value *file = table_find(table_find(job_tree(job), "input"), "file");
    bool is_batch = job_is_batch(job), ok = is_batch || names_add(inputs, file->text, arena, error);
    for (int i = 0; ok && is_batch && i < list_count(file); i++)
        ok = add_batch_matches(file_use, list_at(file, i), inputs, arena, error);
    for (size_t i = 0; ok && i < inputs->count; i++)
        ok = mark_folder(file_use, &inputs->name[i], arena, error);
    return ok && (!is_batch || keep_inputs(file_use, job, inputs, error));
}
