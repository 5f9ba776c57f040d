#include "src/batch/failures.h"

#include "src/job/placeholders.h"

#include <inttypes.h>
#include <string.h>

enum { OWN_NAMES = 3, MOST_EXAMPLES = 3 };

// It is described by the first failure that had it.
typedef struct FailureCause {
    const char *message;
    // What differs between the messages of one cause: the names of the input, of the output, and of
    // any file that is named after the input's stem.
    const char *own_name[OWN_NAMES];
    int64_t count; // These two are filled in at the end.
    const char *examples;
    struct FailureCause *next;
} FailureCause;

static bool skip_own_names(const FailureCause *a, const FailureCause *b, const char **in_a,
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

static bool causes_are_alike(const FailureCause *a, const FailureCause *b) {
    const char *in_a = a->message, *in_b = b->message;
    while (*in_a || *in_b)
        if (!skip_own_names(a, b, &in_a, &in_b) && *in_a++ != *in_b++)
            return false;
    return true;
}

static FailureCause *cause_copy(Failures *failures, const FailureCause *cause) {
    Arena *arena = &failures->arena;
    Error *error = &failures->trouble;
    FailureCause *copy = arena_new(arena, 1, sizeof *copy, error);
    if (!copy)
        return NULL;
    *copy = (FailureCause){.message = arena_printf(arena, error, "%s", cause->message)};
    for (int i = 0; i < OWN_NAMES; i++)
        copy->own_name[i] = arena_printf(arena, error, "%s", cause->own_name[i]);
    return error->status == STATUS_DONE ? copy : NULL;
}

static void log_error(const Failures *failures, const char *text) {
    if (text)
        callbacks_log(failures->ranks->callbacks, LOG_ERROR, text);
}

static void cause_announce(Failures *failures, const FailureCause *cause) {
    const char *input = cause->own_name[0], *text = cause->message;
    if (failures->ranks->rank > 0) {
        message_add_text(&failures->unsent, input);
        message_add_text(&failures->unsent, cause->own_name[1]);
        message_add_text(&failures->unsent, text);
        return;
    }
    if (!strstr(text, input))
        text = arena_printf(&failures->arena, &failures->trouble, "%s: %s", input, text);
    log_error(failures, text);
}

// The cause of this failure, which is announced if it is new. NULL for lack of memory.
static FailureCause *cause_find(Failures *failures, const char *input, const char *output,
                                const char *message) {
    const char *stem = placeholders_fill("{stem}", input, &failures->arena, &failures->trouble);
    if (!stem)
        return NULL;
    FailureCause cause = {.message = message, .own_name = {input, output, stem}};
    FailureCause **known = &failures->first;
    while (*known && !causes_are_alike(*known, &cause))
        known = &(*known)->next;
    if (!*known && (*known = cause_copy(failures, &cause)))
        cause_announce(failures, *known);
    return *known;
}

void failures_add(Failures *failures, const char *input, const char *output, const char *message) {
    (void)cause_find(failures, input, output, message);
}

bool failures_await_sending(const Failures *failures) {
    return failures->unsent.size > 0;
}

void failures_send(Failures *failures) {
    Message *news = &failures->unsent;
    if (message_gather(news, failures->ranks, &failures->trouble) && failures->ranks->rank == 0)
        for (const char *at = news->data; news->size > 0 && at < news->data + news->size;) {
            const char *input = message_take_text(&at), *output = message_take_text(&at);
            failures_add(failures, input, output, message_take_text(&at));
        }
    message_free(news);
}

static void count_failure(Failures *failures, const OutputRecord *output) {
    FailureCause *cause = cause_find(failures, output->input, output->file, output->error);
    if (cause && ++cause->count <= MOST_EXAMPLES)
        cause->examples = cause->examples ? arena_printf(&failures->arena, &failures->trouble,
                                                         "%s, %s", cause->examples, output->input)
                                          : output->input;
}

bool failures_log_counts(Failures *failures, const Report *report, Error *error) {
    Error *trouble = &failures->trouble;
    for (int64_t i = 0; i < report->output_count; i++)
        if (report->outputs[i].figures.status == OUTPUT_FAILED)
            count_failure(failures, &report->outputs[i]);
    for (const FailureCause *cause = failures->first; cause; cause = cause->next)
        if (cause->count > 1 && trouble->status == STATUS_DONE)
            log_error(failures,
                      arena_printf(&failures->arena, trouble,
                                   "%" PRId64 " inputs fail alike (%s%s); the cause is given "
                                   "above, for %s",
                                   cause->count, cause->examples,
                                   cause->count > MOST_EXAMPLES ? ", ..." : "",
                                   cause->own_name[0]));
    return trouble->status == STATUS_DONE || error_fail(error, "%s", trouble->message);
}

void failures_free(Failures *failures) {
    message_free(&failures->unsent);
    arena_free(&failures->arena);
}
