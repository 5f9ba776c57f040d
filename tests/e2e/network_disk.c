// Preloaded into volproc by network_disk.py, which explains the settings. It makes the working
// directory look like a network file system, with this process as one of its clients.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum { PAGE_BYTES = 4096, MOST_PAGES = 4096, MOST_NAMES = 1024 };

typedef struct {
    ino_t inode; // 0 once the page is dropped.
    off_t start;
    char bytes[PAGE_BYTES];
} Page;

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static Page pages[MOST_PAGES];
static char names[MOST_NAMES][NAME_MAX + 1];
static int page_count, name_count;

static bool is_on_disk(const char *path) {
    char folder[PATH_MAX];
    return path[0] != '/' ||
           (getcwd(folder, sizeof folder) && strncmp(path, folder, strlen(folder)) == 0);
}

int statfs64(const char *path, struct statfs64 *status) {
    int result = NEXT(statfs64)(path, status);
    if (result == 0 && is_on_disk(path)) {
        status->f_type = strtol(getenv("NETWORK_DISK_MAGIC"), NULL, 10);
        status->f_blocks = 0; // It does not say how much room it has.
    }
    return result;
}

// The cache of names. Only a forced look at the folder shows what other clients have made in it.

static bool caches(const char *path) {
    return getenv("NETWORK_DISK_CACHES") && is_on_disk(path) && strstr(basename(path), ".h5");
}

static bool knows_name(const char *path) {
    for (int i = 0; i < name_count; i++)
        if (strcmp(names[i], basename(path)) == 0)
            return true;
    return false;
}

static void learn_name(const char *path) {
    pthread_mutex_lock(&cache_lock);
    if (caches(path) && !knows_name(path) && name_count < MOST_NAMES)
        snprintf(names[name_count++], sizeof *names, "%s", basename(path));
    pthread_mutex_unlock(&cache_lock);
}

__attribute__((constructor)) static void learn_all_names(void) {
    DIR *folder = opendir(".");
    if (!folder)
        abort();
    for (const struct dirent *entry; (entry = readdir(folder));)
        learn_name(entry->d_name);
    closedir(folder);
}

static bool seems_absent(const char *path) {
    pthread_mutex_lock(&cache_lock);
    bool absent = caches(path) && !knows_name(path);
    pthread_mutex_unlock(&cache_lock);
    if (absent)
        errno = ENOENT;
    return absent;
}

int statx(int from, const char *path, int flags, unsigned mask, struct statx *status) {
    int result = NEXT(statx)(from, path, flags, mask, status);
    if (result == 0 && (flags & AT_STATX_FORCE_SYNC) && S_ISDIR(status->stx_mode))
        learn_all_names();
    return result;
}

int open64(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (flags & O_CREAT)
        learn_name(path);
    return seems_absent(path) ? -1 : NEXT(open64)(path, flags, mode);
}

int stat64(const char *path, struct stat64 *status) {
    return seems_absent(path) ? -1 : NEXT(stat64)(path, status);
}

int access(const char *path, int mode) {
    return seems_absent(path) ? -1 : NEXT(access)(path, mode);
}

int rename(const char *from, const char *to) {
    learn_name(to);
    return NEXT(rename)(from, to);
}

// The cache of pages. It keeps the first and the last page of each transfer, which are those that
// another client may be filling too, until a lock or posix_fadvise() drops them.

// The inode of a file whose pages are cached, or 0.
static ino_t cached_inode(int file) {
    char link[64], path[PATH_MAX] = "";
    struct stat status;
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    bool is_cached = readlink(link, path, sizeof path - 1) > 0 && caches(path);
    return is_cached && fstat(file, &status) == 0 ? status.st_ino : 0;
}

static void keep_page(int file, ino_t inode, off_t offset) {
    off_t start = offset - offset % PAGE_BYTES;
    Page *page = &pages[page_count];
    for (int i = 0; i < page_count; i++) {
        if (pages[i].inode == inode && pages[i].start == start)
            return;
        if (pages[i].inode == 0)
            page = &pages[i];
    }
    if (page == &pages[page_count] && ++page_count == MOST_PAGES)
        abort();
    *page = (Page){.inode = inode, .start = start};
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    int reader = NEXT(open64)(link, O_RDONLY); // `file` may be open only for writing.
    if (reader < 0 || NEXT(pread64)(reader, page->bytes, PAGE_BYTES, start) < 0)
        abort();
    close(reader);
}

// A write changes the cached pages that it meets, and a read is answered from them.
static ssize_t pass_through_cache(int file, char *data, ssize_t size, off_t offset, bool writes) {
    ino_t inode = size > 0 ? cached_inode(file) : 0;
    if (!inode)
        return size;
    pthread_mutex_lock(&cache_lock);
    for (Page *page = pages; page < pages + page_count; page++) {
        off_t from = offset > page->start ? offset : page->start;
        off_t to =
            offset + size < page->start + PAGE_BYTES ? offset + size : page->start + PAGE_BYTES;
        if (page->inode != inode || from >= to)
            continue;
        char *cached = page->bytes + (from - page->start), *given = data + (from - offset);
        memcpy(writes ? cached : given, writes ? given : cached, (size_t)(to - from));
    }
    keep_page(file, inode, offset);
    keep_page(file, inode, offset + size - 1);
    pthread_mutex_unlock(&cache_lock);
    return size;
}

static void drop_pages(int file) {
    ino_t inode = cached_inode(file);
    pthread_mutex_lock(&cache_lock);
    for (int i = 0; i < page_count; i++)
        if (pages[i].inode == inode)
            pages[i].inode = 0;
    pthread_mutex_unlock(&cache_lock);
}

ssize_t pread64(int file, void *to, size_t size, off64_t offset) {
    return pass_through_cache(file, to, NEXT(pread64)(file, to, size, offset), offset, false);
}

ssize_t pwrite64(int file, const void *from, size_t size, off64_t offset) {
    ssize_t written = NEXT(pwrite64)(file, from, size, offset);
    return pass_through_cache(file, (char *)from, written, offset, true);
}

int posix_fadvise64(int file, off64_t offset, off64_t size, int advice) {
    if (advice == POSIX_FADV_DONTNEED && offset == 0 && size == 0)
        drop_pages(file);
    return 0;
}

int fcntl64(int file, int command, ...) {
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (command == F_SETFL && argument == (void *)O_DIRECT)
        return 0; // NFS takes direct writes of any alignment, which the real disk would not.
    bool locks = command == F_OFD_SETLK || command == F_OFD_SETLKW;
    if (locks && getenv("NETWORK_DISK_LOCAL_LOCKS"))
        return 0;
    int result = NEXT(fcntl64)(file, command, argument);
    if (locks && result == 0)
        drop_pages(file);
    return result;
}

// Lustre's stripes.

ssize_t getxattr(const char *path, const char *name, void *value, size_t size) {
    const char *layout = getenv("NETWORK_DISK_LAYOUT");
    if (!layout || strcmp(name, "lustre.lov") != 0 || access(path, F_OK) != 0)
        return NEXT(getxattr)(path, name, value, size);
    size_t length = strlen(layout) / 2;
    for (size_t i = 0; i < length && i < size; i++)
        ((char *)value)[i] = (char)strtol((char[]){layout[2 * i], layout[2 * i + 1], 0}, NULL, 16);
    return (ssize_t)length;
}

// Open MPI's handles are pointers.
int MPI_Info_set(void *info, const char *key, const char *value) {
    printf("hint %s = %s\n", key, value);
    return NEXT(MPI_Info_set)(info, key, value);
}
