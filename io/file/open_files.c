#include "io/file/open_files.h"

#include "core/box.h"

#include <unistd.h>

// The cache takes at most this fraction of the limit on descriptors. A format's library may need
// one more for each file, and MPI, CUDA and the output need theirs.
enum { DESCRIPTOR_SHARE = 8 };

static void add_tasks(OpenFile *entry, int64_t count) {
    OpenFiles *cache = entry->cache;
    pthread_mutex_lock(&cache->lock);
    entry->tasks += count;
    if (entry->tasks == 0)
        pthread_cond_broadcast(&cache->task_ended);
    pthread_mutex_unlock(&cache->lock);
}

void open_file_end_task(OpenFile *entry) {
    add_tasks(entry, -1);
}

bool open_file_submit(OpenFile *entry, Pool *pool, TaskGroup *group, Task task, const void *context,
                      size_t context_size, int64_t count, Error *error) {
    add_tasks(entry, count);
    entry->is_unchecked = true;
    bool ok = pool_submit(pool, group, task, context, context_size, count, error);
    if (!ok)
        add_tasks(entry, -count);
    return ok;
}

void open_file_close(OpenFile *entry) {
    OpenFiles *cache = entry->cache;
    if (entry->descriptor < 0)
        return;
    pthread_mutex_lock(&cache->lock);
    while (entry->tasks > 0)
        pthread_cond_wait(&cache->task_ended, &cache->lock);
    pthread_mutex_unlock(&cache->lock);
    if (entry->close_handle)
        entry->close_handle(entry->handle);
    (void)close(entry->descriptor);
    entry->descriptor = -1;
    for (int i = 0; i < cache->count; i++)
        if (cache->open[i] == entry)
            cache->open[i] = cache->open[--cache->count];
}

// A file that tasks are still reading has to be checked again later.
static bool check_if_read(OpenFile *entry, Error *error) {
    if (!entry->is_unchecked)
        return true;
    pthread_mutex_lock(&entry->cache->lock);
    entry->is_unchecked = entry->tasks > 0;
    pthread_mutex_unlock(&entry->cache->lock);
    return file_check_unchanged(entry->file, entry->descriptor, error);
}

bool open_files_check(OpenFiles *cache, Error *error) {
    for (int i = 0; i < cache->count; i++)
        if (!check_if_read(cache->open[i], error))
            return false;
    return true;
}

static bool make_room(OpenFiles *cache, Error *error) {
    int64_t most = min_i64(MOST_OPEN_FILES, max_i64(2, sysconf(_SC_OPEN_MAX) / DESCRIPTOR_SHARE));
    while (cache->count >= most) {
        OpenFile *oldest = cache->open[0];
        for (int i = 1; i < cache->count; i++)
            if (cache->open[i]->last_use < oldest->last_use)
                oldest = cache->open[i];
        open_file_close(oldest);
        if (!check_if_read(oldest, error))
            return false;
    }
    return true;
}

bool open_file_use(OpenFile *entry, const InputFile *file, Error *error) {
    OpenFiles *cache = entry->cache;
    entry->last_use = ++cache->uses;
    if (entry->descriptor >= 0)
        return true;
    if (!make_room(cache, error))
        return false;
    entry->file = file;
    entry->descriptor = file_open_to_read(file, error);
    if (entry->descriptor < 0)
        return false;
    cache->open[cache->count++] = entry;
    return file_check_unchanged(file, entry->descriptor, error);
}
