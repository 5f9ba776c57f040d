#include "src/job/source_uses.h"

#include "src/job/advice.h"
#include "src/job/limits.h"
#include "src/job/tables.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const Value *root;
    int step_count[MAX_SOURCES];    // Of each source and all that it uses. It is 0 until known.
    const Value *path[MAX_SOURCES]; // The sources being checked, each used by the one before.
    int depth;
} SourceWalk;

static bool refuse_unknown(const Value *root, const Value *name, Error *error) {
    const Value *sources = table_find(root, "source");
    Advice advice = advice_start(name->text);
    for (int i = 0; sources && i < sources->count; i++)
        advice_offer(&advice, sources->items[i].key);
    return value_refuse(name, error, "there is no source '%.80s'; %sadd [source.%.80s]%s%s",
                        name->text, advice_nearest(&advice).text, name->text,
                        advice.choices[0] ? ", or use one of: " : "", advice.choices);
}

static bool refuse_cycle(const SourceWalk *walk, int first, const Value *place, Error *error) {
    const char *name = walk->path[first]->key;
    char chain[1024] = "";
    for (int i = first; i < walk->depth; i++)
        snprintf(chain + strlen(chain), sizeof chain - strlen(chain), "%.80s -> ",
                 walk->path[i]->key);
    return value_refuse(place, error,
                        "source '%.80s' depends on itself (%s%.80s); remove one of these uses",
                        name, chain, name);
}

static bool walk_steps(SourceWalk *walk, const Value *steps, int *step_count, Error *error);

static bool walk_source(SourceWalk *walk, const Value *source, int number, Error *error) {
    if (walk->step_count[number] > 0)
        return true;
    int step_count = 1;
    walk->path[walk->depth++] = source;
    bool ok = walk_steps(walk, table_find(source, "steps"), &step_count, error);
    walk->depth--;
    walk->step_count[number] = step_count;
    return ok;
}

static bool walk_use(SourceWalk *walk, const Value *step, int *step_count, Error *error) {
    const Value *name = table_find(step, "source"), *source;
    if (name && !tables_source(walk->root, step))
        return refuse_unknown(walk->root, name, error);
    for (int number = BEFORE_SOURCES; (source = tables_next_source(walk->root, step, &number));) {
        for (int i = 0; i < walk->depth; i++)
            if (walk->path[i] == source)
                return refuse_cycle(walk, i, name ? name : step, error);
        if (!walk_source(walk, source, number, error))
            return false;
        *step_count += walk->step_count[number];
    }
    return true;
}

static bool walk_steps(SourceWalk *walk, const Value *steps, int *step_count, Error *error) {
    for (int i = 0; i < list_count(steps); i++) {
        if (!walk_use(walk, list_at(steps, i), step_count, error))
            return false;
        if (++*step_count > MAX_STEPS)
            return value_refuse(list_at(steps, i), error,
                                "the job has more than %d steps, counting a source's at each use, "
                                "which is the limit; split it in two",
                                MAX_STEPS);
    }
    return true;
}

bool source_uses_check(const Value *root, Error *error) {
    const Value *sources = table_find(root, "source");
    if (sources && sources->count > MAX_SOURCES)
        return value_refuse(&sources->items[MAX_SOURCES], error,
                            "the job has more than %d sources, which is the limit; use 'join' to "
                            "combine many files",
                            MAX_SOURCES);
    SourceWalk walk = {.root = root};
    for (int i = 0; sources && i < sources->count; i++)
        if (!walk_source(&walk, &sources->items[i], i, error))
            return false;
    int step_count = 0;
    return walk_steps(&walk, table_find(root, "step"), &step_count, error);
}
