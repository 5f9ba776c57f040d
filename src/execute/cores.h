// Finds the cores that a rank may use, and how many threads it should start on them when other
// ranks may run there too. The context calls this as it starts, on the main thread.
#pragma once

#include "parallel/ranks.h"
#include "src/execute/numa.h"

typedef struct {
    NumaLayout numa;
    cpu_set_t allowed;  // The cores that the launcher lets this rank run on.
    int count;          // How many those are.
    int threads;        // This rank's fair share of them, and so its default number of workers.
    int in_use_on_node; // How many cores any rank of the node may run on.
} Cores;

// Collective over the ranks of a node.
void cores_share(Cores *cores, const Ranks *node);

// The NUMA nodes of the allowed cores.
NumaSet cores_numa_nodes(const Cores *cores);

// Logs a hint if mpirun has confined the ranks to at most half of the cores that it could use.
void cores_hint_if_idle(const Cores *cores, const Callbacks *callbacks);
