#include "kernels/compute_mode.h"
#include "src/execute/binding.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_RANKS = 16, MOST_CARDS = 8, UNBOUND = -1 };

// A kind of node. Its NUMA nodes are numbered socket by socket, and its cores node by node.
typedef struct {
    int sockets, numa_nodes_per_socket, cores_per_numa_node;
    int cards, card_numa_nodes[MOST_CARDS];
} Machine;

// These follow the usual wiring of such nodes. EPYC's firmware may split a socket into four.
static const Machine XEON_4 = {2, 1, 20, 4, {0, 0, 1, 1}};
static const Machine XEON_8 = {2, 1, 56, 8, {0, 0, 0, 0, 1, 1, 1, 1}};
static const Machine ONE_EPYC_4 = {1, 4, 16, 4, {3, 2, 1, 0}};
static const Machine TWO_EPYC_4 = {2, 4, 6, 4, {3, 1, 7, 5}};
static const Machine TWO_EPYC_8 = {2, 4, 16, 8, {3, 3, 1, 1, 7, 7, 5, 5}};
static const Machine GRACE_4 = {4, 1, 72, 4, {0, 1, 2, 3}};
static const Machine LOPSIDED_4 = {2, 1, 16, 4, {0, 0, 0, 0}};
static const Machine VIRTUAL_4 = {
    2, 1, 16, 4, {NUMA_UNKNOWN, NUMA_UNKNOWN, NUMA_UNKNOWN, NUMA_UNKNOWN}};
static const Machine *const BALANCED[] = {&XEON_4,     &XEON_8,     &ONE_EPYC_4,
                                          &TWO_EPYC_4, &TWO_EPYC_8, &GRACE_4};

static cpu_set_t core_range(int first, int count) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (int core = first; core < first + count; core++)
        CPU_SET(core, &cores);
    return cores;
}

static int socket_of(const Machine *machine, int numa_node) {
    return numa_node / machine->numa_nodes_per_socket;
}

static NumaLayout layout_of(const Machine *machine) {
    NumaLayout layout = {0};
    int count = machine->sockets * machine->numa_nodes_per_socket;
    for (int from = 0; from < count; from++) {
        layout.nodes |= numa_set_of(from);
        layout.cores[from] =
            core_range(from * machine->cores_per_numa_node, machine->cores_per_numa_node);
        for (int to = 0; to < count; to++)
            layout.distance[from][to] =
                socket_of(machine, from) == socket_of(machine, to) ? 12 : 32;
        layout.distance[from][from] = 10;
    }
    return layout;
}

// Deals a machine's cards to ranks that are each bound to one NUMA node, or UNBOUND.
static void deal(const Machine *machine, const int *bound_to, int count, Claimant *ranks) {
    NumaLayout layout = layout_of(machine);
    for (int i = 0; i < count; i++)
        ranks[i].numa_nodes = bound_to[i] == UNBOUND ? layout.nodes : numa_set_of(bound_to[i]);
    binding_deal_cards(&layout, machine->card_numa_nodes, machine->cards, ranks, count);
    int load[MOST_CARDS] = {0};
    for (int i = 0; i < count; i++)
        load[ranks[i].card]++;
    for (int card = 0; card < machine->cards; card++)
        assert_in_range(load[card], count / machine->cards,
                        (count + machine->cards - 1) / machine->cards);
}

// mpirun deals ranks to the sockets in turn, and srun fills one socket first.
static void ranks_get_cards_on_their_own_socket(void **state) {
    (void)state;
    for (int kind = 0; kind < COUNT_OF(BALANCED); kind++) {
        const Machine *machine = BALANCED[kind];
        for (int count = 1; count <= MOST_RANKS; count++) {
            for (int in_turn = count % machine->cards != 0; in_turn <= 1; in_turn++) {
                int bound_to[MOST_RANKS];
                Claimant ranks[MOST_RANKS];
                for (int i = 0; i < count; i++)
                    bound_to[i] = machine->numa_nodes_per_socket *
                                  (in_turn ? i % machine->sockets : i * machine->sockets / count);
                deal(machine, bound_to, count, ranks);
                for (int i = 0; i < count; i++)
                    assert_int_equal(socket_of(machine, machine->card_numa_nodes[ranks[i].card]),
                                     socket_of(machine, bound_to[i]));
            }
        }
    }
}

