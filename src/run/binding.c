#include "src/run/binding.h"

#include <string.h>

int binding_device(int node_rank, int visible_devices) {
    return node_rank % visible_devices;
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
