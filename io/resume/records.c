#include "io/resume/records.h"

#include "core/memory.h"
#include "io/resume/words.h"

#include <stdlib.h>

static const char MAGIC[] = "VPJOURN\n";

enum { KIND_BOX = 1, KIND_CHUNK = 2 };
// A box record has its kind, starts, counts, two counts of losses and a checksum. A chunk record
// has its kind, the four numbers of a ChunkPlace and a checksum.
enum { HEADER_BYTES = 3 * WORD, BOX_BYTES = (4 + 2 * AXES) * WORD, CHUNK_BYTES = 6 * WORD };

static void append(JournalRecord *record, int64_t value) {
    word_put(record->bytes + record->size, 0, (uint64_t)value);
    record->size += WORD;
}

// Ends a record with its checksum, which starts from the identity so that it fits no other journal.
static JournalRecord seal(JournalRecord *record, const JournalKey *key) {
    append(record, (int64_t)hash_add(key->identity, record->bytes, record->size));
    return *record;
}

JournalRecord records_header(const JournalKey *key) {
    JournalRecord record = {.size = WORD};
    memcpy(record.bytes, MAGIC, WORD);
    append(&record, PIECES_FORMAT);
    append(&record, (int64_t)key->identity);
    return record;
}

JournalRecord records_box(const JournalKey *key, const Box *box, const Losses *losses) {
    JournalRecord record = {0};
    append(&record, KIND_BOX);
    for (int axis = 0; axis < AXES; axis++)
        append(&record, box->start[axis]);
    for (int axis = 0; axis < AXES; axis++)
        append(&record, box->count[axis]);
    append(&record, losses->saturated);
    append(&record, losses->non_finite);
    return seal(&record, key);
}

JournalRecord records_chunk(const JournalKey *key, const ChunkPlace *place) {
    JournalRecord record = {0};
    append(&record, KIND_CHUNK);
    append(&record, place->number);
    append(&record, place->home);
    append(&record, place->offset);
    append(&record, place->bytes);
    return seal(&record, key);
}

// The size of the record at `bytes`, or 0 if there is no whole one.
static size_t measure_record(const JournalKey *key, const char *bytes, size_t left) {
    uint64_t kind = left >= WORD ? word_get(bytes, 0) : 0;
    size_t size = kind == KIND_BOX ? BOX_BYTES : CHUNK_BYTES;
    if ((kind != KIND_BOX && kind != KIND_CHUNK) || size > left)
        return 0;
    uint64_t checksum = word_get(bytes + size - WORD, 0);
    return checksum == hash_add(key->identity, bytes, size - WORD) ? size : 0;
}

static bool read_bounded(const char *record, int index, int64_t least, int64_t most,
                         int64_t *value) {
    *value = (int64_t)word_get(record, (size_t)index);
    return least <= *value && *value <= most;
}

static bool read_box(const JournalKey *key, const char *record, const StoredWork *so_far, Box *box,
                     Losses *losses) {
    for (int axis = 0; axis < AXES; axis++) {
        int64_t length = key->whole.count[axis];
        if (!read_bounded(record, 1 + axis, 0, length, &box->start[axis]) ||
            !read_bounded(record, 1 + AXES + axis, 1, length - box->start[axis], &box->count[axis]))
            return false;
    }
    return box_voxels(box) <= box_voxels(&key->whole) - so_far->voxels &&
           read_bounded(record, 1 + 2 * AXES, 0, INT64_MAX - so_far->losses.saturated,
                        &losses->saturated) &&
           read_bounded(record, 2 + 2 * AXES, 0, INT64_MAX - so_far->losses.non_finite,
                        &losses->non_finite);
}

// A rank stores chunks in NAME.partial or in its own spool. The limits keep sums from overflowing.
static bool read_chunk(const JournalKey *key, const char *record, ChunkPlace *place) {
    return read_bounded(record, 1, 0, key->chunk_count - 1, &place->number) &&
           read_bounded(record, 2, 0, key->rank + 1, &place->home) &&
           read_bounded(record, 3, 0, INT64_MAX / 2, &place->offset) &&
           read_bounded(record, 4, 1, UINT32_MAX, &place->bytes);
}

static bool add_box(StoredWork *work, const Box *box, const Losses *losses, Error *error) {
    Box *boxes =
        memory_grow(work->boxes, work->box_count, &work->box_capacity, sizeof *boxes, error);
    if (!boxes)
        return false;
    work->boxes = boxes;
    boxes[work->box_count++] = *box;
    work->voxels += box_voxels(box);
    work->losses.saturated += losses->saturated;
    work->losses.non_finite += losses->non_finite;
    return true;
}

static bool add_chunk(StoredWork *work, const ChunkPlace *place, Error *error) {
    ChunkPlace *chunks =
        memory_grow(work->chunks, work->chunk_count, &work->chunk_capacity, sizeof *chunks, error);
    if (!chunks)
        return false;
    work->chunks = chunks;
    chunks[work->chunk_count++] = *place;
    return true;
}

// Leaves `taken` at 0 where the journal ends.
static bool take_record(const JournalKey *key, const char *record, size_t left, StoredWork *work,
                        size_t *taken, Error *error) {
    Box box;
    Losses losses;
    ChunkPlace place;
    *taken = measure_record(key, record, left);
    if (*taken == BOX_BYTES && read_box(key, record, work, &box, &losses))
        return add_box(work, &box, &losses, error);
    if (*taken == CHUNK_BYTES && read_chunk(key, record, &place))
        return add_chunk(work, &place, error);
    *taken = 0;
    return true;
}

bool records_parse(const JournalKey *key, const void *bytes, size_t size, StoredWork *work,
                   size_t *valid, Error *error) {
    *valid = 0;
    work->journal_bytes += size;
    if (size < HEADER_BYTES || memcmp(bytes, records_header(key).bytes, HEADER_BYTES) != 0)
        return true;
    for (size_t at = HEADER_BYTES, taken = 0;; *valid = at += taken) {
        if (!take_record(key, (const char *)bytes + at, size - at, work, &taken, error))
            return false;
        if (taken == 0)
            return true;
    }
}

void stored_work_coalesce(StoredWork *work) {
    work->box_count = boxes_coalesce(work->boxes, work->box_count);
}

void stored_work_extend_ends(const StoredWork *work, int64_t *ends) {
    for (size_t i = 0; i < work->chunk_count; i++) {
        const ChunkPlace *place = &work->chunks[i];
        ends[place->home] = max_i64(ends[place->home], place->offset + place->bytes);
    }
}

int64_t *stored_work_ends(const StoredWork *work, int64_t ranks, Error *error) {
    int64_t *ends = memory_new((size_t)ranks + 1, sizeof *ends, error);
    if (ends)
        stored_work_extend_ends(work, ends);
    return ends;
}

void stored_work_free(StoredWork *work) {
    free(work->boxes);
    free(work->chunks);
    *work = (StoredWork){0};
}
