#include "src/run/binding.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

enum { MOST_RANKS = 16 };

// The cards that a node's ranks end up on. With `isolated`, the launcher shows each rank one card.
static void bind_node(int node, int ranks, int cards, bool isolated, DeviceInfo *bound) {
    for (int rank = 0; rank < ranks; rank++) {
        int first_visible = isolated ? rank % cards : 0;
        int card = first_visible + binding_device(rank, isolated ? 1 : cards);
        snprintf(bound[rank].id, sizeof bound[rank].id, "GPU-%d-%d", node, card);
    }
}

static void check_node(int node, int ranks, int cards, bool isolated) {
    DeviceInfo bound[MOST_RANKS];
    bind_node(node, ranks, cards, isolated, bound);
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
        for (int ranks = 1; ranks <= MOST_RANKS; ranks++) {
            check_node(node, ranks, cards_of_node[node], false);
            check_node(node, ranks, cards_of_node[node], true);
        }
    }
}

static void devices_go_by_node_rank(void **state) {
    (void)state;
    const int expected[] = {0, 1, 2, 3, 0, 1};
    for (int rank = 0; rank < COUNT_OF(expected); rank++) {
        assert_int_equal(binding_device(rank, 4), expected[rank]);
        assert_int_equal(binding_device(rank, 1), 0);
    }
}

static void crowding_one_card_of_four_is_noticed(void **state) {
    (void)state;
    DeviceInfo bound[4];
    bind_node(0, 4, 1, false, bound);
    Sharing sharing = binding_sharing(bound, 4, 2);
    assert_int_equal(sharing.sharers, 4);
    assert_true(binding_leaves_cards_idle(sharing.cards_in_use, 4, 4));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(ranks_spread_evenly_on_every_node),
                                       cmocka_unit_test(devices_go_by_node_rank),
                                       cmocka_unit_test(crowding_one_card_of_four_is_noticed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
