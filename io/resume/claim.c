#include "io/resume/claim.h"

#include "core/random.h"
#include "io/file/disk.h"
#include "io/file/file.h"
#include "io/resume/locations.h"
#include "io/resume/partial_files.h"
#include "io/resume/publish.h"

#include <string.h>
#include <unistd.h>

static bool is_folder(const ClaimSpec *spec) {
    return spec->check_older_folder != NULL;
}

// With overwrite any file may be replaced, but a folder only if the caller vouches for it.
static bool check_replaceable(const ClaimSpec *spec, Error *error) {
    if (!is_folder(spec) || !file_exists(spec->output, error))
        return true;
    return error->status == STATUS_DONE && spec->check_older_folder(spec->context, error);
}

static bool check_name_is_free(const ClaimSpec *spec, Error *error) {
    if (spec->overwrite)
        return check_replaceable(spec, error);
    if (!file_exists(spec->output, error))
        return true;
    if (!check_replaceable(spec, error)) { // Advising --overwrite would then be no help.
        error_prefix(error, "'%s' exists, and ", spec->output);
        return false;
    }
    return error_refuse(error, "'%s' exists; replace it with --overwrite, or choose another output",
                        spec->output);
}

static bool can_continue(const Claim *claim, StateKind kind) {
    const ClaimSpec *spec = &claim->spec;
    const State *state = &claim->state;
    return kind == STATE_VALID && state->job == spec->job_fingerprint &&
           state->input == spec->input_fingerprint && state->layout == spec->layout &&
           state->extra_arrays == spec->extra_arrays && state->is_folder == is_folder(spec);
}

// Whether release 0.1.0 began this very job, on the same inputs, and got its voxels wrong.
static bool was_begun_wrongly(const Claim *claim, StateKind kind) {
    return kind == STATE_VALID && claim->state.job == claim->spec.job_fingerprint &&
           state_correct_fingerprint(claim->state.input) == claim->spec.input_fingerprint;
}

// Changing a constant in the job can change whether the inputs' fingerprint is corrected.
static bool has_same_inputs(const Claim *claim) {
    uint64_t stored = claim->state.input, wanted = claim->spec.input_fingerprint;
    return stored == wanted || state_correct_fingerprint(stored) == wanted ||
           stored == state_correct_fingerprint(wanted);
}

// The command that began these pieces may be this very one, --overwrite and all, so it must not
// discard them.
static bool check_not_begun_as_hdf5(const Claim *claim, StateKind kind, Error *error) {
    const ClaimSpec *spec = &claim->spec;
    return kind != STATE_VALID || claim->state.job == spec->job_fingerprint ||
           claim->state.job != spec->hdf5_job_fingerprint || !has_same_inputs(claim) ||
           error_refuse(error,
                        "'%s' was begun as HDF5, which volproc 0.1.0 wrote under any name; "
                        "continue it with --set output.format=hdf5, or remove '%s*' to start again",
                        partial_data(spec->output).text, partial_data(spec->output).text);
}

// Says why pieces that cannot be continued are in the way, if there are any.
static bool check_no_pieces(const Claim *claim, StateKind kind, Error *error) {
    const char *output = claim->spec.output;
    if (kind == STATE_NEWER)
        return state_refuse_format(partial_state(output).text, claim->state.format, error);
    if (kind == STATE_DAMAGED)
        return error_refuse(error, "'%s' is damaged or not volproc's; start again with --overwrite",
                            partial_state(output).text);
    if (kind == STATE_VALID)
        return error_refuse(error,
                            "%s has changed since '%s' was begun; undo the change to continue, or "
                            "start again with --overwrite",
                            has_same_inputs(claim) ? "the job" : "an input",
                            partial_data(output).text);
    return !file_exists(partial_data(output).text, error) ||
           error_refuse(error,
                        "'%s' is in the way, and has no state to be continued from; move it, or "
                        "replace it with --overwrite",
                        partial_data(output).text);
}

