#include "io/resume/lock.h"

#include "core/clock.h"
#include "io/file/cache.h"
#include "io/file/disk.h"
#include "io/file/file.h"
#include "io/file/file_error.h"
#include "io/resume/partial_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// How long to wait for a busy lock, since the ranks of a run that was just killed take a moment to
// go.
static const double PATIENCE_SECONDS = 1.5;
// A run counts as dead after five missed beats. That also suits times that are kept to the second.
static const double HEARTBEAT_SECONDS = 0.5, WATCH_SECONDS = 2.5;

typedef enum { LOCK_WON, LOCK_BUSY, LOCK_UNSUPPORTED, LOCK_FAILED } LockResult;

static void sleep_for(double seconds) {
    const struct timespec step = {.tv_nsec = 20000000};
    for (double end = clock_seconds() + seconds; clock_seconds() < end;)
        (void)nanosleep(&step, NULL); // A signal only shortens the step.
}

static int set_lock(int file, short type) {
    struct flock whole = {.l_type = type, .l_whence = SEEK_SET};
    return TEMP_FAILURE_RETRY(fcntl(file, F_OFD_SETLK, &whole)) == 0 ? 0 : errno;
}

// A run that ends removes the state, perhaps after this one opened it.
static bool still_has_name(int file, const char *path, Error *error) {
    struct stat held, named;
    cache_forget_name(path);
    if (fstat(file, &held) != 0 || stat(path, &named) != 0)
        return errno != ESTALE &&
               file_error_stat(path, error); // ESTALE is how NFS reports a removal.
    return held.st_ino == named.st_ino;
}

// Takes the exclusive lock, and then turns it into a shared one that the other ranks can join.
static LockResult try_lock(Lock *lock, const char *path, bool *is_new, Error *error) {
    lock->file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    *is_new = lock->file >= 0;
    if (!*is_new)
        lock->file = file_open(path, O_RDWR | O_CREAT, error);
    if (lock->file < 0)
        return LOCK_FAILED;
    int code = set_lock(lock->file, F_WRLCK);
    Error ignored = {0}; // A state that cannot be examined counts as busy, and is tried again.
    if (code == 0)
        code = still_has_name(lock->file, path, &ignored) ? set_lock(lock->file, F_RDLCK) : EAGAIN;
    if (code == 0)
        return LOCK_WON;
    if (file_error_is_no_locks(code))
        return LOCK_UNSUPPORTED;
    lock_release(lock);
    if (code == EAGAIN || code == EACCES)
        return LOCK_BUSY;
    error_set(error, STATUS_FAILED, "cannot lock '%s': %s", path, strerror(code));
    return LOCK_FAILED;
}

static bool beat(void *context) {
    (void)futimens(((const Lock *)context)->file, NULL); // The next beat may do better.
    return true;
}

// Opens the file anew, since NFS answers stat() from its cache.
static bool read_time(const char *path, struct timespec *time) {
    struct stat status = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool ok = fstat(file, &status) == 0;
    *time = status.st_mtim;
    return close(file) == 0 && ok;
}

// Touches the file first, so that of two runs that watch at once, one sees the other.
static bool is_abandoned(Lock *lock, const char *path) {
    struct timespec before, after;
    if (!beat(lock) || !read_time(path, &before))
        return false;
    sleep_for(WATCH_SECONDS);
    return read_time(path, &after) && before.tv_sec == after.tv_sec &&
           before.tv_nsec == after.tv_nsec;
}

bool lock_take(Lock *lock, const char *output, Error *error) {
    Path path = partial_state(output);
    bool is_new = false;
    double end = clock_seconds() + PATIENCE_SECONDS;
    LockResult result;
    while ((result = try_lock(lock, path.text, &is_new, error)) == LOCK_BUSY &&
           clock_seconds() < end)
        sleep_for(0.02);
    if (result == LOCK_FAILED)
        return false;
    if (result == LOCK_WON && !disk_is_networked(path.text))
        return true;
    if (result != LOCK_BUSY && (is_new || is_abandoned(lock, path.text)))
        return periodic_start(&lock->heartbeat, HEARTBEAT_SECONDS, beat, lock, error);
    lock_release(lock);
    return error_refuse(error,
                        "'%s' is locked: another run is writing it; wait for that run, stop it, or "
                        "choose another output",
                        output);
}

bool lock_join(Lock *lock, const char *output, Error *error) {
    Path path = partial_state(output);
    cache_forget_name(path.text);
    lock->file = open(path.text, O_RDONLY | O_CLOEXEC);
    if (lock->file < 0)
        return error_refuse(error,
                            "not every rank can open '%s': %s; put the output in a folder that all "
                            "nodes share",
                            path.text, strerror(errno));
    (void)set_lock(lock->file, F_RDLCK); // If this fails, rank 0 still keeps others out.
    return true;
}

bool lock_is_held(const Lock *lock, const char *output, Error *error) {
    return still_has_name(lock->file, partial_state(output).text, error);
}

void lock_release(Lock *lock) {
    periodic_stop(&lock->heartbeat);
    if (lock->file >= 0)
        (void)close(lock->file); // At worst the next run finds no state, and starts again.
    lock->file = -1;
}
