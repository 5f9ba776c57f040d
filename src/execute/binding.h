// Decides which GPU each rank of a node takes, and on which cores it then runs. These are pure
// functions, so every rank reaches the same answer without a message, and device.c can call them
// on the thread that starts CUDA. "Node" alone means a machine, and never a NUMA node.
#pragma once

#include "kernels/backend.h"
#include "src/execute/numa.h"

// A rank that wants one of the cards.
typedef struct {
    NumaSet numa_nodes; // Those of the cores that it may run on.
    int card;           // Set by binding_deal_cards().
} Claimant;

// Deals cards to ranks that all see the same ones, so that no card has two ranks more than another.
// They go in turn, rank modulo cards, except where another deal puts ranks nearer to their cards.
// `card_numa_nodes` may hold NUMA_UNKNOWN.
void binding_deal_cards(const NumaLayout *layout, const int *card_numa_nodes, int cards,
                        Claimant *ranks, int rank_count);

// The cores to keep a rank on: those of `allowed` that are nearest to its card, out to the distance
// at which there are enough for `threads` threads of every rank whose card lies that near. So no
// rank loses cores by it, and a rank that has the node to itself keeps all of `allowed`.
// `ranks_at` counts the node's ranks by the NUMA node of their cards.
cpu_set_t binding_cores(const NumaLayout *layout, const cpu_set_t *allowed, int card_numa_node,
                        const int ranks_at[MOST_NUMA_NODES], int threads);

// The NUMA node that a rank's pinned memory should come from: its card's, if it may run both there
// and elsewhere. Otherwise NUMA_UNKNOWN, and the memory lies where the launcher put the rank.
int binding_memory(NumaSet allowed, int card_numa_node);

// Devices are compared by UUID, since their numbers differ from rank to rank.
typedef struct {
    int sharers;      // Ranks on this rank's card, itself included.
    int cards_in_use; // On the node.
} Sharing;

Sharing binding_sharing(const DeviceInfo *of_node_rank, int node_ranks, int node_rank);

// Ranks crowd onto some of a node's cards while others idle.
bool binding_leaves_cards_idle(int cards_in_use, int node_ranks, int cards_on_node);
