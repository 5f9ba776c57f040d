#include "src/batch/failures.h"

#include "core/memory.h"
#include "src/job/placeholders.h"

#include <inttypes.h>
#include <string.h>

enum { OWN_NAMES = 3, MOST_EXAMPLES = 3 };

typedef struct Failure {
    const OutputRecord *output;
    // What differs between the messages of one cause: the names of the input, of the output, and of
    // any file that is named after the input's stem.
    const char *own_name[OWN_NAMES];
    int64_t count; // Of the failures with this cause, of which this is the first.
    const char *examples;
    struct Failure *next;
} Failure;

static bool skip_own_names(const Failure *a, const Failure *b, const char **in_a,
                           const char **in_b) {
    for (int i = 0; i < OWN_NAMES; i++) {
        size_t a_length = strlen(a->own_name[i]), b_length = strlen(b->own_name[i]);
        if (a_length > 0 && strncmp(*in_a, a->own_name[i], a_length) == 0 &&
            strncmp(*in_b, b->own_name[i], b_length) == 0) {
            *in_a += a_length;
            *in_b += b_length;
            return true;
        }
    }
    return false;
}

static bool share_cause(const Failure *a, const Failure *b) {
    const char *in_a = a->output->error, *in_b = b->output->error;
    while (*in_a || *in_b)
        if (!skip_own_names(a, b, &in_a, &in_b) && *in_a++ != *in_b++)
            return false;
    return true;
}

static bool failure_add(Failure **causes, const OutputRecord *output, Arena *arena, Error *error) {
    const char *stem = placeholders_fill("{stem}", output->input, arena, error);
    if (!stem)
        return false;
    Failure failure = {output, {output->input, output->file, stem}, 1, output->input, NULL};
    while (*causes && !share_cause(*causes, &failure))
        causes = &(*causes)->next;
    Failure *known = *causes;
    if (!known) {
        if ((*causes = arena_new(arena, 1, sizeof failure, error)))
            **causes = failure;
        return *causes != NULL;
    }
    if (++known->count <= MOST_EXAMPLES)
        known->examples = arena_printf(arena, error, "%s, %s", known->examples, output->input);
    return known->examples != NULL;
}

static bool cause_log(const Failure *cause, const Callbacks *callbacks, Arena *arena,
                      Error *error) {
    const OutputRecord *output = cause->output;
    const char *text = output->error;
    if (cause->count > 1)
        text = arena_printf(arena, error, "%" PRId64 " inputs fail alike (%s%s); the first: %s",
                            cause->count, cause->examples,
                            cause->count > MOST_EXAMPLES ? ", ..." : "", text);
    else if (!strstr(text, output->input))
        text = arena_printf(arena, error, "%s: %s", output->input, text);
    if (text)
        callbacks_log(callbacks, LOG_ERROR, text);
    return text != NULL;
}

bool failures_log(const Report *report, const Callbacks *callbacks, Error *error) {
    Arena arena = {0};
    Failure *causes = NULL;
    bool ok = true;
    for (int64_t i = 0; ok && i < report->output_count; i++)
        ok = report->outputs[i].figures.status != OUTPUT_FAILED ||
             failure_add(&causes, &report->outputs[i], &arena, error);
    for (const Failure *cause = causes; ok && cause; cause = cause->next)
        ok = cause_log(cause, callbacks, &arena, error);
    arena_free(&arena);
    return ok;
}