// The state is emptied and not removed, because it carries the lock.
static bool discard_pieces(Claim *claim, Error *error) {
    const char *output = claim->spec.output;
    bool has_no_list = claim->state.ranks == 0; // Only a valid state has ranks.
    bool must_search = has_no_list && (file_exists(partial_data(output).text, error) ||
                                       file_size(partial_state(output).text, error) > 0);
    if (error->status != STATUS_DONE)
        return false;
    return (!must_search || partial_sweep(output, error)) &&
           partial_remove(output, &claim->state, error) &&
           file_resize(claim->lock.file, 0, partial_state(output).text, error);
}

// Without a state, nothing shows that a run made the folder NAME.partial, so it is never removed.
static bool check_folder_is_known(const Claim *claim, StateKind kind, Error *error) {
    const ClaimSpec *spec = &claim->spec;
    if (!is_folder(spec) || kind == STATE_VALID ||
        !file_exists(partial_data(spec->output).text, error))
        return error->status == STATUS_DONE;
    return error_refuse(error,
                        "'%s' is in the way, and has no state that this volproc can continue "
                        "from; move it, or remove '%s*'",
                        partial_data(spec->output).text, partial_data(spec->output).text);
}

static bool begin_output(Claim *claim, StateKind kind, Warnings *warnings, Error *error) {
    const ClaimSpec *spec = &claim->spec;
    bool is_outdated = was_begun_wrongly(claim, kind);
    if (!check_not_begun_as_hdf5(claim, kind, error) || !check_folder_is_known(claim, kind, error))
        return false;
    if (spec->overwrite || is_outdated ? !discard_pieces(claim, error)
                                       : !check_no_pieces(claim, kind, error))
        return false;
    if (is_outdated)
        warnings_add(
            warnings,
            "volproc 0.1.0 began '%s' with other values: it computed in float32 where a "
            "constant needs float64, or misread an input's sign or padding; it is begun again",
            partial_data(spec->output).text);
    claim->state = (State){.job = spec->job_fingerprint,
                           .input = spec->input_fingerprint,
                           .layout = spec->layout,
                           .extra_arrays = spec->extra_arrays,
                           .is_folder = is_folder(spec)};
    return random_word(&claim->state.run, error);
}

// Leaves a state that this run may go on from: an earlier run's, or a new one.
static bool continue_or_begin(Claim *claim, StateKind kind, Warnings *warnings, Error *error) {
    const char *output = claim->spec.output;
    uint64_t stamp = claim->state.stamp;
    bool is_in_place = stamp && stamp == publish_stamp(output);
    // NAME.partial outlasts the rename only if it was a rebuilt copy that got the name.
    bool was_published = is_in_place || (stamp && !file_exists(partial_data(output).text, error));
    if (error->status != STATUS_DONE)
        return false;
    if (was_published) {
        if (can_continue(claim, kind) && is_in_place)
            return true;
        if (!discard_pieces(claim, error)) // They belong to no unfinished work.
            return false;
        kind = STATE_EMPTY;
    }
    claim->state.stamp = 0;
    return check_name_is_free(&claim->spec, error) &&
           (can_continue(claim, kind) || begin_output(claim, kind, warnings, error));
}

// The state names one scratch folder, so files in an earlier one are removed before it is
// forgotten.
static bool set_scratch_folder(Claim *claim, const Path *folder, Error *error) {
    if (strcmp(folder->text, claim->state.scratch_folder.text) == 0)
        return true;
    if (!partial_remove_scratch(claim->spec.output, &claim->state, error))
        return false;
    claim->state.scratch_folder = *folder;
    return true;
}

Claim claim_new(const ClaimSpec *spec) {
    return (Claim){.spec = *spec, .lock.file = -1};
}

bool claim_take(Claim *claim, Warnings *warnings, Error *error) {
    const ClaimSpec *spec = &claim->spec;
    Path scratch_folder;
    StateKind kind = STATE_EMPTY;
    if (!locations_check_output(spec->output, is_folder(spec), error) ||
        !locations_resolve_scratch(spec->scratch_folder, &scratch_folder, error) ||
        !lock_take(&claim->lock, spec->output, error) ||
        !state_load(claim->lock.file, partial_state(spec->output).text, &claim->state, &kind,
                    error) ||
        !publish_settle_older(spec->output, &claim->state, error) ||
        !continue_or_begin(claim, kind, warnings, error))
        return false;
    claim->owns_pieces = true;
    claim->state.ranks = max_i64(claim->state.ranks, spec->ranks);
    return set_scratch_folder(claim, &scratch_folder, error) && claim_save(claim, error);
}

