// Where the finished blocks of a pass go: into a file, or into the counts of a percentile search.
// The pipeline (src/execute/pipeline.h) calls these functions on the main thread.
#pragma once

#include "core/dataset.h"
#include "core/phase.h"
#include "core/pool.h"
#include "core/view.h"
#include "io/codec/encoded_batch.h"
#include "kernels/digits.h"

typedef struct {
    void *context;
    Phase phase; // The report counts the consumer's time under this phase.
    // If set, `start` is collective and returns only when it is done. A rank that has no block
    // ready passes NULL.
    bool is_collective;
    // Begins to take in a dense block, as tasks of `group`. The block lasts until they have ended.
    bool (*start)(void *context, const View *block, TaskGroup *group, Error *error);
    // The same for a block whose chunks the device has encoded. Only a writer has it.
    bool (*start_encoded)(void *context, const EncodedBatch *block, TaskGroup *group, Error *error);
    // The same for a block that the device has counted by `query`. Only a percentile search has it.
    bool (*start_counted)(void *context, const uint32_t *counts, TaskGroup *group, Error *error);
    DigitQuery query;
    // Says that those tasks have succeeded, so a later run need not make this box again.
    bool (*record)(void *context, const Box *box, const Losses *losses, Error *error);
    // Collective. Stores what has been recorded, for a later run. It is called now and then, while
    // no block is half taken in. It is NULL for a consumer that keeps a journal by itself.
    bool (*save)(void *context, Error *error);
} BlockConsumer;
