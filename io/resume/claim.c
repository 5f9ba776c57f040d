#include "io/resume/claim.h"

#include "core/random.h"
#include "io/file/transfer.h"
#include "io/resume/partial_files.h"
#include "io/resume/words.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A failure counts as a file, so that nothing is replaced in doubt, and it sets the error.
static bool exists(const char *path, Error *error) {
    struct stat status;
    posix_refresh_name(path);
    return lstat(path, &status) == 0 || posix_doubt(path, error) || error->status != STATUS_DONE;
}

static bool check_folder(const char *folder, const char *role, Error *error) {
    struct stat status;
    if (stat(folder, &status) == 0)
        return S_ISDIR(status.st_mode) ||
               error_refuse(error, "the %s folder '%s' is a file; name a folder", role, folder);
    if (errno == ENOENT)
        return error_refuse(error, "the %s folder '%s' does not exist; create it first", role,
                            folder);
    return error_refuse(error, "cannot use the %s folder '%s': %s", role, folder, strerror(errno));
}

static bool check_name(const char *output, Error *error) {
    struct stat status;
    if (strlen(output) >= PATH_MAX - LONGEST_SUFFIX ||
        strlen(basename(output)) > NAME_MAX - LONGEST_SUFFIX)
        return error_refuse(error, "the output's name may have %d bytes; shorten '%s'",
                            NAME_MAX - LONGEST_SUFFIX, output);
    if (stat(output, &status) == 0 && !S_ISREG(status.st_mode))
        return error_refuse(error, "the output '%s' is %s; name a file", output,
                            S_ISDIR(status.st_mode) ? "a folder" : "a device or pipe");
    if (!*basename(output))
        return error_refuse(error, "the output '%s' has no file name; name a file", output);
    return check_folder(path_folder(output).text, "output", error);
}

// In full, so that a run from another working directory finds the files again.
static bool resolve_scratch_folder(const char *given, Path *folder, Error *error) {
    folder->text[0] = '\0';
    if (!given)
        return true;
    if (!check_folder(given, "scratch", error))
        return false;
    if (!realpath(given, folder->text))
        return error_refuse(error, "cannot use the scratch folder '%s': %s", given,
                            strerror(errno));
    return strlen(folder->text) < PATH_MAX - 2 * NAME_MAX ||
           error_refuse(error, "the path of the scratch folder '%s' is too long", given);
}

// Survives a rename. Zero where there is no such file.
static uint64_t file_stamp(const char *path) {
    struct stat status;
    posix_refresh_name(path);
    if (lstat(path, &status) != 0)
        return 0;
    uint64_t stamp = hash_word(hash_word(HASH_START, status.st_ino), (uint64_t)status.st_size);
    stamp = hash_word(stamp, (uint64_t)status.st_mtim.tv_sec);
    return hash_word(stamp, (uint64_t)status.st_mtim.tv_nsec) | 1;
}

static bool refuse_existing(const char *output, Error *error) {
    return error_refuse(error, "'%s' exists; replace it with --overwrite, or choose another output",
                        output);
}

// Changing a constant in the job can change whether the inputs' fingerprint is widened.
static bool has_same_inputs(const Claim *claim) {
    uint64_t stored = claim->state.input, wanted = claim->spec.input_fingerprint;
    return stored == wanted || state_widen_fingerprint(stored) == wanted ||
           stored == state_widen_fingerprint(wanted);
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
    return !exists(partial_data(output).text, error) ||
           error_refuse(error,
                        "'%s' is in the way, and has no state to be continued from; move it, or "
                        "replace it with --overwrite",
                        partial_data(output).text);
}

static bool discard_pieces(Claim *claim, Error *error) {
    const char *output = claim->spec.output;
    bool is_unlisted =
        claim->state.ranks == 0 && (exists(partial_data(output).text, error) ||
                                    disk_size(partial_state(output).text, error) > 0);
    if (error->status != STATUS_DONE)
        return false;
    return (!is_unlisted || partial_sweep(output, error)) &&
           partial_remove(output, &claim->state, error) &&
           disk_resize(claim->lock.file, 0, partial_state(output).text, error);
}

