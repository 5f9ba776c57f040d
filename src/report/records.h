// What a run records of itself: the work of each rank, and what became of each output. Ranks fill
// in their records as they go, and rank 0 gathers them into a Report at the end. This is plain
// data, which report.h writes as JSON and src/cli prints as a table.
#pragma once

#include "core/codec_site.h"
#include "core/dataset.h"
#include "core/phase.h"

// One rank's part in a run. It holds no pointers, so that it can be sent to rank 0 as bytes.
typedef struct {
    int rank, node_rank;
    char host[256];
    char device[48];
    int threads;
    int cores;            // How many the rank may run on.
    uint64_t numa_nodes;  // Bit N is set if its workers may run on NUMA node N. Zero if unknown.
    int device_numa_node; // Negative if unknown, and on the CPU back end.
    int64_t blocks;
    int64_t peak_host_bytes, peak_device_bytes;
    double seconds[PHASE_COUNT]; // How long each phase was busy. Phases overlap.
    int64_t bytes[PHASE_COUNT];  // Moved in each phase, for its rate.
    CodedChunks coded;
} RankRecord;

typedef enum { OUTPUT_DONE, OUTPUT_SKIPPED, OUTPUT_STOPPED, OUTPUT_FAILED } OutputStatus;

// The figures of one output, which are sent as bytes too. A shape of rank -1 is not known, because
// the run did not get that far.
typedef struct {
    OutputStatus status;
    Shape input_shape, shape;
    DType type;
    int arrays; // In the output. The shape and the type are the first one's.
    IoMode io;
    double seconds;
    int passes;
    int64_t blocks, blocks_resumed;
    int64_t bytes_read, bytes_written;
    Losses losses;
    CodedChunks coded;
} OutputFigures;

typedef struct {
    const char *file, *input;
    const char *job;    // The job's text, with this input filled in.
    const char *error;  // Empty unless it failed.
    const char *ranges; // A JSON array, as core/used_range.h makes it.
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
