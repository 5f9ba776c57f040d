#include "src/execute/context.h"

#include "core/clock.h"
#include "io/formats/registry.h"
#include "parallel/message.h"
#include "src/execute/machine.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool check_mpi_allows_threads(const Ranks *all, Error *error) {
    int provided = MPI_THREAD_FUNNELED;
    if (all->comm != MPI_COMM_NULL)
        ranks_check(all, MPI_Query_thread(&provided), "starting");
    return provided >= MPI_THREAD_FUNNELED ||
           error_refuse(
               error, "this MPI allows no threads; start it with MPI_Init_thread, and use one that "
                      "provides MPI_THREAD_FUNNELED");
}

static void clear_run(Context *context) {
    const Cores *cores = &context->cores;
    context->warnings = (Warnings){.callbacks = &context->callbacks};
    context->device = (Device){0};
    context->workspace = (Workspace){.numa_node = NUMA_UNKNOWN};
    context->record = (RankRecord){.rank = context->ranks.all.rank,
                                   .node_rank = context->ranks.node.rank,
                                   .cores = cores->count,
                                   .numa_nodes = cores_numa_nodes(cores),
                                   .device_numa_node = NUMA_UNKNOWN};
}

bool context_start(Context *context, MPI_Comm comm, const ContextSettings *settings, Error *error) {
    *context = (Context){.callbacks = settings->callbacks,
                         .poisons = getenv("VOLPROC_POISON") != NULL,
                         .staging = STAGING_INITIALIZER,
                         .workers = {.staging = &context->staging}};
    context->staging.frugal_heap = settings->frugal_heap;
    context->ranks = rank_groups_make(comm, &context->callbacks);
    cores_share(&context->cores, &context->ranks.node);
    clear_run(context);
    const Ranks *all = &context->ranks.all;
    if (check_mpi_allows_threads(all, error))
        context->reading = read_context_new(format_of_input, settings->heeds_locks, error);
    return ranks_agree(all, context->reading != NULL, error);
}

// The buffers go too, since the workers free them.
static bool stop_workers(Context *context, Error *error) {
    Pool *pool = context->workers.pool;
    bool ok = !pool || workspace_release(&context->workspace, pool, error);
    pool_stop(pool);
    context->workers.pool = NULL;
    return ok;
}

static bool end_run(Context *context, Error *error) {
    bool ok = stop_workers(context, error);
    device_end(&context->device);
    clear_run(context);
    return ok;
}

bool context_end(Context *context, Error *error) {
    bool ok = ranks_agree(&context->ranks.all, end_run(context, error), error);
    read_context_free(context->reading);
    rank_groups_free(&context->ranks);
    return ok;
}

static bool note_host(RankRecord *record, Error *error) {
    return gethostname(record->host, sizeof record->host - 1) == 0 ||
           error_fail(error, "cannot learn this host's name: %s", strerror(errno));
}

bool context_begin_run(Context *context, BackendChoice choice, double began, Error *error) {
    bool ok = end_run(context, error);
    context->began = began;
    ok = device_start(&context->device, choice, &context->ranks, &context->cores, error) && ok;
    return ranks_agree(&context->ranks.all, ok && note_host(&context->record, error), error);
}

// Keeps the workers near the rank's card, once there are both workers and a card. No other thread
// is moved, not even the calling one, since those belong to the program.
static void place_workers(Context *context) {
    const Cores *cores = &context->cores;
    const Device *device = &context->device;
    Pool *pool = context->workers.pool;
    if (!device->backend || !pool)
        return;
    cpu_set_t near = binding_cores(&cores->numa, &cores->allowed, device->numa_node,
                                   device->ranks_at, pool_threads(pool));
    // The report gives what Linux granted, which in a container may not be what was asked for.
    if (!CPU_EQUAL(&near, &context->worker_cores))
        (void)pool_confine(pool, &near, &context->worker_cores);
    context->record.numa_nodes = numa_nodes_of_cores(&cores->numa, &context->worker_cores);
}

