#include "io/file/transfer.h"

#include "core/box.h"
#include "core/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Some file systems mishandle a single transfer of 2 GiB.
enum { LARGEST_TRANSFER = 1 << 30 };

static bool fail_read(ssize_t result, int64_t offset, const char *path, Error *error) {
    if (result < 0)
        return error_fail(error, "cannot read '%s': %s", path, strerror(errno));
    return error_fail(error,
                      "cannot read '%s': it ends before byte %" PRId64
                      ", so it was truncated; restore the file and run again",
                      path, offset + 1);
}

bool posix_read(int file, void *data, int64_t bytes, int64_t offset, const char *path,
                Error *error) {
    for (int64_t done = 0; done < bytes;) {
        size_t wanted = (size_t)min_i64(bytes - done, LARGEST_TRANSFER);
        ssize_t got = pread(file, (char *)data + done, wanted, offset + done);
        if (got > 0)
            done += got;
        else if (got == 0 || errno != EINTR)
            return fail_read(got, offset + done, path, error);
    }
    return true;
}

bool posix_fail_write(const char *path, int code, Error *error) {
    const char *remedy = "";
    if (code == ENOSPC || code == EDQUOT)
        remedy = "; free some space and run the same command again";
    else if (code == EFBIG)
        remedy = "; raise the file-size limit (ulimit -f), or on Lustre give the folder more "
                 "stripes (lfs setstripe -c) and remove the partial output";
    else if (code == EACCES || code == EROFS)
        remedy = "; choose a folder that you may write to";
    return error_fail(error, "cannot write '%s': %s%s", path, strerror(code), remedy);
}

bool posix_write(int file, const void *data, int64_t bytes, int64_t offset, const char *path,
                 Error *error) {
    for (int64_t done = 0; done < bytes;) {
        size_t wanted = (size_t)min_i64(bytes - done, LARGEST_TRANSFER);
        ssize_t put = pwrite(file, (const char *)data + done, wanted, offset + done);
        int code = put < 0 ? errno : EIO;
        if (put > 0)
            done += put;
        else if (code != EINTR)
            return posix_fail_write(path, code, error);
    }
    return true;
}

// A client that finds the folder changed looks its names up again. Failures are left for the
// caller's own call on the path to meet and explain.
void posix_refresh_name(const char *path) {
    struct statx unused;
    (void)statx(AT_FDCWD, path_folder(path).text, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &unused);
    (void)statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &unused);
}

bool posix_leads_nowhere(int code) {
    return code == ENOENT || code == ENOTDIR || code == EACCES || code == ENAMETOOLONG ||
           code == ELOOP;
}

bool posix_doubt(const char *path, Error *error) {
    return !posix_leads_nowhere(errno) &&
           error_fail(error, "cannot examine '%s': %s", path, strerror(errno));
}
