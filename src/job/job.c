#include "src/job/job.h"

#include "core/pattern.h"
#include "core/text.h"
#include "src/job/limits.h"
#include "src/job/output_name.h"
#include "src/job/placeholders.h"
#include "src/job/schema.h"
#include "src/job/tables.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Job {
    Arena arena;
    Value root;
    bool is_batch;
    RunSettings run;
    OutputSettings output;
    const char *text;
};

char *job_read(const char *path, Arena *arena, size_t *length, Error *error) {
    // One byte past the limit is enough for job_parse() to refuse the file.
    char *text = arena_new(arena, MAX_JOB_BYTES + 2, 1, error);
    if (!text)
        return NULL;
    FILE *file = fopen(path, "rbe");
    *length = file ? fread(text, 1, MAX_JOB_BYTES + 1, file) : 0;
    if (!file || ferror(file)) {
        error_set(error, STATUS_REFUSED,
                  "cannot read the job file '%s': %s; give the path of a TOML file, or see "
                  "volproc --help",
                  path, strerror(errno));
        text = NULL;
    }
    if (file)
        (void)fclose(file);
    return text;
}

static RunSettings run_settings_read(const Value *run) {
    return (RunSettings){.backend = (BackendChoice)table_integer(run, "backend", BACKEND_AUTO),
                         .threads = (int)table_integer(run, "threads", 0),
                         .host_memory = table_integer(run, "host_memory", 0),
                         .device_memory = table_integer(run, "device_memory", 0),
                         .cache = (CacheChoice)table_integer(run, "cache", CACHE_KEEP),
                         .scratch = table_text(run, "scratch", NULL)};
}

// Gives each list of files or datasets within `value` its `texts`, and the first as its `text`.
static bool name_lists_index(Value *value, Arena *arena, Error *error) {
    if (value->kind == VALUE_LIST && value->key &&
        (strcmp(value->key, "file") == 0 || strcmp(value->key, "dataset") == 0)) {
        if (!(value->texts = arena_new(arena, (size_t)value->count, sizeof *value->texts, error)))
            return false;
        for (int i = 0; i < value->count; i++)
            value->texts[i] = value->items[i].text;
        value->text = value->texts[0];
    }
    for (int i = 0; !value->is_opaque && i < value->count; i++)
        if (!name_lists_index(&value->items[i], arena, error))
            return false;
    return true;
}

static bool job_load_text(Job *job, const char *name, const char *text, size_t length,
                          Error *error) {
    if (length > MAX_JOB_BYTES)
        return error_refuse(error,
                            "%s: a job file may take %s at most; check that this is the TOML job, "
                            "and not its data",
                            name, size_text(MAX_JOB_BYTES).text);
    const char *origin = arena_printf(&job->arena, error, "%s", name);
    return origin && tree_parse(origin, text, length, &job->arena, &job->root, error);
}

// The names are put straight into the tree, so that no letter of them means anything to TOML.
static bool job_load_files(Job *job, const char *name, const char *input, const char *output,
                           Error *error) {
    Value files[] = {{.kind = VALUE_TEXT, .key = "file", .text = input, .origin = name},
                     {.kind = VALUE_TEXT, .key = "file", .text = output, .origin = name}};
    Value tables[] = {
        {.kind = VALUE_TABLE, .key = "input", .origin = name, .count = 1, .items = &files[0]},
        {.kind = VALUE_TABLE, .key = "output", .origin = name, .count = 1, .items = &files[1]}};
    Value root = {.kind = VALUE_TABLE, .origin = name, .count = COUNT_OF(tables), .items = tables};
    bool ok = tree_copy(&root, &job->arena, error);
    job->root = root;
    return ok;
}

static bool job_check(Job *job, const char *const *sets, int set_count, StepCheck *step_check,
                      Error *error) {
    for (int i = 0; i < set_count; i++)
        if (!tree_override(&job->root, sets[i], &job->arena, error))
            return false;
    if (!schema_check(&job->root, step_check, error) ||
        !name_lists_index(&job->root, &job->arena, error))
        return false;
    DatasetName input = tables_dataset_name(&job->root, table_find(&job->root, "input"));
    job->is_batch = input.join == JOIN_NONE && (input.listed || path_is_pattern(input.file));
    job->run = run_settings_read(table_find(&job->root, "run"));
    return true;
}

