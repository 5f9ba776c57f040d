// Graphs made by hand or by chance, for the planner's tests.
#pragma once

#include "src/plan/plan.h"
#include "tests/unit/kernel_dice.h"

enum { DRAFT_NODES = 512, DRAFT_DATASETS = 16 };

// It points into itself, so it stays where draft_start() found it. Free the graph's arena.
typedef struct {
    Graph graph;
    Node nodes[DRAFT_NODES];
    DatasetInfo infos[DRAFT_DATASETS];
    const DatasetInfo *datasets[DRAFT_DATASETS];
} Draft;

void draft_start(Draft *draft);

// Each returns the new node's number. A `chunk` makes the dataset a filtered one.
int draft_dataset(Draft *draft, Shape shape, DType type, const Shape *chunk);
int draft_copy(Draft *draft, int source);
int draft_transpose(Draft *draft, int source, int one_axis, int other_axis);
// Turns the last three axes about a direction through their centre.
int draft_rotate(Draft *draft, int source, const double about[3], double degrees);
int draft_rotate_slices(Draft *draft, int source, double degrees);
int draft_sum(Draft *draft, int source, int axis, int64_t factor);
int draft_take(Draft *draft, int source, int axis, const int64_t *indices, int64_t count);

// Adds a broadcast operand to a stage.
void draft_add(Draft *draft, int stage, int operand);
void draft_chunk_output(Draft *draft, Shape chunk);

// A few small float64 stages of any kind, with random moves on all their links.
void draft_random(Draft *draft, Dice *dice);
