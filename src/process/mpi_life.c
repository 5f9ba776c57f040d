#include "src/process/mpi_life.h"

#include "src/process/environment.h"
#include "src/process/saved_environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The process in which the library has started MPI. Its forked children must not end MPI.
static pid_t starter;

Ranks mpi_life_start(const Callbacks *callbacks) {
    int provided = 0; // The context checks it.
    ranks_check(&(Ranks){.callbacks = callbacks},
                MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided), "starting");
    // Calls that have no communicator, such as those on hints, follow one of these two.
    (void)ranks_of(MPI_COMM_SELF, callbacks);
    return ranks_of(MPI_COMM_WORLD, callbacks);
}

// MPI_Finalize waits for all ranks. One that has failed leaves without it, so that the launcher
// ends the others, which may be waiting for this one.
static void end_at_exit(int status, void *unused) {
    (void)unused;
    int has_ended = 0, size = 0;
    if (getpid() != starter)
        return;
    if (MPI_Finalized(&has_ended) == MPI_SUCCESS && !has_ended &&
        MPI_Comm_size(MPI_COMM_WORLD, &size) == MPI_SUCCESS && (status == 0 || size == 1))
        (void)MPI_Finalize(); // Nobody is left to tell.
    environment_clean_up();
}

// MPI reads its tuning from the environment, and adds variables that would mislead any MPI program
// that the host starts later. So the environment is put back afterwards.
static bool start_for_host(Error *error) {
    SavedEnvironment saved;
    if (!environment_save(&saved, error))
        return false;
    environment_prepare_for_host();
    int provided = 0; // The context checks it.
    bool is_started = MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided) == MPI_SUCCESS;
    starter = getpid();
    return environment_restore(&saved, error) &&
           ((is_started && on_exit(end_at_exit, NULL) == 0) ||
            error_fail(error, "cannot start MPI; see whether `mpirun -np 1 true` works here"));
}

bool mpi_life_start_unless_running(Error *error) {
    int has_started = 0, has_ended = 0;
    if (MPI_Initialized(&has_started) != MPI_SUCCESS || MPI_Finalized(&has_ended) != MPI_SUCCESS ||
        has_ended)
        return error_refuse(error, "MPI has ended in this process; run jobs before MPI_Finalize");
    return has_started || start_for_host(error);
}

bool mpi_life_check_launcher(int world_size, int *rank, Error *error) {
    static const struct {
        const char *size, *rank;
    } launchers[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                     {"PMI_SIZE", "PMI_RANK"},
                     {"MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"},
                     {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};
    for (int i = 0; world_size == 1 && i < COUNT_OF(launchers); i++) {
        int copies = environment_number(launchers[i].size);
        if (copies == 1)
            return true;
        if (copies == 0)
            continue;
        *rank = environment_number(launchers[i].rank);
        return error_refuse(
            error,
            "the launcher started %d copies (%s), but MPI sees each one alone: the "
            "launcher belongs to another MPI. Use the mpirun of the MPI that volproc "
            "was built with, or srun --mpi=pmix",
            copies, launchers[i].size);
    }
    return true;
}

bool mpi_life_find_world(MPI_Comm *world, Error *error) {
    int size = 0, rank = 0;
    *world = MPI_COMM_WORLD;
    if (MPI_Comm_size(*world, &size) != MPI_SUCCESS)
        return error_fail(error, "MPI cannot count its ranks; see whether other MPI programs run");
    return mpi_life_check_launcher(size, &rank, error);
}

// Only the main thread may call MPI_Abort(). When another thread ends this rank, the launcher sees
// that and ends the rest.
void mpi_life_abort(void *user, const Error *error) {
    (void)user;
    fprintf(stderr, "volproc: error: %s\n", error->message);
    int is_main_thread = 0;
    if (MPI_Is_thread_main(&is_main_thread) == MPI_SUCCESS && is_main_thread)
        (void)MPI_Abort(MPI_COMM_WORLD, STATUS_FAILED);
    _Exit(STATUS_FAILED);
}
