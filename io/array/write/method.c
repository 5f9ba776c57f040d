#include "io/array/write/method.h"

// Below this, setting up a mapping costs more than it saves.
enum { LEAST_MAPPED_BYTES = 4 << 20 };

static bool nodes_may_clash(const Situation *situation) {
    return !situation->one_node && situation->disk != DISK_PARALLEL;
}

// Filters under collective H5Dwrite() take one core, and no journal knows the chunks that it
// places. On NFS, Open MPI locks the whole file for each run of bytes and ignores a lock that
// fails, so our own range locks are better. That goes for a disk that is local to the first rank
// too, since the other nodes then reach it through NFS.
static bool suits_collective(const Situation *situation) {
    const Storage *storage = situation->storage;
    if (storage->compression != COMPRESSION_NONE || storage->shuffle)
        return false;
    if (storage->chunked)
        return situation->io == IO_COLLECTIVE && !situation->continued;
    return situation->io == IO_COLLECTIVE ||
           (situation->io == IO_AUTO && !situation->one_node && situation->disk == DISK_OTHER);
}

static bool suits_mapping(const Situation *situation) {
    return situation->one_node && situation->disk == DISK_IN_PLACE &&
           situation->bytes >= LEAST_MAPPED_BYTES;
}

Method method_choose(const Situation *situation) {
    if (suits_collective(situation))
        return METHOD_COLLECTIVE;
    // To append to one file, ranks share a counter in memory.
    if (situation->storage->chunked && (!situation->one_node || situation->io == IO_COLLECTIVE))
        return METHOD_SPOOLED;
    if (nodes_may_clash(situation))
        return METHOD_LOCKED;
    return suits_mapping(situation) ? METHOD_MAPPED : METHOD_WRITTEN;
}
