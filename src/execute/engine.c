#include "src/execute/engine.h"

#include "core/clock.h"
#include "src/execute/machine.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool engine_start(Engine *engine, const World *world, BackendChoice choice, bool is_quiet,
                  Error *error) {
    *engine = (Engine){.world = world,
                       .is_quiet = is_quiet,
                       .poisons = getenv("VOLPROC_POISON") != NULL,
                       .staging = STAGING_INITIALIZER,
                       .workers = {.staging = &engine->staging},
                       .workspace = {.numa_node = NUMA_UNKNOWN},
                       .cores_in_use = world->allowed,
                       .record = {.rank = world->all.rank,
                                  .node_rank = world->node.rank,
                                  .cores = world->cores,
                                  .numa_nodes = numa_nodes_of_cores(&world->numa, &world->allowed),
                                  .device_numa_node = NUMA_UNKNOWN}};
    if (!device_start(&engine->device, choice, world, error))
        return false;
    return gethostname(engine->record.host, sizeof engine->record.host - 1) == 0 ||
           error_fail(error, "cannot learn this host's name: %s", strerror(errno));
}

// Keeps the rank's threads near its card, once both the card and the number of threads are known.
// A later job of a batch that asks for more threads gets the farther cores back.
static void place_threads(Engine *engine) {
    const World *world = engine->world;
    const Device *device = &engine->device;
    if (!device->backend || engine->record.threads == 0)
        return;
    cpu_set_t cores = binding_cores(&world->numa, &world->allowed, device->numa_node,
                                    device->ranks_at, engine->record.threads);
    if (CPU_EQUAL(&cores, &engine->cores_in_use))
        return;
    numa_confine_threads(&cores);
    // The report gives what Linux granted, which in a container may not be what was asked for.
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        engine->cores_in_use = cores;
    engine->record.numa_nodes = numa_nodes_of_cores(&world->numa, &engine->cores_in_use);
}

static bool stop_pool(Engine *engine, Error *error) {
    Pool *pool = engine->workers.pool;
    bool ok = !pool || workspace_release(&engine->workspace, pool, error);
    pool_stop(pool);
    engine->workers.pool = NULL;
    return ok;
}

bool engine_end(Engine *engine, Error *error) {
    bool ok = stop_pool(engine, error);
    device_end(&engine->device);
    return ok;
}

bool engine_settle(Engine *engine, Error *error) {
    if (engine->workspace.backend)
        return true;
    const World *world = engine->world;
    Device *device = &engine->device;
    if (!device_settle(device, world, &engine->warnings, error))
        return false;
    engine->workspace.backend = device->backend;
    snprintf(engine->record.device, sizeof engine->record.device, "%s", device->info.id);
    engine->record.device_numa_node = device->numa_node;
    engine->workspace.numa_node =
        binding_memory(numa_nodes_of_cores(&world->numa, &world->allowed), device->numa_node);
    place_threads(engine);

    int64_t least[] = {world->threads, machine_host_budget(world->node.size),
                       machine_device_budget(device->info.memory_bytes, device->sharers)};
    mpi_check(
        MPI_Allreduce(MPI_IN_PLACE, least, COUNT_OF(least), MPI_INT64_T, MPI_MIN, world->all.comm),
        "comparing resources");
    engine->defaults = (Resources){.threads = (int)least[0],
                                   .on_device = !device->backend->uses_host_memory,
                                   .host_bytes = least[1],
                                   .device_bytes = least[2],
                                   .wants_one_block = getenv("VOLPROC_ONE_BLOCK") != NULL};
    engine_print_warnings(engine);
    return true;
}

// Open MPI binds each of one or two ranks to one core, which may have two hardware threads.
// The launcher, our parent, is not bound, so it shows what the ranks could have.
static void hint_at_idle_cores(const World *world) {
    cpu_set_t offered;
    if (!getenv("OMPI_COMM_WORLD_SIZE") || world->cores > 2 ||
        sched_getaffinity(getppid(), sizeof offered, &offered) != 0)
        return;
    int idle = CPU_COUNT(&offered) - world->node_cores_in_use;
    if (idle >= world->node_cores_in_use)
        fprintf(stderr,
                "volproc: hint: mpirun confined each rank to one core while %d of this node's %d "
                "idle; `mpirun --bind-to none` lets the ranks use them\n",
                idle, CPU_COUNT(&offered));
}

bool engine_set_threads(Engine *engine, const RunSettings *settings, Error *error) {
    const World *world = engine->world;
    int threads = settings->threads ? settings->threads : world->threads;
    if (engine->workers.pool && pool_threads(engine->workers.pool) == threads)
        return true;
    bool is_first = engine->record.threads == 0;
    bool wants_cores = settings->threads == 0 || settings->threads > world->cores;
    if (is_first && wants_cores && world->all.rank == 0 && !engine->is_quiet)
        hint_at_idle_cores(world);
    engine->record.threads = threads;
    place_threads(engine);
    if (!stop_pool(engine, error))
        return false;
    engine->workers.pool = pool_start(threads, error);
    return engine->workers.pool != NULL;
}

Resources engine_resources(const Engine *engine, const RunSettings *settings, int ranks) {
    Resources resources = engine->defaults;
    resources.ranks = ranks;
    if (settings->threads)
        resources.threads = settings->threads;
    if (settings->host_memory)
        resources.host_bytes = settings->host_memory;
    if (settings->device_memory)
        resources.device_bytes = settings->device_memory;
    return resources;
}

void engine_end_startup(Engine *engine, double began) {
    if (engine->record.seconds[PHASE_STARTUP] == 0)
        engine_account(engine, PHASE_STARTUP, clock_seconds() - began, 0);
}

void engine_account(Engine *engine, Phase phase, double seconds, int64_t bytes) {
    engine->record.seconds[phase] += seconds;
    engine->record.bytes[phase] += bytes;
}

void engine_print_warnings(Engine *engine) {
    if (engine->world->all.rank == 0)
        warnings_print(&engine->warnings);
}
