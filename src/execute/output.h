// Makes one output of one job: opens its inputs, plans, runs the passes and publishes the file.
// It knows nothing of batches. src/batch/item.c calls these functions in the order given here, on
// the main thread of all ranks together or of one alone. "Collective" is over `ranks`.
#pragma once

#include "src/execute/context.h"
#include "src/execute/inputs.h"

typedef struct {
    Context *context;
    const Ranks *ranks;
    const Job *job; // From job_for_input().
    Inputs inputs;
    OutputFigures figures; // Sums over the ranks. The caller sets `status` and `seconds`.
} Output;

typedef struct {
    bool overwrite; // Replace a finished output, or a partial one of another job.
    // These say what the run may read again. Other outputs of a batch often share its operands, and
    // later job files may read any of its files.
    bool in_batch, jobs_follow;
    // Called on the first rank before any voxel is written, once no other run can write the output.
    bool (*once_locked)(void *user, Error *error);
    void (*once_whole)(void *user, const char *path); // As in OutputSpec.
    void *user;
} WriteOptions;

// The output borrows all three. It counts as failed until the caller says otherwise.
Output output_new(Context *context, const Ranks *ranks, const Job *job);

// Collective. Opens the inputs, and refuses them if the ranks see different versions.
bool output_open_inputs(Output *output, Error *error);

// Collective. Refuses to write over an input, and puts the shapes and the type in the figures.
bool output_check(Output *output, Error *error);

// The name of the output's first dataset. The inputs must be open.
const char *output_dataset(const Output *output);

// The voxel bytes of the output and of all that it reads, or zero if the inputs are not open.
double output_bytes(const Output *output);

// Collective. After a stop or a failure, the same call continues from what was finished.
bool output_write(Output *output, const WriteOptions *options, Error *error);

// Draws the finished file into the preview that the job names. One rank calls it.
bool output_write_preview(const Output *output, Error *error);

// Call this after a failure too.
void output_close(Output *output);
