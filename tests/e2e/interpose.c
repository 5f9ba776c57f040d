// Preloaded into volproc by interpose.py, which explains the settings. It stands between the
// program and its files, so that a test can act at an exact call.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum { POPULATE_WRITE = 23 };

static int number(const char *name) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

static void append_line(const char *path, const char *line) {
    FILE *file = fopen(path, "a");
    if (!file || fprintf(file, "%s\n", line) < 0 || fclose(file) != 0)
        abort();
}

static void act(void) {
    const char *gate = getenv("INTERPOSE_GATE");
    if (gate)
        append_line(gate, "waiting");
    while (gate && access(gate, F_OK) == 0)
        usleep(2000);
    if (number("INTERPOSE_SIGNAL"))
        raise(number("INTERPOSE_SIGNAL"));
}

// True if the call is to fail.
static bool on_path(const char *call, const char *path) {
    static atomic_int seen;
    const char *pattern = getenv("INTERPOSE_CALL"), *log = getenv("INTERPOSE_LOG");
    char line[2 * PATH_MAX];
    snprintf(line, sizeof line, "%s %s", call, path);
    if (!pattern || number("OMPI_COMM_WORLD_RANK") != number("INTERPOSE_RANK") ||
        fnmatch(pattern, line, FNM_EXTMATCH) != 0)
        return false;
    if (log)
        append_line(log, line);
    int past = ++seen - number("INTERPOSE_AT");
    if (past == 0)
        act();
    if (past < 0 || !number("INTERPOSE_ERRNO"))
        return false;
    errno = number("INTERPOSE_ERRNO");
    return true;
}

static bool on_file(const char *call, int file) {
    char link[64], path[PATH_MAX] = "", name[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    bool is_direct = (syscall(SYS_fcntl, file, F_GETFL) & O_DIRECT) != 0;
    snprintf(name, sizeof name, "%s%s", is_direct ? "direct " : "", call);
    return readlink(link, path, sizeof path - 1) > 0 && on_path(name, path);
}

static const char *read_kind(void) {
    return syscall(SYS_gettid) == getpid() ? "read" : "fetch";
}

#define ON_FILE(type, name, call, parameters, arguments)                                           \
    type name parameters {                                                                         \
        return on_file(call, file) ? -1 : NEXT(name) arguments;                                    \
    }

// clang-format off
ON_FILE(ssize_t, pread64, read_kind(), (int file, void *to, size_t n, off64_t at), (file, to, n, at))
ON_FILE(ssize_t, preadv64, read_kind(), (int file, const struct iovec *v, int n, off64_t at), (file, v, n, at))
ON_FILE(ssize_t, pwrite, "write", (int file, const void *from, size_t n, off_t at), (file, from, n, at))
ON_FILE(ssize_t, pwrite64, "write", (int file, const void *from, size_t n, off64_t at), (file, from, n, at))
ON_FILE(ssize_t, pwritev, "write", (int file, const struct iovec *v, int n, off_t at), (file, v, n, at))
ON_FILE(int, fallocate64, "allocate", (int file, int mode, off64_t at, off64_t n), (file, mode, at, n))
ON_FILE(int, ftruncate64, "resize", (int file, off64_t n), (file, n))
ON_FILE(int, fdatasync, "sync", (int file), (file))
ON_FILE(int, syncfs, "sync", (int file), (file))
// clang-format on

int unlink(const char *path) {
    return on_path("remove", path) ? -1 : NEXT(unlink)(path);
}

int rename(const char *from, const char *to) {
    return on_path("rename", from) ? -1 : NEXT(rename)(from, to);
}

int madvise(void *start, size_t bytes, int advice) {
    bool fails = advice == POPULATE_WRITE && on_path("map", "pages");
    return fails ? -1 : NEXT(madvise)(start, bytes, advice);
}

int fcntl64(int file, int command, ...) {
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (!getenv("INTERPOSE_NO_LOCKS") || (command != F_OFD_SETLK && command != F_OFD_SETLKW))
        return NEXT(fcntl64)(file, command, argument);
    errno = ENOLCK;
    return -1;
}

// Open MPI's handles are pointers.
int MPI_Comm_split(void *comm, int colour, int key, void *part);

int MPI_Comm_split_type(void *comm, int type, int key, void *info, void *part) {
    if (getenv("INTERPOSE_APART"))
        return NEXT(MPI_Comm_split)(comm, number("OMPI_COMM_WORLD_RANK"), key, part);
    return NEXT(MPI_Comm_split_type)(comm, type, key, info, part);
}

// HDF5's identifiers and sizes are 64-bit integers.
int H5Dwrite_chunk(int64_t dataset, int64_t transfer, uint32_t filters, const uint64_t *corner,
                   size_t bytes, const void *chunk) {
    void *copy = getenv("INTERPOSE_HDF5_BUFFERS") ? memcpy(malloc(bytes), chunk, bytes) : NULL;
    int result =
        NEXT(H5Dwrite_chunk)(dataset, transfer, filters, corner, bytes, copy ? copy : chunk);
    free(copy);
    return result;
}

int H5Dget_chunk_storage_size(int64_t dataset, const uint64_t *corner, uint64_t *bytes) {
    int result = NEXT(H5Dget_chunk_storage_size)(dataset, corner, bytes);
    if (getenv("INTERPOSE_HDF5_MISCOUNTS"))
        ++*bytes;
    return result;
}
