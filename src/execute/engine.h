// What a rank keeps from one output to the next: its threads, its device and its buffers.
#pragma once

#include "io/workers.h"
#include "src/execute/device.h"
#include "src/execute/workspace.h"
#include "src/report/report.h"

typedef struct {
    const World *world;
    bool is_quiet;
    bool poisons; // VOLPROC_POISON: zeros would hide a voxel that nothing wrote.
    Warnings warnings;
    Device device;
    cpu_set_t cores_in_use; // Those of the rank's cores that its threads are kept on.
    Resources defaults;     // Set by engine_settle().
    Staging staging;
    Workers workers;
    Workspace workspace;
    RankRecord record;
} Engine;

// Collective. Begins to start the back end. End the engine after a failure too.
bool engine_start(Engine *engine, const World *world, BackendChoice choice, bool is_quiet,
                  Error *error);
bool engine_end(Engine *engine, Error *error);

// Collective over all ranks, and does nothing once it has succeeded. Fixes the back end and the
// default resources.
bool engine_settle(Engine *engine, Error *error);

// Gives the pool the threads that a job asks for. No reader or writer may be open.
bool engine_set_threads(Engine *engine, const RunSettings *settings, Error *error);

Resources engine_resources(const Engine *engine, const RunSettings *settings, int ranks);

// The first call counts all the time since the program began as start-up.
void engine_end_startup(Engine *engine, double began);

// Adds to the rank's record.
void engine_account(Engine *engine, Phase phase, double seconds, int64_t bytes);

// Rank 0 speaks at once. What the others have to add is gathered at the end.
void engine_print_warnings(Engine *engine);
