#include "src/batch/item.h"

#include "core/clock.h"
#include "core/path.h"
#include "io/array/output_writer.h"
#include "src/batch/finished.h"
#include "src/batch/receipt.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const OutputSettings *settings_of(const ItemRun *run) {
    return job_output_settings(run->job);
}

static bool leads(const ItemRun *run) {
    return run->output.ranks->rank == 0;
}

// Collective. Gives all ranks the first one's answer, since nodes may see a folder differently.
static bool leader_says(const ItemRun *run, bool answer) {
    ranks_broadcast(run->output.ranks, &answer, sizeof answer, "looking for the output");
    return answer;
}

static OutputIdentity identity_of(const ItemRun *run) {
    const Output *output = &run->output;
    return (OutputIdentity){run->job, output_dataset(output), inputs_fingerprint(&output->inputs)};
}

static bool passes_over(const ItemRun *run) {
    const char *file = settings_of(run)->file;
    if (access(file, F_OK) != 0)
        return false;
    if (output_writer_was_begun(file))
        warnings_add(&run->output.context->warnings,
                     "'%s' is passed over, but may be an older file: a run that was writing it has "
                     "not finished. Repeat that run, without --skip-existing",
                     file);
    return true;
}

// Collective. Refuses inputs that an earlier job should have replaced, and finds out whether an
// interrupted run of the batch has made the output already.
static bool look_at_earlier_work(ItemRun *run, Error *error) {
    bool is_made = false, ok = true;
    if (leads(run)) {
        OutputIdentity identity = identity_of(run);
        ok = inputs_check_fresh(&run->output.inputs, run->stale, error) &&
             finished_find(run->output.context->reading, &identity, &is_made, error);
    }
    run->is_made = leader_says(run, is_made);
    return ranks_agree(run->output.ranks, ok, error);
}

bool item_open(ItemRun *run, Context *context, const Ranks *ranks, Error *error) {
    run->began = clock_seconds();
    run->job = job_for_input(run->item->job, run->item->input, error);
    run->output = output_new(context, ranks, run->job);
    if (!ranks_agree(ranks, run->job != NULL, error))
        return false;
    if (run->request->skips_existing && leader_says(run, leads(run) && passes_over(run))) {
        run->output.figures.status = OUTPUT_SKIPPED;
        return true;
    }
    if (run->missing)
        return inputs_refuse_unmade(run->missing, error);
    return output_open_inputs(&run->output, error) &&
           (!run->in_batch || look_at_earlier_work(run, error)) &&
           output_check(&run->output, error);
}

// A run that is no batch removes a batch's receipt, which would mislead once the file is replaced.
static bool update_receipt(void *user, Error *error) {
    const ItemRun *run = user;
    const char *file = settings_of(run)->file;
    if (!run->in_batch)
        return receipt_remove(file, error);
    OutputIdentity identity = identity_of(run);
    return receipt_begin(file, identity_fingerprint(&identity), error);
}

// The file is whole, so a failure here is only a warning: at worst a later run makes it again.
static void add_to_receipt(const ItemRun *run, ReceiptPart part, const char *file) {
    Error trouble = {0};
    if (run->in_batch && !receipt_add(settings_of(run)->file, part, file, &trouble))
        warnings_add(&run->output.context->warnings,
                     "'%s' is whole, but its receipt does not say so: %s",
                     part == RECEIPT_OUTPUT ? settings_of(run)->file : file, trouble.message);
}

// The output is recorded before it gets its name, so that no kill leaves it there unrecorded. Some
// formats store no job by which it could then be known.
static void record_output(void *user, const char *path) {
    add_to_receipt(user, RECEIPT_OUTPUT, path);
}

// Makes the folder that holds `path`, and those above it. Other ranks may be making them too.
static bool make_folders(const char *path, Error *error) {
    Path folder = path_folder(path);
    if (access(folder.text, F_OK) == 0 || strcmp(folder.text, path) == 0)
        return true;
    return make_folders(folder.text, error) &&
           (mkdir(folder.text, 0777) == 0 || errno == EEXIST ||
            error_refuse(error, "cannot make the folder '%s': %s; write to another place",
                         folder.text, strerror(errno)));
}

// Collective. It comes after all checks, so that a bad input leaves no empty folder.
static bool make_named_folders(const ItemRun *run, Error *error) {
    const OutputSettings *settings = settings_of(run);
    bool ok = !leads(run) ||
              ((!settings->makes_folder || make_folders(settings->file, error)) &&
               (!settings->makes_preview_folder || make_folders(settings->preview, error)));
    return ranks_agree(run->output.ranks, ok, error);
}

static bool write_preview(const ItemRun *run, Error *error) {
    if (!output_write_preview(&run->output, error))
        return false;
    add_to_receipt(run, RECEIPT_PREVIEW, settings_of(run)->preview);
    return true;
}

static bool write_output_and_preview(ItemRun *run, Error *error) {
    const OutputSettings *settings = settings_of(run);
    const WriteOptions options = {.overwrite = run->request->overwrite,
                                  .in_batch = run->in_batch,
                                  .jobs_follow = run->jobs_follow,
                                  .once_locked = update_receipt,
                                  .once_whole = record_output,
                                  .user = run};
    if (!output_write(&run->output, &options, error))
        return false;
    run->is_made = true;
    bool ok = !leads(run) || !settings->preview || write_preview(run, error);
    return ranks_agree(run->output.ranks, ok, error);
}

// The run that made the output may have ended before its preview.
static bool catch_up_preview(const ItemRun *run, Error *error) {
    const OutputSettings *settings = settings_of(run);
    bool is_due = leads(run) && settings->preview &&
                  !receipt_lists(settings->file, RECEIPT_PREVIEW, settings->preview);
    return ranks_agree(run->output.ranks, !is_due || write_preview(run, error), error);
}

bool item_make(ItemRun *run, Error *error) {
    OutputFigures *figures = &run->output.figures;
    if (figures->status == OUTPUT_SKIPPED)
        return true;
    if (run->is_made) {
        bool ok = make_named_folders(run, error) && catch_up_preview(run, error);
        figures->status = ok ? OUTPUT_SKIPPED : OUTPUT_FAILED;
        return ok;
    }
    bool ok = make_named_folders(run, error) && write_output_and_preview(run, error);
    figures->status = ok                                ? OUTPUT_DONE
                      : error->status == STATUS_STOPPED ? OUTPUT_STOPPED
                                                        : OUTPUT_FAILED;
    figures->seconds = clock_seconds() - run->began;
    return ok;
}

void item_close(ItemRun *run) {
    output_close(&run->output);
    job_free(run->job);
}
