#include "src/execute/device.h"

#include "src/execute/machine.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A card whose place CUDA cannot tell is still good to use.
static int numa_node_of_card(int card) {
    PciAddress address;
    bool is_located = backend_cuda()->locate(card, &address, &(Error){0});
    return is_located ? numa_node_of_device("/sys", address.text) : NUMA_UNKNOWN;
}

static bool choose_card(Device *device, int visible) {
    int *numa_nodes = memory_new((size_t)visible, sizeof *numa_nodes, &device->search_error);
    if (!numa_nodes)
        return false;
    for (int card = 0; card < visible; card++)
        numa_nodes[card] = numa_node_of_card(card);
    binding_deal_cards(device->numa, numa_nodes, visible, device->claimants,
                       device->claimant_count);
    device->number = device->claimants[device->own_claim].card;
    device->numa_node = numa_nodes[device->number];
    free(numa_nodes);
    return true;
}

static bool find_gpu(Device *device) {
    const Backend *cuda = backend_cuda();
    int visible = cuda->count_devices(&device->search_error);
    if (visible <= 0 || !choose_card(device, visible) ||
        !cuda->describe(device->number, &device->info, &device->search_error))
        return false;
    device->visible = visible;
    return true;
}

static void *start_cuda(void *argument) {
    Device *device = argument;
    bool found = find_gpu(device);
    (void)sem_post(&device->searched); // Fails only on overflow.
    if (found)
        (void)backend_cuda()->select(device->number, &device->prepare_error);
    atomic_store(&device->is_prepared, true);
    return NULL;
}

// Collective. The thread that starts CUDA may not call MPI, so it is told beforehand where the
// ranks that compete for the same cards run. It can then deal the cards without waiting for them.
static bool find_claimants(Device *device, const Ranks *node, const Cores *cores, Error *error) {
    struct {
        uint64_t gpu_view;
        NumaSet numa_nodes;
    } own = {machine_gpu_view(), cores_numa_nodes(cores)}, *all;
    all = memory_new((size_t)node->size, sizeof *all, error);
    device->claimants = memory_new((size_t)node->size, sizeof *device->claimants, error);
    if (!ranks_agree(node, all && device->claimants, error)) {
        free(all);
        return false;
    }
    ranks_exchange(node, &own, sizeof own, all, "comparing the ranks' cores");
    for (int rank = 0; rank < node->size; rank++) {
        if (rank == node->rank)
            device->own_claim = device->claimant_count;
        if (all[rank].gpu_view == own.gpu_view)
            device->claimants[device->claimant_count++].numa_nodes = all[rank].numa_nodes;
    }
    free(all);
    return true;
}

bool device_start(Device *device, BackendChoice choice, const RankGroups *ranks, const Cores *cores,
                  Error *error) {
    *device =
        (Device){.choice = choice, .numa = &cores->numa, .sharers = 1, .numa_node = NUMA_UNKNOWN};
    if (choice == BACKEND_CPU)
        return true;
    if (!find_claimants(device, &ranks->node, cores, error))
        return false;
    if (!backend_cuda()) {
        error_set(&device->search_error, STATUS_FAILED, "this volproc was built without CUDA");
        return true;
    }
    int code = sem_init(&device->searched, 0, 0) == 0
                   ? pthread_create(&device->thread, NULL, start_cuda, device)
                   : errno;
    device->thread_runs = code == 0;
    return code == 0 || error_fail(error,
                                   "cannot start a thread for CUDA: %s; run fewer ranks on "
                                   "a node, or raise `ulimit -u`",
                                   strerror(code));
}

static bool use_cpu(Device *device, const Ranks *all, Error *error) {
    device->number = 0;
    device->numa_node = NUMA_UNKNOWN;
    const Backend *backend = machine_simulates_gpu() ? backend_simulated() : backend_cpu();
    if (!ranks_agree(all, backend->describe(0, &device->info, error), error))
        return false;
    device->backend = backend;
    return true;
}