Job *job_parse(const char *name, const char *text, size_t length, const char *const *sets,
               int set_count, StepCheck *step_check, Error *error) {
    Job *job = memory_new(1, sizeof *job, error);
    if (job && job_load_text(job, name, text, length, error) &&
        job_check(job, sets, set_count, step_check, error))
        return job;
    job_free(job);
    return NULL;
}

Job *job_of_files(const char *name, const char *input, const char *output, const char *const *sets,
                  int set_count, StepCheck *step_check, Error *error) {
    Job *job = memory_new(1, sizeof *job, error);
    if (job && job_load_files(job, name, input, output, error) &&
        job_check(job, sets, set_count, step_check, error))
        return job;
    job_free(job);
    return NULL;
}

bool job_bind_functions(Job *job, const FunctionFinder *finder, Error *error) {
    return functions_bind(&job->root, finder, &job->arena, error);
}

void job_free(Job *job) {
    if (job)
        arena_free(&job->arena);
    free(job);
}

// The placeholders of a name must mean the same for each of the files that a join lists.
static bool check_one_meaning(Job *job, const Value *name, const char *filled, Error *error) {
    const Value *files = table_find(table_find(&job->root, "input"), "file");
    for (int i = 1; i < list_count(files); i++) {
        const char *other =
            placeholders_fill(name->text, list_at(files, i)->text, &job->arena, error);
        if (!other)
            return value_locate(name, error);
        if (strcmp(other, filled) != 0)
            return value_refuse(
                name, error,
                "'%.200s' could be '%.200s' or '%.200s', since the joined files have "
                "no one name; write the name out",
                name->text, filled, other);
    }
    return true;
}

static bool name_fill(Job *job, Value *name, const char *input, Error *error) {
    if (!name || name->is_filled)
        return true;
    name->is_filled = true;
    const char *filled = placeholders_fill(name->text, input, &job->arena, error);
    if (!filled)
        return value_locate(name, error);
    if (pattern_has_wildcards(filled) && !pattern_has_wildcards(name->text) && !job->is_batch &&
        path_is_pattern(input))
        return value_refuse(name, error,
                            "'%.200s' would become '%.200s', since the joined files have no one "
                            "name; write the name out",
                            name->text, filled);
    bool ok = !strchr(name->text, '{') || check_one_meaning(job, name, filled, error);
    name->text = filled;
    return ok;
}

// Fills the `file` and `positions` of every source and step within `value`.
static bool operands_fill(Job *job, Value *value, const char *input, Error *error) {
    if (!value || value->is_opaque)
        return true;
    bool is_file = value->key && strcmp(value->key, "file") == 0;
    bool is_positions = value->key && strcmp(value->key, "positions") == 0;
    if ((is_file || is_positions) && value->kind == VALUE_TEXT)
        return name_fill(job, value, input, error);
    for (int i = 0; i < value->count; i++)
        if (!(is_file && value->kind == VALUE_LIST
                  ? name_fill(job, &value->items[i], input, error)
                  : operands_fill(job, &value->items[i], input, error)))
            return false;
    return true;
}

static const char *hint_text(const Value *hint, Arena *arena, Error *error) {
    if (hint->kind == VALUE_BOOL)
        return hint->number != 0 ? "true" : "false";
    return hint->kind == VALUE_TEXT ? hint->text
                                    : arena_printf(arena, error, "%.0Lf", hint->number);
}

static bool output_settings_read(const Value *output, Arena *arena, OutputSettings *settings,
                                 Error *error) {
    const Value *hints = table_find(output, "hints"), *copy = table_find(output, "copy");
    const Value *follow = table_find(output, "follow");
    int hint_count = hints ? hints->count : 0, follow_count = follow ? follow->count : 0;
    const char **pairs = arena_new(arena, 2 * (size_t)hint_count, sizeof *pairs, error);
    const char **copies = arena_new(arena, (size_t)list_count(copy), sizeof *copies, error);
    FollowSetting *follows = arena_new(arena, (size_t)follow_count, sizeof *follows, error);
    double *missing = arena_new(arena, 1, sizeof *missing, error);
    if (!pairs || !copies || !follows || !missing)
        return false;
    *missing = table_number(output, "missing", 0);
    *settings = (OutputSettings){.dataset = table_text(output, "dataset", NULL),
                                 .preview = table_text(output, "preview", NULL),
                                 .missing = table_find(output, "missing") ? missing : NULL,
                                 .io = (IoMode)table_integer(output, "io", IO_AUTO),
                                 .hints = pairs,
                                 .hint_count = hint_count,
                                 .copies = copies,
                                 .copy_count = list_count(copy),
                                 .follows = follows,
                                 .follow_count = follow_count};
    for (int i = 0; i < list_count(copy); i++)
        copies[i] = list_at(copy, i)->text;
    for (int i = 0; i < follow_count; i++)
        follows[i] = (FollowSetting){follow->items[i].key, (int64_t)follow->items[i].number};
    for (int i = 0; i < hint_count; i++, pairs += 2) {
        pairs[0] = hints->items[i].key;
        pairs[1] = hint_text(&hints->items[i], arena, error);
        if (!pairs[1])
            return false;
    }
    return output_name_read(output, arena, settings, error);
}

