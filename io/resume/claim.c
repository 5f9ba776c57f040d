#include "io/resume/claim.h"

#include "io/file/transfer.h"
#include "io/resume/partial_files.h"
#include "io/resume/words.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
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

// Says why pieces that cannot be continued are in the way, if there are any.
static bool check_no_pieces(const Claim *claim, StateKind kind, Error *error) {
    const char *output = claim->spec->file;
    if (kind == STATE_NEWER)
        return state_refuse_format(piece_state(output).text, claim->state.format, error);
    if (kind == STATE_DAMAGED)
        return error_refuse(error, "'%s' is damaged or not volproc's; start again with --overwrite",
                            piece_state(output).text);
    if (kind == STATE_VALID)
        return error_refuse(error,
                            "%s has changed since '%s' was begun; undo the change to continue, or "
                            "start again with --overwrite",
                            claim->state.input == claim->spec->input_fingerprint ? "the job"
                                                                                 : "an input",
                            piece_data(output).text);
    return !exists(piece_data(output).text, error) ||
           error_refuse(error,
                        "'%s' is in the way, and has no state to be continued from; move it, or "
                        "replace it with --overwrite",
                        piece_data(output).text);
}

static bool discard_pieces(Claim *claim, Error *error) {
    const char *output = claim->spec->file;
    bool is_unlisted = claim->state.ranks == 0 && (exists(piece_data(output).text, error) ||
                                                   disk_size(piece_state(output).text, error) > 0);
    if (error->status != STATUS_DONE)
        return false;
    return (!is_unlisted || pieces_sweep(output, error)) &&
           pieces_remove(output, &claim->state, error) &&
           disk_resize(claim->lock.file, 0, piece_state(output).text, error);
}

static bool begin_state(Claim *claim, uint64_t layout, Error *error) {
    claim->state = (State){.job = claim->spec->job_fingerprint,
                           .input = claim->spec->input_fingerprint,
                           .layout = layout};
    uint64_t *run = &claim->state.run;
    return getrandom(run, sizeof *run, 0) == sizeof *run ||
           error_fail(error, "cannot draw a random number: %s", strerror(errno));
}

// Leaves a state that this run may go on from: an earlier run's, or a new one.
static bool settle_state(Claim *claim, StateKind kind, uint64_t layout, Error *error) {
    const WriterSpec *spec = claim->spec;
    State *state = &claim->state;
    bool continues = kind == STATE_VALID && state->job == spec->job_fingerprint &&
                     state->input == spec->input_fingerprint && state->layout == layout;
    if (state->stamp && !exists(piece_data(spec->file).text, error)) { // Killed after the rename.
        if (continues && state->stamp == file_stamp(spec->file))
            return true;
        if (!discard_pieces(claim, error))
            return false;
        kind = STATE_EMPTY;
        continues = false;
    }
    if (error->status != STATUS_DONE)
        return false;
    state->stamp = 0;
    if (!spec->overwrite && exists(spec->file, error))
        return refuse_existing(spec->file, error);
    if (continues)
        return true;
    bool cleared =
        spec->overwrite ? discard_pieces(claim, error) : check_no_pieces(claim, kind, error);
    return cleared && begin_state(claim, layout, error);
}

static bool move_scratch(Claim *claim, const Path *folder, Error *error) {
    if (strcmp(folder->text, claim->state.scratch_folder.text) == 0)
        return true;
    if (!pieces_remove_scratch(claim->spec->file, &claim->state, error))
        return false;
    claim->state.scratch_folder = *folder;
    return true;
}

bool claim_take(Claim *claim, uint64_t layout, int ranks, Error *error) {
    const WriterSpec *spec = claim->spec;
    Path scratch_folder;
    StateKind kind = STATE_EMPTY;
    if (!check_name(spec->file, error) ||
        !resolve_scratch_folder(spec->scratch_folder, &scratch_folder, error) ||
        !lock_take(&claim->lock, spec->file, error) ||
        !state_load(claim->lock.file, piece_state(spec->file).text, &claim->state, &kind, error) ||
        !settle_state(claim, kind, layout, error))
        return false;
    claim->owns_pieces = true;
    claim->state.ranks = max_i64(claim->state.ranks, ranks);
    return move_scratch(claim, &scratch_folder, error) && claim_save(claim, error);
}

bool claim_join(Claim *claim, Error *error) {
    const char *output = claim->spec->file;
    State seen;
    StateKind kind = STATE_EMPTY;
    if (!lock_join(&claim->lock, output, error) ||
        !state_load(claim->lock.file, piece_state(output).text, &seen, &kind, error))
        return false;
    return seen.run == claim->state.run ||
           error_refuse(error,
                        "'%s' is not the same file on every rank; put the output in a folder that "
                        "all nodes share",
                        piece_state(output).text);
}

bool claim_check_held(const Claim *claim, Error *error) {
    const char *output = claim->spec->file;
    return lock_is_held(&claim->lock, output, error) ||
           error_fail(error, "'%s' was removed during the run; run the same command again",
                      piece_state(output).text);
}

// Each rank syncs the state before it first journals, but that cannot reach another node's cache.
bool claim_save(const Claim *claim, Error *error) {
    Path path = piece_state(claim->spec->file);
    return claim_check_held(claim, error) &&
           state_save(claim->lock.file, path.text, &claim->state, error) &&
           (!disk_is_networked(path.text) || disk_sync(claim->lock.file, path.text, error));
}

static bool give_name(Claim *claim, const Losses *losses, Error *error) {
    const char *output = claim->spec->file;
    Path data = piece_data(output);
    if (!claim->spec->overwrite && exists(output, error))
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
    const char *output = claim->spec->file;
    bool removed =
        pieces_remove(output, &claim->state, error) && disk_remove(piece_state(output).text, error);
    lock_release(&claim->lock);
    return removed;
}

bool claim_publish(Claim *claim, const Losses *losses, Warnings *warnings, Error *error) {
    if (!claim->state.stamp && !give_name(claim, losses, error))
        return false;
    // With its name the output is whole, so nothing after this may call the run a failure.
    Error trouble = {0};
    if (!disk_sync_path(path_folder(claim->spec->file).text, &trouble) ||
        !remove_all(claim, &trouble))
        warnings_add(warnings, "'%s' is whole, but its pieces are left: %s", claim->spec->file,
                     trouble.message);
    lock_release(&claim->lock);
    return true;
}

void claim_release(Claim *claim) {
    if (claim->lock.file < 0)
        return;
    const char *output = claim->spec->file;
    Error ignored = {0}; // The run has its error, and the next one takes up what is left.
    bool is_held = lock_is_held(&claim->lock, output, &ignored);
    if (is_held && claim->owns_pieces && !pieces_hold_work(output, &claim->state))
        (void)remove_all(claim, &ignored);
    else if (is_held && lseek(claim->lock.file, 0, SEEK_END) == 0)
        (void)disk_remove(piece_state(output).text, &ignored);
    lock_release(&claim->lock);
}
