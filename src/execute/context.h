// A context is all that one rank keeps while it runs jobs: its communicators, its worker threads,
// its device and its buffers. The program that owns the process starts MPI and then a context, and
// hears from it only through callbacks. A context keeps nothing in globals and changes nothing of
// the process, so one can follow another. Call all of this on the thread that started MPI.
#pragma once

#include "core/workers.h"
#include "io/array/read_context.h"
#include "src/execute/device.h"
#include "src/execute/workspace.h"
#include "src/report/records.h"

typedef struct {
    Callbacks callbacks;
    bool heeds_locks;        // Refuse an input that another program has open for writing.
    FrugalHeap *frugal_heap; // Without it, many threads may exceed a tight budget.
} ContextSettings;

// A context points into itself, so it must not be moved once it has started.
typedef struct {
    Callbacks callbacks;
    RankGroups ranks;
    Cores cores;
    ReadContext *reading;
    bool poisons; // VOLPROC_POISON is set: buffers start as junk, which shows unwritten voxels.
    Staging staging;

    // The rest serves one run, from one output to the next. context_begin_run() sets it afresh.
    double began; // On clock_seconds().
    Warnings warnings;
    Device device;
    Resources defaults; // Set by context_choose_backend().
    Workers workers;
    cpu_set_t worker_cores; // Those of the rank's cores that the workers are kept on.
    Workspace workspace;
    RankRecord record;
} Context;

// Collective over `comm`, which it duplicates. Files need formats_start() or formats_borrow().
// With MPI_COMM_NULL the context does without MPI, and serves only host_arrays.h. End the context
// after a failure too.
bool context_start(Context *context, MPI_Comm comm, const ContextSettings *settings, Error *error);

// Collective. Frees all that the context holds.
bool context_end(Context *context, Error *error);

// Collective. Frees what any earlier run left, and starts the back end without waiting for it.
// The run's times are counted from `began`, a time on clock_seconds().
bool context_begin_run(Context *context, BackendChoice choice, double began, Error *error);

// Collective over all ranks, and does nothing once it has succeeded. Waits until it is known which
// ranks have a GPU, and then fixes the back end and the default resources.
bool context_choose_backend(Context *context, Error *error);

// Gives the pool this many workers. No reader or writer may be open.
bool context_start_workers(Context *context, int threads, Error *error);

// The same for the number that a job asks for, with a hint if the launcher leaves cores idle.
bool context_set_threads(Context *context, const RunSettings *settings, Error *error);

// What a job may use on each of `ranks` ranks: what it asks for, or else the defaults.
Resources context_resources(const Context *context, const RunSettings *settings, int ranks);

// The first call counts all the time since the run began as start-up.
void context_end_startup(Context *context);

// Adds busy seconds and moved bytes to the rank's record.
void context_account(Context *context, Phase phase, double seconds, int64_t bytes);

// Adds chunks that were decoded or encoded to the record. Those of the GPU also count as the bytes
// of its phase.
void context_count_chunks(Context *context, CodingDirection direction, CodecSite site,
                          ChunkCount coded);

// Rank 0 logs its new warnings. The other ranks keep theirs, which are mostly the same ones.
void context_flush_warnings(Context *context);

// Collective. Rank 0 logs those warnings of the other ranks that it has not given itself.
bool context_gather_warnings(Context *context, Error *error);
