// The two functions that each primitive has on the CPU, for the table in bricks.c.
//
// The first chooses the shape of the bricks, growing it from a single voxel. It runs once for a
// kernel, on the thread that launches it. The second computes one brick, on a pool thread.
#pragma once

#include "kernels/cpu/worker.h"

// These two serve takes as well.
void copy_plan(const Kernel *kernel, Bricks *bricks);
void copy_run(Worker *worker, const Box *brick);

void prefilter_plan(const Kernel *kernel, Bricks *bricks);
void prefilter_run(Worker *worker, const Box *brick);

void separable_plan(const Kernel *kernel, Bricks *bricks);
void separable_run(Worker *worker, const Box *brick);

void resample_plan(const Kernel *kernel, Bricks *bricks);
void resample_run(Worker *worker, const Box *brick);

void warp_plan(const Kernel *kernel, Bricks *bricks);
void warp_run(Worker *worker, const Box *brick);

void reduce_plan(const Kernel *kernel, Bricks *bricks);
void reduce_run(Worker *worker, const Box *brick);

void vote_plan(const Kernel *kernel, Bricks *bricks);
void vote_run(Worker *worker, const Box *brick);

void median_plan(const Kernel *kernel, Bricks *bricks);
void median_run(Worker *worker, const Box *brick);

void sort_plan(const Kernel *kernel, Bricks *bricks);
void sort_run(Worker *worker, const Box *brick);
