#include "src/execute/cores.h"

#include "core/box.h"
#include "src/execute/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static cpu_set_t allowed_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return allowed;
    CPU_ZERO(&allowed);
    for (int core = machine_cores() - 1; core >= 0; core--)
        CPU_SET(core, &allowed);
    return allowed;
}

// Each core is divided evenly among the ranks that may run on it.
void cores_share(Cores *cores, const Ranks *node) {
    *cores = (Cores){.allowed = allowed_cores()};
    cores->count = CPU_COUNT(&cores->allowed);
    numa_read_layout("/sys", &cores->numa);

    int64_t sharers[CPU_SETSIZE];
    for (int core = 0; core < CPU_SETSIZE; core++)
        sharers[core] = CPU_ISSET(core, &cores->allowed) ? 1 : 0;
    ranks_combine(node, sharers, CPU_SETSIZE, MPI_SUM, "sharing out cores");

    double share = 0;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        cores->in_use_on_node += sharers[core] > 0;
        if (CPU_ISSET(core, &cores->allowed))
            share += 1.0 / (double)sharers[core];
    }
    int64_t quota = divide_up(machine_core_quota(), node->size);
    cores->threads = (int)max_i64(1, min_i64((int64_t)(share + 0.5), quota));
}

NumaSet cores_numa_nodes(const Cores *cores) {
    return numa_nodes_of_cores(&cores->numa, &cores->allowed);
}

// Open MPI binds each of one or two ranks to one core, which may have two hardware threads. The
// launcher, which is this process's parent, is not bound, so it shows what the ranks could have.
void cores_hint_if_idle(const Cores *cores, const Callbacks *callbacks) {
    cpu_set_t offered;
    if (!getenv("OMPI_COMM_WORLD_SIZE") || cores->count > 2 ||
        sched_getaffinity(getppid(), sizeof offered, &offered) != 0)
        return;
    int idle = CPU_COUNT(&offered) - cores->in_use_on_node;
    if (idle < cores->in_use_on_node)
        return;
    char hint[200];
    snprintf(hint, sizeof hint,
             "mpirun confined each rank to one core while %d of this node's %d idle; "
             "`mpirun --bind-to none` lets the ranks use them",
             idle, CPU_COUNT(&offered));
    callbacks_log(callbacks, LOG_HINT, hint);
}
