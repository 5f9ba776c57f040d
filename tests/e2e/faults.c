// Preloaded into one rank by faults.py, this makes one allocation or I/O call go wrong.
//
//   FAULT_LIST=FILE    fail nothing, and list each call site once
//   FAULT_SITE=SITE    choose the first call from that site, or...
//   FAULT_CALL=NAME    ...the first call whose name starts so, on a file whose path contains
//   FAULT_FILE,
//                      after FAULT_SKIP of them. With FAULT_WORKER, the main thread's don't count
//   FAULT_ACTION       "fail" it, "wait" while the marker file exists, or "trap" on the GPU
//
// The marker file appears in the working folder when the chosen call is reached.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <ftw.h>
#include <getopt.h>
#include <glob.h>
#include <link.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <unistd.h>

enum { SITE_FRAMES = 8, MAX_SITES = 1 << 14, NO_FILE = -1 };

static const char MARKER[] = "fault.fired";

typedef struct {
    const char *name;
    bool fails_allocations;
    uintptr_t start, end;
} Object;

// The program comes first. MPI and HDF5 do not promise to survive a failed allocation.
static Object objects[] = {{"", true},           {"libhdf5", false}, {"libjansson", true},
                           {"libdeflate", true}, {"libzstd", true},  {"liblz4", true},
                           {"libpng", true},     {"libexpat", true}, {"libtiff", true}};

static const char *list, *site, *call, *file_part, *action;
static atomic_long calls_to_skip;
static atomic_bool is_armed;
static _Thread_local bool is_inside __attribute__((tls_model("initial-exec")));

static int note_object(struct dl_phdr_info *info, size_t size, void *seen) {
    bool is_program = (*(int *)seen)++ == 0;
    for (size_t i = 0; i < sizeof objects / sizeof *objects; i++) {
        if (objects[i].end || (i == 0 ? !is_program : !strstr(info->dlpi_name, objects[i].name)))
            continue;
        objects[i].start = info->dlpi_addr;
        for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
             part++)
            if (part->p_type == PT_LOAD)
                objects[i].end = info->dlpi_addr + part->p_vaddr + part->p_memsz;
    }
    return 0;
}

static void disarm(void) {
    is_armed = false;
}

static void arm(void) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK"), *skip = getenv("FAULT_SKIP");
    if (action || strcmp(program_invocation_short_name, "volproc") != 0 ||
        strcmp(rank ? rank : "0", getenv("FAULT_RANK")) != 0)
        return;
    list = getenv("FAULT_LIST");
    site = getenv("FAULT_SITE");
    call = getenv("FAULT_CALL");
    file_part = getenv("FAULT_FILE");
    action = getenv("FAULT_ACTION");
    calls_to_skip = skip ? atol(skip) : 0;
    void *frame;
    backtrace(&frame, 1); // Its first use loads a library.
    int seen = 0;
    dl_iterate_phdr(note_object, &seen);
    atexit(disarm);
    is_armed = true;
}

static const Object *object_at(const void *address) {
    for (size_t i = 0; i < sizeof objects / sizeof *objects; i++)
        if (objects[i].start <= (uintptr_t)address && (uintptr_t)address < objects[i].end)
            return &objects[i];
    return NULL;
}

// A site is the call's name and the program's innermost frames, as offsets that addr2line takes.
static void name_site(const char *name, char text[128]) {
    void *frames[64];
    int count = backtrace(frames, 64), length = sprintf(text, "%s", name);
    for (int i = 0, used = 0; i < count && used < SITE_FRAMES; i++) {
        if (object_at(frames[i]) != objects)
            continue;
        length += sprintf(text + length, "-%lx", (uintptr_t)frames[i] - objects->start - 1);
        used++;
    }
}

static void list_site(const char *text) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char listed[MAX_SITES][128];
    pthread_mutex_lock(&lock);
    int i = 0;
    while (*listed[i] && strcmp(listed[i], text) != 0)
        i++;
    if (!*listed[i]) {
        strcpy(listed[i], text);
        int file = open(list, O_WRONLY | O_CREAT | O_APPEND, 0644);
        dprintf(file, "%s\n", text);
        close(file);
    }
    pthread_mutex_unlock(&lock);
}

static bool is_chosen(const char *name, int file) {
    if (call) {
        char link[32], path[4096] = "";
        sprintf(link, "/proc/self/fd/%d", file);
        return strncmp(name, call, strlen(call)) == 0 &&
               (!getenv("FAULT_WORKER") || gettid() != getpid()) &&
               (!file_part ||
                (readlink(link, path, sizeof path - 1) > 0 && strstr(path, file_part))) &&
               calls_to_skip-- <= 0;
    }
    char text[128];
    name_site(name, text);
    if (list)
        list_site(text);
    return site && strcmp(text, site) == 0;
}

