// A run's timings, as a table and as JSON. The run gathers the records on rank 0.
#pragma once

#include "core/dataset.h"
#include "core/phase.h"

// Holds no pointers, so that it travels as bytes.
typedef struct {
    int rank, node_rank;
    char host[256];
    char device[48];
    int threads;
    int cores;            // That the rank may run on.
    uint64_t numa_nodes;  // Bit N is set if its threads may run on NUMA node N. Zero if unknown.
    int device_numa_node; // Negative if unknown, and on the CPU back end.
    int64_t blocks;
    int64_t peak_host_bytes, peak_device_bytes;
    double seconds[PHASE_COUNT];
    int64_t bytes[PHASE_COUNT]; // Moved in each phase, for its rate.
} RankRecord;

typedef enum { OUTPUT_DONE, OUTPUT_SKIPPED, OUTPUT_STOPPED, OUTPUT_FAILED } OutputStatus;

// Holds no pointers either. A shape of rank -1 is not known: the run did not get that far.
typedef struct {
    OutputStatus status;
    Shape input_shape, shape;
    DType type;
    IoMode io;
    double seconds;
    int passes;
    int64_t blocks, blocks_resumed;
    int64_t bytes_read, bytes_written;
    Losses losses;
} OutputFigures;

typedef struct {
    const char *file, *input, *job;
    const char *error; // Empty unless it failed.
    OutputFigures figures;
} OutputRecord;

typedef struct {
    const char *backend;
    double wall_seconds;
    const RankRecord *ranks;
    int rank_count;
    const OutputRecord *outputs;
    int64_t output_count;
} Report;