// Gives a table an array of members of its own, so that they can be changed.
static bool table_detach(Value *table, Arena *arena, Error *error) {
    Value *items = arena_new(arena, (size_t)table->count, sizeof *items, error);
    if (items)
        table->items = memcpy(items, table->items, (size_t)table->count * sizeof *items);
    return items != NULL;
}

// Gives the job an [input] of its own, and returns a member of it.
static Value *input_detach(Job *job, const char *key, Error *error) {
    if (!table_detach(&job->root, &job->arena, error) ||
        !table_detach(table_find(&job->root, "input"), &job->arena, error))
        return NULL;
    return table_find(table_find(&job->root, "input"), key);
}

static void name_replace(Value *name, const char *text) {
    *name = (Value){.kind = VALUE_TEXT,
                    .key = name->key,
                    .text = text,
                    .origin = name->origin,
                    .line = name->line};
}

// Puts one file in place of input.file, unless that is a list to be joined. It comes before the
// tree is copied, so that a batch does not copy a long list for each of its inputs.
static bool input_choose(Job *job, const char *file, Error *error) {
    Value *name = input_detach(job, "file", error);
    if (name && (job->is_batch || name->kind == VALUE_TEXT))
        name_replace(name, file);
    return name != NULL;
}

static bool job_bind(Job *job, const char *file, Error *error) {
    Arena *arena = &job->arena;
    Value *root = &job->root;
    if (!input_choose(job, file, error) || !tree_copy(root, arena, error))
        return false;
    Value *output = table_find(root, "output");
    bool makes_folder = placeholders_name_folder(table_text(output, "file", ""));
    bool makes_preview_folder = placeholders_name_folder(table_text(output, "preview", ""));
    if (!name_fill(job, table_find(output, "file"), file, error) ||
        !name_fill(job, table_find(output, "preview"), file, error) ||
        !operands_fill(job, table_find(table_find(root, "input"), "positions"), file, error) ||
        !operands_fill(job, table_find(root, "source"), file, error) ||
        !operands_fill(job, table_find(root, "step"), file, error) ||
        !name_lists_index(root, arena, error))
        return false;
    job->run = run_settings_read(table_find(root, "run"));
    job->text = tree_text(root, arena, error);
    if (!job->text || !output_settings_read(output, arena, &job->output, error))
        return false;
    job->output.makes_folder = makes_folder;
    job->output.makes_preview_folder = makes_preview_folder;
    return true;
}

Job *job_for_input(const Job *job, const char *file, Error *error) {
    Job *single = memory_new(1, sizeof *single, error);
    if (!single)
        return NULL;
    single->root = job->root;
    single->is_batch = job->is_batch;
    if (job_bind(single, file, error))
        return single;
    job_free(single);
    return NULL;
}

Job *job_for_dataset(const Job *job, const char *dataset, Error *error) {
    Job *single = memory_new(1, sizeof *single, error);
    if (!single)
        return NULL;
    *single = *job;
    single->arena = (Arena){0};
    Value *name = input_detach(single, "dataset", error);
    if (!name) {
        job_free(single);
        return NULL;
    }
    name_replace(name, dataset);
    return single;
}

bool job_is_for_each(const Job *job) {
    return table_integer(table_find(&job->root, "input"), "each", false) != 0;
}

const Value *job_tree(const Job *job) {
    return &job->root;
}

const RunSettings *job_run_settings(const Job *job) {
    return &job->run;
}

bool job_is_batch(const Job *job) {
    return job->is_batch;
}

const OutputSettings *job_output_settings(const Job *job) {
    return &job->output;
}

const char *job_text(const Job *job) {
    return job->text;
}
