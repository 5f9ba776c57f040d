#include "src/execute/world.h"

#include "core/box.h"
#include "src/cli/environment.h"
#include "src/execute/machine.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

// A launcher from another MPI starts copies that each believe they are alone.
static bool check_launcher(Ranks *all, Error *error) {
    static const struct {
        const char *size, *rank;
    } launchers[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                     {"PMI_SIZE", "PMI_RANK"},
                     {"MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"},
                     {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};
    for (int i = 0; all->size == 1 && i < COUNT_OF(launchers); i++) {
        int copies = environment_number(launchers[i].size);
        if (copies == 1)
            return true;
        if (copies == 0)
            continue;
        all->rank = environment_number(launchers[i].rank); // So that one copy speaks.
        return error_refuse(
            error,
            "the launcher started %d copies (%s), but MPI sees each one alone: the "
            "launcher belongs to another MPI. Use the mpirun of the MPI that volproc "
            "was built with, or srun --mpi=pmix",
            copies, launchers[i].size);
    }
    return true;
}

static void end_job(void *user, const Error *error) {
    (void)user;
    int is_main = 0, status = error_print(error);
    if (MPI_Is_thread_main(&is_main) == MPI_SUCCESS && is_main)
        (void)MPI_Abort(MPI_COMM_WORLD, status);
    _Exit(STATUS_FAILED);
}

static Ranks ranks_of(MPI_Comm comm) {
    static const Callbacks callbacks = {.fatal = end_job};
    Ranks ranks = {.comm = comm, .callbacks = &callbacks};
    mpi_check(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN), "starting");
    mpi_check(MPI_Comm_rank(comm, &ranks.rank), "starting");
    mpi_check(MPI_Comm_size(comm, &ranks.size), "starting");
    return ranks;
}

// Each core is divided evenly among the ranks that may run on it.
static void share_cores(World *world) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        CPU_ZERO(&allowed);
        for (int core = machine_cores() - 1; core >= 0; core--)
            CPU_SET(core, &allowed);
    }
    int sharers[CPU_SETSIZE];
    for (int core = 0; core < CPU_SETSIZE; core++)
        sharers[core] = CPU_ISSET(core, &allowed) ? 1 : 0;
    mpi_check(MPI_Allreduce(MPI_IN_PLACE, sharers, CPU_SETSIZE, MPI_INT, MPI_SUM, world->node.comm),
              "sharing out cores");

    double share = 0;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        world->node_cores_in_use += sharers[core] > 0;
        if (CPU_ISSET(core, &allowed))
            share += 1.0 / sharers[core];
    }
    world->allowed = allowed;
    world->cores = CPU_COUNT(&allowed);
    int64_t quota = divide_up(machine_core_quota(), world->node.size);
    world->threads = (int)max_i64(1, min_i64((int64_t)(share + 0.5), quota));
}

bool world_start(World *world, Error *error) {
    *world = (World){0};
    world->reading = environment_prepare(error) ? environment_start_reading(error) : NULL;
    bool has_io = world->reading != NULL;
    int provided = 0;
    mpi_check(MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided), "starting");
    world->all = ranks_of(MPI_COMM_WORLD);
    world->self = ranks_of(MPI_COMM_SELF);

    MPI_Comm node;
    mpi_check(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node),
              "finding the ranks of each node");
    world->node = ranks_of(node);
    world->node.one_node = world->self.one_node = true;
    world->all.one_node = world->node.size == world->all.size;
    share_cores(world);
    numa_read_layout("/sys", &world->numa);

    if (provided < MPI_THREAD_FUNNELED)
        return error_refuse(error, "this MPI allows no threads; build volproc with one that "
                                   "provides MPI_THREAD_FUNNELED");
    return check_launcher(&world->all, error) && ranks_agree(&world->all, has_io, error);
}

int world_end(World *world, const Error *error) {
    if (world->all.rank == 0 && error->status != STATUS_DONE)
        error_print(error);
    // A lone rank leaves this to main(), since a closed pipe would end it before it had cleaned up.
    if (world->all.size > 1)
        (void)fflush(stdout); // main() reports a failure.
    // Once one rank exits with a failure the launcher kills the rest, so all wait for the words.
    MPI_Request barrier;
    mpi_check(MPI_Ibarrier(world->all.comm, &barrier), "ending");
    mpi_await(&barrier, "ending");
    mpi_check(MPI_Comm_free(&world->node.comm), "ending");
    mpi_check(MPI_Finalize(), "ending");
    read_context_free(world->reading);
    environment_clean_up();
    return (int)error->status;
}
