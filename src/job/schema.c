#include "src/job/schema.h"

#include "src/job/each_keys.h"
#include "src/job/output_name.h"
#include "src/job/placing.h"
#include "src/job/pyramid_keys.h"
#include "src/job/settings.h"
#include "src/job/source_uses.h"
#include "src/job/stated.h"

#include <stdio.h>
#include <string.h>

// A choice's place in its list is the value of its enum, except that the joins count from 1.
static const char *const join_names[] = {"stack", "concatenate", "mosaic", NULL};
static const char *const dtype_names[] = {DTYPE_NAMES, "same", NULL};
static const char *const compression_names[] = {COMPRESSION_NAMES, NULL};
static const char *const format_names[] = {OUTPUT_FORMAT_NAMES, NULL};
static const char *const io_names[] = {IO_NAMES, NULL};
static const char *const backend_names[] = {
    [BACKEND_AUTO] = "auto", [BACKEND_CUDA] = "cuda", [BACKEND_CPU] = "cpu", NULL};
static const char *const cache_names[] = {
    [CACHE_KEEP] = "keep", [CACHE_DROP] = "drop", [CACHE_FILL] = "fill", NULL};

static const Key root_keys[] = {
    {"input", .type = KEY_TABLE, .example = "{file = \"scan.h5\"}"},
    {"source", .type = KEY_TABLE, .example = "{dark = {dataset = \"/dark\"}}"},
    {"step", .type = KEY_TABLE, LIST_OF(0, 0), .example = "[{op = \"flip\", axis = 0}]"},
    {"output", .type = KEY_TABLE, .example = "{file = \"result.h5\"}"},
    {"run", .type = KEY_TABLE, .example = "{backend = \"cpu\"}"},
    {0},
};

static const Key dataset_keys[] = {
    {"join", .type = KEY_CHOICE, .choices = join_names, .example = "\"stack\""},
    {"missing", .type = KEY_VOXEL, .example = "65535"},
    PLACING_KEYS,
    STATED_LAYOUT_KEYS,
    STATED_AXES_KEYS,
    {0},
};

static const Key input_keys[] = {
    {"file", .type = KEY_TEXT, ONE_OR_UP_TO(0), .required = true, .example = "\"scan.h5\""},
    {"dataset", .type = KEY_TEXT, ONE_OR_UP_TO(0), .example = "\"/exchange/data\""},
    {"each", .type = KEY_BOOL, .example = "true"},
    {0},
};

static const Key source_keys[] = {
    {"file", .type = KEY_TEXT, ONE_OR_UP_TO(0), .example = "\"dark.h5\""},
    {"dataset", .type = KEY_TEXT, .example = "\"/exchange/data\""},
    {"steps", .type = KEY_TABLE, LIST_OF(0, 0), .example = "[{op = \"mean\", axis = 0}]"},
    {0},
};

static const Key output_keys[] = {
    {"file", .type = KEY_TEXT, .required = true, .example = "\"result.h5\""},
    {"format", .type = KEY_CHOICE, .choices = format_names, .example = "\"tiff\""},
    {"dataset", .type = KEY_TEXT, .example = "\"/data\""},
    {"dtype", .type = KEY_CHOICE, .choices = dtype_names, .example = "\"float32\""},
    {"chunks", KEY_LENGTH(1), LIST_OF(1, AXES), .example = "[16, 64, 512]"},
    {"shards", KEY_LENGTH(1), LIST_OF(1, AXES), .example = "[64, 1024, 1024]"},
    {"pyramid", .type = KEY_TABLE, .example = "{levels = 4}"},
    {"zarr_version", .type = KEY_INTEGER, .least = 2, .most = 3, .example = "2"},
    {"compression", .type = KEY_CHOICE, .choices = compression_names, .example = "\"gzip\""},
    {"level", KEY_INDEX, .example = "1"},
    {"shuffle", .type = KEY_BOOL, .example = "false"},
    {"io", .type = KEY_CHOICE, .choices = io_names, .example = "\"direct\""},
    {"hints", .type = KEY_TABLE, .example = "{striping_factor = 16}"},
    {"missing", .type = KEY_VOXEL, .example = "65535"},
    {"copy", .type = KEY_TEXT, .form = FORM_ONE_OR_LIST, .example = "[\"/measurement\"]"},
    {"follow", .type = KEY_TABLE, .example = "{\"/exchange/theta\" = 0}"},
    STATED_AXES_KEYS,
    {"preview", .type = KEY_TEXT, .example = "\"result.png\""},
    {0},
};

static const Key run_keys[] = {
    {"backend", .type = KEY_CHOICE, .choices = backend_names, .example = "\"cpu\""},
    {"threads", .type = KEY_INTEGER, .least = 1, .most = MAX_THREADS, .example = "8"},
    {"host_memory", .type = KEY_SIZE, .example = "\"512MiB\""},
    {"device_memory", .type = KEY_SIZE, .example = "\"8GB\""},
    {"cache", .type = KEY_CHOICE, .choices = cache_names, .example = "\"drop\""},
    {"scratch", .type = KEY_TEXT, .example = "\"/scratch\""},
    {0},
};

// --set finds a step by its name or its number, so names must be distinct and must not be numbers.
static bool step_check_name(const Value *steps, int place, Error *error) {
    const Value *name = table_find(&steps->items[place], "name");
    if (name && (name->text[strspn(name->text, "0123456789")] == '\0'))
        return value_refuse(name, error,
                            "the name \"%.80s\" would be taken for a step's number; use letters",
                            name->text);
    for (int earlier = 0; name && earlier < place; earlier++)
        if (strcmp(table_text(&steps->items[earlier], "name", ""), name->text) == 0)
            return value_refuse(name, error, "steps %d and %d are both named \"%.80s\"; rename one",
                                earlier + 1, place + 1, name->text);
    return true;
}

