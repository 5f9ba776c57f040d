#include "io/file/cache.h"

#include "core/path.h"
#include "io/file/disk.h"
#include "io/file/file_error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A client that finds the folder changed looks its names up again. Failures are left for the
// caller's own call on the path to meet and explain.
void cache_forget_name(const char *path) {
    Path folder = path_folder(path);
    if (!disk_kind_is_networked(disk_kind_of_folder(folder.text)))
        return;
    struct statx unused;
    (void)statx(AT_FDCWD, folder.text, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &unused);
    (void)statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &unused);
}

// An NFS client drops a file's pages whenever it is granted a lock, so this locks a byte far past
// the end, where nobody writes. Where there are no locks, the advice to drop the pages has to do.
static bool drop_cached_pages(int file, const char *path, Error *error) {
    struct flock far_byte = {
        .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = INT64_MAX / 2, .l_len = 1};
    (void)fcntl(file, F_OFD_SETLK, &far_byte);
    int code = posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    return code == 0 ||
           error_fail(error, "cannot drop '%s' from this node's cache: %s", path, strerror(code));
}

// Opening the file anew is not enough: while any process of a node has it open for writing, an NFS
// client takes all changes to the file for its own, and keeps the pages that it has.
bool cache_forget_file(const char *path, Error *error) {
    DiskKind kind = disk_kind_of_folder(path_folder(path).text);
    if (kind != DISK_NFS && kind != DISK_OTHER)
        return true;
    cache_forget_name(path);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT || file_error_write(path, errno, error);
    bool dropped = drop_cached_pages(file, path, error);
    return (close(file) == 0 || file_error_write(path, errno, error)) && dropped;
}
