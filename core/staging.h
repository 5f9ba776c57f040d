// A bound on the memory that chunks hold while they are decoded or encoded.
#pragma once

#include "core/error.h"

#include <pthread.h>
#include <stdint.h>

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    int64_t limit, held;
} Staging;

#define STAGING_INITIALIZER                                                                        \
    { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0 }

void staging_set_limit(Staging *staging, int64_t limit);

// Memory for a task about to be submitted. Waits until it fits the limit or nothing else is held,
// so a task must not call it, and a caller must hand each buffer on before it takes another.
void *staging_take(Staging *staging, int64_t bytes, Error *error);

// The same, but it also sets aside `coder_bytes` for what a compression library will allocate for
// itself while the task runs. Give back the sum of the two sizes.
void *staging_take_for_coder(Staging *staging, int64_t bytes, int64_t coder_bytes, Error *error);

// Any thread may give a buffer back.
void staging_give(Staging *staging, void *buffer, int64_t bytes);