bool claim_join(Claim *claim, Error *error) {
    const char *output = claim->spec.output;
    State seen;
    StateKind kind = STATE_EMPTY;
    if (!lock_join(&claim->lock, output, error) ||
        !state_load(claim->lock.file, partial_state(output).text, &seen, &kind, error))
        return false;
    return seen.run == claim->state.run ||
           error_refuse(error,
                        "'%s' is not the same file on every rank; put the output in a folder that "
                        "all nodes share",
                        partial_state(output).text);
}

bool claim_check_held(const Claim *claim, Error *error) {
    const char *output = claim->spec.output;
    return lock_is_held(&claim->lock, output, error) ||
           error_fail(error, "'%s' was removed during the run; run the same command again",
                      partial_state(output).text);
}

// On a local disk the state is synced only when a rank first journals. On a network disk that rank
// may be on another node, whose sync would not reach this node's cache, so it is synced here.
bool claim_save(const Claim *claim, Error *error) {
    Path path = partial_state(claim->spec.output);
    return claim_check_held(claim, error) &&
           state_save(claim->lock.file, path.text, &claim->state, error) &&
           (!disk_is_networked(path.text) || file_sync(claim->lock.file, path.text, error));
}

Path claim_whole_path(const Claim *claim) {
    const char *output = claim->spec.output;
    if (claim->state.stamp)
        return path_printf("%s", output);
    return claim->is_rebuilt ? partial_rebuilt(output) : partial_data(output);
}

static bool give_name(Claim *claim, const Losses *losses, Error *error) {
    const char *output = claim->spec.output;
    if (!claim->spec.overwrite && file_exists(output, error))
        return error_fail(error,
                          "'%s' has appeared during the run; move it and run the same command "
                          "again, or add --overwrite",
                          output);
    if (!check_replaceable(&claim->spec, error))
        return false;
    Path whole = claim_whole_path(claim);
    claim->state.stamp = publish_stamp(whole.text);
    claim->state.losses = *losses;
    return claim_save(claim, error) && publish_rename(whole.text, output, &claim->state, error);
}

static bool remove_all(Claim *claim, Error *error) {
    const char *output = claim->spec.output;
    bool removed = publish_settle_older(output, &claim->state, error) &&
                   partial_remove(output, &claim->state, error) &&
                   file_remove(partial_state(output).text, error);
    lock_release(&claim->lock);
    return removed;
}

bool claim_publish(Claim *claim, const Losses *losses, Warnings *warnings, Error *error) {
    if (!claim->state.stamp && !give_name(claim, losses, error))
        return false;
    // With its name the output is whole, so nothing after this may call the run a failure.
    Error trouble = {0};
    if (!file_sync_path(path_folder(claim->spec.output).text, &trouble) ||
        !remove_all(claim, &trouble))
        warnings_add(warnings, "'%s' is whole, but its pieces are left: %s", claim->spec.output,
                     trouble.message);
    lock_release(&claim->lock);
    return true;
}

void claim_release(Claim *claim) {
    if (claim->lock.file < 0)
        return;
    const char *output = claim->spec.output;
    Error ignored = {0}; // The run has its error, and the next one takes up what is left.
    bool is_held = lock_is_held(&claim->lock, output, &ignored);
    if (is_held && claim->owns_pieces &&
        (claim->is_abandoned || !partial_holds_work(output, &claim->state)))
        (void)remove_all(claim, &ignored);
    else if (is_held && lseek(claim->lock.file, 0, SEEK_END) == 0) // It was only a lock.
        (void)file_remove(partial_state(output).text, &ignored);
    lock_release(&claim->lock);
}
