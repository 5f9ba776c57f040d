#include "src/job/sources.h"

#include "src/job/advice.h"
#include "src/job/limits.h"
#include "src/job/tables.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const Value *root;
    int weight[MAX_SOURCES]; // A source's steps, with those of all that it uses; 0 until known.
    const Value *path[MAX_SOURCES];
    int depth;
} Walk;

static bool refuse_unknown(const Value *root, const Value *name, Error *error) {
    const Value *sources = table_find(root, "source");
    Advice advice = advice_start(name->text);
    for (int i = 0; sources && i < sources->count; i++)
        advice_offer(&advice, sources->items[i].key);
    return value_refuse(name, error, "there is no source '%.80s'; %sadd [source.%.80s]%s%s",
                        name->text, advice_nearest(&advice).text, name->text,
                        advice.choices[0] ? ", or use one of: " : "", advice.choices);
}

static bool refuse_cycle(const Walk *walk, int first, const Value *name, Error *error) {
    char chain[1024] = "";
    for (int i = first; i < walk->depth; i++)
        snprintf(chain + strlen(chain), sizeof chain - strlen(chain), "%.80s -> ",
                 walk->path[i]->key);
    return value_refuse(name, error,
                        "source '%.80s' depends on itself (%s%.80s); remove one of these uses",
                        name->text, chain, name->text);
}

static bool walk_steps(Walk *walk, const Value *steps, int *weight, Error *error);

static bool walk_source(Walk *walk, const Value *source, int number, Error *error) {
    if (walk->weight[number] > 0)
        return true;
    int weight = 1;
    walk->path[walk->depth++] = source;
    bool ok = walk_steps(walk, table_find(source, "steps"), &weight, error);
    walk->depth--;
    walk->weight[number] = weight;
    return ok;
}

static bool walk_use(Walk *walk, const Value *step, int *weight, Error *error) {
    int number;
    const Value *name = table_find(step, "source");
    const Value *source = tables_source(walk->root, step, &number);
    if (!source)
        return !name || refuse_unknown(walk->root, name, error);
    for (int i = 0; i < walk->depth; i++)
        if (walk->path[i] == source)
            return refuse_cycle(walk, i, name, error);
    if (!walk_source(walk, source, number, error))
        return false;
    *weight += walk->weight[number];
    return true;
}

static bool walk_steps(Walk *walk, const Value *steps, int *weight, Error *error) {
    for (int i = 0; i < list_count(steps); i++) {
        if (!walk_use(walk, list_at(steps, i), weight, error))
            return false;
        if (++*weight > MAX_STEPS)
            return value_refuse(list_at(steps, i), error,
                                "the job has more than %d steps, counting a source's at each use, "
                                "which is the limit; split it in two",
                                MAX_STEPS);
    }
    return true;
}

bool sources_check_uses(const Value *root, Error *error) {
    const Value *sources = table_find(root, "source");
    if (sources && sources->count > MAX_SOURCES)
        return value_refuse(&sources->items[MAX_SOURCES], error,
                            "the job has more than %d sources, which is the limit; use 'join' to "
                            "combine many files",
                            MAX_SOURCES);
    Walk walk = {.root = root};
    for (int i = 0; sources && i < sources->count; i++)
        if (!walk_source(&walk, &sources->items[i], i, error))
            return false;
    int weight = 0;
    return walk_steps(&walk, table_find(root, "step"), &weight, error);
}

typedef struct {
    const Value *root;
    bool is_listed[MAX_SOURCES];
    NamedFiles *files;
} Listing;

// `table` is [input], a source or a step. Without a `file` of its own, it reads the input's.
static bool list_own_file(Listing *listing, const Value *table, Error *error) {
    if (!table_find(table, "file"))
        return true;
    NamedFiles *files = listing->files;
    DatasetName *names =
        memory_grow(files->name, files->count, &files->capacity, sizeof *names, error);
    if (!names)
        return false;
    files->name = names;
    names[files->count++] = tables_dataset_name(listing->root, table);
    return true;
}

static bool list_pipeline(Listing *listing, const Value *table, Error *error) {
    const Value *steps = tables_steps(listing->root, table);
    bool ok = list_own_file(listing, table, error);
    for (int i = 0; ok && i < list_count(steps); i++) {
        int number;
        const Value *source = tables_source(listing->root, list_at(steps, i), &number);
        ok = list_own_file(listing, list_at(steps, i), error);
        if (ok && source && !listing->is_listed[number]) {
            listing->is_listed[number] = true;
            ok = list_pipeline(listing, source, error);
        }
    }
    return ok;
}

bool sources_list_files(const Job *job, NamedFiles *files, Error *error) {
    Listing listing = {.root = job_tree(job), .files = files};
    return list_pipeline(&listing, table_find(listing.root, "input"), error);
}
