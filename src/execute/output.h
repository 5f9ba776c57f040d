// Makes one output, on all ranks or on one alone.
#pragma once

#include "core/pattern.h"
#include "src/batch/work_list.h"
#include "src/execute/engine.h"
#include "src/execute/inputs.h"

typedef struct {
    Engine *engine;
    const Request *request;
    const Ranks *ranks;
    bool in_batch;
    const char *missing; // A file that it reads and that an earlier job failed to make, or NULL.
    const Names *stale;  // Older files that earlier jobs of the run failed to replace.
    Job *job;            // For this input; NULL if even that could not be made.
    Inputs inputs;
    bool inputs_are_open;
    bool is_made; // The file is whole, by this run or an interrupted one. Its preview may not be.
    OutputFigures figures; // Sums over the ranks.
    double began;
} Output;

// All three are collective. Close the output after a failure too.
bool output_open(Output *output, const Item *item, Error *error);
bool output_make(Output *output, Error *error);
void output_close(Output *output);

// The voxel bytes of an open output and of all it reads.
double output_bytes(const Output *output);
