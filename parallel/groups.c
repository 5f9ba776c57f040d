#include "parallel/groups.h"

Ranks ranks_of(MPI_Comm comm, const Callbacks *callbacks) {
    Ranks ranks = {.comm = comm, .callbacks = callbacks};
    ranks_check(&ranks, MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN), "starting");
    ranks_check(&ranks, MPI_Comm_rank(comm, &ranks.rank), "starting");
    ranks_check(&ranks, MPI_Comm_size(comm, &ranks.size), "starting");
    return ranks;
}

static Ranks duplicate(MPI_Comm comm, const Callbacks *callbacks) {
    Ranks copy = {.callbacks = callbacks};
    ranks_check(&copy, MPI_Comm_dup(comm, &copy.comm), "starting");
    return ranks_of(copy.comm, callbacks);
}

static Ranks split_by_node(const Ranks *all) {
    MPI_Comm node;
    ranks_check(all, MPI_Comm_split_type(all->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node),
                "finding the ranks of each node");
    return ranks_of(node, all->callbacks);
}

RankGroups rank_groups_make(MPI_Comm comm, const Callbacks *callbacks) {
    Ranks lone = {MPI_COMM_NULL, .size = 1, .one_node = true, .callbacks = callbacks};
    RankGroups groups = {lone, lone, lone};
    if (comm == MPI_COMM_NULL)
        return groups;
    groups.all = duplicate(comm, callbacks);
    groups.self = duplicate(MPI_COMM_SELF, callbacks);
    groups.node = split_by_node(&groups.all);
    groups.node.one_node = groups.self.one_node = true;
    groups.all.one_node = groups.node.size == groups.all.size;
    return groups;
}

void rank_groups_free(RankGroups *groups) {
    Ranks *each[] = {&groups->node, &groups->self, &groups->all};
    for (int i = 0; i < COUNT_OF(each) && each[i]->comm != MPI_COMM_NULL; i++)
        ranks_check(each[i], MPI_Comm_free(&each[i]->comm), "ending");
}