static void check_deal(const Machine *machine, int count, const int *bound_to,
                       const int *expected_numa_nodes) {
    Claimant ranks[MOST_RANKS];
    deal(machine, bound_to, count, ranks);
    for (int i = 0; i < count; i++)
        assert_int_equal(machine->card_numa_nodes[ranks[i].card], expected_numa_nodes[i]);
}

static void ranks_get_cards_on_their_own_numa_node(void **state) {
    (void)state;
    const int in_order[] = {0, 1, 2, 3}, beside_cards[] = {1, 3, 5, 7, 1, 3, 5, 7};
    check_deal(&ONE_EPYC_4, 4, in_order, in_order);
    check_deal(&TWO_EPYC_4, 4, beside_cards, beside_cards);
    check_deal(&TWO_EPYC_8, 8, beside_cards, beside_cards);
    check_deal(&XEON_8, 1, (const int[]){1}, (const int[]){1});
    check_deal(&XEON_4, 4, (const int[]){1, 1, UNBOUND, UNBOUND}, (const int[]){1, 1, 0, 0});
}

static void cards_go_in_turn_where_nothing_is_gained(void **state) {
    (void)state;
    const int unbound[] = {UNBOUND, UNBOUND, UNBOUND, UNBOUND, UNBOUND, UNBOUND};
    const int in_turn[] = {0, 1, 0, 1, 0, 1}, crowded[] = {1, 1, 1, 1};
    const struct {
        const Machine *machine;
        const int *bound_to;
        int count;
    } cases[] = {{&XEON_4, unbound, 6},
                 {&TWO_EPYC_8, unbound, 6},
                 {&LOPSIDED_4, in_turn, 6},
                 {&VIRTUAL_4, in_turn, 6},
                 {&XEON_4, crowded, 4}};
    for (int number = 0; number < COUNT_OF(cases); number++) {
        Claimant ranks[MOST_RANKS];
        deal(cases[number].machine, cases[number].bound_to, cases[number].count, ranks);
        for (int i = 0; i < cases[number].count; i++)
            assert_int_equal(ranks[i].card, i % cases[number].machine->cards);
    }
}

// Checks the cores of the last of `ranks` unbound ranks, each with this many threads.
static void check_cores(const Machine *machine, int ranks, int threads, int first, int count) {
    NumaLayout layout = layout_of(machine);
    int ranks_at[MOST_NUMA_NODES] = {0}, numa_node = NUMA_UNKNOWN;
    for (int rank = 0; rank < ranks; rank++) {
        numa_node = machine->card_numa_nodes[rank % machine->cards];
        if (numa_node != NUMA_UNKNOWN)
            ranks_at[numa_node]++;
    }
    cpu_set_t all = core_range(0, machine->sockets * machine->numa_nodes_per_socket *
                                      machine->cores_per_numa_node);
    cpu_set_t found = binding_cores(&layout, &all, numa_node, ranks_at, threads);
    cpu_set_t expected = core_range(first, count);
    assert_true(CPU_EQUAL(&found, &expected));
}

static void unbound_ranks_stay_near_their_cards(void **state) {
    (void)state;
    check_cores(&XEON_4, 4, 10, 20, 20);
    check_cores(&XEON_8, 8, 14, 56, 56);
    check_cores(&ONE_EPYC_4, 4, 16, 0, 16);
    check_cores(&GRACE_4, 4, 72, 216, 72);
    check_cores(&XEON_4, 6, 5, 0, 20);
    check_cores(&XEON_4, 12, 3, 20, 20);
    check_cores(&XEON_8, 1, 8, 0, 56);
    // The card's own NUMA node is too small for its ranks, so they get its socket.
    check_cores(&TWO_EPYC_4, 4, 12, 24, 24);
    check_cores(&TWO_EPYC_8, 8, 16, 64, 64);
}

