#include "io/array/write/method.h"

// Below this, setting up a mapping costs more than it saves.
enum { LEAST_MAPPED_BYTES = 4 << 20 };

// A block reaches enough smaller shards than this to keep the cores busy with pwrite().
enum { LEAST_MAPPED_SHARD_BYTES = 16 << 20 };

static bool nodes_may_clash(const WriteConditions *conditions) {
    return !conditions->one_node && conditions->disk != DISK_PARALLEL;
}

// No journal knows where a library places chunks, so it cannot continue what was appended.
//
// Unasked, it is chosen only for a file system that we do not know. On NFS, Open MPI locks the
// whole file for each run of bytes and ignores a lock that fails, so our own range locks are
// better. That goes for a disk that is local to rank 0 too, since the other nodes then reach it
// through NFS.
static bool prefers_collective(const WriteConditions *conditions) {
    if (conditions->chunked)
        return conditions->io == IO_COLLECTIVE && !conditions->continued;
    return conditions->io == IO_COLLECTIVE ||
           (conditions->io == IO_AUTO && !conditions->one_node && conditions->disk == DISK_OTHER);
}

static bool suits_mapping(const WriteConditions *conditions) {
    return conditions->one_node && conditions->disk == DISK_IN_PLACE &&
           conditions->bytes >= LEAST_MAPPED_BYTES;
}

WriteMethod write_method_choose(const WriteConditions *conditions) {
    if (conditions->may_be_collective && prefers_collective(conditions))
        return WRITE_COLLECTIVE;
    if (conditions->chunked && (nodes_may_clash(conditions) || conditions->io == IO_COLLECTIVE))
        return WRITE_SPOOLED;
    // Ranks on one node simply share a counter in memory of where the file ends.
    if (conditions->chunked && !conditions->one_node)
        return WRITE_EXTENTS;
    if (nodes_may_clash(conditions))
        return WRITE_LOCKED;
    return suits_mapping(conditions) ? WRITE_MAPPED : WRITE_PLAIN;
}

WriteMethod write_method_for_many_files(const WriteConditions *conditions, bool sharded) {
    if (!conditions->chunked)
        return nodes_may_clash(conditions) ? WRITE_LOCKED : WRITE_PLAIN;
    bool is_large = sharded && conditions->bytes >= LEAST_MAPPED_SHARD_BYTES;
    return is_large && suits_mapping(conditions) ? WRITE_MAPPED : WRITE_PLAIN;
}
