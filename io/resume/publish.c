#include "io/resume/publish.h"

#include "core/hash.h"
#include "io/file/cache.h"
#include "io/file/file.h"
#include "io/resume/partial_files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

uint64_t publish_stamp(const char *path) {
    struct stat status;
    cache_forget_name(path);
    if (lstat(path, &status) != 0)
        return 0;
    uint64_t stamp = hash_word(hash_word(HASH_START, status.st_ino), (uint64_t)status.st_size);
    stamp = hash_word(stamp, (uint64_t)status.st_mtim.tv_sec);
    return hash_word(stamp, (uint64_t)status.st_mtim.tv_nsec) | 1;
}

static bool move(const char *from, const char *to, Error *error) {
    return rename(from, to) == 0 ||
           error_fail(error, "cannot rename '%s' to '%s': %s", from, to, strerror(errno));
}

// Only the state tells a later run where the older output went, so it must be on the disk first.
static bool move_older_aside(const char *output, const State *state, Error *error) {
    if (!state->is_folder || !file_exists(output, error))
        return true;
    return error->status == STATUS_DONE && file_sync_path(partial_state(output).text, error) &&
           move(output, partial_older(output, state).text, error);
}

bool publish_rename(const char *whole, const char *output, const State *state, Error *error) {
    if (!move_older_aside(output, state, error))
        return false;
    if (move(whole, output, error))
        return true;
    Error ignored = {0}; // The next run tries again.
    (void)publish_settle_older(output, state, &ignored);
    return false;
}

bool publish_settle_older(const char *output, const State *state, Error *error) {
    Path older = partial_older(output, state);
    if (!state->is_folder || !file_exists(older.text, error))
        return true;
    bool name_is_taken = file_exists(output, error);
    if (error->status != STATUS_DONE)
        return false;
    if (!name_is_taken)
        return move(older.text, output, error);
    if (state->stamp == 0 || state->stamp != publish_stamp(output))
        return error_refuse(error,
                            "'%s' has changed since a run began to replace it, and its older "
                            "version is kept as '%s'; move or remove one of the two",
                            output, older.text);
    // The new output's name must survive a power cut before the older one is given up.
    return file_sync_path(path_folder(output).text, error) &&
           move(older.text, partial_replaced(output, state).text, error);
}
