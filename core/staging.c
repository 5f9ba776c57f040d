#include "core/staging.h"

#include "core/text.h"

#include <stdlib.h>

static void set_frugal(Staging *staging, bool is_wanted) {
    if (staging->frugal_heap && staging->heap_is_frugal != is_wanted)
        staging->frugal_heap(is_wanted);
    staging->heap_is_frugal = is_wanted;
}

void staging_set_limit(Staging *staging, int64_t limit) {
    set_frugal(staging, false);
    pthread_mutex_lock(&staging->lock);
    staging->limit = limit;
    pthread_mutex_unlock(&staging->lock);
}

void *staging_take(Staging *staging, int64_t bytes, Error *error) {
    return staging_take_for_coder(staging, bytes, 0, error);
}

void *staging_take_for_coder(Staging *staging, int64_t bytes, int64_t coder_bytes, Error *error) {
    int64_t total = bytes + coder_bytes;
    if (coder_bytes >= FRUGAL_HEAP_BYTES && total * staging->threads > staging->limit)
        set_frugal(staging, true);
    pthread_mutex_lock(&staging->lock);
    while (staging->held > staging->unhanded && staging->held + total > staging->limit)
        pthread_cond_wait(&staging->returned, &staging->lock);
    staging->held += total;
    pthread_mutex_unlock(&staging->lock);

    void *buffer = malloc((size_t)bytes);
    if (!buffer) {
        staging_give(staging, NULL, total);
        error_set(error, STATUS_FAILED,
                  "out of host memory for a chunk of %s; lower run.host_memory or run.threads",
                  size_text(bytes).text);
    }
    return buffer;
}

void staging_give(Staging *staging, void *buffer, int64_t bytes) {
    free(buffer);
    pthread_mutex_lock(&staging->lock);
    staging->held -= bytes;
    pthread_cond_signal(&staging->returned);
    pthread_mutex_unlock(&staging->lock);
}