static void no_rank_loses_cores_that_it_needs(void **state) {
    (void)state;
    check_cores(&XEON_8, 1, 112, 0, 112);
    check_cores(&XEON_8, 4, 28, 0, 112);
    check_cores(&XEON_4, 4, 64, 0, 40);
    check_cores(&LOPSIDED_4, 4, 8, 0, 32);
    check_cores(&VIRTUAL_4, 4, 8, 0, 32);

    // A rank that the launcher has bound far from its card stays there.
    NumaLayout layout = layout_of(&XEON_4);
    const int ranks_at[MOST_NUMA_NODES] = {1};
    cpu_set_t far = core_range(24, 4), found = binding_cores(&layout, &far, 0, ranks_at, 1);
    assert_true(CPU_EQUAL(&found, &far));
    found = binding_cores(&(NumaLayout){0}, &far, 0, ranks_at, 1);
    assert_true(CPU_EQUAL(&found, &far));
}

static void memory_follows_the_card_only_for_a_rank_with_a_choice(void **state) {
    (void)state;
    assert_int_equal(binding_memory(0x3, 1), 1);
    assert_int_equal(binding_memory(0x2, 1), NUMA_UNKNOWN);
    assert_int_equal(binding_memory(0x1, 1), NUMA_UNKNOWN);
    assert_int_equal(binding_memory(0x3, NUMA_UNKNOWN), NUMA_UNKNOWN);
    assert_int_equal(binding_memory(0, 1), NUMA_UNKNOWN);
}

static void a_restrictive_compute_mode_is_named(void **state) {
    (void)state;
    assert_non_null(
        strstr(compute_mode_obstacle(COMPUTE_MODE_EXCLUSIVE_PROCESS), "exclusive mode"));
    assert_non_null(strstr(compute_mode_obstacle(COMPUTE_MODE_PROHIBITED), "prohibited"));
    assert_null(compute_mode_obstacle(0));
}

// The cards that a node's ranks end up on, in a container that hides the NUMA layout.
static void bind_node(int node, int ranks, int cards, DeviceInfo *bound) {
    const int numa_nodes[MOST_CARDS] = {0};
    Claimant claimants[MOST_RANKS] = {0};
    binding_deal_cards(&(NumaLayout){0}, numa_nodes, cards, claimants, ranks);
    for (int rank = 0; rank < ranks; rank++)
        snprintf(bound[rank].id, sizeof bound[rank].id, "GPU-%d-%d", node, claimants[rank].card);
}

static void check_node(int node, int ranks, int cards) {
    DeviceInfo bound[MOST_RANKS];
    bind_node(node, ranks, cards, bound);
    for (int rank = 0; rank < ranks; rank++) {
        Sharing sharing = binding_sharing(bound, ranks, rank);
        assert_int_equal(sharing.cards_in_use, ranks < cards ? ranks : cards);
        assert_in_range(sharing.sharers, ranks / cards, (ranks + cards - 1) / cards);
        assert_false(binding_leaves_cards_idle(sharing.cards_in_use, ranks, cards));
    }
}

static void ranks_spread_evenly_on_every_node(void **state) {
    (void)state;
    const int cards_of_node[] = {1, 2, 3, 4, 8};
    for (int node = 0; node < COUNT_OF(cards_of_node); node++) {
        for (int ranks = 1; ranks <= MOST_RANKS; ranks++)
            check_node(node, ranks, cards_of_node[node]);
    }
}

static void crowding_one_card_of_four_is_noticed(void **state) {
    (void)state;
    DeviceInfo bound[4];
    bind_node(0, 4, 1, bound);
    Sharing sharing = binding_sharing(bound, 4, 2);
    assert_int_equal(sharing.sharers, 4);
    assert_true(binding_leaves_cards_idle(sharing.cards_in_use, 4, 4));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_spread_evenly_on_every_node),
        cmocka_unit_test(ranks_get_cards_on_their_own_socket),
        cmocka_unit_test(ranks_get_cards_on_their_own_numa_node),
        cmocka_unit_test(cards_go_in_turn_where_nothing_is_gained),
        cmocka_unit_test(unbound_ranks_stay_near_their_cards),
        cmocka_unit_test(no_rank_loses_cores_that_it_needs),
        cmocka_unit_test(memory_follows_the_card_only_for_a_rank_with_a_choice),
        cmocka_unit_test(a_restrictive_compute_mode_is_named),
        cmocka_unit_test(crowding_one_card_of_four_is_noticed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