// A kernel that traps spoils the process's context, as any fault on a device does.
static void trap_on_gpu(void) {
    static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                              ".visible .entry spoil() { trap; }\n";
    void *cuda = dlopen("libcuda.so.1", RTLD_NOW), *context, *module, *kernel;
#define DRIVER(name, ...) ((int (*)(__VA_ARGS__))dlsym(cuda, name))
    int cards = 0, rank = atoi(getenv("FAULT_RANK"));
    if (DRIVER("cuInit", int)(0) || DRIVER("cuDeviceGetCount", int *)(&cards) ||
        DRIVER("cuDevicePrimaryCtxRetain", void **, int)(&context, rank % cards) ||
        DRIVER("cuCtxSetCurrent", void *)(context) ||
        DRIVER("cuModuleLoadData", void **, const char *)(&module, ptx) ||
        DRIVER("cuModuleGetFunction", void **, void *, const char *)(&kernel, module, "spoil") ||
        DRIVER("cuLaunchKernel", void *, int, int, int, int, int, int, int, void *, void *,
               void *)(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL) ||
        !DRIVER("cuCtxSynchronize", void)())
        abort();
}

static bool act(void) {
    close(open(MARKER, O_WRONLY | O_CREAT, 0644));
    while (strcmp(action, "wait") == 0 && access(MARKER, F_OK) == 0)
        usleep(1000);
    if (strcmp(action, "trap") == 0)
        trap_on_gpu();
    return strcmp(action, "fail") == 0;
}

// Open MPI loads the parts that touch files only when they are needed.
static bool is_in_mpi_io(const void *address) {
    Dl_info info;
    return dladdr(address, &info) &&
           (strstr(info.dli_fname, "mca_fbtl_") || strstr(info.dli_fname, "mca_fs_") ||
            strstr(info.dli_fname, "ompio") || strstr(info.dli_fname, "romio"));
}

static bool may_fail(const void *caller, int code) {
    const Object *object = object_at(caller);
    if (code == ENOMEM)
        return object && object->fails_allocations;
    return object || is_in_mpi_io(caller);
}

static bool fails(const char *name, const void *caller, int file, int code) {
    if (!is_armed || is_inside || !may_fail(caller, code))
        return false;
    is_inside = true;
    int before = errno;
    bool failed = is_chosen(name, file) && atomic_exchange(&is_armed, false) && act();
    errno = failed ? code : before;
    is_inside = false;
    return failed;
}

#define REAL(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(name) *next;                                                             \
        next ? next : (next = dlsym(RTLD_NEXT, #name));                                            \
    })
#define FAILS(name, file, code) fails(#name, __builtin_return_address(0), file, code)
#define WRAP(type, name, parameters, arguments, file, code, failure)                               \
    type name parameters {                                                                         \
        return FAILS(name, file, code) ? failure : REAL(name) arguments;                           \
    }
#define ALLOCATOR(name, parameters, arguments)                                                     \
    WRAP(void *, name, parameters, arguments, NO_FILE, ENOMEM, NULL)
#define ON_FILE(type, name, parameters, arguments)                                                 \
    WRAP(type, name, parameters, arguments, file, EIO, -1)
#define ON_PATH(name, parameters, arguments)                                                       \
    WRAP(int, name, parameters, arguments, NO_FILE, EIO, -1)