static bool begin_state(Claim *claim, Error *error) {
    claim->state = (State){.job = claim->spec.job_fingerprint,
                           .input = claim->spec.input_fingerprint,
                           .layout = claim->spec.layout};
    return random_word(&claim->state.run, error);
}

// Leaves a state that this run may go on from: an earlier run's, or a new one.
static bool settle_state(Claim *claim, StateKind kind, Warnings *warnings, Error *error) {
    const ClaimSpec *spec = &claim->spec;
    State *state = &claim->state;
    bool continues = kind == STATE_VALID && state->job == spec->job_fingerprint &&
                     state->input == spec->input_fingerprint && state->layout == spec->layout;
    if (state->stamp &&
        !exists(partial_data(spec->output).text, error)) { // Killed after the rename.
        if (continues && state->stamp == file_stamp(spec->output))
            return true;
        if (!discard_pieces(claim, error))
            return false;
        kind = STATE_EMPTY;
        continues = false;
    }
    if (error->status != STATUS_DONE)
        return false;
    state->stamp = 0;
    if (!spec->overwrite && exists(spec->output, error))
        return refuse_existing(spec->output, error);
    if (continues)
        return true;
    bool is_outdated = kind == STATE_VALID && state->job == spec->job_fingerprint &&
                       state_widen_fingerprint(state->input) == spec->input_fingerprint;
    if (is_outdated)
        warnings_add(warnings,
                     "volproc 0.1.0 began '%s' in float32, and a constant of this job needs "
                     "float64; it is begun again",
                     partial_data(spec->output).text);
    bool cleared = spec->overwrite || is_outdated ? discard_pieces(claim, error)
                                                  : check_no_pieces(claim, kind, error);
    return cleared && begin_state(claim, error);
}

static bool move_scratch(Claim *claim, const Path *folder, Error *error) {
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
    if (!check_name(spec->output, error) ||
        !resolve_scratch_folder(spec->scratch_folder, &scratch_folder, error) ||
        !lock_take(&claim->lock, spec->output, error) ||
        !state_load(claim->lock.file, partial_state(spec->output).text, &claim->state, &kind,
                    error) ||
        !settle_state(claim, kind, warnings, error))
        return false;
    claim->owns_pieces = true;
    claim->state.ranks = max_i64(claim->state.ranks, spec->ranks);
    return move_scratch(claim, &scratch_folder, error) && claim_save(claim, error);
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

// Each rank syncs the state before it first journals, but that cannot reach another node's cache.
bool claim_save(const Claim *claim, Error *error) {
    Path path = partial_state(claim->spec.output);
    return claim_check_held(claim, error) &&
           state_save(claim->lock.file, path.text, &claim->state, error) &&
           (!disk_is_networked(path.text) || disk_sync(claim->lock.file, path.text, error));
}

static bool give_name(Claim *claim, const Losses *losses, Error *error) {
    const char *output = claim->spec.output;
    Path data = partial_data(output);
    if (!claim->spec.overwrite && exists(output, error))
        return error_fail(error,
                          "'%s' has appeared during the run; move it and run the same command "
                          "again, or add --overwrite",
                          output);
    claim->state.stamp = file_stamp(data.text);
    claim->state.losses = *losses;
    if (!claim_save(claim, error))
        return false;
    return rename(data.text, output) == 0 ||
           error_fail(error, "cannot rename '%s' to '%s': %s", data.text, output, strerror(errno));
}

static bool remove_all(Claim *claim, Error *error) {
    const char *output = claim->spec.output;
    bool removed = partial_remove(output, &claim->state, error) &&
                   disk_remove(partial_state(output).text, error);
    lock_release(&claim->lock);
    return removed;
}

bool claim_publish(Claim *claim, const Losses *losses, Warnings *warnings, Error *error) {
    if (!claim->state.stamp && !give_name(claim, losses, error))
        return false;
    // With its name the output is whole, so nothing after this may call the run a failure.
    Error trouble = {0};
    if (!disk_sync_path(path_folder(claim->spec.output).text, &trouble) ||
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
    if (is_held && claim->owns_pieces && !partial_holds_work(output, &claim->state))
        (void)remove_all(claim, &ignored);
    else if (is_held && lseek(claim->lock.file, 0, SEEK_END) == 0)
        (void)disk_remove(partial_state(output).text, &ignored);
    lock_release(&claim->lock);
}
