// Which GPU a rank takes, and what a node's choices come to. Pure.
#pragma once

#include "kernels/backend.h"

// Ranks that see all of a node's devices take them in turn. One that sees a single device, as
// under `srun --gpus-per-task=1`, takes that.
int binding_device(int node_rank, int visible_devices);

// Devices are compared by UUID, since their numbers differ from rank to rank.
typedef struct {
    int sharers;      // Ranks on this rank's card, itself included.
    int cards_in_use; // On the node.
} Sharing;

Sharing binding_sharing(const DeviceInfo *of_node_rank, int node_ranks, int node_rank);

// Ranks crowd onto some of a node's cards while others idle.
bool binding_leaves_cards_idle(int cards_in_use, int node_ranks, int cards_on_node);
