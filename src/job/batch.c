// The inputs of a job, and the check that no file would be written twice or over one of them.
#include "core/path.h"
#include "core/pattern.h"
#include "src/job/placeholders.h"
#include "src/job/tables.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *place; // Canonical.
    const char *path;  // As the user knows it.
    const Value *name; // The key that has it written, or NULL where it is read.
    const char *input;
} Use;

typedef struct {
    Use *use;
    size_t count;
    Arena arena;
} Uses;

static bool uses_add(Uses *uses, const Value *name, const char *input, Error *error) {
    const char *path = name ? placeholders_fill(name->text, input, &uses->arena, error) : input;
    if (!path)
        return value_locate(name, error);
    const char *place = path_canonical(path, &uses->arena, error);
    uses->use[uses->count++] = (Use){place, path, name, input};
    return place != NULL;
}

// By place, and within one place the readers first.
static int uses_compare(const void *first, const void *second) {
    const Use *a = first, *b = second;
    int order = strcmp(a->place, b->place);
    if (order == 0)
        order = (a->name != NULL) - (b->name != NULL);
    return order != 0 ? order : names_compare(a->input, b->input);
}

static bool refuse_collision(const Use *earlier, const Use *writer, Error *error) {
    if (!earlier->name && earlier->input == writer->input)
        return value_refuse(writer->name, error,
                            "the output '%s' is the input '%s', which would be lost; write to "
                            "another file",
                            writer->path, earlier->input);
    if (!earlier->name)
        return value_refuse(writer->name, error,
                            "'%s' is an output for '%s', and also matches the input pattern; write "
                            "to another folder, or narrow the pattern",
                            writer->path, writer->input);
    if (earlier->input == writer->input)
        return value_refuse(writer->name, error,
                            "this run would write '%s' twice; give the output and its preview "
                            "different names",
                            writer->path);
    return value_refuse(writer->name, error,
                        "the outputs for '%s' and '%s' collide, as both are '%s'; name them with "
                        "{stem} and {parent}, or set input.join to make one input of all",
                        earlier->input, writer->input, writer->path);
}

static bool check_collisions(const Value *output, const Names *inputs, Error *error) {
    const Value *file = table_find(output, "file"), *preview = table_find(output, "preview");
    Uses uses = {0};
    uses.use = arena_new(&uses.arena, 3 * inputs->count, sizeof *uses.use, error);
    bool ok = uses.use != NULL;
    for (size_t i = 0; ok && i < inputs->count; i++)
        ok = uses_add(&uses, NULL, inputs->name[i], error) &&
             uses_add(&uses, file, inputs->name[i], error) &&
             (!preview || uses_add(&uses, preview, inputs->name[i], error));
    if (ok)
        qsort(uses.use, uses.count, sizeof *uses.use, uses_compare);
    for (size_t i = 1; ok && i < uses.count; i++)
        if (uses.use[i].name && strcmp(uses.use[i - 1].place, uses.use[i].place) == 0)
            ok = refuse_collision(&uses.use[i - 1], &uses.use[i], error);
    arena_free(&uses.arena);
    return ok;
}

// Canonical and sorted.
static bool list_begun_outputs(const Value *file, const Names *inputs, Names *begun, Arena *arena,
                               Error *error) {
    for (size_t i = 0; i < inputs->count; i++) {
        const char *path = placeholders_fill(file->text, inputs->name[i], arena, error);
        if (!path)
            return value_locate(file, error);
        const char *receipt = arena_printf(arena, error, "%s" RECEIPT_SUFFIX, path);
        if (!receipt)
            return false;
        if (access(receipt, F_OK) != 0)
            continue;
        const char *place = path_canonical(path, arena, error);
        if (!place || !names_add(begun, place, arena, error))
            return false;
    }
    names_sort(begun);
    return true;
}

// Cuts NAME.partial* to NAME.
static const char *owner_of(const char *place, Arena *arena, Error *error) {
    const char *suffix = strstr(basename(place), ".partial");
    return suffix ? arena_printf(arena, error, "%.*s", (int)(suffix - place), place) : place;
}

// With `*.h5` to `{stem}_out.h5`, a stopped batch finds its own outputs among the matches.
static bool drop_own_work(const Value *output, Names *inputs, Arena *arena, Error *error) {
    Names begun = {0};
    bool ok = list_begun_outputs(table_find(output, "file"), inputs, &begun, arena, error);
    size_t kept = 0;
    for (size_t i = 0; ok && begun.count > 0 && i < inputs->count; i++) {
        const char *place = path_canonical(inputs->name[i], arena, error);
        const char *owner = place ? owner_of(place, arena, error) : NULL;
        ok = owner != NULL;
        if (ok && !names_hold(&begun, owner))
            inputs->name[kept++] = inputs->name[i];
    }
    if (kept > 0)
        inputs->count = kept;
    free(begun.name);
    return ok;
}

bool job_find_inputs(const Job *job, Arena *arena, const char ***files, int64_t *count,
                     Error *error) {
    const Value *file = table_find(table_find(job_tree(job), "input"), "file");
    Names inputs = {0};
    bool ok = job_is_batch(job) ? pattern_match_files(file->text, &inputs, arena, error)
                                : names_add(&inputs, file->text, arena, error);
    const Value *output = table_find(job_tree(job), "output");
    ok = (ok || value_locate(file, error)) && drop_own_work(output, &inputs, arena, error) &&
         check_collisions(output, &inputs, error);
    *files = ok ? arena_new(arena, inputs.count, sizeof **files, error) : NULL;
    *count = *files ? (int64_t)inputs.count : 0;
    for (int64_t i = 0; i < *count; i++)
        (*files)[i] = inputs.name[i];
    free(inputs.name);
    return *files != NULL;
}