static bool steps_check(Value *steps, StepCheck *step_check, Error *error) {
    if (list_count(steps) > MAX_STEPS)
        return value_refuse(&steps->items[MAX_STEPS], error,
                            "the job has more than %d steps, which is the limit; split it in two",
                            MAX_STEPS);
    for (int i = 0; i < list_count(steps); i++)
        if (!step_check(&steps->items[i], error) || !step_check_name(steps, i, error))
            return false;
    return true;
}

static bool dataset_check(Value *table, const char *title, const Key *own_keys, Error *error) {
    return keys_check(table, title, own_keys, dataset_keys, error) &&
           stated_layout_check(table, error) && stated_axes_check(table, error) &&
           placing_check(table, error);
}

static bool source_check(Value *source, StepCheck *step_check, Error *error) {
    if (source->kind != VALUE_TABLE)
        return value_refuse(source, error,
                            "a source needs a name; put '%.80s' under a heading like [source.dark]",
                            source->key);
    Text title;
    snprintf(title.text, sizeof title.text, "[source.%.80s]", source->key);
    return dataset_check(source, title.text, source_keys, error) &&
           steps_check(table_find(source, "steps"), step_check, error);
}

static bool level_check(const Value *output, Error *error) {
    const Value *level = table_find(output, "level");
    Compression usual = format_traits(output_name_format(output))->usual_compression;
    int64_t compression = table_integer(output, "compression", usual);
    int least = compression == COMPRESSION_GZIP ? 0 : 1;
    int most = compression == COMPRESSION_GZIP ? 9 : 22;
    if (!level || !compression_has_options((Compression)compression) ||
        (level->number >= least && level->number <= most))
        return true;
    return value_refuse(level, error, "%s has no level %.0Lf; use %d to %d",
                        compression_names[compression], level->number, least, most);
}

static bool follow_check(Value *follow, Error *error) {
    for (int i = 0; follow && i < follow->count; i++) {
        Text name;
        snprintf(name.text, sizeof name.text, "\"%.70s\"", follow->items[i].key);
        if (!key_check(&follow->items[i], &(Key){name.text, KEY_AXIS, .example = "0"}, error))
            return false;
    }
    return true;
}

static bool hints_check(const Value *hints, Error *error) {
    for (int i = 0; hints && i < hints->count; i++) {
        const Value *hint = &hints->items[i];
        size_t key_length = strlen(hint->key);
        size_t length = hint->kind == VALUE_TEXT ? strlen(hint->text)
                                                 : hint->kind == VALUE_BOOL || hint->is_integer;
        if (key_length == 0 || key_length > MAX_HINT_KEY || length == 0 || length > MAX_HINT_VALUE)
            return value_refuse(hint, error,
                                "the hint '%.80s' needs a name of 1 to %d letters, and a whole "
                                "number or text of 1 to %d; write it like striping_factor = 16",
                                hint->key, MAX_HINT_KEY, MAX_HINT_VALUE);
    }
    return true;
}

static bool output_check(Value *output, Error *error) {
    return keys_check(output, "[output]", output_keys, NULL, error) && level_check(output, error) &&
           stated_axes_check(output, error) && follow_check(table_find(output, "follow"), error) &&
           pyramid_keys_check(table_find(output, "pyramid"), error) &&
           hints_check(table_find(output, "hints"), error);
}

static bool root_check(Value *root, Error *error) {
    const Value *step = table_find(root, "step");
    if (step && step->kind == VALUE_TABLE)
        return value_refuse(step, error, "a step's heading needs double brackets; write [[step]]");
    if (!keys_check(root, "the job", root_keys, NULL, error))
        return false;
    const char *absent = !table_find(root, "input")    ? "input"
                         : !table_find(root, "output") ? "output"
                                                       : NULL;
    return !absent || value_refuse(root, error,
                                   "the job has no [%s]; add that heading, and under it a line "
                                   "like file = \"%s.h5\"",
                                   absent, absent);
}

static bool key_is_path(const char *key) {
    return key && (!strcmp(key, "file") || !strcmp(key, "preview") || !strcmp(key, "scratch"));
}

// Refuses paths that rely on a shell. Even in --set input.file=~/a.h5, a shell leaves the ~ alone.
static bool path_check(const Value *path, Error *error) {
    if (path->kind == VALUE_TEXT &&
        (strncmp(path->text, "~/", 2) == 0 || (path->text[0] == '$' && strchr(path->text, '/'))))
        return value_refuse(path, error,
                            "'%.200s' starts with %c, which only a shell expands; write the full "
                            "path, or use --set with $HOME outside single quotes",
                            path->text, path->text[0]);
    return true;
}

static bool paths_check(const Value *value, Error *error) {
    for (int i = 0; key_is_path(value->key) && i < list_count(value); i++)
        if (!path_check(list_at(value, i), error))
            return false;
    for (int i = 0; !value->is_opaque && i < value->count; i++)
        if (!paths_check(&value->items[i], error))
            return false;
    return true;
}

bool schema_check(Value *root, StepCheck *step_check, Error *error) {
    Value *sources = table_find(root, "source"), *run = table_find(root, "run");
    if (!root_check(root, error) ||
        !dataset_check(table_find(root, "input"), "[input]", input_keys, error))
        return false;
    for (int i = 0; sources && i < sources->count; i++)
        if (!source_check(&sources->items[i], step_check, error))
            return false;
    return steps_check(table_find(root, "step"), step_check, error) &&
           output_check(table_find(root, "output"), error) &&
           (!run || keys_check(run, "[run]", run_keys, NULL, error)) &&
           each_keys_check(root, error) && source_uses_check(root, error) &&
           paths_check(root, error);
}
