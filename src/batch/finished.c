#include "src/batch/finished.h"

#include "core/hash.h"
#include "io/array/output_writer.h"
#include "io/array/reader.h"
#include "src/batch/receipt.h"
#include "src/steps/step.h"

#include <string.h>

uint64_t identity_fingerprint(const OutputIdentity *identity) {
    uint64_t job = job_fingerprint(identity->job);
    return hash_add(identity->inputs, &job, sizeof job);
}

// The fingerprint of a job's text, or zero if it is no job. Only a lack of memory sets the error.
static uint64_t text_fingerprint(const char *text, Error *error) {
    Error cause = {0};
    Job *job = job_parse("volproc_job", text, strlen(text), NULL, 0, step_check, &cause);
    uint64_t fingerprint = job ? job_fingerprint(job) : 0;
    if (cause.status == STATUS_FAILED)
        (void)error_fail(error, "%s", cause.message);
    job_free(job);
    return fingerprint;
}

// Texts that differ are compared by meaning, since [run] may change before a batch is continued.
static bool names_this_job(ReadContext *reading, const OutputIdentity *identity, const char *file,
                           Error *error) {
    Arena arena = {0};
    const char *mine = job_text(identity->job);
    const char *stored = provenance_read_job(reading, file, identity->dataset, &arena, error);
    bool is_same = stored && strcmp(stored, mine) == 0;
    if (stored && !is_same) {
        uint64_t fingerprint = text_fingerprint(stored, error);
        is_same = fingerprint != 0 && fingerprint == text_fingerprint(mine, error);
    }
    arena_free(&arena);
    return is_same;
}

bool finished_find(ReadContext *reading, const OutputIdentity *identity, bool *is_finished,
                   Error *error) {
    const char *file = job_output_settings(identity->job)->file;
    Receipt receipt = receipt_read(file);
    *is_finished = false;
    // Partial files show that the run was killed before it had cleared up. The writer will do that.
    if (!receipt.exists || receipt.fingerprint != identity_fingerprint(identity) ||
        output_writer_was_begun(file))
        return true;
    // A receipt may not list a finished file: the run was of release 0.1.0, or
    // the file has been touched since. The job that the file names settles it only if the name was
    // free, because an older file may have been made by the same job from older inputs.
    *is_finished = receipt_lists(file, RECEIPT_OUTPUT, file) ||
                   (receipt.name_was_free && names_this_job(reading, identity, file, error));
    return error->status == STATUS_DONE;
}