// Collective. All ranks must make the same plan, so each takes the least that any of them has.
static Resources agree_on_resources(const Context *context) {
    const Device *device = &context->device;
    int64_t least[] = {context->cores.threads, machine_host_budget(context->ranks.node.size),
                       machine_device_budget(device->info.memory_bytes, device->sharers),
                       machine_codec_choice()};
    ranks_combine(&context->ranks.all, least, COUNT_OF(least), MPI_MIN, "comparing resources");
    return (Resources){.threads = (int)least[0],
                       .on_device = !device->backend->uses_host_memory,
                       .host_bytes = least[1],
                       .device_bytes = least[2],
                       .codecs = (CodecChoice)least[3],
                       .wants_one_block = getenv("VOLPROC_ONE_BLOCK") != NULL};
}

bool context_choose_backend(Context *context, Error *error) {
    if (context->workspace.backend)
        return true;
    Device *device = &context->device;
    if (!device_choose(device, &context->ranks, &context->warnings, error))
        return false;
    context->workspace.backend = device->backend;
    context->workspace.numa_node =
        binding_memory(cores_numa_nodes(&context->cores), device->numa_node);
    snprintf(context->record.device, sizeof context->record.device, "%s", device->info.id);
    context->record.device_numa_node = device->numa_node;
    place_workers(context);
    context->defaults = agree_on_resources(context);
    context_flush_warnings(context);
    return true;
}

bool context_start_workers(Context *context, int threads, Error *error) {
    if (context->workers.pool && pool_threads(context->workers.pool) == threads)
        return true;
    context->record.threads = context->staging.threads = threads;
    if (!stop_workers(context, error))
        return false;
    context->workers.pool = pool_start(threads, error);
    context->worker_cores = context->cores.allowed; // New threads inherit the calling thread's.
    place_workers(context);
    return context->workers.pool != NULL;
}

bool context_set_threads(Context *context, const RunSettings *settings, Error *error) {
    const Cores *cores = &context->cores;
    bool is_first_job = context->record.threads == 0;
    bool wants_more_cores = settings->threads == 0 || settings->threads > cores->count;
    if (is_first_job && wants_more_cores && context->ranks.all.rank == 0)
        cores_hint_if_idle(cores, &context->callbacks);
    return context_start_workers(context, settings->threads ? settings->threads : cores->threads,
                                 error);
}

Resources context_resources(const Context *context, const RunSettings *settings, int ranks) {
    Resources resources = context->defaults;
    resources.ranks = ranks;
    if (settings->threads)
        resources.threads = settings->threads;
    if (settings->host_memory)
        resources.host_bytes = settings->host_memory;
    if (settings->device_memory)
        resources.device_bytes = settings->device_memory;
    return resources;
}

void context_end_startup(Context *context) {
    if (context->record.seconds[PHASE_STARTUP] == 0)
        context_account(context, PHASE_STARTUP, clock_seconds() - context->began, 0);
}

void context_account(Context *context, Phase phase, double seconds, int64_t bytes) {
    context->record.seconds[phase] += seconds;
    context->record.bytes[phase] += bytes;
}

void context_count_chunks(Context *context, CodingDirection direction, CodecSite site,
                          ChunkCount coded) {
    chunk_count_add(&context->record.coded.of[direction][site], coded);
    if (site == SITE_GPU)
        context_account(context, direction == CODING_DECODE ? PHASE_DECODE : PHASE_ENCODE, 0,
                        coded.bytes);
}

void context_flush_warnings(Context *context) {
    if (context->ranks.all.rank == 0)
        warnings_flush(&context->warnings);
}

bool context_gather_warnings(Context *context, Error *error) {
    const Ranks *all = &context->ranks.all;
    Warnings *warnings = &context->warnings;
    const char *pending = warnings->text + warnings->flushed;
    Message lines = {0};
    if (all->rank > 0)
        message_add(&lines, pending, strlen(pending));
    bool ok = message_gather(&lines, all, error);
    for (size_t at = 0; ok && all->rank == 0 && at < lines.size;) {
        const char *line = lines.data + at;
        int length = (int)((const char *)memchr(line, '\n', lines.size - at) - line);
        warnings_add(warnings, "%.*s", length, line);
        at += (size_t)length + 1;
    }
    message_free(&lines);
    context_flush_warnings(context);
    return ok;
}
