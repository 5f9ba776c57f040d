#include "src/cli/launch.h"

#include "src/cli/environment.h"

#include <stdio.h>

// A launcher from another MPI starts copies that each believe they are alone.
static bool check_launcher(Ranks *world, Error *error) {
    static const struct {
        const char *size, *rank;
    } launchers[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                     {"PMI_SIZE", "PMI_RANK"},
                     {"MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"},
                     {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};
    for (int i = 0; world->size == 1 && i < COUNT_OF(launchers); i++) {
        int copies = environment_number(launchers[i].size);
        if (copies == 1)
            return true;
        if (copies == 0)
            continue;
        world->rank = environment_number(launchers[i].rank); // So that only one copy prints.
        return error_refuse(
            error,
            "the launcher started %d copies (%s), but MPI sees each one alone: the "
            "launcher belongs to another MPI. Use the mpirun of the MPI that volproc "
            "was built with, or srun --mpi=pmix",
            copies, launchers[i].size);
    }
    return true;
}

static Ranks start_mpi(const Callbacks *callbacks) {
    int provided = 0; // The context checks it.
    ranks_check(&(Ranks){.callbacks = callbacks},
                MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided), "starting");
    // Calls that have no communicator, such as those on hints, follow one of these two.
    (void)ranks_of(MPI_COMM_SELF, callbacks);
    return ranks_of(MPI_COMM_WORLD, callbacks);
}

static void end_mpi(const Ranks *world, const Error *error) {
    if (world->rank == 0 && error->status != STATUS_DONE)
        (void)error_print(error);
    // A lone rank leaves this to main(), since a closed pipe would end it before it had cleaned up.
    if (world->size > 1)
        (void)fflush(stdout); // main() reports a failure.
    // Once one rank exits with a failure the launcher kills the rest, so all wait for the message.
    MPI_Request barrier;
    ranks_check(world, MPI_Ibarrier(world->comm, &barrier), "ending");
    ranks_await(world, &barrier, "ending");
    ranks_check(world, MPI_Finalize(), "ending");
}

static bool check_usage(const Ranks *world, const Error *usage, Error *error) {
    *error = *usage;
    return ranks_agree(world, usage->status == STATUS_DONE, error);
}

int launch(ParallelCommand command, const void *options, Console *console, const Error *usage) {
    ContextSettings settings = {.callbacks = console_callbacks(console),
                                .frugal_heap = environment_frugal_heap};
    Error error = {0};
    bool is_prepared =
        environment_prepare(&error) && environment_start_formats(&settings.heeds_locks, &error);
    Ranks world = start_mpi(&settings.callbacks);
    if (check_launcher(&world, &error) && ranks_agree(&world, is_prepared, &error) &&
        check_usage(&world, usage, &error)) {
        Context context;
        if (context_start(&context, world.comm, &settings, &error))
            (void)command(&context, options, &error);
        (void)context_end(&context, &error);
    }
    end_mpi(&world, &error);
    environment_clean_up();
    return (int)error.status;
}
