// An ordinary HDF5 writer holds a lock. A SWMR writer gives its lock up, and shows only as a mark
// in the file's superblock, which also stays behind when a writer dies. HDF5 would refuse every
// marked file if our input driver took locks, so we read the mark ourselves and look for further
// evidence.
#include "io/formats/hdf5/read/activity.h"

#include "io/file/transfer.h"
#include "io/formats/hdf5/superblock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statfs.h>
#include <time.h>
#include <unistd.h>

enum { LEAST_USER_BLOCK = 512 };

// The superblock is at the start of the file, or after a user block whose size is a power of two.
static bool read_mark(int descriptor, const char *path, int64_t size, bool *is_marked,
                      Error *error) {
    Superblock block;
    *is_marked = false;
    for (int64_t at = 0; at <= size - (int64_t)sizeof block && at <= INT64_MAX / 2;
         at = at ? 2 * at : LEAST_USER_BLOCK) {
        if (!transfer_read(descriptor, &block, sizeof block, at, path, error))
            return false;
        if (superblock_has_signature(&block)) {
            *is_marked = superblock_has_flag(&block, OPEN_FOR_WRITING | OPEN_FOR_SWMR_WRITING);
            break;
        }
    }
    return true;
}

// Any other outcome, such as a file system without locks, tells nothing.
static bool is_locked(int descriptor) {
    return flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

// Only on these file systems do we know that every writer runs on this node.
static bool is_on_local_disk(int descriptor) {
    struct statfs status;
    return fstatfs(descriptor, &status) == 0 &&
           (status.f_type == EXT4_SUPER_MAGIC || status.f_type == XFS_SUPER_MAGIC ||
            status.f_type == BTRFS_SUPER_MAGIC || status.f_type == TMPFS_MAGIC ||
            status.f_type == OVERLAYFS_SUPER_MAGIC);
}

// Linux grants a read lease only while no process has the file open for writing, and only to the
// file's owner. The lease ends when the descriptor is closed. A writer that came before that would
// have SIGIO sent to us, which is fatal, so we ask for a signal that is ignored by default.
static Activity ask_kernel(int descriptor) {
    if (!is_on_local_disk(descriptor) || fcntl(descriptor, F_SETSIG, SIGWINCH) != 0)
        return ACTIVITY_UNKNOWN;
    if (fcntl(descriptor, F_SETLEASE, F_RDLCK) == 0)
        return ACTIVITY_ABANDONED;
    return errno == EAGAIN ? ACTIVITY_CERTAIN : ACTIVITY_UNKNOWN;
}

// A file server's clock may run a little ahead of ours, so a time just ahead counts as recent too.
static Activity judge_marked_file(int descriptor, const InputFile *file) {
    Activity activity = ask_kernel(descriptor);
    double age = difftime(time(NULL), file->modified.tv_sec);
    bool is_recent = age < ACTIVITY_QUIET_SECONDS && age > -ACTIVITY_QUIET_SECONDS;
    return activity == ACTIVITY_UNKNOWN && is_recent ? ACTIVITY_LIKELY : activity;
}

bool activity_find(const InputFile *file, bool heeds_locks, Activity *activity, Error *error) {
    const char *path = file->path;
    *activity = ACTIVITY_NONE;
    if (!file->is_regular)
        return true;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return error_refuse(error, "cannot open '%s': %s%s", path, strerror(errno),
                            errno == EMFILE ? "; raise ulimit -n" : "");
    bool is_marked;
    bool ok = read_mark(descriptor, path, file->size, &is_marked, error);
    if (heeds_locks && is_locked(descriptor))
        *activity = ACTIVITY_CERTAIN;
    else if (is_marked)
        *activity = judge_marked_file(descriptor, file);
    (void)close(descriptor);
    return ok;
}
