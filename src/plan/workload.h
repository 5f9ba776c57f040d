// Counts the time and the bytes that it takes to read, compute or write one box, at the rates in
// tuning.h. sample.h adds these up over some of a pass's blocks.
#pragma once

#include "src/plan/terms.h"

// Decoding or encoding, which keeps no more threads busy than there are chunks in flight.
typedef struct {
    double seconds, chunks;
} CodecWork;

// Sums over some blocks.
typedef struct {
    double blocks, parts, voxels;
    double rank_seconds; // Time that more threads do not shorten.
    double core_seconds; // Time that a rank's threads share.
    CodecWork decode, encode;
    double bytes_read, stored_bytes_read; // After decoding, and before.
} Workload;

// Adds reading a leaf, given the boxes of all terms. Its own must not be empty. This looks at no
// more than `most_strips` strips.
void work_read(Workload *work, const Planner *planner, const Pass *pass, int term, const Box *boxes,
               int64_t most_strips);

// Adds a copy to or from a device.
void work_transfer(Workload *work, const Node *node, const Box *box);

void work_compute(Workload *work, const Node *node, const Box *box, bool on_device);

// Adds the upkeep of a term's running totals (see parts.h). The boxes are those of a whole block.
void work_keep_totals(Workload *work, const Planner *planner, const Pass *pass, int term,
                      const Box *boxes, int64_t parts);

// Adds what a pass does with a finished block.
void work_write(Workload *work, const Planner *planner, const Pass *pass, const Box *box);

// Adds the reading and computing of another workload, some number of times.
void work_add(Workload *work, const Workload *more, double times);

// Which of `places` evenly spaced places along an axis a sample of this number looks at.
int64_t sample_place(int64_t sample, int axis, int64_t places);

// The block of a pass that a sample of this number looks at.
Box sample_block(const Pass *pass, int sample);
