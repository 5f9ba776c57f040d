#include "io/file/open_files.h"

#include "io/formats/hdf5/read/links.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

// An open HDF5 file holds about a megabyte. Sources take an eighth of the limit on descriptors.
enum { MOST_OPEN = 32, DESCRIPTORS_PER_SOURCE = 8 };

static Source *open_sources[MOST_OPEN];
static int open_count;
static int64_t use_count;

// Only `users` is shared with the workers.
static pthread_mutex_t users_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t user_left = PTHREAD_COND_INITIALIZER;

static void add_users(Source *source, int64_t count) {
    pthread_mutex_lock(&users_lock);
    source->users += count;
    if (source->users == 0)
        pthread_cond_broadcast(&user_left);
    pthread_mutex_unlock(&users_lock);
}

void handles_leave(Source *source) {
    add_users(source, -1);
}

bool handles_submit(Source *source, const Reading *reading, Task task, const void *context,
                    size_t context_size, int64_t count, Error *error) {
    add_users(source, count);
    source->is_unchecked = true;
    bool ok = pool_submit(reading->workers.pool, reading->group, task, context, context_size, count,
                          error);
    if (!ok)
        add_users(source, -count);
    return ok;
}

void handles_close(Source *source) {
    if (source->descriptor < 0)
        return;
    pthread_mutex_lock(&users_lock);
    while (source->users > 0)
        pthread_cond_wait(&user_left, &users_lock);
    pthread_mutex_unlock(&users_lock);
    hdf5_release(source->handle);
    (void)close(source->descriptor);
    source->handle = H5I_INVALID_HID;
    source->descriptor = -1;
    for (int i = 0; i < open_count; i++)
        if (open_sources[i] == source)
            open_sources[i] = open_sources[--open_count];
}

static bool check_source(Source *source, Error *error) {
    if (!source->is_unchecked)
        return true;
    pthread_mutex_lock(&users_lock);
    source->is_unchecked = source->users > 0;
    pthread_mutex_unlock(&users_lock);
    return file_check_unchanged(source->file, source->descriptor, error);
}

bool handles_check(Error *error) {
    for (int i = 0; i < open_count; i++)
        if (!check_source(open_sources[i], error))
            return false;
    return true;
}

static bool make_room(Error *error) {
    int64_t most = min_i64(MOST_OPEN, max_i64(2, sysconf(_SC_OPEN_MAX) / DESCRIPTORS_PER_SOURCE));
    while (open_count >= most) {
        Source *stalest = open_sources[0];
        for (int i = 1; i < open_count; i++)
            if (open_sources[i]->last_use < stalest->last_use)
                stalest = open_sources[i];
        handles_close(stalest);
        if (!check_source(stalest, error))
            return false;
    }
    return true;
}

static bool open_descriptor(Source *source, Error *error) {
    if (!make_room(error))
        return false;
    source->descriptor = open(source->file->path, O_RDONLY | O_CLOEXEC);
    if (source->descriptor < 0)
        return error_fail(error, "cannot open '%s': %s", source->file->path, strerror(errno));
    open_sources[open_count++] = source;
    return file_check_unchanged(source->file, source->descriptor, error);
}

// By itself HDF5 looks for external storage in the working directory. All who share an open dataset
// must name the same folder, so this goes through another driver than other opens do.
static bool open_with_folder(Source *source, Error *error) {
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS), file = H5I_INVALID_HID;
    if (access >= 0 && H5Pset_efile_prefix(access, source->segment_folder) >= 0)
        file = H5Fopen(source->holder, H5F_ACC_RDONLY, H5P_DEFAULT);
    source->handle = file < 0 ? file : H5Dopen2(file, source->dataset, access);
    bool ok = source->handle >= 0 || error_fail(error, "cannot open '%s' in '%s': %s",
                                                source->dataset, source->holder, hdf5_cause().text);
    hdf5_release(file);
    hdf5_release(access);
    return ok;
}

bool handles_open(Source *source, bool with_handle, Error *error) {
    source->last_use = ++use_count;
    if (source->descriptor < 0 && !open_descriptor(source, error))
        return false;
    if (!with_handle || source->handle >= 0)
        return true;
    if (source->segment_folder)
        return open_with_folder(source, error);
    Error refusal = {0};
    source->handle = dataset_open(NULL, source->holder, source->dataset, &refusal);
    return source->handle >= 0 || error_fail(error, "%s", refusal.message);
}

bool handles_adopt(Source *source, hid_t handle, Error *error) {
    bool ok = handles_open(source, false, error);
    if (ok)
        source->handle = handle;
    else
        hdf5_release(handle);
    return ok;
}
