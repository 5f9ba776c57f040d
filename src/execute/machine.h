// Asks Linux how many cores, how much memory and which GPUs a process may use, within the limits
// that Slurm or a container sets through a cgroup. It needs neither MPI nor CUDA, so `volproc plan`
// can ask as well as a context. Any thread may call it, and nothing is collective.
#pragma once

#include "src/plan/pass.h"

// The cores that this process may run on, within its cgroup's quota.
int machine_cores(void);

// The cores' worth of time that the cgroup allows all its processes, or INT32_MAX.
int machine_core_quota(void);

// The GPUs that the driver knows on this node, whether or not this process may see them.
int machine_gpus(void);

// A number that is the same for two processes of a node if they are shown the same GPUs. It is
// known without starting CUDA.
uint64_t machine_gpu_view(void);

// Whether VOLPROC_SIMULATE_GPU asks for backend_simulated() in place of the CPU back end.
bool machine_simulates_gpu(void);

// Where VOLPROC_CODECS asks for chunks to be decoded and encoded.
CodecChoice machine_codec_choice(void);

// The default host budget of one of `node_ranks` ranks, from the node's or the cgroup's memory.
int64_t machine_host_budget(int node_ranks);

// The default device budget of one of `sharers` ranks on a card.
int64_t machine_device_budget(int64_t device_bytes, int sharers);
