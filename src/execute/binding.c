#include "src/execute/binding.h"

#include <string.h>

typedef struct {
    const NumaLayout *layout;
    const int *card_numa_nodes;
    int cards;
    Claimant *ranks;
    int rank_count;
} Deal;

// From the nearest of a rank's NUMA nodes to a card. An unbound rank is equally near to all cards,
// and where either place is unknown the distance is the greatest.
static int distance_to_card(const Deal *deal, const Claimant *rank, int card) {
    int to = deal->card_numa_nodes[card], least = UINT8_MAX;
    if (!(deal->layout->nodes & numa_set_of(to)))
        return least;
    for (int from = 0; from < MOST_NUMA_NODES; from++)
        if ((rank->numa_nodes & numa_set_of(from)) && deal->layout->distance[from][to] < least)
            least = deal->layout->distance[from][to];
    return least;
}

// How much nearer to its card a rank would be with this one.
static int gain(const Deal *deal, const Claimant *rank, int card) {
    return distance_to_card(deal, rank, rank->card) - distance_to_card(deal, rank, card);
}

static int load(const Deal *deal, int card) {
    int count = 0;
    for (int i = 0; i < deal->rank_count; i++)
        count += deal->ranks[i].card == card;
    return count;
}

// Moves a rank to a card if that shortens the sum of the distances and keeps the load even. Unless
// the card has fewer ranks than the old one, another rank must take over the old one: either from
// the new card, which makes a trade, or from one that has more ranks than that.
static bool try_move(const Deal *deal, Claimant *rank, int card) {
    int old = rank->card, gained = gain(deal, rank, card);
    if (gained <= 0)
        return false;
    if (load(deal, card) < load(deal, old)) {
        rank->card = card;
        return true;
    }
    for (Claimant *other = deal->ranks; other < deal->ranks + deal->rank_count; other++) {
        if (other->card != old && gained + gain(deal, other, old) > 0 &&
            (other->card == card || load(deal, other->card) > load(deal, card))) {
            other->card = old;
            rank->card = card;
            return true;
        }
    }
    return false;
}

void binding_deal_cards(const NumaLayout *layout, const int *card_numa_nodes, int cards,
                        Claimant *ranks, int rank_count) {
    Deal deal = {layout, card_numa_nodes, cards, ranks, rank_count};
    for (int i = 0; i < rank_count; i++)
        ranks[i].card = i % cards;
    // Each move lowers the sum of the distances, so this ends.
    for (bool improved = true; improved;) {
        improved = false;
        for (int i = 0; i < rank_count; i++)
            for (int card = 0; card < cards; card++)
                improved = try_move(&deal, &ranks[i], card) || improved;
    }
}

cpu_set_t binding_cores(const NumaLayout *layout, const cpu_set_t *allowed, int card_numa_node,
                        const int ranks_at[MOST_NUMA_NODES], int threads) {
    if (!(layout->nodes & numa_set_of(card_numa_node)))
        return *allowed;
    cpu_set_t near;
    CPU_ZERO(&near);
    int ranks = 0;
    for (int reach = 1; reach <= UINT8_MAX; reach++) {
        for (int node = 0; node < MOST_NUMA_NODES; node++) {
            if (layout->distance[card_numa_node][node] == reach) {
                CPU_OR(&near, &near, &layout->cores[node]);
                ranks += ranks_at[node];
            }
        }
        CPU_AND(&near, &near, allowed);
        // A rank's share is rounded to the nearest, as it is for the default number of threads.
        if (ranks > 0 && (2 * CPU_COUNT(&near) + ranks) / (2 * ranks) >= threads)
            return near;
    }
    return *allowed;
}

int binding_memory(NumaSet allowed, int card_numa_node) {
    NumaSet card = numa_set_of(card_numa_node);
    return (allowed & card) && allowed != card ? card_numa_node : NUMA_UNKNOWN;
}

static int count_ranks_on(const DeviceInfo *card, const DeviceInfo *of_node_rank, int ranks) {
    int count = 0;
    for (int rank = 0; rank < ranks; rank++)
        count += strcmp(of_node_rank[rank].id, card->id) == 0;
    return count;
}

Sharing binding_sharing(const DeviceInfo *of_node_rank, int node_ranks, int node_rank) {
    Sharing sharing = {count_ranks_on(&of_node_rank[node_rank], of_node_rank, node_ranks), 0};
    for (int rank = 0; rank < node_ranks; rank++)
        sharing.cards_in_use += count_ranks_on(&of_node_rank[rank], of_node_rank, rank) == 0;
    return sharing;
}

bool binding_leaves_cards_idle(int cards_in_use, int node_ranks, int cards_on_node) {
    return cards_in_use < node_ranks && cards_in_use < cards_on_node;
}
