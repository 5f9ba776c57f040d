#include "io/array/write/spread/shards.h"

#include "core/memory.h"
#include "io/array/write/spread/grid.h"
#include "io/array/write/target.h"
#include "io/file/file.h"
#include "io/file/file_error.h"
#include "io/resume/partial_files.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

// This many files stay open between appends. A file's number decides which seat it takes, so the
// count is a prime: the numbers of a block's files often lie a power of two apart.
enum { SEATS = 31 };

typedef enum { OWNER_UNKNOWN, OWNER_THIS_RANK, OWNER_OTHER } ShardOwner;

typedef struct {
    ShardOwner owner;
    int64_t end; // Where this rank's next chunk goes.
} ShardState;

// Its seat is one of its users, and the last user to leave closes it.
typedef struct {
    int64_t number;
    Path path;
    BatchTarget target;
    atomic_int users;
} OpenShard;

typedef struct {
    pthread_mutex_t lock; // Also guards the states of all files that take this seat.
    OpenShard *open;
} ShardSeat;

struct Shards {
    const PartialArray *array;
    int64_t spool; // This rank's spool counts as one more file, after the shards.
    ShardSeat seats[SEATS];
    ShardState states[];
};

Shards *shards_new(const PartialArray *array, Error *error) {
    int64_t count = grid_file_count(&array->file.array);
    Shards *shards =
        memory_new(1, sizeof *shards + (size_t)(count + 1) * sizeof(ShardState), error);
    if (!shards)
        return NULL;
    shards->array = array;
    shards->spool = count;
    for (int i = 0; i < SEATS; i++)
        shards->seats[i].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return shards;
}

// Accepts NULL.
static bool leave(OpenShard *shard, Error *error) {
    if (!shard || atomic_fetch_sub(&shard->users, 1) > 1)
        return true;
    const BatchTarget *target = &shard->target;
    if (target->mapping)
        mapping_leave(target->mapping, 1);
    huge_close(target->huge);
    bool closed = file_close(target->file.descriptor, true, shard->path.text, error);
    free(shard);
    return closed;
}

// Opens a file for the first time in this run, and finds out whose it is. A shard that an earlier
// run began is nobody's, unless there is only one rank.
static int take_file(Shards *shards, int64_t number, const Path *path, Error *error) {
    const PartialArray *array = shards->array;
    ShardState *state = &shards->states[number];
    bool is_spool = number == shards->spool, competes = !is_spool && array->file.ranks->size > 1;
    int descriptor = is_spool ? file_open(path->text, O_RDWR | O_CREAT, error)
                              : grid_file_create(array, path, O_RDWR | (competes ? O_EXCL : 0));
    int64_t size = descriptor >= 0 ? lseek(descriptor, 0, SEEK_END) : -1;
    if (size >= 0) {
        *state = (ShardState){OWNER_THIS_RANK, max_i64(size, is_spool ? 0 : array->setup.offset)};
        return descriptor;
    }
    if (competes && errno == EEXIST)
        state->owner = OWNER_OTHER;
    else
        (void)file_error_write(path->text, errno, error);
    (void)file_close(descriptor, false, path->text, error);
    return -1;
}

static int open_again(const Path *path, Error *error) {
    int descriptor = open(path->text, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        (void)file_error_write(path->text, errno, error);
    return descriptor;
}

static bool prepare_target(const Shards *shards, OpenShard *shard, Error *error) {
    const ArraySpec *spec = &shards->array->file.array;
    BatchTarget *target = &shard->target;
    int descriptor = target->file.descriptor;
    int64_t start = shards->states[shard->number].end, end = start;
    target->method = shards->array->setup.method;
    if (target->method == WRITE_UNCACHED) {
        target->file.alignment = uncached_alignment(descriptor);
        target->method = target->file.alignment.page > 0 ? WRITE_UNCACHED : WRITE_PLAIN;
    } else if (target->method == WRITE_MAPPED) {
        Encoding encoding = array_encoding(spec);
        bool is_spool = shard->number == shards->spool;
        int64_t chunks = is_spool ? array_chunk_count(spec) : grid_chunks_a_file(spec);
        end += min_i64(MOST_MAPPED_BYTES, chunks * encoding_bound(&encoding));
        target->huge = huge_open(descriptor, end);
    }
    target->mapping = mapping_open(descriptor, start, end, 1, error);
    return target->mapping != NULL;
}

// Gives NULL after a failure, and also where the shard turns out to be another rank's.
static OpenShard *open_shard(Shards *shards, int64_t number, Error *error) {
    const PartialArray *array = shards->array;
    OpenShard *shard = memory_new(1, sizeof *shard, error);
    if (!shard)
        return NULL;
    shard->number = number;
    shard->path = number == shards->spool ? partial_spool(array->stem.text, array->file.ranks->rank)
                                          : grid_file_path(array, number);
    atomic_init(&shard->users, 1);
    int descriptor = shards->states[number].owner == OWNER_UNKNOWN
                         ? take_file(shards, number, &shard->path, error)
                         : open_again(&shard->path, error);
    shard->target.file = (UncachedFile){descriptor, .path = shard->path.text};
    if (descriptor >= 0 && prepare_target(shards, shard, error))
        return shard;
    (void)leave(shard, error);
    return NULL;
}

// Room for a batch in an open file. Whoever made it must leave both files.
typedef struct {
    OpenShard *shard; // NULL if no room was made.
    int64_t offset;
    bool is_others;
    OpenShard *unseated; // The file that had to give up its seat, or NULL.
} ShardRoom;

static ShardRoom make_room(Shards *shards, int64_t number, int64_t bytes, Error *error) {
    ShardSeat *seat = &shards->seats[number % SEATS];
    ShardState *state = &shards->states[number];
    ShardRoom room = {0};
    pthread_mutex_lock(&seat->lock);
    if (seat->open && seat->open->number == number) {
        room.shard = seat->open;
    } else if (state->owner != OWNER_OTHER && (room.shard = open_shard(shards, number, error))) {
        room.unseated = seat->open;
        seat->open = room.shard;
    }
    if (room.shard) {
        atomic_fetch_add(&room.shard->users, 1);
        room.offset = state->end;
        state->end += bytes;
    }
    room.is_others = state->owner == OWNER_OTHER;
    pthread_mutex_unlock(&seat->lock);
    return room;
}

bool shards_append(Shards *shards, int64_t number, const EncodedBatch *batch, int64_t *home,
                   int64_t *offset, Error *error) {
    ShardRoom room = make_room(shards, number, batch->bytes, error);
    *home = room.is_others ? shards->array->file.ranks->rank + 1 : 0;
    if (room.is_others)
        room = make_room(shards, shards->spool, batch->bytes, error);
    *offset = room.offset;
    bool ok = leave(room.unseated, error) && room.shard &&
              target_store(&room.shard->target, batch, room.offset, error);
    return leave(room.shard, error) && ok;
}

bool shards_close_files(Shards *shards, Error *error) {
    bool ok = true;
    for (int i = 0; shards && i < SEATS; i++) {
        ok = leave(shards->seats[i].open, error) && ok;
        shards->seats[i].open = NULL;
    }
    return ok;
}

void shards_free(Shards *shards) {
    Error ignored = {0}; // Files are still open only after a failure, which has its own error.
    (void)shards_close_files(shards, &ignored);
    free(shards);
}
