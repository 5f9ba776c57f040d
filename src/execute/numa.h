// Asks Linux how this machine's cores, memory and cards are grouped into NUMA nodes, and keeps
// memory on one of them. binding.c decides which. Any thread may call these functions,
// and none is collective. Placement only affects speed, so none of them fails: a container that
// hides the layout or forbids a call leaves things as they are.
#pragma once

#include <sched.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_NUMA_NODES = 64, NUMA_UNKNOWN = -1 };

// Bit N stands for NUMA node N.
typedef uint64_t NumaSet;

typedef struct {
    NumaSet nodes; // Empty if the layout is not known.
    cpu_set_t cores[MOST_NUMA_NODES];
    // The firmware's relative cost of reaching memory, which is 10 within a node.
    uint8_t distance[MOST_NUMA_NODES][MOST_NUMA_NODES];
} NumaLayout;

static inline NumaSet numa_set_of(int node) {
    return node >= 0 && node < MOST_NUMA_NODES ? (NumaSet)1 << node : 0;
}

// `sysfs` is "/sys", except in tests.
void numa_read_layout(const char *sysfs, NumaLayout *layout);

// The node of the PCI device with an address such as "0000:3B:00.0", or NUMA_UNKNOWN.
int numa_node_of_device(const char *sysfs, const char *pci_address);

// The nodes that hold any of these cores.
NumaSet numa_nodes_of_cores(const NumaLayout *layout, const cpu_set_t *cores);

// Asks that the pages of a fresh mapping come from this node for as long as it has room. A memory
// policy that the user has set, with numactl for example, is left in force.
void numa_prefer_node(void *mapping, size_t bytes, int node);
