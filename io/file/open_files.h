// Keeps a bounded number of files open, so that an input may have more files than `ulimit -n`.
// When the cache is full, the file that was used longest ago is closed, once no task needs it.
// Readers call this on the main thread. Their tasks call only open_file_end_task().
#pragma once

#include "core/pool.h"
#include "io/file/input_files.h"

#include <pthread.h>

// A format's library may hold about a megabyte for each file that is open.
enum { MOST_OPEN_FILES = 32 };

// A file that is opened and closed as the cache needs. It must not move while it is open.
typedef struct {
    struct OpenFiles *cache;
    const InputFile *file;
    int descriptor; // Negative while it is closed.
    // What a format's library holds for the file is closed with it, by this function if it is set.
    void (*close_handle)(void *handle);
    void *handle;
    int64_t tasks;     // How many tasks are yet to finish with the descriptor.
    int64_t last_use;  // The cache's count of uses at that moment.
    bool is_unchecked; // It has been read since it was last seen to be unchanged.
} OpenFile;

typedef struct OpenFiles {
    OpenFile *open[MOST_OPEN_FILES];
    int count;
    int64_t uses;
    pthread_mutex_t lock; // Guards each file's `tasks`, which is all that the workers change.
    pthread_cond_t task_ended;
} OpenFiles;

#define OPEN_FILES_INITIALIZER                                                                     \
    { .lock = PTHREAD_MUTEX_INITIALIZER, .task_ended = PTHREAD_COND_INITIALIZER }

// Fails if a file has changed that was read from since the last call.
bool open_files_check(OpenFiles *cache, Error *error);

// Makes `entry` hold a descriptor of `file`. It is valid until another file of the cache is used.
bool open_file_use(OpenFile *entry, const InputFile *file, Error *error);

// Waits for the tasks that use the file, and closes it. Accepts a closed file.
void open_file_close(OpenFile *entry);

// As pool_submit(), for tasks that use the descriptor, which stays valid for them. Each must end by
// calling open_file_end_task().
bool open_file_submit(OpenFile *entry, Pool *pool, TaskGroup *group, Task task, const void *context,
                      size_t context_size, int64_t count, Error *error);
void open_file_end_task(OpenFile *entry);
