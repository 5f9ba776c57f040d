#include "src/cli/launch.h"

#include "src/process/environment.h"
#include "src/process/mpi_life.h"

#include <stdio.h>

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
    Ranks world = mpi_life_start(&settings.callbacks);
    if (mpi_life_check_launcher(world.size, &world.rank, &error) &&
        ranks_agree(&world, is_prepared, &error) && check_usage(&world, usage, &error)) {
        Context context;
        if (context_start(&context, world.comm, &settings, &error))
            (void)command(&context, options, &error);
        (void)context_end(&context, &error);
    }
    end_mpi(&world, &error);
    environment_clean_up();
    return (int)error.status;
}