// clang-format off
ALLOCATOR(malloc, (size_t size), (size))
ALLOCATOR(calloc, (size_t count, size_t size), (count, size))
ALLOCATOR(realloc, (void *old, size_t size), (old, size))
ALLOCATOR(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
ALLOCATOR(tsearch, (const void *key, void **root, __compar_fn_t compare), (key, root, compare))
WRAP(FILE *, open_memstream, (char **text, size_t *size), (text, size), NO_FILE, ENOMEM, NULL)
WRAP(int, glob64, (const char *pattern, int flags, int (*tell)(const char *, int), glob64_t *found),
     (pattern, flags, tell, found), NO_FILE, ENOMEM, GLOB_NOSPACE)
WRAP(int, posix_memalign, (void **made, size_t alignment, size_t size), (made, alignment, size),
     NO_FILE, ENOMEM, ENOMEM)
WRAP(void *, mmap64, (void *at, size_t size, int access, int flags, int file, off64_t offset),
     (at, size, access, flags, file, offset), file, ENOMEM, MAP_FAILED)
WRAP(int, madvise, (void *at, size_t size, int advice), (at, size, advice), NO_FILE, ENOMEM, -1)
WRAP(int, pthread_create, (pthread_t *made, const pthread_attr_t *how, void *(*run)(void *), void *with),
     (made, how, run, with), NO_FILE, EAGAIN, EAGAIN)
WRAP(FILE *, fopen64, (const char *path, const char *mode), (path, mode), NO_FILE, EIO, NULL)
WRAP(char *, realpath, (const char *path, char *real), (path, real), NO_FILE, EIO, NULL)
WRAP(DIR *, opendir, (const char *path), (path), NO_FILE, EIO, NULL)
WRAP(struct dirent64 *, readdir64, (DIR *folder), (folder), NO_FILE, EIO, NULL)
ON_FILE(ssize_t, pread, (int file, void *to, size_t size, off_t at), (file, to, size, at))
ON_FILE(ssize_t, pread64, (int file, void *to, size_t size, off64_t at), (file, to, size, at))
ON_FILE(ssize_t, preadv64, (int file, const struct iovec *to, int count, off64_t at), (file, to, count, at))
ON_FILE(ssize_t, pwrite, (int file, const void *from, size_t size, off_t at), (file, from, size, at))
ON_FILE(ssize_t, pwrite64, (int file, const void *from, size_t size, off64_t at), (file, from, size, at))
ON_FILE(ssize_t, preadv, (int file, const struct iovec *to, int count, off_t at), (file, to, count, at))
ON_FILE(ssize_t, pwritev, (int file, const struct iovec *from, int count, off_t at), (file, from, count, at))
ON_FILE(ssize_t, readv, (int file, const struct iovec *to, int count), (file, to, count))
ON_FILE(ssize_t, writev, (int file, const struct iovec *from, int count), (file, from, count))
ON_FILE(off64_t, lseek64, (int file, off64_t at, int whence), (file, at, whence))
ON_FILE(int, futimens, (int file, const struct timespec times[2]), (file, times))
ON_FILE(int, fsync, (int file), (file))
ON_FILE(int, fallocate64, (int file, int mode, off64_t at, off64_t size), (file, mode, at, size))
ON_FILE(int, ftruncate, (int file, off_t size), (file, size))
ON_FILE(int, ftruncate64, (int file, off64_t size), (file, size))
ON_FILE(int, fdatasync, (int file), (file))
ON_FILE(int, syncfs, (int file), (file))
ON_FILE(int, fstatat64, (int file, const char *name, struct stat64 *status, int flags), (file, name, status, flags))
ON_FILE(int, flock, (int file, int how), (file, how))
ON_FILE(int, fstat, (int file, struct stat *status), (file, status))
ON_FILE(int, fstat64, (int file, struct stat64 *status), (file, status))
ON_FILE(int, dup, (int file), (file))
ON_PATH(stat64, (const char *path, struct stat64 *status), (path, status))
ON_PATH(lstat64, (const char *path, struct stat64 *status), (path, status))
ON_PATH(statfs64, (const char *path, struct statfs64 *status), (path, status))
ON_PATH(access, (const char *path, int mode), (path, mode))
ON_PATH(rename, (const char *from, const char *to), (from, to))
ON_PATH(unlink, (const char *path), (path))
ON_PATH(remove, (const char *path), (path))
ON_PATH(mkdir, (const char *path, mode_t mode), (path, mode))
ON_PATH(nftw64, (const char *path, __nftw64_func_t visit, int most, int flags), (path, visit, most, flags))
// clang-format on

#define OPENER(name)                                                                               \
    int name(const char *path, int flags, ...) {                                                   \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        mode_t mode = va_arg(rest, mode_t);                                                        \
        va_end(rest);                                                                              \
        return FAILS(name, NO_FILE, EIO) ? -1 : REAL(name)(path, flags, mode);                     \
    }
OPENER(open)
OPENER(open64)

// Faults begin with main() and end with it: CUDA's runtime, a part of the program, runs outside it.
int getopt_long(int count, char *const *words, const char *letters, const struct option *options,
                int *found) {
    arm();
    return REAL(getopt_long)(count, words, letters, options, found);
}

int fcntl64(int file, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    return FAILS(fcntl64, file, EIO) ? -1 : REAL(fcntl64)(file, command, argument);
}

// C++'s operator new, which throws std::bad_alloc.
void *_Znwm(size_t size) {
    if (FAILS(new, NO_FILE, ENOMEM))
        ((void (*)(void))dlsym(RTLD_NEXT, "_ZSt17__throw_bad_allocv"))();
    return REAL(_Znwm)(size);
}

// These let go of the file even when they fail.
int close(int file) {
    int result = REAL(close)(file);
    return FAILS(close, NO_FILE, EIO) ? -1 : result;
}

int fclose(FILE *stream) {
    int result = REAL(fclose)(stream);
    return FAILS(fclose, NO_FILE, EIO) ? EOF : result;
}