// Collective. Learns which ranks of the node share which cards.
static bool use_cuda(Device *device, const RankGroups *ranks, Warnings *warnings, Error *error) {
    const Ranks *node = &ranks->node;
    DeviceInfo *cards = memory_new((size_t)node->size, sizeof *cards, error);
    if (!ranks_agree(&ranks->all, cards != NULL, error)) {
        free(cards);
        return false;
    }
    ranks_exchange(node, &device->info, sizeof *cards, cards, "comparing GPUs");
    Sharing sharing = binding_sharing(cards, node->size, node->rank);
    free(cards);

    if (numa_set_of(device->numa_node))
        device->ranks_at[device->numa_node] = 1;
    if (node->size > 1)
        ranks_check(node,
                    MPI_Allreduce(MPI_IN_PLACE, device->ranks_at, MOST_NUMA_NODES, MPI_INT, MPI_SUM,
                                  node->comm),
                    "comparing GPUs");

    int on_node = machine_gpus();
    if (binding_leaves_cards_idle(sharing.cards_in_use, node->size, on_node))
        warnings_add(warnings,
                     "%d ranks on a node share %d of its %d GPUs; to use the rest, unset "
                     "CUDA_VISIBLE_DEVICES or ask for one GPU a rank (--gpus-per-task=1)",
                     node->size, sharing.cards_in_use, on_node);
    device->sharers = sharing.sharers;
    device->backend = backend_cuda();
    return true;
}

// Collective. Says who has no GPU, and why.
static void explain_lack(Device *device, const Ranks *all, int with_gpu, Error *lack) {
    *lack = device->search_error;
    (void)ranks_agree(all, device->visible > 0, lack);
    if (with_gpu == 0)
        error_prefix(lack, "no GPU was found: ");
    else
        error_prefix(lack,
                     "only %d of %d ranks found a GPU, and back ends are never mixed: ", with_gpu,
                     all->size);
}

bool device_choose(Device *device, const RankGroups *ranks, Warnings *warnings, Error *error) {
    if (device->backend)
        return true;
    if (device->choice == BACKEND_CPU)
        return use_cpu(device, &ranks->all, error);
    if (device->thread_runs) {
        (void)TEMP_FAILURE_RETRY(sem_wait(&device->searched)); // Only a signal can make it fail.
        (void)sem_post(&device->searched);                     // A later call must not wait.
    }

    int64_t with_gpu = device->visible > 0;
    ranks_combine(&ranks->all, &with_gpu, 1, MPI_SUM, "counting GPUs");
    if (with_gpu == ranks->all.size)
        return use_cuda(device, ranks, warnings, error);

    Error lack;
    explain_lack(device, &ranks->all, (int)with_gpu, &lack);
    if (device->choice == BACKEND_CUDA)
        return error_refuse(error,
                            "run.backend is \"cuda\", but %s. Give every rank a GPU, or set "
                            "run.backend = \"cpu\"",
                            lack.message);
    warnings_add(warnings, "running on the CPU, since %s", lack.message);
    return use_cpu(device, &ranks->all, error);
}

static void join_thread(Device *device) {
    if (!device->thread_runs)
        return;
    (void)pthread_join(device->thread, NULL); // It is joinable, and joined once.
    (void)sem_destroy(&device->searched);
    device->thread_runs = false;
}

bool device_is_starting(const Device *device) {
    return device->thread_runs && !atomic_load(&device->is_prepared);
}

bool device_await(Device *device, Error *error) {
    if (device->is_current)
        return true;
    if (device->backend == backend_cuda()) {
        join_thread(device);
        if (device->prepare_error.status != STATUS_DONE)
            return error_fail(error, "%s", device->prepare_error.message);
    }
    device->is_current = device->backend->select(device->number, error);
    return device->is_current;
}

void device_end(Device *device) {
    join_thread(device);
    free(device->claimants);
}
